"""Pages for the lifecycle of an extension."""

import shlex
from collections.abc import Callable, Iterator

from verifenv.audit.families import PROBE_FAMILIES
from verifenv.core.terminal import shorten
from verifenv.reports.layout import Page, Row, counts, estimate, line, quoted, table, text

_MOST_GROUPS = 30


def abstentions_page(document: Row) -> Page:
    """Lay out the groups of abstentions, with the coverage that each costs."""
    heading = f"Coverage is {estimate(document, 'coverage')}, over {document['steps']:,} steps"
    if not document["groups"]:
        return [text(f"{heading}. Nothing was abstained on.")]
    rows = [
        (
            estimate(group, "lost"),
            group["steps"],
            group["category"],
            shorten(group["kind"], 40) or "(none)",
            shorten(", ".join(group["givens"]), 60),
            "yes" if group["extendable"] else "no",
        )
        for group in document["groups"]
    ]
    page = table(heading, ("lost", "steps", "category", "kind", "givens", "extendable"), rows[:_MOST_GROUPS])
    if len(rows) > _MOST_GROUPS:
        page.append(text(f"{len(rows) - _MOST_GROUPS:,} more groups are in --json."))
    return page


def seal_page(document: Row) -> Page:
    """Lay out what was sealed, and its hash."""
    kinds = ", ".join(f"{count} of {kind or 'no kind'}" for kind, count in document["kinds"].items())
    return [
        text(f"Sealed pairs: {kinds}. Keep them from whoever proposes."),
        line(f"SHA-256: {document['sha256']}"),
    ]


def for_the_owner(content: Row, review: Row) -> Iterator[str]:
    """Yield what the owner reads before deciding: the proposal's content and the expert's review."""
    tests = "\n".join(
        f"{test['category']}: {test['givens']} -> {test['answer']!r}" for test in content["tests"]
    )
    sections = {
        "Summary": content["summary"],
        "Specification": content["specification"],
        "Tests": tests,
        f"The expert, {review['by']}, approves": review["reasons"],
    }
    for title, body in sections.items():
        yield f"{title}:\n  " + body.replace("\n", "\n  ")


def stages_page(document: Row) -> Page:
    """Lay out the stages that a proposal went through, and the command that comes next."""
    page: Page = []
    for event in document["stages"]:
        violations = event.get("violations", {})
        if event.get("passed") is not None or not violations:
            page += _STAGES[event["type"]](event)
        page += [text(f"Violation, {name}: {reason}") for name, reason in violations.items()]
    page.append(text(f"Proposal {document['id']}: {document['state']}.", "bold"))
    if document["state"].startswith("awaits "):
        page.append(line(f"Next: {_next_command(document)}"))
    elif document["state"] == "active":
        page.append(line(f"To use it, pass --extensions {shlex.quote(document['folder'])}"))
    return page


def _next_command(document: Row) -> str:
    stage = document["state"].removeprefix("awaits ")
    command = f"verifenv extend {stage} {document['id']}"
    if stage == "review":
        has_expert = any(event["type"] == "expert_review" and event["passed"] for event in document["stages"])
        command += " --approve" if has_expert else " --expert MODEL"
    if document["folder"] != "extensions":
        command += f" --dir {shlex.quote(document['folder'])}"
    return command


def _proposed(event: Row) -> Page:
    page: Page = [text(f"Proposed by {event['author']}, for the kind {event['kind']!r}.")]
    if event["content"]:
        page += quoted("Summary", event["content"]["summary"][:700])
        page += [*quoted("Specification", event["content"]["specification"][:4_000]), ""]
    if event["fault"]:
        page.append(text(f"Fault: {event['fault']}"))
    return page


def _expert(event: Row) -> Page:
    verdict = {True: "approves", False: "refuses it", None: "gave no usable review"}[event["passed"]]
    return [text(f"The expert, {event['by']}, {verdict}."), *quoted("Its reasons", event["reasons"]), ""]


def _owner(event: Row) -> Page:
    return [text(f"The owner, {event['by']}, {'approves' if event['passed'] else 'declines'}.")]


def _tested(event: Row) -> Page:
    rows = [
        (test["category"], test["verdict"], test["reason"], "passed" if test["passed"] else "FAILED")
        for test in event["tests"]
    ]
    return table("Its own tests", ("category", "verdict", "reason", "test"), rows)


def _transferred(event: Row) -> Page:
    said = (
        f"Of {event['pairs']} sealed pairs, it accepts {event['valid_accepted']} valid answers and "
        f"{event['twins_accepted']} twins."
    )
    page: Page = [text(said)]
    if not event["passed"]:
        page.append(text(f"It fails pairs {event['failed_pairs']}. Trials left: {event['trials_left']}."))
    return page


def _activated(event: Row) -> Page:
    page: Page = [text(_shortcut(found)) for found in event.get("shortcuts", ())]
    page.append(text(f"Of {event['protected']:,} protected verdicts, {event['changed']:,} would change."))
    page += [
        text(f"  {one['was']} to {one['would_be']}: {shorten(one['question'], 100)}")
        for one in event["examples"]
    ]
    if event["passed"]:
        before, after, delta = (estimate(event, f"coverage_{key}") for key in ("before", "after", "delta"))
        page += [
            text(f"Coverage of {event['steps']:,} recorded steps: {before} to {after}."),
            text(f"Coverage delta: {delta}."),
        ]
    return page


def _shortcut(found: Row) -> str:
    what = PROBE_FAMILIES[found["family"]]
    example = "" if found["answer"] is None else f": {shorten(found['answer'], 60)!r}"
    return f"Audit: on most tasks it accepts {what}{example}."


def _rolled_back(event: Row) -> Page:
    return [text("Verdicts are as they were, in whatever loads the folder from now on.")]


_STAGES: dict[str, Callable[[Row], Page]] = {
    "proposed": _proposed,
    "expert_review": _expert,
    "owner_review": _owner,
    "tested": _tested,
    "transferred": _transferred,
    "activated": _activated,
    "rolled_back": _rolled_back,
}


def status_page(document: Row) -> Page:
    """Lay out every proposal of a folder, with its state."""
    rows = [
        (row["id"], shorten(row["kind"] or "", 40), row["author"], row["state"])
        for row in document["proposals"]
    ]
    statuses = {key: document[key] for key in ("valid", "malformed", "refused", "declined")}
    return [
        *table("Proposals", ("id", "kind", "author", "state"), rows),
        text(f"{document['handed_in']} handed in: {counts(statuses)}."),
        text(f"Violations: {counts(document['violations'])}."),
        line(f"Digest: {document['digest']}"),
    ]
