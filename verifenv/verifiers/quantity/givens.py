"""Givens such as "v = 72 km/h" in SI units, and the products of their powers."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from verifenv.verifiers.quantity.conversion import Dimension, measure
from verifenv.verifiers.quantity.units import read_unit

POWERS = (Fraction(-1), Fraction(-1, 2), Fraction(0), Fraction(1, 2), Fraction(1), Fraction(2))
_GIVEN = re.compile(r"\b\w+ = (\d[\d.]*) (\S+?)[,.]?(?= |$)")
_BASE_UNITS = {"[mass]": "kg", "[length]": "m", "[time]": "s", "[current]": "A"}


class Given(NamedTuple):
    """A quantity that a question gives, in SI units."""

    value: float
    dimension: Dimension


def read_givens(question: str) -> list[Given]:
    """Return the quantities that a question writes as "name = value unit"."""
    givens = []
    for value, unit in _GIVEN.findall(question):
        factor, dimension = _in_si(unit)
        givens.append(Given(float(value) * factor, dimension))
    return givens


def dimension_of(unit: str) -> Dimension:
    """Return the dimension of a unit such as "km/h"."""
    return _in_si(unit)[1]


def product_value(givens: Sequence[Given], powers: Sequence[Fraction]) -> float:
    """Return the product of the givens, each raised to its power."""
    return math.prod(given.value ** float(power) for given, power in zip(givens, powers, strict=False))


def base_units(dimension: Dimension) -> str:
    """Write a dimension in the base units of SI.

    >>> base_units(dimension_of("J"))
    'kg m^2 s^-2'
    """
    exponents = dict(dimension)
    bases = [base for base in _BASE_UNITS if base in exponents]
    return " ".join(_with_power(_BASE_UNITS[base], Fraction(exponents[base])) for base in bases)


def _with_power(symbol: str, power: Fraction) -> str:
    if power == 1:
        return symbol
    return f"{symbol}^{power}" if power.denominator == 1 else f"{symbol}^({power})"


@lru_cache(maxsize=256)
def _in_si(unit: str) -> tuple[float, Dimension]:
    measured = measure(read_unit(unit).readings[0])
    return float(measured.factor), measured.dimension
