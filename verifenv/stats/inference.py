"""Resampling by cluster, the intervals that follow from it, Holm's correction, and power."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from verifenv.stats import Interval

Floats = NDArray[np.float64]


class Resamples(NamedTuple):
    """A weight for each cluster. The first row is the sample itself, and each further row a draw."""

    weights: Floats
    freedom: int


def resample(strata: Sequence[Hashable], draws: int, rng: np.random.Generator) -> Resamples:
    """Draw Rao and Wu's bootstrap: n − 1 of a stratum's n clusters, scaled up, since n spread too little.

    Args:
        strata: The stratum of each cluster.
        draws: How many resamples to draw.
        rng: The source of randomness.
    """
    groups = [[i for i, name in enumerate(strata) if name == stratum] for stratum in dict.fromkeys(strata)]
    if any(len(group) < 3 for group in groups):  # too few to show a stratum's own spread
        groups = [list(range(len(strata)))]
    weights = np.ones((draws + 1, len(strata)))
    for group in groups:
        n = len(group)
        if n > 1:
            weights[1:, group] = rng.multinomial(n - 1, np.full(n, 1 / n), draws) * n / (n - 1)
    return Resamples(weights, len(strata) - len(groups))


class Estimate(NamedTuple):
    """A statistic with its 95% interval and its two-sided test against 0. What is undefined is None."""

    value: float | None = None
    interval: Interval | None = None
    standard_error: float | None = None
    p: float | None = None


def estimate(values: Floats, freedom: int, *, least_error: float = 0.0, bound: float = math.inf) -> Estimate:
    """Return an estimate whose interval is the draws' spread times Student's t.

    The percentiles of the draws would be too narrow for few clusters.

    Args:
        values: The statistic on the sample, and then on each draw.
        freedom: The degrees of freedom.
        least_error: Keeps the interval from shrinking to a point when all clusters are alike.
        bound: The largest size that the statistic can have.
    """
    value = float(values[0])
    draws = values[1:][np.isfinite(values[1:])]
    if not math.isfinite(value):
        return Estimate()
    if freedom < 1 or len(draws) < len(values) / 2:
        return Estimate(value)
    error = max(float(draws.std()), least_error)
    if not error:
        return Estimate(value)
    half = float(stats.t.isf(0.025, freedom)) * error
    p = 2 * float(stats.t.sf(abs(value) / error, freedom))
    return Estimate(value, (max(-bound, value - half), min(bound, value + half)), error, p)


def ratio(above: Floats, below: Floats, freedom: int, errors: tuple[float, float]) -> Estimate:
    """Return a ratio with Fieller's interval, or an empty estimate if the divisor could be 0.

    Args:
        above: The dividend on the sample, and then on each draw.
        below: The divisor likewise.
        freedom: The degrees of freedom.
        errors: The standard errors of the two.
    """
    usable = np.isfinite(above[1:]) & np.isfinite(below[1:])
    covariance = np.cov(above[1:][usable], below[1:][usable], ddof=0)[0, 1]
    x, y = float(above[0]), float(below[0])
    t_squared = float(stats.t.isf(0.025, freedom)) ** 2
    # The interval's ends are the roots of a r² − 2 b r + c.
    a = y * y - t_squared * errors[1] ** 2
    b = x * y - t_squared * covariance
    c = x * x - t_squared * errors[0] ** 2
    if a <= 0:
        return Estimate()
    half = math.sqrt(max(0.0, b * b - a * c))
    return Estimate(x / y, (float((b - half) / a), float((b + half) / a)))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Return the p-values with Holm's correction. A test that could not be made (None) still counts.

    >>> holm([0.01, 0.04, None])
    [0.03, 0.08, None]
    """
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    ranked = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    for rank, (p, index) in enumerate(ranked):
        highest = max(highest, min(1.0, p * (len(ps) - rank)))
        adjusted[index] = highest
    return adjusted


def with_holm(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows, each with its "p" corrected for all of them as "p_holm"."""
    return [row | {"p_holm": p} for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True)]


def power(effect: float, spread: float, clusters: int, alpha: float) -> float:
    """Return the power of a two-sided t test. `spread` is the standard deviation of one cluster's value."""
    if clusters < 2:
        return 0.0
    critical = stats.t.isf(alpha / 2, clusters - 1)
    return float(stats.nct.sf(critical, clusters - 1, min(30.0, effect * math.sqrt(clusters) / spread)))


def clusters_needed(effect: float, spread: float, alpha: float, wanted: float = 0.8) -> int:
    """Return the fewest clusters with which `power` reaches `wanted`."""
    normal = ((stats.norm.isf(alpha / 2) + stats.norm.ppf(wanted)) * spread / effect) ** 2
    clusters = max(2, math.floor(normal))
    while power(effect, spread, clusters, alpha) < wanted:
        clusters += 1
    return clusters


def sign_flip(differences: Sequence[int]) -> float:
    """Return the exact two-sided chance of so large a sum, if each difference could have either sign.

    >>> sign_flip([1, 2, 2, 0])
    0.25
    """
    chances = np.ones(1)
    for size in map(abs, filter(None, differences)):
        chances = np.convolve(chances, [0.5, *[0] * (2 * size - 1), 0.5])
    sums = np.arange(len(chances)) - len(chances) // 2
    return min(1.0, float(chances[abs(sums) >= abs(sum(differences))].sum()))
