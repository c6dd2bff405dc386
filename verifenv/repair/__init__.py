"""Wrap a reward in the fewest guards that close its shortcuts, and prove the repair.

`entry` audits, chooses guards with `audit.advice`, and attacks its own work in rounds. `fresh` gives each
round other tasks, `checks` scores what is known to be right or wrong, and `module` writes the file.
"""

from verifenv.repair.entry import repair
from verifenv.repair.outcome import Repair

__all__ = ["Repair", "repair"]
