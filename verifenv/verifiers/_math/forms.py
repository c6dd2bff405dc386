"""The forms that a task may ask for, so that handing the question back does not answer it."""

import math
from collections.abc import Callable

from verifenv.verifiers._math.tree import VALUES, Node, children, variables


def has_form(form: str, answer: Node, reference: Node) -> bool:
    if answer[0] not in VALUES:
        parts = children(answer)[-1:] if answer[0] == "rel" else children(answer)
        return all(has_form(form, part, reference) for part in parts)
    return FORMS[form](answer, reference)


def _unsigned(node: Node) -> Node:
    return _unsigned(node[1]) if node[0] == "neg" else node


def _factors(node: Node) -> list[Node]:
    node = _unsigned(node)
    return [part for factor in node[1:] for part in _factors(factor)] if node[0] == "mul" else [node]


def _is_number(node: Node) -> bool:
    """A decimal, or a fraction in lowest terms."""
    factors = _factors(node)
    if len(factors) == 2 and factors[1][0] == "inv":
        top, bottom = factors[0], _unsigned(factors[1][1])
        whole = all(part[0] == "num" and isinstance(part[1], int) for part in (top, bottom))
        return whole and math.gcd(top[1], bottom[1]) == 1 and bottom[1] > 1
    return len(factors) == 1 and factors[0][0] == "num"


def _is_expanded(node: Node) -> bool:
    """A sum of monomials, no two of them alike."""
    monomials = []
    for term in node[1:] if node[0] == "add" else (node,):
        constants = [factor for factor in _factors(term) if not variables(factor)]
        powers = [_as_power(factor) for factor in _factors(term) if variables(factor)]
        if sum(factor[0] == "num" for factor in constants) > 1 or any(f[0] == "add" for f in constants):
            return False
        if any(base[0] != "sym" for base, _ in powers) or len(dict(powers)) < len(powers):
            return False
        if any(factor[0] == "pow" and factor[2][0] == "num" for factor in constants):
            return False
        monomials.append(frozenset(powers))
    return len(set(monomials)) == len(monomials)


def _as_power(factor: Node) -> tuple[Node, int]:
    if factor[0] == "pow" and factor[2][0] == "num" and isinstance(factor[2][1], int):
        return factor[1], factor[2][1]
    return factor, 1


def _count_factors(node: Node) -> int:
    if node[0] not in VALUES:
        return _count_factors(node[-1]) if children(node) else 0
    return sum(_as_power(factor)[1] for factor in _factors(node) if variables(factor))


def _is_factored(node: Node, reference: Node) -> bool:
    """As many factors as the reference has, each of them a polynomial that is written out."""
    bases = [_as_power(factor)[0] for factor in _factors(node) if variables(factor)]
    proper = all(
        _is_expanded(base)
        and not any(term[0] == "num" and not term[1] for t in children(base) for term in _factors(t))
        for base in bases
    )
    return proper and _count_factors(node) >= _count_factors(reference)


FORMS: dict[str, Callable[[Node, Node], bool]] = {
    "number": lambda answer, _: _is_number(answer),
    "expanded": lambda answer, _: _is_expanded(answer),
    "factored": _is_factored,
}
