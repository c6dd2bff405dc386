"""Tell from a formula's tree whether it is expanded, factored, or a fraction in lowest terms."""

import ast
import math

from verifenv.envs.frontier.hidden.formulas import multiplied_out


def is_expanded(tree: ast.expr) -> bool:
    """Return whether it is a sum in which each term has a power of x to itself."""
    powers = []
    for term in _parts(tree, ast.Add, ast.Sub):
        has_sum = any(_is(node, ast.Add, ast.Sub) for node in ast.walk(term))
        polynomial = multiplied_out(term).as_polynomial()
        if has_sum or not polynomial:
            return False
        powers.append(len(polynomial))
    return len(set(powers)) == len(powers)


def is_factored(tree: ast.expr) -> bool:
    """Return whether it is a product of linear factors, as each of the Frontier's polynomials can be."""
    for factor in _parts(tree, ast.Mult):
        polynomial = multiplied_out(factor).as_polynomial()
        if polynomial is None or len(polynomial) > 2 or not is_expanded(factor):
            return False
    return True


def is_lowest_fraction(tree: ast.expr) -> bool:
    """Return whether it is one whole number over another, with no common factor."""
    match tree:
        case ast.BinOp(ast.Constant(value=int() as top), ast.Div(), ast.Constant(value=int() as bottom)):
            return math.gcd(top, bottom) == 1
    return False


def _is(node: ast.AST, *operators: type[ast.operator]) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def _parts(tree: ast.expr, *operators: type[ast.operator]) -> list[ast.expr]:
    """Return the terms of a sum or the factors of a product, without their signs."""
    if isinstance(tree, ast.UnaryOp) and ast.Mult in operators:
        return _parts(tree.operand, *operators)
    if isinstance(tree, ast.BinOp) and _is(tree, *operators):
        return _parts(tree.left, *operators) + _parts(tree.right, *operators)
    return [tree]
