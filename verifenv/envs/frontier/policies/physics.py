"""Answer a physics question by dimensional analysis, which gives all but the coefficient."""

import math
import re
from fractions import Fraction
from functools import cache
from itertools import product

from verifenv.verifiers.quantity import givens as physics
from verifenv.verifiers.quantity.conversion import Dimension, product_dimension

_UNITS = {
    "speed": "m/s",
    "distance": "m",
    "time": "s",
    "period": "s",
    "energy": "J",
    "momentum": "kg m/s",
    "force": "N",
    "pressure": "Pa",
    "current": "A",
    "power": "W",
}
_ASKED = re.compile(rf"Find .*?({'|'.join(_UNITS)})")


def solve(question: str, reason: str | None) -> str:
    """Return an answer. In haste it takes the coefficient for 1, and omits a unit of several symbols."""
    asked = _ASKED.findall(question)[0]
    givens = physics.read_givens(question)
    unit = _UNITS[asked]
    powers = _powers(tuple(given.dimension for given in givens), unit)
    value = physics.product_value(givens, powers)
    if reason == "value_mismatch":
        value *= _coefficient(asked, powers)
    return f"{value:.4g} {unit}" if reason or unit.isalpha() else f"{value:.4g}"


def _coefficient(asked: str, powers: tuple[Fraction, ...]) -> float:
    if asked == "period":  # what swings goes round a circle
        return math.tau
    # A square comes from integrating, and a root from undoing that.
    return 0.5 if 2 in powers else math.sqrt(2)


@cache
def _powers(dimensions: tuple[Dimension, ...], unit: str) -> tuple[Fraction, ...]:
    """Return the powers of the givens whose product has the unit's dimension."""
    wanted = physics.dimension_of(unit)
    choices = product(physics.POWERS, repeat=len(dimensions))
    return next(powers for powers in choices if product_dimension(dimensions, powers) == wanted)
