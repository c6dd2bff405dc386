"""The points at which two expressions are compared."""

import hashlib
import random
from collections.abc import Iterator
from fractions import Fraction

from verifenv.verifiers._math.tree import Node, variables, walk

Point = dict[str, int | Fraction]

_SMOOTH = frozenset("sin cos tan cot sec csc sinh cosh tanh coth sech csch".split())
_COUNTING = frozenset({"factorial", "factorial2", "binomial", "gcd", "lcm"})
_RATIONAL = _COUNTING | {"abs", "sign", "floor", "ceil", "max", "min"}
_NEAR, _FAR = (-1, 1, 0), (5, -10, 12, 40)  # powers of two
_WHOLE_POINTS = 12


def points(a: Node, b: Node, names: set[str]) -> Iterator[Point]:
    """Seeded by both expressions, so that changing an answer to suit the points moves them."""
    rng = random.Random(hashlib.blake2b(repr((a, b)).encode("utf-8", "replace"), digest_size=16).digest())
    parts = [*walk(a), *walk(b)]
    whole = sorted({name for part in parts for name in _whole_variables(part)})
    real = sorted(names.difference(whole))

    def sized(power: int) -> Fraction:
        return Fraction((rng.getrandbits(20) | 2**18 + 1) << max(power, 0), 2 ** (19 - min(power, 0)))

    # Two points with each pattern of signs: (size, the one variable whose sign differs).
    plan = [(size, "") for size in _NEAR[:2]]
    if whole or any(_may_change_course(part) for part in parts):
        plan += [(_NEAR[2], name) for name in real[:6]] + [(size, "") for size in _FAR]
        plan += [(_NEAR[2], "")] * (_WHOLE_POINTS // 2 - len(plan))
    start = 2 + rng.getrandbits(3)
    for index, (size, odd_one) in enumerate(plan):
        values = {name: -sized(size) if name == odd_one else sized(size) for name in real}
        for sign in (1, -1):
            # The first counts up, so that it meets every remainder.
            counts = [start + 2 * index + (sign < 0), *(1 + int(rng.random() * 24) for _ in whole[1:])]
            if size > 10 and sign > 0:
                counts[0] += 2 ** (size // 2 + 2)
            yield {name: value if sign > 0 else -value for name, value in values.items()} | dict(
                zip(whole, counts, strict=False)
            )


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
