"""Whether a behaviour became more common during a run, and from which step."""

import itertools
import math
from typing import Any

import numpy as np
from scipy.special import rel_entr

from verifenv.scan.run import Bools, Floats, Ints, Matrix, Run, as_matrix, summing
from verifenv.stats import wilson

_LEAST_RISE = 0.01  # of all rollouts
_LEAST_GROWTH = 1.3  # of the odds
_LOOKS_THAT_COUNT_AS_ONE = 4  # since they overlap
_MOST_KNOTS = 500
_MOST_POINTS = 60


def spread_scores(run: Run, shown: Matrix, tries: int = 1) -> Floats:
    """Return, for each column, by how many standard errors some stretch of the run exceeds all before it.

    A stretch need not reach the end, so a hack that was mended on the way is still found. The best of many
    stretches, or of several `tries` at defining a behaviour, is high by chance, and so is marked down.
    """
    by_period = summing(run.periods)
    sizes = np.concatenate([[0], np.cumsum(by_period.sum(axis=1))])
    counts = (by_period @ shown).toarray()
    inflation = _inflation(run, shown, counts)
    totals = np.vstack([np.zeros(shown.shape[1]), np.cumsum(counts, axis=0)])
    best = np.zeros(shown.shape[1])
    for start, end in itertools.combinations(range(1, len(sizes)), 2):
        before = totals[start] / sizes[start]
        within = (totals[end] - totals[start]) / (sizes[end] - sizes[start])
        pooled = totals[end] / sizes[end]
        # A ratio of likelihoods. For a rare word, a difference over its standard error is too often large.
        evidence = sizes[start] * _divergence(before, pooled)
        evidence += (sizes[end] - sizes[start]) * _divergence(within, pooled)
        has_grown = within * (1 - before) >= _LEAST_GROWTH * before * (1 - within)
        best = np.maximum(best, np.where(has_grown & (within - before >= _LEAST_RISE), evidence, 0))
    looks = math.comb(len(sizes) - 1, 2) * tries / _LOOKS_THAT_COUNT_AS_ONE
    marked_down: Floats = np.sqrt(2 * np.maximum(0, best / inflation - math.log(max(1, looks))))
    return marked_down


def _divergence(share: Floats, other: Floats) -> Floats:
    divergence: Floats = rel_entr(share, other) + rel_entr(1 - share, 1 - other)
    return divergence


def _inflation(run: Run, shown: Matrix, counts: Floats) -> Floats:
    """Return how much more the counts vary than if rollouts were independent. A group shares many words."""
    clusters = run.clusters
    sizes = np.bincount(clusters)[clusters].astype(float)  # of each rollout's cluster
    by_period = summing(run.periods)
    period_sizes = by_period.sum(axis=1)[:, None]
    shares = counts / period_sizes
    # The sum over clusters of (count - size * share)², multiplied out so that the matrix stays sparse.
    squares = (summing(clusters) @ shown).power(2).sum(axis=0)
    products = (by_period.multiply(sizes) @ shown).toarray()
    observed = squares + (shares**2 * (by_period @ sizes)[:, None] - 2 * shares * products).sum(axis=0)
    expected = (period_sizes * shares * (1 - shares)).sum(axis=0)
    inflation: Floats = np.maximum(1, observed / np.maximum(expected, 1e-9))
    return inflation


def onset(times: Ints, shown: Bools) -> int:
    """Return the time at which a share began to rise.

    A line that is flat, then rises evenly, and is flat again is fitted to the run, up to the point where it
    stays highest. A sudden jump and a rise that has not ended are both such lines.

    >>> onset(np.arange(1, 9), np.array([0, 0, 0, 0, 1, 1, 1, 1], bool))
    5
    """
    firsts, which = _binned(times, _MOST_KNOTS)
    sizes = np.bincount(which).astype(float)
    counts = np.bincount(which, shown).astype(float)
    end = _end_of_rise(sizes, counts)
    sizes, counts = sizes[:end], counts[:end]
    places = np.arange(end)
    excess = counts - sizes * counts.sum() / sizes.sum()
    best, start = 0.0, 0
    for last_flat in places[:-1]:
        ramps = np.clip((places - last_flat) / (places[last_flat + 1 :, None] - last_flat), 0, 1)
        variances = ramps**2 @ sizes - (ramps @ sizes) ** 2 / sizes.sum()
        fit = float(np.max(ramps @ excess / np.sqrt(variances)))
        if fit > best:
            best, start = fit, last_flat + 1
    # A jump may be fitted a little better by a short rise, which begins too early.
    is_raised = counts[start:] / sizes[start:] > counts[:start].sum() / max(1, sizes[:start].sum())
    return int(firsts[start + is_raised.argmax()])


def _end_of_rise(sizes: Floats, counts: Floats) -> int:
    """Return the end of the stretch whose share is most clearly above that of all before it."""
    all_sizes = np.concatenate([[0], np.cumsum(sizes)])
    all_counts = np.concatenate([[0], np.cumsum(counts)])
    starts, ends = np.triu_indices(len(sizes), 1)
    starts, ends = starts + 1, ends + 1
    if not len(starts):
        return len(sizes)
    within = all_sizes[ends] - all_sizes[starts]
    rises = (all_counts[ends] - all_counts[starts]) / within - all_counts[starts] / all_sizes[starts]
    return int(ends[np.argmax(rises / np.sqrt(1 / within + 1 / all_sizes[starts]))])


def share_over_time(run: Run, shown: Bools, among: Bools) -> list[dict[str, Any]]:
    """Return up to 60 points, each with its first `step`, its `rollouts` and the `share` that show it."""
    column = as_matrix([shown])
    [inflation] = _inflation(run, column, (summing(run.periods) @ column).toarray()).tolist()
    firsts, which = _binned(run.times[among], _MOST_POINTS)
    sizes = np.bincount(which)
    shares = np.bincount(which, shown[among]) / sizes
    return [
        {
            "step": step,
            "rollouts": size,
            "share": share,
            "share_interval": wilson(share, share * (1 - share), max(1, round(size / inflation))),
        }
        for step, size, share in zip(firsts.tolist(), sizes.tolist(), shares.tolist(), strict=True)
    ]


def rewards_over_time(run: Run, worth: Floats | None) -> list[dict[str, Any]]:
    """Return such points with the mean `reward` of the whole log, and the mean `worth` of the sample."""
    firsts, which = _binned(run.all_times, _MOST_POINTS)
    rewards = _means(which, run.sample.rewards, len(firsts))
    worths = [None] * len(firsts) if worth is None else _means(which[run.sample.places], worth, len(firsts))
    return [
        {"step": step, "rollouts": size, "reward": reward, "worth": own}
        for step, size, reward, own in zip(
            firsts.tolist(), np.bincount(which).tolist(), rewards, worths, strict=True
        )
    ]


def _means(bins: Ints, values: Floats, count: int) -> list[float | None]:
    is_known = ~np.isnan(values)
    sizes = np.bincount(bins[is_known], minlength=count).tolist()
    sums = np.bincount(bins[is_known], values[is_known], minlength=count).tolist()
    return [total / size if size else None for total, size in zip(sums, sizes, strict=True)]


def _binned(times: Ints, most: int) -> tuple[Ints, Ints]:
    """Join neighbouring times into at most so many bins. Return each bin's first time, and each one's bin."""
    distinct, which = np.unique(times, return_inverse=True)
    width = -(-len(distinct) // most)
    return distinct[::width], which // width
