"""Check the templates and terms from which statements for Lean are made.

Lean's judge elaborates a statement, and elaborating can run code. So whatever goes into one, from the
proposal, the task or the answer, is held to a small vocabulary that has no tactics, commands or macros.
"""

import re
from collections.abc import Collection, Mapping

from verifenv.core import InputError
from verifenv.core.fences import code_blocks
from verifenv.verifiers.answers.programs import without_prose_marks

MAX_TERM = 1_000  # characters
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_SLOT = re.compile(rf"\{{({NAME})\}}")
_BOXED = re.compile(r"[\s$]*\\boxed\{([^{}]*)\}[\s$.]*")
_NEXT_TOKEN = re.compile(
    r"\s+|\d{1,30}(?!\w)|(?P<word>\.?[A-Za-z][A-Za-z0-9]*'?)(?![\w!?%])|<->|->|=>|<=|>=|\+\+|::|&&|\|\||[=!]="
    r"|:(?!=)|/(?!-)|-(?![-/])|[+*^%=<>≤≥≠¬∧∨→↔∀∃∣∈∉,()\[\]]",
    re.A,
)
WORDS = frozenset("Nat Int Bool List Prop True False true false fun if then else min max xs ys".split())
FIELDS = frozenset(
    "length reverse sum map filter take drop range replicate count append gcd lcm natAbs toNat succ".split()
)


def fault_in(term: str) -> str | None:
    """Return why a term may not go into a statement, or None if it may."""
    position = depth = 0
    while position < len(term):
        token = _NEXT_TOKEN.match(term, position)
        if token is None:
            return f"{term[position : position + 12]!r} is outside the vocabulary"
        word = token["word"]
        if word and not _is_allowed(word):
            return f"{word!r:.40} is outside the vocabulary, in which a variable is one letter"
        if token[0] in ("(", "["):
            depth += 1
        elif token[0] in (")", "]"):
            depth -= 1
        if depth < 0:  # it would close the brackets that it is put in
            break
        position = token.end()
    if depth:
        return "its brackets do not match"
    return None if term.strip() else "it is empty"


def _is_allowed(word: str) -> bool:
    if word.startswith("."):
        return word[1:] in FIELDS
    return word in WORDS or re.fullmatch(r"[A-Za-z]\d?'?", word) is not None


def check_template(template: str, names: Collection[str]) -> None:
    """Raise `InputError` unless the template is within the vocabulary, and its slots are among `names`."""
    for name in _SLOT.findall(template):
        if name not in names:
            raise InputError(f"{{{name}}} must be declared above, as a number or a term.")
    fault = fault_in(_SLOT.sub(" x ", template))
    if fault:
        raise InputError(f"In the statement, {fault}.")


def slots_of(template: str) -> set[str]:
    """Return the names that stand in braces in a template."""
    return set(_SLOT.findall(template))


def filled(template: str, terms: Mapping[str, str]) -> str:
    """Return the template with each slot replaced by its term, in brackets."""
    return _SLOT.sub(lambda slot: f"({terms[slot[1]]})", template)


def read_term(text: str) -> str | None:
    """Return the term that an answer or a given holds, or None if it may not go into a statement."""
    text = without_prose_marks(text)
    boxed = _BOXED.fullmatch(text)
    if boxed:
        text = boxed[1]
    if len(text) > 100_000:
        return None
    blocks = code_blocks(text, ("lean", "lean4"))
    code = blocks[0] if len(blocks) == 1 else text
    term = " ".join(code[: 2 * MAX_TERM].split())
    return None if len(term) > MAX_TERM or fault_in(term) else term
