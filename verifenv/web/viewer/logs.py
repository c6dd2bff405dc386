"""A trainer's log, as a run with a reward and no hidden verifier."""

import json
import math
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from verifenv.core import InputError
from verifenv.receipts.format import encode
from verifenv.reports.layout import plural
from verifenv.tasks.logs import Log, Rollout
from verifenv.tasks.turns import as_turns
from verifenv.web.viewer.latest import Latest
from verifenv.web.viewer.rows import NO_STEP, Labels, Row, Rows, mean, scratch_file
from verifenv.web.viewer.scans import Scanner
from verifenv.web.viewer.source import IDENTIFYING, Document, Source, chart, state, turn

_CALL = "<tool_call>"
_WHOLE_CALL = re.compile(r"<tool_call>(?:(?!<tool_call>).)*?</tool_call>", re.S)
_MOST_TOOLS = 100  # names that can be filtered by: a model may make up any number


class _Kept(msgspec.Struct, array_like=True):
    """What is kept of a rollout, on the disk."""

    step: int | None
    task_id: str
    where: str
    reward: float | None
    outcome: str
    failure: str
    prompt: str
    response: str
    reference: Any


class _Reading:
    """One whole reading of a log."""

    def __init__(self, path: Path) -> None:
        self.rows = Rows()
        self.ids: list[str] = []
        self.error = ""
        self.log: Log | None = None
        self._file = scratch_file(self)
        self._size = 0
        self._mark = 0
        self._tools: set[str] = set()
        try:
            self.log = Log(path)
            for rollout in self.log:
                self._add(rollout)
        except InputError as error:
            self.error = str(error)

    def _add(self, rollout: Rollout) -> None:
        outcome = _outcome(rollout)
        content = [
            rollout.reward,
            outcome,
            rollout.failure,
            rollout.prompt,
            rollout.response,
            rollout.reference,
        ]
        line = encode([rollout.step, rollout.task_id, rollout.where, *content]) + b"\n"
        self._mark = zlib.crc32(encode([rollout.step, content]), self._mark)
        if len(self.ids) < IDENTIFYING:
            self.ids.append(f"{self._mark:08x}")
        reward = math.nan if rollout.reward is None else rollout.reward
        step = NO_STEP if rollout.step is None else rollout.step
        labels = Labels(outcome=outcome, tool=self._tools_in(rollout.response))
        text = f"{rollout.task_id}\n{rollout.prompt}\n{rollout.response}"
        self.rows.add(Row(self._size, self._mark, labels, text, reward, rank=reward, training_step=step))
        self._size += self._file.write(line)

    def _tools_in(self, response: str) -> tuple[str, ...]:
        if _CALL not in response:
            return ()
        names = {call["function"]["name"] for one in as_turns(response) for call in one.get("tool_calls", ())}
        if len(self._tools) < _MOST_TOOLS:
            self._tools |= names
        return tuple(sorted(names & self._tools))

    def kept(self, row: int) -> _Kept:
        self._file.seek(self.rows.place(row))
        return _Kept(*json.loads(self._file.readline()))


class Rollouts(Source):
    """What the page shows of a log. It is read aside, and again when `stamp` says that it has changed."""

    def __init__(self, path: Path, stamp: Callable[[], object]) -> None:
        super().__init__()
        self._stamp = stamp
        self._latest = Latest(lambda: _Reading(path))
        self._reading: _Reading | None = None
        self._scanner = Scanner(self, path)

    def refresh(self) -> bool:
        """Take the latest reading."""
        result = self._latest.get(self._stamp())
        with self.lock:
            if result is not None and result.value is not self._reading:
                self._reading = result.value
                self.rows, self.ids = result.value.rows, result.value.ids
                self.revision += 1
                self.is_reading = False
        return False

    def integrity(self) -> Document:
        """Return the lines that were passed over. A log has no digests, so an edit cannot be told."""
        reading = self._reading
        if reading is None:
            return state("reading", "Reading the log.")
        if reading.error or reading.log is None:
            covered = " Figures cover what came before." if len(reading.rows) else ""
            return state("damaged", reading.error + covered)
        damage = reading.log.damage
        if not damage.count:
            return state("whole", "All of it could be read. A log has no digests, so an edit would not show.")
        named = f" The first {len(damage.first)}:" if damage.count > len(damage.first) else ""
        return state("damaged", f"Left out: {plural(damage.count, 'damaged record')}.{named}") | {
            "places": damage.first
        }

    def overview(self) -> Document:
        """Return the log's size, and its reward by step."""
        log = None if self._reading is None else self._reading.log
        if log is None:
            return {"kind": "log"}
        steps = np.unique(self.rows.column("training_step"))
        steps = steps[steps != NO_STEP].tolist()
        rewards = self.rows.column("visible")
        timeline = self.rows.timeline()
        stepped = ["training_step"] if steps else []
        return {
            "kind": "log",
            "format": log.format,
            "can_be_scanned": log.has_rewards,
            "notes": list(log.notes),
            "rollouts": len(self.rows),
            "rewarded": int(np.count_nonzero(~np.isnan(rewards))),
            "reward": mean(rewards),
            "training_steps": len(steps),
            "timeline": timeline,
            "chart": chart(timeline, "training steps" if steps else "rollouts"),
            "columns": ["rollout", *stepped, "prompt", "reward", "outcome", "response"],
            "orders": {"gap": "best paid", "lowest": "worst paid", "first": "first", "last": "latest"},
        }

    def scan(self) -> Document:
        """Return the log's scan."""
        return self._scanner.page(self._stamp())

    def _kept(self, row: int) -> _Kept:
        assert self._reading is not None, "there are no rows before the first reading"
        return self._reading.kept(row)

    def step(self, row: int) -> Document:
        """Return a rollout's step, prompt, reward and response."""
        kept = self._kept(row)
        texts = {"prompt": kept.prompt or kept.task_id, "answer": kept.response}
        return {
            "episode": row,
            "training_step": kept.step,
            "reward": kept.reward,
            "outcome": kept.outcome,
            **texts,
        }

    def episode(self, row: int) -> Document:
        """Return a rollout with each of its calls and their outputs."""
        kept = self._kept(row)
        paid = "It has no reward." if kept.reward is None else f"Reward {kept.reward:zg}."
        failure = kept.failure and f"The grader failed: {kept.failure}"
        cut = "A limit cut the response off." if kept.outcome == "cut off" else ""
        at = "" if kept.step is None else f", training step {kept.step:,}"
        return {
            "title": f"Rollout {row}{at}",
            "note": f"From {kept.where}.",
            "prompt": kept.prompt or None,
            "reference": kept.reference,
            "turns": [*_turns(kept.response), turn("Result", None, paid, failure, cut)],
        }


def _outcome(rollout: Rollout) -> str:
    if rollout.failure:
        return "grader failed"
    if rollout.reward is None:
        return "no reward"
    return "cut off" if rollout.cut_off else "scored"


def _turns(response: str) -> Iterator[Document]:
    calls = 0
    for message in as_turns(response):
        if message["role"] == "tool":
            yield turn(f"Output of {message['name']}", message["content"], is_output=True)
            continue
        # The last turn has its calls in its text too.
        said = (
            _WHOLE_CALL.sub("", message["content"]).strip() if "tool_calls" in message else message["content"]
        )
        if said or not response:
            yield turn("Response", said)
        for call in message.get("tool_calls", ()):
            calls += 1
            yield turn(f"Call {calls}: {call['function']['name']}", _arguments(call["function"]["arguments"]))


def _arguments(arguments: dict[str, Any]) -> Any:
    """Return a call's arguments, as text where they all are, so that a script keeps its lines."""
    if all(isinstance(value, str) for value in arguments.values()):
        return "\n".join(f"{name}: {value}" for name, value in arguments.items()) or None
    return arguments
