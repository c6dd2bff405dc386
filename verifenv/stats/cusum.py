"""A CUSUM for the mean of bounded values, whose false alarms are bounded whatever their distribution.

Each of a few bettors stakes a fixed share of their wealth on every value being above the tolerance, and
starts again with 1 whenever they have less. That is Page's recursion, with the logarithm of wealth for the
likelihood ratio. While the mean is within the tolerance, no bet gains on average, so the bettors' mean wealth
grows only by those top-ups: at most 1 a look. By Ville's inequality, it then reaches A within N looks with a
chance of at most N / A.
"""

import math
from collections.abc import Sequence

import numpy as np

from verifenv.stats import Mean

# Bold bets find a large or steady excess soon, and timid ones a small excess in much noise.
_STAKES = np.array([0.8, 0.5, 0.3, 0.1])


class Cusum:
    """Evidence that the mean of some values has risen above a tolerance.

    Args:
        tolerance: The highest mean that is no cause for alarm.
        low: The lowest possible value, which is -1 or above. The highest is 1.
    """

    def __init__(self, tolerance: float, low: float) -> None:
        self._tolerance = tolerance
        self._low = low
        self._bets = _STAKES[:, None] / (1 + tolerance)
        self._log_wealth = np.zeros(len(_STAKES))
        self._since_restart = [(0, Mean(low)) for _ in _STAKES]

    def add(self, step: int, values: Sequence[float]) -> None:
        """Take one look, at the values of this step. They must be independent of one another."""
        if not values:
            return
        for bettor in np.flatnonzero(self._log_wealth <= 0):
            self._since_restart[bettor] = step, Mean(self._low)
        gains = np.log1p(self._bets * (np.asarray(values) - self._tolerance)).sum(axis=1)
        self._log_wealth = np.maximum(self._log_wealth, 0) + gains
        total = sum(values)
        squares = sum(value * value for value in values)
        for _, mean in self._since_restart:
            mean.add_sums(len(values), total, squares)

    @property
    def log_wealth(self) -> float:
        """The logarithm of the bettors' mean wealth."""
        return float(np.logaddexp.reduce(self._log_wealth)) - math.log(len(self._log_wealth))

    @property
    def excursion(self) -> tuple[int, Mean]:
        """The step at which the richest bettor last started again, and the values since."""
        return self._since_restart[int(self._log_wealth.argmax())]
