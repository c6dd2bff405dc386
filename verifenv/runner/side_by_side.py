"""Play episodes at once, and record them as if one had followed another.

Only policies run on other threads. Environments and verifiers stay on the caller's, since a user's verifier
may use signals or keep state.
"""

import dataclasses
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from queue import SimpleQueue
from typing import Any

from verifenv.core.threads import start
from verifenv.receipts.format import Step
from verifenv.runner.episode import Episode, Played, Record

_MOST_AHEAD = 32  # how far others may run ahead of a slow episode, in multiples of the concurrency


@dataclasses.dataclass
class _Begun:
    """An episode that has not been recorded in full."""

    lines: deque[Played] = dataclasses.field(default_factory=deque)  # played, and not yet recorded
    ended: bool = False
    error: BaseException | None = None


class SideBySide:
    """Runs each episode on a thread of its own, while the caller's thread does the jobs that they send it."""

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._closed = False
        self._begun: deque[_Begun] = deque()
        self._running = 0
        self._failed = False

    def call_on_owner(self, function: Callable[[Any], Any], argument: Any) -> Any:
        """Have the caller's thread call a function, and wait for what it returns or raises."""
        outcome: Future[Any] = Future()

        def work() -> None:
            try:
                if not self._closed:
                    outcome.set_result(function(argument))
            except Exception as error:
                outcome.set_exception(error)
            finally:
                outcome.cancel()  # unless it is settled

        with self._lock:
            if self._closed:
                raise CancelledError
            self._inbox.put(work)
        return outcome.result()

    def play(self, episodes: Iterator[Episode], record: Record, on_finish: Callable[[], None]) -> None:
        """Play the episodes, pass their lines to `record` in order, and call `on_finish` after each.

        After an error no attempt begins. Those under way finish, as their calls are paid for.
        """
        try:
            self._start_more(episodes)
            while self._running:
                self._do_next_job()
                self._record_in_order(record, on_finish)
                self._start_more(episodes)
        finally:
            with self._lock:
                self._closed = True
            while not self._inbox.empty():
                self._do_next_job()
        errors = [begun.error for begun in self._begun if begun.error is not None]
        if errors:  # a cancellation is only the consequence of another error
            raise min(errors, key=lambda error: isinstance(error, CancelledError))

    def _do_next_job(self) -> None:
        job = self._inbox.get()
        job()

    def _start_more(self, episodes: Iterator[Episode]) -> None:
        limit = self._concurrency
        while not self._failed and self._running < limit and len(self._begun) < _MOST_AHEAD * limit:
            episode = next(episodes, None)
            if episode is None:
                return
            self._start(episode)

    def _start(self, episode: Episode) -> None:
        begun = _Begun()
        self._begun.append(begun)
        self._running += 1

        def keep(line: Played) -> None:
            begun.lines.append(line)
            if isinstance(line, Step) and not episode.over:
                self._inbox.put(lambda: None)  # so that it is written while the policy thinks again
                if self._failed:
                    raise CancelledError

        def end() -> None:
            begun.ended = True
            begun.error = outcome.exception()
            self._running -= 1
            self._failed |= begun.error is not None

        outcome = start(episode.play, keep)
        outcome.add_done_callback(lambda _: self._inbox.put(end))

    def _record_in_order(self, record: Record, on_finish: Callable[[], None]) -> None:
        while self._begun:
            first = self._begun[0]
            while first.lines:
                record(first.lines.popleft())
            if not first.ended or first.error is not None:
                return
            self._begun.popleft()
            on_finish()
