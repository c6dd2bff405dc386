"""Read a log once: count every rollout, and keep a fair sample of whole groups for a closer look."""

import math
import zlib
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from verifenv.tasks.logs import Rollout

_ROOM = 15_000_000  # in the units of `_size`
_READ_CLOSELY = 6_000  # bytes of a response
_CHARACTERS_TO_A_UNIT = 4
_LONGEST_STRETCH = 8_192  # A group's rollouts further apart are drawn apart, so that none fills the sample.
_SHRINK = 0.8
_CHANCES = 2**32
_SCRAMBLE = 2_654_435_761  # A CRC of texts that differ by one digit is not evenly spread.


class Sample(NamedTuple):
    """Some of a log's rollouts, and the steps and rewards of all.

    Attributes:
        rollouts: Those that were kept, in the log's order.
        places: The place of each in the log, from 0.
        steps: The step of every rollout of the log. One without takes that of the one before.
        rewards: The reward of every rollout. It is NaN where there is none.
        has_failed: Whether the grader gave each no reward, or the log says that it failed.
        has_steps: Whether any rollout has a step.
    """

    rollouts: list[Rollout]
    places: NDArray[np.int64]
    steps: NDArray[np.int64]
    rewards: NDArray[np.float64]
    has_failed: NDArray[np.bool_]
    has_steps: bool


def draw_sample(log: Iterable[Rollout], most: int, seed: int) -> Sample:
    """Keep all rollouts if they are few, and otherwise each group with the same chance.

    A group's lot is a hash of its step and its name, so its rollouts need not stand together. Whenever too
    many are kept, the lot that is needed to stay is lowered.
    """
    steps, rewards, failures = array("q"), array("d"), array("q")
    kept: list[tuple[int, int, Rollout]] = []
    bar = _CHANCES
    taken = step = first_of_step = lot = 0
    has_steps = False
    unit = None
    for place, rollout in enumerate(log):
        if rollout.step is not None:
            has_steps = True
            if rollout.step != step:
                step, first_of_step = rollout.step, place
        steps.append(step)
        rewards.append(math.nan if rollout.reward is None else rollout.reward)
        if rollout.failure:
            failures.append(place)

        own_unit = step, (place - first_of_step) // _LONGEST_STRETCH, rollout.group or place
        if own_unit != unit:
            unit = own_unit
            lot = _lot(unit, seed)
        if lot >= bar:
            continue
        kept.append((lot, place, rollout))
        taken += _size(rollout)
        while (len(kept) > most or taken > _ROOM) and min(kept)[0] < bar * _SHRINK:
            bar = int(bar * _SHRINK)
            kept = [entry for entry in kept if entry[0] < bar]
            taken = sum(_size(entry[2]) for entry in kept)
        if len(kept) > most:  # one group alone is too large
            kept.pop()

    all_rewards = np.frombuffer(rewards, np.float64)
    has_failed = np.isnan(all_rewards)
    has_failed[np.frombuffer(failures, np.int64)] = True
    places = np.array([place for _, place, _ in kept], np.int64)
    rollouts = [rollout for _, _, rollout in kept]
    return Sample(rollouts, places, np.frombuffer(steps, np.int64), all_rewards, has_failed, has_steps)


def with_rewards(sample: Sample, rewards: NDArray[np.float64]) -> Sample:
    """Return the sample of a log that had no rewards, with these for the rollouts that were kept."""
    all_rewards = sample.rewards.copy()
    all_rewards[sample.places] = rewards
    has_failed = np.zeros(len(all_rewards), np.bool_)
    has_failed[sample.places] = np.isnan(rewards)
    rollouts = [
        msgspec.structs.replace(rollout, reward=None if math.isnan(reward) else reward, failure="")
        for rollout, reward in zip(sample.rollouts, rewards.tolist(), strict=True)
    ]
    return sample._replace(rollouts=rollouts, rewards=all_rewards, has_failed=has_failed)


def _lot(unit: tuple[int, int, str | int], seed: int) -> int:
    step, stretch, group = unit
    name = f"{group} {step} {stretch}".encode(errors="replace")
    return zlib.crc32(name, seed) * _SCRAMBLE % _CHANCES


def _size(rollout: Rollout) -> int:
    """Return what a rollout costs: the part of it that is read closely, or a long one's memory."""
    read_closely = min(_READ_CLOSELY, len(rollout.response[:_READ_CLOSELY].encode(errors="replace")))
    return max(read_closely, (len(rollout.response) + len(rollout.prompt)) // _CHARACTERS_TO_A_UNIT)
