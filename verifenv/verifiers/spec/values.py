"""What a specification computes with: formulas that carry a dimension, and lists of them."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeAlias

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers.math.arithmetic import EXACT, Evaluation
from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.tree import ONE, ZERO, Node, TooLargeError, children, number, variables
from verifenv.verifiers.quantity.conversion import Dimension, product_dimension

MAX_NODES, MAX_ITEMS = 5_000, 64
_MAX_DETERMINANT = 5
UNITLESS: Dimension = frozenset()


class VerdictError(Exception):
    """It carries a result that ends the check."""


def misfit() -> VerdictError:
    return VerdictError(rejected("shape_mismatch"))


def wrong_dimension() -> VerdictError:
    return VerdictError(rejected("wrong_dimension"))


def undecided(result: Result | None = None) -> VerdictError:
    return VerdictError(result if result and result.category == "resource_limit" else abstain("undecided"))


class Scalar(NamedTuple):
    node: Node  # in SI units
    dimension: Dimension = UNITLESS


Value: TypeAlias = Scalar | list["Value"]


def bounded(node: Node) -> Node:
    """Parts may be shared, so that a few lines could describe more than memory holds."""
    parts = [node]
    for part in parts:
        parts += children(part)
        if len(parts) > MAX_NODES:
            raise TooLargeError
    return node


def scalar(value: Value) -> Scalar:
    if not isinstance(value, Scalar):
        raise misfit()
    return value


def items(value: Value) -> list[Value]:
    if isinstance(value, Scalar):
        raise misfit()
    return value


def leaves(value: Value) -> list[Scalar]:
    return [value] if isinstance(value, Scalar) else [leaf for item in value for leaf in leaves(item)]


def listed(values: Sequence[Value]) -> list[Value]:
    if sum(len(leaves(value)) for value in values) > MAX_ITEMS:
        raise TooLargeError
    return list(values)


def each(function: Callable[..., Scalar], *values: Value) -> Value:
    """Item by item. A single value goes with every item of a list."""
    if not (lengths := {len(value) for value in values if isinstance(value, list)}):
        result = function(*values)
        return result._replace(node=bounded(result.node))
    if len(lengths) > 1:
        raise misfit()
    rows = ([v[index] if isinstance(v, list) else v for v in values] for index in range(lengths.pop()))
    return listed([each(function, *row) for row in rows])


def shared_dimension(a: Scalar, b: Scalar) -> Dimension:
    """A bare 0 has any dimension."""
    dimensions = {value.dimension for value in (a, b) if value != Scalar(ZERO)}
    if len(dimensions) > 1:
        raise wrong_dimension()
    return next(iter(dimensions), UNITLESS)


def unitless(value: Scalar) -> Node:
    if value.dimension:
        raise wrong_dimension()
    return value.node


def rational(node: Node) -> Fraction | None:
    if variables(node):
        return None
    value = Decider().evaluated(lambda at: at.value(node))
    return Fraction(value) if isinstance(value, EXACT) else None


def nearest_whole(node: Node) -> int | None:
    """None if it is not a whole number, as √2² is."""
    if variables(node):
        return None

    def find(at: Evaluation) -> int | None:
        if isinstance(value := at.value(node), EXACT):
            return int(value) if value == int(value) else None
        if at.mp.mag(value) > at.bits // 4:  # its last digits are not known
            raise TooLargeError
        nearest = int(at.mp.nint(value.real))
        return nearest if at.equal(value, nearest) else None

    return Decider().evaluated(find)


def whole(value: Value) -> int:
    if (found := nearest_whole(unitless(scalar(value)))) is None:
        raise VerdictError(rejected("requirement_failed"))
    return found


def add(a: Scalar, b: Scalar) -> Scalar:
    return Scalar(("add", a.node, b.node), shared_dimension(a, b))


def negative(a: Scalar) -> Scalar:
    return a if a.node == ZERO else a._replace(node=("neg", a.node))


def multiply(a: Scalar, b: Scalar) -> Scalar:
    return Scalar(("mul", a.node, b.node), product_dimension([a.dimension, b.dimension], [1, 1]))


def divide(a: Scalar, b: Scalar) -> Scalar:
    return Scalar(("mul", a.node, ("inv", b.node)), product_dimension([a.dimension, b.dimension], [1, -1]))


def power(base: Scalar, exponent: Scalar) -> Scalar:
    node = ("pow", base.node, unitless(exponent))
    if not base.dimension:
        return Scalar(node)
    if (fraction := rational(exponent.node)) is None:
        raise wrong_dimension()
    return Scalar(node, product_dimension([base.dimension], [fraction]))


def total(value: Value) -> Value:
    return reduce(lambda a, b: each(add, a, b), items(value))


def is_matrix(value: Value) -> bool:
    return isinstance(value, list) and isinstance(value[0], list)


def product(a: Value, b: Value) -> Value:
    """A matrix times a matrix or a list is their matrix product. All else goes item by item."""
    if isinstance(a, Scalar) or isinstance(b, Scalar) or not (is_matrix(a) or is_matrix(b)):
        return each(multiply, a, b)
    if not is_matrix(a):
        return product(transpose(b), a)
    if is_matrix(b):
        return listed([product(row, b) for row in a])
    return [total(each(multiply, items(row), b)) for row in a]


def transpose(value: Value) -> Value:
    rows = [[scalar(entry) for entry in items(row)] for row in items(value)]
    if len(set(map(len, rows))) > 1:
        raise misfit()
    return [list(column) for column in zip(*rows, strict=True)]


def determinant(value: Value) -> Value:
    rows = [items(row) for row in items(transpose(value))]
    if len(rows) != len(rows[0]):
        raise misfit()
    if len(rows) > _MAX_DETERMINANT:
        raise TooLargeError
    if len(rows) == 1:
        return rows[0][0]
    minors = (
        determinant([row[:column] + row[column + 1 :] for row in rows[1:]]) for column in range(len(rows))
    )
    terms = [each(multiply, entry, minor) for entry, minor in zip(rows[0], minors, strict=True)]
    return total([each(negative, term) if index % 2 else term for index, term in enumerate(terms)])


def identity(value: Value) -> Value:
    if not 0 < (size := whole(value)) ** 2 <= MAX_ITEMS or size < 0:
        raise TooLargeError
    return [[Scalar(ONE if row == column else ZERO) for column in range(size)] for row in range(size)]


def constant(value: int | Fraction) -> Scalar:
    return Scalar(number(int(value) if value == int(value) else value))
