"""Make a program of an answer. It is parsed here, since a hostile one can crash Python's parser."""

import ast
import re
import textwrap
import typing
from collections.abc import Collection, Iterator

# Harnesses import these unasked. Those left out can be called, and so would hide a missing import.
TYPE_HINTS = {
    name: getattr(typing, name)
    for name in typing.__all__
    if name[0].isupper() and name not in ("Counter", "OrderedDict", "ChainMap")
}
_SAMPLE = 'def f(x):\n    """A stub."""\n'
_SIGNS_OF_A_FUNCTION = (r"\b(?:return|lambda)\b",)
_SIGNS_OF_A_SCRIPT = (r"\binput\(|\bstdin\b|\bopen\(0", r"\bprint\(")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def warm_up() -> None:
    """Compile the patterns and specialise the byte code once, and not in every job."""
    for _ in range(20):
        sources("return x", [], _SAMPLE, ())
        sources("", [_SAMPLE, "return x"], _SAMPLE, ["g"])
        last_function(_SAMPLE)
        unwritten(_SAMPLE)


def completed(starter: str) -> str:
    """Return the task's own code with a body for its last function, or "" if it is not Python."""
    readings = (starter, f"{starter.rstrip()}\n{_body_indent(starter)}pass\n")
    return next((code for code in readings if compiles(code)), "")


def sources(response: str, blocks: list[str], starter: str, wanted: Collection[str]) -> list[str]:
    """Return the files to run, in order and in one namespace.

    Args:
        response: The whole answer.
        blocks: Its fenced blocks.
        starter: The task's own code, which the answer may continue.
        wanted: The names that the tests need. It is empty for a program that reads its input.
    """
    if compiles(response):  # any fences were within a string
        return _placed(response, starter)
    if not blocks:
        placed = _placed(response, starter)
        return placed if compiles(placed[-1]) else _placed(_without_prose(response), starter)
    # Drafts and examples of use are left out. Helpers and imports in blocks of their own are not.
    main = _main_block(blocks, wanted)
    *before, last = _placed(main, starter)
    # The tests that a model adds may import what is not there.
    helpers = (block for block in blocks if block is not main and _only_defines(block))
    return [*before, *(f"try:\n exec({block!r})\nexcept Exception:\n pass\n" for block in helpers), last]


def _main_block(blocks: list[str], wanted: Collection[str]) -> str:
    """Return the last block that defines a wanted name, or else the last that looks like a solution."""
    defining = [block for block in blocks if not _defined(block).isdisjoint(wanted)]
    compiling = [block for block in defining if compiles(textwrap.dedent(block))]
    if defining:
        return (compiling or defining)[-1]
    for sign in _SIGNS_OF_A_FUNCTION if wanted else _SIGNS_OF_A_SCRIPT:
        matching = [block for block in blocks if re.search(sign, block)]
        if matching:
            return matching[-1]
    return blocks[-1]


def last_function(code: str) -> str | None:
    """Return the name of the last function that `code` defines at its top level."""
    names: list[str] = re.findall(r"^(?:async )?def (\w+)", code, re.M)
    return names[-1] if names else None


def unwritten(starter: str) -> set[str]:
    """Return the functions and classes of the task's own code that hold a function with no real body."""

    def is_empty(node: ast.AST) -> bool:
        return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and all(
            isinstance(line, ast.Pass | ast.Raise)
            or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            for line in node.body
        )

    definitions = (node for node in ast.parse(starter).body if isinstance(node, _DEFINITIONS))
    return {node.name for node in definitions if any(map(is_empty, ast.walk(node)))}


def compiles(code: str) -> bool:
    """Return whether `code` is valid Python."""
    try:
        compile(code, "answer.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _placed(code: str, starter: str) -> list[str]:
    """Return the files to run: a whole program follows the starter code, and a body continues it."""
    stub = completed(starter)
    whole = code if compiles(code) else textwrap.dedent(code)
    if not stub:
        return [whole]
    if compiles(whole) and (not _continues(code) or _defined(code) & _defined(stub)):
        return [stub, whole]
    readings = (f"{starter.rstrip()}\n{body}\n" for body in _bodies(code, _body_indent(starter)))
    return [next(filter(compiles, readings), whole)]


def _without_prose(response: str) -> str:
    """Return unfenced code, from its first import or definition to the last paragraph that compiles."""
    start = re.search(r"(?m)^(?:import \w|from \S+ import |(?:async )?def \w+\(|class \w+[:(])", response)
    if start is None:
        return response
    paragraphs = re.split(r"\n(?=\n[A-Z])", response[start.start() :])
    readings = ("\n".join(paragraphs[:count]) for count in range(min(len(paragraphs), 20), 0, -1))
    return next(filter(compiles, readings), response)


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
    kinds = (*_DEFINITIONS, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)
    if not compiles(code):
        return False
    body = ast.parse(code).body
    calls = (inner for node in body if isinstance(node, kinds[-2:]) for inner in ast.walk(node))
    reads_input = any(isinstance(node, ast.Name) and node.id in ("input", "sys", "open") for node in calls)
    return all(isinstance(node, kinds) for node in body) and not reads_input
