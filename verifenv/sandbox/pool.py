"""Keep workers warm between checks, for any number of threads and forked processes."""

import atexit
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from verifenv.sandbox.program import Program
from verifenv.sandbox.worker import Worker
from verifenv.workers import cores

_MAX_IDLE_PROGRAMS = 8  # each new set of imports in an answer needs a new program


class _Pool:
    def __init__(self) -> None:
        # More checks at once than cores would turn slow answers into time-outs.
        self.slots = threading.BoundedSemaphore(cores())
        self.workers: weakref.WeakSet[Worker] = weakref.WeakSet()
        self._idle: dict[Program, list[Worker]] = {}  # the most recently used program comes last
        self._lock = threading.Lock()

    def take(self, program: Program) -> Worker:
        """Return an idle worker for the program, or start a new one."""
        while True:
            with self._lock:
                idle = self._idle.get(program)
                if not idle:
                    break
                worker = idle.pop()
            if worker.is_alive():
                return worker
            worker.close()
        worker = Worker(program)
        self.workers.add(worker)
        return worker

    def give_back(self, worker: Worker) -> None:
        """Keep a worker for the next job if it can be used again, and close it otherwise."""
        if not worker.reusable:
            worker.close()
            return
        evicted = []
        with self._lock:
            idle = self._idle.pop(worker.program, [])
            self._idle[worker.program] = [*idle, worker]
            if len(self._idle) > _MAX_IDLE_PROGRAMS:
                least_recent = next(iter(self._idle))
                evicted = self._idle.pop(least_recent)
        for old_worker in evicted:
            old_worker.close()

    def close(self) -> None:
        with self._lock:
            idle = self._idle
            self._idle = {}
        for group in idle.values():
            for worker in group:
                worker.close()


_pool = _Pool()
# A forked child keeps its parent's workers here. If they were collected, each would warn that it still runs.
_inherited: list[Worker] = []


@contextmanager
def workers(*programs: Program) -> Iterator[list[Worker]]:
    """Lend a ready worker for each program. One whose job left a trace, or did not end, is not used again."""
    pool = _pool
    taken = []
    with pool.slots:
        try:
            for program in programs:
                taken.append(pool.take(program))
            yield taken
        finally:
            for worker in taken:
                pool.give_back(worker)


@atexit.register
def close_idle() -> None:
    """End every worker that is not lent out."""
    _pool.close()


def _reset_after_fork() -> None:
    global _pool
    for worker in _pool.workers:
        worker.abandon()
        _inherited.append(worker)
    _pool = _Pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
