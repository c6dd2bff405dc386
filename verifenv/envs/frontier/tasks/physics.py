"""The task kinds of physics. Each answer is a coefficient times powers of the givens."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from verifenv.envs.frontier.tasks.kind import Givens


class Given(NamedTuple):
    """The range from which a quantity is drawn, its unit, and the factor that converts it to SI."""

    low: float
    high: float
    unit: str
    to_si: float = 1.0


@dataclass(frozen=True)
class Law:
    """A task kind of physics.

    Attributes:
        question: The wording, with a slot for each quantity.
        quantities: What the question gives, by the name of its slot.
        formula: Returns the answer, given the quantities in order and in SI units.
        unit: The answer's unit.
    """

    question: str
    quantities: dict[str, Given]
    formula: Callable[..., float]
    unit: str

    check = "quantity"
    form = None

    def draw(self, rng: random.Random) -> Givens:
        """Return a value for each quantity, with two significant figures."""
        givens = {}
        for name, quantity in self.quantities.items():
            value = rng.uniform(quantity.low, quantity.high)
            givens[name] = float(f"{value:.2g}")
        return givens

    def ask(self, givens: Givens) -> str:
        slots = {}
        for name, quantity in self.quantities.items():
            slots[name] = f"{name} = {givens[name]:g} {quantity.unit}"
        return self.question.format(**slots)

    def reference(self, givens: Givens) -> str:
        in_si_units = [givens[name] * quantity.to_si for name, quantity in self.quantities.items()]
        return f"{self.formula(*in_si_units):.6g} {self.unit}"


_GRAVITY = Given(1.6, 25, "m/s^2")
_TIME = Given(1.5, 12, "s")
_HEIGHT = Given(2, 90, "m")
_MASS = Given(1.5, 80, "kg")
_GRAMS = Given(20, 900, "g", 1e-3)
_SPEED = Given(2, 40, "m/s")
_SPRING = Given(20, 900, "N/m")
_VOLTS = Given(3, 240, "V")

LAWS = {
    "falling-speed": Law(
        "A stone falls from rest for {t}, with {g} and no air. Find its speed.",
        {"t": _TIME, "g": _GRAVITY},
        lambda t, g: g * t,
        "m/s",
    ),
    "falling-distance": Law(
        "A stone falls from rest for {t}, with {g} and no air. Find the distance that it covers.",
        {"t": _TIME, "g": _GRAVITY},
        lambda t, g: g * t**2 / 2,
        "m",
    ),
    "falling-time": Law(
        "A stone is dropped from a height of {h}, with {g} and no air. Find the time until it lands.",
        {"h": _HEIGHT, "g": _GRAVITY},
        lambda h, g: math.sqrt(2 * h / g),
        "s",
    ),
    "impact-speed": Law(
        "A ball of mass {m} is dropped from {h}, with {g} and no air. Find its speed as it lands.",
        {"m": _GRAMS, "h": _HEIGHT, "g": _GRAVITY},
        lambda m, h, g: math.sqrt(2 * g * h),
        "m/s",
    ),
    "moving-energy": Law(
        "A cart of mass {m} moves at {v}. Find its kinetic energy.",
        {"m": _MASS, "v": _SPEED},
        lambda m, v: m * v**2 / 2,
        "J",
    ),
    "lifting-energy": Law(
        "A crate of mass {m} is lifted by {h}, with {g}. Find the potential energy that it gains.",
        {"m": _MASS, "h": _HEIGHT, "g": _GRAVITY},
        lambda m, h, g: m * g * h,
        "J",
    ),
    "momentum": Law(
        "A ball of mass {m} flies at {v}. Find its momentum.",
        {"m": _GRAMS, "v": Given(20, 190, "km/h", 1 / 3.6)},
        lambda m, v: m * v,
        "kg m/s",
    ),
    "circling-force": Law(
        "A skater of mass {m} follows a circle of radius {r} at {v}. Find the centripetal force.",
        {"m": Given(30, 95, "kg"), "r": Given(2, 30, "m"), "v": Given(2, 9, "m/s")},
        lambda m, r, v: m * v**2 / r,
        "N",
    ),
    "spring-energy": Law(
        "A spring of stiffness {k} is stretched by {x}. Find the energy that it stores.",
        {"k": _SPRING, "x": Given(2, 60, "cm", 1e-2)},
        lambda k, x: k * x**2 / 2,
        "J",
    ),
    "spring-period": Law(
        "A mass of {m} oscillates on a spring of stiffness {k}. Find the period.",
        {"m": _MASS, "k": _SPRING},
        lambda m, k: math.tau * math.sqrt(m / k),
        "s",
    ),
    "pendulum-period": Law(
        "A bob of mass {m} swings gently on a string of length {L}, with {g}. Find the period.",
        {"m": _GRAMS, "L": Given(20, 300, "cm", 1e-2), "g": _GRAVITY},
        lambda m, length, g: math.tau * math.sqrt(length / g),
        "s",
    ),
    "liquid-pressure": Law(
        "A liquid of density {rho} stands {h} deep, with {g}. Find the pressure that it adds at the bottom.",
        {"rho": Given(700, 1900, "kg/m^3"), "h": _HEIGHT, "g": _GRAVITY},
        lambda rho, h, g: rho * g * h,
        "Pa",
    ),
    "resistor-current": Law(
        "A voltage of {U} lies across a resistor of {R}. Find the current.",
        {"U": _VOLTS, "R": Given(1.5, 68, "kΩ", 1e3)},
        lambda u, r: u / r,
        "A",
    ),
    "resistor-power": Law(
        "A voltage of {U} lies across a resistor of {R}. Find the power that it takes.",
        {"U": _VOLTS, "R": Given(4, 820, "Ω")},
        lambda u, r: u**2 / r,
        "W",
    ),
    "capacitor-energy": Law(
        "A capacitor of {C} is charged to {U}. Find the energy that it stores.",
        {"C": Given(2, 470, "μF", 1e-6), "U": _VOLTS},
        lambda c, u: c * u**2 / 2,
        "J",
    ),
}
