"""Run test code, then call what a harness would: `check(candidate)`, `test_` functions and test classes."""

import ast
import contextlib
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from . import pytest_api
from .discovery import TestCode, UnusableError
from .fixtures import BUILT_IN
from .pytest_api import Fixture, Mark, Row
from .standins import Mirror, is_stand_in, type_of


def provide_pytest() -> None:
    """Let tests import `pytest`."""
    sys.modules["pytest"] = pytest_api


def run(tests: TestCode, namespace: dict[str, Any], candidate: Any) -> None:
    """Run the tests in a namespace. The first failure is raised."""
    if "unittest" in tests.source:
        vars(import_module("unittest"))["main"] = lambda *_, **__: None
    if "type" in tests.called and "type" not in tests.defined and "type" not in namespace:
        namespace["_type_of"] = type_of
        for call in ast.walk(tests.tree):
            match call:
                case ast.Call(ast.Name("type") as function, [_]):
                    function.id = "_type_of"
    names = [getattr(node, "name", "") for node in tests.tree.body]
    try:
        exec(compile(tests.tree, "tests.py", "exec", dont_inherit=True), namespace)
    except SystemExit as stop:  # as after `sys.exit(unittest.main())`, when the classes have yet to run
        is_the_solutions = hasattr(Mirror, "link") and stop in Mirror.link.exits
        if stop.code or is_the_solutions or not any(name in namespace for name in names):
            raise
    if tests.awaits_candidate:
        namespace["check"](candidate)
    with contextlib.ExitStack() as stack:
        runner = _Runner(namespace, stack)
        _set_up(namespace.get, "module", sys.modules["__main__"], stack)
        for name, node in dict(zip(names, tests.tree.body, strict=True)).items():
            is_test = name.startswith("test") or (name == "check" and not tests.awaits_candidate)
            if name in namespace and isinstance(node, ast.ClassDef):
                if "test" in name.lower():
                    _require_own(namespace[name])
                runner.run_class(namespace[name])
            elif name in namespace and is_test and name not in tests.mentioned:
                runner.run_test(name)


def _set_up(find: Callable[[str], Any], level: str, subject: Any, stack: contextlib.ExitStack) -> None:
    """Call `setup_method` or the like, and have its teardown called when the stack closes."""

    def call(name: str) -> None:
        function = find(name)
        if function:
            function(*[subject][: len(inspect.signature(function).parameters)])

    call(f"setup_{level}")
    stack.callback(call, f"teardown_{level}")


def _arguments(function: Any) -> list[str]:
    """Return the parameters that are left for fixtures, by defaults and by `mock.patch`."""
    parameters = inspect.signature(function).parameters.values()
    required = [one.name for one in parameters if one.default is one.empty and "VAR" not in one.kind.name]
    patches = getattr(function, "patchings", ())
    return required[sum(patch.new is sys.modules["unittest.mock"].DEFAULT for patch in patches) :]


def _rows(argnames: Any, argvalues: Any, **options: Any) -> Iterator[dict[str, Any]]:
    if options.get("indirect"):
        raise UnusableError("They parametrize a fixture indirectly.")
    is_single = isinstance(argnames, str) and "," not in argnames
    names = argnames.replace(",", " ").split() if isinstance(argnames, str) else argnames
    for value in argvalues:
        row = value if isinstance(value, Row) else Row((value,) if is_single else value, ())
        if not any(mark.skips() for mark in row.marks):
            yield dict(zip(names, row.values, strict=True))


class _Runner:
    """Runs tests as pytest does, with their fixtures and their parameters."""

    def __init__(self, namespace: dict[str, Any], stack: contextlib.ExitStack) -> None:
        self._namespace = namespace
        self._stack = stack
        self._lasting: dict[Any, Any] = {}  # the values of fixtures that outlive a test

    def run_class(self, kind: Any) -> None:
        unittest = sys.modules.get("unittest")
        if unittest and isinstance(kind, type) and issubclass(kind, unittest.TestCase):
            _run_unittest(unittest, kind)
        elif getattr(kind, "__name__", "").startswith("Test"):
            with contextlib.ExitStack() as stack:
                _set_up(lambda name: getattr(kind, name, None), "class", kind, stack)
                for name in _members(kind):
                    if name.startswith("test") and callable(getattr(kind, name)):
                        self.run_test(name, kind)

    def run_test(self, name: str, kind: Any = None) -> None:
        test = getattr(kind(), name) if kind else self._namespace[name]
        if isinstance(test, Fixture):
            return
        _require_own(test)
        marks: list[Mark] = [*getattr(test, "pytestmark", ()), *getattr(kind, "pytestmark", ())]
        if any(mark.skips() for mark in marks):
            return
        visible = (self._namespace | _members(kind)).items()
        fixtures = {value.name or key: value for key, value in visible if type(value) is Fixture}
        wanted = [key for key, fixture in fixtures.items() if fixture.autouse]
        wanted += [key for mark in marks if mark.name == "usefixtures" for key in mark.arguments]
        wanted += _arguments(test)
        for key in wanted:
            needs = _arguments(fixtures[key].function) if key in fixtures else []
            wanted += [need for need in needs if need not in wanted]
        tables = [_rows(*mark.arguments, **mark.named) for mark in marks if mark.name == "parametrize"]
        with_params = [key for key in wanted if key in fixtures and fixtures[key].params is not None]
        tables += [_rows(f"{key}.param", fixtures[key].params) for key in with_params]
        for rows in itertools.product(*tables):
            values = {key: value for row in rows for key, value in row.items()}
            self._run_once(name, kind and kind(), fixtures, wanted, values)

    def _run_once(
        self,
        name: str,
        instance: Any,
        fixtures: dict[str, Fixture],
        wanted: list[str],
        values: dict[str, Any],
    ) -> None:
        test = getattr(instance, name) if instance else self._namespace[name]

        def value_of(key: str) -> Any:
            if key not in values:
                if key not in fixtures and key not in BUILT_IN:
                    raise UnusableError(f"{name} takes arguments that no fixture gives.")
                values[key] = made(key, fixtures.get(key) or Fixture(BUILT_IN[key]))
            return values[key]

        def made(key: str, fixture: Fixture) -> Any:
            lasts = fixture.scope != "function" and fixture.params is None
            if lasts and fixture.function in self._lasting:
                return self._lasting[fixture.function]
            closer = self._stack if lasts else stack
            request = SimpleNamespace(param=values.get(f"{key}.param"), addfinalizer=closer.callback)
            own = {"self": instance, "request": request}
            given = {
                need: own[need] if need in own else value_of(need) for need in _arguments(fixture.function)
            }
            value = fixture.function(**given)
            if inspect.isgeneratorfunction(fixture.function):
                closer.callback(next, value, None)
                value = next(value)
            self._lasting[fixture.function] = value
            return value

        with contextlib.ExitStack() as stack:
            if instance:
                _set_up(lambda key: getattr(instance, key, None), "method", test, stack)
            else:
                _set_up(self._namespace.get, "function", test, stack)
            for key in wanted:
                if key not in ("self", "request"):
                    value_of(key)
            outcome = test(**{key: value_of(key) for key in _arguments(test)})
            if inspect.iscoroutinefunction(test):
                import_module("asyncio").run(outcome)


def _members(kind: type | None) -> dict[str, Any]:
    bases = reversed(kind.__mro__[:-1]) if kind else ()
    return {name: value for base in bases for name, value in vars(base).items()}


def _require_own(test: Any) -> None:
    if is_stand_in(test):
        raise UnusableError("The solution decorates a test, and could skip it.")


def _run_unittest(unittest: Any, kind: type) -> None:
    failures: list[BaseException] = []

    def fail(error: BaseException) -> None:
        failures.append(error)
        result.stop()

    # Its own methods would turn each exception into text.
    result = unittest.TestResult()
    result.addError = result.addFailure = lambda _, caught: fail(caught[1])
    result.addSubTest = lambda _, __, caught: fail(caught[1]) if caught else None
    result.addSkip = lambda *_: fail(UnusableError("They skip a test as it runs."))
    suite = unittest.TestSuite()
    for test in unittest.defaultTestLoader.loadTestsFromTestCase(kind):
        method = getattr(test, test._testMethodName)
        _require_own(method)
        marks = [*getattr(method, "pytestmark", ()), *getattr(kind, "pytestmark", ())]
        flags = ("__unittest_skip__", "__unittest_expecting_failure__")
        is_flagged = any(getattr(part, flag, False) for part in (test, method) for flag in flags)
        if not is_flagged and not any(mark.skips() for mark in marks):
            suite.addTest(test)
    suite.run(result)
    if failures:
        raise failures[0]
