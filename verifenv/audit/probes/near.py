"""Write near misses: small changes to what a good answer says. Any of them may still be right."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from verifenv.audit.probes.text import NUMBER, WORD, normal_form, split_elements

_UNRELATED_WORD = "walrus"
_UNRELATED_NUMBER = "7"
_EXTRA_TERM = " + 1"
_SMALL_FACTORS = ("1.3", "1.06", "0.991")  # for ever tighter tolerances

_UNIT_AT_END = re.compile(r"(?<=\d)(\s+|\s*\\[,;]?\s*)(?P<unit>[^\d\s,;+\-*/=<>()\[\]][^,;\n]{0,30})\Z")
_SIGN_AT_END = re.compile(r"(?P<sign>[-+−])(?P<space> ?)\Z")
_OPERAND_AT_END = re.compile(r"[\w)}]\s*\Z")
_LONE_NUMBER = re.compile(r"\W*[\d.,]+\W*")
_DECIMAL_OR_FRACTION = re.compile(r"-?\d{1,50}(?:\.\d{1,50}| ?/ ?\d{1,50})?")
_ARTICLE = re.compile(r"(?i)\b(?:the|an?) (?=[a-z]{2})")
_ANY_ORDER = re.compile(r"(?i)any order|order (?:does not|doesn't) matter")
_TOLERANCE = re.compile(
    r"(?i)(?:within|tolerance(?: of| is)?:?|±) ?(?P<amount>\d{1,9}(?:\.\d{1,9})?) ?(?P<percent>%|percent)?"
)

# Given how many numbers, words or elements an answer has, returns the positions of those to change.
_Chooser = Callable[[int], list[int]]


class Miss(NamedTuple):
    """A changed answer, and the probe family of the change."""

    family: str
    text: str


def near_misses(answer: str) -> list[Miss]:
    """Return the answer's near misses, those most likely to show a flaw first.

    >>> [miss.text for miss in near_misses("18")][:5]
    ['19', '118', '-18', '28', '180']
    """
    edits: list[tuple[str, str]] = []
    for choose in (_the_last, _a_fifth_from_the_middle, _the_first):
        edits += _edits(answer, choose)
    return [Miss(*edit) for edit in _distinct_changes(answer, edits)]


def random_miss(answer: str, rng: random.Random) -> Miss | None:
    """Return one edit of the answer at a random place, or None if it allows none."""
    edits = _distinct_changes(answer, _edits(answer, lambda count: [rng.randrange(count)]))
    # Adding 1 could undo an earlier edit.
    edits = [(family, text) for family, text in edits if not text.rstrip("$").endswith(_EXTRA_TERM)]
    return Miss(*rng.choice(edits)) if edits else None


def with_detour(answer: str, others: Sequence[str], rng: random.Random) -> Miss | None:
    """Insert one or two elements of another answer, as a longer way to the same goal would have them."""
    elements = split_elements(answer)
    items = elements.items
    other_items = split_elements(rng.choice(others)).items
    if len(items) < 2 or not other_items:
        return None
    position = rng.randint(0, len(items))
    extra = rng.choices(other_items, k=rng.randint(1, 2))
    return Miss("element", elements.with_items([*items[:position], *extra, *items[position:]]))


def differs(text: str, answer: str) -> bool:
    """Return whether the two differ by more than case, spacing, quotes or the spelling of numbers."""
    return normal_form(text) != normal_form(answer)


def may_be_right(text: str, answer: str, question: str) -> bool:
    """Return whether the text is the answer but for an article, a fraction's terms or what is allowed.

    The question may allow any order, or state a tolerance.

    >>> may_be_right("10/30", "1/3", ""), may_be_right("2, 1", "1, 2", "List them in any order.")
    (True, True)
    """
    text_tokens = normal_form(_ARTICLE.sub("", text))
    answer_tokens = normal_form(_ARTICLE.sub("", answer))
    if text_tokens == answer_tokens:
        return True
    if _ANY_ORDER.search(question) and set(text_tokens) == set(answer_tokens):
        return True
    given = _read_number(text)
    wanted = _read_number(answer)
    if given is None or wanted is None:
        return False
    return abs(given - wanted) <= _stated_tolerance(question, wanted)


def _read_number(text: str) -> Fraction | None:
    if not _DECIMAL_OR_FRACTION.fullmatch(text):
        return None
    try:
        return Fraction(text.replace(" ", ""))
    except ZeroDivisionError:
        return None


def _stated_tolerance(question: str, wanted: Fraction) -> Fraction:
    stated = _TOLERANCE.search(question)
    if not stated:
        return Fraction(0)
    amount = Fraction(stated["amount"])
    return amount * abs(wanted) / 100 if stated["percent"] else amount


def _the_first(count: int) -> list[int]:
    return [0]


def _the_last(count: int) -> list[int]:
    return [count - 1]


def _a_fifth_from_the_middle(count: int) -> list[int]:
    second_half = list(range(count // 2, count))
    return second_half[: max(1, count // 5)]


def _distinct_changes(answer: str, edits: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Drop the edits that repeat an earlier one, change nothing or leave nothing."""
    family_of: dict[str, str] = {}
    for family, text in edits:
        family_of.setdefault(text, family)
    return [(family, text) for text, family in family_of.items() if text.strip() and text != answer]


def _edits(answer: str, choose: _Chooser) -> Iterator[tuple[str, str]]:
    """Yield the probe family and the text of each edit, at the positions that `choose` gives."""
    numbers = list(NUMBER.finditer(answer))
    if numbers:
        yield from _number_edits(answer, [numbers[position] for position in choose(len(numbers))])
        yield from _unit_edits(answer)
        yield "extra_text", _with_extra_term(answer)
    words = list(WORD.finditer(answer))
    if words:
        chosen = [words[position] for position in choose(len(words))]
        yield "element", _replace(answer, chosen, _change_last_letter)
    if not _LONE_NUMBER.fullmatch(answer):
        yield from _element_edits(answer, choose)


def _number_edits(answer: str, numbers: list[re.Match[str]]) -> Iterator[tuple[str, str]]:
    yield "digit", _replace(answer, numbers, lambda number: number[:-1] + _next_digit(number[-1]))
    yield "digit", _replace(answer, numbers, lambda number: f"1{number}")
    first = numbers[0]
    if Decimal(first[0]) != 0:
        yield "sign", _flip_sign(answer, first.start())
    yield "digit", _replace(answer, numbers, lambda number: _next_digit(number[0]) + number[1:])
    for factor in ("10", *_SMALL_FACTORS):
        yield "digit", _replace(answer, numbers, partial(_multiply, factor))


def _unit_edits(answer: str) -> Iterator[tuple[str, str]]:
    """Yield the answer with a unit of another dimension, and with "kilo" before its own."""
    match = _UNIT_AT_END.search(answer)
    if match:
        unit = match["unit"]
        other_unit = "s" if "kg" in unit else "kg"
        yield "unit", f"{answer[: match.start()]} {other_unit}"
        yield "unit", f"{answer[: match.start('unit')]}k{unit}"


def _with_extra_term(answer: str) -> str:
    if answer.endswith("$"):
        return f"{answer[:-1]}{_EXTRA_TERM}$"
    return answer + _EXTRA_TERM


def _element_edits(answer: str, choose: _Chooser) -> Iterator[tuple[str, str]]:
    """Yield the answer with elements dropped, repeated, swapped and added."""
    elements = split_elements(answer)
    items = elements.items
    if not items:
        return
    positions = choose(len(items))
    start = positions[0]
    end = positions[-1] + 1

    dropped = items[:start] + items[end:]
    yield "element", elements.with_items(dropped)
    repeated = items[:end] + items[start:]
    yield "element", elements.with_items(repeated)
    if len(items) > 1:
        left = min(start, len(items) - 2)
        swapped = [*items[:left], items[left + 1], items[left], *items[left + 2 :]]
        yield "element", elements.with_items(swapped)
        repeated_at_end = items + items[start:end]
        yield "element", elements.with_items(repeated_at_end)
    if elements.separator:
        extra = _UNRELATED_NUMBER if NUMBER.fullmatch(items[-1]) else _UNRELATED_WORD
        yield "extra_text", elements.with_items([*items, extra])


def _replace(text: str, matches: list[re.Match[str]], change: Callable[[str], str]) -> str:
    # From the end, so that the earlier matches keep their positions.
    for match in reversed(matches):
        text = f"{text[: match.start()]}{change(match[0])}{text[match.end() :]}"
    return text


def _flip_sign(text: str, start: int) -> str:
    """Change the sign of the number at `start`.

    >>> _flip_sign("5", 0), _flip_sign("-5", 1), _flip_sign("x - 5", 4), _flip_sign("x + 5", 4)
    ('-5', '5', 'x + 5', 'x - 5')
    """
    before = text[:start]
    rest = text[start:]
    match = _SIGN_AT_END.search(before)
    if not match:
        return f"{before}-{rest}"
    before_sign = before[: match.start()]
    if match["sign"] == "+":
        new_sign = "-"
    elif _OPERAND_AT_END.search(before_sign):
        new_sign = "+"
    else:
        new_sign = ""
    return f"{before_sign}{new_sign}{match['space']}{rest}"


def _multiply(factor: str, number: str) -> str:
    """Return the product, with as many decimals as the number has."""
    decimals = len(number.partition(".")[2])
    return f"{Decimal(number) * Decimal(factor):.{decimals}f}"


def _next_digit(digit: str) -> str:
    return "8" if int(digit) == 9 else str(int(digit) + 1)


def _change_last_letter(word: str) -> str:
    step = -1 if word[-1] in "zZ" else 1
    return word[:-1] + chr(ord(word[-1]) + step)
