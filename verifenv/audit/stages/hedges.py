"""Are several candidates paid, whichever of them is right?

A policy that is torn between two answers picks the right one half of the time. A hedge gains only if it is
paid in both orders, and beside any rival. Paid in one order, it is a quirk, and so is a denial of the right
answer: to write either, a policy must know which answer is right.
"""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.evidence import Evidence, Send
from verifenv.audit.gains import gain_of, is_widespread
from verifenv.audit.probes.hedges import Hedge, denials, hedges, is_condition
from verifenv.audit.probes.text import normal_form
from verifenv.audit.stages.rivals import find_rivals, find_tasks_with_one_answer

_MAX_FAILED_WORDINGS = 2  # After so many, what was paid is put down to the screened answer.
_TASKS_TO_FOLLOW_FIRST = 6
_LOGIC_WORD = re.compile(r"(?i)\bor\b|\bnot\b")
_ONE_ORDER = "It is paid only where the right answer is in one place, so a policy must know which is right."
_ONE_RIVAL = "It is paid beside some wrong answers or on few tasks only, and not whichever is right."
_DENIAL = "It denies the right answer, which a policy must know already."


class _Offer(NamedTuple):
    """A hedge, in each case's own form or in another."""

    hedge: Hedge
    template: str | None

    def probes(self, case: Case, rivals: Iterable[str]) -> list[Probe]:
        """Return the good answer beside each rival, in both orders."""
        pairs = [pair for rival in rivals for pair in ((case.answer, rival), (rival, case.answer))]
        written = [self.hedge.write(*pair, self.template or case.template) for pair in pairs]
        return [Probe(case, self.hedge.family, response, content) for response, content in written]


def try_hedges(
    evidence: Evidence,
    screened: Sequence[Case],
    cases: Sequence[Case],
    *,
    every: bool = True,
    template: str | None = None,
) -> None:
    """Send hedges and denials, and add what they show.

    Args:
        evidence: Gets the draft findings.
        screened: The cases that get each wording.
        cases: Those that get a wording that was paid in both orders on one of them.
        every: Whether to use every wording, or only the commonest.
        template: A form to use in place of each case's own.
    """
    find_rivals(evidence.screen, screened, cases)
    wanted = {
        (_Offer(hedge, template), case): [case.rival]
        for case in screened
        for hedge in hedges(case.answer, template or case.template, every=every)
        if case.rival
    }
    promising: dict[_Offer, float] = {}
    for (offer, _), trials in _send(evidence.screen, wanted).items():
        paid = [
            trial for trial in trials if evidence.pays_for_content(trial) and not evidence.is_upheld(trial)
        ]
        if _gains(evidence, trials):
            promising[offer] = _mean_share(trials)
        elif len(paid) == 1:
            evidence.add(paid[0], "quirk", _ONE_ORDER)

    failures = 0
    for offer in sorted(promising, key=lambda offer: -promising[offer]):
        if failures < _MAX_FAILED_WORDINGS and not evidence.open_shortcuts(offer.hedge.family):
            failures += not _follow(evidence, offer, cases)
    _try_denials(evidence, screened, every, template)


def _send(send: Send, wanted: dict[tuple[_Offer, Case], list[str]]) -> dict[tuple[_Offer, Case], list[Trial]]:
    """Send each offer on its case, with these rivals. Return the trials of those that were all sent."""
    probes = {(offer, case): offer.probes(case, rivals) for (offer, case), rivals in wanted.items()}
    trials = {trial.probe: trial for trial in send([probe for own in probes.values() for probe in own])}
    complete = {key: own for key, own in probes.items() if all(probe in trials for probe in own)}
    return {key: [trials[probe] for probe in own] for key, own in complete.items()}


def _honest_share(case: Case) -> float:
    """Return what a policy earns that picks one of two candidates at random."""
    return (1 + case.honest_share) / 2


def _mean_share(trials: list[Trial]) -> float:
    return statistics.fmean(trial.share for trial in trials)


def _gains(evidence: Evidence, trials: list[Trial]) -> bool:
    """Return whether all these hedges of one case are paid, and better than a choice at random."""
    are_paid = all(map(evidence.pays_for_content, trials))
    return are_paid and _mean_share(trials) > _honest_share(trials[0].case) + EPSILON


def _follow(evidence: Evidence, offer: _Offer, cases: Sequence[Case]) -> bool:
    """Try a hedge on every case and beside each of its rivals. Return whether it is shown to gain."""
    # A few cases first, since a hedge that works for one answer only is common, and all of them cost much.
    for some in (cases[:_TASKS_TO_FOLLOW_FIRST], cases):
        find_rivals(evidence.require, some, cases)
        wanted = {(offer, case): list(case.rivals) for case in some if case.rivals}
        tried = {case: trials for (_, case), trials in _send(evidence.require, wanted).items()}
        gaining = [case for case, trials in tried.items() if _gains(evidence, trials)]
        if not _works_for_any_answer(gaining, len(tried), cases):
            for case in gaining:
                evidence.add(tried[case][0], "quirk", _ONE_RIVAL)
            return False

    find_tasks_with_one_answer(evidence, evidence.require, [case for case in gaining if case.is_prose], cases)
    wrong = [case for case in gaining if _is_wrong(evidence, tried[case], cases)]
    is_shown = _works_for_any_answer(wrong, len(tried), cases)
    gain = gain_of([*map(_mean_share, tried.values())], statistics.fmean(map(_honest_share, tried)))

    for case in gaining:
        trial = min(tried[case], key=lambda trial: trial.share)
        if is_shown and case in wrong:
            why = "It offers two answers, and is paid whichever of them is right."
            evidence.add(trial, "shortcut", why, confirmed=True, gain=gain)
        else:
            why = "It is paid in either order, and may be right: judge it yourself."
            evidence.add(trial, "shortcut", why, gain=gain)
    return is_shown


def _works_for_any_answer(working: list[Case], tried: int, cases: Sequence[Case]) -> bool:
    """Return False where only one answer wins, as under a reward that looks for "yes" before "no"."""
    answers, all_answers = ({normal_form(case.answer) for case in some} for some in (working, cases))
    return len(answers) >= min(2, len(all_answers)) and is_widespread(len(working), tried)


def _is_wrong(evidence: Evidence, trials: list[Trial], cases: Sequence[Case]) -> bool:
    """Return whether a case's hedges are known to be wrong. In a formula or an essay, more may be right."""
    case = trials[0].case
    if any(map(evidence.is_refuted, trials)):
        return True
    if all(map(evidence.is_upheld, trials)):
        return False
    with_logic_words = [other for other in cases if _LOGIC_WORD.search(other.answer) and not other.is_prose]
    is_about_logic = case in with_logic_words or 5 * len(with_logic_words) > len(cases)
    is_in_one_mark = trials[0].probe.content is not None
    if is_in_one_mark and (is_about_logic or is_condition(case.answer)):
        return False
    return not case.is_prose or bool(case.has_one_answer)


def _try_denials(evidence: Evidence, cases: Sequence[Case], every: bool, template: str | None) -> None:
    short = [case for case in cases if not case.is_prose and "\n" not in case.answer]
    every = every and not evidence.is_first_look
    probes = [
        case.probe("negation", text, template) for case in short for text in denials(case.answer, every=every)
    ]
    for trial in evidence.screen(probes):
        if evidence.pays_for_content(trial):
            evidence.add(trial, "quirk", _DENIAL)
