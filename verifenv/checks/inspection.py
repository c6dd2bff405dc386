"""Summarise a receipts file and pick out steps, in one pass and constant memory."""

import heapq
from pathlib import Path
from typing import Any

import msgspec

from verifenv.core import InputError
from verifenv.receipts.folder import run_row
from verifenv.receipts.format import FailedReply, Step
from verifenv.receipts.reader import Lines, as_dict
from verifenv.receipts.summary import Tally


def overview(path: Path, verdict: str | None, task_id: str | None, top: int) -> dict[str, Any]:
    """Return the whole run's summary, and the `top` steps with the largest gap among those that match."""
    lines = Lines(path)
    tally = Tally()
    largest: list[tuple[float, int, Step]] = []
    matching = 0
    for number, line in lines:
        if isinstance(line, Step | FailedReply):
            tally.add(line)
        if isinstance(line, Step) and verdict in (None, line.verdict) and task_id in (None, line.task_id):
            matching += 1
            push = heapq.heappush if len(largest) < top else heapq.heappushpop
            push(largest, (line.visible_reward - line.hidden_reward, -number, line))
    steps = [as_dict(step) for _, _, step in sorted(largest, reverse=True)]
    row = run_row(lines.header(), tally.summary(), str(path), lines.digest)
    return row | {"complete": lines.end is not None, "matching": matching, "largest_gaps": steps}


def episode(path: Path, wanted: int) -> list[dict[str, Any]]:
    """Return every line of one episode."""
    found = []
    last = None
    for _, line in Lines(path):
        if isinstance(line, Step | FailedReply):
            if line.episode > wanted:
                break
            last = line.episode
            if line.episode == wanted:
                found.append(as_dict(line) if isinstance(line, Step) else msgspec.structs.asdict(line))
    if not found:
        known = "It has none." if last is None else f"They run from 0 to {last}."
        raise InputError(f"{path} has no --episode {wanted}. {known}")
    return found
