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
from verifenv.receipts.summary import Tally, has_hidden_reward

VERDICTS = (*(verdict.value for verdict in Verdict), "failed")
_BATCH_BYTES = 2**21  # read between two chances for a request to get in
_SEARCH_BYTES = 2**20
# Each column, with the type code of its array.
_COLUMNS = {
    "offset": "q",
    "episode": "q",
    "visible": "d",
    "hidden": "d",
    "text_end": "q",
    "reason": "I",
    "verdict": "B",
    "hidden_verdict": "B",
    "final": "B",
    "has_hidden": "B",
}
_CODES = {name: code for code, name in enumerate(VERDICTS)}


class Index:
    """The steps of a file that may still be growing. Hold `lock` to read it.

    Attributes:
        revision: Goes up with every change.
        position: How many of the file's `size` bytes have been read.
        reasons: The code of each reason in the "reason" column.
        ended: Whether the end line has been read.
        checked: Whether the ended file has been checked as a whole.
        problem: The first thing that is wrong with the file.
    """

    def __init__(self, path: Path) -> None:
        self.header = Lines(path).header()  # which refuses what is no receipts file
        self.path = path.expanduser().resolve()
        self.lock = threading.Lock()
        self.revision = 0
        self._restart(None)

    def _restart(self, inode: int | None) -> None:
        self.position = 0
        self.size = 0
        self.reasons: dict[str, int] = {}
        self.tally = Tally()
        self.ended = False
        self.checked = False
        self.problem: str | None = None
        self._inode = inode
        self._modified = 0
        self._columns: dict[str, array[Any]] = {name: array(code) for name, code in _COLUMNS.items()}
        self._texts = tempfile.TemporaryFile()  # noqa: SIM115  (each step's id and answer, for searching)
        self._text_size = 0
        self._lines = 0
        self._digest = b""
        self._last_bytes = b""

    def column(self, name: str) -> NDArray[Any]:
        """Return a copy of one column, with a value for each step."""
        return np.array(self._columns[name])

    def __len__(self) -> int:
        return len(self._columns["offset"])

    def advance(self) -> bool:
        """Take in some more of the file. Return False if there is nothing new."""
        try:
            with self.path.open("rb") as file:
                lines = self._new_lines(file)
        except OSError as error:
            self.problem = f"It can no longer be read: {error.strerror}."
            self._inode = None
            return False
        if lines:
            with self.lock:
                self._take(lines)
        elif self.ended and not self.checked:
            self._check()
        return bool(lines)

    def _new_lines(self, file: BinaryIO) -> list[bytes]:
        """Return the next batch of whole lines. Start over if the file was replaced or edited."""
        status = os.fstat(file.fileno())
        file.seek(self.position - len(self._last_bytes))
        is_edited = status.st_size == self.size and status.st_mtime_ns != self._modified
        if status.st_ino != self._inode or is_edited or file.read(len(self._last_bytes)) != self._last_bytes:
            with self.lock:
                self._texts.close()
                self._restart(status.st_ino)
                self.revision += 1
            file.seek(0)
        self.size = status.st_size
        self._modified = status.st_mtime_ns
        data = file.read(_BATCH_BYTES) + file.readline(MAX_LINE)
        *whole, rest = data.split(b"\n")
        if len(rest) > MAX_LINE - 1:
            self.problem = self.problem or f"A line is over {MAX_LINE // 2**20} MiB, so reading stops there."
        return whole  # the rest is still being written

    def _take(self, lines: list[bytes]) -> None:
        texts: list[bytes] = []
        for raw in lines:
            self._lines += 1
            line = self._decoded(raw)
            if isinstance(line, Step | FailedReply):
                self.tally.add(line)
                texts.append(self._add(line))
            elif isinstance(line, Header) and self._lines == 1:
                self.header = line  # the file may have been replaced
            self.ended |= isinstance(line, End)
            self.position += len(raw) + 1
        self._texts.seek(0, os.SEEK_END)
        self._texts.write(b"".join(texts))
        self._last_bytes = (lines[-1] + b"\n")[-200:]
        self.checked = False
        self.revision += 1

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
        """Add a line to the columns, and return its text for searching."""
        columns = self._columns
        if isinstance(line, Step):
            answer = line.answer
            reason = line.reason
            is_declined = line.move == "decline"
            columns["visible"].append(line.visible_reward if is_declined else line.score)
            columns["hidden"].append(line.hidden_reward if is_declined else line.hidden_score)
            columns["verdict"].append(_CODES[line.verdict])
            columns["hidden_verdict"].append(_CODES[line.hidden_verdict])
            columns["final"].append(line.terminated)
            columns["has_hidden"].append(
                has_hidden_reward(is_declined, line.hidden_verdict, line.hidden_reason)
            )
        else:
            answer = line.text
            reason = line.status
            columns["verdict"].append(_CODES["failed"])
            columns["hidden_verdict"].append(_CODES["abstain"])
            for name in ("visible", "hidden", "final", "has_hidden"):
                columns[name].append(0)
        text = _searchable("\n".join([line.task_id, answer, *_stated_reasons(line.reply)])) + b"\0"
        self._text_size += len(text)
        columns["offset"].append(self.position)
        columns["episode"].append(min(line.episode, 2**62))
        columns["text_end"].append(self._text_size)
        columns["reason"].append(self.reasons.setdefault(reason, len(self.reasons)))
        return text

    def _check(self) -> None:
        """Check the ended file as `receipts check` does."""
        try:
            check_file(self.path)
        except (ReceiptError, InputError, OSError) as error:
            found = str(error)
            if isinstance(error, ReceiptError) and error.line:
                found = f"Line {error.line:,}: {error.problem}"
            self.problem = self.problem or found
        self.checked = True
        self.revision += 1

    @property
    def digest(self) -> str:
        """The digest of the last line that was read."""
        return self._digest.decode()

    def containing(self, words: str) -> NDArray[np.bool_]:
        """Return, for each step, whether its id or its answer holds these words."""
        ends = self.column("text_end")
        wanted = itertools.repeat(_searchable(words))
        found = [np.zeros(0, bool)]
        start = 0
        while start < self._text_size:
            last_row = min(int(np.searchsorted(ends, start + _SEARCH_BYTES)), len(ends) - 1)
            stop = int(ends[last_row])
            self._texts.seek(start)
            texts = self._texts.read(stop - start).split(b"\0")[:-1]
            found.append(np.fromiter(map(bytes.find, texts, wanted), np.int64) >= 0)
            start = stop
        return np.concatenate(found)

    def line(self, row: int) -> dict[str, Any]:
        """Read one step whole from the file."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._columns["offset"][row])
                raw = file.readline(MAX_LINE)
            decode(raw, True)
            return dict(json.loads(raw))
        except (OSError, ValueError, msgspec.DecodeError):
            raise InputError("The file has changed or is gone, so that step cannot be read.") from None


def _stated_reasons(reply: dict[str, Any] | None) -> list[str]:
    """Return the reasons that a study's agents gave, whose answer is a bare decision."""
    votes = (reply or {}).get("votes")
    if not isinstance(votes, list):
        return []
    return [str(vote.get("reason")) for vote in votes if isinstance(vote, dict)]


def _searchable(text: str) -> bytes:
    return text.casefold().replace("\0", " ").encode(errors="replace")
