"""Share a job's workers among any number of threads."""

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from verifenv.core import VerifierWarning
from verifenv.core.threads import call_within
from verifenv.workers import HAS_PROCESSES
from verifenv.workers.worker import Job, Lost, Worker


class Pool:
    """Up to `size` workers for a job. Their processes end with `close`, or when the pool is dropped.

    >>> pool = Pool(Job("abs", lambda: abs, fork=True), size=2)
    >>> pool.call(-3, seconds=60)
    3
    >>> pool.close()
    """

    def __init__(self, job: Job, size: int) -> None:
        self.job = job
        self._size = size
        self._is_closed = False
        self._begin()

    def call(self, item: object, seconds: float) -> Any:
        """Return the result for one item, or `Lost`. Waiting for a worker does not count as time."""
        if not HAS_PROCESSES:
            return self._call_on_a_thread(item, seconds)
        with self.worker() as worker:
            result = worker.call(item, seconds)
            messages = worker.take_warnings()
        for message in messages:
            warnings.warn(message, VerifierWarning, stacklevel=2)
        return result

    @contextlib.contextmanager
    def worker(self) -> Iterator[Worker]:
        """Lend a worker, once one is free."""
        if self._pid != os.getpid():  # a fork must not talk to its parent's workers
            self._begin()
        with self._seats:
            worker = self._idle_worker()
            try:
                yield worker
            finally:
                self._idle.append(worker)

    def close(self) -> None:
        """End all processes. Calls that are under way or waiting fail."""
        if sys.is_finalizing() or self._pid != os.getpid():  # other threads stand still, or are not here
            return
        self._is_closed = True
        for worker in self._workers:
            worker.cancel()
        with contextlib.ExitStack() as seats:
            for _ in range(self._size):
                seats.enter_context(self._seats)
            for worker in self._workers:
                worker.stop()

    def _begin(self) -> None:
        self._seats = threading.Semaphore(self._size)
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._pid = os.getpid()

    def _idle_worker(self) -> Worker:
        """Return the one that was used last, so that no process starts while a warm one waits."""
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        worker = Worker(self.job)
        self._workers.append(worker)
        if self._is_closed:
            worker.cancel()
        return worker

    def _call_on_a_thread(self, item: object, seconds: float) -> Any:
        """Windows has no workers. A thread can be stopped, though not inside compiled code."""
        try:
            return call_within(seconds, self._handle_here, item)
        except TimeoutError:
            return Lost("hang", f"took over {seconds:g} s", seconds)

    @cached_property
    def _handle_here(self) -> Any:
        return self.job.load(*self.job.arguments)


@lru_cache(maxsize=8)
def shared_pool(job: Job, size: int) -> Pool:
    """Return this process's pool for a job, which stays warm between callers."""
    return Pool(job, size)
