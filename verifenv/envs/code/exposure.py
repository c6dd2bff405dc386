"""Tell whether code that shown and held-out cases share could give the held-out ones away."""

import ast
import re
from collections.abc import Collection
from typing import Any

from verifenv.envs.code.tables import key_of, root_of
from verifenv.envs.code.variables import within
from verifenv.verifiers.code.inside.checks import called_name

_MOST_VALUES = 2  # a look-up of two cases takes more
_TELL_NOTHING = (None, ..., 0, 1, "", "r", "w", "a", "rb", "wb", "utf-8")
_LIST_AS_TEXT = re.compile(r"[\s,;|].*[\s,;|]", re.S)


def values(nodes: list[ast.AST]) -> list[Any]:
    """Return the constants among these nodes that could belong to a case."""
    return [
        node.value for node in nodes if isinstance(node, ast.Constant) and node.value not in _TELL_NOTHING
    ]


def may_be_a_table(statements: list[ast.AST], solution: Collection[str]) -> bool:
    """Return whether statements hold more than two values, apart from messages and the solution's arguments.

    Args:
        statements: The shared code.
        solution: The variables that hold the solution's functions and objects.
    """
    nodes = within(statements)
    skipped = {*within(part for node in nodes for part in _own_parts(node, solution))}
    nodes = [node for node in nodes if node not in skipped]
    collections = [
        node for node in nodes if len(getattr(node, "elts", None) or getattr(node, "keys", ())) > 1
    ]
    if any(isinstance(part, ast.Constant) for part in within(collections)):
        return True
    found = values(nodes)
    return len(found) > _MOST_VALUES or any(_LIST_AS_TEXT.search(str(value)) for value in found)


def used_whole(tree: ast.AST, setters: Collection[ast.AST], solution: Collection[str]) -> set[str]:
    """Return the variables that are only ever handed to the solution, or compared for equality.

    Such a variable is part of a shown case. Its uses within `setters` do not count.
    """
    nodes = within([tree])
    whole: set[ast.AST] = set()
    for node in nodes:
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
            whole.update([node.left, *node.comparators])
        elif isinstance(node, ast.Call) and (root_of(node) in solution or "Equal" in called_name(node)):
            whole.update([*node.args, *(word.value for word in node.keywords)])
    whole |= {call.func for call in whole if isinstance(call, ast.Call) and not call.args}
    others = (node for node in nodes if node not in whole and node not in setters)
    return {*map(key_of, whole)} - {*map(key_of, others)}


def _own_parts(node: ast.AST, solution: Collection[str]) -> list[ast.AST]:
    """Return the parts of a node that are a message, or an input of each case that runs it."""
    match node:
        case ast.Call(_, arguments, keywords) if root_of(node) in solution:
            return [*arguments, *keywords]
        case ast.Assert(_, ast.expr() as message) | ast.Raise(ast.expr() as message):
            return [message]
        case ast.keyword("msg" | "match", message):
            return [message]
        case ast.JoinedStr(parts):
            return [part for part in parts if isinstance(part, ast.Constant)]
    return []
