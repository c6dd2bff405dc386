"""One warm process, seen from outside its sandbox."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from typing import IO

from verifenv.core.terminal import shorten
from verifenv.sandbox.bubblewrap import start_sandboxed, start_unsandboxed, unnamed_file
from verifenv.sandbox.program import WAY_OUT, Limits, Outcome, Program, UnavailableError

_SECONDS_TO_START = 600.0  # a large Lean library on a cold disk
_SECONDS_OF_GRACE = 0.6


class Worker:
    """It runs one job at a time: `start`, then `finish`."""

    def __init__(self, program: Program) -> None:
        from verifenv.sandbox import zygote  # it needs POSIX

        self._protocol = zygote
        self.program, self.reusable = program, False
        self._files: list[IO[bytes]] = []
        self._deadline = 0.0
        self._scratch = None if program.bubblewrap else tempfile.mkdtemp(prefix="verifenv-")
        self._control, theirs = socket.socketpair()
        self._process: subprocess.Popen[bytes] | None = None
        self._inside: int | None = None
        try:
            with theirs, unnamed_file() as log:
                streams = {"stdin": theirs, "stdout": log, "stderr": log, "start_new_session": True}
                if self._scratch is None:
                    self._process, self._inside = start_sandboxed(program, **streams)
                else:
                    self._process = start_unsandboxed(program, self._scratch, **streams)
                theirs.close()
                if self._receive(1, _SECONDS_TO_START) != zygote.READY:
                    raise _cannot_start(_content(log).decode(errors="replace"))
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise _cannot_start(f"{error}") from error
            raise
        self.reusable = True

    def start(
        self, request: bytes, limits: Limits, *, stdin: bytes = b"", channel: socket.socket | None = None
    ) -> None:
        self.reusable = False
        self._files = [unnamed_file(content) for content in (stdin, b"", b"", b"", request)]
        numbers = [file.fileno() for file in self._files]
        numbers.insert(4, channel.fileno() if channel else numbers[0])
        self._deadline = time.monotonic() + limits.seconds + _SECONDS_OF_GRACE
        socket.send_fds(self._control, [self._protocol.START + self._protocol.JOB.pack(*limits)], numbers)

    def finish(self, *, stop: bool = False) -> Outcome:
        """Wait for the job to end or, with `stop`, end it."""
        if stop:
            self._control.sendall(self._protocol.STOP)
        ending = self._protocol.ENDING
        reply = self._receive(ending.size, max(self._deadline - time.monotonic(), 0.1))
        if reply is None:
            return Outcome(-signal.SIGKILL, "time", b"", b"")
        if len(reply) < ending.size:
            raise ChildProcessError("The sandbox's worker was killed.")
        status, exceeded, self.reusable = ending.unpack(reply)
        limit = self._protocol.EXCEEDED[exceeded]
        output, report = (b"" if limit else _content(self._files[number]) for number in (1, 3))
        self._close_files()
        return Outcome(status, limit, output, report)

    def is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def close(self) -> None:
        self.reusable = False
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)  # an unsandboxed worker kills its job, then ends
        self.abandon()
        if self._process is not None:
            if self._inside and self.is_alive():  # so the id is still its own
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._inside, signal.SIGKILL)  # all others in a sandbox die with the first
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0.3)
            self._process.kill()
            self._process.wait()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def abandon(self) -> None:
        """Let go without ending it, as a forked child must."""
        self._control.close()
        self._close_files()

    def _close_files(self) -> None:
        while self._files:
            self._files.pop().close()

    def _receive(self, size: int, seconds: float) -> bytes | None:
        self._control.settimeout(seconds)
        try:
            return self._control.recv(size)
        except TimeoutError:
            return None
        except ConnectionError:
            return b""


def _content(file: IO[bytes]) -> bytes:
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)


def _cannot_start(log: str) -> UnavailableError:
    cause = shorten(log.strip().rpartition("\n")[2], 300).rstrip(".") or "it gave no reason"
    if "bwrap" not in cause:
        return UnavailableError(f"The sandbox's worker did not start: {cause}.")
    return UnavailableError(
        f"The sandbox does not work here ({cause}). Install bubblewrap 0.7 or later, and allow it user "
        f"namespaces, which Docker and Ubuntu restrict by default: see docs/sandbox.md. {WAY_OUT}"
    )
