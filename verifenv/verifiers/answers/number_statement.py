"""Read the one number that a sentence or a mark gives as its answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers.answers.assertions import DISBELIEF, asserted
from verifenv.verifiers.numerals import Numeral, numerals, plain_notation, spell_as_digits

MAX_SPAN = 2_000  # characters in one statement of an answer
MAYBE = r"(?:or|alternatively|maybe|perhaps|possibly|(?:could|might|may)(?: also| just as well)? be)"
_ALTERNATIVE = re.compile(rf"\b{MAYBE}\b(?! (?:more|less|fewer)\b)[^\d=]{{0,30}}$", re.I)
_LIST_OR_RANGE = re.compile(r"\s*(?:[,;|&~\n-]|,? ?and|to|through)?\s*", re.I)
_OPENING_PHRASE = re.compile(r"\W*(?:after|in|on|by|at|for|during) (?:[a-z]+ )?", re.I)
_ALGEBRA = re.compile(r"(?<![A-Za-z])[a-z] ?[-+^]|[-+] ?[a-z]\b|\d[a-z] *$|\d [xyz] *$")
_EQUALS = re.compile(r" (?:is|are|equals|is equal to|gives) (?=-?\d)")
_CONDITIONAL = re.compile(r"\d[^\d(]{0,20}[(,;] ?-?\d[\d.,]* (?:[a-z]+ )?(?:if|when|otherwise)\b")
_WORD = re.compile(r"[^\W\d_]+(?:['’][a-z]+)?|[=:,;]")
_CONDITION = re.compile(r"\b(?:if|when)\b", re.I)
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*")
_EXPLANATION = re.compile(r"\b(?:because|since|as there|given that)\b", re.I)
_ASIDE = re.compile(r"(?<=[\w%] )\([^()]*\)")
DENIED = re.compile(
    r"(?:\bnot|n['’]t|\bnever|\bcannot|\b(?:rather|other) than|\binstead of"
    r"|\banything but|\bexcept)(?: \w+){0,2} *$",
    re.I,
)
REFUTED = re.compile(r"(?: [a-z]+)? (?:is|would be) (?:wrong|incorrect|not (?:the|right|correct))", re.I)
_BOUND = re.compile(
    r"(?:\b(?:more|less|fewer|greater|smaller) than|\bat (?:least|most)|[<>≤≥≠]=?|!=) *$", re.I
)
_SETTING = re.compile(
    r"\b(?:after|in|for|per|over|on|each|every|from|during|within|by|all|at|out of)"
    r"(?: the| day| week| month| year| step)? $|\d [a-z]+ to [a-z]+ $",
    re.I,
)
_FORMULA = re.compile(
    r"\\[A-Za-z]|[√π∞^±]|\b(?:sqrt|pi|log|ln|sin|cos|tan|exp|squared|cubed|half|halves|thirds?|quarters of)\b"
    r"|\b(?:root of|twice|double|triple|times|plus|minus|divided by) \d|\d (?:dozen|factorial)"
    r"|[\d)] ?[-+*×÷·/x] ?[\d(]|\w ?\+ ?\w|\d[a-z]? ?[-*] ?[a-z]\b|\b[a-z] ?[-+*/] ?\d"
    r"|\d(?![mgshlLpcCFVAW])[A-Za-z]\b|\d[,.:_]\d|\d ?\([\d)]"
)


def read_statement(statement: str) -> Numeral | Result:
    """The one number that a statement gives as its answer."""
    plain = plain_notation(statement[-MAX_SPAN:])
    if not numerals(plain):
        plain = plain_notation(spell_as_digits(plain))
    elif _ALTERNATIVE.search(plain):
        plain = spell_as_digits(plain)  # "18 or nineteen"
    if _hedges(plain):
        return rejected("multiple_answers")
    if len(statement) > MAX_SPAN:
        return abstain("ambiguous_answer")
    bold = [part for part in _BOLD.findall(statement) if numerals(part)]
    is_disbelieved = any(DISBELIEF.search(_lead_up(plain, last)) for last in numerals(plain)[-1:])
    plain = _narrow(plain)
    found = numerals(plain)
    if _FORMULA.search(_masked(plain, found)) or any(numeral.value is None for numeral in found):
        return abstain("unreadable_answer")
    found = [n for n in found if not (DENIED.search(_lead_up(plain, n)) or REFUTED.match(plain, n.end))]
    if not found:
        return rejected("no_answer")
    stressed = {numeral.value for part in bold for numeral in numerals(plain_notation(part))}
    if not agree(found):
        found = [n for n in found if n.value in stressed] or [
            n for n in found if not _SETTING.search(_lead_up(plain, n))
        ]
    if not agree(found):
        found = _asserted(plain, found)
    lead = _lead_up(plain, found[0]) if found else ""
    if not found or not agree(found) or _BOUND.search(lead) or is_disbelieved:
        return abstain("ambiguous_answer")
    return found[0]


def _asserted(plain: str, candidates: Sequence[Numeral]) -> list[Numeral]:
    """Models repeat the question in their last sentence: "He saves $3 by buying 18 flowers"."""
    found = numerals(plain)
    edges = [0, *(edge for numeral in found for edge in (numeral.start, numeral.end)), len(plain)]
    gaps = [_WORD.findall(plain[a:b].lower()) for a, b in zip(edges[::2], edges[1::2], strict=True)]
    return [found[i] for i in asserted(gaps) if found[i] in candidates and gaps[i][-1:] != ["and"]]


def _lead_up(plain: str, numeral: Numeral) -> str:
    return plain[max(0, numeral.start - 60) : numeral.start]


def _hedges(plain: str) -> bool:
    """Whether two different numbers are given as options, or the result as a list or a range."""
    result = _without_explanation(plain).rpartition("=")[2]
    if _CONDITIONAL.search(plain) and not agree(numerals(plain)):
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
        if not equal(first, second):
            yield plain[: first.start], plain[first.end : second.start]


def _narrow(plain: str) -> str:
    """Drop the working around a result: an explanation, asides in brackets, the left of an equation."""
    plain = _without_explanation(plain)
    if numerals(shorter := _ASIDE.sub("", plain)):
        plain = shorter
    if "=" not in plain and len(sides := _EQUALS.split(plain)) == 2 and not _ends_in_condition(sides[0]):
        plain = " = ".join(sides)
    left, _, result = plain.rpartition("=")
    # "x^2 - 25 = 0" is an equation to solve, not a way to say 0.
    unsolved = _ALGEBRA.search(re.split(r"[=,;:]|\b(?:so|then|thus|and)\b", left)[-1]) and "=" not in left
    return plain if unsolved or left.endswith(tuple("!<>")) else result


def _ends_in_condition(before_is: str) -> bool:
    """In "55 cups if the flock is 20 hens", the "is" belongs to a condition."""
    *earlier, clause = _CONDITION.split(before_is)
    return bool(earlier and numerals(earlier[0])) and "," not in clause and not numerals(clause)


def _without_explanation(plain: str) -> str:
    claim = _EXPLANATION.split(plain)[0]
    return claim if numerals(claim) else plain


def _masked(plain: str, found: Sequence[Numeral]) -> str:
    """The text with each number as one digit, so that what is left is notation that we did not read."""
    for numeral in reversed(found):
        plain = f"{plain[: numeral.start]}0{plain[numeral.end :]}"
    return plain


def agree(found: Sequence[Numeral]) -> bool:
    return all(equal(found[0], other) for other in found[1:])


def equal(a: Numeral, b: Numeral) -> bool:
    """Exactly equal. 50% stands for 50 and for 0.5, since data sets write it both ways."""
    if a.value is None or b.value is None:
        return False
    if a.percent != b.percent and a.value / (100 if a.percent else 1) == b.value / (100 if b.percent else 1):
        return True
    # A reference that was stored as a float, such as 0.3333333333333333, has no more digits to give.
    inexact = all(v.denominator > 1 and 1e-300 < abs(v) < 1e9 for v in (a.value, b.value))
    return a.value == b.value or (inexact and float(a.value) == float(b.value))
