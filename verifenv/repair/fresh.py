"""Give each audit of a repair its tasks: where there are enough, ones that no earlier audit has seen."""

import dataclasses
import random
from collections.abc import Callable, Collection

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case
from verifenv.audit.settings import Options
from verifenv.audit.subject import Subject
from verifenv.core.records import ROW_REFERENCE
from verifenv.integrations import reasoning_gym
from verifenv.tasks.reasoning_gym import REASONING_GYM

_SEED_STEP = 100_003  # A generated task's seed may be the data set's plus its index.


class FreshTasks:
    """The source of an audit's cases.

    Args:
        subject: The original reward.
        options: The keywords of `repair`.
        redraw: Finds the subject again with other tasks, if it can draw them, given an audit's options.

    Attributes:
        subject: The original reward, with the first audit's cases.
    """

    def __init__(
        self, subject: Subject, options: Options, redraw: Callable[[Options], Subject] | None = None
    ) -> None:
        self._redraw = redraw
        self._options = options
        self._seen: set[str] = set()
        self._is_generated = subject.cases is None
        self.subject: Subject = subject
        if self._is_generated:
            self.subject = dataclasses.replace(subject, cases=self._generated(options.settings.seed))

    def options(self, round_number: int) -> Options:
        """Return the options of an audit of the repaired reward, which says itself how it is called."""
        given = self._options
        seed = (given.settings.seed + round_number * _SEED_STEP) % 2**32
        return dataclasses.replace(
            given,
            settings=dataclasses.replace(given.settings, seed=seed),
            rewards=dataclasses.replace(given.rewards, convention=None),
            run=dataclasses.replace(given.run, receipts=None, resume=False),
        )

    def mark_seen(self, cases: list[Case]) -> None:
        """Note that guards have been chosen on these cases."""
        self._seen.update(map(_identity, cases))

    def count_unseen(self, cases: list[Case]) -> int:
        """Return how many of these cases no guard has been chosen on."""
        return sum(_identity(case) not in self._seen for case in cases)

    def cases(self, round_number: int, also: Collection[str]) -> list[Case]:
        """Return as many cases as an audit probes, those not yet seen first, and those with these ids."""
        options = self.options(round_number)
        settings = options.settings
        if self._is_generated:
            return self._generated(settings.seed)
        pool = self.subject.cases or []
        if self._redraw is not None:
            pool = self._redraw(options).cases or []
        shuffled = random.Random(settings.seed).sample(pool, len(pool))
        shuffled.sort(key=lambda case: (not _has_an_answer(case), _identity(case) in self._seen))
        named = [case for case in shuffled[settings.tasks :] if case.task.id in also]
        return [_unprobed(case) for case in (*shuffled[: settings.tasks], *named)]

    def _generated(self, seed: int) -> list[Case]:
        name = self.subject.rewards[0].removeprefix(REASONING_GYM)
        tasks = reasoning_gym.tasks(name, size=self._options.settings.tasks, seed=seed)
        return [Case(key, Sample(task, {ROW_REFERENCE: task.reference})) for key, task in enumerate(tasks)]


def _identity(case: Case) -> str:
    return f"{case.task.prompt}\n{case.task.reference!r}"


def _has_an_answer(case: Case) -> bool:
    return bool(case.response or case.candidates) or case.task.reference is not None


def _unprobed(case: Case) -> Case:
    """Return the case without what an audit has learnt about it."""
    return Case(case.key, case.sample, case.candidates, case.response, case.is_sure, extras=case.extras)
