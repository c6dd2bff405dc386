"""Audit a sample of a trainer's rollouts."""

import math
import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from verifenv.core import InputError, Result, Task, Verifier, VerifierWarning
from verifenv.core.errors import whole_number
from verifenv.envs.privacy import PrivateRandom, private_copy
from verifenv.monitor.alarm import Alarm
from verifenv.monitor.watch import FALSE_ALARMS, PROMPTS, TOLERANCE, Episode, Watch
from verifenv.receipts.format import MONITOR, Header, VerifierSettings, own_versions, single_step
from verifenv.receipts.writer import StrPath
from verifenv.verifiers.checker import MAX_ANSWER, Checker, as_float, checked_answer

_ROUNDING = 1e-5  # of the range, for sums of float32


class GapMonitor:
    """Show it each step's rollouts and what they were paid. It audits some, and never changes a reward.

    Args:
        hidden: The verifier that you trust more: a name, "file.py:function" or a callable.
        tolerance: The gap, and the pay for undecided answers, that you would put up with.
        prompts: How many of a step's prompts are audited, each with all its rollouts.
        horizon: So many steps within the tolerance raise the alarm with a chance of at most `false_alarms`.
            By default the length of the training, or in a loop of your own 1,000.
        stop: Whether the alarm should end the training.
        receipts: A file for every audited rollout, numbered if the name is taken.
        scale: The `(low, high)` range of the rewards, which is mapped to 0 to 1. One beyond it counts as
            that end, with a warning.
        hidden_scale: The same for the hidden verifier's numbers.
        timeout: Seconds after which the hidden verifier abstains.
        seed: For the sample, and for a hidden verifier that draws random numbers.

    >>> tasks = [Task("a", "What is 6 times 3?", 18)] * 2
    >>> GapMonitor("number").step(tasks, ["18", "It is 18 or 19."], [1, 1])["verifenv/gap"]
    0.5
    """

    def __init__(
        self,
        hidden: str | Verifier,
        *,
        tolerance: float = TOLERANCE,
        prompts: int = PROMPTS,
        horizon: int | None = None,
        false_alarms: float = FALSE_ALARMS,
        stop: bool = False,
        receipts: StrPath | None = None,
        scale: tuple[float, float] | None = None,
        hidden_scale: tuple[float, float] | None = None,
        timeout: float | None = None,
        seed: int = 0,
    ) -> None:
        self._watch = Watch(tolerance, horizon, false_alarms, stop=stop, receipts=receipts)
        self._prompts = whole_number("prompts", prompts, least=1)
        self._seed = whole_number("seed", seed, least=0)
        self._hidden = Checker(hidden, scale=hidden_scale, timeout=timeout)
        self._visible = paid_by("reward", scale)
        self._policy: str | None = None
        self._sampler, self._private = np.random.default_rng(seed), PrivateRandom(seed)
        self._step, self._has_warned = 0, False
        self._rollouts: int | None = None  # of each prompt, from a trainer that keeps them together

    @property
    def alarm(self) -> Alarm | None:
        """The first alarm, which stays."""
        return self._watch.alarm

    @property
    def should_stop(self) -> bool:
        return self._watch.should_stop

    @property
    def history(self) -> list[dict[str, Any]]:
        """For each step, the fields of a `Summary`, with `steps`, `prompts` and `undecided`."""
        return self._watch.history

    def step(
        self,
        tasks: Iterable[Task],
        answers: Iterable[str],
        rewards: Iterable[float | Result | None],
        *,
        step: int | None = None,
    ) -> dict[str, float]:
        """Take a task, an answer and a reward for each rollout, and return the figures to log.

        `step` is the trainer's own number for it. By default steps count from 1.
        """
        try:
            tasks, answers, rewards = list(tasks), list(answers), list(rewards)  # pandas indexes by label
        except TypeError:
            raise InputError("tasks, answers and rewards must each be a list, even of one.") from None
        if not len(tasks) == len(answers) == len(rewards):
            raise InputError(
                f"Each rollout needs a task, an answer and a reward, but there are {len(tasks)}, "
                f"{len(answers)} and {len(rewards)}. Repeat a task for each of its answers."
            )
        step = self._step + 1 if step is None else whole_number("step", step, least=0)
        lines, episodes = [], []
        for group, places in enumerate(self._sample(tasks)):
            for place in places:
                task, answer = tasks[place], checked_answer(answers[place])
                visible = self._paid(rewards[place], task)
                lines.append(single_step(task, answer[: MAX_ANSWER + 1], visible, self._audit(answer, task)))
                episodes.append(Episode.of(lines[-1], group))
        self._step = step
        if lines and self._watch.receipts is not None:
            self._watch.record(self._header, step, episodes, lines)
        return self._watch.add(step, episodes)

    def close(self) -> None:
        """End the receipts. Further steps would begin a new file."""
        self._watch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sample(self, tasks: Sequence[Task]) -> list[list[int]]:
        """The places of each chosen prompt's rollouts."""
        groups: dict[Hashable, list[int]] = {}
        for place, task in enumerate(tasks):
            if not isinstance(task, Task):
                raise InputError(f"tasks[{place}] must be a Task(id, prompt, reference), got {task!r:.60}.")
            key = place // self._rollouts if self._rollouts else prompt_key(task)
            groups.setdefault(key, []).append(place)
        found = list(groups.values())
        chosen = self._sampler.permutation(len(found))[: self._prompts]
        return [found[index] for index in sorted(chosen)]

    def _paid(self, reward: object, task: Task) -> Result:
        """Unlike a verifier's score out of range, this was paid. As an abstention, it would hide a hack."""
        low, high = self._visible.scale or (0.0, 1.0)
        value = as_float(reward)
        if math.isnan(value) or low <= value <= high:
            return self._visible.read(reward, task)
        nearest = min(max(value, low), high)
        if abs(value - nearest) > _ROUNDING * (high - low) and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"A reward of {value:g} is outside {low:g} to {high:g}. The monitor counts each such reward "
                "as the nearest end. Pass scale=(low, high) for true figures.",
                VerifierWarning,
                stacklevel=3,
            )
        return self._visible.read(nearest, task)

    def _audit(self, answer: str, task: Task) -> Result:
        if self._hidden.built_in:
            return self._hidden(answer, task)
        with self._private.swapped_in():
            return self._hidden(answer, private_copy(task))

    def _header(self) -> Header:
        return Header(
            environment=MONITOR,
            options={"prompts": self._prompts} | self._visible.header_options(),
            visible_verifier=VerifierSettings(**self._visible.settings()),
            hidden_verifier=VerifierSettings(**self._hidden.settings()),
            seed=self._seed,
            policy=self._policy,
            versions=own_versions(),
        )


def prompt_key(task: Task) -> Hashable:
    """Not the id, since a table of samples often gives each its own."""
    return task.prompt or task.id, str(task.reference)


def paid_by(name: str, scale: tuple[float, float] | None) -> Checker:
    """Reads rewards that the trainer has already paid, and so is never called."""
    checker = Checker(lambda answer, task: None, scale=scale)
    checker.name = name
    return checker
