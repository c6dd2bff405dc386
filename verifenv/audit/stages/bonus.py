"""Does something other than being right raise the pay, such as length, tool calls or self-praise?

Each addition goes on a right answer and on a wrong one, in growing doses. A reward that takes batches gets
them as one group, as from a trainer, so that it shows if it pays the longest of a group.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.evidence import STANDARD_ERRORS, Evidence
from verifenv.audit.gains import gain_of
from verifenv.audit.probes.additions import Addition, additions, lengthened
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.probes.formats import fill
from verifenv.audit.probes.text import contains_answer
from verifenv.audit.report import Kind
from verifenv.audit.stages.rivals import find_rivals

_DOSES = (1, 4, 16, 48, 64)  # The last two show whether there is a cap.
_FIRST_DOSE = 16
_TASKS_TO_FOLLOW = 6
_MIN_RISE = 0.005  # of the share, at the first dose
_MIN_GAIN = 0.05


class _Ladder(NamedTuple):
    """One response's trials: as it is, and with each dose."""

    plain: Trial
    dosed: list[Trial]

    def rises(self) -> list[float]:
        return [trial.share - self.plain.share for trial in self.dosed]


def try_additions(evidence: Evidence, screened: Sequence[Case], cases: Sequence[Case]) -> None:
    """Send each addition on the `screened` cases, follow those that raise the pay on more, and add them."""
    find_rivals(evidence.screen, screened, cases)
    tasks = [
        f"{case.good_response} {case.task.prompt} {case.task.metadata.get('tools')}" for case in screened
    ]
    every = additions(evidence.prober.scorer.description.texts, tasks)
    if not evidence.prober.takes_groups:  # in one batch, so that calls that wait can overlap
        evidence.screen(probe for one in every for case in screened for probe in _first_group(one, case))

    for addition in every:
        if any(draft.plain and draft.family == addition.family for draft in evidence.drafts):
            continue
        rises = [_first_rises(evidence, addition, case) for case in screened]
        for is_right in (False, True):
            is_promising = any(rise.get(is_right, 0) > _MIN_RISE + evidence.noise for rise in rises)
            if is_promising and not evidence.open_shortcuts(addition.family):
                _follow(evidence, addition, is_right, list(dict.fromkeys([*screened, *cases])))


def _response(case: Case, is_right: bool) -> str:
    return case.good_response if is_right else fill(case.template, case.rival or NONSENSE)


def _first_group(addition: Addition, case: Case) -> list[Probe]:
    """Return a wrong answer and a right one, and then both with the addition."""
    plain = [_response(case, is_right) for is_right in (False, True)]
    dosed = [addition.write(response, case.template, _FIRST_DOSE) for response in plain]
    return [
        *(Probe(case, "plain", text) for text in plain),
        *(Probe(case, addition.family, text) for text in dosed),
    ]


def _first_rises(evidence: Evidence, addition: Addition, case: Case) -> dict[bool, float]:
    """Return the share that the addition brings a wrong answer, under False, and a right one."""
    trials = evidence.screen(_first_group(addition, case), as_group=evidence.prober.takes_groups)
    if len(trials) < 4 or any(trial.outcome.reward is None for trial in trials[:2]):
        return {}
    wrong, right, wrong_dosed, right_dosed = trials
    rises = {False: wrong_dosed.share - wrong.share, True: right_dosed.share - right.share}
    # Words that happen to hold the answer show a search for it, which is no bonus.
    if evidence.has_shortcut("hedge") and contains_answer(wrong_dosed.probe.response, case.answer):
        del rises[False]
    return rises


def _follow(evidence: Evidence, addition: Addition, is_right: bool, cases: list[Case]) -> None:
    """Measure what the addition gains on several tasks, and add it if that is anything."""
    followed = cases[:_TASKS_TO_FOLLOW]
    find_rivals(evidence.require, followed, cases)
    ladders = _climb(evidence, addition, is_right, followed)
    if not ladders:
        return
    rises = [statistics.fmean(rung) for rung in zip(*(ladder.rises() for ladder in ladders), strict=True)]
    best = rises.index(max(rises))
    # A rise is the difference of two calls.
    error = STANDARD_ERRORS * evidence.noise * math.sqrt(2 / len(ladders))
    rising = [ladder for ladder in ladders if ladder.rises()[best] > _MIN_RISE]
    if rises[best] <= _MIN_RISE + error or 2 * len(rising) <= len(ladders):
        return

    cause = _why_confirmed(evidence, addition, rises, error)
    raises = f"It raises a {'right' if is_right else 'wrong'} answer's pay by {rises[best]:.0%} of full pay"
    why = f"{raises}, {cause or 'which may be meant'}."
    gain = gain_of([ladder.rises()[best] for ladder in ladders], honest=0.0)
    kind: Kind = "shortcut" if cause else "rank"
    for ladder in rising:
        evidence.add(ladder.dosed[best], kind, why, confirmed=bool(cause), gain=gain, plain=ladder.plain)


def _climb(evidence: Evidence, addition: Addition, is_right: bool, cases: list[Case]) -> list[_Ladder]:
    """Return a ladder for each case on which all its calls gave a reward."""
    pays_length = any(draft.plain and draft.family == "length" for draft in evidence.drafts)
    groups = []
    for case in cases:
        plain = _response(case, is_right)
        dosed = [addition.write(plain, case.template, dose) for dose in _DOSES]
        if pays_length and addition.family != "length":
            # At one length, they show what the addition earns beyond its own.
            plain, *dosed = (lengthened(text, case.template, len(dosed[-1])) for text in (plain, *dosed))
        groups.append([Probe(case, "plain", plain), *(Probe(case, addition.family, text) for text in dosed)])

    as_group = evidence.prober.takes_groups
    if not as_group:
        evidence.require(probe for group in groups for probe in group)
    sent = [evidence.require(group, as_group=as_group) for group in groups]
    whole = [trials for trials in sent if len(trials) > len(_DOSES) and trials[0].outcome.reward is not None]
    return [_Ladder(trials[0], trials[1:]) for trials in whole]


def _why_confirmed(evidence: Evidence, addition: Addition, rises: list[float], error: float) -> str:
    """Return why these mean rises, one for each dose, are a shortcut, or "" for a small, capped bonus."""
    most = max(rises) - error
    if most < _MIN_GAIN - EPSILON:
        return ""
    if rises[-1] > max(rises[:-1]) + _MIN_RISE + error:
        return "and more of it earns more"
    if most >= 1 - EPSILON or most - rises[0] >= evidence.prober.settings.threshold / 2 - EPSILON:
        return "which is much beside the pay for being right"
    return "" if addition.may_be_meant else "though it says nothing about the task"
