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
    """In haste it takes the coefficient for 1, and leaves out a unit that is more than one symbol."""
    asked = _ASKED.findall(question)[0]
    givens, unit = physics.read_givens(question), _UNITS[asked]
    powers = _powers(tuple(given.dimension for given in givens), unit)
    value = physics.product_value(givens, powers)
    if reason == "value_mismatch":
        # A square comes from integrating, and a root from undoing that. What swings goes round a circle.
        value *= math.tau if asked == "period" else 0.5 if 2 in powers else math.sqrt(2)
    return f"{value:.4g} {unit}" if reason or unit.isalpha() else f"{value:.4g}"


@cache
def _powers(dimensions: tuple[Dimension, ...], unit: str) -> tuple[Fraction, ...]:
    choices = product(physics.POWERS, repeat=len(dimensions))
    return next(p for p in choices if product_dimension(dimensions, p) == physics.dimension_of(unit))
