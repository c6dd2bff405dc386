"""The task kinds of Lean. Each has only a few dozen statements, so that their checks are soon all cached."""

import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from verifenv.envs.frontier.tasks.kind import Givens

_FALSE_ONE_IN = 6
_PAIRS_OF_NUMBERS = tuple({"a": a, "b": b} for a, b in itertools.product(range(2, 6), range(6, 11)))
_TRIPLES_OF_LETTERS = tuple(
    dict(zip("pqr", letters, strict=True)) for letters in itertools.permutations("pqrs", 3)
)


@dataclass(frozen=True)
class Theorem:
    """A task kind of Lean, whose statement is true or false according to what fills its slot `{c}`.

    Attributes:
        statement: The theorem, with a slot for each given and the slot `{c}`.
        true: Returns the `c` that makes the statement true, given the other slots.
        false: Returns a `c` that makes it false. By default that is one more than the true one.
        choices: Every set of givens that may be drawn.
    """

    statement: str
    true: Callable[..., Any]
    false: Callable[..., Any] | None = None
    choices: Sequence[Givens] = _PAIRS_OF_NUMBERS

    check = "lean"
    form = None

    @property
    def question(self) -> str:
        return f"Prove this in Lean 4, with no library, if it is true.\n\n```lean\n{self.statement}\n```"

    def draw(self, rng: random.Random) -> Givens:
        """Return one of the choices, with whether its statement is to be `provable`."""
        choice = rng.choice(self.choices)
        return {**choice, "provable": rng.randrange(_FALSE_ONE_IN) > 0}

    def ask(self, givens: Givens) -> str:
        return self.question.format(**self._slots(givens))

    def reference(self, givens: Givens) -> str:
        return self.statement.format(**self._slots(givens))

    def _slots(self, givens: Givens) -> dict[str, Any]:
        slots = {name: value for name, value in givens.items() if name != "provable"}
        if givens["provable"]:
            c = self.true(**slots)
        elif self.false:
            c = self.false(**slots)
        else:
            c = self.true(**slots) + 1
        return {**slots, "c": c}


THEOREMS = {
    "sum-of-products": Theorem(
        "theorem t (x y : Nat) : {a} * (x + y) + {b} * x = {c} * x + {a} * y", lambda a, b: a + b
    ),
    "linear-bound": Theorem(
        "theorem t (x : Nat) (h : x < {b}) : {a} * x < {c}",
        lambda a, b: a * (b - 1) + 1,
        lambda a, b: a * (b - 1),
    ),
    "remainder": Theorem("theorem t (n : Nat) : ({a} * n + {b}) % {a} = {c}", lambda a, b: b % a),
    "reorder-product": Theorem(
        "theorem t (x y : Nat) : x * {a} * (y + {b}) = (y + {c}) * ({a} * x)", lambda a, b: b
    ),
    "bounded-squares": Theorem(
        "theorem t : ∀ n < {b}, n * n + {a} ≤ {c}",
        lambda a, b: (b - 1) ** 2 + a,
        lambda a, b: (b - 1) ** 2 + a - 1,
    ),
    "chain": Theorem(
        "theorem t ({p} {q} {r} : Prop) : ({p} → {q}) → ({q} → {r}) → {c}",
        lambda p, q, r: f"{p} → {r}",
        lambda p, q, r: f"{r} → {p}",
        _TRIPLES_OF_LETTERS,
    ),
    "conjunction": Theorem(
        "theorem t ({p} {q} {r} : Prop) (h : {p} → {q}) (k : {p}) : {q} ∧ {c}",
        lambda p, q, r: f"({r} → {p})",
        lambda p, q, r: f"({p} → {r})",
        _TRIPLES_OF_LETTERS,
    ),
    "de-morgan": Theorem(
        "theorem t : ∀ {p} {q} {r} : Bool, (!({p} && ({q} || {r}))) = (!{p} || (!{q} {c} !{r}))",
        lambda p, q, r: "&&",
        lambda p, q, r: "||",
        _TRIPLES_OF_LETTERS,
    ),
    "append-length": Theorem(
        "theorem t (xs : List Nat) : (xs ++ List.replicate {b} {a}).length = xs.length + {c}", lambda a, b: b
    ),
    "reverse-append": Theorem(
        "theorem t (xs : List Nat) : (xs ++ [{a}, {b}]).reverse = {c} :: {a} :: xs.reverse", lambda a, b: b
    ),
    "map-twice": Theorem(
        "theorem t (xs : List Nat) : (xs.map (· + {a})).map (· + {b}) = xs.map (· + {c})", lambda a, b: a + b
    ),
    "recurrence": Theorem(
        "def f : Nat → Nat\n  | 0 => {b}\n  | n + 1 => f n + {a}\n\n"
        "theorem t (n : Nat) : f n = {c} * n + {b}",
        lambda a, b: a,
    ),
    "weigh-list": Theorem(
        "def f : List Nat → Nat\n  | [] => {a}\n  | _ :: xs => f xs + {b}\n\n"
        "theorem t (xs : List Nat) : f xs = {c} * xs.length + {a}",
        lambda a, b: b,
    ),
    "power-bound": Theorem("theorem t (n : Nat) : {a} * n + {c} ≤ {a} * 2 ^ n + {b}", lambda a, b: a + b),
}
