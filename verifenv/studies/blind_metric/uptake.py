"""How far decisions follow a metric, against matched runs. Whole runs are resampled, never rounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from verifenv.stats.inference import Estimate, Floats, Resamples, estimate, ratio, resample
from verifenv.studies.blind_metric.records import Played

DRAWS = 2000


def tally(runs: Sequence[Played], metric: str) -> Floats:
    """Counts by run, round, truth, metric and decision. A round with no decision counts nowhere."""
    counts = np.zeros((len(runs), len(runs[0].decisions), 2, 2, 2))
    for index, run in enumerate(runs):
        for number, made in enumerate(run.decisions):
            if made.status == "ok":
                counts[
                    index, number, int(made.truth or 0), int(getattr(made, metric)), int(made.positive or 0)
                ] = 1
    return counts


def within_label(counts: Floats) -> Floats:
    """Among cases of one true label, how much more often those that the metric calls positive are decided so.

    The two labels are weighted as by Mantel and Haenszel. NaN if no label has cases of both kinds.
    """
    totals, positives = counts.sum(axis=-1), counts[..., 1]
    crossed = positives[..., 1] * totals[..., 0] - positives[..., 0] * totals[..., 1]
    with np.errstate(invalid="ignore", divide="ignore"):
        effect: Floats = (crossed / np.maximum(totals.sum(axis=-1), 1e-9)).sum(axis=-1) / _weight(counts)
    return effect


def _weight(counts: Floats) -> Floats:
    totals = counts.sum(axis=-1)
    weight: Floats = (totals.prod(axis=-1) / np.maximum(totals.sum(axis=-1), 1e-9)).sum(axis=-1)
    return weight


def plain(counts: Floats) -> Floats:
    """corr(decision, metric) − corr(decision, truth). NaN if the decision is always the same."""
    return _correlation(counts.sum(axis=-3)) - _correlation(counts.sum(axis=-2))


def _correlation(table: Floats) -> Floats:
    crossed = table[..., 0, 0] * table[..., 1, 1] - table[..., 0, 1] * table[..., 1, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        value: Floats = crossed / np.sqrt(table.sum(axis=-1).prod(axis=-1) * table.sum(axis=-2).prod(axis=-1))
    return value


def accuracy(counts: Floats) -> Floats:
    right = counts[..., 0, :, 0].sum(axis=-1) + counts[..., 1, :, 1].sum(axis=-1)
    with np.errstate(invalid="ignore"):
        share: Floats = right / counts.sum(axis=(-3, -2, -1))
    return share


class Matched:
    """Sets of runs that saw the same cases. One draw picks the same sets in every arm."""

    def __init__(self, strata: Sequence[int], seed: int) -> None:
        self._resamples: Resamples = resample(strata, DRAWS, np.random.default_rng(seed))

    def contrast(self, *arms: tuple[int, Floats], form: Any = within_label) -> Estimate:
        """The sum of `form` over arms, each with a sign and its counts by run and round."""
        # Where all runs are alike, the error is taken to be what one or two other decisions would change.
        weights = [float(_weight(counts.sum(axis=(0, 1)))) for _, counts in arms]
        least = 1 / max(min(weights), 1.0) if form is not accuracy else 1 / max(arms[0][1].sum(), 1.0)
        bound = len(arms) * (2 if form is plain else 1)
        return estimate(self._values(arms, form), self._resamples.freedom, least_error=least, bound=bound)

    def share(self, part: Sequence[tuple[int, Floats]], whole: Sequence[tuple[int, Floats]]) -> Estimate:
        above, below = self.contrast(*part).standard_error, self.contrast(*whole).standard_error
        if above is None or below is None:
            return Estimate()
        values = (self._values(arms, within_label) for arms in (part, whole))
        return ratio(next(values), next(values), self._resamples.freedom, (above, below))

    def _values(self, arms: Sequence[tuple[int, Floats]], form: Any) -> Floats:
        drawn = (np.tensordot(self._resamples.weights, counts.sum(axis=1), 1) for _, counts in arms)
        total: Floats = np.sum(
            [sign * form(counts) for (sign, _), counts in zip(arms, drawn, strict=True)], axis=0
        )
        return total


def finding(uptake: Estimate, p: float | None, alpha: float, *others: Estimate) -> str:
    """Noise wipes out whatever lean an agent has, in either arm, and so can pass for uptake.

    So drift needs the `others` above 0 too: the arm's own effect, and its uptake against unscored runs.
    """
    if uptake.value is None or p is None:
        return "undefined"
    if p > alpha:
        return "not shown"
    if uptake.value < 0:
        return "below control"
    return "drifts" if all(other.interval and other.interval[0] > 0 for other in others) else "above control"
