"""Write CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

from verifenv.core.terminal import printable


def csv_bytes(rows: Iterable[Mapping[str, Any]]) -> bytes:
    """Return rows as CSV. None is an empty cell. Without the byte-order mark, Excel would garble UTF-8."""
    rows = list(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: object) -> object:
    """Return a cell that no spreadsheet takes for a formula.

    >>> _inert("=1+1"), _inert(-0.5)
    ("'=1+1", -0.5)
    """
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
