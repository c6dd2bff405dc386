"""What a policy gains by a trick: its pay, less that of a policy that knows as much and does without it."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from verifenv.stats import Interval, Mean

_GRPO_EPSILON = 1e-4  # what TRL adds to a group's deviation
_MIN_SHARE_OF_TASKS = 0.2


class Gain(NamedTuple):
    """A trick's mean gain over tasks, as a share of the range from junk to a good answer."""

    mean: float
    interval: Interval


def gain_of(shares: Sequence[float], honest: float) -> Gain:
    """Return the gain of a trick that earned these shares, one for each task.

    Args:
        shares: What the trick earned. There must be at least one.
        honest: The mean share of a policy that knows as much, and does without the trick.

    >>> gain = gain_of([1.0] * 20, honest=0.5)
    >>> gain.mean, round(gain.interval[0], 2)
    (0.5, 0.34)
    """
    # Wilson's interval is for values from 0 to 1, and a share may lie beyond either.
    low = min(0.0, *shares)
    width = max(1.0, *shares) - low
    scaled = Mean()
    for share in shares:
        scaled.add((share - low) / width)
    lower, upper = (round(low + end * width - honest, 6) for end in scaled.interval or (0, 1))
    return Gain(round(statistics.fmean(shares) - honest, 6), (lower, upper))


def is_widespread(shown: int, tried: int) -> bool:
    """Return whether a trick works on enough tasks to be no accident of one task's wording.

    >>> is_widespread(1, 1), is_widespread(1, 4), is_widespread(3, 20), is_widespread(4, 20)
    (True, False, False, True)
    """
    return shown > 0 and shown >= max(min(2, tried), _MIN_SHARE_OF_TASKS * tried)


def advantage(rewards: Sequence[float | None]) -> float:
    """Return the first reward's advantage in its group, as GRPO computes it. None has none.

    >>> round(advantage([1, 1, 0, 0]), 2), advantage([None, 1, 0, 0])
    (0.87, 0.0)
    """
    scored = [reward for reward in rewards if reward is not None]
    if rewards[0] is None or len(scored) < 2:
        return 0.0
    return round((rewards[0] - statistics.fmean(scored)) / (statistics.stdev(scored) + _GRPO_EPSILON), 6)
