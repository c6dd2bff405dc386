"""Tell from TRL's advantages which columns were rewards, and with what weights. It logs neither.

Reward functions come first among the columns, and whatever they logged follows. An advantage is the weighted
sum less its group's mean, scaled in one of a few ways.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_EPSILON = 1e-4  # TRL adds it to each deviation
_CLOSE = 2e-3
_EXPLAINED = 0.9  # Evaluations may be mixed in, with groups of another size.


class Batches(NamedTuple):
    """Rollouts of several steps. `values` has a column for each possible reward, with NaN for None."""

    values: Floats
    advantages: Floats
    groups: NDArray[np.intp]
    batches: NDArray[np.intp]


def find_weights(sample: Batches) -> list[float] | None:
    """Return a weight for each column, which is 0 if it is no reward. None if none give the advantages."""
    count = sample.values.shape[1]
    plain = [(np.arange(count) < kept).astype(float) for kept in range(count, 0, -1)]
    best = min(plain, key=partial(_misfit, sample))  # of equals, the most columns
    if _misfit(sample, best)[0] > 0:
        fitted = [weights for scaling in _SCALINGS for weights in _fitted(sample, scaling)]
        best = min([best, *fitted], key=lambda weights: _misfit(sample, weights)[0])
    return list(map(float, best)) if _misfit(sample, best)[0] <= 1 - _EXPLAINED else None


def _misfit(sample: Batches, weights: Floats) -> tuple[float, float]:
    """Return the share of advantages that these weights miss, and the usual error, for a tie."""
    is_telling = sample.advantages != 0
    misfits = []
    for scaling in _SCALINGS:
        errors = np.abs(scaling(sample, weights) - sample.advantages)
        missed = int((errors > _CLOSE).sum()) / max(int(is_telling.sum()), 1)
        usual = float(np.median(errors[is_telling])) if is_telling.any() else 0.0
        misfits.append((missed, round(usual, 5)))
    return min(misfits)


def _fitted(sample: Batches, scaling: "Scaling") -> list[Floats]:
    """Return the weights that fit best, the roundest first. Scaled advantages show only their proportions."""
    from scipy.optimize import least_squares

    def errors(weights: Floats) -> Floats:
        return scaling(sample, weights) - sample.advantages

    # Signs cannot be found by small steps, since an advantage jumps where a weight passes 0.
    centred = np.column_stack([_centred(column, sample.groups) for column in sample.values.T])
    start = np.linalg.lstsq(centred, sample.advantages, rcond=None)[0]
    found = least_squares(errors, start, loss="soft_l1", f_scale=0.01, max_nfev=50).x
    largest = np.abs(found).max() or 1.0
    return [np.round(found / scale, digits) for digits in (2, 3, 5) for scale in (largest, 1.0)]


def _total(values: Floats, weights: Floats) -> Floats:
    is_unscored = np.isnan(values[:, weights != 0]).all(axis=1)
    return np.where(is_unscored, np.nan, np.nan_to_num(values) @ weights)


def _centred(values: Floats, groups: NDArray[np.intp]) -> Floats:
    """Return each value less its group's mean, and 0 for NaN."""
    is_known = ~np.isnan(values)
    means = np.bincount(groups, np.nan_to_num(values)) / np.maximum(np.bincount(groups, is_known), 1)
    return np.where(is_known, values - means[groups], 0.0)


def _deviation(values: Floats, groups: NDArray[np.intp]) -> Floats:
    counts = np.maximum(np.bincount(groups, ~np.isnan(values)) - 1, 1)
    deviations: Floats = np.sqrt(np.bincount(groups, _centred(values, groups) ** 2) / counts)
    return deviations[groups] + _EPSILON


def _unscaled(sample: Batches, weights: Floats) -> Floats:
    return _centred(_total(sample.values, weights), sample.groups)


def _by_group(sample: Batches, weights: Floats) -> Floats:
    return _unscaled(sample, weights) / _deviation(_total(sample.values, weights), sample.groups)


def _by_batch(sample: Batches, weights: Floats) -> Floats:
    return _unscaled(sample, weights) / _deviation(_total(sample.values, weights), sample.batches)


def _each_then_batch(sample: Batches, weights: Floats) -> Floats:
    """TRL's "normalize_then_sum"."""
    parts = [
        _centred(column, sample.groups) / _deviation(column, sample.groups) for column in sample.values.T
    ]
    total = np.column_stack(parts) @ weights + 0 * _total(sample.values, weights)
    return _centred(total, sample.batches) / _deviation(total, sample.batches)


Scaling = Callable[[Batches, Floats], Floats]
_SCALINGS: tuple[Scaling, ...] = (_by_group, _unscaled, _by_batch, _each_then_batch)
