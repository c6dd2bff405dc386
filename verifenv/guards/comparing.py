"""Compare an answer with its reference: word for word, or by the built-in verifier that suits it."""

import dataclasses
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from verifenv.core import Result, Task, Verdict, abstain
from verifenv.core.references import THOUSANDS_COMMA
from verifenv.guards.attempt import Attempt
from verifenv.guards.sentences import (
    ALTERNATIVE,
    DENIAL,
    answering_sentence,
    head_of,
    sentences_of,
    stated_in,
)
from verifenv.verifiers import verify
from verifenv.verifiers.answers.marks import has_mark
from verifenv.verifiers.plain import plain
from verifenv.verifiers.text.spelling import singular, words_of

_TOKEN = re.compile(r"\d*\.\d+|\d+|[^\W\d]+|[^\s,;'‘’.!?]")  # a number, a word, or a sign that is no pause
_STARS_OF_A_FORMULA = re.compile(r"(?:(?<=[\w)])|(?<=[\w)] )(?=\*+ ))(\*\*?)(?=[\w(]|(?<= \*) )")  # 2*x**3
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)", re.S)
_BETWEEN_ITEMS = re.compile(r"[,;\n×·]|\band\b|\\times|\\cdot|(?<=\d) ?[x*] ?(?=\d)")  # 2, 3 and 5
_DIGIT_GROUPS = re.compile(  # a date, a time or a version, whole
    r"(?<![\w/:.-])(?:\d+([-/:.])\d+(?:\1\d+)+|\d+:\d\d)(?!\w|[-/:.]\d)"
)
_STACKED_SIGNS = re.compile(r"\W*[-−]{2}\d\S*")  # "--4" has the value of 4, but is no finished answer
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
        r"-?\d[\d.,]*(?:[eE][-+]?\d+)? ?(?:°|[a-zA-Zµμ]{1,3})(?:[/^ ][-\w/^]{1,8})?"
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
    references = _with_the_head(attempt) if verifier_for(attempt) == "text" else attempt.references
    return any(_items(text) == _items(reference) for text in _readings(attempt) for reference in references)


def goes_on_after(text: str, reference: str) -> bool:
    """Return whether a text is a reference of several items, and then more."""
    given, wanted = tokens(text), tokens(reference)
    return 1 < len(wanted) < len(given) and given[: len(wanted)] == wanted


def has_run(whole: Sequence[str | Decimal], run: Sequence[str | Decimal]) -> bool:
    """Return whether a text's tokens hold those of another, side by side and in order."""
    inner, outer = (f" {' '.join(map(str, items))} " for items in (run, whole))
    return inner in outer


def is_right(attempt: Attempt, tolerance: float = 0.0) -> bool:
    """Return whether the verifier that suits the reference accepts. Where none can tell, compare whole."""
    if any(_are_same(attempt.said, reference) for reference in attempt.references):
        return True
    verifier = verifier_for(attempt)
    if verifier == "text":
        return _names_it(attempt)
    result = verdict_on(attempt, tolerance)
    if result.verdict is Verdict.ABSTAIN:
        if is_whole_match(attempt):
            return True
        if verifier in ("number", "quantity"):  # "So 70 + 7 makes 77 eggs"
            stated = stated_in(sentences_of(attempt.answer)[-1])
            result = _verdict(verifier, stated, _task(attempt, attempt.wrapped), tolerance)
    return result.verdict is Verdict.ACCEPTED and not _STACKED_SIGNS.fullmatch(attempt.answer)


def verdict_on(attempt: Attempt, tolerance: float = 0.0) -> Result:
    """Return the finding of the verifier that suits the reference. With none, that is an abstention."""
    verifier = verifier_for(attempt)
    if verifier is None:
        return abstain("unreadable_reference")
    # Calls count in any turn.
    is_whole = verifier == "json" and not attempt.is_in_own_form
    response = attempt.response if is_whole else _for_a_verifier(attempt)
    return _verdict(verifier, response, _task(attempt, attempt.wrapped), tolerance)


def verifier_for(attempt: Attempt) -> str | None:
    """Return the built-in verifier that suits the reference, if any does."""
    fitting = [_verifier_of(reference.strip()) for reference in attempt.references[:_MOST_SPELLINGS]]
    first = fitting[0] if fitting else None
    # Among several spellings of a name, some look like formulas.
    return "text" if "text" in fitting and first != "number" else first


@lru_cache(maxsize=1_024)
def _verifier_of(reference: str) -> str | None:
    if _DIGIT_GROUPS.fullmatch(reference):  # 5/4/2021 is no quotient
        return None
    return next((name for name, pattern in _VERIFIERS.items() if pattern.fullmatch(reference)), None)


def _verdict(verifier: str, response: str, task: Task, tolerance: float = 0.0) -> Result:
    if tolerance and verifier in ("number", "quantity"):
        return verify("quantity", response, task, tolerance=tolerance)
    return verify(verifier, response, task)


def _task(attempt: Attempt, spellings: list[Any]) -> Task:
    """Return the attempt's task, with these spellings as its reference if there are any."""
    return dataclasses.replace(attempt.task, reference=spellings, row=None) if spellings else attempt.task


def _names_it(attempt: Attempt) -> bool:
    """Return whether `text` accepts the response for one of the spellings that it may stand for."""
    spellings = _with_the_head(attempt)
    if not spellings:
        return False
    task = _task(attempt, spellings)
    verdict = verify("text", _for_a_verifier(attempt), task).verdict
    if verdict is Verdict.ABSTAIN:  # as it often must where it is not shown the question
        verdict = verify("text", stated_in(_short_answer(attempt)), task).verdict
    return verdict is Verdict.ACCEPTED


def _with_the_head(attempt: Attempt) -> list[str]:
    """Return the reference's spellings that have the one word which the response's answer ends in.

    Without this, `text` may accept several candidates in one response, as in "It is iron copper zinc".
    """
    head = head_of(_short_answer(attempt), attempt.task.prompt, _kind_of(attempt.references[0]))
    return [one for one in attempt.references if head in {singular(word.key) for word in words_of(one)}]


def _short_answer(attempt: Attempt) -> str:
    """Return where a response gives a name or a word: in its mark, or else in the sentence that answers."""
    return attempt.answer if attempt.marked or has_mark(attempt.said) else answering_sentence(attempt.said)


def _for_a_verifier(attempt: Attempt) -> str:
    return f"<answer>{attempt.answer}</answer>" if attempt.is_in_own_form else attempt.said


def _kind_of(reference: str) -> str:
    kinds = {word.kind for word in words_of(reference)}
    return next((kind for kind in ("name", "number") if kind in kinds), "common")


def _readings(attempt: Attempt) -> list[str]:
    """Return the response, its final answer, and what that states. Each is a part of the one before."""
    answer = attempt.answer
    if ALTERNATIVE.search(answer):
        return [attempt.said, answer]
    if any(map(_DIGIT_GROUPS.fullmatch, attempt.references)) and not DENIAL.search(answer):
        alike = {found[0] for found in _DIGIT_GROUPS.finditer(answer)}
        if len(alike) == 1:
            return [attempt.said, answer, *alike]
    return [attempt.said, answer] if attempt.marked else [attempt.said, answer, stated_in(answer)]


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
