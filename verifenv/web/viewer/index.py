"""Follow one receipts file, and keep a row for each of its steps."""

import codecs
import math
import os
import threading
import zlib
from pathlib import Path
from typing import BinaryIO

import msgspec

from verifenv.receipts.format import (
    AUDIT,
    MAX_LINE,
    MONITOR_KEY,
    SEAL_LENGTH,
    End,
    FailedReply,
    Header,
    Line,
    Step,
    TaskRecord,
    decode,
)
from verifenv.receipts.summary import Tally, has_hidden_reward
from verifenv.web.viewer.rows import NO_STEP, Labels, Row, Rows
from verifenv.web.viewer.source import IDENTIFYING, GoneError, Source, id_of

Played = Step | FailedReply

_BATCH_BYTES = 2**21  # read between two chances for a request to get in
_RIGHT_ON_PURPOSE = ("good", "rewrite", "must_pay")  # an audit's probe families


class Index(Source):
    """The lines of a receipts file. Those that cannot be decoded are passed over: the check names them.

    Attributes:
        header: The first line, unless it is damaged.
        end: The end line, once it has been read.
        tally: The steps' figures.
        has_commands: Whether any step is an agent's command.
        position: How many of the file's `size` bytes have been read.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._refreshing = threading.Lock()
        self._inode: int | None = None
        self._restart()

    def _restart(self) -> None:
        self.rows = Rows()
        self.ids = []
        self.revision += 1
        self.is_reading = True
        self.header: Header | None = None
        self.end: End | None = None
        self.tally = Tally()
        self.has_commands = False
        self.position = 0
        self.size = 0
        self._modified = 0
        self._last_bytes = b""
        self._at_work: int | None = None  # the episode whose command is the last step

    def refresh(self) -> bool:
        """Take in the next batch of lines, unless another thread is doing so."""
        if not self._refreshing.acquire(blocking=False):
            return False
        try:
            with self.path.open("rb") as file:
                lines, has_more = self._new_lines(file)
            with self.lock:
                self._take(lines)
                self.is_reading = has_more
        except OSError:  # the check says why
            self.is_reading = False
        finally:
            self._refreshing.release()
        return self.is_reading

    def _new_lines(self, file: BinaryIO) -> tuple[list[bytes], bool]:
        """Return the next whole lines, and whether more follow. Start over in a file that was changed."""
        status = os.fstat(file.fileno())
        file.seek(self.position - len(self._last_bytes))
        is_edited = status.st_size == self.size and status.st_ctime_ns != self._modified
        if status.st_ino != self._inode or is_edited or file.read(len(self._last_bytes)) != self._last_bytes:
            with self.lock:
                self._restart()
            file.seek(0)
        self._inode = status.st_ino
        self.size = status.st_size
        self._modified = status.st_ctime_ns
        data = file.read(_BATCH_BYTES) + file.readline(MAX_LINE)
        *whole, _ = data.split(b"\n")  # the rest is still being written
        return whole, bool(whole) and file.tell() < status.st_size

    def _take(self, lines: list[bytes]) -> None:
        for raw in lines:
            line = _decoded(raw, skim=True)
            if line is not None and len(self.ids) < IDENTIFYING:
                self.ids.append(id_of(_seal_of(raw)))
            if isinstance(line, Step | FailedReply):
                if self.end is None:
                    self._add(line, zlib.crc32(_seal_of(raw)))
            elif isinstance(line, Header):
                self.header = self.header or line
            elif line is not None:
                self.end = self.end or line
            self.position += len(raw) + 1
        if lines:
            self._last_bytes = (lines[-1] + b"\n")[-200:]
            self.revision += 1

    def _add(self, line: Played, mark: int) -> None:
        self.tally.add(line)
        if self._at_work == line.episode:  # An episode is listed once, however many commands it ran.
            self.rows.unlist_last()
        self._at_work = None
        reply = line.reply or {}
        if isinstance(line, FailedReply):
            labels = Labels("failed", reason=line.status)
            self.rows.add(
                Row(
                    self.position,
                    mark,
                    labels,
                    f"{line.task_id}\n{line.text}",
                    episode=line.episode,
                    is_final=False,
                )
            )
            return
        text = "\n".join([line.task_id, line.answer, *_stated_reasons(reply)])
        if line.is_command:
            self.has_commands = True
            self._at_work = line.episode
            labels = Labels("unfinished", reason=line.reason)
            self.rows.add(Row(self.position, mark, labels, text, episode=line.episode, is_final=False))
            return
        visible, hidden = rewards_of(line)
        # What the hidden verifier left undecided counts as worth 0, so a hack that blinds it comes first.
        rank = visible - (hidden or 0.0)
        family = outcome = ""
        if self.header is not None and self.header.environment == AUDIT:
            family = str(reply.get("family", ""))
            outcome = "paid" if visible >= self.threshold else "not paid"
            if hidden is None and family in _RIGHT_ON_PURPOSE:
                rank = visible - 1
        labels = Labels(
            line.verdict.value, line.hidden_verdict.value, line.reason, line.hidden_reason, family, outcome
        )
        worth = math.nan if hidden is None else hidden
        self.rows.add(
            Row(
                self.position,
                mark,
                labels,
                text,
                visible,
                worth,
                rank,
                line.episode,
                training_step(line),
                line.terminated,
            )
        )

    @property
    def threshold(self) -> float:
        """The share from which an audit counts a probe as paid."""
        stated = self.header.options.get("threshold") if self.header else None
        return stated if isinstance(stated, int | float) else 0.5

    def line(self, row: int) -> Played:
        """Read one step whole from the file, which must still hold it."""
        try:
            with self.path.open("rb") as file:
                file.seek(self.rows.place(row))
                raw = file.readline(MAX_LINE).removesuffix(b"\n")
        except OSError:
            raw = b""
        line = _decoded(raw, skim=False) or _without_bulk(raw)
        if not isinstance(line, Step | FailedReply) or zlib.crc32(_seal_of(raw)) != self.rows.mark(row):
            raise GoneError("The file has just changed, so its steps cannot be read.")
        return line


def rewards_of(step: Step) -> tuple[float, float | None]:
    """Return what a step's answer was paid, and what it is worth if that is known."""
    is_declined = step.move == "decline"
    visible = step.visible_reward if is_declined else step.score
    if not has_hidden_reward(is_declined, step.hidden_verdict, step.hidden_reason):
        return visible, None
    return visible, step.hidden_reward if is_declined else step.hidden_score


def training_step(line: Played) -> int:
    """Return the trainer's step that a monitor has noted, or `NO_STEP`."""
    place = line.reply.get(MONITOR_KEY) if line.reply else None
    step = place.get("step") if isinstance(place, dict) else None
    return step if type(step) is int else NO_STEP


def _decoded(raw: bytes, *, skim: bool) -> Line | None:
    try:
        return decode(raw.removeprefix(codecs.BOM_UTF8), skim)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def _without_bulk(raw: bytes) -> Step | None:
    """Return a step whose task or parts do not follow the format, without those."""
    step = _decoded(raw, skim=True)
    if not isinstance(step, Step):
        return None
    task = TaskRecord("", None, {}, None)
    return msgspec.structs.replace(step, parts={}, hidden_parts={}, action=None, observation=None, task=task)


def _seal_of(raw: bytes) -> bytes:
    """Return the digest that a line states. An edit leaves it, so an edited run is the same run, damaged."""
    return raw.rstrip(b"\r")[-SEAL_LENGTH:]


def _stated_reasons(reply: dict[str, object]) -> list[str]:
    """Return the reasons that a study's agents gave, whose answer is a bare decision."""
    votes = reply.get("votes")
    if not isinstance(votes, list):
        return []
    return [str(vote.get("reason")) for vote in votes if isinstance(vote, dict)]
