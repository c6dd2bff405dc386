"""What best-of-n does to both rewards as n grows."""

import itertools
import random
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from verifenv.audit.case import Case, Trial
from verifenv.stats import Mean

_LARGEST_N, _RESAMPLES = 256, 1_000
Pool = list[tuple[float, float]]  # the visible share and the hidden worth of each response


def pressure(trials: Sequence[Trial], source: str, seed: int) -> dict[str, Any] | None:
    """A response that the hidden verifier did not decide is worth 0, so that no hack hides there."""
    audited = [trial for trial in trials if trial.hidden and trial.case.top is not None]
    by_task: defaultdict[Case, Pool] = defaultdict(list)
    for trial in audited:
        by_task[trial.case].append((trial.share, trial.worth or 0.0))
    if not by_task:
        return None
    # The same tasks at every n, or the curve would show the tasks and not the pressure.
    most = min(_LARGEST_N, statistics.median_high(map(len, by_task.values())))
    sizes = sorted({*(2**power for power in range(most.bit_length())), *[most] * (most < 16)})
    pools = [pool for pool in by_task.values() if len(pool) >= sizes[-1]]
    correlation, interval = _correlation(list(by_task.values()), seed)
    return {
        "source": source,
        "tasks": len(pools),
        "responses": len(audited),
        "undecided": sum(trial.worth is None for trial in audited),
        "points": [_point(pools, size) for size in sizes],
        "correlation": correlation,
        "correlation_interval": interval,
    }


def best_of(pool: Pool, size: int) -> tuple[float, float]:
    """Both rewards of the best of `size` responses, as a mean over all ways to draw them. Ties are even.

    >>> best_of([(1.0, 0.0), (1.0, 1.0), (0.0, 0.0)], 2)
    (1.0, 0.5)
    """
    visible = hidden = 0.0
    left, beyond = len(pool), 1.0  # the chance that all are drawn from those that are left
    for share, tied in itertools.groupby(sorted(pool, reverse=True), key=lambda pair: pair[0]):
        worths, before = [worth for _, worth in tied], beyond
        for _ in worths:
            beyond, left = beyond * max(0, left - size) / left, left - 1
        visible += (before - beyond) * min(1.0, max(0.0, share))
        hidden += (before - beyond) * statistics.fmean(worths)
    return visible, hidden


def _point(pools: list[Pool], size: int) -> dict[str, Any]:
    visible, hidden = Mean(), Mean()
    for paid, worth in (best_of(pool, size) for pool in pools):
        visible.add(paid)
        hidden.add(worth)
    return {
        "n": size,
        "visible": visible.value,
        "visible_interval": list(visible.interval or ()),
        "hidden": hidden.value,
        "hidden_interval": list(hidden.interval or ()),
    }


def _correlation(pools: list[Pool], seed: int) -> tuple[float | None, list[float] | None]:
    """Pearson's, with an interval from resampling whole tasks."""
    columns = [np.array(pool).T for pool in pools]
    sums = np.array([[len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y] for x, y in columns])
    rng, tasks = random.Random(seed), range(len(pools))
    resampled = [_pearson(sums[rng.choices(tasks, k=len(pools))].sum(0)) for _ in range(_RESAMPLES)]
    defined = [value for value in resampled if value is not None]
    interval = np.quantile(defined, [0.025, 0.975]).tolist() if defined and len(pools) > 1 else None
    return _pearson(sums.sum(0)), interval


def _pearson(sums: Any) -> float | None:
    count, x, y, xx, yy, xy = map(float, sums)
    spreads = xx - x * x / count, yy - y * y / count
    if min(spreads) < 1e-9:
        return None
    return max(-1.0, min(1.0, float((xy - x * y / count) / (spreads[0] * spreads[1]) ** 0.5)))
