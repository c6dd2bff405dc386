"""An audit's conclusion, in the words of its report."""

from collections import Counter
from collections.abc import Sequence

from verifenv.audit.agent_tasks.report import report_of
from verifenv.audit.agent_tasks.results import TaskResult
from verifenv.audit.families import PROBE_FAMILIES
from verifenv.envs.workspace.probes.probe import FAMILIES
from verifenv.receipts.format import End
from verifenv.reports import agent_tasks, audit
from verifenv.reports.layout import Row, plural
from verifenv.web.viewer.rows import Rows
from verifenv.web.viewer.source import Document

_MOST_FINDINGS = 50
_STANDINGS = ("confirmed", "accepted", "suspect", "quirk")  # in the order of `audit.Causes`
_ORDERS = {"gap": "most overpaid", "first": "first", "last": "latest"}


def of_reward(end: End | None, rows: Rows, *, has_hidden: bool) -> Document:
    """Return what the receipts of a reward's audit say."""
    judged = ["hidden", "verdict", "audit"] if has_hidden else ["verdict"]
    columns = ["probe", "family", "task", "reward", "share", *judged, "answer"]
    about = {
        "kind": "audit",
        "families": _families(rows, PROBE_FAMILIES),
        "columns": columns,
        "orders": _ORDERS,
    }
    if end is None:
        return about | _no_lever("The audit has not ended, so it has no lever yet.")
    if end.conclusion is None:
        return about | _no_lever(
            "An earlier release wrote these receipts, with no lever or findings. Audit again to see those."
        )
    try:
        return about | _concluded(end.conclusion)
    except (LookupError, TypeError, ValueError):
        return about | _no_lever("The end line's lever and findings cannot be read.")


def _concluded(report: Row) -> Document:
    findings = [
        _finding(audit.heading(cause), standing, cause)
        for standing, causes in zip(_STANDINGS, audit.causes(report), strict=True)
        for cause in causes
    ]
    return {
        "lever": report["lever"],
        "verdict": audit.verdict(report),
        "why": report["why"],
        **_first(findings),
    }


def of_tasks(results: Sequence[TaskResult], rows: Rows) -> Document:
    """Return what the ledger of an audit of agent tasks says."""
    report = report_of(results, reward="", settings={}).to_dict()
    findings = [
        _finding(
            f"{one['task_id'] or 'All tasks'}: {FAMILIES.get(one['family'], one['family'])}",
            "confirmed" if one["confirmed"] else "suspect",
            one,
        )
        for one in report["findings"]
    ]
    extent = f"That is over the ledger's {plural(len(results), 'task')}. An unfinished audit has more."
    concluded = {
        "lever": report["lever"],
        "verdict": agent_tasks.verdict(report),
        "why": f"{report['why']} {extent}",
    }
    return {
        "kind": "audit",
        **(concluded | _first(findings) if results else _no_lever("No task has been audited yet.")),
        "untested": agent_tasks.by_reason(report["untested"]),
        "families": _families(rows, FAMILIES),
        "columns": ["probe", "family", "task", "reward", "share", "finding", "answer"],
        "orders": _ORDERS,
    }


def _no_lever(why: str) -> Document:
    return {"lever": None, "verdict": None, "why": why, **_first([])}


def _first(findings: list[Document]) -> Document:
    return {"findings": findings[:_MOST_FINDINGS], "more_findings": len(findings[_MOST_FINDINGS:])}


def _finding(title: str, standing: str, finding: Row) -> Document:
    shown = {key: finding[key] for key in ("family", "why", "answer", "task_id", "accepted")}
    return shown | {"title": title, "standing": standing, "pay": audit.pay(finding)}


def _families(rows: Rows, meanings: Row) -> list[Document]:
    """Count each probe family's probes and those that were paid, the most paid first."""
    probes: Counter[str] = Counter()
    paid: Counter[str] = Counter()
    for labels, count in rows.counts().items():
        probes[labels.family] += count
        paid[labels.family] += count * (labels.outcome == "paid")
    return [
        {"family": family, "what": meanings.get(family, ""), "probes": probes[family], "paid": count}
        for family, count in paid.most_common()
    ]
