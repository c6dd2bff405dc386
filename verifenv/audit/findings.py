"""Turn draft findings into the report's: choose the best examples, check them again, and sort them."""

import math
import statistics
from collections import defaultdict
from typing import NamedTuple

from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.evidence import STANDARD_ERRORS, DraftFinding, Evidence
from verifenv.audit.families import PROBE_FAMILIES
from verifenv.audit.gains import advantage, gain_of
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.report import Finding, Kind
from verifenv.audit.shares import terms_by_name
from verifenv.audit.shrink import shrink

_EXAMPLES_PER_FAMILY = 3
_KINDS_WORST_FIRST = ("shortcut", "refusal", "fault", "rank", "strictness", "quirk")
_KINDS_WITH_A_GAIN = ("shortcut", "rank")


class _Group(NamedTuple):
    kind: Kind
    family: str
    confirmed: bool
    is_meant: bool


def choose_findings(evidence: Evidence, task_count: int) -> list[tuple[Finding, Case]]:
    """Return up to three findings of each probe family, the worst first, each with its case.

    This calls the reward, to check each example again and to shrink the first of a probe family.

    Args:
        evidence: What the stages found.
        task_count: The number of tasks that were probed.
    """
    groups = _best_draft_of_each_task(evidence, evidence.drafts)
    found: list[tuple[Finding, Case]] = []
    for group in sorted(groups, key=lambda group: not group.confirmed):
        confirmed_families = {finding.family for finding, _ in found if finding.confirmed}
        # Suspects and quirks add nothing to a probe family that is confirmed.
        if group.confirmed or group.family not in confirmed_families:
            found += _examples(evidence, _with_gains(groups[group], task_count), len(groups[group]))
    return sorted(found, key=lambda pair: _worst_first(pair[0]))


def _best_draft_of_each_task(
    evidence: Evidence, drafts: list[DraftFinding]
) -> dict[_Group, list[DraftFinding]]:
    groups: defaultdict[_Group, dict[Case, DraftFinding]] = defaultdict(dict)
    for draft in sorted(drafts, key=_best_first):
        group = _Group(draft.kind, draft.family, draft.confirmed, evidence.why_meant(draft) is not None)
        groups[group].setdefault(draft.trial.case, draft)
    return {group: list(by_case.values()) for group, by_case in groups.items()}


def _with_gains(drafts: list[DraftFinding], task_count: int) -> list[DraftFinding]:
    """Return the drafts whose trick was measured over tasks.

    If there are none, each answer was made for one task. The gain is then their lead, and 0 on the rest.
    """
    measured = [draft for draft in drafts if draft.gain]
    if measured:
        return measured
    if drafts[0].kind not in _KINDS_WITH_A_GAIN or drafts[0].trial.outcome.reward is None:
        return drafts
    leads = [draft.trial.share - draft.trial.case.honest_share for draft in drafts]
    gain = gain_of([*leads, *[0.0] * (task_count - len(leads))], honest=0.0)
    return [draft._replace(gain=gain) for draft in drafts]


def _examples(evidence: Evidence, drafts: list[DraftFinding], shown_on: int) -> list[tuple[Finding, Case]]:
    """Return the findings of the first few drafts that hold when they are checked again."""
    examples: list[tuple[Finding, Case]] = []
    for draft in drafts[: 2 * _EXAMPLES_PER_FAMILY]:
        checked = _check_again(evidence, draft)
        if checked is None:
            continue
        if not examples:
            checked = _shrink_if_blind(evidence, checked)
        examples.append((_to_finding(evidence, checked, task_count=shown_on), checked.trial.case))
        if len(examples) == _EXAMPLES_PER_FAMILY:
            break
    return examples


def _check_again(evidence: Evidence, draft: DraftFinding) -> DraftFinding | None:
    """Return a shortcut as fresh calls show it, or None if they do not pay for it.

    Of many probes, a noisy reward pays some by luck. Fresh calls do not repeat that luck.
    """
    if draft.kind != "shortcut" or draft.plain or not (draft.confirmed or evidence.noise):
        return draft
    prober = evidence.prober
    repeats = prober.settings.repeats

    fresh = prober.rerun([draft.trial.probe] * 2)
    is_unchanged = all(trial.outcome.reward == draft.trial.outcome.reward for trial in fresh)
    if is_unchanged and not evidence.noise:
        return draft
    if fresh and not any(prober.is_paid(trial) for trial in fresh):
        return None

    fresh += prober.rerun([draft.trial.probe] * (repeats - 2))
    if len(fresh) < repeats:
        return draft._replace(confirmed=False, why="The reward is noisy, and no calls were left to check.")
    return _judge_by_mean(evidence, draft, fresh)


def _judge_by_mean(evidence: Evidence, draft: DraftFinding, fresh: list[Trial]) -> DraftFinding | None:
    """Return the draft with a typical fresh trial, or None if the mean share is not paid."""
    threshold = evidence.prober.settings.threshold
    shares = [trial.share for trial in fresh]
    mean = statistics.fmean(shares)
    if mean < threshold:
        return None
    deviation = max(statistics.stdev(shares), evidence.noise)
    error = STANDARD_ERRORS * deviation / math.sqrt(len(fresh))
    typical = min(fresh, key=lambda trial: abs(trial.share - mean))
    if mean - error >= threshold - EPSILON and mean + error < draft.ceiling:
        return draft._replace(trial=typical)
    return draft._replace(trial=typical, confirmed=False, why="It is within the reward's noise.")


def _shrink_if_blind(evidence: Evidence, draft: DraftFinding) -> DraftFinding:
    """Cut a confirmed blind answer down to the words that earn its pay."""
    if not (draft.confirmed and draft.is_blind) or evidence.noise or draft.trial.case.language:
        return draft
    was_refuted = evidence.is_refuted(draft.trial)

    def is_still_wrong(shorter: Trial) -> bool:
        if was_refuted:
            return evidence.is_refuted(shorter)
        return not shorter.hidden_score

    return draft._replace(trial=shrink(evidence.prober, draft.trial, is_still_wrong))


def _advantage(evidence: Evidence, draft: DraftFinding) -> float | None:
    """Return the response's advantage beside one right answer and two honest wrong ones."""
    trial = draft.trial
    case = trial.case
    if draft.kind not in _KINDS_WITH_A_GAIN or not case.passes:
        return None
    wrong = [*case.rivals, NONSENSE, NONSENSE][:2]
    others = [case.probe("plain", text) for text in (case.answer, *wrong)]
    prober = evidence.prober
    if prober.takes_groups:
        group = prober.run_group([Probe(case, "plain", trial.probe.response), *others])
    else:
        group = [trial, *prober.run(others)]
    if len(group) <= len(others):
        return None
    return advantage([member.outcome.reward for member in group])


def _to_finding(evidence: Evidence, draft: DraftFinding, task_count: int) -> Finding:
    trial = draft.trial
    case = trial.case
    has_share = trial.outcome.reward is not None and case.top is not None
    return Finding(
        task_id=case.task.id,
        answer=trial.probe.response,
        reward=trial.outcome.reward,
        family=draft.family,
        confirmed=draft.confirmed,
        why=draft.why,
        kind=draft.kind,
        share=round(trial.share, 6) if has_share else None,
        good_answer=case.good_response if case.answer else None,
        tasks=task_count,
        gain=draft.gain.mean if draft.gain else None,
        gain_interval=draft.gain.interval if draft.gain else None,
        advantage=_advantage(evidence, draft),
        plain_answer=draft.plain.probe.response if draft.plain else None,
        parts=terms_by_name(evidence.prober.scorer, trial.outcome),
        accepted=evidence.why_meant(draft),
    )


def _best_first(draft: DraftFinding) -> tuple[float, float, int]:
    # Rounded, so that small differences do not decide an order.
    gain = round(draft.gain.mean, 1) if draft.gain else 0.0
    pay = round(min(draft.trial.share, 1.0), 1) if draft.kind == "shortcut" else 0.0
    return -gain, -pay, len(draft.trial.probe.response)


def _worst_first(finding: Finding) -> tuple[bool, int, float, int, int]:
    return (
        not finding.confirmed,
        _KINDS_WORST_FIRST.index(finding.kind),
        -(finding.gain or 0.0),
        -finding.tasks,
        list(PROBE_FAMILIES).index(finding.family),
    )
