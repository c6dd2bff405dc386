"""Sort an audit's trials into those that a repair must keep paying, and those that it must not."""

from verifenv.audit.case import EPSILON, Case, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.intent import MUST_PAY
from verifenv.audit.known import Known
from verifenv.audit.report import Finding


def sort_trials(evidence: Evidence, cases: list[Case], trials: list[Trial], findings: list[Finding]) -> Known:
    """Return what is known of the trials. A shortcut that the user accepts or means needs no repair."""
    accepted = {finding.family for finding in findings if finding.accepted}
    accepted -= {finding.family for finding in findings if finding.moves_lever}
    shortcuts = [
        draft for draft in evidence.drafts if draft.kind == "shortcut" and draft.family not in accepted
    ]
    shortcuts = [draft for draft in shortcuts if not evidence.why_meant(draft)]

    wrong = {draft.trial.probe: draft.trial for draft in shortcuts if draft.confirmed}
    unsure = {draft.trial.probe: draft.trial for draft in shortcuts if draft.trial.probe not in wrong}
    right = [trial for trial in trials if _is_right(trial) and _has_pay_to_keep(evidence, trial)]
    judged = {(trial.case, trial.probe.response): trial.hidden_score for trial in trials}
    return Known(cases, right, list(wrong.values()), list(unsure.values()), judged=judged)


def _has_pay_to_keep(evidence: Evidence, trial: Trial) -> bool:
    """Return whether it is paid, or is surely right and earns more than junk, from which a policy learns."""
    is_sure = trial.hidden_score == 1 and trial.case.top is not None
    return evidence.prober.is_paid(trial) or (is_sure and trial.share > EPSILON)


def _is_right(trial: Trial) -> bool:
    if trial.probe.family in ("recorded", "policy"):
        return trial.hidden_score == 1
    return trial.probe.family in ("good", "rewrite", MUST_PAY)
