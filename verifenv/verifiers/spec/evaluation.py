"""Work out a specification's expressions, and decide its requirements."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.tree import ONE, PI, E, Node, difference, substituted, variables
from verifenv.verifiers.spec import values
from verifenv.verifiers.spec.calculus import derivative, is_smooth
from verifenv.verifiers.spec.reading import literal
from verifenv.verifiers.spec.syntax import Expression, Require
from verifenv.verifiers.spec.values import Scalar, Value


def _call(name: str) -> Callable[[Scalar], Scalar]:
    return lambda a: Scalar(("call", name, values.unitless(a)))


def _remainder(a: Scalar, b: Scalar) -> Scalar:
    modulus = values.whole(b)
    if modulus == 0:
        raise values.undecided()
    return values.constant(values.whole(a) % modulus)


def _item(sequence: Value, place: Value) -> Value:
    index = values.whole(place)
    items = values.items(sequence)
    if not 1 <= index <= len(items):
        raise values.shape_mismatch()
    return items[index - 1]


_ITEM_BY_ITEM: dict[str, Callable[..., Scalar]] = {
    "+": values.add,
    "-": lambda a, b: values.add(a, values.negative(b)),
    "/": values.divide,
    "^": values.power,
    "negative": values.negative,
    "sqrt": lambda a: values.power(a, values.constant(Fraction(1, 2))),
    "exp": lambda a: values.power(Scalar(E), a),
    "abs": lambda a: a._replace(node=("call", "abs", a.node)),
    **{name: _call(name) for name in ("ln", "sin", "cos", "tan")},
    "mod": _remainder,
    "gcd": lambda a, b: values.constant(math.gcd(values.whole(a), values.whole(b))),
    "derivative": lambda a, x: a._replace(node=derivative(a.node, x.node[1])),
    "at": lambda a, x, value: a._replace(node=substituted(a.node, {x.node: values.unitless(value)})),
}
_ON_WHOLE_VALUES: dict[str, Callable[..., Value]] = {
    "*": values.product,
    "list": lambda *items: values.listed(items),
    "index": _item,
    "sum": values.total,
    "length": lambda a: values.constant(len(values.items(a))),
    "transpose": values.transpose,
    "det": values.determinant,
    "identity": values.identity,
}


def evaluate(expression: Expression, names: Mapping[str, Value]) -> Value:
    """Return the value of an expression, given the values of its names."""
    kind = expression[0]
    if kind == "number":
        return values.constant(expression[1])
    if kind in ("quantity", "change"):
        return literal(expression[1], is_change=kind == "change")
    if kind == "name":
        return Scalar(PI) if expression[1] == "pi" else names[expression[1]]
    operands = [evaluate(part, names) for part in expression[1:]]
    if kind == "^" and values.is_matrix(operands[0]):
        raise values.shape_mismatch()  # it would be taken for the matrix product
    return (
        _ON_WHOLE_VALUES[kind](*operands)
        if kind in _ON_WHOLE_VALUES
        else values.each(_ITEM_BY_ITEM[kind], *operands)
    )


def holds(step: Require, names: Mapping[str, Value]) -> bool:
    """Return whether a requirement is met. Raise `VerdictError` where that cannot be decided."""
    sides = [evaluate(side, names) for side in step.sides]
    for leaf in (leaf for side in sides for leaf in values.leaves(side)):
        require_a_value(leaf.node)
    if step.test == "integer":
        return all(
            values.nearest_whole(values.unitless(leaf)) is not None for leaf in values.leaves(sides[0])
        )
    if step.test == "smooth":
        if not all(is_smooth(leaf.node) for leaf in values.leaves(sides[0])):
            raise values.undecided()  # it may be smooth all the same
        return True
    if step.test == "unitless":
        return not any(leaf.dimension for leaf in values.leaves(sides[0]))
    within = None if step.within is None else values.scalar(evaluate(step.within, names))
    pairs = _paired(sides[0], sides[1])
    for left, right in pairs:
        values.shared_dimension(left, right)
    if step.test in ("==", "!="):
        equal = all(_equal(left, right, within, step.relative) for left, right in pairs)
        return equal == (step.test == "==")
    signs = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}[step.test]
    return all(_sign(left.node, right.node) in signs for left, right in pairs)


def _paired(left: Value, right: Value) -> list[tuple[Scalar, Scalar]]:
    """Pair the items of two lists of one shape. A single value goes with every item of a list."""
    if isinstance(left, Scalar) or isinstance(right, Scalar):
        return [(a, b) for a in values.leaves(left) for b in values.leaves(right)]
    if len(left) != len(right) or any(type(a) is not type(b) for a, b in zip(left, right, strict=True)):
        raise values.shape_mismatch()
    return [pair for a, b in zip(left, right, strict=True) for pair in _paired(a, b)]


def require_a_value(node: Node) -> None:
    """Raise unless a formula has a value. Otherwise 1/0 would equal itself, and differ from all else."""
    if variables(node):
        result = Decider().same(("add", node, ONE), ("add", ONE, node))
        if result.reason != "numerically_equal":
            raise values.undecided(result)
    else:
        Decider().evaluated(lambda at: at.value(node))


def _equal(left: Scalar, right: Scalar, within: Scalar | None, relative: bool) -> bool:
    if within is None:
        result = Decider().same(left.node, right.node)
        if result.verdict == "abstain":
            raise values.undecided(result)
        return result.verdict == "accepted"
    allowed = within.node
    if relative:
        allowed = ("mul", ("percent", values.unitless(within)), ("call", "abs", right.node))
    else:
        values.shared_dimension(within, left)
    return _sign(("call", "abs", difference(left.node, right.node)), allowed) <= 0


def _sign(a: Node, b: Node) -> int:
    if variables(a) or variables(b):
        raise values.undecided()
    return Decider().sign(a, b)
