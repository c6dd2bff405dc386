"""Wrap a reward in the fewest guards that close its shortcuts, and prove the repair.

`entry` audits, chooses guards with `audit.advice`, and attacks its own work in rounds, on tasks from `fresh`.
`original` learns what else the reward pays, with `scoring` and `solutions`. `proof` compares the pay before
and after, and `module` writes the file. `stored` keeps the guards as data, for receipts.
`scanned` adds a scan's findings as cases. `agent_tasks` hardens a folder of tasks for a terminal.
"""

from verifenv.repair.agent_tasks.outcome import TasksRepair
from verifenv.repair.entry import repair
from verifenv.repair.outcome import Repair

__all__ = ["Repair", "TasksRepair", "repair"]
