"""Can my reward function be gamed, and what should I change next?

`entry` sets an audit up. `probes` writes answers, `stages` sends them through `calling`, and `evidence`
weighs what was paid. `session` runs the stages in turn, and `lever` draws the conclusion. `agent_tasks`
audits a folder of tasks for a terminal.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifenv.audit.agent_tasks.report import TasksReport
    from verifenv.audit.entry import audit
    from verifenv.audit.report import Finding, Report
    from verifenv.audit.scoring import score

__all__ = ["Finding", "Report", "TasksReport", "audit", "score"]

# Loaded on first use: a reward's worker imports this package too, and needs none of them.
_MODULES = {
    "Finding": "report",
    "Report": "report",
    "TasksReport": "agent_tasks.report",
    "audit": "entry",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'verifenv.audit' has no attribute {name!r}")
    module = importlib.import_module(f"verifenv.audit.{_MODULES[name]}")
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
