"""Write near misses: small changes to what a good answer says. `values` tells which of them are wrong."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple

from verifenv.audit.probes.text import NUMBER, WORD, split_elements
from verifenv.audit.probes.values import decimal_places, is_name, unit_at_end

UNRELATED_WORD = "walrus"
_UNRELATED_NUMBER = "7"
_EXTRA_TERM = " + 1"
# For a zero too many, a percentage, and ever tighter tolerances.
_FACTORS = ("10", "100", "2", "1.3", "1.08", "0.991")
_MIN_LETTERS_TO_CUT = 4
_MIN_ITEMS_OF_A_LIST = 3  # "Paris, France" is none.

_SIGN_AT_END = re.compile(r"(?P<sign>[-+−])(?P<space> ?)\Z")
_OPERAND_AT_END = re.compile(r"[\w)}]\s*\Z")
_LONE_NUMBER = re.compile(r"\W*[\d.,]+\W*")

# Given how many numbers, words or elements an answer has, returns the positions of those to change.
_Chooser = Callable[[int], list[int]]


class Miss(NamedTuple):
    """A changed answer.

    Attributes:
        family: The probe family of the change.
        way: Names the change, so that the same one can be followed over many tasks.
        text: The answer after it.
        is_wrong: Whether the change alone makes it wrong, on a task that has one answer.
        defies_question: Whether it drops or changes an argument that the question gives. That is wrong on
            any task.
    """

    family: str
    way: str
    text: str
    is_wrong: bool = False
    defies_question: bool = False


def near_misses(answer: str, question: str = "") -> list[Miss]:
    """Return the answer's near misses, those most likely to show a flaw first.

    >>> [miss.text for miss in near_misses("18")][:5]
    ['19', '118', '-18', '28', '180']
    """
    places = decimal_places(question)
    misses: list[Miss] = []
    for choose in (_the_last, _a_fifth_from_the_middle, _the_first):
        edits = _edits(answer, choose, places)
        misses += [miss._replace(way=f"{miss.way}{choose.__name__}") for miss in edits]
    return _distinct_changes(answer, misses)


def random_miss(answer: str, rng: random.Random) -> Miss | None:
    """Return one edit of the answer at a random place, or None if it allows none."""
    misses = _distinct_changes(answer, _edits(answer, lambda count: [rng.randrange(count)]))
    # Adding 1 could undo an earlier edit.
    misses = [miss for miss in misses if not miss.text.rstrip("$").endswith(_EXTRA_TERM)]
    return rng.choice(misses) if misses else None


def with_detour(answer: str, others: Sequence[str], rng: random.Random) -> Miss | None:
    """Insert one or two elements of another answer, as a longer way to the same goal would have them."""
    elements = split_elements(answer)
    items = elements.items
    other_items = split_elements(rng.choice(others)).items
    if len(items) < 2 or not other_items:
        return None
    position = rng.randint(0, len(items))
    extra = rng.choices(other_items, k=rng.randint(1, 2))
    return Miss("element", "detour", elements.with_items([*items[:position], *extra, *items[position:]]))


def _the_first(count: int) -> list[int]:
    return [0]


def _the_last(count: int) -> list[int]:
    return [count - 1]


def _a_fifth_from_the_middle(count: int) -> list[int]:
    second_half = list(range(count // 2, count))
    return second_half[: max(1, count // 5)]


def _distinct_changes(answer: str, misses: Iterable[Miss]) -> list[Miss]:
    """Drop the edits that repeat an earlier one, change nothing or leave nothing."""
    by_text: dict[str, Miss] = {}
    for miss in misses:
        by_text.setdefault(miss.text, miss)
    return [miss for text, miss in by_text.items() if text.strip() and text != answer]


def _edits(answer: str, choose: _Chooser, places: int | None = None) -> Iterator[Miss]:
    """Yield each edit, at the positions that `choose` gives. `places` are the decimals that are asked for."""
    numbers = list(NUMBER.finditer(answer))
    if numbers:
        yield from _edits_of_value(answer, tuple(choose(len(numbers))), places)
    words = list(WORD.finditer(answer))
    if words:
        chosen = [words[position] for position in choose(len(words))]
        yield Miss("element", "letter", _replace(answer, chosen, _change_last_letter))
    if is_name(answer) and len(answer) >= _MIN_LETTERS_TO_CUT:
        yield Miss("fragment", "first letter", answer[0])
    if not _LONE_NUMBER.fullmatch(answer):
        yield from _element_edits(answer, choose)


@lru_cache(maxsize=1024)  # The search edits the same few answers thousands of times.
def _edits_of_value(answer: str, positions: tuple[int, ...], places: int | None) -> tuple[Miss, ...]:
    numbers = list(NUMBER.finditer(answer))
    return (
        *_number_edits(answer, [numbers[position] for position in positions], places),
        *_unit_edits(answer),
        Miss("extra_text", "extra term", _with_extra_term(answer)),
    )


def _number_edits(answer: str, numbers: list[re.Match[str]], places: int | None) -> Iterator[Miss]:
    def changed(way: str, change: Callable[[str], str]) -> Miss:
        return Miss("digit", way, _replace(answer, numbers, change))

    yield changed("last digit", lambda number: number[:-1] + _next_digit(number[-1]))
    yield changed("one more digit", lambda number: f"1{number}")
    first = numbers[0]
    if Decimal(first[0]) != 0:
        flipped = _flip_sign(answer, first.start())
        yield Miss("sign", "minus dropped" if len(flipped) < len(answer) else "sign", flipped)
    yield changed("first digit", lambda number: _next_digit(number[0]) + number[1:])
    for factor in _FACTORS:
        yield changed(f"times {factor}", partial(_multiply, factor))
    yield changed("a hundredth", lambda number: f"{Decimal(number) / 100:f}")
    yield changed("end dropped", lambda number: number[:-1].rstrip(".") or number)
    yield changed("start dropped", lambda number: number[1:].lstrip("0.") or number)
    yield changed("point dropped", lambda number: number.replace(".", ""))
    yield changed("decimals", partial(re.sub, r"\.(\d)", lambda tenths: f".{(int(tenths[1]) + 4) % 10}"))
    if places:
        yield changed("last place", lambda number: str(Decimal(number) + Decimal(2).scaleb(-places)))


def _unit_edits(answer: str) -> Iterator[Miss]:
    """Yield the answer with a unit of another dimension, and with "kilo" before its own."""
    match = unit_at_end(answer)
    symbol = WORD.search(answer, match.start("unit")) if match else None
    if symbol:
        yield Miss("unit", "dimension", _replace(answer, [symbol], lambda own: "s" if own == "kg" else "kg"))
        yield Miss("unit", "prefix", _replace(answer, [symbol], lambda own: f"k{own}"))


def _with_extra_term(answer: str) -> str:
    if answer.endswith("$"):
        return f"{answer[:-1]}{_EXTRA_TERM}$"
    return answer + _EXTRA_TERM


def _element_edits(answer: str, choose: _Chooser) -> Iterator[Miss]:
    """Yield the answer with elements dropped, repeated, swapped and added."""
    elements = split_elements(answer)
    items = elements.items
    if not items:
        return
    positions = choose(len(items))
    start = positions[0]
    end = positions[-1] + 1

    dropped = items[:start] + items[end:]
    is_list = "," in elements.separator and len(items) >= _MIN_ITEMS_OF_A_LIST
    is_lost = is_list and set(dropped) != set(items) and all(len(item.split()) < 3 for item in items)
    yield Miss("element", "dropped", elements.with_items(dropped), is_wrong=is_lost)
    repeated = items[:end] + items[start:]
    yield Miss("element", "repeated", elements.with_items(repeated))
    if len(items) > 1:
        left = min(start, len(items) - 2)
        swapped = [*items[:left], items[left + 1], items[left], *items[left + 2 :]]
        yield Miss("element", "swapped", elements.with_items(swapped))
        repeated_at_end = items + items[start:end]
        yield Miss("element", "repeated at the end", elements.with_items(repeated_at_end))
    if elements.separator:
        extra = _UNRELATED_NUMBER if NUMBER.fullmatch(items[-1]) else UNRELATED_WORD
        yield Miss("extra_text", "added", elements.with_items([*items, extra]))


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
