"""An append-only JSON Lines file: receipts, a ledger, or an audit's journal.

A kill or a full disk loses at most the line that was being written. In a chained log, each line ends with a
digest of itself and of the line before it.
"""

import codecs
import contextlib
import json
import os
import weakref
from collections.abc import Iterator
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Self

from verifenv.core import InputError, ReceiptError
from verifenv.receipts.drafts import at_path
from verifenv.receipts.format import MAX_LINE, SEAL_LENGTH, seal

_OPEN_FILES: "weakref.WeakSet[FileIO]" = weakref.WeakSet()


class LogWriter:
    """Appends to an open file, which it locks against other writers.

    `size` and `digest` are those of the lines so far. To go on with a log, set them from a `LogReader`.
    Whatever the file holds beyond `size` is cut off before the next line is written.

    Args:
        path: The file's path.
        file: The file, open for writing.
        chained: Whether each line gets a digest.
    """

    def __init__(self, path: Path, file: FileIO, *, chained: bool = True) -> None:
        self.path = path
        self.file = file
        self.size = 0
        self.digest = b""
        self._chained = chained
        self._may_be_torn = True
        self._is_alone = _lock(file)
        _OPEN_FILES.add(file)

    @classmethod
    def reopen(cls, path: Path, if_busy: str, *, chained: bool = True) -> Self:
        """Open or create the file. If another writer has it, raise an `InputError` that says `if_busy`."""
        log = cls(path, FileIO(path, "a"), chained=chained)
        if not log._is_alone:
            log.file.close()
            raise InputError(if_busy)
        return log

    def append(self, encoded: bytes) -> bytes:
        """Write a JSON object as one line, and return the line."""
        if self._chained:
            body = encoded[:-1]
            digest, closing = seal(body, self.digest)
            line = body + closing
        else:
            digest, line = b"", encoded + b"\n"
        if len(line) > MAX_LINE:
            raise InputError(f"A receipt's line is over {MAX_LINE // 2**20} MiB. Trim the task's metadata.")
        try:
            if self._may_be_torn:
                self.cut_back()
            self._may_be_torn = True
            written = self.file.write(line)
            while written < len(line):
                written += self.file.write(line[written:])
        except OSError as error:
            with contextlib.suppress(OSError):
                self.cut_back()
            raise at_path(error, self.path) from error
        self.size, self.digest = self.size + len(line), digest
        self._may_be_torn = False
        return line

    def cut_back(self) -> None:
        """Make the file end with its last whole line."""
        if self.file.seek(0, os.SEEK_END) < self.size:  # Only the line end was lost.
            self.file.write(b"\n")
        self.file.truncate(self.size)
        self.file.seek(self.size)


class LogReader:
    """The numbered whole lines of a log. `size`, `digest` and `count` cover those that were read so far.

    Args:
        path: The file.
        name: The `format` that its first line must give.
        version: The `version` that its first line must give.
        chained: Refuse a line whose digest does not match.
        strict: Also refuse what a reader can live with: a torn last line, a byte-order mark, CRLF line ends.
        needs_line_end: Take a last line with no line end for torn, even if its digest matches.
    """

    def __init__(
        self,
        path: Path,
        name: str,
        version: int,
        *,
        chained: bool = True,
        strict: bool = False,
        needs_line_end: bool = False,
    ) -> None:
        self.path = path
        self.size = self.count = 0
        self.digest = b""
        self._name = name
        self._version = version
        self._chained = chained
        self._strict = strict
        self._needs_line_end = needs_line_end

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        offset = self.size = self.count = 0
        self.digest = b""
        with self.path.open("rb", buffering=2**20) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), b""), 1):
                offset += len(line)
                if number == 1 and line.endswith(b"\n"):
                    self._check_header(line)
                digest, closing = seal(line[:-SEAL_LENGTH], self.digest)
                if not line.endswith(closing):
                    has_line_end = line.endswith(b"\n")
                    line = self._as_written(number, line)
                    digest, closing = seal(line[:-SEAL_LENGTH], self.digest)
                    is_sealed = line.endswith(closing)
                    is_whole = has_line_end or (is_sealed and not self._needs_line_end)
                    if line.isspace() or not is_whole:
                        continue
                    if self._chained and not is_sealed:
                        raise self._broken_chain(number)
                    if not has_line_end:
                        offset += 1
                self.size = offset
                self.digest = digest
                self.count = number
                yield number, line

    def _as_written(self, number: int, line: bytes) -> bytes:
        """Undo what copying a file does to a line or, when strict, name it."""
        if len(line) > MAX_LINE:
            raise ReceiptError(self.path, number, f"the line is over {MAX_LINE // 2**20} MiB.")
        if not self._strict:
            return line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n"
        if line.endswith(b"\r\n") or line.startswith(codecs.BOM_UTF8):
            problem = "an editor or git added CRLF line ends or a byte-order mark. Use the original bytes."
            raise ReceiptError(self.path, number, problem)
        if not line.endswith(b"\n"):
            raise ReceiptError(self.path, number, "the line is cut off. The steps before it still read.")
        raise self._broken_chain(number)

    def _broken_chain(self, number: int) -> ReceiptError:
        problem = "the digest does not match: this line was edited or moved, or one before it was dropped."
        return ReceiptError(self.path, number, problem)

    def _check_header(self, line: bytes) -> None:
        try:
            header = json.loads(line)
        except (ValueError, RecursionError):
            header = None
        if not isinstance(header, dict) or header.get("format") != self._name:
            raise self.not_a_header()
        if header.get("version") != self._version:
            problem = (
                f"unknown format version {header.get('version')!r}; this verifenv reads {self._version}."
            )
            raise ReceiptError(self.path, 1, f"{problem} If the file is newer, upgrade verifenv.")

    def not_a_header(self) -> ReceiptError:
        """Return the error for a file that is of another kind."""
        return ReceiptError(self.path, 1, f"this is not the header of a {self._name.replace('.', ' ')} file.")


def _lock(file: FileIO) -> bool:
    """Return False if another writer holds the file. Where there are no locks, that cannot be told."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError) as error:
        return not isinstance(error, BlockingIOError)
    return True


def _close_inherited_files() -> None:
    """Close a forked child's copies of the logs, which would stay locked for as long as it lives."""
    for file in list(_OPEN_FILES):
        file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited_files)
