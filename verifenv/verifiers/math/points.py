"""The points at which two expressions are compared."""

import hashlib
import random
from collections.abc import Iterator
from fractions import Fraction
from itertools import cycle, pairwise
from typing import TypeVar

from verifenv.verifiers.math.tree import Node, variables, walk

T = TypeVar("T")
Point = dict[str, int | Fraction]

_SMOOTH = frozenset("sin cos tan cot sec csc sinh cosh tanh coth sech csch".split())
_COUNTING = frozenset({"factorial", "factorial2", "binomial", "gcd", "lcm"})
_RATIONAL = _COUNTING | {"abs", "sign", "floor", "ceil", "max", "min"}
_NEAR, _FAR = (-1, 1, 0), (5, -10, 12, 40)  # powers of two
# Textbook formulas change course at small whole numbers, so each stretch between two of these gets a point.
_STOPS = (0.125, 0.25, 0.5, 0.75, *range(1, 16), 16, 24, 36, 54, 81, 122, 183, 275, 412, 618, 1000)
_WHOLE = 16  # each whole-number variable meets every value up to this, and one large one


def points(a: Node, b: Node, names: set[str]) -> Iterator[Point]:
    """Seeded by both expressions, so that changing an answer to suit the points moves them."""
    rng = random.Random(hashlib.blake2b(repr((a, b)).encode("utf-8", "replace"), digest_size=16).digest())
    parts = [*walk(a), *walk(b)]
    whole = sorted({name for part in parts for name in _whole_variables(part)})
    real = sorted(names.difference(whole))
    counts = {
        name: cycle(_shuffled([*range(1, _WHOLE + 1), 256 + rng.getrandbits(6)], rng)) for name in whole
    }
    for values in _real_values(real, [part for part in parts if _may_change_course(part)], bool(whole), rng):
        for point in (values, {name: -value for name, value in values.items()}):
            yield {**point, **{name: next(counts[name]) for name in whole}}


def _real_values(names: list[str], kinks: list[Node], has_whole: bool, rng: random.Random) -> Iterator[Point]:
    def sized(power: int) -> Fraction:
        return Fraction((rng.getrandbits(20) | 2**18 + 1) << max(power, 0), 2 ** (19 - min(power, 0)))

    plan = [(size, "") for size in _NEAR[:2]]  # a size, and the one variable whose sign differs
    if kinks or has_whole:
        plan += [(_NEAR[2], name) for name in names[:6]] + [(size, "") for size in _FAR]
        plan += [(_NEAR[2], "")] * (_WHOLE // 2 + 1 - len(plan) if has_whole else 0)
    for size, odd_one in plan:
        yield {name: -sized(size) if name == odd_one else sized(size) for name in names}
    # Without a sum inside it, a root or an absolute value changes course only at 0.
    if names and any(part[0] in ("add", "call") for kink in kinks for part in walk(kink)[1:]):
        stretches = {name: _shuffled(list(pairwise(_STOPS)), rng) for name in names}
        for index in range(len(_STOPS) - 1):
            yield {name: _inside(*stretches[name][index], rng) for name in names}


def _inside(low: float, high: float, rng: random.Random) -> Fraction:
    return Fraction(low) + Fraction(high - low) * Fraction(rng.getrandbits(16) | 1, 2**16)


def _shuffled(items: list[T], rng: random.Random) -> list[T]:
    return sorted(items, key=lambda _: rng.random())  # unlike `shuffle`, the same in every version of Python


def is_irrational(node: Node) -> bool:
    return any(
        part[0] in ("const", "degrees")
        or (part[0] == "call" and part[1] not in _RATIONAL)
        or (part[0] == "pow" and not _is_whole(part[2]))
        for part in walk(node)
    )


def _is_whole(node: Node) -> bool:
    return _is_whole(node[1]) if node[0] == "neg" else node[0] == "num" and isinstance(node[1], int)


def _whole_variables(node: Node) -> set[str]:
    """n! and (-1)^n are about whole numbers, and so is ⌊n/2⌋, though ⌊x/2⌋ is not."""
    if node[0] == "call" and node[1] in _COUNTING:
        return variables(node)
    if node[0] == "call" and node[1] in ("floor", "ceil"):
        return {name for name in variables(node) if name[0] in "kmnKMN"}
    if node[0] == "pow" and node[1][0] == "neg" and not variables(node[1]):
        return variables(node[2])
    return set()


def _may_change_course(node: Node) -> bool:
    """Whether it could match another expression on one stretch only, as |x| and √(x²) match x."""
    if node[0] == "call":
        return node[1] not in _SMOOTH and bool(variables(node))
    if node[0] == "pow":
        return not _is_whole(node[2]) and bool(variables(node[1]))
    return False
