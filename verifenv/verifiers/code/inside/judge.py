"""The tests' process. It runs the task's own code alone, and is the only one that reports."""

import builtins
import importlib
import json
import random
import re
import site
import sys
from types import ModuleType
from typing import Any

from . import harness
from .discovery import SOLUTION_MODULES, TestCode, UnusableError
from .program import TYPE_HINTS, completed, last_function, unwritten, warm_up
from .remote import ReplacedError, Solution, report
from .sharing import share
from .standins import is_stand_in

_BUILT_IN = frozenset(dir(builtins))
_FUNCTION = re.compile(r"^(?:async )?def (\w+)", re.M)
_SIGNS_OF_WAITING = re.compile(r"sleep|\.wait\(")


def prepare() -> None:
    """Load what most tests need, once, before the worker forks its jobs."""
    site.setquit()
    for name in ("copy", "math", "string"):
        importlib.import_module(name)
    harness.provide_pytest()
    vars(builtins).update(TYPE_HINTS)
    warm_up()
    for _ in range(20):  # as `warm_up` does
        tests = TestCode("import math\ndef check(f):\n    assert f([1], 'a') == math.pi")
        tests.helpers(()), tests.can_fail(), tests.imported(), tests.imports(), tests.replaced()


def main(request: bytes) -> None:
    """Run the tests against the solution, and report the result."""
    job = json.loads(request)
    random.seed(0)
    try:
        tests = TestCode(job["tests"])
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        report("invalid_tests", _explained(error))
    solution = Solution(tests, job)
    lacking: set[str] = set()
    try:
        _run(job, tests, solution, lacking)
    except BaseException as error:
        is_clean_exit = type(error) is SystemExit and not error.code and error not in solution.exits
        if not is_clean_exit:
            reason, about = _blame(error, solution, lacking)
            # Its threads can call the tests back only while the tests are calling it.
            if solution.has_lent and _SIGNS_OF_WAITING.search(tests.source) and solution.ask("has_threads"):
                solution.lacks_means = True
            solution.conclude(reason, about)
    if not solution.was_used:
        solution.conclude(
            "invalid_tests", "They never call the solution. Name its function with entry_point."
        )
    solution.conclude("tests_passed")


def _run(job: dict[str, Any], tests: TestCode, solution: Solution, lacking: set[str]) -> None:
    """Run the tests. The names that they ask for, and that the solution lacks, are added to `lacking`."""
    if not tests.can_fail():
        raise UnusableError("They assert nothing.")
    main_module = sys.modules["__main__"] = ModuleType("starter")
    namespace = vars(main_module)
    # Helpers such as an encoder come from the task: the solution's copy could be rigged.
    starter = completed(job["starter"])
    exec(compile(starter, "starter.py", "exec"), namespace)
    expression = job["entry_point"] or last_function(starter) or ""
    entry = expression.partition("(")[0]  # LeetCode's is `Solution().method`
    to_write = {entry, *job["own_names"], *unwritten(starter)}
    namespace.update(tests.helpers(to_write), __name__="__main__")
    hints = TYPE_HINTS.keys() & {*tests.free} - tests.called - to_write - namespace.keys()
    namespace.update((name, TYPE_HINTS[name]) for name in hints)
    names = _names_to_load(tests, namespace, to_write, entry)
    module, found, wanted = _load(names, tests, solution)
    lacking |= {*names} - {*found}
    # Any other name may yet come from an `import *` of the tests'.
    if any(name not in tests.free or name in to_write or hasattr(builtins, name) for name in lacking):
        solution.conclude("missing_function")
    # Tests may read a variable, and call nothing. A plain type, such as `int`, is called here.
    is_read = bool(found.keys() - tests.called - {entry}) and not any(map(callable, found.values()))
    solution.was_used = is_read or any(type(value) is type for value in found.values())
    functions = {*job["own_functions"], *_FUNCTION.findall(starter), expression}
    classes = (found[name] for name in found if _names_a_class(name, job["own_names"], functions))
    solution.operators.classes = {kind for kind in classes if isinstance(kind, type) and is_stand_in(kind)}
    solution.variables = {name for name, value in found.items() if not callable(value)}
    namespace.update(found)
    # One file would give the solution these, but they may hold expected values.
    solution.held_back |= bool(wanted)
    for name in wanted if solution.trusts else ():
        solution.variables |= {name} & {*tests.assigned}
        solution.patches.watch("__main__", "", name)
    sys.modules.update(dict.fromkeys(SOLUTION_MODULES, module))
    share(tests, solution, module)
    harness.run(tests, namespace, found.get(entry) if entry == expression else eval(expression, namespace))


def _load(names: list[str], tests: TestCode, solution: Solution) -> tuple[Any, dict[str, Any], list[str]]:
    """Run the solution. Return its module, what it defines of `names`, and the tests' names that it uses."""
    try:
        offer = tests.assigned, tests.defined, tests.records(), tests.imports()
        loaded = solution.ask("load", names, solution.settings.names, *offer)
    except (SyntaxError, UnicodeError):
        solution.conclude("compile_error")
    except SystemExit:
        solution.conclude("exited_early")
    try:
        module, pairs, wanted = loaded
        found = {name: value for name, value in pairs if name in names}
        return module, found, [name for name in tests.assigned + tests.defined if name in wanted]
    except (TypeError, ValueError):
        solution.conclude("not_plain_data")


def _names_a_class(name: str, own_names: list[str], functions: set[str]) -> bool:
    """Return whether the task means a class by this name. What the solution makes of it does not count."""
    looks_like_one = name[:1].isupper() and "_" not in name
    return name not in functions and (looks_like_one or name in own_names)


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


def _blame(error: BaseException, solution: Solution, lacking: set[str]) -> tuple[str, str]:
    """Return the reason and the detail for an error, which may be the solution's fault or the tests'."""
    if solution.is_borrowed(error) or error in solution.exits or isinstance(error, ReplacedError):
        is_exit = isinstance(error, SystemExit)
        return ("exited_early", "") if is_exit else ("raised_exception", _built_in_name(error))
    if isinstance(error, MemoryError):
        return "memory_limit", ""
    if isinstance(error, NameError) and error.name in lacking:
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
    return next(
        base.__name__
        for base in type(error).__mro__
        if base.__module__ == "builtins" and not is_stand_in(base)
    )


def _explained(error: BaseException) -> str:
    """Return what is wrong with the tests, without a message that may quote an expected value."""
    if isinstance(error, UnusableError):
        return str(error)
    if isinstance(error, ImportError):
        return f"They import {error.name}. Make it available, as in code(packages={error.name})."
    line = f" in line {error.lineno}" if isinstance(error, SyntaxError) else ""
    return f"They raise {type(error).__name__}{line}."
