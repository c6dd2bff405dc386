"""Read the one table of an Excel or OpenDocument workbook."""

import datetime
from collections.abc import Iterator
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.delimited import HEADER_WITHIN, clean_header
from verifenv.tasks.files import FORMATS, Source


class _Sheet(NamedTuple):
    name: str
    rows: list[list[Any]]
    header_index: int
    known_columns: int


def workbook_rows(source: Source, known: set[str]) -> Iterator[Row]:
    """Yield the rows of the only visible sheet with cells, or of the only one with a known header.

    Args:
        source: The workbook.
        known: Plain names of columns, which mark a header.
    """
    sheets = [_find_header(name, rows, known) for name, rows in _read_sheets(source).items()]
    tables = [sheet for sheet in sheets if sheet.known_columns] or sheets
    if len(tables) > 1:
        names = ", ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{source.name} has tables in several sheets ({names}). Hide all but one of them.")
    for sheet in tables:
        yield from _rows_below_header(sheet, source.name)


def _read_sheets(source: Source) -> dict[str, list[list[Any]]]:
    """Return the cells of each visible sheet that has any, from A1 on."""
    import python_calamine

    try:
        with source.path.open("rb") as file, python_calamine.load_workbook(file) as workbook:
            sheets = {
                sheet.name: _cells(workbook, sheet.name)
                for sheet in workbook.sheets_metadata
                if sheet.visible == python_calamine.SheetVisibleEnum.Visible
                and sheet.typ == python_calamine.SheetTypeEnum.WorkSheet
            }
    except (python_calamine.CalamineError, OSError) as error:
        raise InputError(
            f"{source.name} is not a readable Excel workbook ({error}). If it is an archive, unpack it. "
            f"Otherwise save it again, with no password, as {FORMATS}."
        ) from None
    return {name: rows for name, rows in sheets.items() if not all(map(_is_empty, rows))}


def _cells(workbook: Any, sheet_name: str) -> list[list[Any]]:
    sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    return cells


def _find_header(name: str, rows: list[list[Any]], known: set[str]) -> _Sheet:
    """Take for the header the first row with the most known names or, with none, the most cells."""
    filled = [index for index, cells in enumerate(rows) if not _is_empty(cells)][:HEADER_WITHIN]
    names = {index: {plain_name(str(cell)) for cell in rows[index]} - {""} for index in filled}
    header_index = max(filled, key=lambda index: (len(names[index] & known), len(names[index])))
    return _Sheet(name, rows, header_index, len(names[header_index] & known))


def _rows_below_header(sheet: _Sheet, file_name: str) -> Iterator[Row]:
    header_cells = [str(_plain_value(cell)) for cell in sheet.rows[sheet.header_index]]
    header = clean_header(header_cells, f"{file_name}, row {sheet.header_index + 1}")
    for number, cells in enumerate(sheet.rows[sheet.header_index + 1 :], sheet.header_index + 2):
        named = {column: _plain_value(cell) for column, cell in zip(header, cells, strict=True) if column}
        if not _is_empty(list(named.values())):
            yield Row(f"{file_name}, row {number}", named)


def _is_empty(cells: list[Any]) -> bool:
    return not any(str(cell).strip() for cell in cells)


def _plain_value(cell: Any) -> Any:
    """Return a whole number as an int, since a workbook stores only floats, and a date or a time as text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
        return str(cell)
    return cell
