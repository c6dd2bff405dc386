"""Read CSV and TSV as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from verifenv.core import InputError
from verifenv.tasks._columns import Row, plain_name

_DELIMITERS = ",\t;|"
_HEADER_WITHIN = 30  # lines
_MAX_CELL = 2**24


def delimited_rows(text: str, name: str, known: set[str]) -> tuple[list[Row], str]:
    """The rows under the header, and the delimiter. `known` are column names that give the header away."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    lines = list(io.StringIO(text, newline=""))
    start, delimiter = _find_header(lines, known)
    try:
        records = list(_records(lines, start, delimiter, name, quoted=True))
    except InputError:
        # Many programs write TSV with no quoting at all, so that a quote is just a character.
        if delimiter != "\t" or len({line.count("\t") for line in lines[start:] if line.strip()}) > 1:
            raise
        records = list(_records(lines, start, delimiter, name, quoted=False))
    if not records:
        return [], delimiter
    (header_line, header), *body = records
    header = [cell.strip() for cell in header]
    named = [cell for cell in header if cell]
    if repeated := next((cell for index, cell in enumerate(named) if cell in named[:index]), None):
        raise InputError(f"{name}, line {header_line}: two columns are called {repeated!r}. Rename one.")
    width = header.index(named[-1]) + 1
    rows = []
    for line, cells in body:
        if [cell.strip() for cell in cells] == header:  # files joined end to end
            continue
        where = f"{name}, line {line}"
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{where}: the row has more cells than the header's {width}. "
                f"Put double quotes around any cell that holds {delimiter!r}."
            )
        if missing := [column for column in header[len(cells) :] if plain_name(column) in known]:
            raise InputError(f"{where}: the row ends before its {missing[0]!r} cell. Complete or remove it.")
        rows.append(Row(where, {column: cell for column, cell in zip(header, cells, strict=False) if column}))
    return rows, delimiter


def _find_header(lines: list[str], known: set[str]) -> tuple[int, str]:
    """The first line with the most known names, or failing that the most cells."""
    best, best_rank = (0, ","), (0, 0)
    filled = ((index, line) for index, line in enumerate(lines) if line.strip(_DELIMITERS + ' "\r\n'))
    for index, line in islice(filled, _HEADER_WITHIN):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[:100_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True)
            )
            names = {plain_name(cell) for cell in cells if len(cell) < 200} - {""}
            hits = len(names & known)
            rank = (hits, len(names) if hits or not best_rank[1] or index == best[0] else 0)
            if rank > best_rank and (hits > best_rank[0] or index == best[0] or best_rank[1] <= 1):
                best, best_rank = (index, delimiter), rank
    return best


def _records(
    lines: list[str], start: int, delimiter: str, name: str, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    # Spaces after a delimiter are layout only where the header has them too.
    spaced = delimiter != "\t" and any(f"{delimiter} " in line for line in lines[start : start + 1])
    reader = csv.reader(
        lines[start:],
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=spaced,
    )
    line = start + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: cannot read the row ({error}). "
            'Close each quoted cell, and double any quote inside it ("").'
        ) from None
