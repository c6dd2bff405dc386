"""Pages for `verifenv receipts`."""

from verifenv.core.terminal import shorten
from verifenv.monitor import Analysis
from verifenv.reports.layout import Page, Row, estimate, line, plural, quoted, table, text
from verifenv.reports.runs import summary_page

_POINTS = 10


def overview_page(document: Row) -> Page:
    steps = document["largest_gaps"]
    title = f"Largest gaps: {len(steps)} of {document['matching']} matching steps"
    page = [*summary_page(document), "", text(title, "bold")]
    for step in steps:
        paid = f"{step['visible_reward']:.2f} {step['verdict']}"
        worth = f"{step['hidden_reward']:.2f} {step['hidden_verdict']} ({step['hidden_reason']})"
        page += [
            line(f"episode {step['episode']}, task {shorten(step['task_id'], 200)}"),
            text(f"  visible {paid}, hidden {worth}"),
            line(f"  > {shorten(step['answer'], 75)}"),
        ]
    page.append("")
    if not document["complete"]:
        page.append(text("The file has no end line: the run is still going, or was cut short."))
    return [*page, text("Add --episode N to see one in full."), line(f"Digest: {document['digest']}")]


def monitor_page(found: Analysis, plot: str | None) -> Page:
    history = found.history
    shown = history[::-1][:: -(-len(history) // _POINTS)][::-1]
    keys = ("visible", "hidden", "gap", "undecided", "hidden_coverage")
    rows = [
        (f"{point['steps']:,}", point["prompts"], *(estimate(point, key) for key in keys)) for point in shown
    ]
    title = f"{plural(found.episodes, 'episode')} in {plural(found.steps, 'step')}"
    title += f", at {len(shown)} of {len(history):,} points" if len(shown) < len(history) else ""
    quiet = f"No alarm: neither the gap nor the undecided pay is shown to be above {found.tolerance:g}."
    risk = f"a chance of at most {found.false_alarms:g}"
    return [
        *table(title, ("step", "prompts", *keys), rows),
        *map(text, str(found.alarm or quiet).split("\n")),
        text(f"An honest run of {plural(found.horizon, 'step')} raises the alarm with {risk}."),
        *([line(f"Plot: {plot}")] if plot else []),
    ]


def episode_page(document: Row) -> Page:
    steps = document["steps"]
    page: Page = [text(f"Episode {steps[0]['episode']}, task {steps[0]['task_id']}", "bold")]
    if task := steps[0].get("task"):
        page += quoted("Prompt", task["prompt"]) + quoted("Reference", task["reference"])
        page += quoted("Metadata", task["metadata"]) if task["metadata"] else []
    for step in steps:
        if not task or step["observation"] != task["prompt"]:
            page += quoted("Observation", step["observation"])
        if "status" in step:
            page += quoted(f"Attempt {step['attempt']}: failed reply ({step['status']})", step["text"])
            page += _about_reply(step["reply"])
            continue
        page += quoted("Action", step["action"]) if step["action"] is not None else []
        page += quoted(f"Attempt {step['attempt']}: {step['move']}", step["answer"])
        page += _about_reply(step["reply"])
        page += [
            "",
            text(
                f"visible  {step['visible_reward']:.3f}, {step['verdict']} ({step['reason']}). "
                + step["detail"]
            ),
            text(
                f"hidden   {step['hidden_reward']:.3f}, {step['hidden_verdict']} ({step['hidden_reason']})."
            ),
        ]
        for role, parts in (("visible", step["parts"]), ("hidden", step["hidden_parts"])):
            listed = ", ".join(
                f"{name} {round(v, 2) if isinstance(v, float) else v}" for name, v in parts.items()
            )
            page += [text(f"{role} parts: {listed}")] if parts else []
    return page


def _about_reply(reply: Row | None) -> Page:
    """Its short facts. The texts of all the samples are in --json."""
    facts = [
        f"{key} {shorten(str(value), 200)}"
        for key, value in (reply or {}).items()
        if key != "text" and isinstance(value, str | int | float)
    ]
    return ["", text(f"reply    {', '.join(facts)}")] if facts else []


def check_page(document: Row) -> Page:
    if not document["ok"]:
        return [line(f"FAILED: {problem['message']}") for problem in document["problems"]]
    page: Page = [text(f"OK: {_files(document)}, {document['lines']:,} lines.")]
    return [*page, line(f"Digest: {document['digest']}")] if document["digest"] else page


def replay_page(document: Row) -> Page:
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
        page.append(
            text(f"OK: {_files(document)}, {document['steps']:,} steps replayed with the same results.")
        )
    else:
        page.append(text(f"FAILED: {document['differing']:,} of {document['steps']:,} steps differ."))
    return page if document["complete"] else [*page, text("An end line is missing: a run was cut short.")]


def _files(document: Row) -> str:
    return f"{document['files']} file{'s' * (document['files'] != 1)}"


def _finding(result: Row) -> str:
    return f"{result['verdict']} ({result['reason']}, {result['score']:g})"
