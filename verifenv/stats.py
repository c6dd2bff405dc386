"""Means of bounded scores, with intervals, in constant memory. Internal."""

import math

Interval = tuple[float, float]

_Z = 1.959963984540054  # two-sided 95%


class Mean:
    """The running mean of values that lie between `low` and 1."""

    __slots__ = ("count", "low", "squares", "total")

    def __init__(self, low: float = 0.0) -> None:
        self.low, self.count, self.total, self.squares = low, 0, 0.0, 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.squares += value * value

    @property
    def value(self) -> float | None:
        return self.total / self.count if self.count else None

    @property
    def interval(self) -> Interval | None:
        if not self.count:
            return None
        mean = self.total / self.count
        return _wilson(mean, max(0.0, self.squares / self.count - mean * mean), self.count, self.low)


def share(part: int, whole: int) -> tuple[float | None, Interval | None]:
    if not whole:
        return None, None
    rate = part / whole
    return rate, _wilson(rate, rate * (1 - rate), whole, 0.0)


def _wilson(mean: float, variance: float, count: int, low: float) -> Interval:
    """Wilson's 95% interval, with the observed variance in place of p(1 - p).

    On scores of 0 and 1 it is Wilson's own. Unlike a t or bootstrap interval it does not shrink to a point
    when every score is the same, and it needs no second pass over the data.
    """
    weight, radius = _Z * _Z / count, (1 - low) / 2
    centre = (mean + weight * (low + radius)) / (1 + weight)
    half = math.sqrt(weight * (variance + weight * radius * radius)) / (1 + weight)
    return min(mean, max(low, centre - half)), max(mean, min(1.0, centre + half))
