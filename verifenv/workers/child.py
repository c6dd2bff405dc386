"""A process that may hang or die, seen from outside. It ends with its parent, and so do its own children.

Unlike those of `multiprocessing` and pebble, it can be started from a daemon process, and never runs the main
script again.
"""

import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from verifenv.core import InputError

SECONDS_TO_LOAD = 600.0  # a reward model from a cold disk
FIRST_CALL = 3  # times the limit, since much is loaded lazily

_START = "import sys; sys.path[:] = sys.argv[3:]; from verifenv.workers.child import main; main()"

Serve = Callable[[Connection], None]


class Child:
    """It calls `serve` with its end of the connection, and prints to the file descriptor `output`.

    A fresh interpreter gets `serve` by pickle. A fork has everything just as it is now.
    """

    def __init__(self, serve: Serve, output: int, *, fork: bool = False) -> None:
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        self._connection = Connection(ours.detach())
        self._process: subprocess.Popen[bytes] | None = None
        self._poller = select.poll()
        self._poller.register(self._connection, select.POLLIN)
        try:
            if fork:
                self._pid = self._fork(serve, theirs.fileno(), lifeline, output)
            else:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _START, str(theirs.fileno()), str(lifeline), *map(str, sys.path)],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=(theirs.fileno(), lifeline),
                    start_new_session=True,
                    env={"HF_HUB_DISABLE_TELEMETRY": "1", **os.environ, "PYTHONHASHSEED": "0"},
                )
                self._pid = self._process.pid
                self.send(serve)
        finally:
            theirs.close()
            os.close(lifeline)

    def send(self, request: object) -> None:
        with contextlib.suppress(ConnectionError):  # receiving then says how it ended
            self._connection.send(request)

    def receive(self, seconds: float) -> Any:
        """Raises `TimeoutError`, `EOFError` if the process has ended, or an `InputError` that it sent."""
        if not self._poller.poll(seconds * 1000):
            raise TimeoutError
        try:
            reply = self._connection.recv()
        except OSError:
            raise EOFError from None
        if isinstance(reply, InputError):
            raise reply
        return reply

    def kill(self) -> None:
        """From any thread. Whoever is waiting then gets `EOFError`."""
        for kill in (os.killpg, os.kill):  # it may not have its own group yet
            with contextlib.suppress(OSError):
                kill(self._pid, signal.SIGKILL)

    def stop(self) -> str:
        """Kill it with all that it started, and say how it ended."""
        self.kill()
        status = 0
        with contextlib.suppress(ChildProcessError):
            process = self._process
            status = process.wait() if process else os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._connection.close()
        os.close(self._lifeline)
        return f"ends with status {status}" if status >= 0 else f"is killed by signal {-status}"

    def _fork(self, serve: Serve, channel: int, lifeline: int, output: int) -> int:
        with warnings.catch_warnings(action="ignore"):  # about threads
            if pid := os.fork():
                return pid
        try:
            os.setsid()
            os.close(self._lifeline)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for stream in (1, 2):
                os.dup2(output, stream)
            sys.stdout = sys.stderr = open(1, "w", 1, errors="replace", closefd=False)  # noqa: SIM115
            if torch := sys.modules.get("torch"):
                torch.set_num_threads(1)  # its pool of threads did not survive
            _live(channel, lifeline, serve)
        finally:
            os._exit(1)


def _live(channel: int, lifeline: int, serve: Serve | None) -> NoReturn:
    try:
        _end_with_parent(lifeline)
        # Or a process that the user's code starts would hide this one's end.
        os.set_inheritable(channel, False)
        os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_RDWR), channel))
        connection = Connection(channel)
        with contextlib.suppress(EOFError, ConnectionError):
            try:
                (serve or connection.recv())(connection)
            except InputError as error:
                connection.send(error)
            except Exception as error:
                connection.send(InputError(f"A worker process cannot go on: {type(error).__name__}: {error}"))
    finally:
        os._exit(0)


def _end_with_parent(lifeline: int) -> None:
    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    if sys.platform == "linux":  # the kernel kills even while compiled code keeps the thread from running
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=watch, daemon=True).start()


def main() -> NoReturn:
    channel, lifeline = map(int, sys.argv[1:3])
    del sys.argv[1:]
    sys.stdout = sys.stderr  # a line at a time, so that a kill loses nothing
    _live(channel, lifeline, None)
