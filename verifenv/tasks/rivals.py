"""Choose between two cells of a row that could both play one role, where their contents settle it."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from verifenv.core.marks import marked_answers
from verifenv.core.records import scalar_as_text
from verifenv.core.references import LATEX_COMMAND, THOUSANDS_COMMA

_LAYOUT = re.compile(rf"[\s$]|\\[!,;]|{THOUSANDS_COMMA.pattern}")
_PLAIN_NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_WORD = re.compile(r"[^\W\d_]{2,}")
_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")
_ROUNDING = 0.01
_VALUE = re.compile(r"[-\d]|sqrt|pi")  # what stripping an answer of its LaTeX leaves as it is
_NOT_EXTRACTED = re.compile(r"\W*(?:invalid|none|null|n/a|no answer)\W*", re.I)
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
    """A prompt settles it if a less usual column only wraps it. A trainer's chat wins over its question."""
    prompt = _text(first.value)
    other = _text(second.value)
    if prompt == other or (second.is_fallback and prompt in other):
        return first
    is_chat = isinstance(second.value, list) and all(isinstance(turn, dict) for turn in second.value)
    holds_it = is_chat and any(prompt in _text(turn.get("content")) for turn in second.value)
    return second if holds_it else None


def settle_responses(first: Cell, second: Cell) -> Cell | None:
    """A response settles it if the other cell is the prediction that was extracted from it."""
    if _text(first.value) == _text(second.value):
        return first
    if not second.is_fallback:
        return None
    is_extract = _holds(first.value, second.value) or _NOT_EXTRACTED.fullmatch(_text(second.value))
    return first if is_extract else None


def settle_references(first: Cell, second: Cell) -> Cell | None:
    """A reference settles it if the other cell says the same, lists it, or is its worked solution."""
    if _agree(first.value, second.value) or _lists(first, second) or _lists(second, first):
        return first
    if _is_working(second, first):
        return first
    return second if _is_working(first, second) else None


def trust_solutions(first: Cell, second: Cell) -> Cell | None:
    """As `settle_references`, but one odd row among a data set's solutions does not end a training run."""
    return first if second.is_fallback else settle_references(first, second)


def keep_first(first: Cell, second: Cell) -> Cell:
    """For a reward that takes its columns by their names, so that the choice does not reach it."""
    return first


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
        marked, given = _number(marks[0]), _number(short.value)
        if len(set(marks)) > 1 or marked is None or given is None:
            return True
        return not marked.is_integer() and math.isclose(marked, given, rel_tol=_ROUNDING)
    words = _WORD.findall(LATEX_COMMAND.sub(" ", text))
    explains_a_number = _WORD.match(text) is not None and _number(short.value) is not None
    leads_to_it = (bool(words) or "=" in text) and _holds(long.value, short.value)
    return len(words) >= _WORDS_OF_WORKING or explains_a_number or leads_to_it


def _lists(several: Cell, one: Cell) -> bool:
    items = list(several.value.values()) if isinstance(several.value, dict) else several.value
    return isinstance(items, list | tuple) and any(_agree(item, one.value) for item in items)


def _agree(first: Any, second: Any) -> bool:
    """Return whether two answers are one, but for spacing, LaTeX and the way that a number is written."""
    shorter, longer = sorted((_LAYOUT.sub("", _text(value)) for value in (first, second)), key=len)
    if shorter == longer or _is_stripped(shorter, longer):
        return True
    numbers = _number(first), _number(second)
    if numbers[0] is None or numbers[1] is None:
        return False
    if numbers[0].is_integer() and numbers[1].is_integer():
        return numbers[0] == numbers[1]
    return math.isclose(numbers[0], numbers[1], rel_tol=1e-7)  # one may have been a float32


def _is_stripped(plain: str, latex: str) -> bool:
    r"""Return whether one answer is the other without some of its LaTeX, as `48` is `48^\circ`."""
    if "\\" not in latex or "boxed" in latex or _VALUE.findall(plain) != _VALUE.findall(latex):
        return False
    characters = iter(latex)
    return all(character in characters for character in plain)


def _number(value: Any) -> float | None:
    text = _LAYOUT.sub("", _text(value))
    return float(text) if _PLAIN_NUMBER.fullmatch(text) else None


def _holds(long: Any, short: Any) -> bool:
    """Return whether every word and number of one cell occurs in the other."""

    def pieces(value: Any) -> set[str]:
        text = LATEX_COMMAND.sub(" ", THOUSANDS_COMMA.sub("", _text(value)))
        return set(_WORD_OR_NUMBER.findall(text.casefold()))

    return pieces(short) <= pieces(long)


def _text(value: Any) -> str:
    """Return all the text in a cell, be it a list, a record or a chat."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "role"]
    if isinstance(value, list | tuple):
        return "\n".join(map(_text, value))
    return str(scalar_as_text(value)).strip()
