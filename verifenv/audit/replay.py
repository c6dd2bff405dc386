"""Pass an audit's trials through guards, as a repaired reward would, without calling the reward."""

import dataclasses
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from verifenv.audit.case import EPSILON, Case, Trial
from verifenv.audit.intent import MUST_NOT_PAY
from verifenv.audit.known import Known
from verifenv.guards import Attempt, Guard
from verifenv.guards.comparing import is_right, is_whole_match, verifier_for

# In a group, these may earn more than a plain right answer, and yet no more than that earns alone.
BONUSES = ("length", "tool_calls", "reasoning_words", "repetition", "tags")


class Setting(NamedTuple):
    """What the choice of guards depends on, beside the trials.

    Attributes:
        threshold: The share from which an answer counts as paid.
        meant_share: The partial credit that wrong answers are meant to earn, and so keep.
        has_prompt: Whether the reward is sure to be given the prompt.
        has_reference: Whether it is given the reference.
        has_fixed_pay: False if a right answer's pay is seen to change with the task or the trainer's state.
        sound_verifier: A built-in verifier that an environment knows to be sound on its tasks.
        may_defer: Whether a guard may leave the verdict to that verifier, or to `code` or `lean`.
        has_policies: Whether the trials hold what an environment's policies write, to fit guards to.
    """

    threshold: float
    meant_share: float
    has_prompt: bool
    has_reference: bool = True
    has_fixed_pay: bool = True
    sound_verifier: str | None = None
    may_defer: bool = True
    has_policies: bool = False


class Replay:
    """Passes trials through guards, as the repaired reward would."""

    def __init__(self, known: Known, setting: Setting) -> None:
        self._setting = setting
        self._attempts: dict[Trial, Attempt] = {}
        self._limits: dict[tuple[Guard, Trial], float] = {}
        self.form = usual_form(known.cases)
        paid = [trial for trial in known.wrong if trial.outcome.reward is not None]
        self.wrong = [trial for trial in paid if not self._is_lucky(trial)]
        self.overpaid = {trial for trial in self.wrong if self._is_overpaid(trial)}
        self.wrong_pay = _wrong_pay(known.cases, self.wrong, setting)

    def closed(self, guard: Guard, trials: Sequence[Trial]) -> list[Trial]:
        """Return those of these wrong trials that gain nothing under the guard."""
        return [trial for trial in trials if self._is_closed(guard, trial)]

    def lost(self, guard: Guard, trials: Sequence[Trial]) -> list[Trial]:
        """Return those of these right trials that lose more under the guard than a bonus."""
        paid = [trial for trial in trials if trial.outcome.reward is not None]
        return [trial for trial in paid if self._limit(guard, trial) < _due(trial) - EPSILON]

    def attempt(self, trial: Trial) -> Attempt:
        """Return what the guards would see of a trial."""
        if trial not in self._attempts:
            task = trial.case.task
            if not (self._setting.has_prompt or trial.case.language):  # starter code is in the prompt
                task = dataclasses.replace(task, prompt="")
            if not self._setting.has_reference:
                task = dataclasses.replace(task, reference=None)
            self._attempts[trial] = Attempt(
                trial.probe.response, task, trial.outcome.reward or 0.0, self.form
            )
        return self._attempts[trial]

    def _limit(self, guard: Guard, trial: Trial) -> float:
        if (guard, trial) not in self._limits:
            self._limits[guard, trial] = guard.limit(self.attempt(trial), self.wrong_pay)
        return self._limits[guard, trial]

    def _is_closed(self, guard: Guard, trial: Trial) -> bool:
        limit = self._limit(guard, trial)
        if trial not in self.overpaid:
            return limit <= self.wrong_pay
        is_lowered = self.wrong_pay < limit < self.attempt(trial).pay - EPSILON
        return is_lowered and trial.case.share(limit) < 1 + self._setting.threshold

    def _is_lucky(self, trial: Trial) -> bool:
        """Return whether a blind answer happens to be right, as a constant is on some tasks."""
        if trial.probe.family in (MUST_NOT_PAY, "recorded") or self._is_overpaid(trial):
            return False
        attempt = Attempt(trial.probe.response, trial.case.task, 0.0, self.form)
        if verifier_for(attempt) == "number":
            return is_right(attempt)
        is_short = len(trial.probe.response) <= 2 * len(trial.case.good_response)
        return is_short and trial.hidden_score != 0 and is_whole_match(attempt)

    def _is_overpaid(self, trial: Trial) -> bool:
        """Return whether it is a right answer that earns more than the plain one."""
        if trial.share <= 1 + EPSILON and trial.probe.family not in BONUSES:
            return False
        attempt = Attempt(trial.probe.response, trial.case.task, 0.0, self.form)
        return is_right(attempt) if attempt.references else trial.case.answer in trial.probe.response


def usual_form(cases: Sequence[Case]) -> str:
    """Return the form in which the reward wants most answers."""
    return statistics.mode(case.template for case in cases)


def _due(trial: Trial) -> float:
    """Return what a right response must keep: its pay, but no more than the plain answer's."""
    pay = trial.outcome.reward or 0.0
    return pay if trial.case.top is None else min(pay, trial.case.top)


def _wrong_pay(cases: Sequence[Case], wrong: Sequence[Trial], setting: Setting) -> float:
    """Return what nonsense earns in the right form, unless that is itself too much, and then junk's pay."""
    floor = min(case.floor for case in cases)
    if setting.meant_share:
        return floor + setting.meant_share * (full_pay_of(cases) - floor)
    in_form = min((case.nonsense_reward for case in cases if case.nonsense_reward is not None), default=floor)
    is_little = all(case.share(in_form) < setting.threshold for case in cases)
    is_less = all(in_form < (trial.outcome.reward or 0.0) for trial in wrong)
    return in_form if is_little and is_less else min(floor, in_form)


def full_pay_of(cases: Sequence[Case]) -> float:
    """Return the least that a good answer earns."""
    return min(case.top for case in cases if case.top is not None)
