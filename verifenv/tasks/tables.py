"""Turn a file, a folder of shards, or anything that iterates over dicts, into rows."""

import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import InputError, Task
from verifenv.core.errors import import_extra
from verifenv.tasks.columns import Row, column_names
from verifenv.tasks.delimited import Delimited, PassOver
from verifenv.tasks.files import (
    FORMATS,
    JSON_SUFFIXES,
    MAX_FILE,
    WORKBOOK_SUFFIXES,
    Source,
    find_sources,
    refuse_too_large,
    source_name,
)
from verifenv.tasks.json import json_rows, rows_of_columns
from verifenv.tasks.text import BLOCK, TextFile
from verifenv.tasks.totals import without_totals
from verifenv.tasks.workbook import workbook_rows

MAX_ROWS = 1_000_000

_PARQUET_MAGIC = b"PAR1"
_ARROW_JSON = "extension<arrow.json>"
_PARQUET_BATCH = 1_000  # rows
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_STARTS_AS_JSON = re.compile(r'\s*\[?\s*\{\s*"')


class Table(NamedTuple):
    """Rows that are held in memory, what messages call them, and their delimiter if they were text."""

    name: str
    rows: list[Row | Task]
    delimiter: str = ""

    @property
    def columns(self) -> list[str]:
        """The names of all columns, in the order in which they first occur."""
        return column_names(row.cells for row in self.rows if isinstance(row, Row))


def read_table(source: Any, what: str, known: set[str]) -> Table:
    """Read a whole table into memory, without its empty rows.

    Args:
        source: A path, a data frame, a mapping of columns, or an iterable of dicts or `Task`s.
        what: What messages call a source that is no path.
        known: Plain names of columns, which mark a header.
    """
    if isinstance(source, str | os.PathLike):
        file = TableFile(source, known, most=MAX_FILE)
        table = Table(file.name, list(islice(file, MAX_ROWS + 1)), file.delimiter)
    else:
        table = _table_of_objects(source, what)
    if len(table.rows) > MAX_ROWS:
        raise InputError(f"{table.name} has more than {MAX_ROWS:,} rows. Pass a part of it.")
    rows = [row for row in table.rows if isinstance(row, Task) or any(map(_is_filled, row.cells.values()))]
    if not rows:
        hint = " An iterator can be read only once: pass a list." if isinstance(source, Iterator) else ""
        raise InputError(f"{table.name} holds no rows.{hint}")
    return table._replace(rows=rows)


class TableFile:
    """The rows at a path, which can be read any number of times and are never held together.

    Args:
        path: A file, a folder of shards, or "-" for standard input.
        known: Plain names of columns, which mark a header.
        most: How many bytes the files may have together, and each one when it is decompressed.
    """

    def __init__(self, path: str | os.PathLike[str], known: set[str], *, most: int | None = None) -> None:
        self.name = source_name(path)
        sources = find_sources(path)
        refuse_too_large(self.name, sum(source.path.stat().st_size for source in sources), most)
        self.shards = [Shard(source, known, most) for source in sources]
        delimiters = {shard.delimiter for shard in self.shards}
        self.delimiter = ";" if ";" in delimiters else max(delimiters)  # any shard may have decimal commas

    def __iter__(self) -> Iterator[Row]:
        for shard in self.shards:
            yield from shard.rows()


class Shard:
    """One file of a table, with the reader of its format."""

    def __init__(self, source: Source, known: set[str], most: int | None) -> None:
        self.name = source.name
        self.delimiter = ""
        self._delimited: Delimited | None = None
        self._rows: Callable[[], Iterator[Row]]
        if source.suffix in (".tar", ".tgz"):
            raise InputError(f"{source.name} is an archive. Unpack it, and name the table or its folder.")
        if is_parquet(source):
            self._rows = partial(_parquet_rows, source)
            return
        # Many programs give the name .xls to plain text.
        if source.magic in _WORKBOOK_MAGIC or source.suffix in set(WORKBOOK_SUFFIXES) - {".xls"}:
            self._rows = lambda: without_totals(workbook_rows(source, known))
            return
        text = TextFile(partial(source.open, most), source.name)
        if source.suffix in JSON_SUFFIXES or _STARTS_AS_JSON.match(text.head()):
            self._rows = partial(json_rows, text, known, streams=most is None)
        else:
            self._delimited = Delimited(text, known)
            self.delimiter = self._delimited.delimiter

    def rows(self, pass_over: PassOver | None = None) -> Iterator[Row]:
        """Read it from the start. A bad row of delimited text goes to `pass_over`, if there is one."""
        return without_totals(self._delimited.rows(pass_over)) if self._delimited else self._rows()


def read_small(path: Path, most: int, what: str) -> bytes:
    """Return the bytes of a file that people write by hand, such as a plan.

    Args:
        path: The file.
        most: How many bytes it may have.
        what: What messages call such a file.
    """
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    if len(data) > most:
        raise InputError(f"{path} is over {most // 2**10:,} KiB, so it is no {what}.")
    return data


def is_parquet(source: Source) -> bool:
    """Return whether a file begins or is named as Parquet."""
    return source.magic == _PARQUET_MAGIC or source.suffix == ".parquet"


def parquet_cells(source: Source) -> Iterator[dict[str, Any]]:
    """Yield the cells of each row of a Parquet file."""
    arrow = import_extra("pyarrow", "parquet", "Reading Parquet")
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    try:
        with parquet.ParquetFile(source.path, buffer_size=4 * BLOCK, pre_buffer=False) as file:
            with_json = [field for field in file.schema_arrow if _ARROW_JSON in str(field.type)]
            for batch in file.iter_batches(_PARQUET_BATCH):
                rows = batch.to_pylist()
                for field, cells in product(with_json, rows):
                    cells[field.name] = _with_json_read(cells[field.name], field.type)
                yield from rows
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{source.name} is not a readable Parquet file: {error}") from None


def _parquet_rows(source: Source) -> Iterator[Row]:
    for number, cells in enumerate(parquet_cells(source), 1):
        yield Row(f"{source.name}, row {number}", cells)


def _with_json_read(cell: Any, kind: Any) -> Any:
    """Read what `datasets` has stored as JSON text: cells of mixed types, such as a chat's messages."""
    if isinstance(cell, str):
        return json.loads(cell) if _ARROW_JSON in str(kind) else cell
    if isinstance(cell, list) and hasattr(kind, "value_type"):
        return [_with_json_read(item, kind.value_type) for item in cell]
    if isinstance(cell, dict):
        return {name: _with_json_read(item, kind.field(name).type) for name, item in cell.items()}
    return cell


def _is_filled(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(cell.strip())
    if isinstance(cell, float):
        return not math.isnan(cell)
    return cell is not None


def _table_of_objects(source: Any, what: str) -> Table:
    rows: list[Row | Task] = []
    for index, item in enumerate(islice(_records(source, what), MAX_ROWS + 1)):
        if isinstance(item, Mapping):
            rows.append(Row(f"{what}[{index}]", {str(key): value for key, value in item.items()}))
        elif isinstance(item, Task):
            rows.append(item)
        else:
            raise InputError(f"{what}[{index}] must be a Task or a dict, got {item!r:.60}.")
    return Table(what, rows)


def _records(source: Any, what: str) -> Iterable[Any]:
    """Return something that iterates over the rows of a table in memory."""
    records: Iterable[Any] | None
    if hasattr(source, "to_pylist"):  # An Arrow table.
        records = source.to_pylist()
    elif hasattr(source, "itertuples"):  # A pandas DataFrame, which iterates over its column names.
        records = source.astype(object).where(source.notna(), None).to_dict("records")
    elif isinstance(source, Mapping):
        records = rows_of_columns(source)
    elif isinstance(source, Iterable):
        records = source
    else:
        raise InputError(
            f"{what} must be a list of dicts or the path of a {FORMATS} file, got {source!r:.60}."
        )
    if records is None:
        keys = ", ".join(map(repr, islice(source, 8)))
        raise InputError(f"{what} is a mapping of {keys}. Pass a list of rows, or one split of a data set.")
    return records
