"""Read JSON and JSON Lines, whichever the text turns out to be, keeping each row's line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from verifenv.core import InputError
from verifenv.tasks._columns import Row, plain_name

_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a]++|(?:#|//).*+)*+")  # comment lines too


def json_rows(text: str, name: str, known: set[str]) -> list[Row]:
    values = list(_values(text, name))
    if len(values) == 1 and isinstance(values[0][1], dict) and (inner := _unwrap(values[0][1], name, known)):
        values = [(f"{name}, item {number}", value) for number, value in enumerate(inner, 1)]
    for where, value in values:
        if not isinstance(value, dict):
            raise InputError(f'{where}: expected an object such as {{"question": ...}}, got {value!r:.40}.')
    return [Row(where, value) for where, value in values]


def _values(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value or, in a top-level array, each of its items."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    position = counted = 0
    line, in_array = 1, False
    while (position := _skip(text, position)) < len(text):
        if text[position] == "[]"[in_array]:
            position, in_array = position + 1, not in_array
            continue
        line, counted = line + text.count("\n", counted, position), position
        where = f"{name}, line {line}"
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            at = f"column {error.colno}" if error.lineno == line else f"line {error.lineno}"
            raise InputError(f"{where}: this is not valid JSON ({error.msg}: {at}).") from None
        except RecursionError:
            raise InputError(f"{where}: the row is nested too deeply.") from None
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None
        yield where, value
    if in_array:
        raise InputError(f"{name}, line {line}: the array is never closed. Is the file cut off?")


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position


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
