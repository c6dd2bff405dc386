"""Evaluate a tree: exactly for as long as it stays rational, and otherwise at a precision that suits it."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from verifenv.verifiers.math.shapes import definition
from verifenv.verifiers.math.tree import Node, TooLargeError, UnreadableError

Value = Any  # an int, a Fraction, or an mpf or mpc of mpmath
EXACT = (int, Fraction)
PRECISIONS = (512, 2048, 8192)  # bits. The upper half of them count; the lower half absorb rounding errors.
_MAX_EXACT_BITS = 150_000
_MAX_FACTORIAL = 10_000
_MAX_EXPONENT_BITS = 128
_WORK = 50_000  # units of about one small operation
_LOGARITHMS = ("ln", "log", "loge")
_MPMATH_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "log": "ln", "loge": "ln"}

# mpmath changes a context's precision as it works, so each evaluation borrows one for itself.
_idle_contexts: list[Any] = []


class UndefinedError(Exception):
    """The formula has no value here."""


class OutOfReachError(UndefinedError):
    """The formula may have a value, as (1/2)! does, but not one that is worked out here."""


class TooFineError(Exception):
    """A difference could lie `depth` bits below the leading digit, where this precision cannot show it."""

    def __init__(self, depth: int) -> None:
        self.depth = depth


class Budget:
    """The work that one check may do. It is counted, not timed, so verdicts are the same on any machine."""

    left = _WORK

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise TooLargeError


def deepest(bits: int) -> int:
    """A small term may count only by its square, as in cos(x), so half of the bits that count are usable."""
    return bits // 4 - 32


class Evaluation:
    """The values of trees at one point. Use it in a `with` block."""

    def __init__(self, point: Mapping[str, Value], bits: int, budget: Budget) -> None:
        self.point, self.bits, self.budget = point, bits, budget
        self.left_the_reals = False
        self._context: Any = None
        self._depth = 0  # how far below a leading digit something has been added or written, in bits
        self._lost = 0  # how many leading bits have cancelled since

    def __enter__(self) -> "Evaluation":
        return self

    def __exit__(self, *error: object) -> None:
        if self._context is not None:
            _idle_contexts.append(self._context)

    @property
    def was_inexact(self) -> bool:
        return self._context is not None

    @property
    def mp(self) -> Any:
        if self._context is None:
            try:
                self._context = _idle_contexts.pop()
            except IndexError:
                import mpmath

                self._context = mpmath.MPContext()
            self._context.prec = self.bits
        return self._context

    def round_the_point(self) -> None:
        """For irrational formulas, where a point's long fractions would call for needless precision."""
        self.point = {k: self._rounded(v) if isinstance(v, Fraction) else v for k, v in self.point.items()}

    def value(self, node: Node) -> Value:
        kind = node[0]
        if kind == "num":
            return node[1]
        if kind == "sym":
            return self.point[node[1]]
        self.budget.spend(len(node))
        if kind == "mul":
            return self._product([self.value(factor) for factor in node[1:]])
        if kind == "add":
            return self.sum([self.value(term) for term in node[1:]])
        if kind == "neg":
            return -self.value(node[1])
        if kind == "inv":
            return self._inverse(self.value(node[1]))
        if kind == "pow":
            return self._power(self.value(node[1]), self.value(node[2]))
        if kind == "call":
            return self._call(node[1], [self.value(argument) for argument in node[2:]])
        if kind == "apply":
            return self._unknown_function(self.point[node[1]], [self.value(part) for part in node[2:]])
        if kind == "percent":
            return self._product([self.value(node[1]), Fraction(1, 100)])
        if kind == "degrees":
            return self._product([self.value(node[1]), Fraction(1, 180), +self.mp.pi])
        if kind == "const" and node[1] != "inf":
            return self.mp.j if node[1] == "i" else +getattr(self.mp, node[1])
        raise UndefinedError if kind == "const" else UnreadableError

    def equal(self, a: Value, b: Value) -> bool:
        if isinstance(a, EXACT) and isinstance(b, EXACT):
            return a == b
        return not self.sum([a, -b])

    def sum(self, terms: Sequence[Value]) -> Value:
        exact: Value = 0
        others = []
        for term in terms:
            if isinstance(term, EXACT):
                exact = self._kept(exact + term) if exact else term
            else:
                others.append(term)
        if not others:
            return exact
        others += [self.inexact(exact)] if exact else []
        sizes = [self.mp.mag(term) for term in others]
        self._see(max(sizes) - min(sizes))
        total = sum(others[1:], others[0])
        return self._tidy(self._cancelled(total, max(sizes)))

    def inexact(self, value: Value) -> Value:
        if isinstance(value, EXACT):
            self._see(_height(value))
        return self._rounded(value)

    def real(self, value: Value) -> Value:
        if not isinstance(value, EXACT) and isinstance(value, self.mp.mpc):
            raise UndefinedError
        return value

    def _rounded(self, value: Value) -> Value:
        self.budget.spend(self.bits // 256)
        if isinstance(value, Fraction):
            return self.mp.mpf(value.numerator) / value.denominator
        return self.mp.mpf(value) if isinstance(value, int) else value

    def _see(self, depth: int) -> None:
        self._depth = max(self._depth, depth)

    def _lose(self, bits: int) -> None:
        """What was rounded away does no harm until the digits above it cancel, or an error is magnified."""
        self._lost += max(0, bits)
        if self._lost > self.bits // 4 and self._depth > deepest(self.bits):
            raise TooFineError(self._depth)

    def _magnify(self, bits: int) -> None:
        self._see(abs(bits))
        self._lose(bits)

    def _cancelled(self, value: Value, size: int) -> Value:
        """Exactly 0 if all that is left of something of this size is rounding noise."""
        if not value or (loss := size - self.mp.mag(value)) > self.bits // 2:
            self._lose(self.bits)
            return 0
        self._magnify(max(0, loss))
        return value

    def _tidy(self, value: Value) -> Value:
        """Make zero exact, and drop the noise that e^(iπ) leaves in one part."""
        if value and isinstance(value, self.mp.mpc):
            size = self.mp.mag(value)
            real, imaginary = (part and self._cancelled(part, size) for part in (value.real, value.imag))
            value = self.mp.mpc(real, imaginary) if imaginary else real
        return value or 0

    def _kept(self, value: Value) -> Value:
        if (height := _height(value)) > 1_000:
            self.budget.spend(height**2 // 2_000_000 + 1)  # reducing a fraction takes quadratic time
            if height > _MAX_EXACT_BITS:
                raise TooLargeError
        return value

    def _product(self, factors: Sequence[Value]) -> Value:
        exact = other = None
        for factor in factors:
            if isinstance(factor, EXACT):
                exact = factor if exact is None else self._kept(exact * factor)
            else:
                other = factor if other is None else other * factor
        if other is None or exact == 0:
            return exact
        return self._tidy(other if exact is None else other * self.inexact(exact))

    def _inverse(self, value: Value) -> Value:
        if not value:
            raise UndefinedError
        return Fraction(1, value) if isinstance(value, int) else 1 / value

    def _power(self, base: Value, exponent: Value) -> Value:
        if not base:
            if self.real(exponent) < 0:
                raise UndefinedError
            return int(not exponent)
        if isinstance(exponent, EXACT):
            top, bottom = exponent.numerator, exponent.denominator
            if bottom % 2 and bottom > 1 and not base.imag and base < 0:
                return (-1) ** (top % 2) * self._power(-base, exponent)  # the cube root of -8 is -2
            if isinstance(base, EXACT) and (root := _exact_root(base, bottom)) is not None:
                if abs(root) == 1:
                    return root ** (top % 2)
                if _height(root) * abs(top) <= _MAX_EXACT_BITS:
                    return self._kept(root**top if top >= 0 else Fraction(root) ** top)
        near_base, near_exponent = self.inexact(base), self._rounded(exponent)
        if exponent and self.mp.mag(near_exponent) + self.mp.mag(near_base).bit_length() > _MAX_EXPONENT_BITS:
            raise TooLargeError
        self._spend_on_series()
        if isinstance(exponent, EXACT) and exponent.denominator < 100:
            self._magnify(abs(exponent.numerator).bit_length())
            result = self.mp.root(near_base, exponent.denominator) ** exponent.numerator
        else:
            self._magnify(self.mp.mag(self.inexact(exponent)))
            result = self.mp.power(near_base, near_exponent)
        return self._noting_complex(result, base, exponent)

    def _spend_on_series(self) -> None:
        self.budget.spend(self.bits**2 // 16_000)

    def _noting_complex(self, result: Value, *arguments: Value) -> Value:
        result = self._tidy(result)
        self.left_the_reals |= bool(result.imag) and not any(argument.imag for argument in arguments)
        return result

    def _unknown_function(self, seed: Value, arguments: Sequence[Value]) -> Value:
        """Some function with no symmetry, so that f(x + y) is not f(x) + f(y)."""
        mixed = self.sum([seed, *(self._product([part, seed + 7 + i]) for i, part in enumerate(arguments))])
        return self.sum([mixed, self._inverse(self.sum([self._product([mixed, mixed]), 1]))])

    def _call(self, name: str, arguments: Sequence[Value]) -> Value:
        first = arguments[0]
        if name == "arccot" and not first:
            return self.mp.pi / 2
        if (defined := definition(name, ("num", first, 0))) is not None:
            return self.value(defined)
        if name in ("abs", "re", "im"):
            return abs(first) if name == "abs" else (first.real if name == "re" else first.imag) or 0
        if name == "sign":
            return (self.real(first) > 0) - (first < 0)
        if name in ("floor", "ceil"):
            return self._floor(first) if name == "floor" else -self._floor(-first)
        if name in ("max", "min"):
            for other in arguments[1:]:
                first = other if (self.real(self.sum([other, -first])) > 0) == (name == "max") else first
            return first
        if name in ("factorial", "factorial2", "binomial", "gcd", "lcm"):
            return self._counting(name, arguments)
        return self._transcendental(name, first)

    def _transcendental(self, name: str, argument: Value) -> Value:
        near = self.inexact(argument)
        if near:
            self._magnify(min(0, self.mp.mag(near)) if name in _LOGARITHMS else self.mp.mag(near))
            if self.mp.mag(near) < -deepest(self.bits) and name not in _LOGARITHMS:
                self._lose(self.bits)  # mpmath would raise its own precision to match, without limit
        if name in ("sin", "cos") and abs(near.imag) > 2**20:
            raise TooLargeError
        self._spend_on_series()
        if name in ("arcsin", "arccos") and self.equal(near**2, 1):
            near = self.mp.sign(near)  # they are steep there, and would enlarge the noise
        result = getattr(self.mp, _MPMATH_NAMES.get(name, name))(near)
        if not self.mp.isfinite(result):
            raise UndefinedError
        is_small_for_small = near and name in ("sin", "arcsin", "arctan")
        result = self._cancelled(result, min(0, self.mp.mag(near)) if is_small_for_small else 0)
        return self._noting_complex(result, argument)

    def _floor(self, value: Value) -> int:
        if isinstance(value, EXACT):
            return math.floor(value)
        self._magnify(self.mp.mag(self.real(value)))
        nearest = int(self.mp.nint(value))
        return nearest if self.equal(value, nearest) else int(self.mp.floor(value))

    def _counting(self, name: str, arguments: Sequence[Value]) -> Value:
        whole = [self._floor(argument) for argument in arguments]
        is_whole = list(map(self.equal, whole, arguments))
        n, k = whole[0], whole[-1]
        if (
            name == "binomial"
            and len(whole) == 2
            and is_whole[1]
            and (n < 0 or not is_whole[0])
            and 0 <= k < 99
        ):
            return self._product(
                [*(self.sum([arguments[0], -i]) for i in range(k)), Fraction(1, math.factorial(k))]
            )
        if not all(is_whole) or (name == "binomial" and (len(whole) != 2 or n < 0)):
            raise OutOfReachError
        if name in ("gcd", "lcm"):
            for other in whole[1:]:
                n = self._kept(math.gcd(n, other) if name == "gcd" else math.lcm(n, other))
            return n
        if n < 0:
            raise UndefinedError
        factors = max(0, min(k, n - k)) if name == "binomial" else n
        if factors > _MAX_FACTORIAL or factors * n.bit_length() > _MAX_EXACT_BITS:
            raise TooLargeError
        self.budget.spend(factors)
        if name == "binomial":
            return self._kept(math.comb(n, k)) if k >= 0 else 0
        return self._kept(math.factorial(n) if name == "factorial" else math.prod(range(n, 0, -2)))


def _height(value: int | Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _exact_root(value: int | Fraction, index: int) -> int | Fraction | None:
    if index == 1:
        return value
    if value < 0 or index > 64 or _height(value) > 1_000:
        return None
    roots = []
    for whole in (value.denominator, value.numerator):
        roots.append(math.isqrt(whole) if index == 2 else round(whole ** (1 / index)))
        if roots[-1] ** index != whole:
            return None
    return roots[1] if roots[0] == 1 else Fraction(roots[1], roots[0])
