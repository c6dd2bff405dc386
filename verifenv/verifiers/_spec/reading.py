"""Read an answer or a given as its stated type, with the readers of `math` and `quantity`."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import TypeVar

from verifenv.core import InputError, Result, abstain, rejected
from verifenv.verifiers import _quantity
from verifenv.verifiers._math.compare import Comparison
from verifenv.verifiers._math.reading import read_response
from verifenv.verifiers._math.relations import named
from verifenv.verifiers._math.tree import (
    INFINITY,
    VALUES,
    ZERO,
    E,
    Node,
    TooLargeError,
    UnreadableError,
    children,
    number,
    rebuilt,
    variables,
    walk,
)
from verifenv.verifiers._quantity.conversion import measure
from verifenv.verifiers._quantity.reading import Quantity, read
from verifenv.verifiers._spec.values import Scalar, Value, VerdictError, listed, misfit
from verifenv.verifiers._statements import Statement, final_answers

T = TypeVar("T")
_BETWEEN = re.compile(r"[,;]\s*and\s|[,;](?!\d{3}\b)|\sand\s")
_HEDGE = re.compile(r"\b(?:or|not|maybe|perhaps)\b", re.I)


def read_as(kind: str, text: str, letters: Collection[str]) -> Value:
    """`letters` are those that a formula is likely to hold."""
    if kind == "quantity":
        return _in_si(_settled(_quantity.read_response(text)))
    if kind == "quantities":
        found = _settled(final_answers(text, _quantities))
        if len({tuple(values) for values in (*found.given, *found.rivals)}) > 1:
            raise VerdictError(rejected("multiple_answers"))
        return listed(found.given[0])
    guide: Node = ("add", E, *(("sym", letter) for letter in sorted(letters))) if letters else ZERO
    guides = {"list": ("bracket", "()", guide, guide), "matrix": ("matrix", 1, guide, guide)}
    reading = _settled(read_response(text, guides.get(kind, guide), Comparison(None)))
    if reading.unit:
        raise UnreadableError
    node = named(reading.node)[1]
    if kind == "matrix":
        entries = [_formula(entry) for entry in children(node)] if node[0] == "matrix" else []
        if not entries:
            raise misfit()
        return listed([[*entries[start : start + node[1]]] for start in range(0, len(entries), node[1])])
    if kind == "list":
        return listed([_formula(named(item)[1]) for item in _in_order(node)])
    if kind == "number" and variables(node):
        raise misfit()
    return _formula(node)


@lru_cache(maxsize=1024)
def literal(text: str) -> Scalar:
    if (quantity := _quantity.read_reference(text)) is None:
        raise InputError(f'Text in quotes is a quantity, such as "9.8 m/s^2", and {text!r:.40} is none.')
    return _in_si(quantity)


def _settled(reading: T | Result) -> T:
    if isinstance(reading, Result):
        raise VerdictError(reading)
    return reading


def _in_si(quantity: Quantity) -> Scalar:
    unit = measure(quantity.units[0])
    return Scalar(
        number(quantity.value * unit.factor + unit.offset * (not quantity.is_change)), unit.dimension
    )


def _quantities(statement: Statement) -> list[Value] | Result:
    text = statement.text.strip().removesuffix(".")
    text = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    try:
        parts = [read(part.strip()) for part in _BETWEEN.split(text)[:64]]
    except UnreadableError:
        return abstain("unreadable_answer")
    except TooLargeError:
        return abstain("formula_too_large")
    found = [part for part in parts if isinstance(part, list)]
    if not found:
        return rejected("no_answer")
    if _HEDGE.search(text) or any(len(part) > 1 for part in found):
        return rejected("multiple_answers")
    if any(isinstance(part, Result) and part.reason != "no_answer" for part in parts):
        return abstain("ambiguous_answer")
    return [_in_si(part[0]) for part in found]


def _in_order(node: Node) -> list[Node]:
    if node[:2] == ("list", "or"):
        raise VerdictError(rejected("multiple_answers"))
    is_vector = node[0] == "matrix" and node[1] in (1, len(node) - 2)
    return [*children(node)] if is_vector or node[0] in ("bracket", "list") else [node]


def _formula(node: Node) -> Scalar:
    parts = walk(node)
    if any(part[0] in ("list", "pm", "mp") for part in parts):
        raise VerdictError(rejected("multiple_answers"))
    if INFINITY in parts or any(part[0] not in VALUES for part in parts):
        raise misfit()
    if any(part[0] == "apply" for part in parts):  # "F(x)" only names what is asked for
        raise UnreadableError
    return Scalar(_with_natural_logarithms(node))


def _with_natural_logarithms(node: Node) -> Node:
    node = rebuilt(node, [_with_natural_logarithms(part) for part in children(node)])
    return ("call", "ln", node[2]) if node[:2] == ("call", "log") else node
