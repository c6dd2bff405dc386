"""Turn a file, or anything that iterates over dicts, into rows."""

import codecs
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError, Task
from verifenv.core.errors import import_extra
from verifenv.tasks._columns import Row
from verifenv.tasks._delimited import delimited_rows
from verifenv.tasks._json import json_rows, rows_of_columns

MAX_FILE = 2**30  # bytes
MAX_ROWS = 1_000_000

_FORMATS = "JSONL, JSON, CSV, TSV or Parquet"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CONTAINERS = {
    b"PK\x03\x04": "a zip or Excel file",
    b"\x1f\x8b": "compressed",
    b"\xd0\xcf\x11": "an Excel file",
}


class Table(NamedTuple):
    name: str
    rows: list[Row | Task]
    delimiter: str = ""

    @property
    def columns(self) -> list[str]:
        return list({name: None for row in self.rows if isinstance(row, Row) for name in row.cells})


def read_table(source: Any, what: str, known: set[str]) -> Table:
    """`what` names the argument in messages, and `known` are column names that mark a header."""
    is_file = isinstance(source, str | os.PathLike)
    table = _from_file(Path(source), known) if is_file else _from_objects(source, what)
    if len(table.rows) > MAX_ROWS:
        raise InputError(f"{table.name} has more than {MAX_ROWS:,} rows. Pass a part of it.")
    rows = [row for row in table.rows if isinstance(row, Task) or any(map(_filled, row.cells.values()))]
    if not rows:
        spent = " An iterator can be read only once: pass a list." if isinstance(source, Iterator) else ""
        raise InputError(f"{table.name} holds no rows.{spent}")
    return table._replace(rows=rows)


def _filled(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(cell.strip())
    return cell is not None and not (isinstance(cell, float) and cell != cell)


def _from_objects(source: Any, what: str) -> Table:
    if hasattr(source, "to_pylist"):  # an Arrow table
        source = source.to_pylist()
    elif hasattr(source, "itertuples"):  # a pandas DataFrame, which iterates over its column names
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    elif isinstance(source, Mapping):
        keys = ", ".join(map(repr, islice(source, 8)))
        if (source := rows_of_columns(source)) is None:
            raise InputError(
                f"{what} is a mapping of {keys}. Pass a list of rows, or one split of a data set."
            )
    if not isinstance(source, Iterable):
        raise InputError(
            f"{what} must be a list of dicts or the path of a {_FORMATS} file, got {source!r:.60}."
        )
    rows: list[Row | Task] = []
    for index, item in enumerate(islice(source, MAX_ROWS + 1)):
        if isinstance(item, Mapping):
            rows.append(Row(f"{what}[{index}]", {str(key): value for key, value in item.items()}))
        elif isinstance(item, Task):
            rows.append(item)
        else:
            raise InputError(f"{what}[{index}] must be a Task or a dict, got {item!r:.60}.")
    return Table(what, rows)


def _from_file(path: Path, known: set[str]) -> Table:
    name, path = str(path), path.expanduser()
    try:
        if path.is_dir():
            raise InputError(f"{name} is a folder. Name a {_FORMATS} file.")
        too_large = path.stat().st_size > MAX_FILE
        with path.open("rb") as file:
            data = b"" if too_large else file.read(MAX_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {name:.200}: {error.strerror}.") from None
    if too_large or len(data) > MAX_FILE:
        raise InputError(f"{name} is over {MAX_FILE // 2**30} GiB. Pass a part of it.")
    if data.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
        return Table(name, _parquet_rows(data, name))
    for magic, kind in _CONTAINERS.items():
        if data.startswith(magic):
            raise InputError(f"{name} is {kind}. Save it as plain {_FORMATS}.")
    text = without_fence(decode(data, name))
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*\[?\s*\{\s*"', text):
        return Table(name, [*json_rows(text, name, known)])
    rows, delimiter = delimited_rows(text, name, known)
    return Table(name, [*rows], delimiter)


def read_small(path: Path, most: int, what: str) -> bytes:
    """A file that people write by hand, such as a plan."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    if len(data) > most:
        raise InputError(f"{path} is over {most // 2**10:,} KiB, so it is no {what}.")
    return data


def without_fence(text: str) -> str:
    """Text copied from a chat comes between lines of backticks. Line numbers are kept."""
    opening = re.match(r"\s*```\w*(?=[\r\n])", text)
    if not (opening and text.rstrip().endswith("```")):
        return text
    return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip()[:-3]


def _parquet_rows(data: bytes, name: str) -> list[Row | Task]:
    arrow = import_extra("pyarrow", "parquet", "Reading Parquet")
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    try:
        file = parquet.ParquetFile(arrow.BufferReader(data))
        if file.metadata.num_rows > MAX_ROWS:
            raise InputError(f"{name} has more than {MAX_ROWS:,} rows. Pass a part of it.")
        records = file.read().to_pylist()
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{name} is not a readable Parquet file: {error}") from None
    return [Row(f"{name}, row {number}", cells) for number, cells in enumerate(records, 1)]


def decode(data: bytes, name: str) -> str:
    encoding = next((encoding for mark, encoding in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and data[:2].count(0) == 1:  # UTF-16 with no mark
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    problem = f"{name}, line {line}: the text is not {encoding.upper().removesuffix('-SIG')}."
    # Excel's plain "CSV" is Windows-1252. Runs of high bytes mean another script, or a mixed file.
    if encoding == "utf-8" and not re.search(
        rb"[\x80-\xff]{3}|[\xc2\xc3][\x80-\xbf]|[\x00\x81\x8d\x8f\x90\x9d]", data
    ):
        warnings.warn(f"{problem} It was read as Windows-1252; save it as UTF-8 to be sure.", stacklevel=2)
        return data.decode("cp1252")
    raise InputError(f"{problem} Save the file as UTF-8.")
