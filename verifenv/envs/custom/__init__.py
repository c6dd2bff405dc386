"""A user's own family: what `verifenv.register` makes of a few functions.

`definition.py` checks and keeps the functions. `tasks.py` and `view.py` make a task set and a numeric view of
them, `env.py` the environment and its family, and `register.py` is the front door.
"""
