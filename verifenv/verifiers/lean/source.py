"""Put a statement and an answer together as Lean files.

Nothing here decides a verdict. A wrong guess about an answer's layout can only make it fail to compile.
"""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from verifenv.core.fences import code_blocks
from verifenv.verifiers.answers.programs import without_prose_marks

_LANGUAGES = ("lean", "lean4", "tactics")
_COMMENT_OR_STRING = re.compile(r"""--[^\n]*|/-|"(?:[^"\\]|\\.)*+"?|(?<![\w'])'(?:[^\\']|\\.)'""", re.S)
_COMMENT_EDGE = re.compile(r"/-|-/")
_IMPORT = re.compile(r"\s*+(?:module\s+)?(?:public\s+)?(?:meta\s+)?import((?:[ \t]+(?!import\b)\w[\w.]*)+)")
_DECLARATION = re.compile(r"(?<![\w.'`«])(theorem|lemma|example)(?![\w.'!?])")
_NAME = re.compile(r"\s+(?:«[^»]*»|[^\s:({\[⦃.]|\.(?!\{))+")
_MODIFIERS = re.compile(r"\b(?:(?:private|protected|public|nonrec)\s+)+\Z")
_AFTER_PROSE = re.compile(r"\s*[A-Z][a-z']* [\w ,'.]++(?::\s*\n(?=\s*(?:theorem|lemma|import|by)\b)|:? ?`)")
# Models write it out of habit, and it fails where there is no Mathlib.
_OPENS_MATHLIB = re.compile(r"(?m)^open (?=.*\b(?:BigOperators|Real|Topology)\b)[\w .]*$")
_BRACKET_OR_BODY = re.compile(r"[(\[{⟨⦃]|[)\]}⟩⦄]|:=|(?<![\w.])(?:let|have)I?\b")


class Statement(NamedTuple):
    """The theorem that a task asks for, and what comes before it."""

    imports: tuple[str, ...]
    preamble: str
    name: str
    signature: str  # from after the name to before `:=`

    @property
    def goal(self) -> str:
        """Return the judge's source, in which a misspelt name cannot pass for a new variable."""
        strict = "set_option relaxedAutoImplicit false in"
        return f"{self.preamble}{strict}\ntheorem _root_.verifenv_goal{self.signature}\n:= sorry"


class Answer(NamedTuple):
    """The Lean files that a response may have meant."""

    imports: tuple[str, ...]
    sources: tuple[str, ...]  # the ways to read it; none if it is empty


def read_statement(text: str) -> Statement:
    """Split a task's text around its last theorem. A bare proposition becomes one.

    >>> read_statement("import Std\\nopen Nat\\nlemma t (a : Nat) : a = a := by sorry")
    Statement(imports=('Std',), preamble='\\nopen Nat\\n', name='t', signature=' (a : Nat) : a = a ')
    >>> read_statement("1 + 1 = 2").signature
    ' : 1 + 1 = 2'
    """
    imports, text = _split_imports(text)
    masked = _masked(text)
    found = list(_DECLARATION.finditer(masked))
    if not found:
        return Statement(imports, "", "statement", f" : {text}")
    keyword = found[-1]
    name = None if keyword[1] == "example" else _NAME.match(masked, keyword.end())
    start = name.end() if name else keyword.end()
    modifier = _MODIFIERS.search(masked, max(0, keyword.start() - 40), keyword.start())
    preamble = _without_attachments(_lemmas_as_theorems(text[: (modifier or keyword).start()]))
    signature = text[start : _body_start(masked, start)]
    return Statement(imports, preamble, name[0].strip() if name else "statement", signature or " ")


def read_answer(response: str, statement: Statement) -> Answer:
    """Return each way to read a response as a proof of the statement, the likeliest first."""
    readings = [_read(code, statement) for code in _code_in(response, statement.name)]
    sources = [source for reading in readings for source in reading.sources]
    sources += [_OPENS_MATHLIB.sub("", source) for source in sources]
    imports = (module for reading in readings for module in reading.imports)
    return Answer(tuple(dict.fromkeys(imports)), tuple(dict.fromkeys(sources)))


def _read(text: str, statement: Statement) -> Answer:
    imports, code = _split_imports(text)
    masked = _masked(code)
    opening = masked.lstrip()
    if not opening:
        return Answer(imports, ())
    if _DECLARATION.search(masked) and not re.match(r"by\b|:=", opening):
        code = _examples_named(_lemmas_as_theorems(code))
        # It may go on from the task's definitions, or repeat them.
        with_preamble = [statement.preamble + code] if statement.preamble.strip() else []
        return Answer(imports, (*with_preamble, code))
    head = f"{statement.preamble}theorem {statement.name}{statement.signature}\n"
    return Answer(imports, tuple(f"{head}{body}\n" for body in _bodies(code, opening)))


def _bodies(code: str, opening: str) -> Iterator[str]:
    if opening.startswith((":=", "|")):
        yield code
        return
    if not re.match(r"by\b", opening):
        yield f":= by\n{textwrap.indent(code, '  ')}"
        first, _, rest = code.strip("\n").partition("\n")
        dedented = textwrap.dedent(rest)
        if first == first.lstrip() and dedented != rest:  # stripping took the first line's indent
            yield ":= by\n" + textwrap.indent(f"{first}\n{dedented}", "  ")
    yield f":=\n{code}"


def _code_in(response: str, name: str) -> list[str]:
    response = without_prose_marks(response)
    blocks = code_blocks(response, _LANGUAGES)
    if not blocks:
        after_prose = _AFTER_PROSE.match(response[:10_000])
        return [response[after_prose.end() :].partition("`")[0] if after_prose else response]
    # Provers write a sketch first and the whole file last. What follows that is a remark.
    whole = [block for block in blocks if _DECLARATION.search(_masked(block)) and ":=" in block]
    named = [
        block for block in whole if re.search(rf"(?:theorem|lemma)\s+{re.escape(name)}(?![\w.'])", block)
    ]
    last = (named or whole or [block for block in blocks if re.match(r"\s*by\b", block)] or blocks)[-1]
    if last not in whole:
        return [last]
    if last != blocks[-1] and re.search(r"\bsorry\s*\Z", last):
        return blocks[-1:]  # the task was quoted, and then its proof given
    lemmas = [block for block in whole[: whole.index(last)] if block not in named]
    return [last, "\n".join([*lemmas, last])] if lemmas else [last]


def _masked(code: str) -> str:
    """Return the code with spaces for its comments, and quotes for its strings."""
    pieces = []
    position = 0
    found = _COMMENT_OR_STRING.search(code)
    while found:
        end = _end_of_comment(code, found.end()) if found[0] == "/-" else found.end()
        filler = " " if found[0].startswith(("--", "/-")) else '"'
        pieces += [code[position : found.start()], filler * (end - found.start())]
        position = end
        found = _COMMENT_OR_STRING.search(code, position)
    return "".join([*pieces, code[position:]])


def _end_of_comment(code: str, start: int) -> int:
    """Return where a block comment ends. Such comments nest."""
    depth = 1
    for edge in _COMMENT_EDGE.finditer(code, start):
        depth += 1 if edge[0] == "/-" else -1
        if depth == 0:
            return edge.end()
    return len(code)


def _split_imports(code: str) -> tuple[tuple[str, ...], str]:
    masked = _masked(code)
    modules: list[str] = []
    position = 0
    found = _IMPORT.match(masked)
    while found:
        modules += found[1].split()
        position = found.end()
        found = _IMPORT.match(masked, position)
    return tuple(dict.fromkeys(modules)), code[position:]


def _body_start(masked: str, start: int) -> int:
    """Return the place of the `:=` that opens a proof, and belongs to no `let` or `have`."""
    depth = bindings = 0
    for token in _BRACKET_OR_BODY.finditer(masked, start):
        if token[0] in "([{⟨⦃":
            depth += 1
        elif token[0] in ")]}⟩⦄":
            depth -= 1
        elif not depth:
            bindings += -1 if token[0] == ":=" else 1
            if bindings < 0:
                return token.start()
    return len(masked)


def _lemmas_as_theorems(code: str) -> str:
    """Replace `lemma`, which is Mathlib's word for `theorem`, and which models use everywhere."""
    pieces = []
    position = 0
    for keyword in _DECLARATION.finditer(_masked(code)):
        if keyword[1] == "lemma":
            pieces.append(code[position : keyword.start()])
            position = keyword.end()
    return "theorem".join([*pieces, code[position:]])


def _examples_named(code: str) -> str:
    """Give the last declaration a name if it is an `example`, which Lean would forget."""
    *_, last = _DECLARATION.finditer(_masked(code))
    if last[1] != "example":
        return code
    return f"{code[: last.start()]}theorem verifenv_example{code[last.end() :]}"


def _without_attachments(preamble: str) -> str:
    """Drop a closing doc comment or attribute, which is the statement's and does not change its meaning."""
    masked = _masked(preamble).rstrip()
    start = masked.rfind("@[")
    if start >= 0 and masked.endswith("]") and "\n" not in masked[start:]:
        masked = masked[:start].rstrip()
    return f"{preamble[: len(masked)]}\n"
