"""Numbers that carry their dimension through a calculation, and the units that the audit reads."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Self

from verifenv.envs.frontier.hidden.final_answer import UnreadableError

NO_DIMENSION = (0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, slots=True)
class Measured:
    """A value in SI units, with its powers of mass, length, time and current."""

    value: float
    dimension: tuple[float, ...] = NO_DIMENSION

    def __mul__(self, other: "Measured | float") -> "Measured":
        if not isinstance(other, Measured):
            return Measured(self.value * other, self.dimension)
        powers = zip(self.dimension, other.dimension, strict=True)
        return Measured(self.value * other.value, tuple(ours + theirs for ours, theirs in powers))

    def __truediv__(self, other: Self) -> "Measured":
        return self * other**-1

    def __pow__(self, power: float) -> "Measured":
        return Measured(self.value**power, tuple(own * power for own in self.dimension))


_KILOGRAM = Measured(1, (1, 0, 0, 0))
_METRE = Measured(1, (0, 1, 0, 0))
_SECOND = Measured(1, (0, 0, 1, 0))
_AMPERE = Measured(1, (0, 0, 0, 1))
_NEWTON = _KILOGRAM * _METRE / _SECOND**2
_WATT = _NEWTON * _METRE / _SECOND
_VOLT = _WATT / _AMPERE

# By symbol and name. These take prefixes.
_METRIC = {
    ("g", "gram"): _KILOGRAM * 1e-3,
    ("m", "metre"): _METRE,
    ("s", "second"): _SECOND,
    ("A", "ampere"): _AMPERE,
    ("N", "newton"): _NEWTON,
    ("J", "joule"): _NEWTON * _METRE,
    ("W", "watt"): _WATT,
    ("Pa", "pascal"): _NEWTON / _METRE**2,
    ("V", "volt"): _VOLT,
    ("Ω", "ohm"): _VOLT / _AMPERE,
    ("F", "farad"): _AMPERE * _SECOND / _VOLT,
    ("Hz", "hertz"): _SECOND**-1,
}
_PREFIXES = {
    ("", ""): 1,
    ("n", "nano"): 1e-9,
    ("μ", "micro"): 1e-6,
    ("m", "milli"): 1e-3,
    ("c", "centi"): 1e-2,
    ("k", "kilo"): 1e3,
    ("M", "mega"): 1e6,
}
UNITS = {
    spelling: unit * factor
    for (symbol, name), unit in _METRIC.items()
    for (letter, prefix), factor in _PREFIXES.items()
    for spelling in (letter + symbol, prefix + name)
} | {
    "min": _SECOND * 60,
    "h": _SECOND * 3600,
    "hour": _SECOND * 3600,
    "ft": _METRE * 0.3048,
    "mph": _METRE / _SECOND * 0.44704,
    "bar": _NEWTON / _METRE**2 * 1e5,
    "atm": _NEWTON / _METRE**2 * 101_325,
}

_NUMBER = re.compile(
    r"(?P<digits>[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)"
    r"(?:(?:[eE]| ?[*x] ?10\^)(?P<open>[({])?(?P<exponent>[-+]?\d{1,2})(?(open)[)}]))?(?![\d.,])"
)
_POWER = r"(?P<whole>-?1?\d)|[({](?P<part>-?(?:1?\d|[1-3]?\d/2))[)}]"  # below 20, so that none overflows
_FACTOR = re.compile(rf"(?P<name>[^\W\d]+)(?:\^(?:{_POWER}))?")
_LARGEST, _SMALLEST = 1e100, 1e-100  # so that no power of a value overflows


def read_measured(text: str) -> Measured:
    """Read a number and its unit.

    >>> read_measured("72 km/h")
    Measured(value=20.0, dimension=(0.0, 1.0, -1.0, 0.0))
    """
    number = _NUMBER.match(text)
    if number is None:
        raise UnreadableError
    value = float(f"{number['digits'].replace(',', '')}e{number['exponent'] or 0}")
    measured = _read_unit(text[number.end() :].strip()) * value
    if value and not _SMALLEST < abs(measured.value) < _LARGEST:
        raise UnreadableError
    return measured


@lru_cache(maxsize=4096)
def _read_unit(text: str) -> Measured:
    above, slash, below = text.replace(" per ", "/").replace("µ", "μ").partition("/")
    if above.count("(") != above.count(")"):  # the slash is a power's, as in m^(1/2)
        above, slash, below = text, "", ""
    unit = Measured(1.0)
    for factor in above.replace("*", " ").split():
        unit *= _read_factor(factor)
    # Only one factor may follow a slash, since "J/kg s" is read in two ways.
    return unit / _read_factor(below.strip()) if slash else unit


def _read_factor(text: str) -> Measured:
    factor = _FACTOR.fullmatch(text)
    if factor is None:
        raise UnreadableError
    name = factor["name"]
    if len(name) > len("atm"):  # a word, which may be a plural
        name = name.lower().replace("meter", "metre").removesuffix("s")
    if name not in UNITS:
        raise UnreadableError
    return UNITS[name] ** float(Fraction(factor["whole"] or factor["part"] or 1))
