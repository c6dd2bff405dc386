"""Which of the formulas in a sentence it puts forward, going by the words between them."""

import re
from collections.abc import Sequence, Set
from typing import Protocol

Words = Sequence[str]

MAYBE = r"(?:or|alternatively|maybe|perhaps|possibly|(?:could|might|may)(?: also| just as well)? be)"
_BARE_LEADS = frozenset(": = ~ all about probably likely actually really".split())
_IS = frozenset("is are was were : = ~".split())
_COPULAS = _IS | frozenset("be equals get gets obtain gives yields becomes namely ie".split())
_CONCLUDING = frozenset({"so", "thus", "therefore", "hence", "then"})
_OFFERING = frozenset("or alternatively maybe perhaps possibly otherwise could might well".split())
_EXPLAINING = frozenset({"because", "since", "which", "as", "given", "using", "assuming", "taking"})
_OPENING_CLAUSE = re.compile(r"(?:if|when|since|because|as|given|with|at|after|for|[a-z]{2,}ing)\b[^,]*$")
_CONDITIONS = frozenset({"when", "where", "whenever", "if", "for", "at", "with", "after", "that"})
_SETTING = _CONDITIONS | frozenset("in per over on each every from during within by all of than".split())
FUNCTION_WORDS = _COPULAS | _SETTING | _EXPLAINING | _OFFERING | _CONCLUDING | {"and", "the", "to", *".,;"}

_NEGATION = re.compile(
    r"\b(?:not|never|cannot|impossible|instead|except|rather|eliminate|anything but)\b|n['’]t\b|不"
)
_DOUBT = re.compile(r"\b(?:doubt|whether|not (?:sure|think|know))\b|n['’]t (?:think|know)")
# All that follows in the clause is held to be false or open.
_DISBELIEF = re.compile(
    r"(?i)(?:\b(?:false|untrue|wrong|incorrect|not (?:true|the case|correct))(?: to (?:say|claim))? that"
    r"|(?<!no )(?<!without )(?<!a )(?<!any )\bdoubt|not sure|n['’]t think"
    r"|(?:cannot|can['’]t) (?:decide|choose))[^.,;:\n]*$"
)
_KINDS = r"odd|even|primes?|integers?|multiples?|divisors?|permutations?"
# What stands before or after a formula, and makes the answer something other than the formula.
_ALTERING = re.compile(
    r"^over$|\b(?:than(?: or equal to)?|least|most|twice|double|triple|half|between|under|above|below"
    r"|almost|nearly"
    rf"|times|minus|plus|negative|exceeds?|is over|up to|{_KINDS}|(?:divisible|multiplied|divided) by|\w+ or"
    rf"|(?:half|third|root|square|cube|factor|power|log|reciprocal|inverse|opposite|{_KINDS})s? of)$"
)
_ALTERED = re.compile(
    r"(?:\w+ )?(?:, )?(?:or\b(?! so$)(?!$)|(?:which )?is (?:wrong|incorrect|not)|at (?:least|most)|below zero"
    r"|and (?:above|below|more|its|all|permutations|(?:a|one|two|three|four|five|\w+ty)\b(?! [a-z]+ [a-z]))"
    r"|except|with (?:a )?remainder)"
    r"|(?:plus|minus|(?:more|less|fewer) than the (?:number|amount|sum|value)"
    r"|mod|modulo|to the power"
    r"|raised|root|point|times the|divided|multiplied|choose|odd$|even$"
    r"|[万亿]|halves|thirds|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand)ths)\b"
)
_RESULT = re.compile(r"\b(?:(?:simplif|evaluat|round|reduc|com|amount|converg)\w* to|an? (?:\w+ ){1,2}of)$")
_PURPOSE = re.compile(r"(?<!need )(?<!needs )(?<!has )(?<!have )\bto [a-z]+(?: the)?$")
_DETERMINERS = frozenset("the a an those these his her its their".split())
_NAMED_BY_A_LETTER = frozenset("pairs triples tuples integers primes".split())  # "18 integers n such that"
_LINKS = (["in"], ["by"], ["of"], ["out", "of"])  # "3 in 10" is one answer
_PERIOD = re.compile(r"(?:second|minute|hour|day|week|month|year)s?\b")  # "$195 in 1 week" is not


class _Placed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def words_between(text: str, values: Sequence[_Placed], word: re.Pattern[str]) -> list[list[str]]:
    """Return the words before each of the values in `text`, and last those after the last value."""
    starts = [0, *(value.end for value in values)]
    ends = [*(value.start for value in values), len(text)]
    return [word.findall(text[start:end]) for start, end in zip(starts, ends, strict=True)]


def may_stand_alone(before: Words, after: Words) -> bool:
    """Return whether a value with these words around it is bare: it has at most a name and a unit."""
    return (not before or before[-1] in _BARE_LEADS) and len(after) <= 4


def is_doubted(before: str) -> bool:
    """Return whether what comes next is held to be false or open, as after "I don't think that"."""
    return _DISBELIEF.search(before) is not None


def asserted(gaps: Sequence[Words], relations: Set[int] = frozenset()) -> list[int]:
    """The formulas that are neither givens nor explanation. None of them, if that is unclear.

    Args:
        gaps: The words before each formula, and last those after the last one, in lower case.
        relations: The formulas that make a claim by themselves, as "x = 5" does.

    >>> asserted([["the", "sum", "of"], ["is"], ["when"], []])
    [1]
    """
    chosen = [0] if len(gaps) == 2 else _without_the_rest(gaps, relations)
    if is_doubted(" ".join(gaps[0])) and len(gaps) > 2 and gaps[1] == ["and"]:
        return []  # "I cannot decide between 3 and 4"
    if chosen and chosen[0] > 0 and gaps[chosen[0]][-1:] == ["and"]:
        return []  # "He has his 18 hens and 19 ducks" gives neither
    for index in chosen:
        # The "or" between two offers alters neither.
        before = [] if index - 1 in chosen else gaps[index]
        after = [] if index + 1 in chosen else gaps[index + 1]
        is_linked = index + 2 < len(gaps) and after in _LINKS and not _PERIOD.match(" ".join(gaps[index + 2]))
        if is_altered(before, after) or is_linked:
            return []
    return chosen


def is_altered(before: Words, after: Words) -> bool:
    """As in "at least 5", "it can't be 5" and "5 or more"."""
    if before and (_ALTERING.search(" ".join(before[-4:])) or _is_denied(before)):
        return True
    return bool(after) and _ALTERED.match(" ".join(after[:6])) is not None


def _without_the_rest(gaps: Sequence[Words], relations: Set[int]) -> list[int]:
    indices = range(len(gaps) - 1)
    if offered := [i for i in indices[1:] if _OFFERING.intersection(gaps[i]) and "than" not in gaps[i]]:
        return [offered[0] - 1, *offered]
    start = max((i for i in indices if _CONCLUDING.intersection(gaps[i])), default=0)
    if start == 0 and _OPENING_CLAUSE.match(" ".join(gaps[0]).rpartition(": ")[2]):
        # "If x is 3, and y is 2, the area is 6"
        start = next((i for i in indices[1:] if re.search(r",(?! and\b)", " ".join(gaps[i]))), 0)
    stop = next((i for i in indices[start + 1 :] if _is_explanation(gaps[i])), len(indices))
    if stop == len(indices) > start + 1 and _restates_a_given(gaps[start:]):
        stop -= 1
    kept = [i for i in range(start, stop) if not _is_denied(gaps[i]) and not _describes(gaps[i], gaps[i + 1])]
    spoken = [i for i in kept if _announces(gaps[i]) and not (i + 1 in kept and gaps[i + 1] == ["is"])]
    claims = spoken or [i for i in kept if i in relations and not _is_condition(gaps[i])]
    # "The value of x is 5" makes its claim last, and "5 is the sum of 2 and 3" makes it first.
    first = claims[0] if claims else start
    is_claim = bool(claims) or not gaps[first] or (start > 0 and kept == [first])
    kept = [i for i in kept if (i == first and is_claim) or (i >= first and not _is_setting(gaps[i]))]
    # "3 hours 20 minutes" and "5 for odd n, 6 for even n" are answers that were not read whole.
    cases = sum(not {"for", "when", "if", "otherwise"}.isdisjoint(gap) for gap in gaps[first + 1 : stop + 1])
    is_whole = all(i in spoken or i in relations for i in kept[1:]) and cases < 2
    return kept if is_whole else []


def _is_denied(lead: Words) -> bool:
    """ "The chance that it does not rain is 5" denies nothing."""
    clause = " ".join(lead).rpartition(",")[2]
    if _DOUBT.search(clause) or is_doubted(clause):
        return True
    return not _IS.intersection(lead[-1:]) and _NEGATION.search(" ".join(clause.split()[-4:])) is not None


def _is_explanation(lead: Words) -> bool:
    is_result = _RESULT.search(" ".join(lead[-4:])) and lead[-1] == "to"
    return bool(_EXPLAINING.intersection(lead) or lead[:1] == [";"]) and not is_result


def _restates_a_given(gaps: Sequence[Words]) -> bool:
    """The last formula of "she needs 55 cups if the flock is 20 hens", where no other case is named."""
    words = [word for gap in gaps for word in gap]
    lead = " ".join(gaps[-2])
    is_only_case = sum(word in ("if", "when", "otherwise") for word in words) == 1
    return (
        is_only_case and re.search(r"\b(?:if|when) (?:(?!and |but |then )\w+ )+(?:is|are)$", lead) is not None
    )


def _describes(lead: Words, following: Words) -> bool:
    """The 2 of "the 2 kg block", and of "her 2 hens"."""
    is_noun = bool(following) and following[0] not in FUNCTION_WORDS
    return is_noun and not _DETERMINERS.isdisjoint(lead[-1:])


def _announces(lead: Words) -> bool:
    is_result = _RESULT.search(" ".join(lead[-4:])) is not None and lead[-4:-3] not in (["with"], ["at"])
    return is_result or (bool(_COPULAS.intersection(lead[-1:])) and not _is_condition(lead))


def _is_condition(lead: Words) -> bool:
    """ "when it is 3" and "at t = 3" are, but "the chance that it rains is 3" is not."""
    clause = " ".join(lead).rpartition(",")[2].split()
    if _COPULAS.intersection(clause[-1:]) and clause[-1] != "=":
        return "when" in clause[:1] or "if" in clause[:1]
    return not _CONDITIONS.isdisjoint(clause[-3:])


def _is_setting(lead: Words) -> bool:
    if "if" in lead or list(lead[-2:]) == ["out", "of"] or _announces(lead):
        return False
    if (
        _is_condition(lead)
        or _PURPOSE.search(" ".join(lead[-3:]))
        or not _NAMED_BY_A_LETTER.isdisjoint(lead[-1:])
    ):
        return True
    return not _SETTING.isdisjoint(lead[-3:]) and not _COPULAS.intersection(lead[-1:])
