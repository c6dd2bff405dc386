"""The geometry of a page's plots. Templates draw them, so that all text is escaped in one place."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from verifenv.reports.layout import Row


class Axis(NamedTuple):
    low: float
    high: float
    start: float  # in pixels
    end: float

    def at(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        step = _step(self.high - self.low)
        return [index * step for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def axis_for(rows: Iterable[Row], keys: Sequence[str], start: float, end: float) -> Axis:
    """Wide enough for 0, the estimates and their intervals."""
    values = [-0.25, 0.25]
    for row in rows:
        values += [
            end for key in keys if row[key] is not None for end in row[f"{key}_interval"] or [row[key]]
        ]
    return Axis(math.floor(min(values) * 4) / 4, math.ceil(max(values) * 4) / 4, start, end)


def _step(span: float) -> float:
    return next((step for step in (0.25, 0.5, 1.0) if span / step <= 6), 2.0)


def stretches(points: Sequence[Row], key: str) -> list[list[Row]]:
    """A line is broken where a point is undefined."""
    found: list[list[Row]] = [[]]
    for point in points:
        if point[key] is None or point[f"{key}_interval"] is None:
            found.append([])
        else:
            found[-1].append({**point, "round": (point["first_round"] + point["last_round"]) / 2})
    return list(filter(None, found))
