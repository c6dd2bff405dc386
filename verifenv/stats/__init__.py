"""Means and shares with their 95% intervals, in constant memory.

`counts` tests tables of counts, `inference` resamples by cluster, and `cusum` detects a rising mean. The
first two load SciPy when they are imported.
"""

import math
import statistics
from collections.abc import Sequence
from typing import Any

Interval = tuple[float, float]

Z = 1.959963984540054  # two-sided 95%


class Mean:
    """The running mean of values that lie between `low` and 1."""

    __slots__ = ("count", "low", "squares", "total")

    def __init__(self, low: float = 0.0) -> None:
        self.low = low
        self.count = 0
        self.total = 0.0
        self.squares = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.squares += value * value

    def add_sums(self, count: int, total: float, squares: float) -> None:
        """Add many values at once, by their number, their sum and the sum of their squares."""
        self.count += count
        self.total += total
        self.squares += squares

    @property
    def value(self) -> float | None:
        """The mean, or None with no values."""
        return self.total / self.count if self.count else None

    @property
    def interval(self) -> Interval | None:
        """Its 95% interval, or None with no values."""
        if not self.count:
            return None
        mean = self.total / self.count
        variance = max(0.0, self.squares / self.count - mean * mean)
        return wilson(mean, variance, self.count, self.low)


def share(part: int, whole: int) -> tuple[float | None, Interval | None]:
    """Return `part / whole` and its Wilson interval. Both are None if `whole` is 0."""
    if not whole:
        return None, None
    rate = part / whole
    return rate, wilson(rate, rate * (1 - rate), whole, 0.0)


def named_share(name: str, part: int, whole: int) -> dict[str, Any]:
    """Return a share and its interval under the keys `name` and `name_interval`."""
    rate, interval = share(part, whole)
    return {name: rate, f"{name}_interval": interval}


def t_interval(values: Sequence[float]) -> Interval:
    """Return Student's 95% interval for the mean of a few runs.

    >>> [round(end, 3) for end in t_interval([1, 2, 3])]
    [-0.484, 4.484]
    """
    mean = statistics.fmean(values)
    margin = t_margin(statistics.stdev(values), len(values))
    return mean - margin, mean + margin


def t_margin(deviation: float, count: int) -> float:
    """Return half the width of Student's 95% interval, from a sample's standard deviation and size."""
    from scipy.special import stdtrit  # Far quicker to import than scipy.stats.

    return float(stdtrit(count - 1, 0.975)) * deviation / math.sqrt(count)


def wilson(mean: float, variance: float, count: int, low: float = 0.0) -> Interval:
    """Return Wilson's 95% interval for values from `low` to 1, with their variance in place of p(1 - p).

    On scores of 0 and 1 it is Wilson's own. Unlike a t or bootstrap interval it does not shrink to a point
    when every score is the same, and it needs no second pass over the data.
    """
    weight = Z * Z / count
    radius = (1 - low) / 2
    centre = (mean + weight * (low + radius)) / (1 + weight)
    half = math.sqrt(weight * (variance + weight * radius * radius)) / (1 + weight)
    lower = max(low, centre - half)
    upper = min(1.0, centre + half)
    return min(mean, lower), max(mean, upper)
