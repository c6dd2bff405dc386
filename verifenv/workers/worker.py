"""Supervise one process that does a job. A hang or a crash costs one call, and then a new process starts."""

import math
import os
import pickle
import random
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from time import monotonic
from typing import IO, Any, Literal

import numpy as np

from verifenv.core import InputError
from verifenv.core.terminal import shorten
from verifenv.workers.bundle import pickled
from verifenv.workers.child import Child
from verifenv.workers.spare import take_spare

SECONDS_TO_LOAD = 600.0  # a reward model from a cold disk
LAZY_LOADING_FACTOR = 3  # for a first call, where results matter more than a sharp limit

_STANDARD_ERROR = 2
_MOST_WARNINGS = 20  # of one call
# A message from the process is one of these tags, and a value.
_RESULT, _LAST_RESULT, _WARNING, _ERROR = range(4)


@dataclass(frozen=True)
class Job:
    """What a worker's process does.

    Args:
        name: What messages call it.
        load: Runs once in each process, on `arguments`. It returns the function that handles one item.
        arguments: For `load`. Unless the process is a fork, they travel by pickle.
        fork: Copy this process as it is, in place of starting a fresh one.
        quiet: Drop what the process prints, and its warnings.
        first_call_factor: A process's first call gets this many times the limit, for what it loads lazily.
        seed: Seeds the global `random` and NumPy generators, anew for each process.
    """

    name: str
    load: Callable[..., Callable[[Any], Any]]
    arguments: tuple[Any, ...] = ()
    fork: bool = False
    quiet: bool = False
    first_call_factor: float = 1
    seed: object = None


@dataclass(frozen=True)
class Lost:
    """Stands in for the result of a call whose process hung or ended.

    Args:
        cause: Whether it was killed for being late, or ended by itself.
        ending: What happened, to follow the words "its process".
        limit: The seconds that the call was allowed.
    """

    cause: Literal["hang", "exit"]
    ending: str
    limit: float


class Worker:
    """One process at a time for a job, started when it is first needed. It serves one thread at a time."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.seconds_lost = 0.0  # to loading, first calls and hangs
        self.warnings: list[str] = []  # from the process
        self._child: Child | None = None
        self._log: IO[bytes] | None = None
        self._starts = 0
        self._is_warm = False
        self._owes_results = False
        self._is_cancelled = False

    def call(self, item: object, seconds: float) -> Any:
        """Return the result for one item, or `Lost`."""
        return next(self.run(pickled([item], f"a task for {self.job.name}"), seconds))

    def run(self, items: bytes, seconds: float, *, first: int = 0, budget: float = math.inf) -> Iterator[Any]:
        """Start on some items, and yield their results in turn. After a `Lost`, the rest are left undone.

        Args:
            items: A pickled list that is not empty.
            seconds: The limit for each item.
            first: The place of the item to begin with.
            budget: The seconds after which no further item is begun.
        """
        child = self._running_child()
        child.send((items, first, budget))
        self._owes_results = True
        return self._results(child, seconds)

    def take_warnings(self) -> list[str]:
        """Return the warnings that have gathered, and forget them."""
        messages, self.warnings = self.warnings, []
        return messages

    def ask(self, item: object) -> Any:
        """Return the result for an item that is a part of loading. A failure is an `InputError`."""
        child = self._running_child()
        child.send((pickled([item], "a request"), 0, math.inf))
        return self._loaded(child)

    def cancel(self) -> None:
        """Make the call under way and all later ones fail. Any thread may do this."""
        self._is_cancelled = True
        child = self._child
        if child is not None:
            child.kill()

    def stop(self) -> str:
        """End the process. Say how it ended and, if it is quiet, what it last printed."""
        child, self._child = self._child, None
        log, self._log = self._log, None
        if child is None:
            return ""
        ending = child.stop()
        if log is None:
            return ending
        with log:
            last_line = _last_line(log)
        return f"{ending}, after printing {last_line!r}" if last_line else ending

    def _running_child(self) -> Child:
        if self._child is not None and not self._owes_results and not self._child.has_ended():
            return self._child
        self.stop()  # it was killed while idle, or has results that nobody took
        try:
            return self._start()
        except _EndedWhileLoadingError:  # once may be a kill from outside
            return self._start()

    def _start(self) -> Child:
        self._starts += 1
        self._owes_results = False
        self._is_warm = False
        child, self._log = _start_child(self.job, self._starts)
        self._child = child
        if self._is_cancelled:
            self.stop()
            raise InputError(f"The work of {self.job.name} was given up.")
        self._loaded(child)
        return child

    def _loaded(self, child: Child) -> Any:
        """Wait for as long as loading may take, and return the reply."""
        started = monotonic()
        try:
            return self._receive(child, SECONDS_TO_LOAD)[0]
        except TimeoutError:
            self.stop()
            raise InputError(f"Loading {self.job.name} takes over {SECONDS_TO_LOAD:g} s.") from None
        except EOFError:
            raise _EndedWhileLoadingError(
                f"Cannot load {self.job.name}: its process {self.stop()}."
            ) from None
        except BaseException:
            self.stop()
            raise
        finally:
            self.seconds_lost += monotonic() - started

    def _results(self, child: Child, seconds: float) -> Iterator[Any]:
        while self._owes_results:
            result, is_last = self._next_result(child, seconds)
            self._owes_results = not is_last
            yield result

    def _next_result(self, child: Child, seconds: float) -> tuple[Any, bool]:
        """Return a result, and whether it is the last of this run."""
        limit = seconds if self._is_warm else seconds * self.job.first_call_factor
        started = monotonic()
        try:
            reply = self._receive(child, limit)
        except TimeoutError:
            self.stop()
            reply = Lost("hang", f"took over {limit:g} s", limit), True
        except EOFError:
            reply = Lost("exit", self.stop(), limit), True
        except BaseException:  # after Ctrl-C, the call must not run on
            self.stop()
            raise
        if self._child is None or not self._is_warm:
            self.seconds_lost += monotonic() - started
        self._is_warm = True
        return reply

    def _receive(self, child: Child, seconds: float) -> tuple[Any, bool]:
        tag, value = child.receive(seconds)
        while tag == _WARNING:
            self.warnings.append(value)
            tag, value = child.receive(seconds)
        if tag == _ERROR:
            raise value
        return value, tag == _LAST_RESULT


class _EndedWhileLoadingError(InputError):
    pass


def _start_child(job: Job, start: int) -> tuple[Child, IO[bytes] | None]:
    """Return a process that does the job and, if that is quiet, the file that it prints into."""
    serve = partial(_serve, job, start)
    if not job.quiet:
        return Child(serve, _STANDARD_ERROR, fork=job.fork), None
    spare = None if job.fork else take_spare(serve)
    if spare is not None:
        return spare
    log = tempfile.TemporaryFile()  # noqa: SIM115
    return Child(serve, log.fileno(), fork=job.fork), log


def _last_line(log: IO[bytes]) -> str:
    size = os.fstat(log.fileno()).st_size
    tail = os.pread(log.fileno(), 1_000, max(0, size - 1_000)).decode(errors="replace")
    return shorten(tail.strip().rpartition("\n")[2], 120)


def _serve(job: Job, start: int, connection: Connection) -> None:
    """Do the job, in the worker's process."""
    try:
        _handle_requests(job, start, connection)
    except InputError as error:
        connection.send((_ERROR, error))
    except Exception as error:
        problem = f"A worker process for {job.name} cannot go on: {type(error).__name__}: {error}"
        connection.send((_ERROR, InputError(problem)))


def _handle_requests(job: Job, start: int, connection: Connection) -> None:
    if job.seed is not None:
        seed = f"{job.seed}/{start}"
        random.seed(seed)
        np.random.seed(zlib.crc32(seed.encode()))
    warned: list[str] = []
    warnings.showwarning = lambda message, *_, **__: warned.append(str(message))
    handle = job.load(*job.arguments)
    warned.clear()
    connection.send((_LAST_RESULT, None))
    while True:
        packed, first, budget = connection.recv()
        due = monotonic() + budget
        items = pickle.loads(packed)
        for place in range(first, len(items)):
            result = handle(items[place])
            if not job.quiet:
                for message in warned[:_MOST_WARNINGS]:
                    connection.send((_WARNING, message))
            warned.clear()
            is_last = place == len(items) - 1 or monotonic() > due
            connection.send((_LAST_RESULT if is_last else _RESULT, result))
            if is_last:
                break
