"""Recognise a source's quantity in other units: "3.69 m" for 369 cm."""

from collections.abc import Mapping

from verifenv.verifiers.numerals import NUMBER_WORDS

_SIZES = (
    {"mm": 1, "cm": 10, "metre": 1_000, "km": 1_000_000},
    {"gram": 1, "kg": 1_000},
    {"kb": 1, "mb": 1_000, "gb": 1_000_000, "tb": 1_000_000_000},
    {"kw": 1, "mw": 1_000, "gw": 1_000_000},
    {"minute": 1, "hour": 60, "day": 1_440, "week": 10_080},
    {"month": 1, "year": 12},
)
_KIND = {unit: sizes for sizes in _SIZES for unit in sizes}
_UNITS = frozenset(_KIND)
_COUNTS = frozenset((*NUMBER_WORDS, "a", "an", "half"))
_HALF = ["and", "a", "half"]


def in_source_units(words: list[str], units: Mapping[str, str]) -> list[str]:
    """Respell each quantity that equals one of `units`, a mapping of figure to unit.

    >>> in_source_units("an hour and seven minute long".split(), {"67": "minute"})
    ['67', 'minute', 'long']
    """
    if not _has_foreign_quantity(words, units):
        return words
    known = {
        (id(_KIND[unit]), float(figure) * _KIND[unit][unit]): (figure, unit)
        for figure, unit in units.items()
        if unit in _KIND
    }
    respelled: list[str] = []
    index = 0
    while index < len(words):
        end, kind, total = _quantity_at(words, index)
        same = known.get((id(kind), round(total, 6)))
        respelled += same or words[index : index + 1]
        index = end if same else index + 1
    return respelled


def _has_foreign_quantity(words: list[str], units: Mapping[str, str]) -> bool:
    for unit in _UNITS.intersection(words):
        index = -1
        for _ in range(words.count(unit)):
            count = words[(index := words.index(unit, index + 1)) - 1]
            if units.get(count) != unit and (count[0].isdigit() or count in _COUNTS):
                return True
    return False


def _quantity_at(words: list[str], index: int) -> tuple[int, Mapping[str, int] | None, float]:
    """Where the quantity ends, its kind, and its size in that kind's smallest unit."""
    word = words[index]
    count = float(word) if word[0].isdigit() else 1 if word in ("a", "an") else NUMBER_WORDS.get(word)
    end = index + 1
    if count is not None and words[end : end + 3] == _HALF:
        count, end = count + 0.5, end + 3
    kind = _KIND.get(words[end]) if end < len(words) else None
    if count is None or kind is None:
        return index, None, 0
    size, end = kind[words[end]], end + 1
    if words[end : end + 3] == _HALF:
        return end + 3, kind, (count + 0.5) * size
    following = end + (words[end : end + 1] == ["and"])
    if following + 1 < len(words) and kind.get(words[following + 1], size) < size:
        rest_end, _, rest = _quantity_at(words, following)
        return (rest_end if rest else end), kind, count * size + rest
    return end, kind, count * size
