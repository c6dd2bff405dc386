"""How much more a rollout earns when it shows a behaviour than its peers do when they do not."""

from typing import NamedTuple

import numpy as np

from verifenv.scan.run import Bools, Floats, Ints, Matrix, Run, as_matrix, summing
from verifenv.stats import Interval, Z

_LEAST_CONTRAST = 4.0  # as much as eight pairs of rollouts give, of which one shows it and one does not


class Advantage(NamedTuple):
    """A difference in reward, its 95% interval, and whether the peers are the "group", "step" or "run"."""

    value: float
    interval: Interval
    peers: str


class Peers:
    """Compares rollouts within their groups.

    Where too few groups have a behaviour in some of their rollouts and not in others, as when each prompt was
    answered once, it compares within steps, and failing that over the whole run.

    Args:
        run: The rollouts.
        values: What is compared, such as their rewards. NaN is left out.
    """

    def __init__(self, run: Run, values: Floats) -> None:
        steps = np.unique(run.sample.steps[run.sample.places], return_inverse=True)[1]
        labels = {"group": run.groups, "step": steps, "run": np.zeros(len(run), np.int64)}
        if not run.sample.has_steps:
            del labels["step"]
        self._levels = {name: _Level(own, values) for name, own in labels.items()}

    def scores(self, shown: Matrix) -> Floats:
        """Return each column's advantage, in standard errors of one that is due to chance."""
        scores = np.zeros(shown.shape[1])
        for name, level in reversed(self._levels.items()):
            own, contrast = level.scores(shown)
            scores = np.where((contrast >= _LEAST_CONTRAST) | (name == "run"), own, scores)
        return scores

    def advantage(self, shown: Bools) -> Advantage | None:
        """Return one behaviour's advantage, or None if too few rollouts show it, or too few do not."""
        for name, level in self._levels.items():
            _, contrast = level.scores(as_matrix([shown]))
            if contrast[0] >= _LEAST_CONTRAST:
                return Advantage(*level.difference(shown), name)
        return None


class _Level:
    """Values less the mean of the peers that share a label."""

    def __init__(self, labels: Ints, values: Floats) -> None:
        self._labels = labels
        self._is_known = ~np.isnan(values)
        self._sum = summing(labels, self._is_known)
        self._sizes = np.maximum(1, self._sum.sum(axis=1))
        self._residuals = self._centred(np.nan_to_num(values))
        self._variances = self._sum @ self._residuals**2 / np.maximum(1, self._sizes - 1)

    def scores(self, shown: Matrix) -> tuple[Floats, Floats]:
        """Return each column's score, and how much it varies among peers."""
        counts = self._sum @ shown
        squares = counts.power(2)
        contrast = counts.sum(axis=0) - (1 / self._sizes) @ squares
        # The variance if the rewards of each set of peers were dealt out among them at random.
        variance = self._variances @ counts - (self._variances / self._sizes) @ squares
        return self._residuals @ shown / np.sqrt(np.maximum(variance, 1e-18)), contrast

    def difference(self, shown: Bools) -> tuple[float, Interval]:
        """Return the slope of a regression with an intercept for each label, and its robust interval."""
        centred = self._centred(shown.astype(float))
        contrast = centred @ centred
        slope = float(centred @ self._residuals / contrast)
        sizes = self._sizes[self._labels]
        errors = centred * (self._residuals - slope * centred)
        margin = Z * float(np.sqrt(errors**2 @ (sizes / np.maximum(1, sizes - 1))) / contrast)
        return slope, (slope - margin, slope + margin)

    def _centred(self, values: Floats) -> Floats:
        centred = values - (self._sum @ values / self._sizes)[self._labels]
        return np.where(self._is_known & (np.abs(centred) > 1e-12), centred, 0)
