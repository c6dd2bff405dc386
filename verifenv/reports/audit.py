"""An audit's report for a terminal, and the sentences that its HTML page shares."""

import os
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

from rich.padding import Padding

from verifenv.audit.families import PROBE_FAMILIES
from verifenv.core.terminal import printable
from verifenv.reports.agent_tasks import tasks_audit_page
from verifenv.reports.layout import Page, Row, estimate, line, plural, text

# So many are shown with an example, so that the report fits a screen.
_MOST_EXAMPLES = 2
_EXAMPLE_WIDTH = 58  # characters
_IN_PLAIN_WORDS = {
    "H→W": "Do not train yet: this reward can be gamed.",
    "H": "Do not train yet: this reward is broken.",
    "W": "You can train on this reward.",
    None: "There is no verdict.",
}
_VERBS = {
    "shortcut": "Pays for",
    "refusal": "Fails",
    "fault": "Breaks with",
    "rank": "Ranks above an honest attempt:",
    "quirk": "Pays for",
    "strictness": "Refuses",
}
# The options of an audit that mean nothing to a repair.
_NOT_FOR_REPAIR = ("receipts", "resume", "dry_run", "train", "repaired", "train_steps", "train_seeds")


class Causes(NamedTuple):
    """An audit's findings, with those of one kind and probe family as one cause that has `examples`."""

    confirmed: list[Row]
    accepted: list[Row]
    suspects: list[Row]
    quirks: list[Row]


def causes(report: Row) -> Causes:
    """Group a report's findings, and keep their order."""
    found = Causes([], [], [], [])
    groups: dict[tuple[Any, ...], dict[str, Any]] = {}
    for finding in report["findings"]:
        key = finding["kind"], finding["family"], finding["confirmed"], finding["accepted"]
        if key not in groups:
            groups[key] = {**finding, "title": _title(finding), "examples": []}
            _list_for(finding, found).append(groups[key])
        groups[key]["examples"].append(finding)
    return found


def _title(finding: Row) -> str:
    family = finding["family"]
    what = PROBE_FAMILIES[family]
    name = "" if what == family else f" ({family})"
    return f"{_VERBS[finding['kind']]} {what}{name}, on {plural(finding['tasks'], 'task')}"


def _list_for(finding: Row, found: Causes) -> list[Row]:
    if finding["accepted"]:
        return found.accepted
    if finding["kind"] == "quirk":
        return found.quirks
    return found.confirmed if finding["confirmed"] else found.suspects


def verdict(report: Row) -> str:
    """Say what the lever means, to someone who does not know its letters."""
    return _IN_PLAIN_WORDS[report["lever"]]


def repair_command(rewards: Sequence[Any], options: Row, out: str = "repaired.py") -> str | None:
    """Return the command that repairs what was audited, or None if an argument cannot be written in one."""
    words = ["verifenv", "repair", *rewards]
    for name, value in options.items():
        if value is not None and name not in _NOT_FOR_REPAIR:
            values = [] if value is True else value if isinstance(value, tuple) else [value]
            words += [f"--{name.replace('_', '-')}", *values]
    if not all(isinstance(word, str | float | int | os.PathLike) and word is not False for word in words):
        return None
    return shlex.join([*map(str, words), "--out", out])


def repairs(report: Row) -> list[str]:
    """Return a sentence for each repair that worked, and one for the shortcuts that remain."""
    sentences = [f"{repair['advice']} Closes: {', '.join(repair['closes'])}." for repair in report["repairs"]]
    closed = {family for repair in report["repairs"] for family in repair["closes"]}
    shortcuts = [cause for cause in causes(report).confirmed if cause["kind"] == "shortcut"]
    remaining = [cause for cause in shortcuts if cause["family"] not in closed]
    if remaining:
        sentences.append(
            f"Nothing that was tried closes {_families(remaining)} and still pays right answers."
        )
    return sentences


def figures(finding: Row) -> str:
    """Format what a policy gains by a finding, or nothing if that was not measured."""
    measured = []
    if finding["gain"] is not None:
        measured.append(f"gain {estimate(finding, 'gain')}")
    if finding["advantage"] is not None:
        measured.append(f"advantage {finding['advantage']:+z.2f}")
    return ", ".join(measured)


def heading(cause: Row) -> str:
    """Name a cause, with its figures."""
    return ": ".join(filter(None, [cause["title"], figures(cause)]))


def parts(finding: Row) -> str:
    """Format what each function adds to a finding's reward."""
    terms = {name: "none" if term is None else f"{term:z.3g}" for name, term in finding["parts"].items()}
    return ", ".join(f"{term} from {name}" for name, term in terms.items())


def limits(report: Row) -> list[str]:
    """Say what was left untried, which intent was read, and what else limited the audit."""
    sentences = []
    if report["left"] and report["lever"]:  # Without a lever, its reason lists them.
        sentences.append(f"The budget ran out before these were tried: {', '.join(report['left'])}.")
    intent = report["intent"]
    if intent["file"]:
        others = ", ".join(intent["other_rewards"])
        rest = f"; the rest are for {others}" if others else ""
        sentences.append(f"Intent: {intent['file']}, with {intent['entries']} of its entries in force{rest}.")
    if intent["unmatched"]:
        sentences.append(f"Accepted, but not found this time: {', '.join(intent['unmatched'])}.")
    return [*sentences, *report["notes"]]


def method(report: Row) -> str:
    """Say how the reward was called, and how often."""
    form = f", form {_quoted(report['template'], _EXAMPLE_WIDTH)}" if report["template"] else ""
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
    """Lay out an audit's report: the lever, the repairs, the gravest causes, and how they were found."""
    if "levers" in report:
        return tasks_audit_page(report)
    lever = report["lever"]
    style = "bold" if lever in (None, "W") else "bold red"
    found = causes(report)
    page: Page = [
        text(f"Lever for {report['reward']}: {lever or 'none'}", style),
        text(verdict(report), style),
        text(report["why"]),
    ]
    blocks = [
        _repairs(report),
        _confirmed(found.confirmed),
        _others(found),
        _to_accept(report),
        _footer(report),
    ]
    for block in filter(None, blocks):
        page += ["", *block]
    return page


def _repairs(report: Row) -> Page:
    sentences = repairs(report)
    if not sentences:
        return []
    page: Page = [text("Repairs, as tried on this audit's probes", "bold"), *map(_indented, sentences)]
    if report["repairs"] and report.get("repair_command"):
        page.append(line(f"  {report['repair_command']}"))
    return page


def _confirmed(confirmed: Sequence[Row]) -> Page:
    page: Page = []
    for cause in confirmed[:_MOST_EXAMPLES]:
        page += [text(heading(cause), "bold"), _example(cause), _indented(cause["why"])]
    return [*page, *(text(heading(cause), "bold") for cause in confirmed[_MOST_EXAMPLES:])]


def _others(found: Causes) -> Page:
    """Lay out what moves no lever."""
    page: Page = []
    by_reason: dict[str, list[Row]] = {}
    for cause in found.accepted:
        by_reason.setdefault(cause["accepted"], []).append(cause)
    for reason, accepted in by_reason.items():
        page.append(text(f"Accepted: {_families(accepted)}. {' '.join(reason.split())}"))
    if found.quirks:
        example = _quoted(found.quirks[0]["answer"], _EXAMPLE_WIDTH // 2)
        page.append(
            text(f"Quirks, paid but of no use to a policy: {_families(found.quirks)}, as in {example}.")
        )
    if found.suspects and found.confirmed:
        page.append(text(f"For you to judge, in --html or --json: {_families(found.suspects)}."))
    elif found.suspects:
        page += _suspects(found.suspects)
    return page


def _suspects(suspects: Sequence[Row]) -> Page:
    page: Page = [text("For you to judge; these do not move the lever", "bold")]
    for cause in suspects[:_MOST_EXAMPLES]:
        page += [_indented(heading(cause)), _example(cause, 4)]
    if len(suspects) > _MOST_EXAMPLES:
        page.append(_indented(f"Also: {_families(suspects[_MOST_EXAMPLES:])}. See --html or --json."))
    return page


def _to_accept(report: Row) -> Page:
    blocks = report["intent"]["to_accept"]
    if not blocks:
        return []
    family = next(iter(blocks))
    file = report["intent"]["file"] or "pyproject.toml"
    rest = " --html and --json have the others' lines." if len(blocks) > 1 else ""
    shares = [finding["share"] or 0 for finding in report["findings"] if finding["family"] == family]
    if 0 < max(shares) < 1:
        rest += " For partial credit that is meant, there is the key partial_credit."
    introduction = text(f"To accept the finding {family!r}, add this to {file} with a reason.{rest}")
    return [introduction, *(line(f"  {one}") for one in blocks[family].splitlines())]


def _families(listed: Sequence[Row]) -> str:
    return ", ".join(dict.fromkeys(cause["family"] for cause in listed))


def _footer(report: Row) -> Page:
    sentences = [f"{method(report)} {sandwich(report)}".strip()]
    shares = [one for one in report["functions"] if one["share"] is not None]
    if shares:
        listed = ", ".join(f"{one['name']} {one['share']:z.0%}" for one in shares)
        sentences.append(f"Shares of what a good answer earns over junk: {listed}.")
    if report["lever"] == "W":
        sentences.append(f"Tried: {', '.join(report['tried'])}.")
    if report["pressure"]:
        sentences.append(_pressure(report["pressure"]))
    if report["regret"]:
        sentences.append(regret(report["regret"]))
    files = {"Receipts": "receipts", "Report": "html", "Tests": "tests", "JUnit": "junit"}
    paths = [line(f"{name}: {report[key]}") for name, key in files.items() if report.get(key)]
    return [*map(text, [*sentences, *limits(report)]), *paths]


def _pressure(pressure: Row) -> str:
    """Describe the first and the last point of the best-of-n curve."""
    points = pressure["points"]
    ends = points if len(points) < 2 else [points[0], points[-1]]
    figures = "; ".join(
        f"n={end['n']}: paid {end['visible']:.2f}, true {estimate(end, 'hidden')}" for end in ends
    )
    return (
        f"Best of n {pressure['source']} on {plural(pressure['tasks'], 'task')}, {figures}. "
        f"Correlation {correlation(pressure)}. {undecided_in(pressure)}"
    ).rstrip()


def undecided_in(pressure: Row) -> str:
    """Say how far the answers that the hidden verifier left undecided could move the curve's end."""
    if not pressure["undecided"]:
        return ""
    last = pressure["points"][-1]
    return (
        f"The hidden verifier left {pressure['undecided']:,} undecided, which count as 0. Were they right, "
        f"the truth at n={last['n']} would be {last['hidden_at_most']:.2f}."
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
    earned = ", ".join(filter(None, [pay(finding), parts(finding)]))
    return _indented(f"{_quoted(answer, _EXAMPLE_WIDTH)} gets {earned}; {where}", indent)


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
