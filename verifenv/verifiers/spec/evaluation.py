"""Work out a specification's expressions, and decide its requirements."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.tree import ONE, PI, E, Node, difference, substituted, variables
from verifenv.verifiers.spec import values as v
from verifenv.verifiers.spec.calculus import derivative, is_smooth
from verifenv.verifiers.spec.reading import literal
from verifenv.verifiers.spec.syntax import Expression, Require
from verifenv.verifiers.spec.values import Scalar, Value


def _call(name: str) -> Callable[[Scalar], Scalar]:
    return lambda a: Scalar(("call", name, v.unitless(a)))


def _remainder(a: Scalar, b: Scalar) -> Scalar:
    if not (modulus := v.whole(b)):
        raise v.undecided()
    return v.constant(v.whole(a) % modulus)


def _item(values: Value, place: Value) -> Value:
    if not 1 <= (index := v.whole(place)) <= len(v.items(values)):
        raise v.misfit()
    return v.items(values)[index - 1]


_ITEM_BY_ITEM: dict[str, Callable[..., Scalar]] = {
    "+": v.add,
    "-": lambda a, b: v.add(a, v.negative(b)),
    "/": v.divide,
    "^": v.power,
    "negative": v.negative,
    "sqrt": lambda a: v.power(a, v.constant(Fraction(1, 2))),
    "exp": lambda a: v.power(Scalar(E), a),
    "abs": lambda a: a._replace(node=("call", "abs", a.node)),
    **{name: _call(name) for name in ("ln", "sin", "cos", "tan")},
    "mod": _remainder,
    "gcd": lambda a, b: v.constant(math.gcd(v.whole(a), v.whole(b))),
    "derivative": lambda a, x: a._replace(node=derivative(a.node, x.node[1])),
    "at": lambda a, x, value: a._replace(node=substituted(a.node, {x.node: v.unitless(value)})),
}
_WHOLE: dict[str, Callable[..., Value]] = {
    "*": v.product,
    "list": lambda *items: v.listed(items),
    "index": _item,
    "sum": v.total,
    "length": lambda a: v.constant(len(v.items(a))),
    "transpose": v.transpose,
    "det": v.determinant,
    "identity": v.identity,
}


def evaluate(expression: Expression, names: Mapping[str, Value]) -> Value:
    kind = expression[0]
    if kind == "number":
        return v.constant(expression[1])
    if kind in ("quantity", "change"):
        return literal(expression[1], is_change=kind == "change")
    if kind == "name":
        return Scalar(PI) if expression[1] == "pi" else names[expression[1]]
    operands = [evaluate(part, names) for part in expression[1:]]
    if kind == "^" and v.is_matrix(operands[0]):
        raise v.misfit()  # it would be taken for the matrix product
    return _WHOLE[kind](*operands) if kind in _WHOLE else v.each(_ITEM_BY_ITEM[kind], *operands)


def holds(step: Require, names: Mapping[str, Value]) -> bool:
    sides = [evaluate(side, names) for side in step.sides]
    for leaf in (leaf for side in sides for leaf in v.leaves(side)):
        require_a_value(leaf.node)
    if step.test == "integer":
        return all(v.nearest_whole(v.unitless(leaf)) is not None for leaf in v.leaves(sides[0]))
    if step.test == "smooth":
        if not all(is_smooth(leaf.node) for leaf in v.leaves(sides[0])):
            raise v.undecided()  # it may be smooth all the same
        return True
    if step.test == "unitless":
        return not any(leaf.dimension for leaf in v.leaves(sides[0]))
    within = None if step.within is None else v.scalar(evaluate(step.within, names))
    pairs = _paired(sides[0], sides[1])
    for left, right in pairs:
        v.shared_dimension(left, right)
    if step.test in ("==", "!="):
        equal = all(_equal(left, right, within, step.relative) for left, right in pairs)
        return equal == (step.test == "==")
    signs = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}[step.test]
    return all(_sign(left.node, right.node) in signs for left, right in pairs)


def _paired(left: Value, right: Value) -> list[tuple[Scalar, Scalar]]:
    """A single value goes with every item of a list. Two lists must have one shape."""
    if isinstance(left, Scalar) or isinstance(right, Scalar):
        return [(a, b) for a in v.leaves(left) for b in v.leaves(right)]
    if len(left) != len(right) or any(type(a) is not type(b) for a, b in zip(left, right, strict=True)):
        raise v.misfit()
    return [pair for a, b in zip(left, right, strict=True) for pair in _paired(a, b)]


def require_a_value(node: Node) -> None:
    """Or 1/0 would equal itself, and differ from everything else."""
    if variables(node):
        result = Decider().same(("add", node, ONE), ("add", ONE, node))
        if result.reason != "numerically_equal":
            raise v.undecided(result)
    else:
        Decider().evaluated(lambda at: at.value(node))


def _equal(left: Scalar, right: Scalar, within: Scalar | None, relative: bool) -> bool:
    if within is None:
        result = Decider().same(left.node, right.node)
        if result.verdict == "abstain":
            raise v.undecided(result)
        return result.verdict == "accepted"
    allowed = within.node
    if relative:
        allowed = ("mul", ("percent", v.unitless(within)), ("call", "abs", right.node))
    else:
        v.shared_dimension(within, left)
    return _sign(("call", "abs", difference(left.node, right.node)), allowed) <= 0


def _sign(a: Node, b: Node) -> int:
    if variables(a) or variables(b):
        raise v.undecided()
    return Decider().sign(a, b)
