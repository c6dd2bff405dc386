"""Build the nodes whose meaning depends on what they hold: brackets, tables, and arithmetic on them."""

from collections.abc import Sequence
from itertools import product as cartesian_product

from verifenv.verifiers.math.tree import (
    ONE,
    TEN,
    E,
    Node,
    TooLargeError,
    UnreadableError,
    children,
    difference,
    number,
    quotient,
    rebuilt,
    walk,
)

_ARRAYS = ("matrix", "bracket")
_MATRICES = frozenset({"matrix", "pmatrix", "bmatrix", "smallmatrix", "array"})
_SEVERAL_ARGUMENTS = frozenset({"max", "min", "gcd", "lcm", "binomial"})
_RECIPROCALS = {"sec": "cos", "csc": "sin", "sech": "cosh", "csch": "sinh"}
_QUOTIENTS = {
    "tan": ("sin", "cos"),
    "cot": ("cos", "sin"),
    "tanh": ("sinh", "cosh"),
    "coth": ("cosh", "sinh"),
}
_MAX_SIGNS = 4
_MAX_ENTRIES = 400


def bracketed(brackets: str, inner: Node) -> Node:
    """Return what a pair of `brackets` makes of its contents: a group, a tuple, an interval or a matrix."""
    if inner[0] != "list":
        if brackets not in ("()", "[]"):
            raise UnreadableError
        return inner
    items = inner[2:]
    if inner[1] == "or" or all(item[0] == "rel" and item[1] != ("=",) for item in items):
        return inner
    if brackets == "[]" and all(item[:2] == ("bracket", "[]") for item in items):
        return table("matrix", [item[2:] for item in items])
    return ("bracket", brackets, *items)


def table(name: str, rows: Sequence[Sequence[Node]]) -> Node:
    """Return what the environment `name` makes of its rows: a system, cases or a matrix."""
    entries = [entry for row in rows for entry in row]
    if len({len(row) for row in rows}) != 1:
        raise UnreadableError
    if len(rows[0]) == 1 and all(entry[0] == "rel" for entry in entries):
        return entries[0] if len(entries) == 1 else ("list", "and", *entries)
    if len(rows[0]) == 2 and all(row[1][0] == "rel" for row in rows):  # a function, piece by piece
        return ("set", *(("bracket", "⟨⟩", *row) for row in rows))
    if name not in _MATRICES:
        raise UnreadableError
    return ("matrix", len(rows[0]), *entries)


def with_sign(sign: str, node: Node) -> Node:
    """Put "neg", "pm" or "mp" before a value, or before each entry of an array."""
    if node[0] in _ARRAYS:
        return rebuilt(node, [(sign, entry) for entry in children(node)])
    return (sign, node)


def total(terms: Sequence[Node]) -> Node:
    """Return a sum. Arrays add entry by entry, and subtracting a set takes its items away."""
    first = terms[0]
    if first[0] in _ARRAYS and all(term[:2] == first[:2] and len(term) == len(first) for term in terms):
        return rebuilt(first, [("add", *entries) for entries in zip(*map(children, terms), strict=True)])
    if len(terms) == 2 and terms[1][0] == "neg" and terms[1][1][0] == "set":
        return ("minus", first, terms[1][1])
    return ("add", *terms)


def product(factors: Sequence[Node]) -> Node:
    """Return a product. Scalars before an array multiply each of its entries."""
    *scalars, last = factors
    if last[0] not in _ARRAYS:
        return ("mul", *factors)
    # Each entry gets a copy of the scalars, which nesting could make exponential.
    if len(last) * sum(len(walk(factor)) for factor in factors) > 10 * _MAX_ENTRIES:
        raise TooLargeError
    return rebuilt(last, [("mul", *scalars, entry) for entry in children(last)])


def power(base: Node, exponent: Node) -> Node:
    """Return a power, or the transpose of an array that is raised to T."""
    if base[0] not in _ARRAYS or exponent not in (("sym", "T"), ("sym", "t")):
        return ("pow", base, exponent)
    if base[0] == "bracket":
        return ("matrix", 1, *base[2:])
    _, columns, *entries = base
    return ("matrix", len(entries) // columns, *(e for i in range(columns) for e in entries[i::columns]))


def call(name: str, argument: Node, base: Node | None = None) -> Node:
    """Return a function's call, in terms of the few functions that the arithmetic knows."""
    arguments = children(argument) if argument[0] in ("bracket", "set") else (argument,)
    if name == "log" and len(arguments) == 2:
        argument, base = arguments
    elif not name or not arguments or (len(arguments) > 1) != (name in _SEVERAL_ARGUMENTS):
        raise UnreadableError
    if base is not None or name == "lg":
        return quotient(("call", "loge", argument), ("call", "loge", base or TEN))  # not written as "ln"
    if name == "exp":
        return ("pow", E, argument)
    return ("call", name, *arguments)


def definition(name: str, argument: Node) -> Node | None:
    """Return a function's value in terms of simpler functions, or None if it has no such definition.

    Hyperbolic functions go through exponentials, so that tanh(1000) is seen to fall short of 1.
    """
    if name in _RECIPROCALS:
        return ("inv", ("call", _RECIPROCALS[name], argument))
    if name in _QUOTIENTS:
        top, bottom = _QUOTIENTS[name]
        return quotient(("call", top, argument), ("call", bottom, argument))
    if name in ("sinh", "cosh"):
        up = ("pow", E, argument)
        down = ("pow", E, ("neg", argument))
        return quotient(difference(up, down) if name == "sinh" else ("add", up, down), number(2))
    return ("call", "arctan", quotient(ONE, argument)) if name == "arccot" else None


def with_both_signs(node: Node) -> Node:
    """Write ± out as two items. Signs vary on their own, unless a ∓ ties them together."""
    if node[0] in ("list", "set"):
        items = [variant for item in children(node) for variant in _variants(item)]
        return rebuilt(node, items)
    if node[0] == "rel" and node[1] == ("in",):
        return (*node[:3], with_both_signs(node[3]))
    variants = _variants(node)
    return variants[0] if len(variants) == 1 else ("list", "and", *variants)


def _variants(node: Node) -> list[Node]:
    signs = [part[0] for part in walk(node) if part[0] in ("pm", "mp")]
    if len(signs) > _MAX_SIGNS:
        raise TooLargeError
    if not signs:
        return [node]
    choices = cartesian_product((True, False), repeat=len(signs))
    # In "x = ±√4 = ±2" they are the same sign, too.
    tied = "mp" in signs or (node[0] == "rel" and len(node) > 4)
    return [_with_signs_chosen(node, list(choice)) for choice in choices if not tied or len(set(choice)) == 1]


def _with_signs_chosen(node: Node, choice: list[bool]) -> Node:
    parts = [_with_signs_chosen(part, choice) for part in children(node)]
    if node[0] in ("pm", "mp"):
        takes_upper_sign = choice.pop()
        is_plus = takes_upper_sign if node[0] == "pm" else not takes_upper_sign
        return parts[0] if is_plus else ("neg", parts[0])
    return rebuilt(node, parts)
