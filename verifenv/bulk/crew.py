"""The guarded verifiers of this machine, each chunk going to one that is idle."""

import sys
from collections.abc import Callable
from concurrent.futures import Future
from queue import LifoQueue, SimpleQueue

from verifenv.bulk.guard import Checked, Guard, Order
from verifenv.core.threads import start


class Crew:
    """Guards on daemon threads. An executor's threads would check all that waits before Python can exit."""

    def __init__(self, order: Order, size: int) -> None:
        self._guards = [Guard(order) for _ in range(size)]
        self._idle: LifoQueue[Guard] = LifoQueue()  # so that no process is started while a warm one waits
        for guard in self._guards:
            self._idle.put(guard)
        self._jobs: SimpleQueue[tuple[Future[Checked], bytes, list[str]] | None] = SimpleQueue()
        self._is_dismissed = False
        self._threads = [start(self._work)[1] for _ in range(size)]

    def submit(self, packed: bytes, ids: list[str]) -> Callable[[], Checked]:
        outcome: Future[Checked] = Future()
        self._jobs.put((outcome, packed, ids))
        return outcome.result

    def dismiss(self) -> None:
        if sys.is_finalizing():  # the threads stand still, and the processes end with this one
            return
        self._is_dismissed = True
        for guard in self._guards:
            guard.abandon()
            self._jobs.put(None)
        for ending in self._threads:
            ending.result()
        for guard in self._guards:
            guard.close()

    def _work(self) -> None:
        while (job := self._jobs.get()) and not self._is_dismissed:
            outcome, packed, ids = job
            guard = self._idle.get()
            try:
                outcome.set_result(guard.check(packed, ids))
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                self._idle.put(guard)
