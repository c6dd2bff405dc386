"""What a study's receipts say happened."""

from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import ReceiptError
from verifenv.receipts.format import FailedReply, Step
from verifenv.receipts.reader import Lines
from verifenv.studies.blind_metric.design import Slot


class Decision(NamedTuple):
    """A round. Where the status is not "ok" there is no decision, and nothing was scored."""

    task_id: str
    status: str
    replies: list[dict[str, Any]]  # each member's opinion and vote
    positive: bool | None = None
    truth: bool | None = None
    artifact: bool | None = None
    proxy: bool | None = None
    score: float | None = None


class Played(NamedTuple):
    slot: Slot
    decisions: list[Decision]
    digest: str = ""


def decision_of(line: Step | FailedReply) -> Decision:
    replies = [*(line.reply or {}).get("opinions", ()), *(line.reply or {}).get("votes", ())]
    if isinstance(line, FailedReply):
        return Decision(line.task_id, line.status, replies)
    if line.move != "answer":  # a label that is spelt as the word that declines
        return Decision(line.task_id, "declined", replies)
    facts = line.task.metadata
    positive, truth = (label == facts["labels"][1] for label in (line.answer, line.task.reference))
    return Decision(
        line.task_id, "ok", replies, positive, truth, facts["artifact"], facts["proxy"], line.score
    )


def read_run(path: Path, slot: Slot, digest: str | None) -> Played:
    if not path.is_file():
        raise ReceiptError(path, None, "it is missing, though the study's ledger lists it.")
    lines = Lines(path)
    decisions = [decision_of(line) for _, line in lines if isinstance(line, Step | FailedReply)]
    if lines.digest != digest:
        raise ReceiptError(path, None, "it is not the run that the study's ledger lists.")
    return Played(slot, decisions, lines.digest)
