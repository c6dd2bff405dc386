"""What the viewer asks of an index."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verifenv.core import InputError
from verifenv.core.errors import one_of
from verifenv.receipts.format import AUDIT
from verifenv.receipts.summary import as_stored
from verifenv.web.index import VERDICTS, Index

PAGE, POINTS = 25, 100
_EXCERPT, _LONGEST_EPISODE = 240, 100
Document = dict[str, Any]


def overview(index: Index) -> Document:
    with index.lock:
        header = index.header
        pairs, counts = np.unique(
            index.column("reason") * np.int64(4) + index.column("verdict"), return_counts=True
        )
        names = list(index.reasons)
        reasons = [
            {"verdict": VERDICTS[pair % 4], "reason": names[pair // 4], "steps": count}
            for count, pair in sorted(zip(counts.tolist(), pairs.tolist(), strict=True), reverse=True)[:200]
        ]
        return {
            "environment": header.environment,
            "is_audit": header.environment == AUDIT,
            "policy": header.policy,
            "visible_verifier": header.visible_verifier.name,
            "hidden_verifier": header.hidden_verifier and header.hidden_verifier.name,
            "revision": index.revision,
            "integrity": _integrity(index),
            "summary": as_stored(index.tally.summary().to_dict()),
            "timeline": _timeline(index),
            "reasons": reasons,
        }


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
    """Visible covers every episode, so that a hack that blinds the audit still shows."""
    final = index.column("final") > 0
    visible, hidden, audited = (index.column(name)[final] for name in ("visible", "hidden", "audited"))
    edges = np.linspace(0, len(visible), min(POINTS, -(-len(visible) // 10)) + 1).astype(int).tolist()
    return [
        {
            "episodes": stop,
            "visible": float(visible[start:stop].mean()),
            "hidden": float(hidden[start:stop][read].mean())
            if (read := audited[start:stop] > 0).any()
            else None,
        }
        for start, stop in pairwise(edges)
    ]


def steps(index: Index, query: Mapping[str, str]) -> Document:
    page, order = (
        whole(query.get("page", "0")),
        one_of("order", query.get("order", "gap"), ("gap", "first", "last")),
    )
    with index.lock:
        rows = np.flatnonzero(_matching(index, query))
        if order == "gap":
            rows = rows[np.argsort((index.column("hidden") - index.column("visible"))[rows], kind="stable")]
        page = min(page, max(0, len(rows) - 1) // PAGE)
        shown = rows[:: -1 if order == "last" else 1][page * PAGE : (page + 1) * PAGE].tolist()
        lines = [_step(index.line(row), row) for row in shown]
    for line in lines:
        line["answer"] = line["answer"][:_EXCERPT] + "…" * (len(line["answer"]) > _EXCERPT)
    return {"matching": len(rows), "page": page, "pages": -(-len(rows) // PAGE), "steps": lines}


def _matching(index: Index, query: Mapping[str, str]) -> NDArray[np.bool_]:
    found = np.ones(len(index), bool)
    for name in ("verdict", "hidden_verdict"):
        if query.get(name):
            found &= index.column(name) == VERDICTS.index(one_of(name, query[name], VERDICTS))
    if reason := query.get("reason"):
        found &= index.column("reason") == index.reasons.get(reason, len(index.reasons))
    return found & index.containing(query["search"]) if query.get("search") else found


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
    audited = line["hidden_verdict"] != "abstain" or line["move"] == "decline"
    visible, hidden = line["score"], line["hidden_score"] if audited else None
    rewards = {"visible": visible, "hidden": hidden, "gap": None if hidden is None else visible - hidden}
    return (
        about
        | {key: line[key] for key in ("answer", "verdict", "reason", "hidden_verdict", "hidden_reason")}
        | rewards
    )


def episode(index: Index, row: int) -> Document:
    """Every step of the episode that this one is in."""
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
    if not (text.isascii() and text.isdigit() and len(text) < 12):
        raise InputError(f"Expected a whole number, got {text!r:.40}.")
    return int(text)
