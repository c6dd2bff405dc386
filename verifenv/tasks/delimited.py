"""Read CSV and TSV as spreadsheets save them."""

import csv
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from verifenv.core import InputError
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.text import TextFile

HEADER_WITHIN = 30  # rows that are not empty

_DELIMITERS = ",\t;|"
_MAX_CELL = 2**24  # characters

PassOver = Callable[[str], None]
"""Is told of a row that cannot be read, as "place: cause"."""


class Delimited:
    """A table of delimited text, whose header may stand below a title.

    Args:
        file: The text to read.
        known: Plain names of columns, which mark the header.
    """

    def __init__(self, file: TextFile, known: set[str]) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
        self._file = file
        self._known = known
        self._header_index, self.delimiter = _find_header(file.lines(), known)
        self._is_quoted = True
        if self.delimiter == "\t":
            self._is_quoted = self._has_valid_quotes()

    def rows(self, pass_over: PassOver | None = None) -> Iterator[Row]:
        """Yield each row below the header that is not empty. A bad one is an error, without `pass_over`."""
        name = self._file.name
        records = self._records(pass_over)
        header_line, header_cells = next(records, (0, []))
        header = clean_header(header_cells, f"{name}, line {header_line}")
        if not any(header):
            return
        width = max(index for index, column in enumerate(header, 1) if column)
        for line, cells in records:
            if cells == [""] and len(header) > 1:
                continue
            if [cell.strip() for cell in cells] == header:  # Files were joined end to end.
                continue
            where = f"{name}, line {line}"
            try:
                if len(cells) != width:
                    self._check_length(cells, header, width, where)
            except InputError as error:
                if pass_over is None:
                    raise
                pass_over(str(error))
                continue
            yield Row(where, {column: cell for column, cell in zip(header, cells, strict=False) if column})

    def _check_length(self, cells: list[str], header: list[str], width: int, where: str) -> None:
        """Refuse a row that runs past the last named column, or ends before one that matters."""
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{where}: the row has more cells than the header's {width}. "
                f"Put double quotes around any cell that holds {self.delimiter!r}."
            )
        for column in header[len(cells) :]:
            if plain_name(column) in self._known:
                raise InputError(f"{where}: the row ends before its {column!r} cell. Complete or remove it.")

    def _has_valid_quotes(self) -> bool:
        """Return False for TSV with no quoting at all, as many programs write it."""
        try:
            deque(self._records(), maxlen=0)
        except InputError:
            tab_counts = {line.count("\t") for line in self._lines() if line.strip()}
            if len(tab_counts) > 1:
                raise
            return False
        return True

    def _lines(self) -> Iterator[str]:
        return islice(self._file.lines(), self._header_index, None)

    def _records(self, pass_over: PassOver | None = None) -> Iterator[tuple[int, list[str]]]:
        """Yield the first line and the cells of each row, from the header on."""
        # Spaces after a delimiter are layout only where the header has them too.
        is_spaced = self.delimiter != "\t" and f"{self.delimiter} " in next(self._lines(), "")
        lines = self._lines()
        again: deque[str] = deque()
        taken: list[str] = []  # the lines of the row that is being read

        def next_line() -> str | None:
            text = again.popleft() if again else next(lines, None)
            if text is not None:
                taken.append(text)
            return text

        line = self._header_index + 1
        while True:
            reader = csv.reader(
                iter(next_line, None),
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE,
                strict=True,
                skipinitialspace=is_spaced,
            )
            try:
                for cells in reader:
                    # A line of two quotes is how a table of one column holds an empty cell.
                    if any(cell.strip() for cell in cells) or cells == [""]:
                        yield line, cells
                    line += len(taken)
                    taken.clear()
                return
            except csv.Error as error:
                problem = f"{self._file.name}, line {line}: {_explain(error)}"
            if pass_over is None:
                raise InputError(problem)
            pass_over(problem)
            again.extendleft(reversed(taken[1:]))  # An open quote has swallowed the rows below it.
            taken.clear()
            line += 1


def _explain(error: csv.Error) -> str:
    cure = 'Close each quoted cell, and double any quote inside it ("").'
    if "field limit" in str(error):
        cure += " If a cell is really that long, save the table as JSONL."
    return f"cannot read the row ({error}). {cure}"


def clean_header(cells: list[str], where: str) -> list[str]:
    """Return a header's names without the spaces around them, and refuse one that occurs twice."""
    header = [cell.strip() for cell in cells]
    for name, count in Counter(header).items():
        if name and count > 1:
            raise InputError(f"{where}: two columns are called {name!r}. Rename one.")
    return header


def _find_header(lines: Iterable[str], known: set[str]) -> tuple[int, str]:
    """Return the index and the delimiter of the first line with the most known names, or else with cells."""
    best_index, best_delimiter = 0, ","
    best_hits = best_width = 0
    seen = quotes = 0
    for index, line in enumerate(lines):
        # Below a likely header, a line inside a quoted cell is data, whatever names it holds.
        is_inside_quotes = quotes % 2 == 1
        if best_hits:
            quotes += line.count('"')
        if not line.strip(_DELIMITERS + ' "\r\n'):
            continue
        seen += 1
        if seen > HEADER_WITHIN:
            break
        if is_inside_quotes:
            continue
        for delimiter in _DELIMITERS:
            names = _plain_names(line, delimiter)
            hits = len(names & known)
            is_same_line = index == best_index
            # A wider line replaces only a title of one cell, and only if it has a known name.
            may_be_wider = is_same_line or best_width == 0 or (best_width == 1 and hits > 0)
            if hits > best_hits or (hits == best_hits and len(names) > best_width and may_be_wider):
                best_index, best_delimiter = index, delimiter
                best_hits, best_width = hits, len(names)
    return best_index, best_delimiter


def _plain_names(line: str, delimiter: str) -> set[str]:
    """Return the cells of a line that could be the names of columns."""
    reader = csv.reader([line[:100_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True)
    return {plain_name(cell) for cell in next(reader) if len(cell) < 200} - {""}
