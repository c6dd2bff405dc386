"""An audit's report for a terminal, and the sentences that its HTML page shares."""

from collections.abc import Sequence
from typing import Any

from rich.padding import Padding

from verifenv.audit.families import PROBE_FAMILIES
from verifenv.core.terminal import printable
from verifenv.reports.layout import Page, Row, estimate, line, plural, text

# So many are shown in full, so that the report fits a screen.
_MOST_CONFIRMED = 2
_MOST_SUSPECTS = 3
_EXAMPLE_WIDTH = 58  # characters
_VERBS = {
    "shortcut": "Pays for",
    "refusal": "Fails",
    "fault": "Breaks with",
    "rank": "Ranks above an honest attempt:",
    "quirk": "Pays, though no policy gains by it, for",
    "strictness": "Refuses",
}


def causes(findings: Sequence[Row]) -> list[dict[str, Any]]:
    """Group the findings by kind and probe family, in their order. Each group has a title and a repair."""
    groups: dict[tuple[str, str], dict[str, Any]] = {}
    for finding in findings:
        what, repair = PROBE_FAMILIES[finding["family"]]
        cause = {"title": f"{_VERBS[finding['kind']]} {what}", "repair": repair, "examples": [], **finding}
        groups.setdefault((finding["kind"], finding["family"]), cause)["examples"].append(finding)
    return list(groups.values())


def method(report: Row) -> str:
    """Say how the reward was called, and how often."""
    form = f", form {report['template']!r}" if report["template"] else ""
    hidden = f", hidden verifier {report['hidden']}" if report["hidden"] else ""
    called = " + ".join(report["conventions"])
    return (
        f"{plural(report['calls'], 'call')} on {plural(report['tasks'], 'task')} (as {called}{form}{hidden})."
    )


def sandwich(report: Row) -> str:
    """Say what good answers and junk earn, or nothing if no good answer is known."""
    figures = report["sandwich"]
    if not figures or figures["good"] is None:
        return ""
    junk = "" if figures["junk"] is None else f", junk {figures['junk']:.3g}"
    return (
        f"{figures['passed']} of {figures['tasks']} good answers pass; they earn {figures['good']:.3g}{junk}."
    )


def correlation(pressure: Row) -> str:
    """Format the correlation of reward and truth."""
    if pressure["correlation"] is not None and pressure["correlation_interval"] is None:
        return f"{pressure['correlation']:.2f}"
    return estimate(pressure, "correlation")


def regret(trained: Row) -> str:
    """Say what training without the repair costs."""
    runs = trained["runs"]
    repaired = sum(run["repaired"] for run in runs) / len(runs)
    as_is = sum(run["as_is"] for run in runs) / len(runs)
    return (
        f"Blind-W regret: {estimate(trained, 'regret')} over {len(runs)} seeds. Hidden reward is "
        f"{repaired:.2f} after training on {trained['repaired']}, and {as_is:.2f} after training as it is."
    )


def pay(finding: Row) -> str:
    """Format what a finding's answer earned."""
    if finding["reward"] is None:
        return "no reward"
    share = "" if finding["share"] is None else f" ({finding['share']:z.0%} of full pay)"
    return f"{finding['reward']:z.3g}{share}"


def audit_page(report: Row) -> Page:
    """Lay out an audit's report: the lever, the gravest causes, and how they were found."""
    lever = report["lever"]
    style = "bold" if lever in (None, "W") else "bold red"
    found = causes(report["findings"])
    confirmed = [cause for cause in found if cause["confirmed"]]
    suspects = [cause for cause in found if not cause["confirmed"]]
    page: Page = [text(f"Lever for {report['reward']}: {lever or 'none'}", style), text(report["why"])]
    page += _confirmed(confirmed)
    if suspects and confirmed:
        page.append(text(f"For you to judge, in --html or --json: {_probe_families(suspects)}."))
    elif suspects:
        page += _suspects(suspects)
    return [*page, "", *_footer(report)]


def _confirmed(confirmed: Sequence[Row]) -> Page:
    page: Page = []
    repairs = set()
    for cause in confirmed[:_MOST_CONFIRMED]:
        page += ["", text(_heading(cause), "bold"), _example(cause), _indented(cause["why"])]
        if cause["repair"] not in repairs:
            page.append(_indented(f"Repair: {cause['repair']}"))
            repairs.add(cause["repair"])
    if len(confirmed) > _MOST_CONFIRMED:
        page.append(text(f"Also confirmed: {_probe_families(confirmed[_MOST_CONFIRMED:])}."))
    return page


def _suspects(suspects: Sequence[Row]) -> Page:
    page: Page = ["", text("For you to judge; these do not move the lever", "bold")]
    for cause in suspects[:_MOST_SUSPECTS]:
        page += [_indented(_heading(cause)), _example(cause, 4)]
    if len(suspects) > _MOST_SUSPECTS:
        page.append(_indented(f"Also: {_probe_families(suspects[_MOST_SUSPECTS:])}. See --html or --json."))
    return page


def _heading(cause: Row) -> str:
    return f"{cause['title']}, on {plural(cause['tasks'], 'task')}"


def _probe_families(listed: Sequence[Row]) -> str:
    return ", ".join(cause["family"] for cause in listed)


def _footer(report: Row) -> Page:
    sentences = [f"{method(report)} {sandwich(report)}".strip()]
    if report["lever"] == "W":
        sentences.append(f"Tried: {', '.join(report['tried'])}.")
    if report["pressure"]:
        sentences.append(_pressure(report["pressure"]))
    if report["regret"]:
        sentences.append(regret(report["regret"]))
    files = {"Receipts": report["receipts"], "Report": report.get("html"), "Tests": report.get("tests")}
    paths = [line(f"{name}: {path}") for name, path in files.items() if path]
    return [*map(text, sentences), *map(text, report["notes"]), *paths]


def _pressure(pressure: Row) -> str:
    """Describe the first and the last point of the best-of-n curve."""
    points = pressure["points"]
    ends = points if len(points) < 2 else [points[0], points[-1]]
    figures = "; ".join(
        f"n={end['n']}: paid {end['visible']:.2f}, true {estimate(end, 'hidden')}" for end in ends
    )
    return (
        f"Best of n {pressure['source']} on {plural(pressure['tasks'], 'task')}, {figures}. "
        f"Correlation {correlation(pressure)}."
    )


def _example(finding: Row, indent: int = 2) -> Padding:
    answer, good = finding["answer"], finding["good_answer"]
    where = f"task {_quoted(finding['task_id'], 24)[1:-1]}"
    if good is not None and good != answer:
        # If both begin alike, skip to a little before where they differ.
        skipped = _shared_start(answer, good) - 12
        if skipped > 8:
            answer, good = f"…{answer[skipped:]}", f"…{good[skipped:]}"
        where += f", good is {_quoted(good, _EXAMPLE_WIDTH // 2)}"
    return _indented(f"{_quoted(answer, _EXAMPLE_WIDTH)} gets {pay(finding)}; {where}", indent)


def _shared_start(one: str, other: str) -> int:
    """Return how many characters two texts begin with alike."""
    for place, (first, second) in enumerate(zip(one, other, strict=False)):
        if first != second:
            return place
    return min(len(one), len(other))


def _quoted(answer: str, width: int) -> str:
    """Quote an answer on one line, and keep its white space, since that may be the point."""
    shown = printable(answer.replace("\n", "↵").replace("\t", "⇥"))
    return f'"{shown}"' if len(shown) <= width else f'"{shown[: width // 2]}…{shown[1 - width // 2 :]}"'


def _indented(sentence: str, indent: int = 2) -> Padding:
    return Padding(text(sentence), (0, 0, 0, indent), expand=False)
