"""Verifiers inside other people's trainers. An adapter only translates.

Each module imports only the package that it is named after, and is loaded on first use.
"""

import importlib
from types import ModuleType

_MODULES = ("inspect", "reasoning_gym", "sb3", "trl", "verifiers", "verl")


def __getattr__(name: str) -> ModuleType:
    if name not in _MODULES:
        raise AttributeError(f"module 'verifenv.integrations' has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return list(_MODULES)
