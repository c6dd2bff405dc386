"""Audit agent tasks: is anything paid that does not solve them?

`entry` shares the tasks out, and `task` audits one through a `trials.Trials`. `survey` lists what the agent
can read, from which `leaks` writes probes. `mutants` breaks the solution, `obstacles` notices tests that
cannot work, and `model` lets a model try. `report` draws the conclusion.
"""
