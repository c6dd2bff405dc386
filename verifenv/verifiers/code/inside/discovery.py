"""Read test code: what it needs from the solution, and what in it has yet to be called."""

import ast
import builtins
import importlib
import inspect
import symtable
import sys
from collections.abc import Collection, Iterator
from typing import Any

SOLUTION_MODULES = ("solution", "answer", "submission")
# What tests use without importing it. The solution must not supply these: they do the checking.
_HELPERS = {
    **dict.fromkeys(("isclose", "inf", "pi"), "math"),
    **dict.fromkeys(("Counter", "OrderedDict", "defaultdict", "deque"), "collections"),
    "deepcopy": "copy",
    "Decimal": "decimal",
    "Fraction": "fractions",
}
_ALIASES = {"np": "numpy", "numpy": "numpy"}
_SIGNS_OF_A_CHECK = ("assert", "fail", "exit", "raises")


class UnusableError(Exception):
    """The tests cannot be run as they are."""


class TestCode:
    """The source of a task's tests.

    Attributes:
        free: The global names that it uses but does not define.
        mentioned: Every name in it.
        called: The names that it calls.
        awaits_candidate: Whether it defines `check(candidate)` and leaves calling that to a harness.
    """

    __test__ = False  # pytest would collect it

    def __init__(self, source: str) -> None:
        tree = ast.parse(source)
        self._source = source
        self._body = tree.body
        self._nodes = nodes = list(ast.walk(tree))
        table = symtable.symtable(source, "tests.py", "exec")
        own = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
        self.free = sorted(set(_globals(table)) - own - {"__name__", "__file__"})
        self.mentioned = {node.id for node in nodes if isinstance(node, ast.Name)}
        self.called = {n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)}
        self.awaits_candidate = "check" not in self.mentioned and any(
            isinstance(node, ast.FunctionDef) and node.name == "check" and node.args.args
            for node in self._body
        )

    def can_fail(self) -> bool:
        """Return whether it checks anything."""
        names = {node.attr for node in self._nodes if isinstance(node, ast.Attribute)} | self.called
        has_statement = any(isinstance(node, ast.Assert | ast.Raise) for node in self._nodes)
        return has_statement or any(name.startswith(_SIGNS_OF_A_CHECK) for name in names)

    def helpers(self, to_write: Collection[str]) -> dict[str, Any]:
        """Return the modules and the usual functions that it uses without importing them, as MBPP's do."""
        attributes = (node.value for node in self._nodes if isinstance(node, ast.Attribute))
        bases = {value.id for value in attributes if isinstance(value, ast.Name)} - self.called
        modules = [
            name
            for name in self.free
            if name in bases and (name in _ALIASES or name in sys.stdlib_module_names)
        ]
        found = {name: importlib.import_module(_ALIASES.get(name, name)) for name in modules}
        usual = [name for name in self.free if name in _HELPERS and name not in to_write]
        others = {name for name in self.free if not hasattr(builtins, name)} - {*usual, *modules}
        if others or self.awaits_candidate or self.imported():  # or else one of them is the thing to write
            found |= {name: getattr(importlib.import_module(_HELPERS[name]), name) for name in usual}
        return found

    def imported(self) -> list[str]:
        """Return the names that it takes from the solution's module."""
        names = []
        for node in self._nodes:
            if isinstance(node, ast.ImportFrom) and node.module in SOLUTION_MODULES:
                names += [alias.name for alias in node.names if alias.name != "*"]
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in SOLUTION_MODULES:
                names += [] if node.value.id in self.free else [node.attr]  # type: ignore[attr-defined]
        return names

    def run(self, namespace: dict[str, Any], candidate: Any) -> None:
        """Run it, then call what a harness would: `check(candidate)`, `test_` functions, and test classes."""
        if "unittest" in self._source:
            vars(importlib.import_module("unittest"))["main"] = lambda *_, **__: None
        try:
            exec(compile(self._source, "tests.py", "exec"), namespace)
        except SystemExit as stop:  # as after `sys.exit(unittest.main())`, when the classes have yet to run
            if stop.code or not any(getattr(node, "name", "") in namespace for node in self._body):
                raise
        if self.awaits_candidate:
            namespace["check"](candidate)
        for node in self._body:
            name = getattr(node, "name", "")
            if name not in namespace:
                continue
            if isinstance(node, ast.ClassDef):
                _run_class(namespace[name])
            elif name not in self.mentioned and (
                name.startswith("test") or (name == "check" and not self.awaits_candidate)
            ):
                _run_function(namespace[name], name)


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _globals(child)


def _run_function(test: Any, name: str) -> None:
    if inspect.signature(test).parameters or inspect.iscoroutinefunction(test):
        raise UnusableError(f"{name} takes arguments or is async, and nothing calls it.")
    test()


def _is_skipped(test: Any) -> bool:
    return any(
        getattr(part, "__unittest_skip__", False) for part in (test, getattr(test, test._testMethodName))
    )


def _run_class(kind: type) -> None:
    unittest = sys.modules.get("unittest")
    if unittest and issubclass(kind, unittest.TestCase):
        # Not `run`, which would swallow what went wrong.
        tests = unittest.defaultTestLoader.loadTestsFromTestCase(kind)
        unittest.TestSuite(test for test in tests if not _is_skipped(test)).debug()
    elif kind.__name__.startswith("Test"):
        for name in dir(kind):
            if name.startswith("test"):
                instance = kind()
                getattr(instance, "setup_method", lambda: None)()
                _run_function(getattr(instance, name), name)
