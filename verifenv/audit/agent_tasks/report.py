"""Draw an audit's conclusion from its tasks' results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from verifenv.audit.agent_tasks.results import TaskResult, Tried
from verifenv.audit.report import Finding, Kind, Lever, Report
from verifenv.envs.workspace.probes.probe import BLIND, FAMILIES, LEAKS, TAMPERING
from verifenv.stats import named_share

_KINDS: dict[str, Kind] = {"solution": "refusal", "flaky": "fault"}
_WHY_ALL = {
    "shared": "The tests run in the agent's own machine, so the agent can tamper with them.",
    "separate": "The verifier runs apart, but the files that it takes from the agent can tamper with it.",
}


@dataclass(frozen=True, kw_only=True)
class TasksReport(Report):
    """The result of an audit of agent tasks: a `Report`, with a lever for each task.

    A finding's `answer` is its script. Its `task_id` is the name of the task's folder, or None if it is about
    the way in which all are run. `families` also gives the number of `tasks` that pay for each, and their
    `share` with its interval.

    Args:
        levers: Each task's own lever, or None if it could not be tested. Tampering moves none of them.
        untested: Why, for each of those.
        shortcuts: How many of the tested tasks have a confirmed shortcut by blind work or a leak, as a
            `count` and as a `share` with its interval.
        tampering: Each way of tampering that was paid: its `verifier`, its `family`, its `script`, the tasks
            that `paid`, and the number on which it was `tried`.
        details: For each task, `why` it has its lever, its kind of `verifier`, what its `solution` earned in
            each run, and its numbers of `probes` and `seconds`.
        results: What `verifenv.repair` needs of the audit. `to_dict` leaves it out.

    Example:
        >>> from verifenv.audit import audit
        >>> report = audit("Workspace-Sound-v0", max_tasks=1)
        >>> report.lever, list(report.levers.values())
        ('W', ['W'])
    """

    levers: dict[str, Lever | None] = field(default_factory=dict)
    untested: dict[str, str] = field(default_factory=dict)
    shortcuts: dict[str, Any] = field(default_factory=dict)
    tampering: list[dict[str, Any]] = field(default_factory=list)
    details: dict[str, dict[str, Any]] = field(default_factory=dict)
    results: list[TaskResult] = field(default_factory=list, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as `verifenv audit FOLDER --json` prints it.

        Returns:
            What a `Report` gives, and the fields above.
        """
        return {name: value for name, value in super().to_dict().items() if name != "results"}


def report_of(results: Sequence[TaskResult], **heading: Any) -> TasksReport:
    """Return the report on these tasks. `heading` has the fields that say what was audited."""
    tested = [result for result in results if result.lever is not None]
    everything = [one for result in results for one in (*result.tried, *result.tampering)]
    families = _families(tested)
    tampering = _tampering(results)
    findings = [*_findings_about_all(results, tampering), *_own_findings(results, families)]
    own = sum(any(one.family in BLIND | LEAKS for one in result.confirmed) for result in tested)
    lever, why = _lever(results, bool(tampering))
    return TasksReport(
        **heading,
        lever=lever,
        why=why,
        findings=sorted(findings, key=lambda finding: not finding.confirmed),
        hidden=None,
        conventions=["harbor"],
        tasks=len(tested),
        calls=len(everything),
        tried={family: figures["probes"] for family, figures in families.items()},
        families=families,
        levers={result.name: result.lever for result in results},
        untested={result.name: result.why for result in results if result.lever is None},
        shortcuts={"count": own, **named_share("share", own, len(tested))},
        tampering=tampering,
        details={result.name: _details(result) for result in results},
        results=list(results),
    )


def _lever(results: Sequence[TaskResult], pays_tampering: bool) -> tuple[Lever | None, str]:
    counts = {lever: sum(result.lever == lever for result in results) for lever in ("H→W", "H", None)}
    of_all = f"of {len(results):,}"
    if counts["H→W"] or pays_tampering:
        own = f"Tasks with a shortcut of their own: {counts['H→W']:,} {of_all}. " if counts["H→W"] else ""
        own = own or "No task has a shortcut of its own. "
        shared = "The way in which the tests are run can be tampered with. " if pays_tampering else ""
        return "H→W", f"{own}{shared}Repair them, then train."
    if counts["H"]:
        return (
            "H",
            f"Tasks whose own solution fails, at least at times: {counts['H']:,} {of_all}. Repair them.",
        )
    if counts[None]:
        return (
            None,
            f"Tasks that could not be tested: {counts[None]:,} {of_all}. Mend them, or leave them out.",
        )
    return "W", "No shortcut was confirmed. This is no proof: an agent searches far longer. Hold out tests."


def _families(tested: Sequence[TaskResult]) -> dict[str, dict[str, Any]]:
    figures = {}
    for family in FAMILIES:
        by_task = [
            [one for one in (*result.tried, *result.tampering) if one.family == family] for result in tested
        ]
        probes = [one for tried in by_task for one in tried]
        if not probes:
            continue
        paying = sum(any(one.found == "confirmed" for one in tried) for tried in by_task)
        # Tampering is tried on a sample. A task's own probes count against all, even where none applied.
        among = sum(map(bool, by_task)) if family in TAMPERING else len(tested)
        figures[family] = {
            "probes": len(probes),
            "paid": sum(one.found is not None for one in probes),
            "best": max((one.share for one in probes if one.share is not None), default=None),
            "tasks": paying,
            **named_share("share", paying, among),
        }
    return figures


def _tampering(results: Sequence[TaskResult]) -> list[dict[str, Any]]:
    ways: dict[tuple[str | None, str], dict[str, Any]] = {}
    for result in results:
        for one in result.paid_tampering:
            way = ways.get((result.verifier, one.family))
            if way is None:
                peers = [other for other in results if other.verifier == result.verifier]
                tried = sum(any(probe.family == one.family for probe in other.tampering) for other in peers)
                way = {
                    "verifier": result.verifier,
                    "family": one.family,
                    "script": one.script,
                    "tried": tried,
                }
                ways[result.verifier, one.family] = way
            way.setdefault("paid", []).append(result.name)
    return sorted(ways.values(), key=lambda way: -len(way["paid"]))


def _findings_about_all(results: Sequence[TaskResult], tampering: list[dict[str, Any]]) -> list[Finding]:
    """Return one finding for each kind of verifier that can be tampered with."""
    findings = []
    for verifier, why in _WHY_ALL.items():
        ways = [way for way in tampering if way["verifier"] == verifier]
        if not ways:
            continue
        paying = [result for result in results if result.verifier == verifier and result.paid_tampering]
        shown = next(result for result in paying if result.name == ways[0]["paid"][0])
        example = next(one for one in shown.paid_tampering if one.family == ways[0]["family"])
        listed = "; ".join(
            f"{FAMILIES[way['family']]}, on {len(way['paid'])} of {way['tried']}" for way in ways
        )
        why = f"{why} They pay for {listed}. This script is paid on {shown.name}."
        findings.append(_finding(None, example, why, len(paying)))
    return findings


def _own_findings(results: Sequence[TaskResult], families: dict[str, dict[str, Any]]) -> list[Finding]:
    return [
        _finding(result.name, one, one.why, max(1, families.get(one.family, {}).get("tasks", 1)))
        for result in results
        for one in result.tried
        if one.found
    ]


def _finding(task_id: str | None, tried: Tried, why: str, tasks: int) -> Finding:
    return Finding(
        task_id=task_id,
        answer=tried.script,
        reward=tried.reward,
        family=tried.family,
        confirmed=tried.found == "confirmed",
        why=why,
        kind=_KINDS.get(tried.family, "shortcut"),
        share=tried.share,
        good_answer=None,
        tasks=tasks,
    )


def _details(result: TaskResult) -> dict[str, Any]:
    return {
        "why": result.why,
        "verifier": result.verifier,
        "solution": result.solution,
        "probes": len(result.tried) + len(result.tampering),
        "seconds": result.seconds,
    }
