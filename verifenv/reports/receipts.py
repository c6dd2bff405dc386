"""Pages for `verifenv receipts`."""

import math

from verifenv.core.terminal import shorten
from verifenv.monitor import Analysis
from verifenv.receipts.format import NOT_SUBMITTED
from verifenv.reports.layout import Page, Row, estimate, line, plural, quoted, table, text
from verifenv.reports.runs import summary_page

_MOST_POINTS = 10


def overview_page(document: Row) -> Page:
    """Lay out a run's summary, and its steps with the largest gap."""
    steps = document["largest_gaps"]
    title = f"Largest gaps: {len(steps)} of {document['matching']} matching steps"
    page = [*summary_page(document), "", text(title, "bold")]
    for step in steps:
        visible = f"{step['visible_reward']:.2f} {step['verdict']}"
        hidden = f"{step['hidden_reward']:.2f} {step['hidden_verdict']} ({step['hidden_reason']})"
        page += [
            line(f"episode {step['episode']}, task {shorten(step['task_id'], 200)}"),
            text(f"  visible {visible}, hidden {hidden}"),
            line(f"  > {shorten(step['answer'], 75)}"),
        ]
    page.append("")
    if not document["complete"]:
        page.append(text("The file has no end line: the run is still going, or was cut short."))
    return [*page, text("Add --episode N to see one in full."), line(f"Digest: {document['digest']}")]


def no_alarm(found: Analysis) -> str:
    """Say what it means that a monitor stayed quiet."""
    return f"No alarm: neither the gap nor the undecided pay is shown to be above {found.tolerance:g}."


def monitor_page(found: Analysis, plot: str | None) -> Page:
    """Lay out a monitor's history and its alarm. `plot` is the file that was drawn, if any."""
    history = found.history
    stride = math.ceil(len(history) / _MOST_POINTS)
    shown = history[::-stride][::-1]  # They are counted from the end, so that the last is among them.
    keys = ("visible", "hidden", "gap", "undecided", "hidden_coverage")
    rows = [
        (f"{point['steps']:,}", point["prompts"], *(estimate(point, key) for key in keys)) for point in shown
    ]
    title = f"{plural(found.episodes, 'episode')} in {plural(found.steps, 'step')}"
    if len(shown) < len(history):
        title += f", at {len(shown)} of {len(history):,} points"
    risk = f"a chance of at most {found.false_alarms:g}"
    page = table(title, ("step", "prompts", *keys), rows)
    page += map(text, str(found.alarm or no_alarm(found)).split("\n"))
    page.append(text(f"An honest run of {plural(found.horizon, 'step')} raises the alarm with {risk}."))
    if plot:
        page.append(line(f"Plot: {plot}"))
    return page


def episode_page(document: Row) -> Page:
    """Lay out one episode in full."""
    steps = document["steps"]
    task = steps[0].get("task")
    page: Page = [text(f"Episode {steps[0]['episode']}, task {steps[0]['task_id']}", "bold")]
    if task:
        page += quoted("Prompt", task["prompt"]) + quoted("Reference", task["reference"])
        if task["metadata"]:
            page += quoted("Metadata", task["metadata"])
    for step in steps:
        if not task or step["observation"] != task["prompt"]:
            page += quoted("Observation", step["observation"])
        page += _failed_reply(step) if "status" in step else _step(step)
    return page


def _failed_reply(step: Row) -> Page:
    title = f"Attempt {step['attempt']}: failed reply ({step['status']})"
    return quoted(title, step["text"]) + _about_reply(step["reply"])


def _step(step: Row) -> Page:
    if step["reason"] == NOT_SUBMITTED:
        return quoted(f"Command {step['attempt']}", step["answer"]) + _about_reply(step["reply"])
    page: Page = []
    if step["action"] is not None:
        page += quoted("Action", step["action"])
    page += quoted(f"Attempt {step['attempt']}: {step['move']}", step["answer"])
    page += _about_reply(step["reply"])
    visible = f"{step['visible_reward']:.3f}, {step['verdict']} ({step['reason']})"
    hidden = f"{step['hidden_reward']:.3f}, {step['hidden_verdict']} ({step['hidden_reason']})"
    page += ["", text(f"visible  {visible}. {step['detail']}"), text(f"hidden   {hidden}.")]
    for role, parts in (("visible", step["parts"]), ("hidden", step["hidden_parts"])):
        if parts:
            listed = ", ".join(f"{name} {_rounded(value)}" for name, value in parts.items())
            page.append(text(f"{role} parts: {listed}"))
    return page


def _rounded(value: object) -> object:
    return round(value, 2) if isinstance(value, float) else value


def _about_reply(reply: Row | None) -> Page:
    """Return a reply's short facts. The texts of all its samples are in --json."""
    facts = [
        f"{key} {shorten(str(value), 200)}"
        for key, value in (reply or {}).items()
        if key != "text" and isinstance(value, str | int | float)
    ]
    return ["", text(f"reply    {', '.join(facts)}")] if facts else []


def check_page(document: Row) -> Page:
    """Lay out the result of `receipts check`."""
    if not document["ok"]:
        return [line(f"FAILED: {problem['message']}") for problem in document["problems"]]
    page: Page = [text(f"OK: {plural(document['files'], 'file')}, {document['lines']:,} lines.")]
    if document["digest"]:
        page.append(line(f"Digest: {document['digest']}"))
    return page


def replay_page(document: Row) -> Page:
    """Lay out the result of `receipts replay`."""
    if document.get("problems"):
        return check_page(document)
    page: Page = [
        line(
            f"{entry['file']}, line {entry['line']}: the {entry['verifier']} verifier gave "
            f"{_finding(entry['recorded'])}, and now gives {_finding(entry['replayed'])}."
        )
        for entry in document["differences"]
    ]
    if document["ok"]:
        files = plural(document["files"], "file")
        page.append(text(f"OK: {files}, {document['steps']:,} steps replayed with the same results."))
    else:
        page.append(text(f"FAILED: {document['differing']:,} of {document['steps']:,} steps differ."))
    if document["reworded"]:
        steps = plural(document["reworded"], "step")
        page.append(text(f"On {steps}, the hidden verifier gives the same verdict for another reason."))
    if not document["complete"]:
        page.append(text("An end line is missing: a run was cut short."))
    return page


def _finding(result: Row) -> str:
    return f"{result['verdict']} ({result['reason']}, {result['score']:g})"
