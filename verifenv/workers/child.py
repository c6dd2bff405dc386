"""Start a process that may hang or die. It ends with its parent, and so do its own children.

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
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NoReturn

_START = "import sys; sys.path[:] = sys.argv[3:]; from verifenv.workers.child import main; main()"

Serve = Callable[[Connection], None]

_start_locks: dict[int, threading.Lock] = {}  # by process, since a fork copies a lock that is held


def starting_a_process() -> threading.Lock:
    """Return the lock to hold while starting a process.

    A fork made meanwhile would keep that process's pipes open, and whoever reads them would wait for ever.
    """
    return _start_locks.setdefault(os.getpid(), threading.Lock())


def can_fork() -> bool:
    """Return whether a fork is safe. It is not on macOS, nor once a GPU is in use."""
    torch = sys.modules.get("torch")
    uses_gpu = torch is not None and torch.cuda.is_initialized()
    return sys.platform == "linux" and not uses_gpu


class Child:
    """A process, and a connection to it.

    Args:
        serve: Runs in the process, with its end of the connection.
        output: The file descriptor to which the process prints.
        fork: Copy this process as it is now. Otherwise a fresh interpreter gets `serve` by pickle.
    """

    def __init__(self, serve: Serve, output: int, *, fork: bool = False) -> None:
        with starting_a_process():
            self._start(serve, output, fork)
        if not fork:
            self.send(serve)

    def _start(self, serve: Serve, output: int, fork: bool) -> None:
        ours, theirs = socket.socketpair()
        # Nothing is written to this pipe. When our end closes, the child knows that we are gone.
        their_lifeline, our_lifeline = os.pipe()
        self._connection = Connection(ours.detach())
        self._poller = select.poll()
        self._poller.register(self._connection, select.POLLIN)
        process = None
        try:
            if fork:
                self._pid = _fork(serve, theirs.fileno(), their_lifeline, our_lifeline, output)
            else:
                process = _spawn(theirs.fileno(), their_lifeline, output)
                self._pid = process.pid
        finally:
            theirs.close()
            os.close(their_lifeline)
        self._end = weakref.finalize(self, _end, os.getpid(), self._pid, process, our_lifeline)

    def send(self, request: object) -> None:
        """Send a message. If the process has ended, the next `receive` says so."""
        with contextlib.suppress(ConnectionError):
            self._connection.send(request)

    def receive(self, seconds: float) -> Any:
        """Return the next message. Raise `TimeoutError`, or `EOFError` if the process has ended."""
        if not self._poller.poll(seconds * 1000):
            raise TimeoutError
        try:
            return self._connection.recv()
        except OSError:
            raise EOFError from None

    def has_ended(self) -> bool:
        """Return whether a process that owes no message has ended."""
        return bool(self._poller.poll(0))

    def kill(self) -> None:
        """Kill the process, from any thread. Whoever is waiting then gets `EOFError`."""
        if self._end.alive:
            _kill(self._pid)

    def stop(self) -> str:
        """Kill the process with all that it started, and say how it ended."""
        status = self._end() or 0
        self._connection.close()
        if status < 0:
            return f"is killed by signal {-status}"
        return f"ends with status {status}"


def _spawn(channel: int, lifeline: int, output: int) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-c", _START, str(channel), str(lifeline), *map(str, sys.path)],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=(channel, lifeline),
        start_new_session=True,
        env={"HF_HUB_DISABLE_TELEMETRY": "1", **os.environ, "PYTHONHASHSEED": "0"},
    )


def _fork(serve: Serve, channel: int, lifeline: int, parents_lifeline: int, output: int) -> int:
    with warnings.catch_warnings(action="ignore"):  # about threads
        pid = os.fork()
    if pid:
        return pid
    try:
        os.setsid()
        os.close(parents_lifeline)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for stream in (1, 2):
            os.dup2(output, stream)
        sys.stdout = sys.stderr = open(1, "w", 1, errors="replace", closefd=False)  # noqa: SIM115
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(1)  # its pool of threads did not survive
        _live(channel, lifeline, serve)
    finally:
        os._exit(1)


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):  # it may not have its own group yet
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)


def _end(parent: int, pid: int, process: "subprocess.Popen[bytes] | None", lifeline: int) -> int:
    """Kill a child and return its exit status. A fork of its parent only lets go of it."""
    try:
        if os.getpid() != parent:
            return 0
        _kill(pid)
        if process is not None:
            return process.wait()
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:
        return 0
    finally:
        os.close(lifeline)


def _live(channel: int, lifeline: int, serve: Serve | None) -> NoReturn:
    """Serve the parent until it hangs up. A fresh interpreter is first sent what to run."""
    try:
        _end_with_parent(lifeline)
        # Or a process that the user's code starts would hide this one's end.
        os.set_inheritable(channel, False)
        os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_RDWR), channel))
        connection = Connection(channel)
        with contextlib.suppress(EOFError, ConnectionError):
            run = serve or connection.recv()
            run(connection)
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
    """Begin life as a fresh interpreter."""
    channel, lifeline = map(int, sys.argv[1:3])
    del sys.argv[1:]
    sys.stdout = sys.stderr  # a line at a time, so that a kill loses nothing
    _live(channel, lifeline, None)
