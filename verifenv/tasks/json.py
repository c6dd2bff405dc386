"""Read JSON and JSON Lines, whichever the text turns out to be, keeping each row's line."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from verifenv.core import InputError
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.text import TextFile

MAX_VALUE = 2**30  # characters of one row, or of a document that wraps them all

_LONGEST_TOKEN = len(r"\ud83d\ude00")
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a]++|(?:#|//).*+)*+")  # comment lines too


def json_rows(file: TextFile, known: set[str]) -> Iterator[Row]:
    values = _values(_Buffer(file), file.name)
    first = list(islice(values, 2))
    if (
        len(first) == 1
        and isinstance(first[0][1], dict)
        and (inner := _unwrap(first[0][1], file.name, known))
    ):
        first = [(f"{file.name}, item {number}", value) for number, value in enumerate(inner, 1)]
    for where, value in chain(first, values):
        if not isinstance(value, dict):
            raise InputError(f'{where}: expected an object such as {{"question": ...}}, got {value!r:.40}.')
        yield Row(where, value)


class _Buffer:
    """The part of a file that is being read. `line` and `column` are those of `text[position]`."""

    def __init__(self, file: TextFile) -> None:
        self._blocks, self._name = file.blocks(), file.name
        self.text, self.position, self.line, self.column = "", 0, 1, 1

    def extend(self) -> bool:
        """Double what is left, so that a long value is parsed only a few times. False at the end."""
        pieces = [self.text[self.position :]]
        if (wanted := len(pieces[0])) > MAX_VALUE:
            raise InputError(
                f"{self._name}, line {self.line}: the value is over {MAX_VALUE:,} characters. "
                "Save the rows as JSONL, or as one array."
            )
        while wanted >= 0 and (block := next(self._blocks, None)) is not None:
            pieces.append(block)
            wanted -= len(block)
        self.text, self.position = "".join(pieces), 0
        return len(pieces) > 1

    def advance(self, end: int) -> None:
        if breaks := self.text.count("\n", self.position, end):
            self.line, self.column = self.line + breaks, end - self.text.rindex("\n", self.position, end)
        else:
            self.column += end - self.position
        self.position = end

    def skip_gap(self) -> bool:
        """Whether anything follows it."""
        while True:
            gap = _BETWEEN.match(self.text, self.position)
            length = gap.end() - self.position if gap else 0
            # A last "/" may begin a comment.
            if self.position + length < len(self.text) - 1 or not self.extend():
                self.advance(self.position + length)
                return self.position < len(self.text)


def _values(buffer: _Buffer, name: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value or, in a top-level array, each of its items."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    in_array, where = False, f"{name}, line 1"
    while buffer.skip_gap():
        if buffer.text[buffer.position] == "[]"[in_array]:
            buffer.advance(buffer.position + 1)
            in_array = not in_array
            continue
        where = f"{name}, line {buffer.line}"
        yield where, _value(buffer, decoder, where)
    if in_array:
        raise InputError(f"{where}: the array is never closed. Is the file cut off?")


def _value(buffer: _Buffer, decoder: json.JSONDecoder, where: str) -> Any:
    while True:
        try:
            value, end = decoder.raw_decode(buffer.text, buffer.position)
            buffer.advance(end)
            return value
        except json.JSONDecodeError as error:
            offset, problem = error.pos - buffer.position, error.msg
            may_go_on = problem.startswith("Unterminated") or error.pos >= len(buffer.text) - _LONGEST_TOKEN
        except RecursionError:
            raise InputError(f"{where}: the row is nested too deeply.") from None
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None
        if not (may_go_on and buffer.extend()):
            line = buffer.line
            buffer.advance(buffer.position + offset)
            at = f"column {buffer.column}" if buffer.line == line else f"line {buffer.line}"
            raise InputError(f"{where}: this is not valid JSON ({problem}: {at}).")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in pairs:
        if cells.setdefault(key, value) is not value and cells[key] != value:
            raise ValueError(f"the key {key!r} is given twice, with different values. Keep one.")
    return cells


def _unwrap(document: dict[str, Any], name: str, known: set[str]) -> list[Any] | None:
    """The rows in {"data": [...]}, or in a dict of columns as pandas and datasets write it."""
    if not known.isdisjoint(map(plain_name, document)):
        return rows_of_columns(document)
    tables = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(tables) > 1:
        raise InputError(
            f"{name} holds several lists of rows ({', '.join(tables)}). Save one to a file of its own."
        )
    return document[tables[0]] if tables else None


def rows_of_columns(table: Any) -> list[dict[str, Any]] | None:
    """None unless every value is a column of the same length."""
    columns = list(table.values())
    if columns and all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        columns = [[column[index] for index in columns[0]] for column in columns]
    if not columns or not all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return None
    if any(isinstance(cell, dict) and "role" in cell for column in columns for cell in column[:1]):
        return None  # one task, whose prompt is a list of messages
    return [dict(zip(table, cells, strict=True)) for cells in zip(*columns, strict=True)]
