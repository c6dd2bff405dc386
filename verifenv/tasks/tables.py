"""Turn a file, or anything that iterates over dicts, into rows."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError, Task
from verifenv.core.errors import import_extra
from verifenv.tasks.columns import Row
from verifenv.tasks.delimited import Delimited
from verifenv.tasks.json import json_rows, rows_of_columns
from verifenv.tasks.text import BLOCK, TextFile

MAX_FILE = 2**30  # bytes
MAX_ROWS = 1_000_000

_FORMATS = "JSONL, JSON, CSV, TSV or Parquet"
_PARQUET_ROWS = 1_000  # at a time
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
    if isinstance(source, str | os.PathLike):
        file = TableFile(source, known, most=MAX_FILE)
        table = Table(file.name, list(islice(file, MAX_ROWS + 1)), file.delimiter)
    else:
        table = _from_objects(source, what)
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


class TableFile:
    """A file's rows, which can be read any number of times and are never held together."""

    def __init__(self, given: str | os.PathLike[str], known: set[str], *, most: int | None = None) -> None:
        self.name = name = str(Path(given))
        self.delimiter = ""
        try:
            path = self._regular(Path(given).expanduser())
            if most is not None and path.stat().st_size > most:
                raise InputError(f"{name} is over {most // 2**30} GiB. Pass a part of it.")
            with path.open("rb") as file:
                magic = file.read(4)
        except OSError as error:
            raise InputError(f"Cannot read {name:.200}: {error.strerror}.") from None
        self._read: Callable[[], Iterator[Row]]
        if magic == b"PAR1" or path.suffix.lower() == ".parquet":
            self._read = partial(_parquet_rows, path, name)
            return
        for start, kind in _CONTAINERS.items():
            if magic.startswith(start):
                raise InputError(f"{name} is {kind}. Save it as plain {_FORMATS}.")
        text = TextFile(partial(path.open, "rb"), name)
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*\[?\s*\{\s*"', text.head()):
            self._read = partial(json_rows, text, known)
        else:
            delimited = Delimited(text, known)
            self._read, self.delimiter = delimited.rows, delimited.delimiter

    def __iter__(self) -> Iterator[Row]:
        yield from self._read()  # a generator, so that a pipe's copy lasts as long as its reading

    def _regular(self, path: Path) -> Path:
        """A pipe can be read only once, so it is copied."""
        if path.is_dir():
            raise InputError(f"{self.name} is a folder. Name a {_FORMATS} file.")
        if path.is_file():
            return path.absolute()
        with path.open("rb") as pipe:
            self._copy = copy = tempfile.NamedTemporaryFile(suffix=path.suffix)  # noqa: SIM115
            for block in iter(partial(pipe.read, BLOCK), b""):
                if copy.write(block) and copy.tell() > MAX_FILE:
                    raise InputError(f"{self.name} is over {MAX_FILE // 2**30} GiB, which a pipe may not be.")
        copy.flush()
        return Path(copy.name)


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


def _parquet_rows(path: Path, name: str) -> Iterator[Row]:
    arrow = import_extra("pyarrow", "parquet", "Reading Parquet")
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    try:
        with parquet.ParquetFile(path, buffer_size=BLOCK, pre_buffer=False) as file:
            records = (cells for batch in file.iter_batches(_PARQUET_ROWS) for cells in batch.to_pylist())
            yield from (Row(f"{name}, row {number}", cells) for number, cells in enumerate(records, 1))
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{name} is not a readable Parquet file: {error}") from None
