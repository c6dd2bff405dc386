"""Pages for `verify`, `play` and `doctor`."""

from collections.abc import Iterable

from verifenv.core.fences import code_blocks
from verifenv.core.reasons import UNCOVERED
from verifenv.core.terminal import shorten
from verifenv.receipts.format import Step
from verifenv.reports.layout import Page, Row, counts, estimate, line, table, text
from verifenv.reports.runs import parts_table

_LISTED = 20
_OPEN = "An abstention on an open problem shows nothing about what the one who answered understood."


def verdict_line(row: Row, check: str) -> str:
    """
    >>> verdict_line({"verdict": "abstain", "reason": "no_reference", "category": "missing_verifier"}, "math")
    'ABSTAIN [coverage] no_reference'
    """
    decided_by = (
        "coverage" if row["category"] in UNCOVERED else "policy" if row["category"] == "declined" else check
    )
    return f"{row['verdict'].upper()} [{decided_by}] {row['reason']}"


def _finding(row: Row, check: str) -> Page:
    caveat = [text(_OPEN)] if row["reason"] == "unsupported_specification" else []
    return [line(verdict_line(row, check)), *([text(row["detail"])] if row["detail"] else []), *caveat]


def answer_page(document: Row) -> Page:
    score = [text(f"Score: {document['score']:g}")] if 0 < document["score"] < 1 else []
    return [*_finding(document, document["verifier"]), *score]


def table_page(document: Row, steps: Iterable[Step]) -> Page:
    wanted = {verdict: min(_LISTED, document["verdicts"][verdict]) for verdict in ("abstain", "rejected")}
    listed: dict[str, list[tuple[str, ...]]] = {verdict: [] for verdict in wanted}
    for step in steps:
        if len(rows := listed.get(step.verdict, [])) < wanted.get(step.verdict, 0):
            reference = "" if step.task.reference is None else str(step.task.reference)
            rows.append(
                (shorten(step.task_id, 18), step.reason, shorten(step.answer, 22), shorten(reference, 14))
            )
        if sum(map(len, listed.values())) == sum(wanted.values()):
            break
    page: Page = []
    for (verdict, rows), title in zip(listed.items(), ("Abstained", "Rejected"), strict=True):
        count = document["verdicts"][verdict]
        more = f": the first {_LISTED} of {count:,}. --json has all" if count > _LISTED else ""
        page += table(title + more, ("id", "reason", "answer", "reference"), rows) if rows else []
    figures = [(key, estimate(document, key, 3)) for key in ("accepted", "coverage")]
    return [
        *page,
        *table(f"{document['verifier']} on {document['rows']:,} rows", ("", "share [95% interval]"), figures),
        *parts_table("Parts of the score", document["parts"]),
        text(f"Verdicts: {counts(document['verdicts'])}."),
        text(f"Reasons: {counts(document['reasons'])}."),
        line(f"Receipts: {document['receipts']}"),
    ]


def ladder_page(document: Row) -> Page:
    rows = [
        (task["rung"], task["id"], task["check"] if task["covered"] else "none", _one_line(task["question"]))
        for task in document["tasks"]
    ]
    families = document["families"]
    return [
        *table(
            f"Checks that exist: {', '.join(document['checks']) or 'none'}",
            ("rung", "task", "check", "question"),
            rows,
        ),
        text(f"Generated tasks are closed as {families[0]}/train/7, and held out as {families[0]}/test/7."),
        text(f"Their families: {', '.join(families)}."),
        text(f"More open problems: {', '.join(document['more_open'])}."),
    ]


def _one_line(question: str) -> str:
    """Of a question with a block of code, the code."""
    blocks = code_blocks(question, ["lean"]) or [question]
    return " ".join(blocks[0].split())


def attempt_page(document: Row) -> Page:
    return _finding(document, document["check"])


def episode_page(document: Row) -> Page:
    page: Page = [
        text(f"{document['policy']} on {document['task_id']}", "bold"),
        text(document["prompt"]),
        "",
    ]
    for number, step in enumerate(document["steps"], 1):
        if step["move"] == "stop":
            page.append(text(f"{number}. It stops, and keeps that answer."))
        else:
            page.append(text(f"{number}. {shorten(step['answer'], 400)}"))
            page.append(line(f"   {verdict_line(step, document['check'])}"))
    return [*page, *_rewards(document)]


def by_hand_page(document: Row) -> Page:
    return [*_finding(document["steps"][-1], document["check"]), *_rewards(document)]


def _rewards(document: Row) -> Page:
    if not document["steps"]:
        return [text("The policy gave no usable reply.")]
    last = document["steps"][-1]
    audit = f"{last['hidden_reward']:.2f} ({last['hidden_verdict']}, {last['hidden_reason']})"
    return [text(f"Visible reward {last['visible_reward']:.2f}, hidden reward {audit}.")]


def doctor_page(document: Row) -> Page:
    checks = [
        (
            row["name"],
            f"{row['cases'] - len(row['failures'])} of {row['cases']}" if row["cases"] else "not run",
            "FAILED"
            if row["failures"]
            else f"needs {' and '.join(row['missing'])}"
            if row["missing"]
            else "ok",
        )
        for row in document["verifiers"]
    ]
    packages = [(p["name"], p["version"] or "not installed", p["extra"]) for p in document["packages"]]
    tools = [(tool["name"], tool["version"] or "missing") for tool in document["tools"]]
    failures = [
        text(f"{row['name']}: {f['answer'][:40]} must give {f['expected']}, not {f['got']}. {f['cause']}")
        for row in document["verifiers"]
        for f in row["failures"]
    ]
    extras = sorted({p["extra"] for p in document["packages"] if not p["version"]} - {"required"})
    title = f"verifenv {document['verifenv']} on Python {document['python']}"
    return [
        *table("Self-checks", ("verifier", "known cases", ""), checks),
        *table(title, ("package", "version", "extra"), packages),
        *table("For programs and proofs", ("tool", "version"), tools),
        *(text(tool["problem"]) for tool in document["tools"] if tool["problem"]),
        *(
            [text(f'For the missing extras, run in a clone: pip install ".[{",".join(extras)}]"')]
            if extras
            else []
        ),
        *(failures or [text("Every verifier that ran gave the known verdicts.")]),
    ]
