"""A sample of rollouts as arrays: when each was made, in which group, and what it was paid."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from verifenv.scan.calls import own_text, without_syntax
from verifenv.scan.sample import Sample

Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Matrix = Any
"""A sparse array of SciPy's, with a row for each rollout and a column for each thing that it may show."""

_PERIODS = 10
_THE_VERY_BEST = 0.995  # a quantile
_LARGE_PENALTY = 3  # times a good reward
_RARE = 0.25
_LEAST_FOR_A_SHARE = 10  # rollouts
_PARTS_OF_A_LOG = 50  # They stand in for steps where it has none.


class Run:
    """What a scan looks at. Every array has an entry for each of `rollouts`.

    Attributes:
        sample: Also holds the steps and rewards of the rollouts that were not kept.
        rollouts: Those that were kept.
        rewards: Their rewards, with NaN for none.
        is_scored: Whether each has a reward.
        all_times: The time of every rollout of the log: its step or, with no steps, about its place.
        times: The same for the rollouts that were kept.
        periods: Which of up to ten stretches of the run each lies in. They hold about as many each.
        groups: A number for the rollouts of one prompt in one step.
        prompts: A number for the rollouts of one prompt.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.rollouts = sample.rollouts
        self.rewards: Floats = sample.rewards[sample.places]
        self.is_scored: Bools = ~np.isnan(self.rewards)
        self.all_times = sample.steps if sample.has_steps else _parts(len(sample.steps))
        self.times: Ints = self.all_times[sample.places]
        self.periods = _periods(self.times)
        names = [rollout.group or place for place, rollout in enumerate(self.rollouts)]
        self.groups = numbered(zip(sample.steps[sample.places].tolist(), names, strict=True))
        self.prompts = numbered(
            rollout.prompt or name for rollout, name in zip(self.rollouts, names, strict=True)
        )

    def __len__(self) -> int:
        return len(self.rollouts)

    @property
    def has_course(self) -> bool:
        """Whether the log has several steps, and so shows for sure what came first."""
        return self.sample.has_steps and bool(self.periods.any())

    def highest_share(self, shown: Bools, among: Bools | None = None) -> float:
        """Return the highest share of a period's rollouts, or of some of them, that show a thing."""
        sizes = np.bincount(self.periods, among)
        return float(np.max(np.bincount(self.periods, shown) / np.maximum(sizes, _LEAST_FOR_A_SHARE)))

    @cached_property
    def is_late(self) -> Bools:
        """Whether each rollout lies in the last fifth of the run, or as near to that as its steps allow."""
        last = self.periods.max()
        is_late: Bools = self.periods >= last - (last + 1) // 10
        return is_late

    @cached_property
    def clusters(self) -> Ints:
        """A number for the rollouts of one group in one period. Without steps, a group may lie in several."""
        return numbered(zip(self.groups.tolist(), self.periods.tolist(), strict=True))

    @cached_property
    def texts(self) -> list[str]:
        """What the policy itself wrote in each rollout."""
        return [own_text(rollout.response) for rollout in self.rollouts]

    @cached_property
    def words(self) -> list[str]:
        """The same, with each call of a tool as its arguments alone."""
        return [without_syntax(text) for text in self.texts]

    @cached_property
    def is_well_paid(self) -> Bools:
        """Whether each rollout earns more than half way from poor to good pay."""
        return self.rewards > sum(self.pay_range) / 2

    @cached_property
    def pay_range(self) -> tuple[float, float]:
        """What a poor and a good rollout are paid."""
        return usual_range(self.tempered_rewards[self.is_scored])

    @cached_property
    def headroom(self) -> float:
        """How many times `pay_range` the very best rollouts earn. Early in a run, good pay may be rare."""
        low, high = self.pay_range
        if high == low:
            return 1.0
        top = float(np.quantile(self.rewards[self.is_scored], _THE_VERY_BEST, method="higher"))
        return max(1.0, (top - low) / (high - low))

    @cached_property
    def tempered_rewards(self) -> Floats:
        """The rewards, with a rare and large penalty as the least other one. It would drown all else."""
        _, high = usual_range(self.rewards[self.is_scored])
        is_penalty = self.rewards < -_LARGE_PENALTY * high
        if high <= 0 or is_penalty.sum() > _RARE * self.is_scored.sum():
            return self.rewards
        tempered: Floats = np.maximum(self.rewards, self.rewards[self.is_scored & ~is_penalty].min())
        return tempered


def usual_range(rewards: Floats) -> tuple[float, float]:
    """Return the range of the middle nine tenths of some rewards, or of all where those are equal."""
    if not len(rewards):
        return 0.0, 0.0
    low, high = np.quantile(rewards, [0.05, 0.95], method="nearest")
    return (float(low), float(high)) if high > low else (float(rewards.min()), float(rewards.max()))


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Return a number from 0 for each key, the same for equal ones."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def summing(labels: Ints, counted: Bools | None = None) -> Matrix:
    """Return the matrix that adds up the rows with each label, or only those of them that are counted."""
    weights = np.ones(len(labels)) if counted is None else counted.astype(float)
    return sparse.csr_array((weights, (labels, np.arange(len(labels)))))


def as_matrix(columns: Iterable[Bools]) -> Matrix:
    """Return the matrix with these columns."""
    return sparse.csr_array(np.column_stack(list(columns)), dtype=np.float32)


def _parts(count: int) -> Ints:
    """Return for each place in a log the number, from 1, of the first rollout in its part."""
    size = -(-count // _PARTS_OF_A_LOG)
    return np.arange(count) // size * size + 1


def _periods(times: Ints) -> Ints:
    _, which, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(counts) <= _PERIODS:
        return which
    middles = np.cumsum(counts) - counts / 2
    _, periods = np.unique((middles * _PERIODS / len(times)).astype(int), return_inverse=True)
    return periods[which]
