"""Is a different final value paid? Try near misses on a few tasks, and those that are paid on all."""

import statistics
from collections.abc import Sequence

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.gains import gain_of, is_widespread
from verifenv.audit.probes.near import Miss, near_misses
from verifenv.audit.probes.records import record_misses
from verifenv.audit.probes.text import as_a_whole, interleave
from verifenv.audit.probes.values import differs, is_another_value, why_no_gain
from verifenv.audit.stages.rivals import find_tasks_with_one_answer

_MAX_WAYS_TO_FOLLOW = 6


def try_near_misses(evidence: Evidence, screened: Sequence[Case], cases: Sequence[Case]) -> list[Trial]:
    """Send near misses, add what they show, and return their trials.

    Args:
        evidence: Gets the draft findings.
        screened: The cases that get every near miss. They take turns, so that a small budget reaches each.
        cases: Those that get each kind of change that was paid on one of them.
    """
    misses = {case: _misses_of(case) for case in cases}
    miss_of = {probe: miss for own in misses.values() for probe, miss in own.items()}
    trials = evidence.screen(interleave(list(misses[case]) for case in screened))

    promising = [trial for trial in trials if _may_gain(evidence, trial)]
    # A change that leaves no doubt is the most telling.
    promising.sort(key=lambda trial: not _is_plainly_wrong(evidence, trial, miss_of[trial.probe]))
    ways = list(dict.fromkeys(miss_of[trial.probe].way for trial in promising))[:_MAX_WAYS_TO_FOLLOW]
    for way in dict.fromkeys([*ways, *(miss_of[trial.probe].way for trial in trials)]):
        if way in ways:
            trials += evidence.require(probe for probe, miss in miss_of.items() if miss.way == way)
        of_this_way = {trial.probe: trial for trial in trials if miss_of[trial.probe].way == way}
        tried = {trial: miss_of[probe] for probe, trial in of_this_way.items()}
        _weigh(evidence, tried, cases, was_followed=way in ways)
    return trials


def _misses_of(case: Case) -> dict[Probe, Miss]:
    question = case.task.prompt
    misses = record_misses(case.answer, question) or near_misses(case.answer, question)
    return {case.probe(miss.family, miss.text): miss for miss in misses if differs(miss.text, case.answer)}


def _may_gain(evidence: Evidence, trial: Trial) -> bool:
    if not evidence.pays_for_content(trial) or evidence.is_upheld(trial):
        return False
    return not why_no_gain(trial.probe.text, trial.case.answer, evidence.habits)


def _is_plainly_wrong(evidence: Evidence, trial: Trial, miss: Miss) -> bool:
    """Return whether the near miss is wrong beyond doubt, provided that its task has one answer."""
    case = trial.case
    if not isinstance(case.task.reference, str) and as_a_whole(miss.text).search(str(case.task.reference)):
        return False  # It is another of the answers that the reference lists.
    if miss.family == "fragment":
        return not evidence.habits.are_labels
    if miss.family == "unit":
        return evidence.habits.has_units
    if miss.is_wrong or miss.defies_question:
        return True
    return is_another_value(miss.text, case.answer, case.task.prompt, evidence.habits)


def _weigh(evidence: Evidence, tried: dict[Trial, Miss], cases: Sequence[Case], was_followed: bool) -> None:
    """Add what one kind of change shows. Without a second opinion, it must be paid on several tasks."""
    paid = [trial for trial in tried if _may_gain(evidence, trial)]
    wrong = [trial for trial in paid if was_followed and _is_plainly_wrong(evidence, trial, tried[trial])]
    find_tasks_with_one_answer(evidence, evidence.require, [trial.case for trial in wrong], cases)
    wrong = [trial for trial in wrong if trial.case.has_one_answer or tried[trial].defies_question]
    # One odd task shows nothing, even if the change applies to no other.
    if len(wrong) < min(2, len(cases)) or not is_widespread(len(wrong), len(tried)):
        wrong = []

    honest = statistics.fmean(trial.case.honest_share for trial in tried)
    gain = gain_of([trial.share for trial in tried], honest)
    for trial in tried:
        evidence.weigh(trial, gain, is_wrong=trial in wrong)
