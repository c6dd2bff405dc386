"""Choose between two cells of a row that could both play one role, where their contents settle it."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from verifenv.core.marks import marked_answers
from verifenv.core.records import scalar_as_text

_LAYOUT = re.compile(r"[\s$]|\\[!,;]|(?<=\d),(?=\d{3}\b)")
_PLAIN_NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_COMMAND = re.compile(r"\\[a-zA-Z]+")
_WORD = re.compile(r"[^\W\d_]{2,}")
_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")
_WORDS_OF_WORKING = 3  # An answer such as "New York" has fewer.


class Cell(NamedTuple):
    """A cell that is not empty.

    Args:
        name: Its column.
        value: What it holds.
        is_fallback: Whether the column has a name of the last resort for its role.
    """

    name: str
    value: Any
    is_fallback: bool = False


Settle = Callable[[Cell, Cell], Cell | None]
"""Takes the cell with the more usual name first. Returns the one to use, or None if nothing settles it."""


def settle_ids(first: Cell, second: Cell) -> Cell | None:
    """Two ids must be the same."""
    return first if _text(first.value) == _text(second.value) else None


def settle_prompts(first: Cell, second: Cell) -> Cell | None:
    """A prompt settles it if the column of the less usual name only wraps it in a template or a chat."""
    prompt = _text(first.value)
    other = _text(second.value)
    return first if prompt == other or (second.is_fallback and prompt in other) else None


def settle_responses(first: Cell, second: Cell) -> Cell | None:
    """A response settles it if the other cell is the prediction that was extracted from it."""
    if _text(first.value) == _text(second.value):
        return first
    return first if second.is_fallback and _holds(first.value, second.value) else None


def settle_references(first: Cell, second: Cell) -> Cell | None:
    """A reference settles it if the other cell says the same, lists it, or is its worked solution."""
    if _agree(first.value, second.value) or _lists(first, second) or _lists(second, first):
        return first
    if _is_working(second, first):
        return first
    return second if _is_working(first, second) else None


def trust_solutions(first: Cell, second: Cell) -> Cell | None:
    """As `settle_references`, but one slip in a data set's worked solutions does not end a training run."""
    if second.is_fallback and marked_answers(_text(second.value)):
        return first
    return settle_references(first, second)


def _is_working(long: Cell, short: Cell) -> bool:
    """Return whether one cell is a solution that leads to the other."""
    text = _text(long.value)
    marks = marked_answers(text)
    if any(_agree(mark, short.value) for mark in marks):
        return True
    if not long.is_fallback:
        return False
    # Data sets rewrite the answers that they extract, so only two plain numbers can be seen to differ.
    if marks:
        return any(_number(answer) is None for answer in (short.value, *marks))
    words = _WORD.findall(_COMMAND.sub(" ", text))
    explains_a_number = _WORD.match(text) is not None and _number(short.value) is not None
    leads_to_it = (bool(words) or "=" in text) and _holds(long.value, short.value)
    return len(words) >= _WORDS_OF_WORKING or explains_a_number or leads_to_it


def _lists(several: Cell, one: Cell) -> bool:
    return isinstance(several.value, list | tuple) and any(_agree(item, one.value) for item in several.value)


def _agree(first: Any, second: Any) -> bool:
    """Return whether two answers are one, but for spacing and the way that a number is written."""
    if _LAYOUT.sub("", _text(first)) == _LAYOUT.sub("", _text(second)):
        return True
    numbers = _number(first), _number(second)
    if numbers[0] is None or numbers[1] is None:
        return False
    if numbers[0].is_integer() and numbers[1].is_integer():
        return numbers[0] == numbers[1]
    return math.isclose(numbers[0], numbers[1], rel_tol=1e-7)  # one may have been a float32


def _number(value: Any) -> float | None:
    text = _LAYOUT.sub("", _text(value))
    return float(text) if _PLAIN_NUMBER.fullmatch(text) else None


def _holds(long: Any, short: Any) -> bool:
    """Return whether every word and number of one cell occurs in the other."""

    def pieces(value: Any) -> set[str]:
        return set(_WORD_OR_NUMBER.findall(_COMMAND.sub(" ", _text(value)).casefold()))

    return pieces(short) <= pieces(long)


def _text(value: Any) -> str:
    """Return all the text in a cell, be it a list, a record or a chat."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "role"]
    if isinstance(value, list | tuple):
        return "\n".join(map(_text, value))
    return str(scalar_as_text(value)).strip()
