"""Compare an answer with its reference: word for word, or by the built-in verifier that suits it."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal
from functools import lru_cache

from verifenv.core import Result, Verdict, abstain
from verifenv.core.references import THOUSANDS_COMMA
from verifenv.guards.attempt import Attempt
from verifenv.guards.sentences import ALTERNATIVE, names_the_reference
from verifenv.verifiers import verify
from verifenv.verifiers.answers.layout import SENTENCE_END
from verifenv.verifiers.plain import plain

_TOKEN = re.compile(r"\d*\.\d+|\d+|[^\W\d]+|[^\s,;'‘’.!?]")  # a number, a word, or a sign that is no pause
_STARS_OF_A_FORMULA = re.compile(r"(?:(?<=[\w)])|(?<=[\w)] )(?=\*+ ))(\*\*?)(?=[\w(]|(?<= \*) )")  # 2*x**3
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)", re.S)
_LEAD = re.compile(r"\A\w+,? [^\n]{1,300}(?:\b(?:is|are|get)\b:?|:)\s")  # "So the shortest path is "
_BETWEEN_ITEMS = re.compile(r"[,;\n×]|\band\b")  # 2, 3 and 5
_STACKED_SIGNS = re.compile(r"\W*[-−]{2}\d\S*")  # "--4" has the value of 4, but is no finished answer
_DOUBT = re.compile(r"(?i)\b(?:not|if|hundred|thousand|\w+illion|squared|cubed)\b|n't")  # "makes 5 million"
_LEADS_TO_A_RESULT = frozenset("is are at makes gives get equals leaves yields totals".split())
_MOST_SPELLINGS = 20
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
    "text": re.compile(  # Émile Zola, or The Lord of the Rings
        rf"(?=.*{_WORD})[^\s,]+(?:,? [^\s,]+){{0,3}}|(?:[A-Z]\S* (?:[a-z]{{1,3}} ){{0,2}}){{1,9}}[A-Z]\S*"
    ),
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
    return any(_are_same(text, reference) for text in _readings(attempt) for reference in attempt.references)


def has_the_same_items(attempt: Attempt) -> bool:
    """Return whether the final answer is the reference, but for the order of its items."""
    return any(
        _items(text) == _items(reference) for text in _readings(attempt) for reference in attempt.references
    )


def goes_on_after(text: str, reference: str) -> bool:
    """Return whether a text is a reference of several items, and then more."""
    given, wanted = tokens(text), tokens(reference)
    return 1 < len(wanted) < len(given) and given[: len(wanted)] == wanted


def is_right(attempt: Attempt, tolerance: float = 0.0) -> bool:
    """Return whether the verifier that suits the reference accepts. Where none can tell, compare whole."""
    if any(_are_same(attempt.said, reference) for reference in attempt.references):
        return True
    result = verdict_on(attempt, tolerance)
    if result.verdict is not Verdict.ABSTAIN:
        return result.verdict is Verdict.ACCEPTED and not _STACKED_SIGNS.fullmatch(attempt.answer)
    if is_whole_match(attempt):
        return True
    verifier = verifier_for(attempt)
    if verifier == "text":
        return names_the_reference(attempt)
    return verifier in ("number", "quantity") and _ends_in_the_reference(attempt)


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
    fitting = [_verifier_of(reference.strip()) for reference in attempt.references[:_MOST_SPELLINGS]]
    first = fitting[0] if fitting else None
    # Among several spellings of a name, some look like formulas.
    return "text" if "text" in fitting and first != "number" else first


@lru_cache(maxsize=1_024)
def _verifier_of(reference: str) -> str | None:
    return next((name for name, pattern in _VERIFIERS.items() if pattern.fullmatch(reference)), None)


def _ends_in_the_reference(attempt: Attempt) -> bool:
    """Return whether the last value is the reference, and is given as a result: "So 70 + 7 makes 77 eggs"."""
    sentence = SENTENCE_END.split(attempt.answer.rstrip(". "))[-1]
    if ALTERNATIVE.search(sentence) or _DOUBT.search(sentence):
        return False
    given = tokens(_ungrouped(sentence))
    for reference in attempt.references:
        wanted = tokens(_ungrouped(reference))
        # Words may follow a bare number. After a unit, they might be a part of it.
        end = len(given)
        while len(wanted) == 1 and end and str(given[end - 1]).isalpha():
            end -= 1
        start = end - len(wanted)
        if start > 0 and given[start:end] == wanted and given[start - 1] in _LEADS_TO_A_RESULT:
            return True
    return False


def _readings(attempt: Attempt) -> list[str]:
    """Return the response, its final answer, and that without a lead. Each is a part of the one before."""
    if attempt.marked or ALTERNATIVE.search(attempt.answer):
        return [attempt.said, attempt.answer]
    return [attempt.said, attempt.answer, _LEAD.sub("", attempt.answer, count=1)]


def _items(text: str) -> Counter[tuple[str | Decimal, ...]]:
    items = _BETWEEN_ITEMS.split(text.strip(" \n.[]{}()"))
    return Counter(filter(None, map(tokens, items if len(items) > 1 else items[0].split())))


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
