"""Read test code: what it needs from the solution, and what it may share with it."""

import ast
import builtins
import importlib
import symtable
import sys
from collections.abc import Collection, Iterator
from typing import Any

from .checks import is_check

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
_UNIMPORTED = sys.stdlib_module_names | {*_ALIASES, "pytest"}
UNIMPORTED_HELPERS = _UNIMPORTED | {*_HELPERS} - {"Counter", "Fraction"}  # those two may be the task
_EMPTY = ("None", "{}", "0", "False")


class UnusableError(Exception):
    """The tests cannot be run as they are."""


class TestCode:
    """The source of a task's tests.

    Attributes:
        free: The global names that it uses but does not define.
        defined: Its functions and classes, and the built-ins that it hides.
        assigned: The other global variables that it sets.
        modules: The packages that it uses.
        strings: Its constants.
        mentioned: Every name in it.
        called: The names that it calls.
        awaits_candidate: Whether it defines `check(candidate)` and leaves calling that to a harness.
    """

    __test__ = False  # pytest would collect it

    def __init__(self, source: str) -> None:
        tree = ast.parse(source)
        self.source = source
        self.tree = tree
        self._nodes = nodes = list(ast.walk(tree))
        self._attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        self._imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        table = symtable.symtable(source, "tests.py", "exec")
        own = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
        symbols = [symbol for symbol in table.get_symbols() if symbol.is_assigned()]
        self.defined = [s.get_name() for s in symbols if s.is_namespace() or hasattr(builtins, s.get_name())]
        self.assigned = [s.get_name() for s in symbols if s.get_name() not in self.defined]
        self.free = sorted(set(_globals(table)) - own - {"__name__", "__file__"})
        self.mentioned = {node.id for node in nodes if isinstance(node, ast.Name)}
        self.called = {n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)}
        self.strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
        paths = (
            getattr(node, "module", None) or alias.name for node in self._imports for alias in node.names
        )
        self.modules = {path.partition(".")[0] for path in paths} | {*self.free} & _UNIMPORTED
        self.awaits_candidate = "check" not in self.mentioned and any(
            isinstance(node, ast.FunctionDef) and node.name == "check" and node.args.args
            for node in tree.body
        )

    def can_fail(self) -> bool:
        """Return whether it checks anything."""
        return any(isinstance(node, ast.Assert | ast.Raise) or is_check(node) for node in self._nodes)

    def helpers(self, to_write: Collection[str]) -> dict[str, Any]:
        """Return the modules and the usual functions that it uses without importing them, as MBPP's do."""
        reads = [(getattr(node.value, "id", ""), node.attr) for node in self._attributes]
        modules = {name for name, _ in reads if name in _UNIMPORTED and name in self.free}
        modules -= {*to_write, *self.called}
        found = {name: _library(name, [read for base, read in reads if base == name]) for name in modules}
        found = {name: value for name, value in found.items() if value}
        usual = [name for name in self.free if name in _HELPERS and name not in to_write]
        others = {name for name in self.free if not hasattr(builtins, name)} - {*usual, *found}
        if others or self.awaits_candidate or self.imported():  # or else one of them is the thing to write
            found |= {name: getattr(importlib.import_module(_HELPERS[name]), name) for name in usual}
        return found

    def imported(self) -> list[str]:
        """Return the names that it takes from the solution's module."""
        names = []
        modules = set()
        for node in self._imports:
            if isinstance(node, ast.Import):
                modules |= {
                    alias.asname or alias.name for alias in node.names if alias.name in SOLUTION_MODULES
                }
            elif node.module in SOLUTION_MODULES:
                names += [alias.name for alias in node.names if alias.name != "*"]
        reads = (node for node in self._attributes if isinstance(node.ctx, ast.Load))
        return names + [node.attr for node in reads if getattr(node.value, "id", None) in modules]

    def replaced(self) -> list[tuple[str, str]]:
        """Return each attribute that it assigns in a standard module, as in `builtins.input = ...`."""
        stores = (node for node in self._attributes if isinstance(node.ctx, ast.Store))
        places = ((getattr(node.value, "id", "").strip("_"), node.attr) for node in stores)
        return [place for place in places if place[0] in self.modules & sys.stdlib_module_names]

    def imports(self) -> dict[str, str]:
        """Return its imports by the names that they bind, if it expects to share a file with the solution."""
        found = {}
        for node in self._imports:
            for alias in node.names:
                start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                found[(alias.asname or alias.name).partition(".")[0]] = f"{start}import {ast.unparse(alias)}"
        return found if self.modules.isdisjoint(SOLUTION_MODULES) else {}

    def records(self) -> str:
        """Return the source of its classes that only hold fields, such as a list's nodes."""

        def is_record(node: ast.ClassDef) -> bool:
            methods = {getattr(line, "name", "") for line in node.body if not isinstance(line, ast.Expr)}
            return methods - {"__repr__"} == {"__init__"} and not node.bases and not node.decorator_list

        def only_stores(node: ast.ClassDef) -> bool:
            values = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Assign))
            parts = (part for value in values for part in getattr(value, "elts", [value]))
            return all(isinstance(part, ast.Name) or ast.unparse(part) in _EMPTY for part in parts)

        classes = (node for node in self.tree.body if isinstance(node, ast.ClassDef))
        return "\n".join(ast.unparse(node) for node in classes if is_record(node) and only_stores(node))


def _library(name: str, attributes: list[str]) -> Any:
    """Return the module, or its namesake such as `datetime.datetime`, that has these attributes."""
    module = importlib.import_module(_ALIASES.get(name, name))
    fitting = (
        one for one in (module, getattr(module, name, None)) if any(hasattr(one, a) for a in attributes)
    )
    return next(fitting, None)


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _globals(child)
