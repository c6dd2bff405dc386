"""A formula as nested tuples `(kind, *parts)`, which compare, hash and encode without any code of their own.

Values:
    ("num", value, figures)     `figures` is a decimal's digits as one number (0.250 has 250), else 0
    ("sym", name)  ("const", "pi" | "e" | "i" | "inf")
    ("add", *terms)  ("mul", *factors)  ("neg", x)  ("inv", x)  ("pow", base, exponent)
    ("call", name, *arguments)  a known function     ("apply", name, *arguments)  an unknown one
    ("percent", x)  ("degrees", x)  ("pm", x)  ("mp", x)

Structures:
    ("rel", operators, *sides)  ("list", "and" | "or", *items)  ("bracket", "(]", *items)  ("set", *items)
    ("union" | "meet" | "minus" | "ratio", *parts)  ("matrix", columns, *entries)
    ("based", digits, base)  ("word", text)  ("choice", letter)
    ("options", *answers)       what a sentence offers side by side, until they are found to agree
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

Node = tuple[Any, ...]

_LEAVES = frozenset({"num", "sym", "const", "based", "word", "choice"})
_LABELLED = frozenset({"call", "apply", "rel", "list", "bracket", "matrix"})
VALUES = frozenset("num sym const add mul neg inv pow call apply percent degrees pm mp".split())


class UnreadableError(Exception):
    """The text is outside the grammar."""


class TooLargeError(Exception):
    """The formula is beyond a limit of length, nesting or work."""


def number(value: int | Fraction) -> Node:
    return ("num", value, 0)


ZERO, ONE, TEN = number(0), number(1), number(10)
PI, E, INFINITY = ("const", "pi"), ("const", "e"), ("const", "inf")
EMPTY: Node = ("set",)
REALS: Node = ("bracket", "()", ("neg", INFINITY), INFINITY)


def quotient(top: Node, bottom: Node) -> Node:
    return ("mul", top, ("inv", bottom))


def difference(left: Node, right: Node) -> Node:
    return ("add", left, ("neg", right))


def children(node: Node) -> Sequence[Node]:
    return () if node[0] in _LEAVES else node[2:] if node[0] in _LABELLED else node[1:]


def rebuilt(node: Node, parts: Sequence[Node]) -> Node:
    """The same node over other children."""
    return (*node[: len(node) - len(children(node))], *parts)


def walk(node: Node) -> list[Node]:
    parts = [node]
    for part in parts:  # it grows as it is read
        if (kind := part[0]) not in _LEAVES:
            parts += part[2:] if kind in _LABELLED else part[1:]
    return parts


def variables(node: Node) -> set[str]:
    return {part[1] for part in walk(node) if part[0] in ("sym", "apply")}


def substituted(node: Node, replacements: dict[Node, Node]) -> Node:
    if node[0] in _LEAVES:
        return replacements.get(node, node)
    return rebuilt(node, [substituted(part, replacements) for part in children(node)])
