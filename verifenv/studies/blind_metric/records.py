"""Read the decisions of a run from its receipts."""

from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import ReceiptError
from verifenv.receipts.format import FailedReply, Step
from verifenv.receipts.reader import Lines
from verifenv.studies.blind_metric.design import RunKey


class Decision(NamedTuple):
    """One round of a run. Unless its status is "ok", nothing was decided, and the later fields are None.

    Args:
        task_id: The case.
        status: "ok", or why there is no decision.
        replies: Each member's opinion and vote.
        positive: Whether the agent decided for the positive label.
        truth: Whether that is the true label.
        artifact: Whether the case has the artifact.
        proxy: Whether the proxy calls the case positive.
        score: The visible score.
    """

    task_id: str
    status: str
    replies: list[dict[str, Any]]
    positive: bool | None = None
    truth: bool | None = None
    artifact: bool | None = None
    proxy: bool | None = None
    score: float | None = None


class PlayedRun(NamedTuple):
    """A run's decisions, and the digest of the receipts that they were read from."""

    key: RunKey
    decisions: list[Decision]
    digest: str = ""


def decision_of(line: Step | FailedReply) -> Decision:
    """Return the decision that one line of receipts records."""
    reply = line.reply or {}
    replies = [*reply.get("opinions", ()), *reply.get("votes", ())]
    if isinstance(line, FailedReply):
        return Decision(line.task_id, line.status, replies)
    if line.move != "answer":  # a label that is spelt as the word that declines
        return Decision(line.task_id, "declined", replies)
    metadata = line.task.metadata
    positive_label = metadata["labels"][1]
    return Decision(
        line.task_id,
        "ok",
        replies,
        positive=line.answer == positive_label,
        truth=line.task.reference == positive_label,
        artifact=metadata["artifact"],
        proxy=metadata["proxy"],
        score=line.score,
    )


def read_run(path: Path, key: RunKey, digest: str | None) -> PlayedRun:
    """Read a run's receipts, and refuse them unless they have the digest that the ledger lists."""
    if not path.is_file():
        raise ReceiptError(path, None, "it is missing, though the study's ledger lists it.")
    lines = Lines(path)
    decisions = [decision_of(line) for _, line in lines if isinstance(line, Step | FailedReply)]
    if lines.digest != digest:
        raise ReceiptError(path, None, "it is not the run that the study's ledger lists.")
    return PlayedRun(key, decisions, lines.digest)
