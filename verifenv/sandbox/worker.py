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
from verifenv.sandbox.program import UNSANDBOXED_HINT, Limits, Outcome, Program, UnavailableError
from verifenv.workers.child import starting_a_process

_SECONDS_TO_START = 600.0  # a large Lean library on a cold disk
_SECONDS_OF_GRACE = 0.6  # for the worker to report a time-out itself
_STDOUT = 1
_REPORT = 3


class Worker:
    """A warm process that runs one job at a time: call `start`, then `finish`.

    Attributes:
        program: What it runs.
        reusable: Whether it is idle, and its last job left no trace.
    """

    def __init__(self, program: Program) -> None:
        from verifenv.sandbox import zygote  # it needs POSIX

        self._protocol = zygote
        self.program = program
        self.reusable = False
        self._files: list[IO[bytes]] = []
        self._deadline = 0.0
        self._scratch = None if program.bubblewrap else tempfile.mkdtemp(prefix="verifenv-")
        self._control, worker_end = socket.socketpair()
        self._process: subprocess.Popen[bytes] | None = None
        self._inner_pid: int | None = None
        try:
            with worker_end, unnamed_file() as log:
                streams = {"stdin": worker_end, "stdout": log, "stderr": log, "start_new_session": True}
                with starting_a_process():
                    if self._scratch is None:
                        self._process, self._inner_pid = start_sandboxed(program, **streams)
                    else:
                        self._process = start_unsandboxed(program, self._scratch, **streams)
                    worker_end.close()
                if self._receive(1, _SECONDS_TO_START) != zygote.READY:
                    raise _cannot_start(_read_whole(log).decode(errors="replace"))
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise _cannot_start(f"{error}") from error
            raise
        self.reusable = True

    def start(
        self, request: bytes, limits: Limits, *, stdin: bytes = b"", channel: socket.socket | None = None
    ) -> None:
        """Start a job, and return at once.

        Args:
            request: What the program's `main` is called with.
            limits: What the job may use.
            stdin: The job's standard input.
            channel: A socket to another job, which this one gets as file descriptor 4.
        """
        self.reusable = False
        # The job's descriptors 0 to 3: standard input, output and error, and its report.
        streams = [unnamed_file(stdin), unnamed_file(), unnamed_file(), unnamed_file()]
        request_file = unnamed_file(request)
        self._files = [*streams, request_file]
        descriptors = [file.fileno() for file in streams]
        descriptors.append(channel.fileno() if channel else descriptors[0])  # the count is fixed
        descriptors.append(request_file.fileno())
        self._deadline = time.monotonic() + limits.seconds + _SECONDS_OF_GRACE
        socket.send_fds(self._control, [self._protocol.START + self._protocol.JOB.pack(*limits)], descriptors)

    def finish(self, *, stop: bool = False) -> Outcome:
        """Wait for the job to end, or with `stop` end it, and return its outcome."""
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
        output = b"" if limit else _read_whole(self._files[_STDOUT])
        report = b"" if limit else _read_whole(self._files[_REPORT])
        self._close_files()
        return Outcome(status, limit, output, report)

    def is_alive(self) -> bool:
        """Return whether the worker's process is still running."""
        return self._process is not None and self._process.poll() is None

    def close(self) -> None:
        """End the worker and any job of its, and remove its scratch folder."""
        self.reusable = False
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)  # an unsandboxed worker kills its job, then ends
        self.abandon()
        if self._process is not None:
            if self._inner_pid and self.is_alive():  # otherwise the id may be another process's by now
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._inner_pid, signal.SIGKILL)  # all others in a sandbox die with the first
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0.3)
            self._process.kill()
            self._process.wait()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def abandon(self) -> None:
        """Close this process's handles without ending the worker, as a forked child must."""
        self._control.close()
        self._close_files()

    def _close_files(self) -> None:
        while self._files:
            self._files.pop().close()

    def _receive(self, size: int, seconds: float) -> bytes | None:
        """Return the worker's next message: empty if it has died, and None if none comes in time."""
        self._control.settimeout(seconds)
        try:
            return self._control.recv(size)
        except TimeoutError:
            return None
        except ConnectionError:
            return b""


def _read_whole(file: IO[bytes]) -> bytes:
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)


def _cannot_start(log: str) -> UnavailableError:
    cause = shorten(log.strip().rpartition("\n")[2], 300).rstrip(".") or "it gave no reason"
    if "bwrap" not in cause:
        return UnavailableError(f"The sandbox's worker did not start: {cause}.")
    return UnavailableError(
        f"The sandbox does not work here ({cause}). Install bubblewrap 0.7 or later, and allow it user "
        f"namespaces, which Docker and Ubuntu restrict by default. {UNSANDBOXED_HINT}"
    )
