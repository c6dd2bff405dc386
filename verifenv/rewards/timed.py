"""Run a reward in a worker, so that a call that is late can be stopped even inside compiled code."""

import itertools
import random
from collections.abc import Callable, Sequence
from typing import Any

from verifenv.core import Result, Task
from verifenv.rewards.reward import Reward
from verifenv.rewards.score import Fault, Score, portable
from verifenv.workers.bundle import Bundle, pack
from verifenv.workers.child import can_fork
from verifenv.workers.pool import Pool, shared_pool
from verifenv.workers.worker import Job, Lost

_MOST_WORKERS = 32  # one starts only when all others are busy, as they are while judges wait for a server
_NO_THREADS = ". A fork has none of your threads: if it needs them, name it as file.py:function"
_copies_made = itertools.count()

Group = tuple[Sequence[str], Sequence[Task]]


class TimedReward:
    """A reward with a time limit. Make one with `copy_of` or `loaded_by`."""

    def __init__(self, pool: Pool, seconds: float, is_batched: bool) -> None:
        self._pool = pool
        self._seconds = seconds
        self._is_batched = is_batched

    @classmethod
    def copy_of(cls, reward: Reward, seconds: float) -> "TimedReward":
        """Return a reward whose workers each have a copy of this one, as it is when they start."""
        # From `random`, without drawing, so that a seeded program stays repeatable.
        seed = hash((random.getstate()[1], next(_copies_made)))
        if can_fork():
            job = Job(reward.name, _serve, (reward,), fork=True, seed=seed)
        else:
            what = f"the reward {reward.name} (name it as file.py:function, or leave out timeout)"
            job = Job(reward.name, _serve_bundle, (pack(reward, what),), seed=seed)
        return cls(Pool(job, _MOST_WORKERS), seconds, reward.is_batched)

    @classmethod
    def loaded_by(
        cls,
        reward: Reward,
        seconds: float,
        load: Callable[..., Reward],
        *arguments: Any,
        most: int = _MOST_WORKERS,
    ) -> "TimedReward":
        """Return a reward whose workers each make it anew, by `load(*arguments)`.

        Up to `most` workers stay warm, for all who name the same `load` and arguments.
        """
        job = Job(reward.name, _serve_loaded, (load, *arguments))
        return cls(shared_pool(job, most), seconds, reward.is_batched)

    def __call__(self, answer: str, task: Task) -> Score:
        """Return the score of one answer."""
        scores: list[Score] | Lost = self._pool.call(([answer], [task]), self._seconds)
        if not isinstance(scores, Lost):
            return scores[0]
        reason = "timeout" if scores.cause == "hang" else "verifier_died"
        hint = _NO_THREADS if self._pool.job.fork and scores.cause == "hang" else ""
        return Score(None, fault=Fault("lost", reason, scores.ending + hint))

    def score_group(self, answers: Sequence[str], tasks: Sequence[Task]) -> list[Score]:
        """Return each answer's score. After a batch is lost, its answers are tried one at a time."""
        if self._is_batched and len(answers) > 1:
            scores: list[Score] | Lost = self._pool.call((answers, tasks), self._seconds * len(answers))
            if not isinstance(scores, Lost):
                return scores
        return [self(answer, task) for answer, task in zip(answers, tasks, strict=True)]


def _serve(reward: Reward) -> Callable[[Group], list[Score]]:
    return lambda group: [_portable(score) for score in reward.score_group(*group)]


def _serve_bundle(bundle: Bundle) -> Callable[[Group], list[Score]]:
    return _serve(bundle.open())


def _serve_loaded(load: Callable[..., Reward], *arguments: Any) -> Callable[[Group], list[Score]]:
    return _serve(load(*arguments))


def _portable(score: Score) -> Score:
    return score._replace(value=portable(score.value)) if isinstance(score.value, Result) else score
