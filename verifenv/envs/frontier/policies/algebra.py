"""Answer a maths question with SymPy. A hasty attempt makes the slips that students make."""

from typing import Any

import sympy

from verifenv.verifiers.math.grammar import parse
from verifenv.verifiers.math.sympy_worker import expression
from verifenv.verifiers.math.tokens import tokenize

_X = sympy.Symbol("x", real=True)
_REWRITES = {"Factor": sympy.factor, "Simplify": sympy.cancel, "Write": sympy.together}


def solve(question: str, reason: str | None) -> str:
    """Return an answer. The reason of the last rejection, if there was one, cures one slip."""
    verb = question.split()[0]
    formula = question.split("$")[1]
    tree = parse(tokenize(formula))
    if tree[0] == "rel":
        return _solutions(expression(sympy, tree[2]) - expression(sympy, tree[3]), tree[1][0], reason)
    given = expression(sympy, tree)
    if verb in _REWRITES:
        return _written(_REWRITES[verb](given)) if reason == "wrong_form" else formula
    if verb == "Expand":
        if given.is_Pow and reason != "counter_example":
            return _written(sum(term**given.exp for term in given.base.args))
        return _written(sympy.expand(given))
    if verb == "Invert":
        slope, intercept = sympy.Poly(given, _X).all_coeffs()
        return _written((_X - intercept) / slope)
    if verb == "Minimise":
        return _solutions(given.diff(_X), "=", reason)
    polynomial = sympy.Poly(given, _X)
    result = polynomial.diff() if verb == "Differentiate" else polynomial.integrate()
    return _written(result.as_expr())


def _solutions(left: Any, sign: str, reason: str | None) -> str:
    polynomial = sympy.Poly(left, _X)
    roots = sorted(polynomial.ground_roots(), reverse=True)
    if sign != "=":
        # In haste it forgets that dividing by a negative number turns the sign round.
        if polynomial.LC() < 0 and reason == "value_mismatch":
            sign = sign.translate(str.maketrans("<>", "><"))
        return f"x {sign} {roots[0]}"
    if reason != "shape_mismatch":  # in haste it gives one root alone
        roots = roots[:1]
    return " or ".join(f"x = {root}" for root in roots)


def _written(value: Any) -> str:
    return str(value).replace("**", "^")
