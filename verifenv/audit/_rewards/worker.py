"""A reward's process, seen from outside. It is started again after a hang or an exit."""

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, Self

import cloudpickle

from verifenv.audit._rewards.records import Description, Outcome, Sample
from verifenv.core import InputError
from verifenv.core.loading import label
from verifenv.core.terminal import shorten
from verifenv.verifiers._registry import offers

_SECONDS_TO_LOAD = 600.0  # a reward model from a cold disk
_FIRST_CALL = 3  # times the limit, since much is loaded lazily
_START = "import sys; sys.path[:] = sys.argv[3:]; from verifenv.audit._rewards.serve import main; main()"


class Worker:
    def __init__(self, rewards: Sequence[Any], weights: Sequence[float], timeout: float, seed: int) -> None:
        if os.name != "posix":
            raise InputError("An audit needs Linux or macOS. On Windows, use WSL 2.")
        self.name = " + ".join(map(label, rewards))
        self.conventions: Sequence[str] = ()
        self.seconds_lost = 0.0  # to loading and to hangs
        self._rewards, self._weights, self._seed = rewards, weights, seed
        # A sandbox keeps the time itself.
        self._timeout = _SECONDS_TO_LOAD if any(offers(reward, "timeout") for reward in rewards) else timeout
        self._connection: Connection | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._pid = self._lifeline = self._starts = 0
        self._sent: dict[int, Sample] = {}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._is_warm = False

    def __enter__(self) -> Self:
        try:
            self.description: Description = self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._log.close()

    @property
    def is_running(self) -> bool:
        return self._connection is not None

    def draw(self, count: int, seed: int) -> list[Sample]:
        samples: list[Sample] = self._ask(("draw", count, seed))
        return samples

    def score(self, answers: Sequence[tuple[int, Sample, str]]) -> Iterator[Outcome]:
        """An outcome for each answer, up to the first that ends the process."""
        if self._connection is None:
            self._start()
        new = {key: sample for key, sample, _ in answers if self._sent.get(key) is not sample}
        self._sent |= new
        pickled = {key: _pickled(sample, f"task {sample.task.id!r}") for key, sample in new.items()}
        self._send(("score", self.conventions, pickled, [(key, answer) for key, _, answer in answers]))
        for _ in answers:
            limit, started = self._timeout * (1 if self._is_warm else _FIRST_CALL), time.monotonic()
            try:
                outcome = self._receive(limit)
            except (TimeoutError, EOFError) as error:
                self.seconds_lost += time.monotonic() - started
                ending = self._stop()
                if isinstance(error, TimeoutError):
                    yield Outcome(fault="hang", message=f"It gives no reward within {limit:g} s")
                else:
                    yield Outcome(fault="exit", message=f"Its process {ending}")
                return
            self.seconds_lost += 0 if self._is_warm else time.monotonic() - started
            self._is_warm = True
            yield outcome

    def _start(self) -> Any:
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        self._connection, self._sent, self._is_warm = Connection(ours.detach()), {}, False
        self._starts += 1
        try:
            if forks := _forks(self._rewards):
                self._fork(theirs.fileno(), lifeline)
            else:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _START, str(theirs.fileno()), str(lifeline), *map(str, sys.path)],
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    pass_fds=(theirs.fileno(), lifeline),
                    start_new_session=True,
                    env={"HF_HUB_DISABLE_TELEMETRY": "1", **os.environ, "PYTHONHASHSEED": "0"},
                )
                self._pid = self._process.pid
        finally:
            theirs.close()
            os.close(lifeline)
        pickled = b"" if forks else _pickled(self._rewards, f"the reward {self.name}")
        return self._ask((pickled, self._weights, f"{self._seed}/{self._starts}"))

    def _fork(self, channel: int, lifeline: int) -> None:
        from verifenv.audit._rewards.serve import serve

        with warnings.catch_warnings(action="ignore"):  # about threads
            self._pid = os.fork()
        if self._pid:
            return
        try:
            os.setsid()
            os.close(self._lifeline)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for stream in (1, 2):
                os.dup2(self._log.fileno(), stream)
            sys.stdout = sys.stderr = open(1, "w", 1, errors="replace", closefd=False)  # noqa: SIM115
            if torch := sys.modules.get("torch"):
                torch.set_num_threads(1)  # its pool of threads did not survive
            serve(channel, lifeline, self._rewards)
        finally:
            os._exit(1)

    def _ask(self, request: object) -> Any:
        started = time.monotonic()
        self._send(request)
        try:
            return self._receive(_SECONDS_TO_LOAD)
        except TimeoutError:
            raise InputError(f"Loading {self.name} takes over {_SECONDS_TO_LOAD:g} s.") from None
        except EOFError:
            raise InputError(f"Cannot load {self.name}: its process {self._stop()}.") from None
        finally:
            self.seconds_lost += time.monotonic() - started

    def _send(self, request: object) -> None:
        assert self._connection is not None
        with contextlib.suppress(ConnectionError):  # receiving then says how it ended
            self._connection.send(request)

    def _receive(self, seconds: float) -> Any:
        assert self._connection is not None
        try:
            if not self._connection.poll(seconds):
                raise TimeoutError
            reply = self._connection.recv()
        except ConnectionError:
            raise EOFError from None
        if isinstance(reply, InputError):
            raise reply
        return reply

    def _stop(self) -> str:
        """Kill it with all that it started, and say how it ended."""
        if self._connection is None:
            return ""
        status = 0
        if self._pid:
            for kill in (os.killpg, os.kill):  # it may not have its own group yet
                with contextlib.suppress(OSError):
                    kill(self._pid, signal.SIGKILL)
            with contextlib.suppress(ChildProcessError):
                process = self._process
                status = process.wait() if process else os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._connection.close()
        os.close(self._lifeline)
        self._connection, self._process, self._pid = None, None, 0
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), 1_000, max(0, size - 1_000)).decode(errors="replace")
        last = shorten(tail.strip().rpartition("\n")[2], 120)
        ending = f"ends with status {status}" if status >= 0 else f"is killed by signal {-status}"
        return f"{ending}, after printing {last!r}" if last else ending


def _forks(rewards: Sequence[Any]) -> bool:
    """A fork has a function just as it is now. It is not safe on macOS, nor once a GPU is in use."""
    torch = sys.modules.get("torch")
    is_safe = sys.platform == "linux" and not (torch and torch.cuda.is_initialized())
    return is_safe and not all(isinstance(reward, str) for reward in rewards)


def _pickled(value: object, what: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PickleError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot send {what} to a worker process: {error}.") from None
