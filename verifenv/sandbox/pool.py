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

_MOST_PROGRAMS = 8  # an answer's imports can ask for a new one


class _Pool:
    def __init__(self) -> None:
        # More checks at once than cores would turn slow answers into time-outs.
        self.seats = threading.BoundedSemaphore(cores())
        self.all: weakref.WeakSet[Worker] = weakref.WeakSet()
        self._idle: dict[Program, list[Worker]] = {}  # the last was used last
        self._lock = threading.Lock()

    def take(self, program: Program) -> Worker:
        while True:
            with self._lock:
                worker = idle.pop() if (idle := self._idle.get(program)) else None
            if worker is None:
                self.all.add(worker := Worker(program))
                return worker
            if worker.is_alive():
                return worker
            worker.close()

    def give_back(self, worker: Worker) -> None:
        surplus = [worker]
        if worker.reusable:
            with self._lock:
                self._idle[worker.program] = [*self._idle.pop(worker.program, ()), worker]
                surplus = self._idle.pop(next(iter(self._idle))) if len(self._idle) > _MOST_PROGRAMS else []
        for spent in surplus:
            spent.close()

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, {}
        for group in idle.values():
            for worker in group:
                worker.close()


_pool = _Pool()
_inherited: list[Worker] = []  # kept, or each would warn that its process is still running


@contextmanager
def workers(*programs: Program) -> Iterator[list[Worker]]:
    """A ready worker for each program. One whose job left a trace, or did not end, is thrown away after."""
    pool, taken = _pool, []
    with pool.seats:
        try:
            for program in programs:
                taken.append(pool.take(program))
            yield taken
        finally:
            for worker in taken:
                pool.give_back(worker)


@atexit.register
def close_idle() -> None:
    _pool.close()


def _start_anew() -> None:
    global _pool
    for worker in _pool.all:
        worker.abandon()
        _inherited.append(worker)
    _pool = _Pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_anew)
