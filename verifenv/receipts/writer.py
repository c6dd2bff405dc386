"""Write receipts so that a kill or a full disk loses no finished step."""

import contextlib
import dataclasses
import itertools
import multiprocessing
import multiprocessing.util
import os
import signal
import threading
import weakref
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.receipts.format import End, FailedReply, Header, Line, Step, encode
from verifenv.receipts.log import LogWriter
from verifenv.receipts.reader import Lines
from verifenv.receipts.summary import Summary, Tally, as_stored

StrPath = str | os.PathLike[str]

_RECORDERS_IN_WORKER: "weakref.WeakSet[Recorder]" = weakref.WeakSet()


def receipts_path(path: StrPath) -> Path:
    """Return the file that receipts will go to, and refuse at once a place that cannot be written."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"receipts must be the path of a file or a folder, got {path!r}.")
    target = Path(path).expanduser().absolute()
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        target /= "receipts.jsonl"
    nearest = next(parent for parent in target.parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write receipts to {path}: {nearest} is not a writable folder.")
    return target


def numbered(path: Path) -> Iterator[Path]:
    """Yield run.jsonl, run-2.jsonl, run-3.jsonl and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


class Recorder:
    """Numbers episodes, tallies them and writes their receipts.

    Args:
        header: The first line.
        path: The file to create, or the next free numbered one. With None, nothing is written.
    """

    def __init__(self, header: Header, path: Path | None) -> None:
        self.pid = os.getpid()
        self._tally = Tally()
        self._log: LogWriter | None = None
        self.ended = False
        self._mid_episode = False
        self._mid_line = False
        if path is not None:
            self._log = LogWriter(*create_numbered(path))
            try:
                self._write(header)
            except BaseException:
                self.discard()
                raise

    @classmethod
    def continuing(cls, header: Header, path: Path) -> "Recorder":
        """Return a recorder as it stood after the file's last whole line.

        Replies of the status "error" at its end are dropped, to be asked for again: an outage began there.
        """
        recorder = cls(header, None)
        lines = Lines(path)
        log = LogWriter.reopen(path, f"Cannot resume {path}: its run is still going on.")
        try:
            pending: list[Step | FailedReply] = []
            for _, line in lines:
                if isinstance(line, Step | FailedReply):
                    pending.append(line)
                if isinstance(line, FailedReply) and line.status == "error":
                    continue
                while pending:
                    recorder.add(pending.pop(0))
                log.size, log.digest = lines.log.size, lines.log.digest
            log.cut_back()
        except BaseException:
            log.file.close()
            raise
        recorder._log = log
        recorder.ended = lines.end is not None
        return recorder

    @property
    def path(self) -> Path | None:
        """The file that is written, which has a number in its name if the wanted one was taken."""
        return None if self._log is None else self._log.path

    @property
    def begun(self) -> int:
        """The number of episodes that have a line."""
        return self._tally.begun

    def add(self, line: Step | FailedReply) -> None:
        """Give the line its episode's number, write it and count it."""
        continues_episode = self._mid_episode and line.attempt > 1
        line.episode = self._tally.begun - 1 if continues_episode else self._tally.begun
        self._mid_episode = isinstance(line, Step) and not line.terminated
        try:
            self._mid_line = True
            if self._log is not None:
                self._write(line)
            self._tally.add(line)
            self._mid_line = False
        except BaseException:
            self.abandon()
            raise

    def end(self, conclusion: dict[str, Any] | None = None) -> Summary:
        """Write the end line, with an audit's conclusion. Close the file, and return the summary."""
        summary = self._tally.summary()
        # A signal can arrive in mid-line, and a forked child inherits a file that is its parent's to end.
        if self._log is None or self._log.file.closed or self._mid_line or self.pid != os.getpid():
            return summary
        try:
            if not self.ended:
                self._write(End(as_stored(summary.to_dict()), conclusion))
        finally:
            self.abandon()
        return dataclasses.replace(summary, receipts=str(self.path), digest=self._log.digest.decode())

    def abandon(self) -> None:
        """Close the file at its last whole line. Without an end line, it does not pass for a whole run."""
        if self._log is not None and not self._log.file.closed:
            with contextlib.suppress(OSError):
                self._log.cut_back()
            self._log.file.close()

    def discard(self) -> None:
        """Remove a file that holds no more than its header."""
        self.abandon()
        if self.path is not None and not self.begun:
            self.path.unlink(missing_ok=True)

    def end_with(self, owner: object) -> None:
        """End the file when `owner` is collected or the process exits, for loops that never close."""
        weakref.finalize(owner, self.end)
        if multiprocessing.parent_process() is not None:
            # Worker processes skip atexit, and daemons are stopped by SIGTERM.
            multiprocessing.util.Finalize(owner, self.end, exitpriority=0)
            _RECORDERS_IN_WORKER.add(self)
            in_main_thread = threading.current_thread() is threading.main_thread()
            if in_main_thread and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
                signal.signal(signal.SIGTERM, _end_files_and_die)

    def _write(self, line: Line) -> None:
        if self._log is None or self._log.file.closed:
            raise OSError(f"Receipts {self.path} were closed by an earlier error. Close the environment.")
        try:
            self._log.append(encode(line))
        except OSError as error:
            kept = f"{error.strerror}. The {self._tally.steps} finished steps are kept"
            raise OSError(error.errno, kept, str(self.path)) from error


def _end_files_and_die(signum: int, frame: object) -> None:
    signal.signal(signum, signal.SIG_DFL)
    try:
        for recorder in list(_RECORDERS_IN_WORKER):
            recorder.end()
    finally:
        os.kill(os.getpid(), signum)


def create_numbered(path: Path) -> tuple[Path, FileIO]:
    """Create the file, or the first numbered one that is free. Return its path and the open file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for candidate in numbered(path):
        # Exclusive creation is atomic, so parallel environments never share a file.
        with contextlib.suppress(FileExistsError):
            return candidate, FileIO(candidate, "x")
    raise AssertionError("numbered() is endless")
