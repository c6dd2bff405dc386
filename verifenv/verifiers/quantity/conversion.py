"""Dimensions and factors, from pint."""

import math
import threading
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from verifenv.verifiers.math.tree import TooLargeError, UnreadableError
from verifenv.verifiers.quantity.units import Unit, read_unit
from verifenv.verifiers.quantity.vocabulary import DEFINITIONS

Dimension = frozenset[tuple[str, Any]]

_OFFSET_SCALES = ("degree_Celsius", "degree_Fahrenheit")
# pint counts an angle as 1 and a turn as 2π, but a hertz as 1/s. Here it is a turn per second, too.
_TURNS = ("hertz", "turn", "revolutions_per_minute", "revolutions_per_second")
_RADIANS = ("radian", "degree", "arcminute", "arcsecond")
_OPPOSITES = [
    pair.split("/")
    for pair in "am/pm dollars/cents east/west north/south left/right increase/decrease profit/loss".split()
]
_lock = threading.Lock()  # a registry fills caches as it is used


class Measure(NamedTuple):
    dimension: Dimension
    factor: Fraction  # to SI, with a turn counted as 1
    offset: Fraction = Fraction(0)
    turns: Any = 0
    angles: Any = 0


@cache
def _registry() -> Any:
    import pint

    registry = pint.UnitRegistry()
    for definition in DEFINITIONS:
        registry.define(definition)
    return registry


def _tidy(value: float) -> Fraction:
    return Fraction(f"{value:.14g}")


@cache
def _of_name(name: str) -> Measure:
    if name == "decibel":
        return Measure(frozenset({("level", 1)}), Fraction(1))
    if name.endswith("gauss"):  # pint keeps it in the Gaussian system, apart from the tesla
        tesla = _of_name(name.replace("gauss", "tesla"))
        return tesla._replace(factor=tesla.factor / 10_000)
    with _lock:
        zero, one = (_registry().Quantity(value, name).to_base_units() for value in (0.0, 1.0))
        dimension = dict(one.dimensionality)
    if name.endswith(("byte", "bit")):
        dimension["information"] = 1
    turns = int(name.endswith(_TURNS))
    factor = (one.magnitude - zero.magnitude) / (math.tau if turns and not name.endswith("hertz") else 1)
    if name in _OFFSET_SCALES:
        factor = 1.0 if name == _OFFSET_SCALES[0] else 5 / 9  # the subtraction loses digits
    angles = turns or int(name.endswith(_RADIANS) and name != "steradian")
    return Measure(frozenset(dimension.items()), _tidy(factor), _tidy(zero.magnitude), turns, angles)


@lru_cache(maxsize=4096)
def measure(unit: Unit) -> Measure:
    """A lone °C is a temperature. Inside a larger unit it is a step of one degree."""
    if len(unit) == 1 and unit[0][1] == 1:
        return _of_name(unit[0][0])
    factor, turns, angles = Fraction(1), 0, 0
    for name, power in unit:
        part = _of_name(name)
        factor *= part.factor**power if isinstance(power, int) else _fractional_power(part.factor, power)
        turns, angles = turns + part.turns * power, angles + part.angles * power
    dimension = product_dimension(
        [_of_name(name).dimension for name, _ in unit], [power for _, power in unit]
    )
    return Measure(dimension, factor, Fraction(0), turns, angles)


def product_dimension(dimensions: Sequence[Dimension], powers: Sequence[int | Fraction]) -> Dimension:
    total: Counter[str] = Counter()
    for dimension, power in zip(dimensions, powers, strict=False):
        total.update({base: exponent * power for base, exponent in dimension})
    return frozenset(item for item in total.items() if item[1])


def _fractional_power(factor: Fraction, power: Fraction) -> Fraction:
    whole, rest = divmod(power, 1)
    return factor**whole * Fraction(float(factor) ** float(rest))


def convert(value: Fraction, source: Measure, target: Measure) -> Fraction:
    """Turns become radians only if both units have an angle: 1 Hz is 2π rad/s, but also 1/s."""
    turns = source.turns - target.turns if source.angles == target.angles else 0
    full_turns = Fraction(math.tau ** float(turns)) if turns else 1
    return (value * source.factor * full_turns + source.offset - target.offset) / target.factor


def factor_between(source: str, target: str) -> Fraction | None:
    """For the words after two numbers: 1 unless both are units, and None if their dimensions differ."""
    ours, theirs = set(source.lower().split()), set(target.lower().split())
    if any((a in ours and b in theirs) or (b in ours and a in theirs) for a, b in _OPPOSITES):
        return None
    if ours == theirs and ours & {"am", "pm"}:
        return Fraction(1)
    try:
        units = [read_unit(text).readings[0] for text in (source, target)]
    except (UnreadableError, TooLargeError):
        return Fraction(1)
    if not all(units) or sorted(units[0]) == sorted(units[1]):
        return Fraction(1)
    a, b = map(measure, units)
    if a.dimension != b.dimension or a.offset != b.offset:
        return None
    factor = convert(Fraction(1), a, b)
    simple = (factor if factor > 1 else 1 / factor).limit_denominator(10_000)  # pint's factors are floats
    return simple if factor > 1 else 1 / simple
