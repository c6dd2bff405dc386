"""Make a program of an answer. It is parsed here, since a hostile one can crash Python's parser."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterator

_SAMPLE = 'def f(x):\n    """A stub."""\n'
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def warm_up() -> None:
    """Compile the patterns and specialise the byte code once, and not in every job."""
    for _ in range(20):
        sources("return x", [], _SAMPLE, ())
        sources("", [_SAMPLE, "return x"], _SAMPLE, ["g"])
        last_function(_SAMPLE)
        unwritten(_SAMPLE)


def completed(starter: str) -> str:
    """The task's own code with a body for its last function, or "" if it is not Python."""
    readings = (starter, f"{starter.rstrip()}\n{_body_indent(starter)}pass\n")
    return next((code for code in readings if compiles(code)), "")


def sources(response: str, blocks: list[str], starter: str, wanted: Collection[str]) -> list[str]:
    """The files to run, in order and in one namespace."""
    if not blocks or compiles(response):  # the fences were within a string
        return _placed(response, starter)
    # Earlier drafts and examples of use are left out. Helpers and imports in blocks of their own are not.
    main = [block for block in blocks if _defined(block) & set(wanted)]
    main = (
        main or [block for block in blocks if wanted and re.search(r"\b(?:return|lambda)\b", block)] or blocks
    )
    *before, last = _placed(main[-1], starter)
    return [*before, *(block for block in blocks if block not in main and _only_defines(block)), last]


def last_function(code: str) -> str | None:
    names: list[str] = re.findall(r"^(?:async )?def (\w+)", code, re.M)
    return names[-1] if names else None


def unwritten(starter: str) -> set[str]:
    """The functions and classes of the task's own code that hold a function with no real body."""

    def is_empty(node: ast.AST) -> bool:
        return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and all(
            isinstance(line, ast.Pass | ast.Raise)
            or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            for line in node.body
        )

    definitions = (node for node in ast.parse(starter).body if isinstance(node, _DEFINITIONS))
    return {node.name for node in definitions if any(map(is_empty, ast.walk(node)))}


def compiles(code: str) -> bool:
    try:
        compile(code, "answer.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _placed(code: str, starter: str) -> list[str]:
    """A whole program follows the starter code, and a function's body continues it."""
    stub, whole = completed(starter), code if compiles(code) else textwrap.dedent(code)
    if not stub:
        return [whole]
    if compiles(whole) and (not _continues(code) or _defined(code) & _defined(stub)):
        return [stub, whole]
    readings = (f"{starter.rstrip()}\n{body}\n" for body in _bodies(code, _body_indent(starter)))
    return [next(filter(compiles, readings), whole)]


def _bodies(code: str, indent: str) -> Iterator[str]:
    yield code
    yield textwrap.indent(textwrap.dedent(code), indent)
    yield indent + code.lstrip()  # stripping took the first line's indent


def _continues(code: str) -> bool:
    first = re.search(r"^([ \t]*)[^\s#]", code, re.M)
    return bool(first and first[1])


def _body_indent(starter: str) -> str:
    last = starter.rstrip().rpartition("\n")[2]
    indent = last[: len(last) - len(last.lstrip())]
    return indent if indent and not last.endswith(":") else f"{indent}    "


def _defined(code: str) -> set[str]:
    pattern = r"^(?:(?:async +)?def|class) +(\w+)|^(\w+) *= *lambda\b"
    return {first or second for first, second in re.findall(pattern, textwrap.dedent(code), re.M)}


def _only_defines(code: str) -> bool:
    kinds = (*_DEFINITIONS, ast.Import, ast.ImportFrom)
    return compiles(code) and all(isinstance(node, kinds) for node in ast.parse(code).body)
