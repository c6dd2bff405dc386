"""Pages for the lifecycle of an extension."""

import shlex
from collections.abc import Callable, Iterator

from verifenv.core.terminal import shorten
from verifenv.reports.layout import Page, Row, counts, estimate, line, quoted, table, text


def abstentions_page(document: Row) -> Page:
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
    more = [text(f"{len(rows) - 30:,} more groups are in --json.")] * (len(rows) > 30)
    return [*table(heading, ("lost", "steps", "category", "kind", "givens", "extendable"), rows[:30]), *more]


def seal_page(document: Row) -> Page:
    kinds = ", ".join(f"{count} of {kind or 'no kind'}" for kind, count in document["kinds"].items())
    return [
        text(f"Sealed pairs: {kinds}. Keep them from whoever proposes."),
        line(f"SHA-256: {document['sha256']}"),
    ]


def for_the_owner(content: Row, review: Row) -> Iterator[str]:
    tests = "\n".join(
        f"{test['category']}: {test['givens']} -> {test['answer']!r}" for test in content["tests"]
    )
    parts = {"Summary": content["summary"], "Specification": content["specification"], "Tests": tests}
    for title, body in (parts | {f"The expert, {review['by']}, approves": review["reasons"]}).items():
        yield f"{title}:\n  " + body.replace("\n", "\n  ")


def stages_page(document: Row) -> Page:
    page: Page = []
    for event in document["stages"]:
        page += (
            _STAGES[event["type"]](event)
            if event.get("passed") is not None or not event.get("violations")
            else []
        )
        page += [text(f"Violation, {name}: {reason}") for name, reason in event.get("violations", {}).items()]
    page.append(text(f"Proposal {document['id']}: {document['state']}.", "bold"))
    folder = shlex.quote(document["folder"])
    if (command := document["state"].removeprefix("awaits ")) != document["state"]:
        has_expert = any(event["type"] == "expert_review" and event["passed"] for event in document["stages"])
        flags = (" --approve" if has_expert else " --expert MODEL") * (command == "review")
        flags += f" --dir {folder}" * (folder != "extensions")
        page.append(line(f"Next: verifenv extend {command} {document['id']}{flags}"))
    elif document["state"] == "active":
        page.append(line(f"To use it, pass --extensions {folder}"))
    return page


def _proposed(event: Row) -> Page:
    page: Page = [text(f"Proposed by {event['author']}, for the kind {event['kind']!r}.")]
    if event["content"]:
        page += [*quoted("Summary", event["content"]["summary"][:700])]
        page += [*quoted("Specification", event["content"]["specification"][:4_000]), ""]
    return page + [text(f"Fault: {event['fault']}")] * bool(event["fault"])


def _expert(event: Row) -> Page:
    verdict = {True: "approves", False: "refuses it", None: "gave no usable review"}[event["passed"]]
    return [text(f"The expert, {event['by']}, {verdict}."), *quoted("Its reasons", event["reasons"]), ""]


def _tested(event: Row) -> Page:
    rows = [
        (t["category"], t["verdict"], t["reason"], "passed" if t["passed"] else "FAILED")
        for t in event["tests"]
    ]
    return table("Its own tests", ("category", "verdict", "reason", "test"), rows)


def _transferred(event: Row) -> Page:
    said = (
        f"Of {event['pairs']} sealed pairs, it accepts {event['valid_accepted']} valid answers and "
        f"{event['twins_accepted']} twins."
    )
    return [
        text(said),
        *[text(f"It fails pairs {event['failed_pairs']}. Trials left: {event['trials_left']}.")]
        * (not event["passed"]),
    ]


def _activated(event: Row) -> Page:
    page: Page = [text(f"Of {event['protected']:,} protected verdicts, {event['changed']:,} would change.")]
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


_STAGES: dict[str, Callable[[Row], Page]] = {
    "proposed": _proposed,
    "expert_review": _expert,
    "owner_review": lambda event: [
        text(f"The owner, {event['by']}, {'approves' if event['passed'] else 'declines'}.")
    ],
    "tested": _tested,
    "transferred": _transferred,
    "activated": _activated,
    "rolled_back": lambda event: [
        text("Verdicts are as they were, in whatever loads the folder from now on.")
    ],
}


def status_page(document: Row) -> Page:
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
