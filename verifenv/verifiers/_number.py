"""The `number` verifier: a response's one final number against the reference."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from verifenv.core import Result, Task, abstain, accepted, rejected
from verifenv.verifiers._final_answer import (
    SENTENCE_END,
    Span,
    explicit_marks,
    spoken_marks,
    without_reasoning,
)
from verifenv.verifiers._numerals import Numeral, numerals, plain_notation, spell_as_digits
from verifenv.verifiers._text import unusable_reference

_MAX_SPAN = 2_000  # characters in one statement of an answer
_MAX_MARKS = 200
_NEARBY = 200

_MAYBE = r"(?:or|alternatively|maybe|perhaps|possibly|(?:could|might|may)(?: also| just as well)? be)"
_ALTERNATIVE = re.compile(rf"\b{_MAYBE}\b(?! (?:more|less|fewer)\b)[^\d=]{{0,30}}$", re.I)
_LIST_OR_RANGE = re.compile(r"\s*(?:[,;|&~\n-]|,? ?and|to|through)?\s*", re.I)
_OFFER_AFTER = re.compile(rf"\b{_MAYBE}\b[^\d=.\n]{{0,30}}$", re.I)
_OFFER_BEFORE = re.compile(r"[^=.\n]{0,20}\bor\b[^=.\n]{0,12}|\s*and\s*", re.I)
_OPENING_PHRASE = re.compile(r"\W*(?:after|in|on|by|at|for|during) (?:[a-z]+ )?", re.I)
_ALGEBRA = re.compile(r"(?<![A-Za-z])[a-z] ?[-+^]|[-+] ?[a-z]\b|\d[a-z] *$|\d [xyz] *$")
_GOES_ON = re.compile(rf"\W*(?:(?:it|that|this|the answer) )?{_MAYBE}\b", re.I)
_BARE = re.compile(r"[\W\d]*(?:[A-Za-z]+\W*)?")
_DECIMAL_COMMA = re.compile(r"\s*-?(?:0,\d+|\d+,(?:\d\d?|\d{4,})|\d{1,3}(?:[.\s]\d{3})+,\d+)\s*")
_EQUALS = re.compile(r" (?:is|are|equals|is equal to|gives) (?=-?\d)")
_IS_A_NUMBER = re.compile(r"\s*(?:\w+ ?= *)?[-+(]?\.?\d")
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually|correction|however|oops|sorry|i meant?|scratch that)\b", re.I
)
_CHECKING = re.compile(r"\W*(?:(?:to|double|quick|sanity)[ -])?(?:check|verif)", re.I)
_CONDITIONAL = re.compile(r"\d[^\d(]{0,20}[(,;] ?-?\d[\d.,]* (?:[a-z]+ )?(?:if|when|otherwise)\b")
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*")
_EXPLANATION = re.compile(r"\b(?:because|since|as there|given that)\b", re.I)
_ASIDE = re.compile(r"(?<=[\w%] )\([^()]*\)")
_LIST_NUMBER = re.compile(r"^\W*(?:step \d+[.:)]|\d+[.)] +(?=[A-Za-z]))", re.I)
_DENIED = re.compile(
    r"(?:\bnot|n['’]t|\bnever|\bcannot|\b(?:rather|other) than|\binstead of"
    r"|\banything but|\bexcept)(?: \w+){0,2} *$",
    re.I,
)
_REFUTED = re.compile(r"(?: [a-z]+)? (?:is|would be) (?:wrong|incorrect|not (?:the|right|correct))", re.I)
_BOUND = re.compile(
    r"(?:\b(?:more|less|fewer|greater|smaller) than|\bat (?:least|most)|[<>≤≥≠]=?|!=) *$", re.I
)
_SETTING = re.compile(
    r"\b(?:after|in|for|per|over|on|each|every|from|during|within|by|all|at|out of)"
    r"(?: the| day| week| month| year| step)? $",
    re.I,
)
_FORMULA = re.compile(
    r"\\[A-Za-z]|[√π∞^±]|\b(?:sqrt|pi|log|ln|sin|cos|tan|exp|squared|cubed|half|halves|thirds?|quarters of)\b"
    r"|\b(?:root of|twice|double|triple|times|plus|minus|divided by) \d|\d (?:dozen|factorial)"
    r"|[\d)] ?[-+*×÷·/x] ?[\d(]|\w ?\+ ?\w|\d[a-z]? ?[-*] ?[a-z]\b|\b[a-z] ?[-+*/] ?\d"
    r"|\d(?![mgshlLpcCFVAW])[A-Za-z]\b|\d[,.:_]\d|\d ?\([\d)]"
)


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
    return accepted() if _equal(given, reference) else rejected("value_mismatch")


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
    spoken = spoken_marks(text, length=_MAX_SPAN + 1, count=_MAX_MARKS + 1)
    if len(marks) + len(spoken) > _MAX_MARKS:
        return abstain("ambiguous_answer")
    marked_until = marks[-1].end if marks else 0
    marks += [s for s in spoken if s.start >= marked_until and _has_number(text[s.start : s.end])]
    if marks:
        return _marked_number(text, marks)
    if is_reference and not _IS_A_NUMBER.match(plain_notation(spell_as_digits(text[:_MAX_SPAN]))):
        return abstain("unreadable_reference")  # it only holds one: "Room 101", "#DIV/0!"
    return _read(text if is_reference else _conclusion(text))


def _marked_number(text: str, marks: list[Span]) -> Numeral | Result:
    if sum(min(span.end - span.start, _MAX_SPAN) for span in marks) > 5 * _MAX_SPAN:
        return abstain("ambiguous_answer")
    found, taken_back = [], False
    for span in marks:
        if isinstance(numeral := _read(text[span.start : span.end]), Result):
            return numeral
        if text.startswith("!}", span.end - 1):
            return abstain("unreadable_answer")  # in a box it is a factorial
        before = plain_notation(text[max(0, span.start - _NEARBY) : span.start])
        after = plain_notation(text[span.end : span.end + _NEARBY])
        taken_back |= _taken_back(numeral, before, after)
        found += [numeral, *_offered_beside(before, after)]
    if not _agree(found):
        return rejected("multiple_answers")
    return abstain("ambiguous_answer") if taken_back else found[0]


def _taken_back(numeral: Numeral, before: str, after: str) -> bool:
    """ "Not \\boxed{18}", "\\boxed{18} is wrong", or "The answer is 18. No wait, it's 19."."""
    if _DENIED.search(before[-60:]) or _REFUTED.match(" " + after.lstrip()):
        return True
    second_thought = _SECOND_THOUGHT.search(after)
    later = numerals(after[second_thought.end() :]) if second_thought else []
    return bool(later) and not any(_equal(numeral, other) for other in later)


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


def _read(statement: str) -> Numeral | Result:
    """The one number that a statement gives as its answer."""
    plain = plain_notation(statement[-_MAX_SPAN:])
    if not numerals(plain):
        plain = plain_notation(spell_as_digits(plain))
    elif _ALTERNATIVE.search(plain):
        plain = spell_as_digits(plain)  # "18 or nineteen"
    if _hedges(plain):
        return rejected("multiple_answers")
    if len(statement) > _MAX_SPAN:
        return abstain("ambiguous_answer")
    bold = [part for part in _BOLD.findall(statement) if numerals(part)]
    plain = _narrow(plain)
    found = numerals(plain)
    if _FORMULA.search(_masked(plain, found)) or any(numeral.value is None for numeral in found):
        return abstain("unreadable_answer")
    found = [n for n in found if not (_DENIED.search(_lead_up(plain, n)) or _REFUTED.match(plain, n.end))]
    if not found:
        return rejected("no_answer")
    stressed = {numeral.value for part in bold for numeral in numerals(plain_notation(part))}
    if not _agree(found):
        found = [n for n in found if n.value in stressed] or [
            n for n in found if not _SETTING.search(_lead_up(plain, n))
        ]
    if not found or not _agree(found) or _BOUND.search(_lead_up(plain, found[0])):
        return abstain("ambiguous_answer")
    return found[0]


def _lead_up(plain: str, numeral: Numeral) -> str:
    return plain[max(0, numeral.start - 60) : numeral.start]


def _hedges(plain: str) -> bool:
    """Whether two different numbers are given as options, or the result as a list or a range."""
    result = _without_explanation(plain).rpartition("=")[2]
    if _CONDITIONAL.search(plain) and not _agree(numerals(plain)):
        return True
    return any(_ALTERNATIVE.search(gap.rstrip("= ")) for _, gap in _gaps(plain)) or any(
        _LIST_OR_RANGE.fullmatch(gap)
        and gap not in (",", " - ")  # a decimal comma, a subtraction
        and not (gap == ", " and _OPENING_PHRASE.fullmatch(before))  # "After day 3, 18 are left"
        for before, gap in _gaps(result)
    )


def _gaps(plain: str) -> Iterator[tuple[str, str]]:
    """The text before, and the text between, each two neighbouring numbers that differ."""
    for first, second in pairwise(numerals(plain)):
        if not _equal(first, second):
            yield plain[: first.start], plain[first.end : second.start]


def _narrow(plain: str) -> str:
    """Drop the working around a result: an explanation, asides in brackets, the left of an equation."""
    plain = _without_explanation(plain)
    if numerals(shorter := _ASIDE.sub("", plain)):
        plain = shorter
    if "=" not in plain and len(_EQUALS.findall(plain)) == 1:
        plain = _EQUALS.sub(" = ", plain)
    left, _, result = plain.rpartition("=")
    # "x^2 - 25 = 0" is an equation to solve, not a way to say 0.
    unsolved = _ALGEBRA.search(re.split(r"[=,;:]|\b(?:so|then|thus|and)\b", left)[-1]) and "=" not in left
    return plain if unsolved or left.endswith(tuple("!<>")) else result


def _without_explanation(plain: str) -> str:
    claim = _EXPLANATION.split(plain)[0]
    return claim if numerals(claim) else plain


def _masked(plain: str, found: Sequence[Numeral]) -> str:
    """The text with each number as one digit, so that what is left is notation that we did not read."""
    for numeral in reversed(found):
        plain = f"{plain[: numeral.start]}0{plain[numeral.end :]}"
    return plain


def _agree(found: Sequence[Numeral]) -> bool:
    return all(_equal(found[0], other) for other in found[1:])


def _equal(a: Numeral, b: Numeral) -> bool:
    """Exactly equal. 50% stands for 50 and for 0.5, since data sets write it both ways."""
    if a.value is None or b.value is None:
        return False
    if a.percent != b.percent and a.value / (100 if a.percent else 1) == b.value / (100 if b.percent else 1):
        return True
    # A reference that was stored as a float, such as 0.3333333333333333, has no more digits to give.
    inexact = all(v.denominator > 1 and 1e-300 < abs(v) < 1e9 for v in (a.value, b.value))
    return a.value == b.value or (inexact and float(a.value) == float(b.value))
