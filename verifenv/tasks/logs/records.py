"""The rows of one file of a log, with its damaged lines counted and passed over."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import msgspec

from verifenv.core import InputError
from verifenv.tasks.files import JSON_SUFFIXES, Source
from verifenv.tasks.logs.rollout import Damage
from verifenv.tasks.tables import Shard, is_parquet, parquet_cells
from verifenv.tasks.text import MAX_LINE

_HEAD = 2**16  # bytes
# A first row with another line at the margin below it, or else a row further down.
_FIRST_ROW = re.compile(rb'\{[ \t]*".*[^\[{,\s],?[ \t\r]*\n(?:\s*\n)?[^\s\]}"]')
_LATER_ROW = re.compile(rb'\n\{[ \t]*"[^"]')
_ARRAY_OR_FENCE = re.compile(rb"\[\s*[{\]]|```")
_REST = "Nothing after it in that file was read."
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
        self._shard: Shard | None = None

    def read(self, damage: Damage) -> Iterator[Record]:
        """Return the rows that are whole."""
        try:
            is_json_lines = self._is_json_lines()
        except InputError:  # A compressed file that is cut off early. Reading it says so.
            is_json_lines = self.source.suffix in JSON_SUFFIXES
        return self._json_lines(damage) if is_json_lines else self._other_rows(damage)

    def _is_json_lines(self) -> bool:
        if self.source.suffix in (".csv", ".tsv") or is_parquet(self.source):
            return False
        with self.source.open() as file:
            head = file.readline(MAX_LINE).removeprefix(codecs.BOM_UTF8) + file.read(_HEAD)
        head = head.lstrip()
        if _FIRST_ROW.match(head):
            return True
        is_document = head.startswith(b"{") and self.source.suffix not in (".jsonl", ".ndjson")
        return not (is_document or _ARRAY_OR_FENCE.match(head)) and _LATER_ROW.search(head) is not None

    def _json_lines(self, damage: Damage) -> Iterator[Record]:
        for number, line in numbered_lines(self.source, damage):
            try:
                yield number, _decode(line)
            except (ValueError, RecursionError):
                try:
                    rows = _odd_line(line)
                except ValueError as error:
                    damage.add(f"{self.source.name}, line {number}: {error}")
                    continue
                yield from ((number, cells) for cells in rows)

    def _other_rows(self, damage: Damage) -> Iterator[Record]:
        number = 0
        try:
            if is_parquet(self.source):
                self.unit = "row"
                yield from enumerate(parquet_cells(self.source), 1)
                return
            self._shard = self._shard or Shard(self.source, self._known, None)
            self.delimiter = self._shard.delimiter
            start = len(self.source.name) + len(", ")
            for where, cells in self._shard.rows(damage.add):
                self.unit, _, digits = where[start:].rpartition(" ")
                number = int(digits)
                yield number, cells
        except InputError as error:
            damage.add(f"{error} {_REST}" if number else str(error))


def numbered_lines(source: Source, damage: Damage) -> Iterator[tuple[int, bytes]]:
    """Return a file's lines. One that is over the limit is cut off there, so that it counts as damaged."""
    return enumerate(chain.from_iterable(_blocks(source, damage)), 1)


def _blocks(source: Source, damage: Damage) -> Iterator[Iterable[bytes]]:
    try:
        with source.open() as file:
            for block in iter(file.read1, b""):
                end = block.rfind(b"\n") + 1
                yield io.BytesIO(block[:end])
                rest = file.readline(MAX_LINE)
                yield io.BytesIO(block[end:] + rest)
                while rest and not rest.endswith(b"\n"):
                    rest = file.readline(MAX_LINE)
    except InputError as error:
        damage.add(f"{error} {_REST}")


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
    rows: list[dict[str, Any]] = []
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
