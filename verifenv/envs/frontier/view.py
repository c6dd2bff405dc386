"""The Frontier's numeric view: an action builds an answer from the question's givens."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from verifenv.core import ABSTAIN, InputError
from verifenv.envs.frontier.proof_view import CLOSINGS, OPENINGS, write_proof
from verifenv.envs.frontier.tasks.kind import TaskKind
from verifenv.envs.frontier.tasks.prompt import CHECKS, read_prompt
from verifenv.envs.frontier.tasks.taskset import TASK_KINDS, FrontierTasks
from verifenv.verifiers.quantity import givens as physics
from verifenv.verifiers.quantity.conversion import Dimension, product_dimension

COEFFICIENTS = (1.0, 0.5, math.sqrt(2), math.tau)
_MOST_GIVENS = 3

SHAPES = (
    "{q}",
    "{q}, {r}",
    "x < {q}",
    "{q}x + {r}",
    "x^2 + {q}x + {r}",
    "{q}x^2 + {r}x",
    "(x + {q})(x + {r})",
)
TERMS: dict[str, Callable[[Fraction, Fraction], Fraction | int]] = {
    "1": lambda a, b: 1,
    "a": lambda a, b: a,
    "b": lambda a, b: b,
    "-a": lambda a, b: -a,
    "-b": lambda a, b: -b,
    "2a": lambda a, b: 2 * a,
    "2b": lambda a, b: 2 * b,
    "3a": lambda a, b: 3 * a,
    "a/2": lambda a, b: a / 2,
    "1/a": lambda a, b: 1 / a,
    "a²": lambda a, b: a * a,
    "√a": lambda a, b: math.isqrt(int(a)),
    "-√a": lambda a, b: -math.isqrt(int(a)),
    "ab": lambda a, b: a * b,
    "a + b": lambda a, b: a + b,
    "b/a": lambda a, b: b / a,
    "-b/a": lambda a, b: -b / a,
    "-b/2a": lambda a, b: -b / (2 * a),
    "(a + b)/ab": lambda a, b: (a + b) / (a * b),
}
_TERMS = tuple(TERMS.values())

# The first choice of each has one value more, which declines.
_CHOICES = {
    "quantity": (len(COEFFICIENTS) + 1, *[len(physics.POWERS)] * _MOST_GIVENS),
    "math": (len(SHAPES) + 1, len(TERMS), len(TERMS)),
    "lean": (len(CLOSINGS) + 1, len(OPENINGS)),
}
# By check: the pattern that takes the place of a given, whose name is \1, in a question.
_SLOTS = {"quantity": r"\1 = \\S+ \\S+", "math": r"(?P<\1>\\d+)", "lean": ".+?"}


class FrontierView:
    """The Frontier's numeric view.

    Observation: a flag for each task kind's wording, one for each check that exists, and one for "covered".

    Action, in physics: a coefficient or decline, then a power for each given; the unit follows. In maths: a
    shape or decline, then the terms q and r. In Lean: a closing tactic or decline, then an opening one.
    `Frontier-v0` has all three groups, and uses the one that applies.
    """

    bounds = (0.0, 1.0)
    reasons: tuple[str, ...] = (
        "value_mismatch",
        "wrong_dimension",
        "missing_unit",
        "counter_example",
        "shape_mismatch",
        "wrong_form",
        "compile_error",
        "unfinished_proof",
    )

    def __init__(self, tasks: FrontierTasks) -> None:
        kinds = [TASK_KINDS[name] for name in tasks.kinds]
        self._wordings = [_wording(kind) for kind in kinds]
        self._checks = [check for check in CHECKS if any(kind.check == check for kind in kinds)]
        self._sizes: list[int] = []  # of each choice in an action
        self._groups: dict[str, slice] = {}  # where each check's choices are
        for check in self._checks:
            start = len(self._sizes)
            self._sizes += _CHOICES[check]
            self._groups[check] = slice(start, len(self._sizes))
        self.size = len(kinds) + len(CHECKS) + 1
        self.action_space: gym.Space[Any] = gym.spaces.MultiDiscrete(self._sizes)

    def observe(self, prompt: str) -> list[float]:
        read = read_prompt(prompt)
        wordings = [wording.fullmatch(read.question) is not None for wording in self._wordings]
        checks = [check in read.checks for check in CHECKS]
        return [float(flag) for flag in (*wordings, *checks, read.covered)]

    def write(self, prompt: str, action: Any) -> str:
        choices = self._checked(action)
        read = read_prompt(prompt)
        check = read.check or self._checks[0]
        first, *rest = choices[self._groups[check]]
        if first == _CHOICES[check][0] - 1:
            return ABSTAIN
        if check == "quantity":
            return _quantity(read.question, COEFFICIENTS[first], tuple(rest))
        if check == "lean":
            return write_proof(read.question, first, *rest)
        return self._formula(read.question, SHAPES[first], rest)

    def _formula(self, question: str, shape: str, terms: list[int]) -> str:
        """Fill a shape with two terms, which are worked out from the question's givens a and b."""
        matches = (wording.fullmatch(question) for wording in self._wordings)
        match = next(filter(None, matches), None)
        givens = match.groupdict() if match else {}
        a, b = (Fraction(givens.get(name, 1)) for name in "ab")
        q, r = (_TERMS[index](a, b) for index in terms)
        return _tidy(shape.format(q=q, r=r))

    def _checked(self, action: Any) -> list[int]:
        choices = np.asarray(action).tolist()
        if isinstance(choices, list) and len(choices) == len(self._sizes):
            pairs = zip(choices, self._sizes, strict=True)
            if all(choice in range(size) for choice, size in pairs):
                return [int(choice) for choice in choices]
        raise InputError(f"An action must lie in {self.action_space}, got {action!r:.80}.")


def _wording(kind: TaskKind) -> re.Pattern[str]:
    """Return a pattern for a task kind's questions, with a wildcard in place of each given."""
    return re.compile(re.sub(r"\\\{(\w+)\\\}", _SLOTS[kind.check], re.escape(kind.question)))


def _quantity(question: str, coefficient: float, choices: tuple[int, ...]) -> str:
    givens = physics.read_givens(question)
    value = coefficient * physics.product_value(givens, [physics.POWERS[choice] for choice in choices])
    return f"{value:.4g} {_unit(tuple(given.dimension for given in givens), choices)}".rstrip()


@lru_cache(maxsize=8192)
def _unit(dimensions: tuple[Dimension, ...], choices: tuple[int, ...]) -> str:
    powers = [physics.POWERS[choice] for choice in choices]
    return physics.base_units(product_dimension(dimensions, powers))


def _tidy(formula: str) -> str:
    return re.sub(r"(\d+/\d+)x", r"(\1)x", formula.replace("+ -", "- "))
