"""Put the items that test code takes from a table in place, as long as the table cannot have changed."""

import ast
import copy

from verifenv.envs.code.tables import Tables, is_fixed, key_of, looked_up, root_of, rows
from verifenv.verifiers.code.inside.checks import called_name

_ONLY_READ = ("len", "zip", "enumerate", "items", "keys", "values")


class AliasedError(Exception):
    """A part of a table is used twice, and the first use may have changed it."""


class LookUps(ast.NodeTransformer):
    """Replaces `table[0]` with that item, and `f(*row)` with the row's items."""

    def __init__(self, tables: Tables, spent: set[ast.AST]) -> None:
        self._tables = tables
        self._spent = spent

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        node.slice = self.visit(node.slice)
        item = looked_up(node, self._tables) if isinstance(node.ctx, ast.Load) else None
        if item is None or any(isinstance(inner, ast.Call) for inner in ast.walk(item)):
            return self.generic_visit(node)
        return self._taken(item)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        arguments: list[ast.expr] = []
        for argument in node.args:
            items = rows(argument.value, self._tables) if isinstance(argument, ast.Starred) else None
            arguments += [argument] if items is None else map(self._taken, items)
        node.args = arguments
        return self.generic_visit(node)

    def _taken(self, item: ast.expr) -> ast.expr:
        if item in self._spent:
            raise AliasedError
        if not is_fixed(item):
            self._spent.update(ast.walk(item))
        return copy.deepcopy(item)


def is_about_tables_alone(statement: ast.stmt, tables: Tables) -> bool:
    """Return whether a statement only checks the size of tables."""
    if not isinstance(statement, ast.Assert):
        return False
    keys = {key_of(node) for node in ast.walk(statement.test)} - {""}
    return "len" in keys and keys - {"len"} <= tables.keys() and not touched(statement.test) & tables.keys()


def touched(node: ast.AST) -> set[str]:
    """Return the variables that a node rebinds, changes or passes on, and does not just read from."""
    only_read: set[ast.AST] = set()
    changed = set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Subscript) and not isinstance(inner.ctx, ast.Load):
            changed.add(root_of(inner))
        elif isinstance(inner, ast.Subscript | ast.Starred):
            only_read.add(inner.value)
        elif isinstance(inner, ast.Call) and called_name(inner) in _ONLY_READ:
            only_read.update([*inner.args, getattr(inner.func, "value", inner)])
    return changed | {key_of(inner) for inner in ast.walk(node) if inner not in only_read}
