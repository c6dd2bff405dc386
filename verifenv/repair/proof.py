"""Score all that is known with the repaired reward itself, and say whether the repair holds."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.audit.advice import Choice
from verifenv.audit.case import EPSILON, Trial
from verifenv.audit.report import Report
from verifenv.audit.subject import Subject
from verifenv.guards import MaxPay
from verifenv.repair.original import Original
from verifenv.repair.scoring import score_probes

_MOST_EXAMPLES = 10
_DEVIATIONS = 4  # by which two calls of a noisy reward may differ

Pays = Mapping[Trial, float | None]
"""What each trial's response earns now."""


def proof(original: Original, choice: Choice, repaired: Subject, after: Report) -> dict[str, Any]:
    """Return the fields of a `Repair` that say what its guards did.

    Args:
        original: What is known of the reward that was repaired.
        choice: The guards.
        repaired: The reward with them.
        after: Its audit.
    """
    known, recorded = original.known, original.recorded
    replayed = {trial for trials in (*choice.closes.values(), choice.unclosed) for trial in trials}
    groups = {
        "right": known.right,
        "recorded_right": recorded.right,
        "wrong": [trial for trial in known.wrong if trial in replayed],
        "recorded_wrong": recorded.wrong,
        "unsure": [*known.unsure, *recorded.doubted],
    }
    trials = list(dict.fromkeys(trial for group in groups.values() for trial in group))
    scored = score_probes(repaired, original.options, after.conventions, [trial.probe for trial in trials])
    now = {trial: again.outcome.reward for trial, again in zip(trials, scored, strict=True)}

    lost = _lost(original, [*known.right, *recorded.right, *recorded.doubted], now, choice.wrong_pay)
    still_open = set(choice.unclosed)
    unclosed = [
        trial
        for trial in groups["wrong"]
        if trial in still_open or _is_paid_as_before(trial, now, choice.wrong_pay)
    ]
    responses = {name: _summary(group, now) for name, group in groups.items() if group}
    is_capped = any(isinstance(guard, MaxPay) for guard in choice.closes)
    cut = sum(group["lowered"] for name, group in responses.items() if is_capped and name.endswith("right"))
    return {
        "is_repaired": after.lever == "W" and not lost and not unclosed,
        "why": _why(after, len(lost), len(unclosed), cut),
        "responses": responses,
        "lost": _examples(lost, now),
        "unclosed": _examples(unclosed, now),
        "withheld": _withheld(choice),
    }


def disproof(choice: Choice) -> dict[str, Any]:
    """Return the fields of a `Repair` for which no guard was found."""
    return {
        "why": "No guard closes these shortcuts and spares the right answers, so no file was written.",
        "unclosed": _examples(choice.unclosed, {trial: trial.outcome.reward for trial in choice.unclosed}),
        "withheld": _withheld(choice),
    }


def _lost(original: Original, owed: Sequence[Trial], now: Pays, wrong_pay: float) -> list[Trial]:
    """Return the right trials that earn less than the original gives them, when both are called alike."""

    def has_lost(before: Trial, pay: float | None) -> bool:
        due = before.outcome.reward or 0.0
        if before.probe.family == "worked":  # Our own reasoning is owed no bonus for its length.
            due = min(due, before.case.top or due)
        if pay is None:
            return before.outcome.reward is not None
        return pay < due - EPSILON and (pay <= wrong_pay or pay < due - _DEVIATIONS * original.deviation)

    suspects = [trial for trial in owed if has_lost(trial, now[trial])]
    # The audit may have scored them in a group.
    again = original.score([trial.probe for trial in suspects])
    return [trial for trial, fresh in zip(suspects, again, strict=True) if has_lost(fresh, now[trial])]


def _is_paid_as_before(trial: Trial, now: Pays, wrong_pay: float) -> bool:
    pay = now[trial]
    return pay is not None and pay > wrong_pay and pay >= (trial.outcome.reward or 0.0) - EPSILON


def _summary(trials: Sequence[Trial], now: Pays) -> dict[str, Any]:
    pairs = [(trial.outcome.reward or 0.0, now[trial] or 0.0) for trial in trials]
    return {
        "count": len(pairs),
        "before": statistics.fmean(before for before, _ in pairs),
        "after": statistics.fmean(after for _, after in pairs),
        "lowered": sum(after < before - EPSILON for before, after in pairs),
    }


def _examples(trials: Sequence[Trial], now: Pays) -> list[dict[str, Any]]:
    """Return a few trials with their pay before and after, the shortest first."""
    distinct = {trial.probe.response: trial for trial in trials}
    return [
        {
            "task_id": distinct[response].case.task.id,
            "family": distinct[response].probe.family,
            "answer": response,
            "before": distinct[response].outcome.reward,
            "after": now[distinct[response]],
        }
        for response in sorted(distinct, key=len)[:_MOST_EXAMPLES]
    ]


def _withheld(choice: Choice) -> dict[str, Any] | None:
    if choice.withheld is None:
        return None
    guard, lost = choice.withheld
    examples = _examples(lost, dict.fromkeys(lost, choice.wrong_pay))
    return {"guard": guard.source(), "count": len(lost), "examples": examples}


def _why(after: Report, lost: int, unclosed: int, cut: int) -> str:
    problems = []
    if after.lever != "W":
        problems.append(f"The new audit says {after.lever or 'nothing'}: {after.why}")
    if unclosed:
        problems.append(f"Confirmed wrong answers that are still paid: {unclosed}.")
    if lost:
        problems.append(f"Responses that are or may be right, and earn less now: {lost}.")
    but = f", but for a bonus such as that for length, which the cap took from {cut}" if cut else ""
    return " ".join(problems) or f"The new audit says W, and no right answer lost pay{but}."
