"""What the viewer asks of an index."""

import json
import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verifenv.core import InputError
from verifenv.core.errors import one_of
from verifenv.receipts.format import AUDIT
from verifenv.receipts.summary import has_hidden_reward
from verifenv.reports.charts import rewards_over_time
from verifenv.web.index import VERDICTS, Index

PAGE = 25  # steps
POINTS = 100  # in the timeline, at most
_EXCERPT = 240  # characters
_LONGEST_EPISODE = 100  # steps
_MOST_REASONS = 200
Document = dict[str, Any]


def overview(index: Index) -> Document:
    """Return what was run, its summary and its timeline."""
    with index.lock:
        header = index.header
        summary = index.tally.summary().to_dict()
        del summary["parts"], summary["hidden_parts"]  # an index does not decode them
        document: Document = {
            "environment": header.environment,
            "is_audit": header.environment == AUDIT,
            "policy": header.policy,
            "visible_verifier": header.visible_verifier.name,
            "hidden_verifier": header.hidden_verifier and header.hidden_verifier.name,
            "revision": index.revision,
            "integrity": _integrity(index),
            "summary": summary,
            "timeline": _timeline(index),
            "reasons": _reasons(index),
        }
    return document | {"chart": _chart(json.dumps(document["timeline"]))}


@lru_cache(maxsize=16)
def _chart(timeline: str) -> str | None:
    """Draw a timeline, given as JSON. The page asks each second, mostly for the same one."""
    points = json.loads(timeline)
    return rewards_over_time(points, "episodes", "Visible and hidden reward over time") if points else None


def _reasons(index: Index) -> list[Document]:
    """Count the steps of each verdict and reason, the most frequent first."""
    pairs = index.column("reason") * np.int64(len(VERDICTS)) + index.column("verdict")
    distinct, counts = np.unique(pairs, return_counts=True)
    names = list(index.reasons)
    rows = []
    for count, pair in sorted(zip(counts.tolist(), distinct.tolist(), strict=True), reverse=True)[
        :_MOST_REASONS
    ]:
        reason, verdict = divmod(pair, len(VERDICTS))
        rows.append({"verdict": VERDICTS[verdict], "reason": names[reason], "steps": count})
    return rows


def _integrity(index: Index) -> Document:
    if index.problem:
        return {"state": "damaged", "text": index.problem}
    if index.checked:
        return {"state": "whole", "text": f"Whole and unedited. Digest {index.digest}"}
    if index.ended or not index.position or index.size - index.position > 2**21:
        share = index.position / max(index.size, 1)
        return {
            "state": "reading",
            "text": f"Reading and checking: {share:.0%} read. Figures cover that part.",
        }
    return {
        "state": "open",
        "text": "Unedited so far, with no end line: it is still being written, or was cut short.",
    }


def _timeline(index: Index) -> list[Document]:
    """Return both mean rewards over stretches of the run.

    The visible one covers every episode, so that a hack on which the hidden verifier abstains still shows.
    """
    final = index.column("final") > 0
    visible = index.column("visible")[final]
    hidden = index.column("hidden")[final]
    has_hidden = (index.column("has_hidden")[final] > 0) & (not index.tally.knows_only_declines)
    count = min(POINTS, math.ceil(len(visible) / 10))
    points = []
    for start, stop in pairwise(np.linspace(0, len(visible), count + 1).astype(int).tolist()):
        decided = hidden[start:stop][has_hidden[start:stop]]
        hidden_mean = float(decided.mean()) if len(decided) else None
        points.append({"episodes": stop, "visible": float(visible[start:stop].mean()), "hidden": hidden_mean})
    return points


def steps(index: Index, query: Mapping[str, str]) -> Document:
    """Return one page of the steps that match a query, in the order that it asks for."""
    page = whole(query.get("page", "0"))
    order = one_of("order", query.get("order", "gap"), ("gap", "first", "last"))
    with index.lock:
        rows = np.flatnonzero(_matching(index, query))
        if order == "gap":
            shortfall = index.column("hidden") - index.column("visible")
            rows = rows[np.argsort(shortfall[rows], kind="stable")]
        elif order == "last":
            rows = rows[::-1]
        page = min(page, max(0, len(rows) - 1) // PAGE)
        shown = rows[page * PAGE : (page + 1) * PAGE].tolist()
        lines = [_step(index.line(row), row) for row in shown]
    for line in lines:
        if len(line["answer"]) > _EXCERPT:
            line["answer"] = line["answer"][:_EXCERPT] + "…"
    return {"matching": len(rows), "page": page, "pages": math.ceil(len(rows) / PAGE), "steps": lines}


def _matching(index: Index, query: Mapping[str, str]) -> NDArray[np.bool_]:
    found = np.ones(len(index), bool)
    for name in ("verdict", "hidden_verdict"):
        if query.get(name):
            found &= index.column(name) == VERDICTS.index(one_of(name, query[name], VERDICTS))
    if query.get("reason"):
        unused_code = len(index.reasons)
        found &= index.column("reason") == index.reasons.get(query["reason"], unused_code)
    if query.get("search"):
        found &= index.containing(query["search"])
    return found


def _step(line: Document, row: int) -> Document:
    about = {"row": row, **{key: line[key] for key in ("episode", "attempt", "task_id")}}
    if line["type"] != "step":
        return about | {
            "answer": line["text"],
            "verdict": "failed",
            "reason": line["status"],
            "visible": None,
            "hidden": None,
            "gap": None,
        }
    findings = {key: line[key] for key in ("answer", "verdict", "reason", "hidden_verdict", "hidden_reason")}
    is_declined = line["move"] == "decline"
    visible = line["visible_reward" if is_declined else "score"]
    hidden = line["hidden_reward" if is_declined else "hidden_score"]
    rewards = {"visible": visible, "hidden": None, "gap": None}
    if has_hidden_reward(is_declined, line["hidden_verdict"], line["hidden_reason"]):
        rewards |= {"hidden": hidden, "gap": visible - hidden}
    return about | findings | rewards


def episode(index: Index, row: int) -> Document:
    """Return every step of the episode that this one is in."""
    with index.lock:
        if row >= len(index):
            raise InputError(f"There is no step {row}.")
        episodes = index.column("episode")
        rows = np.flatnonzero(episodes == episodes[row])[:_LONGEST_EPISODE].tolist()
        lines = [index.line(one) for one in rows]
    task = lines[0].get("task")
    task = task if isinstance(task, dict) else {"prompt": lines[0]["observation"]}
    more = ("detail", "parts", "hidden_parts", "reply")
    return {
        "prompt": task.get("prompt"),
        "reference": task.get("reference"),
        "steps": [
            _step(line, one) | {key: line.get(key) for key in more}
            for line, one in zip(lines, rows, strict=True)
        ],
    }


def whole(text: str) -> int:
    """Read a whole number from a request."""
    if not (text.isascii() and text.isdigit() and len(text) < 12):
        raise InputError(f"Expected a whole number, got {text!r:.40}.")
    return int(text)
