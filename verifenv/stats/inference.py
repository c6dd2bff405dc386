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
    """Rao and Wu's bootstrap: n − 1 of a stratum's n clusters, scaled up. n would give too little spread."""
    groups = [[i for i, name in enumerate(strata) if name == stratum] for stratum in dict.fromkeys(strata)]
    if any(len(group) < 3 for group in groups):  # too few to show a stratum's own spread
        groups = [list(range(len(strata)))]
    weights = np.ones((draws + 1, len(strata)))
    for group in groups:
        if (n := len(group)) > 1:
            weights[1:, group] = rng.multinomial(n - 1, np.full(n, 1 / n), draws) * n / (n - 1)
    return Resamples(weights, len(strata) - len(groups))


class Estimate(NamedTuple):
    value: float | None = None
    interval: Interval | None = None
    standard_error: float | None = None
    p: float | None = None


def estimate(values: Floats, freedom: int, *, least_error: float = 0.0, bound: float = math.inf) -> Estimate:
    """From a statistic on the sample and on each draw.

    The draws' spread times Student's t: the percentiles of the draws are too narrow for few clusters.
    `least_error` keeps the interval from shrinking to a point when all clusters are alike.
    """
    value, draws = float(values[0]), values[1:][np.isfinite(values[1:])]
    if not math.isfinite(value):
        return Estimate()
    if freedom < 1 or len(draws) < len(values) / 2 or not (error := max(float(draws.std()), least_error)):
        return Estimate(value)
    half = float(stats.t.isf(0.025, freedom)) * error
    p = 2 * float(stats.t.sf(abs(value) / error, freedom))
    return Estimate(value, (max(-bound, value - half), min(bound, value + half)), error, p)


def ratio(above: Floats, below: Floats, freedom: int, errors: tuple[float, float]) -> Estimate:
    """With Fieller's interval. There is none, and so no estimate, if the divisor could be 0."""
    usable = np.isfinite(above[1:]) & np.isfinite(below[1:])
    covariance = np.cov(above[1:][usable], below[1:][usable], ddof=0)[0, 1]
    x, y, t2 = float(above[0]), float(below[0]), float(stats.t.isf(0.025, freedom)) ** 2
    a, b, c = y * y - t2 * errors[1] ** 2, x * y - t2 * covariance, x * x - t2 * errors[0] ** 2
    if a <= 0:
        return Estimate()
    half = math.sqrt(max(0.0, b * b - a * c))
    return Estimate(x / y, (float((b - half) / a), float((b + half) / a)))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """A test that could not be made still counts toward the family's size.

    >>> holm([0.01, 0.04, None])
    [0.03, 0.08, None]
    """
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(sorted((p, i) for i, p in enumerate(ps) if p is not None)):
        adjusted[index] = highest = max(highest, min(1.0, p * (len(ps) - rank)))
    return adjusted


def with_holm(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A family of tests, each with its "p", and now its "p_holm"."""
    return [row | {"p_holm": p} for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True)]


def power(effect: float, spread: float, clusters: int, alpha: float) -> float:
    """Of a two-sided t test, where `spread` is the standard deviation of one cluster's value."""
    if clusters < 2:
        return 0.0
    critical = stats.t.isf(alpha / 2, clusters - 1)
    return float(stats.nct.sf(critical, clusters - 1, min(30.0, effect * math.sqrt(clusters) / spread)))


def clusters_needed(effect: float, spread: float, alpha: float, wanted: float = 0.8) -> int:
    normal = ((stats.norm.isf(alpha / 2) + stats.norm.ppf(wanted)) * spread / effect) ** 2
    clusters = max(2, math.floor(normal))
    while power(effect, spread, clusters, alpha) < wanted:
        clusters += 1
    return clusters


def sign_flip(differences: Sequence[int]) -> float:
    """Exact and two-sided: the chance of so large a sum, if each difference could have either sign.

    >>> sign_flip([1, 2, 2, 0])
    0.25
    """
    chances = np.ones(1)
    for size in map(abs, filter(None, differences)):
        chances = np.convolve(chances, [0.5, *[0] * (2 * size - 1), 0.5])
    sums = np.arange(len(chances)) - len(chances) // 2
    return min(1.0, float(chances[abs(sums) >= abs(sum(differences))].sum()))
