"""Run scripts in a machine, and put files into it, through the controller that is its first process."""

import contextlib
import os
import re
import secrets
import selectors
import subprocess
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from verifenv.core import VerifenvError
from verifenv.sandbox.program import UnavailableError

MEGABYTE = 2**20
FIRST_COMMAND = ("bash", "-c", 'IFS= read -rd "" controller; eval "$controller"')

_CONTROLLER = Path(__file__).with_name("controller.sh").read_bytes()
_SECONDS_TO_START = 60
_SECONDS_TO_ANSWER = 30
_SECONDS_BETWEEN_ASKS = 0.5
_ENDING_BYTES = 64  # room for a mark and a status


class Caps(NamedTuple):
    """What all of a machine's processes may use together. Memory and disk are in bytes."""

    memory: int
    disk: int
    processes: int = 256


class Ran(NamedTuple):
    """How a script ended: with a status, or stopped because it `exceeded` its "time" or its "output"."""

    status: int | None
    output: bytes
    exceeded: str | None = None


class Changes(NamedTuple):
    """The paths that differ from those with which a machine began."""

    added: list[str]
    edited: list[str]
    deleted: list[str]


class LostError(VerifenvError):
    """A machine has ended. `exceeded` is "memory", "processes" or "disk" if it was ended for that."""

    def __init__(self, exceeded: str | None = None) -> None:
        super().__init__(f"The sandbox passed its cap on {exceeded}." if exceeded else "The sandbox ended.")
        self.exceeded = exceeded


class Backing(Protocol):
    """What isolates a machine, seen from outside. Its process has pipes for all three streams."""

    process: subprocess.Popen[bytes]
    seconds_between_checks: float

    def exceeded(self) -> str | None:
        """Return the cap that the machine has passed, of those that the kernel does not enforce."""

    def kill(self) -> None:
        """End the machine by force."""


class Machine:
    """A running system. Use it in a `with`. It also ends with the process that started it."""

    def __init__(self, backing: Backing) -> None:
        process = backing.process
        assert process.stdin is not None
        assert process.stdout is not None
        self._orders = process.stdin.fileno()
        self._replies = process.stdout.fileno()
        os.set_blocking(self._orders, False)
        self._watch = _Watch(backing)
        self._end = weakref.finalize(self, _end, backing, self._watch, os.getpid())
        self._unread = bytearray()
        try:
            with self._closing_on_failure():
                self._send(_CONTROLLER + b"\0", _SECONDS_TO_START)
                self._skip_past(b"the controller is ready", _SECONDS_TO_START)
        except LostError:
            raise UnavailableError(f"The sandbox did not start: {self._watch.complaint}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End every process, and discard every file."""
        self._end()

    def begin(self) -> None:
        """Note that the machine is set up, so that `changes` counts from here."""

    def changes(self) -> Changes:
        """Return what has changed in its files."""
        raise NotImplementedError

    def run(
        self,
        script: str,
        seconds: float,
        *,
        user: str | None = None,
        most: int = 8 * MEGABYTE,
        as_the_task: bool = False,
    ) -> Ran:
        """Run a script in a new bash, with both of its streams as the output.

        Args:
            script: It has no input. What it leaves in the background goes on, unheard.
            seconds: It is stopped after this long.
            user: Who runs it. By default the machine's most powerful user.
            most: It is stopped after writing so many bytes.
            as_the_task: Whether it has the machine's own search path. Otherwise the system's folders come
                first, so that it calls no program that an agent has put ahead of them.
        """
        script = script if as_the_task else f"PATH=/usr/bin:/bin:$PATH; {script}"
        mark = secrets.token_hex(12).encode()
        text = script.replace("\0", "").encode("utf-8", "replace")
        with self._closing_on_failure():
            self._send(b"run %s %s\n%s\0" % (mark, (user or "-").encode(), text), _SECONDS_TO_START)
            self._skip_past(mark + b"<", _SECONDS_TO_START)
            ran = self._read_output(mark, seconds, most, asks=True)
            self._send(b"stop\n" if ran.exceeded else b"done\n", _SECONDS_TO_ANSWER)
            self._skip_past(mark + b">", _SECONDS_TO_ANSWER)
        return ran

    def put(self, archive: bytes) -> Ran:
        """Unpack a tar archive at the root."""
        mark = secrets.token_hex(12).encode()
        with self._closing_on_failure():
            seconds = _SECONDS_TO_ANSWER + len(archive) / MEGABYTE
            self._send(b"put %s %d\n%s" % (mark, len(archive), archive), seconds)
            self._skip_past(mark + b"<", seconds)
            ran = self._read_output(mark, seconds, 8 * MEGABYTE, asks=False)
            self._skip_past(mark + b">", _SECONDS_TO_ANSWER)
        return ran

    @contextlib.contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """An exchange that breaks off, even by Ctrl-C, would leave the two sides out of step."""
        if not self._end.alive:
            raise LostError(self._watch.exceeded)
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _read_output(self, mark: bytes, seconds: float, most: int, *, asks: bool) -> Ran:
        ending = re.compile(mark + rb"=(\d{1,3});")
        deadline = time.monotonic() + seconds
        searched = 0
        while True:
            found = ending.search(self._unread, searched)
            size = found.start() if found else len(self._unread) - _ENDING_BYTES
            if size > most:
                return Ran(None, bytes(self._unread[:most]), "output")
            if found:
                return Ran(int(found[1]), bytes(self._unread[:size]))
            searched = max(0, size)
            left = deadline - time.monotonic()
            if left <= 0:
                return Ran(None, bytes(self._unread), "time")
            if not self._receive(min(left, _SECONDS_BETWEEN_ASKS)) and asks:
                self._send(b"ask\n", _SECONDS_TO_ANSWER)

    def _skip_past(self, mark: bytes, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while mark not in self._unread:
            del self._unread[:-_ENDING_BYTES]
            if time.monotonic() > deadline:
                raise LostError(self._watch.exceeded)
            self._receive(_SECONDS_BETWEEN_ASKS)
        del self._unread[: self._unread.index(mark) + len(mark)]

    def _receive(self, seconds: float) -> bool:
        """Wait for more of the replies, and return whether any came."""
        if not _is_ready(self._replies, selectors.EVENT_READ, seconds):
            return False
        data = os.read(self._replies, MEGABYTE)
        if not data:
            raise LostError(self._watch.exceeded)
        self._unread += data
        return True

    def _send(self, data: bytes, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self._orders, rest) :]
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise LostError(self._watch.exceeded) from None
                # The machine may be waiting for us to read what it has written.
                if not _is_ready(self._orders, selectors.EVENT_WRITE, 0.05):
                    self._receive(0)
            except BrokenPipeError:
                raise LostError(self._watch.exceeded) from None


class _Watch:
    """Ends a machine that passes a cap, also between commands."""

    def __init__(self, backing: Backing) -> None:
        self.exceeded: str | None = None
        self.complaint = "it said nothing."
        self.over = threading.Event()
        threading.Thread(target=self._check, args=(backing,), daemon=True).start()

    def _check(self, backing: Backing) -> None:
        while not self.over.wait(backing.seconds_between_checks):
            self.exceeded = backing.exceeded()
            if self.exceeded:
                backing.kill()
                return


def _is_ready(descriptor: int, event: int, seconds: float) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(descriptor, event)
        return bool(selector.select(seconds))


def _end(backing: Backing, watch: _Watch, owner: int) -> None:
    if os.getpid() != owner:  # a fork's copy must leave the machine to its owner
        return
    watch.over.set()
    process = backing.process
    assert process.stdin is not None
    # An order, since a fork may hold the pipe open.
    with contextlib.suppress(OSError):
        os.write(process.stdin.fileno(), b"exit\n")
    try:
        _, errors = process.communicate(timeout=_SECONDS_TO_ANSWER)
    except subprocess.TimeoutExpired:
        backing.kill()
        process.kill()
        _, errors = process.communicate()
    watch.complaint = errors.decode(errors="replace").strip()[-500:] or watch.complaint
