"""Read the rows of a JSON or JSON Lines file, each with its line."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any, TextIO

from verifenv.core import InputError
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.text import BLOCK, TextFile

MAX_TEXT = 2**30  # characters that are held at once
LONG_ARRAY = 2**24  # characters, from which an array is streamed
_MAX_DEPTH = 1_000
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}

_COMMENT = re.compile(r"(?:#|//).*")
# What may stand between rows: white space, commas, the brackets of an array, and comments.
_GAP = re.compile(r"(?:[\s,\[\]\ufeff\x1a]++|(?:#|//).*+)*+")


def json_rows(file: TextFile, known: set[str], *, streams: bool) -> Iterator[Row]:
    """Yield the rows of JSON Lines, of an array, or of one object that wraps them.

    Args:
        file: The text to read.
        known: Plain names of columns, which tell a single row from an object that wraps rows.
        streams: Whether a long array is read in constant memory. JSON Lines always are.
    """
    rows = _top_level_objects(file, streams)
    first_two = list(islice(rows, 2))
    wrapped = _unwrap(first_two[0].cells, file.name, known) if len(first_two) == 1 else None
    if not wrapped:
        yield from chain(first_two, rows)
        return
    for number, value in enumerate(wrapped, 1):
        yield _row(f"{file.name}, item {number}", value)


def _top_level_objects(file: TextFile, streams: bool) -> Iterator[Row]:
    """Read one object a line for as long as the file is laid out so, and then whatever follows."""
    with file.open() as text:
        for number, line in enumerate(iter(partial(text.readline, LONG_ARRAY), ""), 1):
            if line.isspace() or line.startswith(("#", "//")):
                continue
            try:
                value = None if line.startswith("[") else _DECODER.decode(line)
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                yield Row(f"{file.name}, line {number}", value)
                continue
            yield from _rest_of(text, line, file.name, number, streams)
            return


def _rest_of(text: TextIO, line: str, name: str, number: int, streams: bool) -> Iterator[Row]:
    """Yield the objects from this line on, which is not one whole object."""
    start = line + text.read(LONG_ARRAY)
    is_long = len(start) > LONG_ARRAY
    if is_long and streams and line.lstrip().startswith("["):
        yield from _streamed_items(chain([start], iter(partial(text.read, BLOCK), "")), name)
        return
    if is_long and number > 1 and len(line) < LONG_ARRAY and line.startswith('{"'):
        _value_at(start, 0, name, number)  # a bad line is named before the rest of a long file is read
    yield from _objects_in(start + text.read(MAX_TEXT), name, number)


def _objects_in(text: str, name: str, line: int) -> Iterator[Row]:
    """Yield the objects in a text that begins on this line, whether or not an array holds them."""
    if len(text) > MAX_TEXT:
        raise InputError(f"{name} is over {MAX_TEXT:,} characters. Save the rows as JSONL, or as one array.")
    start = 0
    open_arrays = 0
    while start < len(text):
        gap = _GAP.match(text, start)
        assert gap is not None
        line += gap[0].count("\n")
        brackets = _COMMENT.sub("", gap[0])
        open_arrays += brackets.count("[") - brackets.count("]")
        if open_arrays not in (0, 1):
            raise InputError(f"{name}, line {line}: expected an object, got a square bracket.")
        if gap.end() == len(text):
            break
        value, start = _value_at(text, gap.end(), name, line)
        yield _row(f"{name}, line {line}", value)
        line += text.count("\n", gap.end(), start)
    if open_arrays:
        raise InputError(f"{name}, line {line}: the array is never closed. Is the file cut off?")


def _value_at(text: str, start: int, name: str, line: int) -> tuple[Any, int]:
    """Return the value that begins at `start`, which is on this line, and where it ends."""
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        lines_down = text.count("\n", start, error.pos)
        place = f"line {line + lines_down}" if lines_down else f"column {error.colno}"
        before = text[max(start, error.pos - 30) : error.pos]
        problem = f"this is not valid JSON ({error.msg}: {place}), after {before!r}."
    except RecursionError:
        problem = "the row is nested too deeply."
    except ValueError as error:
        problem = str(error)
    raise InputError(f"{name}, line {line}: {problem}")


def _streamed_items(blocks: Iterable[str], name: str) -> Iterator[Row]:
    """Yield the items of a long array. `ijson.items` would fill the memory on one that is nested deeply."""
    import ijson

    number = 1
    depth = 0  # within the item
    builder = ijson.ObjectBuilder()
    try:
        events = ijson.basic_parse(ijson.from_iter(map(str.encode, blocks)), use_float=True)
        for event, value in islice(events, 1, None):  # after the array's own bracket
            depth += _DEPTH_CHANGE.get(event, 0)
            if depth > _MAX_DEPTH:
                raise InputError(f"{name}, item {number}: the row is nested too deeply.")
            if depth >= 0:
                builder.event(event, value)
            if depth == 0:
                yield _row(f"{name}, item {number}", builder.value)
                number += 1
                builder = ijson.ObjectBuilder()
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name}, item {number}: {cause:.100} An array of over {LONG_ARRAY:,} characters must be strict "
            "JSON, with no NaN and no whole number beyond 64 bits. Save the rows as JSONL."
        ) from None


def _row(where: str, value: Any) -> Row:
    if not isinstance(value, dict):
        raise InputError(f'{where}: expected an object such as {{"question": ...}}, got {value!r:.40}.')
    return Row(where, value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make an object of its pairs, and refuse a key that has two values."""
    cells = dict(pairs)
    if len(cells) < len(pairs):
        for key, value in pairs:
            if cells[key] is not value and cells[key] != value:
                raise ValueError(f"the key {key!r} is given twice, with different values. Keep one.")
    return cells


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _unwrap(document: Mapping[str, Any], name: str, known: set[str]) -> list[Any] | None:
    """Return the rows in {"data": [...]} or in a dict of columns, or None if the object is a row itself."""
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


def rows_of_columns(table: Mapping[Any, Any]) -> list[dict[str, Any]] | None:
    """Return the rows of a mapping from names to columns, or None if it is no such mapping."""
    columns = list(table.values())
    if not columns:
        return None
    # pandas writes each column as a mapping from a row's index to its cell.
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        columns = [[column[index] for index in columns[0]] for column in columns]
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return None
    first_cells = [column[0] for column in columns if column]
    if any(isinstance(cell, dict) and "role" in cell for cell in first_cells):
        return None  # It is one task, whose prompt is a list of messages.
    return [dict(zip(table, cells, strict=True)) for cells in zip(*columns, strict=True)]
