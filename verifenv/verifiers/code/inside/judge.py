"""The tests' process. It runs the task's own code alone, and is the only one that reports."""

import builtins
import importlib
import json
import random
import site
import sys
from types import ModuleType
from typing import Any

from .discovery import SOLUTION_MODULES, TestCode, UnusableError
from .program import completed, last_function, unwritten, warm_up
from .remote import Solution, conclude

_BUILT_IN = frozenset(dir(builtins))


def prepare() -> None:
    """Load what most tests need, once, before the worker forks its jobs."""
    site.setquit()
    for name in ("copy", "math", "string", "typing"):
        importlib.import_module(name)
    warm_up()


def main(request: bytes) -> None:
    """Run the tests against the solution, and report the result."""
    solution = Solution()
    random.seed(0)
    try:
        _run(json.loads(request), solution)
    except SystemExit as stop:
        if stop.code and solution.was_used:
            conclude("test_failed")
    except BaseException as error:
        conclude(*_blame(error, solution))
    if not solution.was_used:
        conclude("invalid_tests", "They never call the solution. Name its function with entry_point.")
    conclude("tests_passed")


def _run(job: dict[str, Any], solution: Solution) -> None:
    tests = TestCode(job["tests"])
    if not tests.can_fail():
        raise UnusableError("They assert nothing.")
    module = sys.modules["__main__"] = ModuleType("starter")
    namespace = vars(module)
    # Helpers such as an encoder come from the task: the solution's copy could be rigged.
    starter = completed(job["starter"])
    exec(compile(starter, "starter.py", "exec"), namespace)
    expression = job["entry_point"] or last_function(starter) or ""
    entry = expression.partition("(")[0]  # LeetCode's is `Solution().method`
    to_write = {entry, *job["own_names"], *unwritten(starter)}
    namespace.update(tests.helpers(to_write), __name__="__main__")
    names = _names_to_load(tests, namespace, to_write, entry)
    found = solution.load(names)
    # Any other name may yet come from an `import *` of the tests'.
    if any(name not in found for name in names if name not in tests.free or name in to_write | _BUILT_IN):
        conclude("missing_function")
    # Tests may read a variable, and call nothing.
    solution.was_used = not any(map(callable, found.values())) and bool(found.keys() - tests.called - {entry})
    namespace.update(found)
    for name in SOLUTION_MODULES:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(found)
    tests.run(namespace, found.get(entry) if entry == expression else eval(expression, namespace))


def _names_to_load(tests: TestCode, namespace: dict[str, Any], to_write: set[str], entry: str) -> list[str]:
    """Return the names that the solution has to supply."""
    names = [name for name in tests.free if name in to_write or not (name in namespace or name in _BUILT_IN)]
    names += tests.imported()
    if tests.awaits_candidate:
        names.append(entry)
    called_built_ins = tests.called & _BUILT_IN
    if not names and len(called_built_ins) == 1:  # the function is named like a built-in
        return [*called_built_ins]
    return names


def _blame(error: BaseException, solution: Solution) -> tuple[str, str]:
    """Return the reason and the detail for an error, which may be the solution's fault or the tests'."""
    if error in solution.raised:
        return "raised_exception", _built_in_name(error)
    if isinstance(error, MemoryError):
        return "memory_limit", ""
    if isinstance(error, NameError) and error.name in solution.lacks:
        return "missing_function", ""
    is_the_tests_fault = (
        isinstance(error, UnusableError | ImportError | NameError) or type(error).__name__ == "SkipTest"
    )
    return (
        ("invalid_tests", _explained(error))
        if is_the_tests_fault or not solution.was_used
        else ("test_failed", "")
    )


def _built_in_name(error: BaseException) -> str:
    return next(base.__name__ for base in type(error).__mro__ if base.__name__ in _BUILT_IN)


def _explained(error: BaseException) -> str:
    """Return what is wrong with the tests, without a message that may quote an expected value."""
    if isinstance(error, UnusableError):
        return str(error)
    if isinstance(error, ImportError):
        return f"They import {error.name}. Make it available, as in code(packages={error.name})."
    line = f" in line {error.lineno}" if isinstance(error, SyntaxError) else ""
    return f"They raise {type(error).__name__}{line}."
