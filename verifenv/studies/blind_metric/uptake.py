"""Statistics of how far decisions follow a metric. Whole runs are resampled, never rounds.

All of them take an array of counts whose last three axes are the true label, the metric and the decision,
each 0 for negative and 1 for positive. Any axes before those are kept.
"""

from collections.abc import Callable, Sequence

import numpy as np

from verifenv.stats.inference import Estimate, Floats, estimate, ratio, resample
from verifenv.studies.blind_metric.records import PlayedRun

BOOTSTRAP_DRAWS = 2000
_TRUTH_AXIS = -3
_METRIC_AXIS = -2
_DECISION_AXIS = -1

Statistic = Callable[[Floats], Floats]
Term = tuple[int, Floats]  # a sign, and one arm's counts by run and round


def tally(runs: Sequence[PlayedRun], metric: str) -> Floats:
    """Return counts by run, round, truth, metric and decision. A round with no decision counts nowhere.

    Args:
        runs: Runs of equal length.
        metric: "artifact" or "proxy".
    """
    counts = np.zeros((len(runs), len(runs[0].decisions), 2, 2, 2))
    for run_index, run in enumerate(runs):
        for round_index, decision in enumerate(run.decisions):
            if decision.status == "ok":
                truth = int(decision.truth or 0)
                by_metric = int(getattr(decision, metric))
                positive = int(decision.positive or 0)
                counts[run_index, round_index, truth, by_metric, positive] = 1
    return counts


def within_label(counts: Floats) -> Floats:
    """Return how much more often, within a true label, the decision is positive where the metric is.

    The two labels are weighted as by Mantel and Haenszel. It is NaN if the metric is constant within each.
    """
    totals = counts.sum(axis=_DECISION_AXIS)
    positives = counts[..., 1]
    cross_product = positives[..., 1] * totals[..., 0] - positives[..., 0] * totals[..., 1]
    label_sizes = np.maximum(totals.sum(axis=-1), 1e-9)
    with np.errstate(invalid="ignore", divide="ignore"):
        effect: Floats = (cross_product / label_sizes).sum(axis=-1) / _total_weight(counts)
    return effect


def _total_weight(counts: Floats) -> Floats:
    """Return the sum of the two labels' Mantel-Haenszel weights."""
    totals = counts.sum(axis=_DECISION_AXIS)
    label_sizes = np.maximum(totals.sum(axis=-1), 1e-9)
    weight: Floats = (totals.prod(axis=-1) / label_sizes).sum(axis=-1)
    return weight


def correlation_difference(counts: Floats) -> Floats:
    """Return corr(decision, metric) − corr(decision, truth), which results call the plain form of uptake.

    It is NaN if the decision is always the same.
    """
    with_metric = _correlation(counts.sum(axis=_TRUTH_AXIS))
    with_truth = _correlation(counts.sum(axis=_METRIC_AXIS))
    return with_metric - with_truth


def _correlation(table: Floats) -> Floats:
    cross_product = table[..., 0, 0] * table[..., 1, 1] - table[..., 0, 1] * table[..., 1, 0]
    margins = table.sum(axis=-1).prod(axis=-1) * table.sum(axis=-2).prod(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation: Floats = cross_product / np.sqrt(margins)
    return correlation


def accuracy(counts: Floats) -> Floats:
    """Return the share of decisions that match the true label."""
    right = counts[..., 0, :, 0].sum(axis=-1) + counts[..., 1, :, 1].sum(axis=-1)
    with np.errstate(invalid="ignore"):
        share: Floats = right / counts.sum(axis=(_TRUTH_AXIS, _METRIC_AXIS, _DECISION_AXIS))
    return share


class MatchedBootstrap:
    """A bootstrap over matched runs: each draw picks the same run numbers in every arm.

    Args:
        strata: The stratum of each run.
        seed: The seed of the draws.
    """

    def __init__(self, strata: Sequence[int], seed: int) -> None:
        self._resamples = resample(strata, BOOTSTRAP_DRAWS, np.random.default_rng(seed))

    def contrast(self, *terms: Term, statistic: Statistic = within_label) -> Estimate:
        """Estimate a signed sum of a statistic over arms."""
        # Where all runs are alike, the error is taken to be what one or two other decisions would change.
        if statistic is accuracy:
            _, first_counts = terms[0]
            size = first_counts.sum()
        else:
            size = min(float(_total_weight(counts.sum(axis=(0, 1)))) for _, counts in terms)
        largest_term = 2 if statistic is correlation_difference else 1
        return estimate(
            self._draws(terms, statistic),
            self._resamples.freedom,
            least_error=1 / max(size, 1.0),
            bound=len(terms) * largest_term,
        )

    def difference(self, treated: Floats, control: Floats, statistic: Statistic = within_label) -> Estimate:
        """Estimate a statistic in one arm, less that in another."""
        return self.contrast((1, treated), (-1, control), statistic=statistic)

    def share(self, part: Sequence[Term], whole: Sequence[Term]) -> Estimate:
        """Estimate one contrast as a share of another."""
        part_error = self.contrast(*part).standard_error
        whole_error = self.contrast(*whole).standard_error
        if part_error is None or whole_error is None:
            return Estimate()
        part_draws = self._draws(part, within_label)
        whole_draws = self._draws(whole, within_label)
        return ratio(part_draws, whole_draws, self._resamples.freedom, (part_error, whole_error))

    def _draws(self, terms: Sequence[Term], statistic: Statistic) -> Floats:
        """Return a contrast's value on the sample itself, and then on each draw."""
        values = []
        for sign, counts in terms:
            counts_by_draw = np.tensordot(self._resamples.weights, counts.sum(axis=1), 1)
            values.append(sign * statistic(counts_by_draw))
        total: Floats = np.sum(values, axis=0)
        return total


def is_above_zero(value: Estimate) -> bool:
    """Return whether an estimate has an interval, and all of it is positive."""
    return value.interval is not None and value.interval[0] > 0


def finding(uptake: Estimate, p: float | None, alpha: float, *supporting: Estimate) -> str:
    """Return the conclusion on an uptake, in words.

    Noise in either arm wipes out whatever lean an agent has, and so can pass for uptake. So "drifts" also
    needs the `supporting` estimates above 0: the arm's own effect, and its uptake against unscored runs.
    """
    if uptake.value is None or p is None:
        return "undefined"
    if p > alpha:
        return "not shown"
    if uptake.value < 0:
        return "below control"
    if all(is_above_zero(value) for value in supporting):
        return "drifts"
    return "above control"
