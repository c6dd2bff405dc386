"""Recognise a source's quantity in other units: "3.69 m" for 369 cm."""

from collections.abc import Mapping
from typing import NamedTuple

from verifenv.verifiers.numerals import NUMBER_WORDS

# For each dimension, the size of each unit in the smallest one.
_SIZES = {
    "length": {"mm": 1, "cm": 10, "metre": 1_000, "km": 1_000_000},
    "mass": {"gram": 1, "kg": 1_000},
    "data": {"kb": 1, "mb": 1_000, "gb": 1_000_000, "tb": 1_000_000_000},
    "power": {"kw": 1, "mw": 1_000, "gw": 1_000_000},
    "time": {"minute": 1, "hour": 60, "day": 1_440, "week": 10_080},
    "calendar time": {"month": 1, "year": 12},
}
_DIMENSION_OF = {unit: dimension for dimension, sizes in _SIZES.items() for unit in sizes}
_CONVERTIBLE_UNITS = frozenset(_DIMENSION_OF)
_COUNT_WORDS = frozenset((*NUMBER_WORDS, "a", "an", "half"))
_AND_A_HALF = ["and", "a", "half"]


class _Quantity(NamedTuple):
    dimension: str
    size: float  # in the dimension's smallest unit
    end: int  # the position after its last word


def in_source_units(words: list[str], units: Mapping[str, str]) -> list[str]:
    """Return the words, with each quantity that equals one of the sources' spelt as the source spells it.

    Args:
        words: An answer's tokens.
        units: The unit of each figure in the sources.

    >>> in_source_units("an hour and seven minute long".split(), {"67": "minute"})
    ['67', 'minute', 'long']
    """
    if not _has_other_quantity(words, units):
        return words
    source_spellings = {}
    for figure, unit in units.items():
        if unit in _DIMENSION_OF:
            dimension = _DIMENSION_OF[unit]
            source_spellings[dimension, float(figure) * _SIZES[dimension][unit]] = [figure, unit]

    respelled: list[str] = []
    index = 0
    while index < len(words):
        quantity = _quantity_at(words, index)
        if quantity:
            spelling = source_spellings.get((quantity.dimension, round(quantity.size, 6)))
            if spelling:
                respelled += spelling
                index = quantity.end
                continue
        respelled.append(words[index])
        index += 1
    return respelled


def _has_other_quantity(words: list[str], units: Mapping[str, str]) -> bool:
    """Return whether any quantity is not spelt as a source spells it. Most answers have none."""
    for unit in _CONVERTIBLE_UNITS.intersection(words):
        index = -1
        for _ in range(words.count(unit)):
            index = words.index(unit, index + 1)
            count = words[index - 1]
            if units.get(count) != unit and (count[0].isdigit() or count in _COUNT_WORDS):
                return True
    return False


def _quantity_at(words: list[str], index: int) -> _Quantity | None:
    """Read a quantity such as "two and a half hours", "an hour and a half" or "1 hour and 7 minutes"."""
    count = _count(words[index])
    if count is None:
        return None
    end = index + 1
    if words[end : end + 3] == _AND_A_HALF:
        count += 0.5
        end += 3
    if end >= len(words) or words[end] not in _DIMENSION_OF:
        return None

    dimension = _DIMENSION_OF[words[end]]
    sizes = _SIZES[dimension]
    unit_size = sizes[words[end]]
    end += 1
    if words[end : end + 3] == _AND_A_HALF:
        return _Quantity(dimension, (count + 0.5) * unit_size, end + 3)

    rest_start = end + 1 if words[end : end + 1] == ["and"] else end
    next_unit = words[rest_start + 1] if rest_start + 1 < len(words) else ""
    if next_unit in sizes and sizes[next_unit] < unit_size:
        rest = _quantity_at(words, rest_start)
        if rest and rest.size:
            return _Quantity(dimension, count * unit_size + rest.size, rest.end)
    return _Quantity(dimension, count * unit_size, end)


def _count(word: str) -> float | None:
    if word[0].isdigit():
        return float(word)
    if word in ("a", "an"):
        return 1
    return NUMBER_WORDS.get(word)
