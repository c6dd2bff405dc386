"""Read the rows of a JSON or JSON Lines file, each with its line."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

import ijson

from verifenv.core import InputError
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.text import BLOCK, TextFile

MAX_VALUE = 2**30  # characters of one row, or of an object that wraps them all

# What may stand between rows: white space, commas, the brackets of an array, and comments.
_GAP = re.compile(r"(?:[\s,\[\]\ufeff\x1a]++|(?:#|//).*+)*+")
_COMMENT = re.compile(r"(?:#|//).*")
_CLOSING_BRACE = re.compile(r"\}(?![\s,{]*+[\w\\$])")  # One that a word follows is inside a string.
_HEX_TO_ONES = bytes.maketrans(b"023456789dD", b"1" * 11)  # Each surrogate's escape begins with a d.
_LONG_NUMBER = re.compile(rb"111111+")


def json_rows(file: TextFile, known: set[str]) -> Iterator[Row]:
    """Yield the rows of JSON Lines, of an array, or of one object that wraps them.

    Args:
        file: The text to read.
        known: Plain names of columns, which tell a single row from an object that wraps rows.
    """
    rows = _top_level_objects(file)
    first_two = list(islice(rows, 2))
    wrapped = _unwrap(first_two[0].cells, file.name, known) if len(first_two) == 1 else None
    if not wrapped:
        yield from chain(first_two, rows)
        return
    for number, value in enumerate(wrapped, 1):
        yield _row(f"{file.name}, item {number}", value)


def _top_level_objects(file: TextFile) -> Iterator[Row]:
    """Read one object a line for as long as the file is laid out so, and stream whatever follows."""
    longest_line = 16 * BLOCK  # A whole array may stand on one line.
    with file.open() as text:
        for number, line in enumerate(iter(partial(text.readline, longest_line), ""), 1):
            if line.isspace():
                continue
            try:
                value = _DECODER.decode(line)
            except (ValueError, RecursionError):
                value = None
            if not isinstance(value, dict) or len(line) == longest_line:
                blocks = chain([line], iter(partial(text.read, BLOCK), ""))
                yield from _streamed_objects(blocks, file.name, number)
                return
            yield Row(f"{file.name}, line {number}", value)


def _streamed_objects(blocks: Iterable[str], name: str, line: int) -> Iterator[Row]:
    """Yield the objects of JSON in any layout, whose text begins on this line."""
    open_arrays = 0
    for gap, source in _object_sources(blocks, name):
        line += gap.count("\n")
        if "[" in gap or "]" in gap:
            brackets = _COMMENT.sub("", gap)
            open_arrays += brackets.count("[") - brackets.count("]")
            if open_arrays not in (0, 1):
                raise InputError(f"{name}, line {line}: expected an object, got a square bracket.")
        if source:
            yield _parse_row(source, name, line)
            line += source.count("\n")
    if open_arrays:
        raise InputError(f"{name}, line {line}: the array is never closed. Is the file cut off?")


def _object_sources(blocks: Iterable[str], name: str) -> Iterator[tuple[str, str]]:
    """Yield the text before each object, and the object's own. The last may be empty or broken.

    ijson finds where an object ends, but its values are not used: it refuses NaN, loses half of a surrogate
    pair, crashes on a very long integer, and knows no line numbers.
    """
    events = ijson.sendable_list()
    # Its other parsers keep a path for each level, which fills the memory if a row is nested very deeply.
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    depth = 0
    gap = ""
    pieces: list[str] = []
    length = 0
    for piece in _cut_after_braces(blocks, name):
        if not pieces:
            text = gap + piece
            piece = _GAP.sub("", text, count=1)
            gap = text[: len(text) - len(piece)]
        if not piece:
            continue
        pieces.append(piece)
        length += len(piece)
        _refuse_too_long(length, name)
        try:
            parser.send(_with_plain_values(piece))
        except ijson.JSONError:
            break
        depth += events.count(("start_map", None)) - events.count(("end_map", None))
        events.clear()
        if depth == 0:
            yield gap, "".join(pieces)
            gap, pieces, length = "", [], 0
    yield gap, "".join(pieces)


def _cut_after_braces(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Yield the same text, cut after each brace that may close an object."""
    rest: list[str] = []
    for block in blocks:
        *pieces, last = _CLOSING_BRACE.split(block)
        for piece in pieces:
            yield "".join(rest) + piece + "}"
            rest.clear()
        rest.append(last)
        _refuse_too_long(len(rest) * BLOCK, name)
    yield "".join(rest)


def _refuse_too_long(length: int, name: str) -> None:
    if length > MAX_VALUE:
        raise InputError(
            f"{name} holds a value of over {MAX_VALUE:,} characters. Save the rows as JSONL, or as one array."
        )


def _with_plain_values(text: str) -> bytes:
    """Return JSON of the same structure, with ones in place of the values that ijson cannot read."""
    data = text.encode().translate(_HEX_TO_ONES).replace(b"NaN", b"1").replace(b"Infinity", b"1")
    return _LONG_NUMBER.sub(b"1111", data)


def _parse_row(source: str, name: str, line: int) -> Row:
    where = f"{name}, line {line}"
    try:
        value, end = _DECODER.raw_decode(source)
        if isinstance(value, dict) and end < len(source):
            raise json.JSONDecodeError("Extra data", source, end)
    except json.JSONDecodeError as error:
        place = f"column {error.colno}" if error.lineno == 1 else f"line {line + error.lineno - 1}"
        before = source[max(0, error.pos - 30) : error.pos]
        raise InputError(
            f"{where}: this is not valid JSON ({error.msg}: {place}), after {before!r}."
        ) from None
    except RecursionError:
        raise InputError(f"{where}: the row is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None
    return _row(where, value)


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
