"""Follow one receipts file: a few numbers for each step in memory, and its text on the disk."""

import codecs
import itertools
import json
import os
import tempfile
import threading
from array import array
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from verifenv.checks.integrity import check_file
from verifenv.core import InputError, ReceiptError, Verdict
from verifenv.receipts.format import (
    MAX_LINE,
    SEAL_LENGTH,
    End,
    FailedReply,
    Header,
    Line,
    Step,
    decode,
    seal,
)
from verifenv.receipts.reader import Lines
from verifenv.receipts.summary import Tally

VERDICTS = (*(verdict.value for verdict in Verdict), "failed")
_BATCH = 2**21  # bytes between two chances for a request to get in
_CHUNK = 2**20
_COLUMNS = {"offset": "q", "episode": "q", "visible": "d", "hidden": "d", "text_end": "q", "reason": "I"}
_COLUMNS |= dict.fromkeys(("verdict", "hidden_verdict", "final", "audited"), "B")
_CODES = {name: code for code, name in enumerate(VERDICTS)}


class Index:
    """Hold `lock` to read it."""

    def __init__(self, path: Path) -> None:
        self.header = Lines(path).header()  # which refuses what is no receipts file
        self.path, self.lock = path.expanduser().resolve(), threading.Lock()
        self.revision = 0
        self._restart(None)

    def _restart(self, identity: int | None) -> None:
        self._identity, self._changed = identity, 0
        self._columns: dict[str, array[Any]] = {name: array(code) for name, code in _COLUMNS.items()}
        self._texts = tempfile.TemporaryFile()  # noqa: SIM115  (each step's id and answer, for searching)
        self._digest = self._last_line = b""
        self._text_size = self._lines = self.position = self.size = 0
        self.reasons: dict[str, int] = {}
        self.tally, self.ended, self.checked = Tally(), False, False
        self.problem: str | None = None

    def column(self, name: str) -> NDArray[Any]:
        return np.array(self._columns[name])

    def __len__(self) -> int:
        return len(self._columns["offset"])

    def advance(self) -> bool:
        """Take in some more of the file. False if there is nothing to do just now."""
        try:
            with self.path.open("rb") as file:
                lines = self._news(file)
        except OSError as error:
            self.problem, self._identity = f"It can no longer be read: {error.strerror}.", None
            return False
        if lines:
            with self.lock:
                self._take(lines)
        elif self.ended and not self.checked:
            self._check()
        return bool(lines)

    def _news(self, file: BinaryIO) -> list[bytes]:
        status = os.fstat(file.fileno())
        file.seek(self.position - len(self._last_line))
        edited = status.st_size == self.size and status.st_mtime_ns != self._changed
        if status.st_ino != self._identity or edited or file.read(len(self._last_line)) != self._last_line:
            with self.lock:
                self._texts.close()
                self._restart(status.st_ino)
                self.revision += 1
            file.seek(0)
        self.size, self._changed = status.st_size, status.st_mtime_ns
        data = file.read(_BATCH) + file.readline(MAX_LINE)
        *whole, rest = data.split(b"\n")
        if len(rest) > MAX_LINE - 1:
            self.problem = self.problem or f"A line is over {MAX_LINE // 2**20} MiB, so reading stops there."
        return whole  # the rest is still being written

    def _take(self, lines: list[bytes]) -> None:
        texts: list[bytes] = []
        for raw in lines:
            self._lines += 1
            if (line := self._decoded(raw)) is not None and isinstance(line, Step | FailedReply):
                self.tally.add(line)
                texts.append(self._add(line))
            elif isinstance(line, Header) and self._lines == 1:
                self.header = line  # the file may have been replaced
            self.ended |= isinstance(line, End)
            self.position += len(raw) + 1
        self._texts.seek(0, os.SEEK_END)
        self._texts.write(b"".join(texts))
        self._last_line, self.checked, self.revision = (lines[-1] + b"\n")[-200:], False, self.revision + 1

    def _decoded(self, raw: bytes) -> Line | None:
        if self.ended:
            self.problem = self.problem or f"Line {self._lines:,} follows the end line, and is left out."
            return None
        raw = raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r") + b"\n"
        self._digest, closing = seal(raw[:-SEAL_LENGTH], self._digest)
        if self.problem is None and not raw.endswith(closing):
            self.problem = f"Line {self._lines:,} was edited or moved, or one before it was dropped."
        try:
            return decode(raw, True)
        except (ValueError, RecursionError, msgspec.DecodeError):
            self.problem = self.problem or f"Line {self._lines:,} does not follow the format."
            return None

    def _add(self, line: Step | FailedReply) -> bytes:
        if isinstance(line, Step):
            answer, reason, audited = (
                line.answer,
                line.reason,
                line.hidden_verdict != "abstain" or line.move == "decline",
            )
            rewards, final = (line.score, line.hidden_score), line.terminated
            verdicts = _CODES[line.verdict], _CODES[line.hidden_verdict]
        else:
            answer, reason, audited, rewards, final = line.text, line.status, False, (0.0, 0.0), False
            verdicts = _CODES["failed"], _CODES["abstain"]
        text = searchable("\n".join([line.task_id, answer, *_stated_reasons(line.reply)])) + b"\0"
        self._text_size += len(text)
        code = self.reasons.setdefault(reason, len(self.reasons))
        row = (
            self.position,
            min(line.episode, 2**62),
            *rewards,
            self._text_size,
            code,
            *verdicts,
            final,
            audited,
        )
        for column, value in zip(self._columns.values(), row, strict=True):
            column.append(value)
        return text

    def _check(self) -> None:
        """Once the run has ended, as `receipts check` does."""
        try:
            check_file(self.path)
        except (ReceiptError, InputError, OSError) as error:
            found = (
                f"Line {error.line:,}: {error.problem}"
                if isinstance(error, ReceiptError) and error.line
                else str(error)
            )
            self.problem = self.problem or found
        self.checked, self.revision = True, self.revision + 1

    @property
    def digest(self) -> str:
        return self._digest.decode()

    def containing(self, words: str) -> NDArray[np.bool_]:
        ends, found, start = self.column("text_end"), [np.zeros(0, bool)], 0
        while start < self._text_size:
            stop = int(ends[min(int(np.searchsorted(ends, start + _CHUNK)), len(ends) - 1)])
            self._texts.seek(start)
            texts = self._texts.read(stop - start).split(b"\0")[:-1]
            found.append(
                np.fromiter(map(bytes.find, texts, itertools.repeat(searchable(words))), np.int64) >= 0
            )
            start = stop
        return np.concatenate(found)

    def line(self, row: int) -> dict[str, Any]:
        try:
            with self.path.open("rb") as file:
                file.seek(self._columns["offset"][row])
                raw = file.readline(MAX_LINE)
            decode(raw, True)
            return dict(json.loads(raw))
        except (OSError, ValueError, msgspec.DecodeError):
            raise InputError("The file has changed or is gone, so that step cannot be read.") from None


def _stated_reasons(reply: dict[str, Any] | None) -> list[str]:
    """Those of a study's agents, whose answer is a bare decision."""
    votes = (reply or {}).get("votes")
    return (
        [str(vote.get("reason")) for vote in votes if isinstance(vote, dict)]
        if isinstance(votes, list)
        else []
    )


def searchable(text: str) -> bytes:
    return text.casefold().replace("\0", " ").encode(errors="replace")
