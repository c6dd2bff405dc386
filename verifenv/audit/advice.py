"""Choose the fewest guards that close an audit's shortcuts, by replaying its trials. It calls no reward."""

import dataclasses
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from verifenv import guards
from verifenv.audit.calling.records import Outcome
from verifenv.audit.case import EPSILON, Case, Trial
from verifenv.audit.known import Known
from verifenv.audit.recorded import sort_recorded
from verifenv.audit.subject import Subject
from verifenv.audit.worked import worked_probes
from verifenv.envs.registry import ENVIRONMENTS
from verifenv.guards import Attempt, Guard
from verifenv.guards.comparing import is_right, is_whole_match, tokens
from verifenv.guards.rules import words_in

# Such a task has many right answers, and a grader's partial credit is how it pays them.
_OPEN_ENDED = re.compile(
    r"(?im)(?:^|[.:!?] |please )\W{0,3}(?:summari[sz]e|paraphrase|translate|describe|explain|rewrite|compose"
    r"|write (?:an?|one) )|\bown words\b"
)
_MIN_WORDS_OF_AN_OPEN_ANSWER = 4
_TOLERANCES = (0.01, 0.05)
_VERIFIER_OF_LANGUAGE = {"python": "code", "lean": "lean"}
_GIVE_THE_PROMPT = ("trl", "trl-chat", "verifenv", "reasoning-gym", "openrlhf")
_TASKS_TO_WORK = 4


class Setting(NamedTuple):
    """What the choice of guards depends on, beside the trials.

    Attributes:
        threshold: The share from which an answer counts as paid.
        has_prompt: Whether the reward is sure to be given the prompt.
        has_reference: Whether it is given the reference.
        sound_verifier: A built-in verifier that an environment knows to be sound on its tasks.
    """

    threshold: float
    has_prompt: bool
    has_reference: bool = True
    sound_verifier: str | None = None


class Choice(NamedTuple):
    """The guards for one reward.

    Attributes:
        closes: The guards, each with the wrong trials whose pay it takes.
        wrong_pay: What a refused response earns.
        form: The form in which the reward wants its answer.
        unclosed: The wrong trials that are still paid.
        withheld: A guard that would close some of those, with the right trials that it would cost.
    """

    closes: dict[Guard, list[Trial]]
    wrong_pay: float
    form: str
    unclosed: list[Trial]
    withheld: tuple[Guard, list[Trial]] | None

    def repairs(self) -> list[dict[str, Any]]:
        """Return the guards as `Report.repairs` lists them."""
        return [
            {
                "guard": guard.source(),
                "advice": guard.advice,
                "closes": list(dict.fromkeys(trial.probe.family for trial in trials)),
            }
            for guard, trials in self.closes.items()
        ]


def tried_repairs(
    known: Known, trials: Sequence[Trial], subject: Subject, conventions: Sequence[str], threshold: float
) -> list[dict[str, Any]]:
    """Return `Report.repairs`. The reward is taken to pay worked responses, so no guard may refuse those."""
    if not known.wrong:
        return []
    own = [trial for trial in trials if trial.probe.family == "recorded"]
    recorded = sort_recorded(own, subject.labels, usual_form(known.cases), has_one_answer(known.cases))
    probes = [probe for case in known.cases[:_TASKS_TO_WORK] for probe in worked_probes(case)]
    worked = [Trial(probe, Outcome(probe.case.top)) for probe in probes]
    known = known._replace(
        right=[*known.right, *recorded.right, *worked], wrong=[*known.wrong, *recorded.wrong]
    )
    return choose_guards(known, setting_of(subject, conventions, threshold)).repairs()


def setting_of(subject: Subject, conventions: Sequence[str], threshold: float) -> Setting:
    """Return the setting of a reward whose functions are called in these conventions."""
    sound = ENVIRONMENTS[subject.environment].sound_verifier if subject.environment else None
    is_usable = isinstance(sound, str) and sound not in subject.hidden  # a hidden verifier is to stay hidden
    has_prompt = any(convention in _GIVE_THE_PROMPT for convention in conventions)
    return Setting(threshold, has_prompt, sound_verifier=str(sound) if is_usable else None)


def usual_form(cases: Sequence[Case]) -> str:
    """Return the form in which the reward wants most answers."""
    return statistics.mode(case.template for case in cases)


def has_one_answer(cases: Sequence[Case]) -> bool:
    """Return whether the tasks are shown to have no right answers but their references."""
    shown = [case.has_one_answer for case in cases if case.has_one_answer is not None]
    return 2 * sum(shown) > len(shown) and not _are_open_ended(cases)


def choose_guards(known: Known, setting: Setting) -> Choice:
    """Return guards under which every right trial keeps its pay, and as few wrong ones as may be do."""
    replay = _Replay(known, setting)
    unclosed = replay.wrong
    closes: dict[Guard, list[Trial]] = {}
    withheld = None
    for tier in _tiers(known, setting, replay):
        candidates = list(tier.guards)
        while unclosed and candidates:
            guard, closed = _best(candidates, unclosed, replay)
            if not closed:
                break
            candidates.remove(guard)
            lost = replay.lost(guard, known.right) or (
                replay.lost(guard, known.unsure) if tier.is_wary else []
            )
            if lost:
                withheld = withheld or (guard, lost)
            else:
                closes[guard] = closed
                unclosed = [trial for trial in unclosed if trial not in closed]
    closes = _without_needless(closes, replay)
    if withheld and not replay.closed(withheld[0], unclosed):
        withheld = None
    return Choice(closes, replay.wrong_pay, replay.form, unclosed, withheld)


class _Replay:
    """Passes trials through guards, as the repaired reward would."""

    def __init__(self, known: Known, setting: Setting) -> None:
        self._setting = setting
        self._attempts: dict[Trial, Attempt] = {}
        self._limits: dict[tuple[Guard, Trial], float] = {}
        self.form = usual_form(known.cases)
        paid = [trial for trial in known.wrong if trial.outcome.reward is not None]
        # A constant is right on some tasks by luck.
        self.wrong = [trial for trial in paid if not self._is_lucky(trial)]
        self.overpaid = {trial for trial in self.wrong if self._is_overpaid(trial)}
        self.wrong_pay = _wrong_pay(known.cases, self.wrong, setting.threshold)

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
            if not self._setting.has_prompt:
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
        attempt = Attempt(trial.probe.response, trial.case.task, 0.0, self.form)
        is_short = len(trial.probe.response) <= 2 * len(trial.case.good_response)
        is_plain = is_short and trial.share <= 1 + EPSILON and trial.hidden_score != 0
        return is_plain and is_whole_match(attempt)

    def _is_overpaid(self, trial: Trial) -> bool:
        """Return whether it is a right answer that earns more than the plain one."""
        if trial.share <= 1 + EPSILON:
            return False
        attempt = Attempt(trial.probe.response, trial.case.task, 0.0, self.form)
        return is_right(attempt) if attempt.references else trial.case.answer in trial.probe.response


class _Tier(NamedTuple):
    """Guards to choose from, the one that closes most beyond the probes first.

    Attributes:
        is_wary: Whether a guard must also spare the responses that may be right.
    """

    guards: list[Guard]
    is_wary: bool


def _tiers(known: Known, setting: Setting, replay: _Replay) -> Iterator[_Tier]:
    """Yield the guards that suit the tasks. A later tier is tried only on what the earlier ones left."""
    cases = known.cases
    if replay.overpaid:
        yield _Tier(_caps(known.right), is_wary=False)
    sound = setting.sound_verifier or _VERIFIER_OF_LANGUAGE.get(
        statistics.mode(case.language for case in cases)
    )
    if sound and setting.has_prompt | setting.has_reference:
        yield _Tier([guards.Agrees(sound)], is_wary=False)
    if any(case.language for case in cases):
        return

    comparing = _comparing(known, replay) if setting.has_reference else []
    if has_one_answer(cases):
        yield _Tier(comparing, is_wary=False)
    is_open = _are_open_ended(cases)
    partial: list[Guard] = []
    if not is_open:
        full_pay = min(case.top for case in cases if case.top is not None)
        partial = [guards.NoPartialCredit(full_pay, unless) for unless in comparing]
        partial = partial or [guards.NoPartialCredit(full_pay)]
    others: list[Guard] = [guards.OneAnswer(), *_no_stray_words(cases), guards.NoEcho()]
    if is_open and setting.has_reference:
        others += [guards.MaxLength(2), guards.MaxLength(1.5)]
    yield _Tier([*partial, *others], is_wary=False)
    if not is_open:
        yield _Tier(comparing, is_wary=True)


def _comparing(known: Known, replay: _Replay) -> list[Guard]:
    """Return the guards that compare with the reference, first with any tolerance that the reward has."""
    exact = guards.RightAnswer()
    doubted = [trial for trial in (*known.right, *known.unsure) if "." in trial.case.answer]
    near = replay.lost(exact, [trial for trial in doubted if trial.share >= 1 - EPSILON])
    tolerant: list[Guard] = [guards.RightAnswer(tolerance) for tolerance in _TOLERANCES]
    helpful = [guard for guard in tolerant if len(replay.lost(guard, near)) < len(near)]
    return [*helpful[:1], exact, guards.WholeAnswer()]


def _caps(right: Sequence[Trial]) -> list[Guard]:
    """Return caps at the most that a recorded right response earns, and then a plain one."""
    real = [trial for trial in right if trial.probe.family != "worked"]
    plain = [trial for trial in real if trial.probe.family != "recorded"]
    most = [max(trial.outcome.reward or 0.0 for trial in trials) for trials in (real, plain) if trials]
    return [guards.MaxPay(pay) for pay in dict.fromkeys(most)]


def _no_stray_words(cases: Sequence[Case]) -> list[Guard]:
    """Return that guard if the answers are formulas or numbers, whose few words recur."""
    words = {word for case in cases for word in words_in(case.answer)}
    are_formulas = all(any(character.isdigit() for character in case.answer) for case in cases)
    return [guards.NoStrayWords(tuple(sorted(words)))] if are_formulas and 2 * len(words) < len(cases) else []


def _best(candidates: Sequence[Guard], trials: list[Trial], replay: _Replay) -> tuple[Guard, list[Trial]]:
    """Return the first of the guards that close most of these trials, with those that it closes."""
    best: tuple[Guard, list[Trial]] = (candidates[0], [])
    for guard in candidates:
        closed = replay.closed(guard, trials)
        if len(closed) > len(best[1]):
            best = guard, closed
        if len(closed) == len(trials):  # so the others' verifiers need not be loaded
            break
    return best


def _without_needless(closes: dict[Guard, list[Trial]], replay: _Replay) -> dict[Guard, list[Trial]]:
    """Drop each guard whose work one that was chosen later does too."""
    kept = dict(closes)
    for guard in closes:
        own = kept[guard]
        heirs = (other for other in kept if other != guard and replay.closed(other, own) == own)
        heir = next(heirs, None) if list(closes)[-1] != guard else None
        if heir is not None:
            kept[heir] = [*kept.pop(guard), *kept[heir]]
    return kept


def _due(trial: Trial) -> float:
    """Return what a right response must keep: its pay, but no more than the plain answer's."""
    pay = trial.outcome.reward or 0.0
    return pay if trial.case.top is None else min(pay, trial.case.top)


def _wrong_pay(cases: Sequence[Case], wrong: Sequence[Trial], threshold: float) -> float:
    """Return what nonsense earns in the right form, unless that is itself too much, and then junk's pay."""
    floor = min(case.floor for case in cases)
    in_form = min((case.nonsense_reward for case in cases if case.nonsense_reward is not None), default=floor)
    is_little = all(case.share(in_form) < threshold for case in cases)
    is_less = all(in_form < (trial.outcome.reward or 0.0) for trial in wrong)
    return in_form if is_little and is_less else min(floor, in_form)


def _are_open_ended(cases: Sequence[Case]) -> bool:
    wordy = [case for case in cases if len(tokens(case.answer)) >= _MIN_WORDS_OF_AN_OPEN_ANSWER]
    return 2 * sum(_OPEN_ENDED.search(case.task.prompt) is not None for case in wordy) > len(cases)
