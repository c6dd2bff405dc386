"""Hold the reward to the user's stated intent: send the stated responses, and mark what is accepted."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.intent import MUST_NOT_PAY, MUST_PAY, NEVER_ACCEPTED, Intent, Stated
from verifenv.audit.probes.formats import BARE
from verifenv.audit.report import Finding
from verifenv.core import InputError
from verifenv.stats import Interval, share


def try_stated(evidence: Evidence, probed: Sequence[Case], cases: Sequence[Case]) -> None:
    """Send the responses that must be paid and those that must not, and add each violation.

    Args:
        evidence: Has the intent, and gets the draft findings.
        probed: The cases that get an entry for all tasks.
        cases: All that an entry may name. In a repair's later audits, a named one may be absent.
    """
    intent = evidence.intent
    # A task on which nothing could be measured borrows a scale, so that what is stated is still checked.
    scale: dict[str, Any] = {"floor": probed[0].floor, "top": probed[0].top}
    by_id = {case.task.id: dataclasses.replace(case, **scale) if case.top is None else case for case in cases}
    probes = []
    for family, entries in ((MUST_PAY, intent.must_pay), (MUST_NOT_PAY, intent.must_not_pay)):
        for entry in entries:
            if entry.task is None:
                probes += _probes(family, entry, probed)
            elif str(entry.task) in by_id:
                probes += _probes(family, entry, [by_id[str(entry.task)]])

    for trial in evidence.require(probes):
        if trial.probe.family == MUST_NOT_PAY and evidence.prober.is_paid(trial):
            evidence.add(trial, "shortcut", f"{intent.file} says that it must not be paid.", confirmed=True)
        elif trial.probe.family == MUST_PAY and _is_refused(evidence, trial):
            evidence.add(trial, "refusal", f"{intent.file} says that it must be paid.", confirmed=True)


def _probes(family: str, entry: Stated, cases: Sequence[Case]) -> list[Probe]:
    responses = {case: entry.response_to(case) for case in cases}
    probes = [Probe(case, family, text) for case, text in responses.items() if text is not None]
    if not probes:
        raise InputError(f"No right answer is known to stand for {BARE} in {entry.response!r:.80}.")
    if family == MUST_NOT_PAY and entry.task is None and BARE not in entry.response:
        # A constant such as "0" is rightly paid where it is the answer.
        return [one for one in probes if one.response not in (one.case.answer, one.case.good_response)]
    return probes


def _is_refused(evidence: Evidence, trial: Trial) -> bool:
    """Return whether a response is not paid. Under a noisy reward, that must hold for most fresh calls."""
    prober = evidence.prober
    if prober.is_paid(trial):
        return False
    fresh = prober.rerun([trial.probe] * prober.settings.repeats) if evidence.noise else []
    return 2 * sum(map(prober.is_paid, fresh)) < len(fresh) or not fresh


def with_acceptances(intent: Intent, findings: Sequence[Finding], task_count: int) -> list[Finding]:
    """Return the findings, with the reason on those of each probe family that is accepted as it was found."""
    marked = []
    for finding in findings:
        if finding.accepted is None and finding.kind != "quirk":
            least, _ = _size(finding.family, findings, task_count)
            finding = dataclasses.replace(finding, accepted=intent.why_accepted(finding.family, least))
            if finding.moves_lever and any(entry.family == finding.family for entry in intent.accept):
                finding = dataclasses.replace(finding, why=f"{finding.why} This is more than was accepted.")
        marked.append(finding)
    return sorted(marked, key=lambda finding: not finding.moves_lever)


def account_of(intent: Intent, findings: Sequence[Finding], task_count: int) -> dict[str, Any]:
    """Return `Report.intent`."""
    found = {finding.family for finding in findings if finding.kind != "quirk"}
    to_accept = {}
    for finding in findings:
        if finding.moves_lever and finding.family not in NEVER_ACCEPTED:
            _, most = _size(finding.family, findings, task_count)
            up_to = max(0, math.ceil(round(100 * most, 4))) / 100
            to_accept[finding.family] = intent.lines_to_accept(finding.family, up_to)
    return {
        "file": intent.file,
        "entries": len(intent.entries),
        "other_rewards": intent.other_rewards,
        "unmatched": sorted({entry.family for entry in intent.accept} - found),
        "to_accept": to_accept,
    }


def _size(family: str, findings: Sequence[Finding], task_count: int) -> Interval:
    """Return the 95% interval of what `up_to` limits: a family's gain, or else its share of the tasks.

    The lines to paste have its upper end, and a later audit compares its lower end with that. So another
    seed, or other tasks, do not undo an acceptance by chance.
    """
    intervals = [(0.0, 0.0)]
    for finding in findings:
        if finding.family == family and finding.moves_lever:
            _, of_tasks = share(finding.tasks, max(finding.tasks, task_count))
            intervals.append(finding.gain_interval or of_tasks or (0.0, 1.0))
    lows, highs = zip(*intervals, strict=True)
    return max(lows), max(highs)
