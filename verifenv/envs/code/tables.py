"""Work out, without running anything, what the tables in test code hold."""

import ast
import copy
import json
from typing import Any

MOST_ROWS = 9  # enough to tell that a task has cases to spare
_SEQUENCES = (ast.List, ast.Tuple, ast.Set)
_OWNERS = ("self", "cls")

Tables = dict[str, ast.expr]  # by key


def key_of(node: ast.AST | None) -> str:
    """Return the variable that a node is: "x" for `x`, ".x" for `self.x`, and otherwise ""."""
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in _OWNERS:
        return f".{node.attr}"
    return node.id if isinstance(node, ast.Name) and node.id not in _OWNERS else ""


def root_of(node: ast.AST) -> str:
    """Return the variable at the start of an expression such as `x.rows[0].append(1)`, or ""."""
    while not key_of(node) and isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Starred):
        node = node.func if isinstance(node, ast.Call) else node.value
    return key_of(node)


def is_fixed(node: ast.expr) -> bool:
    """Return whether an expression is a literal that nothing can change."""
    kinds = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load)
    return all(isinstance(inner, kinds) for inner in ast.walk(node))


def table(node: ast.expr, tables: Tables) -> ast.expr | None:
    """Return the list, tuple, set or dict that an expression stands for, written out, if that is known."""
    if isinstance(node, _SEQUENCES):
        return None if any(isinstance(item, ast.Starred) for item in node.elts) else node
    if isinstance(node, ast.Dict):
        return None if None in node.keys else node
    if isinstance(node, ast.Subscript):
        item = looked_up(node, tables)
        return item and table(item, tables)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        left, right = rows(node.left, tables), rows(node.right, tables)
        return None if left is None or right is None else ast.List(left + right, ast.Load())
    if isinstance(node, ast.Call):
        return _called(node, tables)
    return tables.get(key_of(node))


def rows(node: ast.expr, tables: Tables) -> list[ast.expr] | None:
    """Return what a loop over an expression goes through, if that is known."""
    found: Any = table(node, tables)
    return found and [*(found.keys if isinstance(found, ast.Dict) else found.elts)]


def looked_up(node: ast.Subscript, tables: Tables) -> ast.expr | None:
    """Return the item or the slice that a subscript takes from a table, if that is known."""
    found: Any = table(node.value, tables)
    try:
        if isinstance(found, ast.Dict):
            items = dict(zip(map(_constant, found.keys), found.values, strict=True))
            return items[_constant(node.slice)]
        if isinstance(node.slice, ast.Slice):
            edges = (node.slice.lower, node.slice.upper, node.slice.step)
            return type(found)(found.elts[slice(*map(_constant, edges))], ast.Load())  # type: ignore[no-any-return]
        return found.elts[_constant(node.slice)]  # type: ignore[no-any-return]
    except (AttributeError, LookupError, TypeError, ValueError):
        return None


def grown(statement: ast.stmt, tables: Tables) -> tuple[str, ast.expr | None]:
    """Return the key of the table that a statement sets or adds to, and what that then holds."""
    match statement:
        case ast.Assign([ast.Subscript(target, index)], value) if isinstance(table(target, tables), ast.Dict):
            before: Any = table(target, tables)
            return key_of(target), ast.Dict([*before.keys, index], [*before.values, value])
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            return key_of(target), table(value, tables)
        case ast.AugAssign(target, ast.Add(), more) | ast.Expr(
            ast.Call(ast.Attribute(target, "extend"), [more])
        ):
            return key_of(target), table(ast.BinOp(target, ast.Add(), more), tables)
        case ast.Expr(ast.Call(ast.Attribute(target, "append"), [row])):
            return key_of(target), table(ast.BinOp(target, ast.Add(), ast.List([row], ast.Load())), tables)
    return "", None


def _constant(node: ast.expr | None) -> Any:
    return None if node is None else ast.literal_eval(node)


def _written(value: Any) -> ast.expr:
    return ast.parse(repr(value), mode="eval").body


def _called(node: ast.Call, tables: Tables) -> ast.expr | None:
    """Return the table that one of the usual calls in the head of a loop gives."""
    name = ast.unparse(node.func)
    if not node.args and f"{key_of(node.func)}()" in tables:
        return copy.deepcopy(tables[f"{key_of(node.func)}()"])
    if isinstance(node.func, ast.Attribute) and node.func.attr in ("items", "keys", "values"):
        found = table(node.func.value, tables)
        if not isinstance(found, ast.Dict):
            return None
        columns: Any = {"keys": [found.keys], "values": [found.values], "items": [found.keys, found.values]}
        return _zipped(columns[node.func.attr], as_tuples=node.func.attr == "items")
    try:
        return _built_in(name, node, tables)
    except (IndexError, TypeError, ValueError, SyntaxError):  # an argument is not known
        return None


def _built_in(name: str, node: ast.Call, tables: Tables) -> ast.expr | None:
    if name == "json.loads":
        return table(_written(json.loads(_constant(node.args[0]))), {})
    if name == "range":
        return _written([*range(*(_number(edge, tables) for edge in node.args))[: MOST_ROWS + 1]])
    if name == "dict" and not node.args and all(word.arg for word in node.keywords):
        return ast.Dict(
            [ast.Constant(word.arg) for word in node.keywords], [word.value for word in node.keywords]
        )
    columns: Any = [rows(argument, tables) for argument in node.args]
    if name == "enumerate":
        starts = [*node.args[1:], *(word.value for word in node.keywords), ast.Constant(0)]
        numbers: list[ast.expr] = [
            ast.Constant(_constant(starts[0]) + place) for place in range(len(columns[0]))
        ]
        return _zipped([numbers, columns[0]], as_tuples=True)
    return _zipped(columns, as_tuples=name == "zip") if name in ("zip", "list") and columns else None


def _number(node: ast.expr, tables: Tables) -> Any:
    match node:
        case ast.Call(ast.Name("len"), [counted]):
            return len(rows(counted, tables))  # type: ignore[arg-type]
    return _constant(node)


def _zipped(columns: list[list[ast.expr]], *, as_tuples: bool) -> ast.List:
    together = zip(*columns, strict=False)
    return ast.List([ast.Tuple([*row], ast.Load()) if as_tuples else row[0] for row in together], ast.Load())
