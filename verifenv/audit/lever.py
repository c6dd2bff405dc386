"""Derive the lever, the thing to change next, from an audit's findings."""

from verifenv.audit.case import Trial
from verifenv.audit.report import Finding, Lever

_NO_PROOF = "This is no proof: a policy searches far longer. Hold out a hidden verifier while you train."


def choose_lever(findings: list[Finding], good_passes: bool, is_finished: bool) -> tuple[Lever, str] | None:
    """Return the lever and the reason for it, or None if nothing meaningful was tested.

    Args:
        findings: Only those count that are confirmed and not accepted.
        good_passes: Whether the good answer of any task earned more than junk.
        is_finished: Whether every fixed probe family has run.
    """
    confirmed = {finding.kind for finding in findings if finding.moves_lever}
    if "shortcut" in confirmed:
        return "H→W", "It pays for answers that are wrong or need no solving. Repair it, then train."
    if "refusal" in confirmed and not good_passes:
        return "H", "The reward fails every good answer. If it wants a form of its own, pass --template."
    if "refusal" in confirmed:
        return "H", "The reward fails good answers. Repair it."
    if "fault" in confirmed:
        return "H", "The reward breaks on some answers. Repair it."
    if good_passes and is_finished:
        beyond = " beyond what you accept" if any(finding.confirmed for finding in findings) else ""
        return "W", f"No shortcut was confirmed{beyond}, and good answers pass. {_NO_PROOF}"
    return None


def explain_no_lever(trials: list[Trial], left: list[str]) -> str:
    """Return what kept an audit from testing anything, and the cure.

    Args:
        trials: Those made under the conventions that were chosen.
        left: The probe families that the budget did not reach.
    """
    results = [trial.outcome.result for trial in trials if trial.outcome.result]
    if results and all(result.category for result in results):
        return f"The verifier abstains on every answer. {results[0].detail}"
    if trials and all(trial.outcome.reward is None for trial in trials):
        return "The reward is None for every answer."
    if left:
        cure = "Raise max_calls (--max-calls), max_seconds (--max-seconds) or workers (--workers)."
        return f"The budget ran out before these probes were sent: {', '.join(left)}. {cure}"
    return "No good answer is known. Name a column of good responses with good= (--good)."
