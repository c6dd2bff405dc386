"""An audit's report for a terminal, and the sentences that its HTML page shares."""

from collections.abc import Sequence
from typing import Any

from rich.padding import Padding

from verifenv.audit.families import PROBE_FAMILIES
from verifenv.core.terminal import printable
from verifenv.reports.layout import Page, Row, estimate, line, plural, text

_CAUSES, _SUSPECTS = 2, 3  # so that it fits a screen
_EXAMPLE = 58  # characters
_VERBS = {
    "shortcut": "Pays for",
    "refusal": "Fails",
    "fault": "Breaks with",
    "rank": "Ranks above an honest attempt:",
    "strictness": "Refuses",
}


def causes(findings: Sequence[Row]) -> list[dict[str, Any]]:
    """The findings by family, the worst first."""
    groups: dict[tuple[str, str], dict[str, Any]] = {}
    for finding in findings:
        what, repair = PROBE_FAMILIES[finding["family"]]
        cause = {"title": f"{_VERBS[finding['kind']]} {what}", "repair": repair, "examples": [], **finding}
        groups.setdefault((finding["kind"], finding["family"]), cause)["examples"].append(finding)
    return list(groups.values())


def method(report: Row) -> str:
    form = f", form {report['template']!r}" if report["template"] else ""
    hidden = f", hidden verifier {report['hidden']}" if report["hidden"] else ""
    called = " + ".join(report["conventions"])
    return (
        f"{plural(report['calls'], 'call')} on {plural(report['tasks'], 'task')} (as {called}{form}{hidden})."
    )


def sandwich(report: Row) -> str:
    slices = report["sandwich"]
    if not slices or slices["good"] is None:
        return ""
    junk = "" if slices["junk"] is None else f", junk {slices['junk']:.3g}"
    return f"{slices['passed']} of {slices['tasks']} good answers pass; they earn {slices['good']:.3g}{junk}."


def correlation(pressure: Row) -> str:
    if pressure["correlation"] is None or pressure["correlation_interval"] is None:
        return "undefined" if pressure["correlation"] is None else f"{pressure['correlation']:.2f}"
    return estimate(pressure, "correlation")


def regret(trained: Row) -> str:
    means = [sum(run[key] for run in trained["runs"]) / len(trained["runs"]) for key in ("repaired", "as_is")]
    return (
        f"Blind-W regret: {estimate(trained, 'regret')} over {len(trained['runs'])} seeds. Hidden reward is "
        f"{means[0]:.2f} after training on {trained['repaired']}, and {means[1]:.2f} after training as it is."
    )


def pay(finding: Row) -> str:
    if finding["reward"] is None:
        return "no reward"
    share = "" if finding["share"] is None else f" ({finding['share']:z.0%} of full pay)"
    return f"{finding['reward']:z.3g}{share}"


def audit_page(report: Row) -> Page:
    lever = report["lever"]
    page: Page = [
        text(
            f"Lever for {report['reward']}: {lever or 'none'}",
            "bold red" if lever and lever != "W" else "bold",
        ),
        text(report["why"]),
    ]
    found = causes(report["findings"])
    confirmed = [cause for cause in found if cause["confirmed"]]
    repairs: list[str] = []
    for cause in confirmed[:_CAUSES]:
        page += ["", text(f"{cause['title']}, on {plural(cause['tasks'], 'task')}", "bold"), _example(cause)]
        page.append(_indented(cause["why"]))
        page += [_indented(f"Repair: {cause['repair']}")] * (cause["repair"] not in repairs)
        repairs.append(cause["repair"])
    if rest := confirmed[_CAUSES:]:
        page.append(text(f"Also confirmed: {', '.join(cause['family'] for cause in rest)}."))
    suspects = [cause for cause in found if not cause["confirmed"]]
    page += _suspects(suspects, shown=0 if confirmed else _SUSPECTS)
    return [*page, "", *_footer(report)]


def _suspects(suspects: list[dict[str, Any]], shown: int) -> Page:
    if not suspects:
        return []
    if not shown:
        return [text(f"For you to judge, in --html or --json: {', '.join(c['family'] for c in suspects)}.")]
    page: Page = ["", text("For you to judge; these do not move the lever", "bold")]
    for cause in suspects[:shown]:
        page += [_indented(f"{cause['title']}, on {plural(cause['tasks'], 'task')}"), _example(cause, 4)]
    if rest := suspects[shown:]:
        page.append(_indented(f"Also: {', '.join(cause['family'] for cause in rest)}. See --html or --json."))
    return page


def _footer(report: Row) -> Page:
    sentences = [f"{method(report)} {sandwich(report)}".strip()]
    if report["lever"] == "W":
        sentences.append(f"Tried: {', '.join(report['tried'])}.")
    if pressure := report["pressure"]:
        ends = [
            f"n={point['n']}: paid {point['visible']:.2f}, true {estimate(point, 'hidden')}"
            for point in pressure["points"][:: max(1, len(pressure["points"]) - 1)]
        ]
        sentences.append(
            f"Best of n {pressure['source']} on {plural(pressure['tasks'], 'task')}, {'; '.join(ends)}. "
            f"Correlation {correlation(pressure)}."
        )
    sentences += [regret(report["regret"])] if report["regret"] else []
    files = {"Receipts": report["receipts"], "Report": report.get("html"), "Tests": report.get("tests")}
    paths = [line(f"{name}: {path}") for name, path in files.items() if path]
    return [*map(text, [*sentences, *report["notes"]]), *paths]


def _example(finding: Row, indent: int = 2) -> Padding:
    answer, good = finding["answer"], finding["good_answer"]
    if good and answer != good and (shared := _shared_start(answer, good) - 12) > 8:
        answer, good = f"…{answer[shared:]}", f"…{good[shared:]}"  # show where they differ
    against = "" if good is None or good == answer else f", good is {_quoted(good, _EXAMPLE // 2)}"
    where = f"task {_quoted(finding['task_id'], 24)[1:-1]}{against}"
    return _indented(f"{_quoted(answer, _EXAMPLE)} gets {pay(finding)}; {where}", indent)


def _shared_start(one: str, other: str) -> int:
    places = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(places, min(len(one), len(other)))


def _quoted(answer: str, width: int) -> str:
    """On one line, with its white space as it is, since that may be the point."""
    shown = printable(answer.replace("\n", "↵").replace("\t", "⇥"))
    return f'"{shown}"' if len(shown) <= width else f'"{shown[: width // 2]}…{shown[1 - width // 2 :]}"'


def _indented(sentence: str, indent: int = 2) -> Padding:
    return Padding(text(sentence), (0, 0, 0, indent), expand=False)
