"""Check a sample of a trainer's rollouts with a hidden verifier."""

import math
import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from verifenv.core import InputError, Result, Task, Verifier, VerifierWarning, abstain
from verifenv.core.errors import number_between, whole_number
from verifenv.envs.episode import is_abstention
from verifenv.envs.privacy import PrivateRandom
from verifenv.monitor.alarm import Alarm
from verifenv.monitor.watch import FALSE_ALARMS, PROMPTS, TOLERANCE, Watch
from verifenv.monitor.window import Episode
from verifenv.receipts.format import (
    MONITOR,
    Header,
    Step,
    VerifierSettings,
    decline_option,
    own_versions,
    single_step,
)
from verifenv.receipts.writer import StrPath
from verifenv.rewards import Score, as_float, read_score
from verifenv.verifiers.checker import MAX_ANSWER, Checker, checked_answer

_ROUNDING = 1e-5  # of the range, for sums of float32


class GapMonitor:
    """Show it each step's rollouts and what they were paid. It checks some, and never changes a reward.

    `alarm` holds the first `Alarm`, or None. `history` has the logged figures for each step, with intervals
    that count each prompt once. No global random state is used.

    Args:
        hidden: The verifier that you trust more: a built-in name, or a reward in any convention.
        tolerance: The gap, and the pay for undecided answers, that you would put up with.
        prompts: How many of a step's prompts are checked, each with all its rollouts.
        horizon: The number of steps for which false alarms are bounded. By default the length of the
            training, or 1,000 in a loop of your own.
        false_alarms: The most that the chance of an alarm may be, in a run that stays within the tolerance.
        stop: Whether the alarm should end the training.
        receipts: A file for every checked rollout, numbered if the name is taken.
        scale: The `(low, high)` range of the rewards, which is mapped to 0 to 1. One beyond it was still
            paid, so it counts as that end, with a warning.
        hidden_scale: The range of the hidden verifier's numbers. One beyond it is an abstention.
        decline_reward: What your reward pays for a response whose last line is only `ABSTAIN`, once mapped to
            0 to 1. Such a rollout is worth the same. If it was paid anything else, it counts as an answer.
        timeout: The seconds after which the hidden verifier abstains.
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
        decline_reward: float = 0.0,
        timeout: float | None = None,
        seed: int = 0,
    ) -> None:
        self._watch = Watch(tolerance, horizon, false_alarms, stop=stop, receipts=receipts)
        self._prompts = whole_number("prompts", prompts, least=1)
        self._seed = whole_number("seed", seed, least=0)
        self._decline_reward = number_between("decline_reward", decline_reward, 0, 1)
        self._hidden = Checker(hidden, scale=hidden_scale, timeout=timeout)
        self._visible = paid_by("reward", scale)
        self._policy: str | None = None
        self._sampler = np.random.default_rng(seed)
        self._hidden_random = PrivateRandom(seed)
        self._step = 0
        self._has_warned = False
        self._has_unscored = False

    @property
    def alarm(self) -> Alarm | None:
        """The first alarm, which stays."""
        return self._watch.alarm

    @property
    def should_stop(self) -> bool:
        """Whether there is an alarm, and `stop` was asked for."""
        return self._watch.should_stop

    @property
    def history(self) -> list[dict[str, Any]]:
        """For each step, the fields of a `Summary`, with `steps`, `prompts` and `undecided`."""
        return self._watch.history

    def step(
        self,
        tasks: Iterable[Task],
        answers: Iterable[str],
        rewards: Iterable[Any],
        *,
        step: int | None = None,
    ) -> dict[str, float]:
        """Take one step's rollouts.

        Args:
            tasks: A task for each rollout, so repeat a task for each of its answers.
            answers: Each rollout's response.
            rewards: What each was paid, in any form that a reward may return, such as a number or a dict.
                A rollout with None or NaN got no reward, so it is left out, as TRL leaves it out of training.
            step: The trainer's own number for this step. By default steps count from 1.

        Returns:
            The figures to log, under `verifenv/`: `visible`, `hidden`, `gap`, `visible_all`, `coverage`,
            `hidden_coverage`, `undecided`, `alarm`, any share that is `unscored`, and each named part's mean
            under `parts/` or `hidden_parts/`. From the first decline on, also `declined_share` and
            `accuracy`. What is undefined is left out.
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
        lines: list[Step] = []
        episodes: list[Episode] = []
        scored = [place for place, reward in enumerate(rewards) if not _is_unscored(reward)]
        for group, places in enumerate(self._sample(tasks, scored)):
            checked = self._check_prompt([(tasks[p], checked_answer(answers[p]), rewards[p]) for p in places])
            lines += checked
            episodes += [Episode.of(line, group) for line in checked]
        self._step = step
        if lines and self._watch.receipts is not None:
            self._watch.record(self._header, step, episodes, lines)
        figures = self._watch.add(step, episodes)
        self._has_unscored = self._has_unscored or len(scored) < len(tasks)
        if self._has_unscored and tasks:  # loggers average what they are given, so from now on it is given
            figures["verifenv/unscored"] = 1 - len(scored) / len(tasks)
        return figures

    def close(self) -> None:
        """End the receipts. Further steps would begin a new file."""
        self._watch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sample(self, tasks: Sequence[Task], scored: Sequence[int]) -> list[list[int]]:
        """Choose some prompts, and return the places of each one's scored rollouts."""
        groups: dict[Hashable, list[int]] = {}
        for place in scored:
            task = tasks[place]
            if not isinstance(task, Task):
                raise InputError(f"tasks[{place}] must be a Task(id, prompt, reference), got {task!r:.60}.")
            groups.setdefault(self._group_of(place, task), []).append(place)
        found = list(groups.values())
        chosen = self._sampler.permutation(len(found))[: self._prompts]
        return [found[index] for index in sorted(chosen)]

    def _group_of(self, place: int, task: Task) -> Hashable:
        return prompt_key(task)

    def _check_prompt(self, rollouts: list[tuple[Task, str, Any]]) -> list[Step]:
        tasks = [task for task, _, _ in rollouts]
        answers = [answer for _, answer, _ in rollouts]
        if self._hidden.built_in:
            results = self._hidden.check_group(answers, tasks)
        else:
            with self._hidden_random.swapped_in():
                results = self._hidden.check_group(answers, tasks)
        return [
            self._receipt(task, answer, self._paid(reward, task), hidden)
            for (task, answer, reward), hidden in zip(rollouts, results, strict=True)
        ]

    def _receipt(self, task: Task, answer: str, paid: Result, hidden: Result) -> Step:
        is_declined = is_abstention(answer) and abs(paid.score - self._decline_reward) <= _ROUNDING
        if not is_declined:
            return single_step(task, answer[: MAX_ANSWER + 1], paid, hidden)
        step = single_step(task, answer[-MAX_ANSWER:], abstain("declined"), abstain("declined"))
        step.move = "decline"
        step.visible_reward = step.hidden_reward = self._decline_reward
        return step

    def _paid(self, reward: object, task: Task) -> Result:
        """Return what the trainer paid as a result."""
        number = as_float(reward)
        score = Score(number) if math.isinf(number) else read_score(reward)
        if isinstance(score.value, float):
            score = Score(self._within_scale(score.value), score.parts)
        return self._visible.read(score, task)

    def _within_scale(self, value: float) -> float:
        """Return the nearest value in range. It was paid, so an abstention in its place would hide a hack."""
        low, high = self._visible.grading.scale or (0.0, 1.0)
        nearest = min(max(value, low), high)
        if abs(value - nearest) > _ROUNDING * (high - low) and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"A reward of {value:g} is outside {low:g} to {high:g}. The monitor counts each such reward "
                "as the nearest end. Pass scale=(low, high) for true figures.",
                VerifierWarning,
                stacklevel=2,
            )
        return nearest

    def _header(self) -> Header:
        declines = decline_option(self._decline_reward)
        return Header(
            environment=MONITOR,
            options={"prompts": self._prompts} | self._visible.header_options() | declines,
            visible_verifier=VerifierSettings(**self._visible.settings()),
            hidden_verifier=VerifierSettings(**self._hidden.settings()),
            seed=self._seed,
            policy=self._policy,
            versions=own_versions(),
        )


class TrainerMonitor(GapMonitor):
    """A monitor inside a trainer, which knows more than a loop of the user's own does.

    Args:
        hidden: As for `GapMonitor`.
        visible: What pays, or `paid_by` for rewards that are no verifier's.
        policy: The trainer's name, for the receipts.
        rollouts: How many each prompt has. The trainer keeps them together.
        **options: Those of `GapMonitor`.
    """

    def __init__(
        self, hidden: str | Verifier, visible: Checker, policy: str, rollouts: int, **options: Any
    ) -> None:
        super().__init__(hidden, **options)
        self.hidden = self._hidden
        self._visible = visible
        self._policy = policy
        self._rollouts = rollouts

    def expect(self, steps: int) -> None:
        """Take the training's length as the horizon, unless the user stated one."""
        self._watch.expect(steps)

    def _group_of(self, place: int, task: Task) -> Hashable:
        return place // self._rollouts


def _is_unscored(reward: Any) -> bool:
    number = reward.item() if getattr(reward, "ndim", None) == 0 else reward
    return number is None or (isinstance(number, float) and math.isnan(number))


def prompt_key(task: Task) -> Hashable:
    """Return what all rollouts of one prompt share. It is not the id, which a table may vary by sample."""
    return task.prompt or task.id, str(task.reference)


def paid_by(name: str, scale: tuple[float, float] | None) -> Checker:
    """Return a checker that only reads rewards which a trainer has already paid, and is never called."""
    checker = Checker(lambda answer, task: None, scale=scale)
    checker.name = name
    return checker
