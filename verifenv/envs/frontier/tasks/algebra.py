"""The task kinds of maths. Each is about one or two positive whole numbers, a and b."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from verifenv.envs.frontier.tasks.kind import Givens


def _two_numbers(rng: random.Random) -> Givens:
    a, b = rng.sample(range(2, 40), 2)
    return {"a": a, "b": b}


def _one_number(rng: random.Random) -> Givens:
    return {"a": rng.randrange(2, 500)}


def _a_square(rng: random.Random) -> Givens:
    return {"a": rng.randrange(2, 500) ** 2}


def _square_and_root(rng: random.Random) -> Givens:
    b = rng.randrange(2, 500)
    return {"a": b * b, "b": b}


@dataclass(frozen=True)
class Exercise:
    """A task kind of maths.

    Attributes:
        question: The wording, with the slots `{a}` and perhaps `{b}`.
        answer: Returns the reference, given `a` and perhaps `b`.
        form: The form that an answer must have, where handing the question back would otherwise be right.
        draw: Draws the givens.
    """

    question: str
    answer: Callable[..., str]
    form: str | None = None
    draw: Callable[[random.Random], Givens] = _two_numbers

    check = "math"

    def ask(self, givens: Givens) -> str:
        return self.question.format(**givens)

    def reference(self, givens: Givens) -> str:
        return self.answer(**givens)


EXERCISES = {
    "expand-binomial": Exercise(
        "Expand $(x + {a})^2$.", lambda a: f"x^2 + {2 * a}x + {a * a}", form="expanded", draw=_one_number
    ),
    "expand-product": Exercise(
        "Expand $(x + {a})(x + {b})$.", lambda a, b: f"x^2 + {a + b}x + {a * b}", form="expanded"
    ),
    "distribute": Exercise("Expand ${a}x(x + {b})$.", lambda a, b: f"{a}x^2 + {a * b}x", form="expanded"),
    "factor-squares": Exercise(
        "Factor $x^2 - {a}$.",
        lambda a: f"(x + {math.isqrt(a)})(x - {math.isqrt(a)})",
        form="factored",
        draw=_a_square,
    ),
    "cancel": Exercise(
        "Simplify $(x^2 - {a})/(x - {b})$.", lambda a, b: f"x + {b}", form="expanded", draw=_square_and_root
    ),
    "add-fractions": Exercise(
        "Write $1/{a} + 1/{b}$ as one fraction in lowest terms.",
        lambda a, b: f"{Fraction(a + b, a * b)}",
        form="number",
    ),
    "linear-equation": Exercise("Solve ${a}x + {b} = 0$.", lambda a, b: f"x = {Fraction(-b, a)}"),
    "square-roots": Exercise(
        "Solve $x^2 = {a}$.", lambda a: f"{math.isqrt(a)}, {-math.isqrt(a)}", draw=_a_square
    ),
    "zero-product": Exercise("Solve $(x + {a})(x + {b}) = 0$.", lambda a, b: f"{-a}, {-b}"),
    "inequality": Exercise("Solve ${b} - {a}x > 0$.", lambda a, b: f"x < {Fraction(b, a)}"),
    "inverse-function": Exercise(
        "Invert the function ${a}x + {b}$, and give the result in x.", lambda a, b: f"(x - {b})/{a}"
    ),
    "vertex": Exercise(
        "Minimise ${a}x^2 + {b}x$: at which x is it least?", lambda a, b: f"x = {Fraction(-b, 2 * a)}"
    ),
    "derivative": Exercise("Differentiate ${a}x^3 + {b}x^2$.", lambda a, b: f"{3 * a}x^2 + {2 * b}x"),
    "antiderivative": Exercise(
        "Integrate ${a}x + {b}$, with no constant term.", lambda a, b: f"{a}x^2/2 + {b}x"
    ),
}
