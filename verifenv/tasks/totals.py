"""Leave out the rows that sum up a spreadsheet at its foot."""

import re
import warnings
from collections.abc import Iterable, Iterator

from verifenv.tasks.columns import Row

_MOST_ROWS = 8  # at the foot
_TOTAL = (
    r"(?:(?:grand|sub|overall|sum)[ -]?)?total(?:s|e|t)?|gesamt(?:summe|ergebnis)?|итого|всего|合计|总计|合計"
)
_STATISTIC = r"sum(?:me|a)?|average|avg|mean|median|count|accuracy|overall|min|max|std|mittelwert|moyenne"
_IS_TOTAL = re.compile(rf"[\W_]*(?:{_TOTAL})(?:\W+\w+){{0,2}}(?: ?\(.*\))?[\s:=*.]*", re.I)
_IS_STATISTIC = re.compile(rf"[\W_]*(?:{_STATISTIC})(?:\.? [a-z]+)?[\s:=*.]*", re.I)
_FIGURE = re.compile(r"\W{0,3}(?:\d[\d.,' ]*(?:\W{1,2}|\w+)?)?|=[A-Z]+\(.*")


def without_totals(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows but for any last ones such as "Total", and name those in a warning."""
    held: list[tuple[Row, str]] = []
    ordinary: set[str] = set()  # labels that have had rows below them, as a category "sum" has
    for row in rows:
        label = _label_of(row, is_below_a_total=bool(held))
        if label and label not in ordinary and len(held) < _MOST_ROWS:
            held.append((row, label))
            continue
        for earlier, its_label in held:
            ordinary.add(its_label)
            yield earlier
        held.clear()
        yield row
    for row, label in held:
        warnings.warn(f"{row.where}: the row {label!r:.40} is no task, so it was left out.", stacklevel=2)


def _label_of(row: Row, *, is_below_a_total: bool) -> str | None:
    """Return a label such as "Total", if the row holds one and otherwise only figures."""
    cells = [text for text in (str(cell).strip() for cell in row.cells.values() if cell is not None) if text]
    if is_below_a_total and len(cells) == 1 < len(row.cells):
        return cells[0]  # a footnote
    labels = []
    for place, cell in enumerate(cells):
        # After an id, a word such as "mean" is more likely an answer.
        if _IS_TOTAL.fullmatch(cell) or (place == 0 and _IS_STATISTIC.fullmatch(cell)):
            labels.append(cell)
        elif not _FIGURE.fullmatch(cell):
            return None
    return labels[0] if labels else None
