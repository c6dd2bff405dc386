"""Read a trainer's logs as they were left, a rollout at a time.

`folder` finds the files, `log` tells the format, each format has a file, and `rollout` is what they all give.
For those that are tables, `records` passes over damaged lines, `layout` finds the columns, and `rows` and
`cells` read them. `as_table` and `answers` serve the commands that take a table.
"""

from verifenv.tasks.logs.log import Log
from verifenv.tasks.logs.rollout import Damage, Rollout

__all__ = ["Damage", "Log", "Rollout"]
