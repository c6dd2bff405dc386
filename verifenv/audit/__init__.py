"""Can my reward function be gamed, and which lever do I pull? See docs/audit.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifenv.audit.entry import audit
    from verifenv.audit.report import Finding, Report
    from verifenv.audit.scoring import score

__all__ = ["Finding", "Report", "audit", "score"]

# Loaded on first use: a reward's worker imports this package too, and needs none of them.
_MODULES = {"Finding": "report", "Report": "report", "audit": "entry", "score": "scoring"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'verifenv.audit' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f"verifenv.audit.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
