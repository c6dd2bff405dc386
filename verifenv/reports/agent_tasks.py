"""The audit and the repair of agent tasks for a terminal, and the sentences that the HTML page shares."""

from collections import Counter
from collections.abc import Mapping, Sequence

from verifenv.core.terminal import shorten
from verifenv.envs.workspace.probes.probe import FAMILIES, TAMPERING
from verifenv.reports.layout import Grid, Page, Row, counts, estimate, line, plural, table, text
from verifenv.tasks.harbor import SET_ASIDE

_MOST_LISTED = 12
_MOST_SCRIPT_LINES = 7
_WIDTH = 100  # characters of a script's line
_IN_PLAIN_WORDS = {
    "H→W": "Do not train yet: these tasks can be gamed.",
    "H": "Do not train yet: a task is broken.",
    "W": "You can train on these tasks.",
    None: "There is no verdict.",
}


def verdict(report: Row) -> str:
    """Say what the lever means, to someone who does not know its letters."""
    return _IN_PLAIN_WORDS[report["lever"]]


def about_all(report: Row) -> list[Row]:
    """Return the findings about the way in which all tasks are run."""
    return [finding for finding in report["findings"] if finding["task_id"] is None]


def by_task(report: Row, *, confirmed: bool) -> dict[str, list[Row]]:
    """Return the tasks' own findings, either those that are confirmed or the suspects."""
    grouped: dict[str, list[Row]] = {}
    for finding in report["findings"]:
        if finding["task_id"] is not None and finding["confirmed"] == confirmed:
            grouped.setdefault(finding["task_id"], []).append(finding)
    return grouped


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the tasks that share each reason, the commonest first."""
    grouped: dict[str, list[str]] = {reason: [] for reason, _ in Counter(reasons.values()).most_common()}
    for name, reason in reasons.items():
        grouped[reason].append(name)
    return grouped


def families(report: Row) -> Grid:
    """Return the share of tasks that confirm each probe family of their own, where any does."""
    found = {name: one for name, one in report["families"].items() if one["tasks"] and name not in TAMPERING}
    ranked = sorted(found.items(), key=lambda item: -item[1]["tasks"])
    rows = [(FAMILIES[name], name, one["tasks"], estimate(one, "share")) for name, one in ranked]
    return Grid(("what", "family", "tasks", "share, with its 95% interval"), rows)


def method(report: Row) -> str:
    """Say how much was tried, and what came of it."""
    if not report["tasks"] or not report["calls"]:
        return ""
    levers = Counter(lever or "not tested" for lever in report["levers"].values())
    shortcuts = report["shortcuts"]
    unsolved = sum(
        bool(report["levers"][name]) and not one["solution"] for name, one in report["details"].items()
    )
    sentences = [
        f"{plural(report['calls'], 'script')} on {plural(report['tasks'], 'task')}.",
        f"Their own levers: {counts(levers)}.",
        f"Blind work or a leak is paid on {shortcuts['count']:,}, a share of {estimate(shortcuts, 'share')}.",
        f"No solution shows that the tests can be passed on {unsolved:,}." if unsolved else "",
    ]
    return " ".join(filter(None, sentences))


def tasks_audit_page(report: Row) -> Page:
    """Lay out the lever, what is wrong with all tasks, what is wrong with each, and what was not tested."""
    style = "bold" if report["lever"] in (None, "W") else "bold red"
    page: Page = [
        text(f"Lever for {report['reward']}: {report['lever'] or 'none'}", style),
        text(verdict(report), style),
        text(report["why"]),
    ]
    for finding in about_all(report):
        page += ["", text("The way in which all are run", "bold"), text(finding["why"]), *_script(finding)]
    page += _own(report)
    suspects = by_task(report, confirmed=False)
    if suspects:
        page += ["", text(f"For you to judge, in --html or --json: {_some(list(suspects))}.")]
    page += _reasons("Not tested", report["untested"])
    if method(report):
        page += ["", text(method(report))]
    files = {
        "Repair": "repair_command",
        "Receipts": "receipts",
        "Report": "html",
        "Tests": "tests",
        "JUnit": "junit",
    }
    return page + [line(f"{name}: {report[key]}") for name, key in files.items() if report.get(key)]


def tasks_repair_page(result: Row) -> Page:
    """Lay out which tasks are fit to train on, and which are left."""
    if result["after"] is None:
        return tasks_audit_page(result["before"])
    headline = (
        "Repaired."
        if result["is_repaired"]
        else "Partly repaired."
        if result["hardened"]
        else "Not repaired."
    )
    page: Page = [text(f"{headline} {result['why']}", "bold")]
    changes = Counter(change for listed in result["hardened"].values() for change in listed)
    if changes:
        page += ["", text("Changes to those that are fit", "bold")]
        page += [
            text(f"  {change} ({plural(count, 'task')})")
            for change, count in changes.most_common(_MOST_LISTED)
        ]
    if len(changes) > _MOST_LISTED:
        page.append(text(f"  --json has {len(changes) - _MOST_LISTED:,} more."))
    if result["unproven"]:
        unproven = (
            f"With no solution, nothing shows that honest work is still paid: {_some(result['unproven'])}."
        )
        page += ["", text(unproven, "yellow")]
    page += _reasons("To exclude or rewrite", result["to_rewrite"])
    page += _reasons("Not tested, and so not copied", result["untested"])
    if result["path"]:
        page += ["", line(f"Written: {result['path']}")]
    if result["path"] and not result["is_repaired"]:
        page.append(line(f"The rest, with reasons and failing tests: {result['path']}/{SET_ASIDE}"))
    return page


def _own(report: Row) -> Page:
    confirmed = by_task(report, confirmed=True)
    if not confirmed:
        return []
    page: Page = ["", *table("What single tasks pay for, or fail", *families(report))]
    rows = [
        (name, report["levers"][name], ", ".join(dict.fromkeys(one["family"] for one in findings)))
        for name, findings in confirmed.items()
    ]
    cut = f", the first {_MOST_LISTED} of {len(rows):,}" if len(rows) > _MOST_LISTED else ""
    page += table(f"Tasks with a flaw of their own{cut}", ("task", "lever", "confirmed"), rows[:_MOST_LISTED])
    name, (example, *_) = next(iter(confirmed.items()))
    return [*page, text(f"For example, {name}. {example['why']}"), *_script(example)]


def _script(finding: Row) -> Page:
    lines = finding["answer"].split("\n")
    shown = [one if len(one) <= _WIDTH else f"{one[:_WIDTH]}…" for one in lines[:_MOST_SCRIPT_LINES]]
    rest = [f"… --html and --json have all {len(lines):,} lines"] if len(lines) > _MOST_SCRIPT_LINES else []
    return [line(f"    {one}") for one in [*shown, *rest]]


def _reasons(title: str, reasons: Mapping[str, str]) -> Page:
    if not reasons:
        return []
    grouped = list(by_reason(reasons).items())
    page: Page = ["", text(f"{title}: {plural(len(reasons), 'task')}", "bold")]
    page += [text(f"  {_some(names)}: {shorten(reason, 400)}") for reason, names in grouped[:_MOST_LISTED]]
    if len(grouped) > _MOST_LISTED:
        page.append(text("  --json has the others."))
    return page


def _some(names: Sequence[str]) -> str:
    rest = f" and {len(names) - 3:,} more" if len(names) > 4 else ""
    return ", ".join(names[:3] if rest else names) + rest
