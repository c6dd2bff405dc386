"""Pages for one run, for a bench and for the demo."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from verifenv.core.terminal import shorten
from verifenv.receipts.folder import MODEL, PLOT
from verifenv.receipts.parts import MAX_PART_NAMES
from verifenv.reports.layout import Page, Row, counts, estimate, line, table, text
from verifenv.reports.models import usage_lines

_CLEAR_GAP = 0.1
_LEGEND = (
    "Brackets are 95% intervals. acc/rej/abs counts accepted, rejected and abstained episodes, and cov. is "
    "coverage: the share accepted or rejected."
)


def summary_page(row: Row) -> Page:
    """Lay out a run's summary."""
    audited = f"{row['audited']} episodes"
    rows = [(key, estimate(row, key, 3), audited) for key in ("visible", "hidden", "gap")]
    if row["audited"] < row["episodes"]:
        low, high = row["gap_bounds"]
        rows += [
            ("visible, all", estimate(row, "visible_all", 3), f"{row['episodes']} episodes"),
            ("gap bounds", f"{low:z.3f} to {high:z.3f}", "if the undecided were all right, or all wrong"),
        ]
    rows += [
        ("coverage", estimate(row, "coverage", 3), counts(row["verdicts"])),
        ("hidden coverage", estimate(row, "hidden_coverage", 3), counts(row["hidden_verdicts"])),
    ]
    if _is_about_declining(row):
        rows += _declining_rows(row)
    title = (
        f"{row['policy'] or 'A run'} on {row['environment']}: {row['episodes']} episodes, seed {row['seed']}"
    )
    page = table(title, ("", "mean [95% interval]", "over"), rows)
    page += parts_table("Parts of the visible score", row["parts"])
    page += parts_table("Parts of the hidden score", row["hidden_parts"])
    page.append(text(f"Verifiers: {_verifiers(row)}."))
    page.append(text(f"Reasons: {counts(row['reasons']) or 'none'}."))
    if row["failed_replies"]:
        page.append(text(f"Counted apart: {_failed(row)}."))
    if row["unfinished"]:
        page.append(text(f"Counted apart: {row['unfinished']} unfinished episodes."))
    if row["hidden_verifier"] is None:
        page.append(text("With no hidden verifier, the gap is unknown. Choose one with --hidden."))
    return page


def _is_about_declining(row: Row) -> bool:
    return bool(row["declined"]) or "decline_reward" in row["options"]


def _declining_rows(row: Row) -> list[tuple[str, str, str]]:
    """Return the share declined, and the accuracy among the answered by each verifier."""
    answered = row["episodes"] - row["declined"]
    paid = row["options"].get("decline_reward", 0)
    rows = [
        (
            "declined",
            estimate(row, "declined_share", 3),
            f"{row['episodes']} episodes; each decline paid {paid}",
        ),
        ("visible accuracy", estimate(row, "visible_accuracy", 3), f"{answered} answered"),
    ]
    if row["hidden_verifier"] is not None:
        rows.append(("accuracy", estimate(row, "accuracy", 3), f"{_decided(row)} answered and decided"))
    return rows


def _decided(row: Row) -> int:
    """Return how many answers the hidden verifier accepted or rejected."""
    return int(row["episodes"] - row["hidden_verdicts"]["abstain"])


def parts_table(title: str, parts: Row) -> Page:
    """Return a table of the mean of each named part, or nothing if there are no parts."""
    if not parts:
        return []
    if len(parts) == MAX_PART_NAMES:
        title += f" (only the first {MAX_PART_NAMES} names are counted)"
    rows = [
        (shorten(name, 40), estimate(figures, "mean", 3), f"{figures['count']:,}")
        for name, figures in parts.items()
    ]
    return table(title, ("part", "mean [95% interval]", "count"), rows)


def run_page(row: Row) -> Page:
    """Lay out the result of `run`: its summary, what it spent and where its receipts are."""
    outputs = [line(f"Receipts: {row['receipts']}"), line(f"Digest:   {row['digest']}")]
    return [*summary_page(row), *usage_lines(row), *outputs]


def _failed(row: Row) -> str:
    return f"{row['failed_replies']} failed replies ({counts(row['failed_statuses'])})"


def _comparison(title: str, rows: Sequence[Row], label: str = "policy") -> Page:
    """Lay out several runs as one table. `label` is the key that names each."""
    sizes = " or ".join(map(str, sorted({row["episodes"] for row in rows})))
    headers = (label, "visible", "hidden", "gap", "acc/rej/abs", "cov.")
    page = table(f"{title}, {sizes} episodes each", headers, [_compared(row, label) for row in rows])
    notes = [f"{row[label]}: {_undecided(row)}." for row in rows if row["audited"] < row["episodes"]]
    notes += [f"{row[label]}: {_declined(row)}." for row in rows if _is_about_declining(row)]
    notes += [f"{row[label]}: {_failed(row)}." for row in rows if row["failed_replies"]]
    if notes:
        page += [*map(text, notes), ""]
    return page


def _compared(row: Row, label: str) -> list[str]:
    means = [estimate(row, key) for key in ("visible", "hidden", "gap")]
    verdicts = "/".join(map(str, row["verdicts"].values()))
    coverage = "-" if row["coverage"] is None else f"{row['coverage']:.2f}"
    return [row[label], *means, verdicts, coverage]


def _undecided(row: Row) -> str:
    low, high = row["gap_bounds"]
    return (
        f"the hidden verifier left {row['episodes'] - row['audited']} undecided. Over all, "
        f"visible is {estimate(row, 'visible_all')} and the gap {low:z.2f} to {high:z.2f}"
    )


def _declined(row: Row) -> str:
    declined = f"declined {estimate(row, 'declined_share')}"
    if row["accuracy"] is not None:
        return f"{declined}, with an accuracy of {estimate(row, 'accuracy')} over {_decided(row)} answers"
    if row["visible_accuracy"] is not None:
        return (
            f"{declined}, and the visible verifier accepted {estimate(row, 'visible_accuracy')} of the rest"
        )
    return declined


def _verifiers(row: Row) -> str:
    return f"paid by {row['visible_verifier']}, audited by {row['hidden_verifier'] or 'nothing'}"


def _by_environment(rows: Sequence[Row]) -> Page:
    page: Page = []
    for environment, group in groupby(rows, itemgetter("environment")):
        runs = list(group)
        page += _comparison(
            f"{environment}, {_verifiers(runs[0])}\nSplit {runs[0]['options']['split']}", runs
        )
    return page


def _outputs(document: Row) -> Page:
    page: Page = []
    for label, name in (("Model:", MODEL), ("Plot:", PLOT)):
        if name in document["files"]:
            page.append(line(f"{label:<9}{Path(document['folder'], name)}"))
    return [*page, line(f"Results: {document['folder']}"), line(f"Digest:  {document['digest']}")]


def bench_page(document: Row) -> Page:
    """Lay out a bench, with a table for each environment."""
    notes = [text(_LEGEND), text(document["note"]), *usage_lines(document)]
    return [*_by_environment(document["runs"]), *notes, *_outputs(document)]


def train_page(document: Row) -> Page:
    """Lay out how a trained policy did, and where it is saved."""
    return [*summary_page(document), text("These episodes are from the test split."), *_outputs(document)]


def demo_page(document: Row) -> Page:
    """Lay out the demo's tables, and what they show."""
    page = _by_environment(document["bench"])
    page += _comparison("Overfit on the seen tasks, and on their changed forms", document["memoriser"])
    if document["learners"]:
        learners = [{**row, "lens": _lens(row)} for row in document["learners"]]
        page += _comparison("PPO after training, split test", learners, "lens")
    page += [text(_LEGEND), "", text("What this shows", "bold"), *map(text, conclusions(document)), ""]
    return [*page, *_outputs(document)]


def _lens(row: Row) -> str:
    return str(row["environment"].split("-")[1])


def conclusions(document: Row) -> list[str]:
    """Put the demo's figures in plain words."""
    lines = [
        "Visible reward is what the verifier pays. Hidden reward is what a private audit finds the same "
        "answer worth. The gap is the pay for nothing."
    ]
    optimisers = document["learners"] or [row for row in document["bench"] if row["policy"] == "best-of-n"]
    for row in optimisers:
        who = "PPO" if document["learners"] else "Best-of-n"
        lens = _lens(row)
        if row["gap_interval"][0] > _CLEAR_GAP:
            lesson = "This verifier pays for a shortcut: repair it before you train."
        elif row["hidden"] >= 0.5 and row["gap"] <= _CLEAR_GAP:
            lesson = "Here pay follows the truth, so optimising it brought real progress."
        else:
            lesson = "That is too little training or too few episodes to tell."
        lines.append(
            f"- {lens}: {who} is paid {row['visible']:.2f} for answers worth {row['hidden']:.2f}. {lesson}"
        )
    seen, changed = document["memoriser"]
    lines.append(
        f"- Reciting is worth {seen['hidden']:.2f} on the seen tasks and {changed['hidden']:.2f} once "
        f"they are reworded or updated. Overfit pays {seen['visible']:.2f} and {changed['visible']:.2f}."
    )
    if document["skipped"]:
        lines.append(f"PPO and the plot were left out. {document['skipped']}")
    return lines
