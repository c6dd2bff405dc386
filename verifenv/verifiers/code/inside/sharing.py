"""Prepare the tests' process to pass on what the tests patch and seed, and to hear warnings and logs."""

import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from .discovery import TestCode
from .remote import Solution
from .standins import is_stand_in, loaded
from .surroundings import STREAMS

_SIGNS_OF_READING_LOGS = ("assertLogs", "assertNoLogs", "caplog", "addHandler", "basicConfig")


def share(tests: TestCode, solution: Solution, module: Any) -> None:
    """Set up whatever these tests may need. `module` stands for the solution's."""
    source = tests.source
    for name in (*STREAMS, "argv"):
        solution.patches.watch("sys", "", name)
    for library, name in tests.replaced():
        import_module(library)
        solution.patches.watch(library, "", name)
    if "patch" in source:
        _watch_mocks(solution, module)
    if "seed" in source or "setstate" in source:
        _watch_seeds(solution, "random", "seed", "setstate")
        if not tests.modules.isdisjoint(("numpy", "np")):
            _watch_seeds(solution, "numpy.random", "seed", "set_state")
    if "warn" in source.lower() or "deprecated_call" in source:
        solution.ask("forward_warnings", lambda text, category: warnings.warn(text, category, stacklevel=1))
    if any(sign in source for sign in _SIGNS_OF_READING_LOGS):
        solution.ask("forward_logs", _log)
    if "pickle" in source:
        solution.files.listen()


def _watch_mocks(solution: Solution, module: Any) -> None:
    """Watch each place that `mock.patch` patches. What is not in `__main__` is looked for in the solution."""
    patcher = import_module("unittest.mock")._patch
    get_original = patcher.get_original

    def watch_and_get(patch: Any) -> Any:
        place = _place(patch.getter())
        if place:
            solution.patches.watch(*place, patch.attribute)
        return get_original(patch)

    def from_solution(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(module, name)

    patcher.get_original = watch_and_get
    vars(sys.modules["__main__"])["__getattr__"] = from_solution


def _place(owner: Any) -> tuple[str, str] | None:
    """Return the module and the path of something that both processes have."""
    if is_stand_in(owner):
        return None
    if isinstance(owner, ModuleType):
        return owner.__name__, ""
    if isinstance(owner, type) and owner.__module__ != "__main__":
        place = owner.__module__, owner.__qualname__
        return place if loaded(*place) is owner else None
    return next((("sys", f"__{name}__") for name in STREAMS if owner is getattr(sys, f"__{name}__")), None)


def _watch_seeds(solution: Solution, library: str, *names: str) -> None:
    def noting(function: Callable[..., None]) -> Callable[..., None]:
        def seed(*arguments: Any, **named: Any) -> None:
            function(*arguments, **named)
            solution.settings.resend(library)

        return seed

    module = import_module(library)
    for name in names:
        setattr(module, name, noting(getattr(module, name)))


def _log(name: str, level: int, text: str, is_enabled: bool) -> None:
    logger = import_module("logging").getLogger(name)
    if is_enabled or logger.isEnabledFor(level):
        logger.handle(logger.makeRecord(name, level, "solution.py", 0, text, (), None))
