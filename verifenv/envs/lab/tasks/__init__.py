"""The Verifier Design Lab's tasks: questions over dated sources, each with a private key.

`sheet` lays a task out as a prompt and a key. `showcase` holds the written tasks, and `generator` makes the
rest from `topics` and `wordings`. `taskset` draws from both.
"""
