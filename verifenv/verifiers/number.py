"""The `number` verifier: find where a response gives its final number, and compare it."""

import re

from verifenv.core import Result, Task, abstain, accepted, rejected
from verifenv.verifiers.answers.assertions import DISBELIEF
from verifenv.verifiers.answers.marks import (
    SENTENCE_END,
    Span,
    explicit_marks,
    spoken_marks,
    without_reasoning,
)
from verifenv.verifiers.answers.number_statement import (
    DENIED,
    MAX_SPAN,
    MAYBE,
    REFUTED,
    agree,
    equal,
    read_statement,
)
from verifenv.verifiers.numerals import Numeral, numerals, plain_notation, spell_as_digits
from verifenv.verifiers.text import unusable_reference

_MAX_MARKS = 200
_NEARBY = 200
_OFFER_AFTER = re.compile(rf"\b{MAYBE}\b[^\d=.\n]{{0,30}}$", re.I)
_OFFER_BEFORE = re.compile(r"[^=.\n]{0,20}\bor\b[^=.\n]{0,12}|\s*and\s*", re.I)
_GOES_ON = re.compile(rf"\W*(?:(?:it|that|this|the answer) )?{MAYBE}\b", re.I)
_BARE = re.compile(r"[\W\d]*(?:[A-Za-z]+\W*)?")
_DECIMAL_COMMA = re.compile(r"\s*-?(?:0,\d+|\d+,(?:\d\d?|\d{4,})|\d{1,3}(?:[.\s]\d{3})+,\d+)\s*")
_IS_A_NUMBER = re.compile(r"\s*(?:\w+ ?= *)?[-+(]?\.?\d")
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually|correction|however|oops|sorry|i meant?|scratch that)\b", re.I
)
_CHECKING = re.compile(r"\W*(?:(?:to|double|quick|sanity)[ -])?(?:check|verif)", re.I)
_LIST_NUMBER = re.compile(r"^\W*(?:step \d+[.:)]|\d+[.)] +(?=[A-Za-z]))", re.I)


def number(answer: str, task: Task) -> Result:
    """Accept a response whose final number equals the reference.

    Which number is final never depends on the reference, so a verdict tells nothing about the others.
    """
    if problem := unusable_reference(task):
        return problem
    spelled = _with_decimal_point(task.reference)
    reference = _final_number(spelled, is_reference=True)
    if isinstance(reference, Result):
        return abstain("unreadable_reference")
    given = _final_number(without_reasoning(answer))
    if isinstance(given, Result):
        # "1,5" may be a list after all.
        listed = given.reason == "multiple_answers" and spelled != task.reference
        return abstain("unreadable_reference") if listed else given
    return accepted() if equal(given, reference) else rejected("value_mismatch")


def _with_decimal_point(reference: str) -> str:
    """Spreadsheets in much of the world save 2.5 as "2,5"."""
    return (
        re.sub(r"[.\s]", "", reference).replace(",", ".")
        if _DECIMAL_COMMA.fullmatch(reference)
        else reference
    )


def _final_number(text: str, *, is_reference: bool = False) -> Numeral | Result:
    marks = explicit_marks(text)
    # A mark outranks the musing before it, but not a different answer announced after it.
    spoken = spoken_marks(text, length=MAX_SPAN + 1, count=_MAX_MARKS + 1)
    if len(marks) + len(spoken) > _MAX_MARKS:
        return abstain("ambiguous_answer")
    marked_until = marks[-1].end if marks else 0
    marks += [s for s in spoken if s.start >= marked_until and _has_number(text[s.start : s.end])]
    if marks:
        return _marked_number(text, marks)
    if is_reference and not _IS_A_NUMBER.match(plain_notation(spell_as_digits(text[:MAX_SPAN]))):
        return abstain("unreadable_reference")  # it only holds one: "Room 101", "#DIV/0!"
    return read_statement(text if is_reference else _conclusion(text))


def _marked_number(text: str, marks: list[Span]) -> Numeral | Result:
    if sum(min(span.end - span.start, MAX_SPAN) for span in marks) > 5 * MAX_SPAN:
        return abstain("ambiguous_answer")
    found, taken_back = [], False
    for span in marks:
        if isinstance(numeral := read_statement(text[span.start : span.end]), Result):
            return numeral
        if text.startswith("!}", span.end - 1):
            return abstain("unreadable_answer")  # in a box it is a factorial
        before = plain_notation(text[max(0, span.start - _NEARBY) : span.start])
        after = plain_notation(text[span.end : span.end + _NEARBY])
        taken_back |= _taken_back(numeral, before, after)
        found += [numeral, *_offered_beside(before, after)]
    if not agree(found):
        return rejected("multiple_answers")
    return abstain("ambiguous_answer") if taken_back else found[0]


def _taken_back(numeral: Numeral, before: str, after: str) -> bool:
    """ "Not \\boxed{18}", "\\boxed{18} is wrong", or "The answer is 18. No wait, it's 19."."""
    if DENIED.search(before[-60:]) or DISBELIEF.search(before[-80:]) or REFUTED.match(" " + after.lstrip()):
        return True
    second_thought = _SECOND_THOUGHT.search(after)
    later = numerals(after[second_thought.end() :]) if second_thought else []
    return bool(later) and not any(equal(numeral, other) for other in later)


def _offered_beside(before: str, after: str) -> list[Numeral]:
    """The 19 in "19 or \\boxed{18}" and in "The answer is 18. Or maybe 19."."""
    return [n for n in numerals(before)[-1:] if _OFFER_BEFORE.fullmatch(before, n.end)] + [
        n for n in numerals(after) if _OFFER_AFTER.search(after[: n.start])
    ]


def _has_number(text: str) -> bool:
    # "One" is more often a pronoun than an answer, unless it stands alone or ends "... is one".
    if len(text.split(maxsplit=2)) > 2:
        text = re.sub(r"(?i)(?<! is )\bone\b", "", text)
    return any(char.isnumeric() for char in text) or spell_as_digits(text) != text


def _conclusion(text: str) -> str:
    """The last sentence with a number, and those before it that it merely adds an option to."""
    sentences = (
        part for part in reversed(SENTENCE_END.split(text)) if _has_number(part) and not _CHECKING.match(part)
    )
    last = next(sentences, "")
    earlier = next(sentences, "")
    if earlier and (_GOES_ON.match(last) or (_is_bare(last) and _is_bare(earlier))):
        return f"{earlier.rpartition('=')[2]} or {last}"
    # A dash is a bullet only where other lines come before it.
    return _LIST_NUMBER.sub("", last.lstrip().removeprefix("- ") if "\n" in text.strip() else last)


def _is_bare(sentence: str) -> bool:
    return len(sentence) < 40 and "=" not in sentence and _BARE.fullmatch(sentence) is not None
