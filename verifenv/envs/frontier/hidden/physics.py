"""Check a quantity by putting it into the balance that it must keep, units and all."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

from verifenv.core import Result, abstain, accepted, rejected
from verifenv.envs.frontier.hidden.final_answer import UnreadableError, last_side
from verifenv.envs.frontier.hidden.units import NO_DIMENSION, Measured, read_measured

Balance = Callable[..., tuple[Measured, Measured]]

_TOLERANCE = 0.01 + 1e-9  # of the true value, and a little for floats
_GIVEN = re.compile(r"(\w+) = (\S+ \S+?)[,.]?(?= |$)")
_TURN = Measured(math.tau)

# By task kind: two things that are equal if the answer is right. The givens go by the question's own names.
BALANCES: dict[str, Balance] = {
    "falling-speed": lambda speed, t, g: (speed / t, g),
    "falling-distance": lambda distance, t, g: (g * distance * 2, (g * t) ** 2),  # energy is kept
    "falling-time": lambda time, h, g: (h / time * 2, g * time),  # the mean speed is half the last
    "impact-speed": lambda speed, m, h, g: (m * speed**2, m * g * h * 2),
    "moving-energy": lambda energy, m, v: (energy * m * 2, (m * v) ** 2),
    "lifting-energy": lambda energy, m, h, g: (energy / h, m * g),  # work by distance is the weight
    "momentum": lambda momentum, m, v: (momentum / m, v),
    "circling-force": lambda force, m, r, v: (force / m, (v / r) ** 2 * r),
    "spring-energy": lambda energy, k, x: (energy / x * 2, k * x),  # the mean force is half the last
    "spring-period": lambda period, m, k: (m * (_TURN / period) ** 2, k),
    "pendulum-period": lambda period, m, L, g: (L * (_TURN / period) ** 2, g),
    "liquid-pressure": lambda pressure, rho, h, g: (pressure / h, rho * g),
    "resistor-current": lambda current, U, R: (current * R, U),
    "resistor-power": lambda power, U, R: (power / U * R, U),
    "capacitor-energy": lambda energy, C, U: (energy * C * 2, (C * U) ** 2),
}


def check(answer: str, question: str, kind: str) -> Result:
    """Accept a quantity if the balance of its task kind tips within 1% of it."""
    givens = _givens(question)
    if kind not in BALANCES or not givens:
        return abstain("unsupported_task")
    balance = BALANCES[kind]
    claimed = read_measured(last_side(answer))
    if claimed.dimension == NO_DIMENSION:
        return rejected("missing_unit")
    if not claimed.value > 0:  # each question asks for a size
        return rejected("value_mismatch")
    # The truth is within 1% of itself from the answer if it lies between these two.
    low_left, low_right = balance(claimed * (1 / (1 + _TOLERANCE)), **givens)
    high_left, high_right = balance(claimed * (1 / (1 - _TOLERANCE)), **givens)
    if low_left.dimension != low_right.dimension:
        return rejected("wrong_dimension")
    tips = (low_left.value < low_right.value) != (high_left.value < high_right.value)
    return accepted("within_tolerance") if tips else rejected("value_mismatch")


@lru_cache(maxsize=64)  # for further attempts
def _givens(question: str) -> dict[str, Measured]:
    try:
        return {name: read_measured(text) for name, text in _GIVEN.findall(question)}
    except UnreadableError:
        return {}
