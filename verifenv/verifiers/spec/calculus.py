"""Differentiate a tree, and tell whether it is smooth."""

from collections.abc import Callable
from fractions import Fraction

from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.shapes import definition
from verifenv.verifiers.math.tree import (
    ONE,
    ZERO,
    E,
    Node,
    UnreadableError,
    children,
    difference,
    number,
    quotient,
    variables,
)
from verifenv.verifiers.spec.values import bounded

_TWO = number(2)
_MINUS_HALF = number(Fraction(-1, 2))
_DERIVATIVES: dict[str, Callable[[Node], Node]] = {
    "sin": lambda u: ("call", "cos", u),
    "cos": lambda u: ("neg", ("call", "sin", u)),
    "arctan": lambda u: ("inv", ("add", ONE, ("pow", u, _TWO))),
    "arcsin": lambda u: ("pow", difference(ONE, ("pow", u, _TWO)), _MINUS_HALF),
    "arccos": lambda u: ("neg", ("pow", difference(ONE, ("pow", u, _TWO)), _MINUS_HALF)),
}


def derivative(node: Node, name: str) -> Node:
    """Return the derivative with respect to the variable `name`.

    Steps and corners are refused: their derivative is 0 almost everywhere, so they could hide anything.
    """
    if name not in variables(node):
        return ZERO
    return bounded(_by_rule(node, name))


def _by_rule(node: Node, name: str) -> Node:
    kind, *parts = node
    if kind == "sym":
        return ONE
    if kind in ("add", "neg", "percent", "degrees"):
        return (kind, *(derivative(part, name) for part in parts))
    if kind == "mul":
        varying = [index for index, part in enumerate(parts) if name in variables(part)]
        return ("add", *(("mul", *parts[:i], derivative(parts[i], name), *parts[i + 1 :]) for i in varying))
    if kind == "inv":
        return ("neg", quotient(derivative(parts[0], name), ("pow", parts[0], _TWO)))
    if kind == "pow":
        return _of_power(node, name)
    if kind != "call" or len(parts) != 2:
        raise UnreadableError
    function, inner = parts
    if function in ("ln", "loge"):
        inner = inner[2] if inner[:2] == ("call", "abs") else inner
        return quotient(derivative(inner, name), inner)
    if function in _DERIVATIVES:
        return ("mul", _DERIVATIVES[function](inner), derivative(inner, name))
    defined = definition(function, inner)
    if defined is None:
        raise UnreadableError
    return derivative(defined, name)


def _of_power(node: Node, name: str) -> Node:
    _, base, exponent = node
    if name not in variables(exponent):
        if exponent == ZERO:
            return ZERO
        lower = number(exponent[1] - 1) if exponent[0] == "num" else difference(exponent, ONE)
        return ("mul", exponent, ("pow", base, lower), derivative(base, name))
    logarithm = exponent if base == E else ("mul", exponent, ("call", "ln", base))
    return ("mul", node, derivative(logarithm, name))


def is_smooth(node: Node) -> bool:
    """Return whether it is made of polynomials, exponentials, sines and cosines, so has no step or pole."""
    kind = node[0]
    if kind == "sym" or not variables(node):
        return True
    if kind == "pow" and not variables(node[1]):
        return Decider().sign(node[1], ZERO) != 0 and is_smooth(node[2])
    if kind == "pow":
        return node[2][0] == "num" and isinstance(node[2][1], int) and is_smooth(node[1])
    if kind == "inv":  # only an exponential is never 0
        return node[1][0] == "pow" and not variables(node[1][1]) and is_smooth(node[1])
    is_safe = kind in ("add", "mul", "neg") or (kind == "call" and node[1] in ("sin", "cos", "sinh", "cosh"))
    return is_safe and all(map(is_smooth, children(node)))
