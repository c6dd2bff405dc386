"""What TRL pays a rollout, where its functions have weights and may return None."""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

_DIGITS = 6  # TRL keeps rewards and weights as float32


@dataclass(frozen=True)
class Pay:
    """The weighted sum of some of a trainer's reward functions.

    Args:
        weights: Of the watched functions, by their places.
        is_normalised_first: Whether TRL centres each function on its group's mean before it sums them.
        has_scale: Whether the user has stated the range of the sum.

    >>> Pay({0: 2.0, 1: 1.0}, False, False).of_group([[1, 1], [1, math.nan], [math.nan, math.nan]])
    [3.0, 2.0, None]
    """

    weights: Mapping[int, float]
    is_normalised_first: bool
    has_scale: bool

    def of_group(self, rows: Sequence[Sequence[float]]) -> list[float | None]:
        """Return the pay of one prompt's rollouts. Each row has every function's reward, or NaN for None."""
        # What None is worth, for each function that scores this prompt at all.
        stand_ins = {}
        for place in self.weights:
            scores = [row[place] for row in rows if not math.isnan(row[place])]
            if scores:
                stand_ins[place] = statistics.fmean(scores) if self.is_normalised_first else 0.0
        return [self._sum(row, stand_ins) for row in rows]

    def _sum(self, row: Sequence[float], stand_ins: Mapping[int, float]) -> float | None:
        if not stand_ins or all(map(math.isnan, row)):
            return None
        total = 0.0
        for place, stand_in in stand_ins.items():
            total += self.weights[place] * (stand_in if math.isnan(row[place]) else row[place])
        if not self.has_scale:
            # Where each kind of task has a function of its own, that function's full pay is the prompt's.
            low, high = range_of(self.weights.values())
            own_low, own_high = range_of([self.weights[place] for place in stand_ins])
            total = low + (total - own_low) * (high - low) / (own_high - own_low)
        return round(total, _DIGITS)


def range_of(weights: Collection[float]) -> tuple[float, float]:
    """Return the range of a weighted sum of rewards from 0 to 1."""
    lowest = sum(min(weight, 0) for weight in weights)
    highest = sum(max(weight, 0) for weight in weights)
    return round(lowest, _DIGITS), round(highest, _DIGITS)
