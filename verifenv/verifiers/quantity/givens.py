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
    value: float
    dimension: Dimension


def read_givens(question: str) -> list[Given]:
    return [
        Given(float(value) * _in_si(unit)[0], _in_si(unit)[1]) for value, unit in _GIVEN.findall(question)
    ]


def dimension_of(unit: str) -> Dimension:
    return _in_si(unit)[1]


def product_value(givens: Sequence[Given], powers: Sequence[Fraction]) -> float:
    return math.prod(given.value ** float(power) for given, power in zip(givens, powers, strict=False))


def base_units(dimension: Dimension) -> str:
    """
    >>> base_units(dimension_of("J"))
    'kg m^2 s^-2'
    """
    exponents = dict(dimension)
    powers = (
        (symbol, Fraction(exponents[base])) for base, symbol in _BASE_UNITS.items() if base in exponents
    )
    return " ".join(s if p == 1 else f"{s}^{p}" if p.denominator == 1 else f"{s}^({p})" for s, p in powers)


@lru_cache(maxsize=256)
def _in_si(unit: str) -> tuple[float, Dimension]:
    measured = measure(read_unit(unit).readings[0])
    return float(measured.factor), measured.dimension
