"""Which variables the statements of test code set, change and read. They are named as `key_of` names them."""

import ast
import builtins
from collections.abc import Iterable
from typing import Any

from verifenv.envs.code.tables import key_of, root_of
from verifenv.verifiers.code.inside.checks import called_name
from verifenv.verifiers.code.inside.discovery import SOLUTION_MODULES, UNIMPORTED_HELPERS

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


def within(nodes: Iterable[ast.AST]) -> list[Any]:
    """Return these nodes and all that they hold, each once."""
    return [*dict.fromkeys(inner for node in nodes for inner in ast.walk(node))]


def assigned(node: ast.AST) -> set[str]:
    """Return the variables that a statement binds. A function may be a method."""
    if isinstance(node, DEFINITIONS):
        return {node.name, f".{node.name}"}
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return set()
    targets = within(node.targets if isinstance(node, ast.Assign) else [node.target])
    return {key_of(target) for target in targets if _is_stored(target)} - {""}


def provided(node: ast.stmt) -> set[str]:
    """Return the variables that a statement binds, or else those that it changes."""
    nodes = [] if assigned(node) else within([node])
    called = (inner.value for inner in nodes if isinstance(inner, ast.Expr))
    return assigned(node) | {root_of(part) for part in (*filter(_is_stored, nodes), *called)} - {""}


def read(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the variables that these may read. A parameter may be a fixture, and `self.x` a class's `x`."""
    keys = set()
    for node in within(nodes):
        match node:
            case ast.arg(name) | ast.Name(name, ast.Load()):
                keys.add(name)
            case ast.Attribute(ast.Name(owner), name, ast.Load()) if key_of(node) or owner[0].isupper():
                keys |= {name, f".{name}"}
            case ast.Call() if called_name(node) in ("usefixtures", "getattr", "getfixturevalue"):
                keys |= {f"{dot}{getattr(name, 'value', '')}" for name in node.args for dot in ("", ".")}
    return keys


def read_first(statements: list[ast.stmt]) -> set[str]:
    """Return the variables that a series of statements reads before it sets them."""
    needs: set[str] = set()
    for node in reversed(statements):
        if isinstance(node, FUNCTIONS):
            needs |= read_first(node.body) | read([node.args, *node.decorator_list])
        elif isinstance(node, ast.ClassDef):
            needs |= read_first(node.body) | read(node.bases)
        else:
            needs = needs - assigned(node) | read([node])
    return needs


def with_sources(keys: set[str], statements: list[ast.stmt]) -> set[str]:
    """Return these variables, and all that the statements which provide them read."""
    waiting = {node: provided(node) for node in statements}
    while True:
        found = [node for node, given in waiting.items() if not given.isdisjoint(keys)]
        if not found:
            return keys
        keys = keys | read(found)
        for node in found:
            del waiting[node]


def solution_names(tree: ast.Module) -> list[str]:
    """Return the names in test code that only the solution can give."""
    own = {*dir(builtins), *UNIMPORTED_HELPERS, "self", "cls", "*"}
    used = []
    for node in ast.walk(tree):
        if isinstance(node, IMPORTS):
            names = [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
            module = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
            if module in SOLUTION_MODULES:
                used += names
            else:
                own.update(names)
        elif isinstance(node, ast.Name) and not _is_stored(node):
            used.append(node.id)
        elif isinstance(node, (*DEFINITIONS, ast.arg, ast.Name, ast.ExceptHandler)):
            own.update(getattr(node, field, "") for field in ("name", "arg", "id"))
    return [name for name in dict.fromkeys(used) if name not in own]


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)
