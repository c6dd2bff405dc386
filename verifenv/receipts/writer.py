"""Write receipts so that a kill or a full disk loses no finished step."""

import contextlib
import dataclasses
import itertools
import mmap
import multiprocessing
import multiprocessing.util
import os
import re
import signal
import threading
import weakref
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING

from verifenv.core import InputError
from verifenv.receipts.format import (
    MAX_LINE,
    SEAL_LENGTH,
    End,
    FailedReply,
    Header,
    Line,
    Step,
    encode,
    seal,
)
from verifenv.receipts.summary import Summary, Tally, as_stored

if TYPE_CHECKING:
    from verifenv.receipts.reader import Lines

StrPath = str | os.PathLike[str]

_SEAL = re.compile(rb',"digest":"([0-9a-f]{64})"}\r*\Z')
_IN_WORKER: "weakref.WeakSet[Recorder]" = weakref.WeakSet()


def receipts_path(path: StrPath) -> Path:
    """Where receipts will go. Checked at once, though the file comes with the first step."""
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
    """run.jsonl, run-2.jsonl, run-3.jsonl, ..."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


class Recorder:
    """Numbers episodes, tallies them and, given a path, writes their receipts."""

    def __init__(self, header: Header, path: Path | None) -> None:
        self.pid = os.getpid()
        self.path: Path | None = None
        self._tally = Tally()
        self._file: FileIO | None = None
        self._digest, self._size = b"", 0
        self._mid_episode = self._mid_line = self.ended = False
        if path is not None:
            self.path, self._file = create_numbered(path)
            lock(self._file)
            self._write(header)

    @classmethod
    def continuing(cls, header: Header, path: Path, lines: "Lines") -> "Recorder":
        """A recorder as it stood after the file's last whole line.

        Replies of the status "error" at its end are dropped, to be asked for again: an outage began there.
        """
        recorder, file = cls(header, None), FileIO(path, "r+")
        try:
            if not lock(file):
                raise InputError(f"Cannot resume {path}: its run is still going on.")
            errors: list[Step | FailedReply] = []
            for _, line in lines:
                if isinstance(line, Step | FailedReply):
                    errors.append(line)
                if not (isinstance(line, FailedReply) and line.status == "error"):
                    while errors:
                        recorder.add(errors.pop(0))
            recorder._size, recorder._digest = _cut_back(file, len(errors))
        except BaseException:
            file.close()
            raise
        recorder.path, recorder._file, recorder.ended = path, file, lines.end is not None
        return recorder

    @property
    def begun(self) -> int:
        return self._tally.begun

    def add(self, line: Step | FailedReply) -> None:
        line.episode = self._tally.begun - (self._mid_episode and line.attempt > 1)
        self._mid_episode = isinstance(line, Step) and not line.terminated
        try:
            self._mid_line = True
            if self._file is not None:
                self._write(line)
            self._tally.add(line)
            self._mid_line = False
        except BaseException:
            self.abandon()
            raise

    def end(self) -> Summary:
        summary = self._tally.summary()
        # A signal can arrive in mid-line, and a forked child inherits a file that is its parent's to end.
        if self._file is None or self._file.closed or self._mid_line or self.pid != os.getpid():
            return summary
        try:
            if not self.ended:
                self._write(End(as_stored(summary.to_dict())))
        finally:
            self.abandon()
        return dataclasses.replace(summary, receipts=str(self.path), digest=self._digest.decode())

    def abandon(self) -> None:
        """Close the file at its last whole line. Without an end line, it does not pass for a whole run."""
        if self._file is not None and not self._file.closed:
            with contextlib.suppress(OSError):
                self._file.truncate(self._size)
            self._file.close()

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
            _IN_WORKER.add(self)
            in_main_thread = threading.current_thread() is threading.main_thread()
            if in_main_thread and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
                signal.signal(signal.SIGTERM, _end_files_and_die)

    def _write(self, line: Line) -> None:
        if self._file is None or self._file.closed:
            raise OSError(f"Receipts {self.path} were closed by an earlier error. Close the environment.")
        body = encode(line)[:-1]
        digest, closing = seal(body, self._digest)
        data = body + closing
        if len(data) > MAX_LINE:
            raise InputError(f"A step's receipt is over {MAX_LINE // 2**20} MiB. Trim the task's metadata.")
        try:
            written = self._file.write(data)
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            kept = f"{error.strerror}. The {self._tally.steps} finished steps are kept"
            raise OSError(error.errno, kept, str(self.path)) from error
        self._digest, self._size = digest, self._size + len(data)


def lock(file: FileIO) -> bool:
    """False if another run holds the file. Where there are no locks, that cannot be told."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError) as error:
        return not isinstance(error, BlockingIOError)
    return True


def _cut_back(file: FileIO, lines: int) -> tuple[int, bytes]:
    """Cut off a torn line and so many whole ones. Return the file's size and its last digest."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        end = len(content)
        while not (sealed := _SEAL.search(content[end - 2 * SEAL_LENGTH : end])) or lines:
            lines -= bool(sealed)
            end = content.rfind(b"\n", 0, end)
    file.seek(end)
    file.write(b"\n")
    file.truncate()
    return end + 1, sealed[1]


def _end_files_and_die(signum: int, frame: object) -> None:
    signal.signal(signum, signal.SIG_DFL)
    try:
        for recorder in list(_IN_WORKER):
            recorder.end()
    finally:
        os.kill(os.getpid(), signum)


def create_numbered(path: Path) -> tuple[Path, FileIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    for candidate in numbered(path):
        # Exclusive creation is atomic, so parallel environments never share a file.
        with contextlib.suppress(FileExistsError):
            return candidate, FileIO(candidate, "x")
    raise AssertionError("numbered() is endless")
