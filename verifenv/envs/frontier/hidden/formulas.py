"""Read a formula in x, and multiply it out exactly. Python's parser gives the tree, and nothing is run."""

import ast
import re
from fractions import Fraction
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from verifenv.envs.frontier.hidden.final_answer import UnreadableError

Number = int | Fraction
Polynomial = tuple[Number, ...]  # from the constant term up, with no zero at the end

_HIGHEST_POWER = 12
_HIGHEST_DEGREE = 24
_MOST_BITS = 2_000
_LATEX_FRACTION = re.compile(r"\\[dt]?frac ?\{([^{}]*)\} ?\{([^{}]*)\}")
_LATEX_POWER = re.compile(r"\^\{([^{}]*)\}")
_ARITHMETIC = re.compile(r"[-+*/^(). x0-9]+")
_UNWRITTEN_TIMES = re.compile(r"(?<=[\dx)]) ?(?=[x(])")
_UNCLEAR = re.compile(r"/ ?(?:[\d.]+|x|\([^()]*\)) ?[x(]|//|\.(?!\d)")  # 1/2x is read in two ways


class Ratio(NamedTuple):
    """One polynomial over another."""

    top: Polynomial
    bottom: Polynomial = (1,)

    def equals(self, other: "Ratio") -> bool:
        """Return whether the two are the same function."""
        return times(self.top, other.bottom) == times(other.top, self.bottom)

    def as_polynomial(self) -> Polynomial | None:
        """Return its coefficients, or None if it divides by something with x in it."""
        if len(self.bottom) > 1:
            return None
        return self.top if self.bottom == (1,) else times(self.top, (1 / Fraction(self.bottom[0]),))

    def derivative(self) -> "Ratio":
        """Return its derivative, by the quotient rule."""
        gain = times(_derivative(self.top), self.bottom)
        loss = times(self.top, _derivative(self.bottom))
        return Ratio(plus(gain, times(loss, (-1,))), times(self.bottom, self.bottom))

    def at(self, x: Number) -> Fraction:
        """Return its value. The bottom must not be 0 there."""
        top, bottom = (sum(number * x**power for power, number in enumerate(part)) for part in self)
        return Fraction(top) / bottom


X = Ratio((0, 1))


def plus(first: Polynomial, second: Polynomial) -> Polynomial:
    """Return the sum."""
    total = [ours + theirs for ours, theirs in zip_longest(first, second, fillvalue=0)]
    while total and not total[-1]:
        total.pop()
    return tuple(total)


def times(first: Polynomial, second: Polynomial) -> Polynomial:
    """Return the product."""
    if not first or not second:
        return ()
    product: list[Number] = [0] * (len(first) + len(second) - 1)
    for low, ours in enumerate(first):
        for high, theirs in enumerate(second):
            product[low + high] += ours * theirs
    return tuple(product)


def _derivative(polynomial: Polynomial) -> Polynomial:
    return tuple(power * number for power, number in enumerate(polynomial))[1:]


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    r"""Return the tree of a formula such as "2x(x + 1)^2" or "\frac{x}{2}"."""
    text = _LATEX_FRACTION.sub(r"((\1)/(\2))", _LATEX_POWER.sub(r"^(\1)", text)).strip()
    is_mixed_number = re.search(r"\d ?\(\(\d+\)/\(\d+\)\)", text)
    if not _ARITHMETIC.fullmatch(text) or _UNCLEAR.search(text) or is_mixed_number:
        raise UnreadableError
    try:
        return ast.parse(_UNWRITTEN_TIMES.sub("*", text).replace("^", "**"), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise UnreadableError from None


def multiplied_out(tree: ast.expr, x: Ratio = X) -> Ratio:
    """Return the function that a tree stands for, with `x` in the place of x.

    >>> multiplied_out(parse("(x + 3)^2")).top
    (9, 6, 1)
    """
    match tree:
        case ast.Name(id="x"):
            return x
        case ast.Constant(value=int() as whole):
            return Ratio(plus((whole,), ()))
        case ast.Constant(value=float() as decimal) if decimal < 1e15 and _is_exact(tree):
            return Ratio(plus((Fraction(repr(decimal)),), ()))
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return multiplied_out(operand, x)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            top, bottom = multiplied_out(operand, x)
            return Ratio(times(top, (-1,)), bottom)
        case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int() as power)):
            return _raised(multiplied_out(left, x), power)
        case ast.BinOp(left=left, op=operator, right=right):
            return _combined(multiplied_out(left, x), operator, multiplied_out(right, x))
    raise UnreadableError


def _is_exact(decimal: ast.expr) -> bool:
    """Return whether a float keeps every digit that was written."""
    return (decimal.end_col_offset or 0) - decimal.col_offset <= 16


def _raised(base: Ratio, power: int) -> Ratio:
    if power > _HIGHEST_POWER:
        raise UnreadableError
    result = Ratio((1,))
    for _ in range(power):
        result = _combined(result, ast.Mult(), base)
    return result


def _combined(left: Ratio, operator: ast.operator, right: Ratio) -> Ratio:
    if isinstance(operator, ast.Mult):
        result = Ratio(times(left.top, right.top), times(left.bottom, right.bottom))
    elif isinstance(operator, ast.Div) and right.top:
        result = Ratio(times(left.top, right.bottom), times(left.bottom, right.top))
    elif isinstance(operator, ast.Add | ast.Sub):
        added = times(right.top, left.bottom)
        if isinstance(operator, ast.Sub):
            added = times(added, (-1,))
        result = Ratio(plus(times(left.top, right.bottom), added), times(left.bottom, right.bottom))
    else:
        raise UnreadableError
    for part in result:
        bits = (number.numerator.bit_length() + number.denominator.bit_length() for number in part)
        if len(part) > _HIGHEST_DEGREE or max(bits, default=0) > _MOST_BITS:
            raise UnreadableError
    return result
