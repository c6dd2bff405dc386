"""Our verifiers inside other people's trainers. Each module imports only the package that it is named after.

See docs/trl.md, verl.md, sb3.md, inspect.md, verifiers-library.md and reasoning-gym.md.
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
