"""Average the named parts of scores over a run."""

import math
from collections.abc import Mapping
from typing import Any

from verifenv.stats import Interval, t_margin, wilson

MAX_PART_NAMES = 100


class PartMeans:
    """The running mean of each named part, in constant memory.

    A part counts only where it is a finite number. Names after the first `MAX_PART_NAMES` are left out.
    """

    def __init__(self) -> None:
        self._means: dict[str, _RunningMean] = {}

    def add(self, parts: Mapping[str, Any]) -> None:
        """Count the parts of one score."""
        for name, value in parts.items():
            try:
                if not math.isfinite(value):
                    continue
            except (TypeError, ValueError, OverflowError):
                continue
            name = str(name)
            if name not in self._means:
                if len(self._means) == MAX_PART_NAMES:
                    continue
                self._means[name] = _RunningMean()
            self._means[name].add(float(value))

    def figures(self) -> dict[str, dict[str, Any]]:
        """Return the `mean`, `mean_interval` and `count` of each part, by name and as JSON values."""
        return {name: self._means[name].figures() for name in sorted(self._means)}


def means_to_log(figures: Mapping[str, Mapping[str, Any]], prefix: str) -> dict[str, float]:
    """Return the means among `PartMeans.figures`, each under the key "prefix/name"."""
    return {f"{prefix}/{name}": part["mean"] for name, part in figures.items() if part["mean"] is not None}


class _RunningMean:
    """Welford's running mean and variance, which stay accurate on any scale."""

    __slots__ = ("count", "is_share", "mean", "squared_deviations")

    def __init__(self) -> None:
        self.count = 0
        self.mean = 0.0
        self.squared_deviations = 0.0
        self.is_share = True  # Every value so far lies between 0 and 1.

    def add(self, value: float) -> None:
        self.count += 1
        deviation = value - self.mean
        self.mean += deviation / self.count
        self.squared_deviations += deviation * (value - self.mean)
        if not 0.0 <= value <= 1.0:
            self.is_share = False

    def figures(self) -> dict[str, Any]:
        interval = self._interval()
        return {
            "mean": self.mean if math.isfinite(self.mean) else None,
            "mean_interval": None if interval is None else list(interval),
            "count": self.count,
        }

    def _interval(self) -> Interval | None:
        if self.is_share:
            return wilson(self.mean, self.squared_deviations / self.count, self.count)
        # With no bounds and no spread, nothing says how far the next value may lie.
        if not 0 < self.squared_deviations < math.inf:
            return None
        deviation = math.sqrt(self.squared_deviations / (self.count - 1))
        margin = t_margin(deviation, self.count)
        return self.mean - margin, self.mean + margin
