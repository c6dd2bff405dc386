"""Leave out the rows that sum up a spreadsheet at its foot."""

import re
import warnings
from collections.abc import Iterable, Iterator

from verifenv.tasks.columns import Row

_MOST_ROWS = 8  # at the foot
_TOTAL = (
    r"(?:(?:grand|sub|overall|sum)[ -]?)?total(?:s|e|t)?|gesamt(?:summe|ergebnis)?|итого|всего|合计|总计|合計"
)
_STATISTIC = r"sum(?:me|a)?|average|avg|mean|median|count|accuracy|overall|mittelwert|moyenne"
_LABEL = re.compile(rf"[\W_]*(?:(?:{_TOTAL})(?:\W+\w+){{0,2}}|{_STATISTIC})[\s:=*.)]*", re.I)
_FIGURE = re.compile(r"[\W\d_]*|\d+ \w+|=[A-Z]+\(.*")


def without_totals(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows but for any last ones such as "Total", and name those in a warning."""
    held: list[tuple[Row, str]] = []
    ordinary: set[str] = set()  # labels that have had rows below them, as a category "sum" has
    for row in rows:
        label = _label_of(row)
        if label and label not in ordinary and len(held) < _MOST_ROWS:
            held.append((row, label))
            continue
        for earlier, its_label in held:
            ordinary.add(its_label)
            yield earlier
        held.clear()
        yield row
    for row, label in held:
        warnings.warn(f"{row.where}: the row {label!r} sums the table up, so it was left out.", stacklevel=2)


def _label_of(row: Row) -> str | None:
    """Return a label such as "Total", if the row begins with one and otherwise holds only figures."""
    cells = (str(cell).strip() for cell in row.cells.values() if cell is not None)
    first = next(filter(None, cells), "")
    if not _LABEL.fullmatch(first):
        return None
    return first if all(_FIGURE.fullmatch(cell) or _LABEL.fullmatch(cell) for cell in cells) else None
