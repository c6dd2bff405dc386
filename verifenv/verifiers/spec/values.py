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

MAX_NODES = 5_000
MAX_ITEMS = 64
_MAX_DETERMINANT = 5
UNITLESS: Dimension = frozenset()


class VerdictError(Exception):
    """Ends the check with the `Result` that is its argument."""


def shape_mismatch() -> VerdictError:
    """Return the error for a value of the wrong shape, such as a list where a number is needed."""
    return VerdictError(rejected("shape_mismatch"))


def wrong_dimension() -> VerdictError:
    """Return the error for a value that measures the wrong thing."""
    return VerdictError(rejected("wrong_dimension"))


def undecided(result: Result | None = None) -> VerdictError:
    """Return the error that abstains. It keeps `result` if that names a limit that was reached."""
    return VerdictError(result if result and result.category == "resource_limit" else abstain("undecided"))


class Scalar(NamedTuple):
    """One formula, with its dimension."""

    node: Node  # in SI units
    dimension: Dimension = UNITLESS


Value: TypeAlias = Scalar | list["Value"]


def bounded(node: Node) -> Node:
    """Return the node unless it is too large. With shared parts, a few lines can describe a huge tree."""
    parts = [node]
    for part in parts:
        parts += children(part)
        if len(parts) > MAX_NODES:
            raise TooLargeError
    return node


def scalar(value: Value) -> Scalar:
    """Return the value, which must not be a list."""
    if not isinstance(value, Scalar):
        raise shape_mismatch()
    return value


def items(value: Value) -> list[Value]:
    """Return the value's items. It must be a list."""
    if isinstance(value, Scalar):
        raise shape_mismatch()
    return value


def leaves(value: Value) -> list[Scalar]:
    """Return every scalar in a value, however deep its lists are."""
    if isinstance(value, Scalar):
        return [value]
    return [leaf for item in value for leaf in leaves(item)]


def listed(values: Sequence[Value]) -> list[Value]:
    """Return the values as a list, unless they hold too many scalars."""
    if sum(len(leaves(value)) for value in values) > MAX_ITEMS:
        raise TooLargeError
    return list(values)


def each(function: Callable[..., Scalar], *values: Value) -> Value:
    """Apply a function item by item. A single value goes with every item of a list."""
    lengths = {len(value) for value in values if isinstance(value, list)}
    if not lengths:
        result = function(*values)
        return result._replace(node=bounded(result.node))
    if len(lengths) > 1:
        raise shape_mismatch()
    length = lengths.pop()
    columns = [value if isinstance(value, list) else [value] * length for value in values]
    return listed([each(function, *row) for row in zip(*columns, strict=True)])


def shared_dimension(a: Scalar, b: Scalar) -> Dimension:
    """Return the dimension that two values must share. A bare 0 has any dimension."""
    dimensions = {value.dimension for value in (a, b) if value != Scalar(ZERO)}
    if len(dimensions) > 1:
        raise wrong_dimension()
    return next(iter(dimensions), UNITLESS)


def unitless(value: Scalar) -> Node:
    """Return the value's formula. It must have no dimension."""
    if value.dimension:
        raise wrong_dimension()
    return value.node


def rational(node: Node) -> Fraction | None:
    """Return a formula's exact value, or None if it has variables or is irrational."""
    if variables(node):
        return None
    value = Decider().evaluated(lambda at: at.value(node))
    return Fraction(value) if isinstance(value, EXACT) else None


def nearest_whole(node: Node) -> int | None:
    """Return the whole number that a formula such as √2² equals, or None if there is none."""
    if variables(node):
        return None

    def find(at: Evaluation) -> int | None:
        value = at.value(node)
        if isinstance(value, EXACT):
            return int(value) if value == int(value) else None
        if at.mp.mag(value) > at.bits // 4:  # its last digits are not known
            raise TooLargeError
        nearest = int(at.mp.nint(value.real))
        return nearest if at.equal(value, nearest) else None

    return Decider().evaluated(find)


def whole(value: Value) -> int:
    """Return the value as an integer. If it is not one, the requirement has failed."""
    found = nearest_whole(unitless(scalar(value)))
    if found is None:
        raise VerdictError(rejected("requirement_failed"))
    return found


def add(a: Scalar, b: Scalar) -> Scalar:
    """Return the sum of two values of one dimension."""
    return Scalar(("add", a.node, b.node), shared_dimension(a, b))


def negative(a: Scalar) -> Scalar:
    """Return the negative of a value. A bare 0 stays one, so that it still has any dimension."""
    return a if a.node == ZERO else a._replace(node=("neg", a.node))


def multiply(a: Scalar, b: Scalar) -> Scalar:
    """Return the product, with the product of the dimensions."""
    return Scalar(("mul", a.node, b.node), product_dimension([a.dimension, b.dimension], [1, 1]))


def divide(a: Scalar, b: Scalar) -> Scalar:
    """Return the quotient, with the quotient of the dimensions."""
    return Scalar(("mul", a.node, ("inv", b.node)), product_dimension([a.dimension, b.dimension], [1, -1]))


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """Return a power. A base with a dimension needs a rational exponent."""
    node = ("pow", base.node, unitless(exponent))
    if not base.dimension:
        return Scalar(node)
    fraction = rational(exponent.node)
    if fraction is None:
        raise wrong_dimension()
    return Scalar(node, product_dimension([base.dimension], [fraction]))


def total(value: Value) -> Value:
    """Return the sum of a list's items."""
    return reduce(lambda a, b: each(add, a, b), items(value))


def is_matrix(value: Value) -> bool:
    """Return whether the value is a list of lists."""
    return isinstance(value, list) and isinstance(value[0], list)


def product(a: Value, b: Value) -> Value:
    """Return the matrix product of a matrix and a matrix or list. Multiply all else item by item."""
    if isinstance(a, Scalar) or isinstance(b, Scalar) or not (is_matrix(a) or is_matrix(b)):
        return each(multiply, a, b)
    if not is_matrix(a):
        return product(transpose(b), a)
    if is_matrix(b):
        return listed([product(row, b) for row in a])
    return [total(each(multiply, items(row), b)) for row in a]


def transpose(value: Value) -> Value:
    """Return a matrix with its rows as columns."""
    rows = [[scalar(entry) for entry in items(row)] for row in items(value)]
    if len(set(map(len, rows))) > 1:
        raise shape_mismatch()
    return [list(column) for column in zip(*rows, strict=True)]


def determinant(value: Value) -> Value:
    """Return the determinant of a small square matrix, expanded along a row."""
    rows = [items(row) for row in items(transpose(value))]
    if len(rows) != len(rows[0]):
        raise shape_mismatch()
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
    """Return the identity matrix with `value` rows."""
    size = whole(value)
    if size <= 0 or size**2 > MAX_ITEMS:
        raise TooLargeError
    return [[Scalar(ONE if row == column else ZERO) for column in range(size)] for row in range(size)]


def constant(value: int | Fraction) -> Scalar:
    """Return an exact number with no dimension."""
    return Scalar(number(int(value) if value == int(value) else value))
