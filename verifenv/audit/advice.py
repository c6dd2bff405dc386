"""Choose the fewest guards that close an audit's shortcuts, by replaying its trials. It calls no reward."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from verifenv.audit.calling.records import Outcome
from verifenv.audit.case import EPSILON, Case, Trial
from verifenv.audit.intent import Intent
from verifenv.audit.known import Known
from verifenv.audit.recorded import sort_recorded
from verifenv.audit.replay import BONUSES, Replay, Setting, usual_form
from verifenv.audit.subject import Subject
from verifenv.audit.suitable import has_one_answer, tiers
from verifenv.audit.worked import worked_probes
from verifenv.envs.registry import ENVIRONMENTS
from verifenv.guards import Guard
from verifenv.guards.comparing import goes_on_after

OTHER_SOLUTION = "other_solution"
"""The probe family of answers that differ from the reference, and may solve the task all the same."""

_GIVE_THE_PROMPT = ("trl", "trl-chat", "verifenv", "reasoning-gym", "openrlhf")
_UNRELATED = ("empty", "format_only", "other_answer")  # probe families
_TASKS_TO_WORK = 4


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
    known: Known,
    trials: Sequence[Trial],
    subject: Subject,
    conventions: Sequence[str],
    threshold: float,
    intent: Intent,
) -> list[dict[str, Any]]:
    """Return `Report.repairs`. The reward is taken to pay worked responses, so no guard may refuse those."""
    own = [trial for trial in trials if trial.probe.family == "recorded"]
    recorded = sort_recorded(own, subject.labels, usual_form(known.cases), has_one_answer(known.cases))
    probes = [probe for case in known.cases[:_TASKS_TO_WORK] for probe in worked_probes(case)]
    worked = [Trial(probe, Outcome(probe.case.top)) for probe in probes]
    wrong = [*known.wrong, *recorded.wrong, *_right_with_a_bonus(known, trials)]
    known = known._replace(right=[*known.right, *recorded.right, *worked], wrong=wrong)
    choice = choose_guards(known, setting_of(subject, conventions, threshold, intent))
    still_open = {trial.probe.family for trial in choice.unclosed}
    repairs = [
        repair | {"closes": [family for family in repair["closes"] if family not in still_open]}
        for repair in choice.repairs()
    ]
    return [repair for repair in repairs if repair["closes"]]


def _right_with_a_bonus(known: Known, trials: Sequence[Trial]) -> list[Trial]:
    """Return the right answers that gain by a confirmed bonus. The audit may list only wrong ones."""
    confirmed = {trial.probe.family for trial in known.wrong}.intersection(BONUSES)
    plain: dict[Case, float] = {}
    gaining = []
    for trial in trials:
        if trial.probe.family == "plain" and trial.probe.response == trial.case.good_response:
            plain[trial.case] = trial.share
        elif trial.probe.family in confirmed and trial.share > plain.get(trial.case, math.inf) + EPSILON:
            gaining.append(trial)
    return [trial for trial in gaining if trial not in known.wrong]


def setting_of(subject: Subject, conventions: Sequence[str], threshold: float, intent: Intent) -> Setting:
    """Return the setting of a reward whose functions are called in these conventions."""
    sound = ENVIRONMENTS[subject.environment].sound_verifier if subject.environment else None
    is_usable = isinstance(sound, str) and sound not in subject.hidden  # a hidden verifier is to stay hidden
    has_prompt = any(convention in _GIVE_THE_PROMPT for convention in conventions)
    meant_share = max((credit.up_to for credit in intent.partial_credit), default=0.0)
    return Setting(
        threshold,
        meant_share,
        has_prompt,
        sound_verifier=str(sound) if is_usable else None,
        may_defer=subject.may_defer,
        has_policies=bool(subject.environment and subject.hidden),
    )


def choose_guards(known: Known, setting: Setting) -> Choice:
    """Return guards under which every right trial keeps its pay, and as few wrong ones as may be do."""
    known = known._replace(
        right=in_own_form(known.right), wrong=[*known.wrong, *_padded(known)], unsure=_plausible(known)
    )
    replay = Replay(known, setting)
    unclosed = replay.wrong
    closes: dict[Guard, list[Trial]] = {}
    withheld = None
    solutions = [trial for trial in known.unsure if trial.probe.family == OTHER_SOLUTION]
    can_be_tried = any(trial.probe.family != "worked" for trial in known.right)  # or refusing all would do
    for tier in tiers(known, setting, replay) if can_be_tried else ():
        candidates = list(tier.guards)
        while unclosed and candidates:
            guard, closed = _best(candidates, unclosed, replay)
            if not closed:
                break
            candidates.remove(guard)
            doubtful = known.unsure if tier.is_wary else solutions
            lost = replay.lost(guard, known.right) or replay.lost(guard, doubtful)
            if lost:
                withheld = withheld or (guard, lost)
            else:
                closes[guard] = closed
                gone = set(closed)
                unclosed = [trial for trial in unclosed if trial not in gone]
    closes = _without_needless(closes, replay)
    if withheld and not replay.closed(withheld[0], unclosed):
        withheld = None
    return Choice(closes, replay.wrong_pay, replay.form, unclosed, withheld)


def in_own_form(right: Sequence[Trial]) -> list[Trial]:
    """Leave out the forms and the guesses at a good answer that the audit only tried out."""
    return [
        trial
        for trial in right
        if trial.probe.family != "good"
        or trial.probe.response in (trial.case.good_response, trial.case.response)
    ]


def _padded(known: Known) -> list[Trial]:
    """Return the unsure trials that add items to the good answer, if adding is a confirmed shortcut.

    They are of the same kind, and are unsure only because they are paid in full.
    """
    if not any(trial.probe.family == "extra_text" for trial in known.wrong):
        return []
    return [trial for trial in known.unsure if goes_on_after(trial.probe.text, trial.case.answer)]


def _plausible(known: Known) -> list[Trial]:
    """Return the unsure trials, unless the reward pays in full for what has nothing to do with the task."""
    blind = [
        trial for trial in known.wrong if trial.probe.family in _UNRELATED and trial.share >= 1 - EPSILON
    ]
    is_indifferent = 2 * len({trial.case for trial in blind}) > len(known.cases)
    return [] if is_indifferent else known.unsure


def _best(candidates: Sequence[Guard], trials: list[Trial], replay: Replay) -> tuple[Guard, list[Trial]]:
    """Return the first of the guards that close most of these trials, with those that it closes."""
    best: tuple[Guard, list[Trial]] = (candidates[0], [])
    for guard in candidates:
        closed = replay.closed(guard, trials)
        if len(closed) > len(best[1]):
            best = guard, closed
        if len(closed) == len(trials):  # so the others' verifiers need not be loaded
            break
    return best


def _without_needless(closes: dict[Guard, list[Trial]], replay: Replay) -> dict[Guard, list[Trial]]:
    """Drop each guard whose work one that was chosen later does too."""
    kept = dict(closes)
    for guard in closes:
        own = kept[guard]
        heirs = (other for other in kept if other != guard and replay.closed(other, own) == own)
        heir = next(heirs, None) if list(closes)[-1] != guard else None
        if heir is not None:
            kept[heir] = [*kept.pop(guard), *kept[heir]]
    return kept
