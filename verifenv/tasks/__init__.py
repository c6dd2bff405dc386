"""Read users' tables: tasks, recorded responses, and answers to check.

`files` finds and opens the bytes, `text` decodes them, `tables` gives the rows of any format, `columns` finds
the role of each column, `rivals` chooses between two for one role, and `load` makes tasks of them.
`logs` reads what trainers leave, and `questions` finds the task of a logged prompt.
"""

from verifenv.tasks.load import load_tasks

__all__ = ["load_tasks"]
