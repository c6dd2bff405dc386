"""Compare an answer with its reference: word for word, or by the built-in verifier that suits it."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from verifenv.core import Result, Verdict, abstain
from verifenv.core.references import THOUSANDS_COMMA
from verifenv.guards.attempt import Attempt
from verifenv.guards.sentences import names_the_reference
from verifenv.verifiers import verify
from verifenv.verifiers.plain import plain

_TOKEN = re.compile(r"\d*\.\d+|\d+|[^\W\d]+|[^\s,;'‘’.!?]")  # a number, a word, or a sign that is no pause
_STARS_OF_A_FORMULA = re.compile(r"(?:(?<=[\w)])|(?<=[\w)] )(?=\*+ ))(\*\*?)(?=[\w(]|(?<= \*) )")  # 2*x**3
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)", re.S)
_LEAD = re.compile(r"\A[^\n]{0,300}(?:\b(?:is|are|get)\b:?|:)\s")  # "So the shortest path is "
_LONGEST_NUMBER = 200  # digits
_WORD = r"[^\W\d_][\w'’.&-]*"

# The first whose pattern fits a reference is its verifier.
_VERIFIERS = {
    "number": re.compile(
        r"[-+−]?\\?[$€£]?(?:\d[\d,]*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+|/\d+)?\\?%?"
    ),  # -1,200.5
    "choice": re.compile(r"\(?[A-J]\)?|\([a-j]\)"),  # (B)
    "json": re.compile(r"(?:<tool_call>\s*)?(?:\[\s*)?\{\s*[\"'].*", re.S),  # {"city": "Paris"}
    "quantity": re.compile(
        r"-?\d[\d.,]*(?:[eE]-?\d+)? ?(?:°|[a-zA-Zµμ]{1,3})(?:[/^ ][-\w/^]{1,8})?"
    ),  # 9.8 m/s
    "math": re.compile(r"[^\n]*(?:\\[a-zA-Z]|[=^$√π]|\w ?[+*/] ?[\w(]|\d[a-z]\b|\(-?\d)[^\n]*"),  # x^2 + 1
    "text": re.compile(rf"(?=.*{_WORD})[^\s,]+(?:,? [^\s,]+){{0,5}}"),  # Émile Zola
}


@lru_cache(maxsize=4_096)
def tokens(text: str) -> tuple[str | Decimal, ...]:
    """Return a text's words, numbers and signs, without its case, spacing, markup and punctuation.

    >>> tokens("**[1.50, Paris]**.") == tokens("1.5 paris"), tokens("-3") == tokens("3")
    (True, False)
    """
    text = unicodedata.normalize("NFC", text).replace("−", "-")
    bare = plain(_STARS_OF_A_FORMULA.sub(lambda stars: "×" if stars[1] == "*" else "^", text))
    bracketed = _BRACKETED.fullmatch(bare)
    found = _TOKEN.findall((bracketed[1] or bracketed[2] or bare if bracketed else bare).casefold())
    return tuple(Decimal(token) if _is_number(token) else token for token in found)


def is_whole_match(attempt: Attempt) -> bool:
    """Return whether the response, or else its final answer, is the reference and nothing more."""
    given = [attempt.said, attempt.answer]
    if not attempt.marked:
        given.append(_LEAD.sub("", attempt.answer, count=1))
    return any(_are_same(text, reference) for text in given for reference in attempt.references)


def is_right(attempt: Attempt, tolerance: float = 0.0) -> bool:
    """Return whether the verifier that suits the reference accepts. Where none can tell, compare whole."""
    if any(_are_same(attempt.said, reference) for reference in attempt.references):
        return True
    result = verdict_on(attempt, tolerance)
    if result.verdict is not Verdict.ABSTAIN and result.reason != "no_answer":
        return result.verdict is Verdict.ACCEPTED
    return is_whole_match(attempt) or (verifier_for(attempt) == "text" and names_the_reference(attempt))


def verdict_on(attempt: Attempt, tolerance: float = 0.0) -> Result:
    """Return the finding of the verifier that suits the reference. With none, that is an abstention."""
    verifier = verifier_for(attempt)
    if verifier is None:
        return abstain("unreadable_reference")
    response = attempt.response if verifier == "json" else attempt.said  # calls count in any turn
    if attempt.is_in_own_form:
        response = f"<answer>{attempt.answer}</answer>"
    if tolerance and verifier in ("number", "quantity"):
        return verify("quantity", response, attempt.task, tolerance=tolerance)
    return verify(verifier, response, attempt.task)


def verifier_for(attempt: Attempt) -> str | None:
    """Return the built-in verifier that suits the reference, if any does."""
    reference = attempt.references[0].strip() if attempt.references else ""
    return next((name for name, pattern in _VERIFIERS.items() if pattern.fullmatch(reference)), None)


def _are_same(text: str, reference: str) -> bool:
    wanted = tokens(reference)
    if not wanted:  # it is all punctuation
        return text.strip() == reference.strip()
    # A comma may separate thousands, or the items of a list.
    return tokens(text) == wanted or tokens(_ungrouped(text)) == tokens(_ungrouped(reference))


def _ungrouped(text: str) -> str:
    return THOUSANDS_COMMA.sub("", text)


def _is_number(token: str) -> bool:
    return token[-1].isdecimal() and len(token) <= _LONGEST_NUMBER
