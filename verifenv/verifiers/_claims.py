"""Which of the formulas in a sentence it puts forward, going by the words between them."""

import re
from collections.abc import Sequence, Set

Words = Sequence[str]

_COPULAS = frozenset("is are be was were equals get gets obtain gives yields becomes : = ~ namely ie".split())
_CONCLUDING = frozenset({"so", "thus", "therefore", "hence", "then"})
_OFFERING = frozenset({"or", "alternatively", "maybe", "perhaps", "possibly", "otherwise", "could", "might"})
_EXPLAINING = frozenset({"because", "since", "which", "as", "given", "using", "assuming", "taking"})
_PREMISES = frozenset({"if", "when", "since", "because", "as", "given"})
_CONDITIONS = frozenset({"when", "where", "whenever", "if", "for", "at", "with", "after", "that"})
_SETTING = _CONDITIONS | frozenset("in per over on each every from during within by all of".split())
_DENYING = frozenset({"not", "never", "isn't", "cannot", "instead", "except", "rather"})
_ALTERING = re.compile(
    r"\b(?:than|least|most|twice|double|triple|half|between|under|above|below|almost|nearly|times|minus|plus"
    r"|up to|(?:half|third|root|square|cube|multiple|factor|power|log|reciprocal|inverse|opposite)s? of)$"
)
_ALTERED = re.compile(
    r"(?:\w+ )?(?:or (?:more|less|fewer|so|greater|higher|lower|above|below|not)|is (?:wrong|incorrect|not)"
    r"|at (?:least|most))\b|(?:plus|minus|mod|modulo|to the power|divided|multiplied|choose"
    r"|halves|thirds|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand)ths)\b"
)
FUNCTION_WORDS = (
    _COPULAS | _SETTING | _EXPLAINING | _OFFERING | _CONCLUDING | {"and", "the", "to", ".", ",", ";"}
)


def asserted(gaps: Sequence[Words], relations: Set[int] = frozenset()) -> list[int]:
    """The formulas that are neither givens nor explanation. None of them, if that is unclear.

    Args:
        gaps: The words before each formula, and last those after the last one, in lower case.
        relations: The formulas that make a claim by themselves, as "x = 5" does.

    >>> asserted([["the", "sum", "of"], ["is"], ["when"], []])
    [1]
    """
    chosen = [0] if len(gaps) == 2 else _without_the_rest(gaps, relations)
    for index in chosen:
        lead = gaps[index]
        if (
            _ALTERING.search(" ".join(lead[-2:]))
            or _is_denied(lead)
            or _ALTERED.match(" ".join(gaps[index + 1]))
        ):
            return []
    return chosen


def _without_the_rest(gaps: Sequence[Words], relations: Set[int]) -> list[int]:
    indices = range(len(gaps) - 1)
    if offered := [i for i in indices[1:] if _OFFERING.intersection(gaps[i])]:
        return [offered[0] - 1, *offered]
    start = max((i for i in indices if _CONCLUDING.intersection(gaps[i])), default=0)
    stop = next((i for i in indices[start + 1 :] if _EXPLAINING.intersection(gaps[i])), len(indices))
    kept = [i for i in range(start, stop) if not _is_denied(gaps[i])]
    if start == 0 and _PREMISES.intersection(gaps[0][:1]):  # "If x is 3, the area is 9"
        start = next((i for i in kept if "," in gaps[i]), start)
        kept = [i for i in kept if i >= start]
    spoken = [i for i in kept if _COPULAS.intersection(gaps[i][-1:]) and not _is_condition(gaps[i])]
    claims = spoken or [i for i in kept if i in relations and not _is_condition(gaps[i])]
    # "The value of x is 5" makes its claim last, and "5 is the sum of 2 and 3" makes it first.
    first = claims[0] if claims else start
    kept = [
        i
        for i in kept
        if (i == first and (claims or not gaps[i])) or (i >= first and not _is_setting(gaps[i]))
    ]
    # "3 hours 20 minutes" and "5 for odd n, 6 for even n" are answers that were not read whole.
    cases = sum(not {"for", "when", "if", "otherwise"}.isdisjoint(gap) for gap in gaps[first + 1 : stop + 1])
    is_whole = all(i in spoken or i in relations for i in kept[1:]) and cases < 2
    return kept if is_whole else []


def _is_denied(lead: Words) -> bool:
    return not _DENYING.isdisjoint(lead[-3:])


def _clause(lead: Words) -> Words:
    return " ".join(lead).rpartition(",")[2].split()


def _is_condition(lead: Words) -> bool:
    """ "when it is 3" and "at t = 3" are, but "the chance that it rains is 3" is not."""
    clause = _clause(lead)
    if _COPULAS.intersection(clause[-1:]) and clause[-1] != "=":
        return "when" in clause[:1] or "if" in clause[:1]
    return not _CONDITIONS.isdisjoint(clause[-3:])


def _is_setting(lead: Words) -> bool:
    if list(lead[-2:]) == ["out", "of"] or "if" in lead:
        return False
    return _is_condition(lead) or (
        not _SETTING.isdisjoint(lead[-3:]) and not _COPULAS.intersection(lead[-1:])
    )
