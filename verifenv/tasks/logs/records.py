"""The rows of one file of a log, with its damaged lines counted and passed over."""

import codecs
import io
import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import msgspec

from verifenv.core import InputError
from verifenv.tasks.files import Source
from verifenv.tasks.logs.rollout import Damage
from verifenv.tasks.tables import Shard
from verifenv.tasks.text import MAX_LINE

_BLOCK = 2**18  # bytes
_HEAD = 2**16  # bytes
_TWO_OBJECTS = re.compile(rb'\}[ \t]*\r?\n\s*?(?<=\n)\{"|^\{[ \t]*".*\n\s*?(?<=\n)[^\s\]}]', re.M)
_SEPARATORS = re.compile(r"[\s,\ufeff\x1a]*")
_decode = msgspec.json.Decoder(dict).decode

Record = tuple[int, Mapping[str, Any]]
"""A row's number in its file, and its cells."""


class Records:
    """One file's rows, in any format of table.

    Args:
        source: The file.
        known: Plain names of columns, which mark a header.

    Attributes:
        unit: What the rows' numbers count. It is known once a row has been read, as is `delimiter`.
    """

    def __init__(self, source: Source, known: set[str]) -> None:
        self.source = source
        self.unit = "line"
        self.delimiter = ""
        self._known = known

    def read(self, damage: Damage) -> Iterator[Record]:
        """Yield the rows that are whole."""
        try:
            if self._is_json_lines():
                yield from self._json_lines(damage)
            else:
                yield from self._other_rows()
        except InputError as error:
            damage.add(str(error))

    def _is_json_lines(self) -> bool:
        if self.source.suffix in (".csv", ".tsv", ".parquet"):
            return False
        with self.source.open() as file:
            head = file.readline(MAX_LINE).removeprefix(codecs.BOM_UTF8) + file.read(_HEAD)
        return not head.lstrip().startswith((b"[", b"```")) and _TWO_OBJECTS.search(head) is not None

    def _json_lines(self, damage: Damage) -> Iterator[Record]:
        for number, line in numbered_lines(self.source):
            try:
                yield number, _decode(line)
            except (ValueError, RecursionError):
                try:
                    rows = _odd_line(line)
                except ValueError as error:
                    damage.add(f"{self.source.name}, line {number}: {error}")
                    continue
                yield from ((number, cells) for cells in rows)

    def _other_rows(self) -> Iterator[Record]:
        shard = Shard(self.source, self._known, None)
        self.delimiter = shard.delimiter
        start = len(self.source.name) + len(", ")
        for where, cells in shard.rows():
            self.unit, _, number = where[start:].rpartition(" ")
            yield int(number), cells


def numbered_lines(source: Source) -> Iterator[tuple[int, bytes]]:
    """Return a file's lines. One that is over the limit is cut off there, so that it counts as damaged."""
    return enumerate(_lines(source), 1)


def _lines(source: Source) -> Iterator[bytes]:
    with source.open() as file:
        for block in iter(partial(file.read, _BLOCK), b""):
            rest = file.readline(MAX_LINE)
            yield from io.BytesIO(block + rest)
            while rest and not rest.endswith(b"\n"):
                rest = file.readline(MAX_LINE)


def _odd_line(line: bytes) -> list[dict[str, Any]]:
    """Return the rows in a line that has NaN, several rows or none. A `ValueError` says what damages it."""
    if len(line) >= MAX_LINE:
        raise ValueError(f"the line is over {MAX_LINE // 2**20} MiB.")
    try:
        text = line.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise ValueError(f"the text is not UTF-8 (byte {error.start + 1}).") from None
    if text.startswith(("#", "//")):
        return []
    rows = []
    end = 0
    while True:
        gap = _SEPARATORS.match(text, end)
        assert gap is not None
        if gap.end() == len(text):
            return rows
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise ValueError(_cause(text, error)) from None
        except RecursionError:
            raise ValueError("the row is nested too deeply.") from None
        if not isinstance(value, dict):
            raise ValueError(f"expected an object, got {text[:40]!r}.")
        rows.append(value)


def _cause(text: str, error: json.JSONDecodeError) -> str:
    if not text.startswith("{"):
        return f"this is no JSON object, or its start is missing: {text[:30]!r}."
    if error.pos == len(text) or error.msg.startswith("Unterminated"):
        return "the line is cut off."
    if '{"' in text[max(error.pos - 2, 1) : error.pos + 2]:
        return f"the row is cut off, and another begins at column {error.pos - 1}."
    return f"this is not valid JSON ({error.msg}: column {error.colno})."
