"""Near misses: small changes to what a good answer says. Any of them may still be right."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

from verifenv.audit.probes.text import NUMBER, WORD, elements, essence

FOREIGN = "walrus"
_UNIT = re.compile(r"(?<=\d)(\s+|\s*\\[,;]?\s*)([^\d\s,;+\-*/=<>()\[\]][^,;\n]{0,30})\Z")
_ARTICLE = re.compile(r"(?i)\b(?:the|an?) (?=[a-z]{2})")
_FREE_ORDER = re.compile(r"(?i)any order|order (?:does not|doesn't) matter")
_TOLERANCE = re.compile(r"(?i)(?:within|tolerance(?: of| is)?:?|±) ?(\d{1,9}(?:\.\d{1,9})?) ?(%|percent)?")
_PLAIN = re.compile(r"-?\d{1,50}(?:\.\d{1,50}| ?/ ?\d{1,50})?")
# Each gives where to act among so many places.
Pick = Callable[[int], list[int]]
_LAST: Pick = lambda count: [count - 1]  # noqa: E731
_FIRST: Pick = lambda count: [0]  # noqa: E731
_SEVERAL: Pick = lambda count: list(range(count // 2, count))[: max(1, count // 5)]  # noqa: E731


def near_misses(answer: str) -> list[tuple[str, str]]:
    """The family and the text of each, the most telling first.

    >>> [text for _, text in near_misses("18")][:5]
    ['19', '118', '-18', '28', '180']
    """
    found = (miss for pick in (_LAST, _SEVERAL, _FIRST) for miss in _edits(answer, pick))
    return _changed(answer, found)


def random_miss(answer: str, rng: random.Random) -> tuple[str, str] | None:
    misses = _changed(answer, _edits(answer, lambda count: [rng.randrange(count)]))
    misses = [miss for miss in misses if not miss[1].rstrip("$").endswith(" + 1")]  # it would undo a - 1
    return rng.choice(misses) if misses else None


def with_detour(answer: str, others: Sequence[str], rng: random.Random) -> tuple[str, str] | None:
    """One or two elements of other answers put in, as a longer way to the same goal would have."""
    parts, known = elements(answer), elements(rng.choice(others)).items
    if len(parts.items) < 2 or not known:
        return None
    place, extra = rng.randint(0, len(parts.items)), rng.choices(known, k=rng.randint(1, 2))
    return "element", parts.joined([*parts.items[:place], *extra, *parts.items[place:]])


def _changed(answer: str, misses: Iterator[tuple[str, str]]) -> list[tuple[str, str]]:
    families: dict[str, str] = {}
    for family, text in misses:
        families.setdefault(text, family)
    return [(family, text) for text, family in families.items() if text.strip() and text != answer]


def differs(text: str, answer: str) -> bool:
    return essence(text) != essence(answer)


def may_be_right(text: str, answer: str, question: str) -> bool:
    """Whether it is the answer but for an article or a fraction's terms, or as the question allows.

    >>> may_be_right("10/30", "1/3", ""), may_be_right("2, 1", "1, 2", "List them in any order.")
    (True, True)
    """
    ours, theirs = (essence(_ARTICLE.sub("", one)) for one in (text, answer))
    if ours == theirs or (_FREE_ORDER.search(question) and set(ours) == set(theirs)):
        return True
    try:
        given, wanted = (Fraction(one.replace(" ", "")) for one in (text, answer) if _PLAIN.fullmatch(one))
    except (ValueError, ZeroDivisionError):
        return False
    stated = _TOLERANCE.search(question)
    allowed = Fraction(stated[1]) * (abs(wanted) / 100 if stated[2] else 1) if stated else 0
    return abs(given - wanted) <= allowed


def _edits(answer: str, pick: Pick) -> Iterator[tuple[str, str]]:
    numbers = list(NUMBER.finditer(answer))
    if numbers:
        chosen = [numbers[place] for place in pick(len(numbers))]
        yield "digit", _replaced(answer, chosen, lambda n: n[:-1] + _next_digit(n[-1]))
        yield "digit", _replaced(answer, chosen, lambda n: f"1{n}")
        if Decimal(chosen[0][0]):
            yield "sign", _negated(answer, chosen[0].start())
        yield "digit", _replaced(answer, chosen, lambda n: _next_digit(n[0]) + n[1:])
        yield "digit", _replaced(answer, chosen, lambda n: _times(n, "10"))
        for factor in ("1.3", "1.06", "0.991"):
            yield "digit", _replaced(answer, chosen, lambda n, factor=factor: _times(n, factor))  # type: ignore[misc]
        if unit := _UNIT.search(answer):
            other = "s" if "kg" in unit[2] else "kg"
            yield "unit", f"{answer[: unit.start()]} {other}"
            yield "unit", f"{answer[: unit.start(2)]}k{unit[2]}"
        yield "extra_text", f"{answer[:-1]} + 1$" if answer.endswith("$") else f"{answer} + 1"
    if words := list(WORD.finditer(answer)):
        chosen = [words[place] for place in pick(len(words))]
        yield "element", _replaced(answer, chosen, lambda word: word[:-1] + _next_letter(word[-1]))
    if not re.fullmatch(r"\W*[\d.,]+\W*", answer):
        yield from _rearranged(answer, pick)


def _rearranged(answer: str, pick: Pick) -> Iterator[tuple[str, str]]:
    parts = elements(answer)
    if not (items := parts.items):
        return
    places = pick(len(items))
    start, end = places[0], places[-1] + 1
    yield "element", parts.joined(items[:start] + items[end:])
    yield "element", parts.joined(items[:end] + items[start:])
    if len(items) > 1:
        place = min(start, len(items) - 2)
        yield "element", parts.joined([*items[:place], items[place + 1], items[place], *items[place + 2 :]])
        yield "element", parts.joined(items + items[start:end])
    if parts.separator:
        yield "extra_text", parts.joined([*items, "7" if NUMBER.fullmatch(items[-1]) else FOREIGN])


def _replaced(text: str, matches: list[re.Match[str]], change: Callable[[str], str]) -> str:
    for match in reversed(matches):
        text = f"{text[: match.start()]}{change(match[0])}{text[match.end() :]}"
    return text


def _negated(text: str, start: int) -> str:
    before, after = text[:start], text[start:]
    if sign := re.search(r"([-+−])( ?)\Z", before):
        opens = sign[1] != "+" and not re.search(r"[\w)}]\s*\Z", before[: sign.start()])
        return f"{before[: sign.start()]}{'' if opens else '-' if sign[1] == '+' else '+'}{sign[2]}{after}"
    return f"{before}-{after}"


def _times(number: str, factor: str) -> str:
    return f"{Decimal(number) * Decimal(factor):.{len(number.partition('.')[2])}f}"


def _next_digit(digit: str) -> str:
    return "8" if int(digit) == 9 else str(int(digit) + 1)


def _next_letter(letter: str) -> str:
    return chr(ord(letter) + (-1 if letter in "zZ" else 1))
