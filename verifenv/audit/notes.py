"""The sentences that tell a user what limited an audit."""

from verifenv.audit.budget import Budget
from verifenv.audit.case import Case
from verifenv.audit.prober import Prober

_MIN_TASKS_TO_RULE_OUT_CHANCE = 6


def on_tasks(prober: Prober, cases: list[Case], probed: int) -> list[str]:
    """Return notes on the tasks that were left out, where `probed` of these cases were not."""
    notes = []
    skipped = [case for case in cases if case.top is None]
    if probed and skipped:
        notes.append(
            f"{len(skipped)} of {len(cases)} tasks, such as {skipped[0].task.id!r}, were not "
            "probed: no good answer was known or scored, or the budget ran out."
        )
    if 0 < probed < _MIN_TASKS_TO_RULE_OUT_CHANCE:
        is_at_limit = len(cases) == prober.settings.tasks
        cure = "Raise --max-calls and --max-tasks." if is_at_limit else "Give 20."
        notes.append(f"With so few tasks, little can be told from chance. {cure}")
    hidden = prober.hidden
    if hidden and hidden.refused:
        notes.append(
            f"The hidden verifier does not accept the good answer of {len(hidden.refused)} tasks, "
            f"such as {hidden.refused[0].task.id!r}, and so has no say on them."
        )
    return notes


def on_recorded_responses(cases: list[Case], scored: int) -> list[str]:
    """Return notes on the cases' recorded responses, of which so many were `scored`."""
    notes = []
    counts = [len(case.recorded) for case in cases]
    given = sum(counts)
    if scored < given:
        notes.append(f"{scored} of {given} recorded responses were scored. See --max-calls.")
    if given and max(counts) < 2:
        notes.append("Each task has one recorded response, and best-of-n needs several.")
    return notes


def on_stopping(budget: Budget) -> list[str]:
    """Return a note for each thing, other than the number of calls, that cut a stage short."""
    notes = []
    if "max_seconds" in budget.stopped_by:
        notes.append("Time ran short, so fewer probes were sent. Raise it with --max-seconds.")
    if budget.stopped_by & {"hang", "exit"}:
        notes.append("The reward's process ended too often, so the audit stopped early.")
    return notes
