"""Read CSV and TSV as spreadsheets save them."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from verifenv.core import InputError
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.text import TextFile

_DELIMITERS = ",\t;|"
_HEADER_WITHIN = 30  # lines
_MAX_CELL = 2**24


class Delimited:
    """`known` are column names that give the header away."""

    def __init__(self, file: TextFile, known: set[str]) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
        self._file, self._known, self._quoted = file, known, True
        self._start, self.delimiter = _find_header(file.lines(), known)
        if self.delimiter == "\t":
            try:
                deque(self._records(), maxlen=0)
            except InputError:
                # Many programs write TSV with no quoting at all, so that a quote is just a character.
                if len({line.count("\t") for line in self._lines() if line.strip()}) > 1:
                    raise
                self._quoted = False

    def rows(self) -> Iterator[Row]:
        name, records = self._file.name, self._records()
        header_line, header = next(records, (0, []))
        header = [cell.strip() for cell in header]
        if not (named := [cell for cell in header if cell]):
            return
        if repeated := next((cell for index, cell in enumerate(named) if cell in named[:index]), None):
            raise InputError(f"{name}, line {header_line}: two columns are called {repeated!r}. Rename one.")
        width = header.index(named[-1]) + 1
        for line, cells in records:
            if cells == [""] and len(header) > 1:
                continue
            if [cell.strip() for cell in cells] == header:  # files joined end to end
                continue
            where = f"{name}, line {line}"
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{where}: the row has more cells than the header's {width}. "
                    f"Put double quotes around any cell that holds {self.delimiter!r}."
                )
            if missing := [column for column in header[len(cells) :] if plain_name(column) in self._known]:
                raise InputError(
                    f"{where}: the row ends before its {missing[0]!r} cell. Complete or remove it."
                )
            yield Row(where, {column: cell for column, cell in zip(header, cells, strict=False) if column})

    def _lines(self) -> Iterator[str]:
        return islice(self._file.lines(), self._start, None)

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        # Spaces after a delimiter are layout only where the header has them too.
        spaced = self.delimiter != "\t" and f"{self.delimiter} " in next(self._lines(), "")
        reader = csv.reader(
            self._lines(),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            strict=True,
            skipinitialspace=spaced,
        )
        line = self._start + 1
        try:
            for cells in reader:
                # A line of two quotes is how a table of one column holds an empty cell.
                if any(cell.strip() for cell in cells) or cells == [""]:
                    yield line, cells
                line = self._start + reader.line_num + 1
        except csv.Error as error:
            cure = 'Close each quoted cell, and double any quote inside it ("").'
            if "field limit" in str(error):
                cure += " If a cell is really that long, save the table as JSONL."
            raise InputError(
                f"{self._file.name}, line {line}: cannot read the row ({error}). {cure}"
            ) from None


def _find_header(lines: Iterable[str], known: set[str]) -> tuple[int, str]:
    """The first line with the most known names, or failing that the most cells."""
    best, best_rank = (0, ","), (0, 0)
    seen = quotes = 0
    for index, line in enumerate(lines):
        # Below a likely header, a line inside a quoted cell is data, whatever names it holds.
        is_quoted, quotes = quotes % 2, quotes + line.count('"') if best_rank[0] else 0
        if not line.strip(_DELIMITERS + ' "\r\n'):
            continue
        if (seen := seen + 1) > _HEADER_WITHIN:
            break
        for delimiter in "" if is_quoted else _DELIMITERS:
            cells = next(
                csv.reader([line[:100_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True)
            )
            names = {plain_name(cell) for cell in cells if len(cell) < 200} - {""}
            hits = len(names & known)
            rank = (hits, len(names) if hits or not best_rank[1] or index == best[0] else 0)
            if rank > best_rank and (hits > best_rank[0] or index == best[0] or best_rank[1] <= 1):
                best, best_rank = (index, delimiter), rank
    return best
