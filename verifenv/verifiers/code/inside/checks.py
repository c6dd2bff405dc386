"""Tell which statements of the tests check something, and whether a swallowed exception would skip one."""

import ast
from collections.abc import Collection
from types import TracebackType

_SIGNS_OF_A_CHECK = ("assert", "fail", "exit", "raises", "warns")


def called_name(node: ast.AST) -> str:
    """Return the name of the function or method that a node calls, or "" if it is no such call."""
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", "") or getattr(function, "attr", "")


def is_check(node: ast.AST, helpers: Collection[str] = ()) -> bool:
    """Return whether a node can fail a test. `helpers` names the tests' own functions that can."""
    if isinstance(node, ast.Assert):
        return not isinstance(node.test, ast.Constant)
    if isinstance(node, ast.If | ast.Try):
        only_imports = all(isinstance(line, ast.Import | ast.ImportFrom) for line in node.body)
        return not only_imports and any(isinstance(inner, ast.Raise | ast.Assert) for inner in ast.walk(node))
    name = called_name(node)
    return name.startswith(_SIGNS_OF_A_CHECK) or name in helpers


def holds_check(node: ast.AST, helpers: Collection[str] = ()) -> bool:
    """Return whether a node or anything within it can fail a test."""
    return any(is_check(inner, helpers) for inner in ast.walk(node))


def checking_functions(tree: ast.AST) -> set[str]:
    """Return the names of the functions that can fail a test, themselves or through others."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    found: set[str] = set()
    while True:
        now = {function.name for function in functions if holds_check(function, found)}
        if now == found:
            return found
        found = now


def may_swallow(tree: ast.AST, error: BaseException, traceback: TracebackType) -> bool:
    """Return whether the `with` block that is being left can end at this exception, with no check skipped."""
    line = traceback.tb_lineno
    blocks = [node for node in ast.walk(tree) if isinstance(node, ast.With | ast.AsyncWith)]
    around = [block for block in blocks if block.lineno <= line <= (block.end_lineno or 0)]
    left = [block for block in around if block.lineno <= traceback.tb_frame.f_lineno <= block.body[0].lineno]
    if not left:
        return False
    skipped = [statement for statement in left[0].body if (statement.end_lineno or 0) >= line]
    if isinstance(error, AssertionError):
        return len(left[0].body) == 1 and isinstance(skipped[0], ast.Raise)
    if isinstance(skipped[0], ast.Raise):  # the tests mean to go no further
        return True
    helpers = checking_functions(tree)
    # `self.fail()` on its own marks a line that should not be reached.
    checks = (line for line in skipped if called_name(getattr(line, "value", line)) != "fail")
    yields = (node for statement in skipped for node in ast.walk(statement) if isinstance(node, ast.Yield))
    return not any(yields) and not any(holds_check(statement, helpers) for statement in checks)
