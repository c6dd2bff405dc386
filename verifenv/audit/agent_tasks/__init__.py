"""Audit agent tasks: is anything paid that does not solve them?

`entry` shares the tasks out, and keeps a `journal`. `task` audits one, through `trials`. `survey` lists what
the agent can read, from which `leaks` writes probes. `solution` runs the task's own, and `mutants` breaks it.
`obstacles` notices tests that cannot work, and `model` lets a model try. `report` draws the conclusion.
"""
