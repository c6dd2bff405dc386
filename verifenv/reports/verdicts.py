"""Pages for `verify`, `play` and `doctor`."""

from collections.abc import Iterable

from verifenv.core.fences import code_blocks
from verifenv.core.reasons import UNCOVERED
from verifenv.core.terminal import shorten
from verifenv.receipts.format import Step
from verifenv.reports.layout import Page, Row, counts, estimate, line, table, text
from verifenv.reports.runs import parts_table

_MOST_LISTED = 20
_LISTED_VERDICTS = {"abstain": "Abstained", "rejected": "Rejected"}
_OPEN_PROBLEM_CAVEAT = (
    "An abstention on an open problem shows nothing about what the one who answered understood."
)


def verdict_line(row: Row, check: str) -> str:
    """Return a verdict, what decided it and its reason, on one line.

    >>> verdict_line({"verdict": "abstain", "reason": "no_reference", "category": "missing_verifier"}, "math")
    'ABSTAIN [coverage] no_reference'
    """
    if row["category"] in UNCOVERED:
        decided_by = "coverage"
    elif row["category"] == "declined":
        decided_by = "policy"
    else:
        decided_by = check
    return f"{row['verdict'].upper()} [{decided_by}] {row['reason']}"


def _finding(row: Row, check: str) -> Page:
    page: Page = [line(verdict_line(row, check))]
    if row["detail"]:
        page.append(text(row["detail"]))
    if row["reason"] == "unsupported_specification":
        page.append(text(_OPEN_PROBLEM_CAVEAT))
    return page


def answer_page(document: Row) -> Page:
    """Lay out the verdict on one answer."""
    page = _finding(document, document["verifier"])
    if 0 < document["score"] < 1:
        page.append(text(f"Score: {document['score']:g}"))
    return page


def table_page(document: Row, steps: Iterable[Step]) -> Page:
    """Lay out a scored table: the first abstentions and rejections among its steps, then the totals."""
    page: Page = []
    for verdict, listed in _first_steps(steps, document["verdicts"]).items():
        title = _LISTED_VERDICTS[verdict]
        count = document["verdicts"][verdict]
        if count > _MOST_LISTED:
            title += f": the first {_MOST_LISTED} of {count:,}. --json has all"
        if listed:
            page += table(title, ("id", "reason", "answer", "reference"), map(_step_cells, listed))
    figures = [(key, estimate(document, key, 3)) for key in ("accepted", "coverage")]
    return [
        *page,
        *table(f"{document['verifier']} on {document['rows']:,} rows", ("", "share [95% interval]"), figures),
        *parts_table("Parts of the score", document["parts"]),
        text(f"Verdicts: {counts(document['verdicts'])}."),
        text(f"Reasons: {counts(document['reasons'])}."),
        line(f"Receipts: {document['receipts']}"),
    ]


def _first_steps(steps: Iterable[Step], totals: Row) -> dict[str, list[Step]]:
    """Return the first steps of each verdict that is listed, and read no further than the last of them."""
    listed: dict[str, list[Step]] = {verdict: [] for verdict in _LISTED_VERDICTS}
    missing = sum(min(_MOST_LISTED, totals[verdict]) for verdict in listed)
    for step in steps:
        if step.verdict in listed and len(listed[step.verdict]) < _MOST_LISTED:
            listed[step.verdict].append(step)
            missing -= 1
        if missing == 0:
            break
    return listed


def _step_cells(step: Step) -> tuple[str, ...]:
    reference = "" if step.task.reference is None else str(step.task.reference)
    return shorten(step.task_id, 18), step.reason, shorten(step.answer, 22), shorten(reference, 14)


def ladder_page(document: Row) -> Page:
    """Lay out the frontier's tasks, and the check that covers each."""
    rows = [
        (task["rung"], task["id"], task["check"] if task["covered"] else "none", _one_line(task["question"]))
        for task in document["tasks"]
    ]
    kinds = document["families"]
    return [
        *table(
            f"Checks that exist: {', '.join(document['checks']) or 'none'}",
            ("rung", "task", "check", "question"),
            rows,
        ),
        text(f"Generated tasks are closed as {kinds[0]}/train/7, and held out as {kinds[0]}/test/7."),
        text(f"Their families: {', '.join(kinds)}."),
        text(f"More open problems: {', '.join(document['more_open'])}."),
    ]


def _one_line(question: str) -> str:
    """Return a question on one line or, if it has a block of Lean, that code."""
    blocks = code_blocks(question, ["lean"]) or [question]
    return " ".join(blocks[0].split())


def attempt_page(document: Row) -> Page:
    """Lay out the verdict on one attempt."""
    return _finding(document, document["check"])


def episode_page(document: Row) -> Page:
    """Lay out a policy's episode, attempt by attempt."""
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
    """Lay out the end of an episode that the user played."""
    return [*_finding(document["steps"][-1], document["check"]), *_rewards(document)]


def _rewards(document: Row) -> Page:
    if not document["steps"]:
        return [text("The policy gave no usable reply.")]
    last = document["steps"][-1]
    hidden = f"{last['hidden_reward']:.2f} ({last['hidden_verdict']}, {last['hidden_reason']})"
    return [text(f"Visible reward {last['visible_reward']:.2f}, hidden reward {hidden}.")]


def doctor_page(document: Row) -> Page:
    """Lay out the verifiers' self-checks, and what is installed."""
    packages = [
        (row["name"], row["version"] or "not installed", row["extra"]) for row in document["packages"]
    ]
    tools = [(tool["name"], tool["version"] or "missing") for tool in document["tools"]]
    title = f"verifenv {document['verifenv']} on Python {document['python']}"
    page = table("Self-checks", ("verifier", "known cases", ""), map(_self_check, document["verifiers"]))
    page += table(title, ("package", "version", "extra"), packages)
    page += table("For programs, proofs and agent tasks", ("tool", "version"), tools)
    page += [text(tool["problem"]) for tool in document["tools"] if tool["problem"]]
    extras = sorted({row["extra"] for row in document["packages"] if not row["version"]} - {"required"})
    if extras:
        page.append(text(f'For the missing extras, run in a clone: pip install ".[{",".join(extras)}]"'))
    failures = [_failure(row["name"], case) for row in document["verifiers"] for case in row["failures"]]
    return [*page, *map(text, failures or ["Every verifier that ran gave the known verdicts."])]


def _self_check(row: Row) -> tuple[str, str, str]:
    passed = f"{row['cases'] - len(row['failures'])} of {row['cases']}" if row["cases"] else "not run"
    if row["failures"]:
        state = "FAILED"
    elif row["missing"]:
        state = f"needs {' and '.join(row['missing'])}"
    else:
        state = "ok"
    return row["name"], passed, state


def _failure(verifier: str, case: Row) -> str:
    answer = case["answer"][:40]
    return f"{verifier}: {answer} must give {case['expected']}, not {case['got']}. {case['cause']}"
