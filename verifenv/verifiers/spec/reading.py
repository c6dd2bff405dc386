"""Read an answer or a given as its stated type, with the readers of `math` and `quantity`."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TypeVar

from verifenv.core import InputError, Result, abstain, rejected
from verifenv.verifiers import quantity as _quantity
from verifenv.verifiers.answers.finder import Statement, final_answers
from verifenv.verifiers.math.compare import Comparison
from verifenv.verifiers.math.reading import read_response
from verifenv.verifiers.math.relations import named
from verifenv.verifiers.math.tree import (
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
from verifenv.verifiers.quantity.conversion import measure
from verifenv.verifiers.quantity.reading import Quantity, read
from verifenv.verifiers.spec.lists import Labelled, ordered
from verifenv.verifiers.spec.values import MAX_ITEMS, Scalar, Value, VerdictError, listed, misfit

T = TypeVar("T")
_BETWEEN = re.compile(r"(?:(?<!\\);|(?<![\\\d]),|(?<=\d),(?!\d{3}\b))(?:\s*and\s)?|\s(?:and|at)\s")
_LABEL = re.compile(r"([\w{}'′]+)\W*?=")
_A_VALUE_A_LINE = re.compile(r"(?:[\s*$-]*(?:[\w{}'′]{1,12} ?= ?)?[-−]?\d[^\n=]{0,40}(?:\n|\Z)){2,8}")
_HEDGE = re.compile(r"\b(?:or|not|maybe|perhaps)\b", re.I)


def read_as(kind: str, text: str, letters: Collection[str], items: Sequence[str] = ()) -> Value:
    """`letters` are those that a formula is likely to hold, and `items` name a list's."""
    if kind in ("quantity", "change"):
        quantity = _settled(_quantity.read_response(text))
        return _in_si(quantity._replace(is_change=quantity.is_change or kind == "change"))
    if kind == "quantities":
        text = text.strip().replace("\n", ", ") if _A_VALUE_A_LINE.fullmatch(text.strip()) else text
        found = _settled(final_answers(text, _quantities))
        if len(found.given) > 1 and {*map(len, found.given)} == {1} and not found.rivals:  # a box for each
            return ordered([item for (item,) in found.given], items)
        if len({tuple(value for _, value in one) for one in (*found.given, *found.rivals)}) > 1:
            raise VerdictError(rejected("multiple_answers"))
        return ordered(found.given[0], items)
    guide: Node = ("add", E, *(("sym", letter) for letter in sorted(letters))) if letters else ZERO
    guides = {"list": ("bracket", "()", guide, guide), "matrix": ("matrix", 1, guide, guide)}
    reading = _settled(
        read_response(text, guides.get(kind, guide), Comparison(None), grouping=kind not in guides)
    )
    if reading.unit:
        raise UnreadableError
    name, node = named(reading.node)
    if node[0] == "rel" or "'" in (_label(name) or ""):  # an equation to solve, or another quantity's value
        raise UnreadableError
    if kind == "matrix":
        entries = [_formula(entry) for entry in children(node)] if node[0] == "matrix" else []
        if not entries:
            raise misfit()
        return listed([[*entries[start : start + node[1]]] for start in range(0, len(entries), node[1])])
    if kind == "list":
        return ordered([(_label(name), _formula(item)) for name, item in map(named, _in_order(node))], items)
    if kind == "number" and variables(node):
        raise misfit()
    return _formula(node)


@lru_cache(maxsize=1024)
def literal(text: str, *, is_change: bool = False) -> Scalar:
    if (quantity := _quantity.read_reference(text)) is None:
        raise InputError(f'Text in quotes is a quantity, such as "9.8 m/s^2", and {text!r:.40} is none.')
    return _in_si(quantity._replace(is_change=is_change))


def _settled(reading: T | Result) -> T:
    if isinstance(reading, Result):
        raise VerdictError(reading)
    return reading


def _in_si(quantity: Quantity) -> Scalar:
    unit = measure(quantity.units[0])
    return Scalar(
        number(quantity.value * unit.factor + unit.offset * (not quantity.is_change)), unit.dimension
    )


def _quantities(statement: Statement) -> list[Labelled] | Result:
    text = statement.text.strip().removesuffix(".")
    text = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    try:
        if len(pieces := _BETWEEN.split(text)) > MAX_ITEMS:
            raise TooLargeError
        parts = [read(piece.strip().removeprefix("\\ ")) for piece in pieces]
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
    labels = [match[1] if (match := _LABEL.search(piece)) else None for piece in pieces]
    return [
        (label, _in_si(part[0])) for label, part in zip(labels, parts, strict=True) if isinstance(part, list)
    ]


def _label(name: Node | None) -> str | None:
    return str(name[1]) if name and name[0] in ("sym", "apply") else None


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
