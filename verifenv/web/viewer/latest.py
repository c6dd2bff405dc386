"""Do slow work on files that keep changing, without keeping a request waiting."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

_PATIENCE = 0.3  # seconds for which a request waits, so that small files show whole at once
_REST = 4  # times as long as the work took, before it is done again


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """Return what changes whenever a file does, or None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


class Result(NamedTuple, Generic[T]):
    """What the work returned, and whether its files are still as they were."""

    value: T
    is_current: bool


class Latest(Generic[T]):
    """The latest result of some work. Asked for when it is out of date, the work is done again aside."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._running: tuple[object, Future[T]] | None = None
        self._done: tuple[object, Future[T]] | None = None
        self._rests_until = 0.0

    def get(self, stamp: object) -> Result[T] | None:
        """Return the latest result, or None before the first. What the work raised is raised here.

        Args:
            stamp: Anything that changes whenever the work's files do.
        """
        with self._lock:
            self._collect()
            is_due = self._done is None or self._done[0] != stamp
            if is_due and self._running is None and time.monotonic() >= self._rests_until:
                future: Future[T] = Future()
                self._running = stamp, future
                threading.Thread(target=self._run, args=(future,), daemon=True).start()
                wait([future], _PATIENCE)
                self._collect()
            if self._done is None:
                return None
            return Result(self._done[1].result(), self._done[0] == stamp)

    def _collect(self) -> None:
        if self._running is not None and self._running[1].done():
            self._done, self._running = self._running, None

    def _run(self, future: Future[T]) -> None:
        started = time.monotonic()
        try:
            value = self._work()
        except Exception as error:
            future.set_exception(error)
            return
        ended = time.monotonic()
        if self._done is not None:  # The first time, much of the cost may be imports.
            self._rests_until = ended + _REST * (ended - started)
        future.set_result(value)
