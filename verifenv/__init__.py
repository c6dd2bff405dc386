"""Verifiers as Gymnasium environments. Importing the package registers them.

The public names are those in `__all__` here and in `verifenv.audit`, `verifenv.gateway`,
`verifenv.guards`, `verifenv.monitor`, `verifenv.policies`, `verifenv.receipts`, `verifenv.repair`,
`verifenv.tasks`, `verifenv.testing`, `verifenv.training` and the modules of `verifenv.integrations`.
All else is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from verifenv.core import (
    ABSTAIN,
    SUBMIT,
    Category,
    InputError,
    ModelError,
    ReceiptError,
    Reply,
    Result,
    Task,
    Verdict,
    VerifenvError,
    VerifierWarning,
)
from verifenv.core.version import __version__
from verifenv.envs.blind import Blind
from verifenv.envs.registry import add_built_in_families as _add_built_in_families

if TYPE_CHECKING:
    from verifenv.bulk import verify_batch
    from verifenv.envs.custom.register import register
    from verifenv.receipts.summary import Summary
    from verifenv.reports.loop import loop
    from verifenv.runner import run
    from verifenv.verifiers import first_of, verify

__all__ = [
    "ABSTAIN",
    "SUBMIT",
    "Blind",
    "Category",
    "InputError",
    "ModelError",
    "ReceiptError",
    "Reply",
    "Result",
    "Summary",
    "Task",
    "Verdict",
    "VerifenvError",
    "VerifierWarning",
    "__version__",
    "first_of",
    "loop",
    "register",
    "run",
    "verify",
    "verify_batch",
]

# Loaded on first use, so that importing verifenv costs little more than importing Gymnasium.
_LAZY_NAMES = {
    "Summary": "receipts.summary",
    "first_of": "verifiers",
    "loop": "reports.loop",
    "register": "envs.custom.register",
    "run": "runner",
    "verify": "verifiers",
    "verify_batch": "bulk",
}
_LAZY_MODULES = (
    "audit",
    "gateway",
    "guards",
    "integrations",
    "monitor",
    "policies",
    "receipts",
    "repair",
    "tasks",
    "testing",
    "training",
)


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f"verifenv.{name}")
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module 'verifenv' has no attribute {name!r}")
    module = importlib.import_module(f"verifenv.{_LAZY_NAMES[name]}")
    value = getattr(module, name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, *_LAZY_MODULES]


_add_built_in_families()
