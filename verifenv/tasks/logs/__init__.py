"""Read a trainer's logs as they were left, a rollout at a time.

`log` tells the format, and each format has a file. `rollout` is what they all give, `records` passes over
damaged lines, and `cells` reads rewards and steps in the forms that people log them.
"""

from verifenv.tasks.logs.log import Log
from verifenv.tasks.logs.rollout import Damage, Rollout

__all__ = ["Damage", "Log", "Rollout"]
