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

_LEAD = 32  # how far others may run ahead of a slow episode, in multiples of the concurrency


@dataclasses.dataclass
class _Begun:
    lines: deque[Played] = dataclasses.field(default_factory=deque)  # played, and not yet recorded
    ended: bool = False
    error: BaseException | None = None


class SideBySide:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock, self._closed = threading.Lock(), False
        self._begun: deque[_Begun] = deque()
        self._running, self._failed = 0, False

    def call_on_owner(self, function: Callable[[Any], Any], argument: Any) -> Any:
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
        """After an error no attempt begins. Those under way finish, as their calls are paid for."""
        try:
            while True:
                while self._has_room() and (episode := next(episodes, None)) is not None:
                    self._start(episode)
                if not self._running:
                    break
                self._inbox.get()()
                self._record_in_order(record, on_finish)
        finally:
            with self._lock:
                self._closed = True
            while not self._inbox.empty():
                self._inbox.get()()
        if errors := [begun.error for begun in self._begun if begun.error is not None]:
            raise min(errors, key=lambda error: isinstance(error, CancelledError))

    def _has_room(self) -> bool:
        limit = self._concurrency
        return not self._failed and self._running < limit and len(self._begun) < _LEAD * limit

    def _start(self, episode: Episode) -> None:
        self._begun.append(begun := _Begun())
        self._running += 1

        def keep(line: Played) -> None:
            begun.lines.append(line)
            if isinstance(line, Step) and not episode.over:
                self._inbox.put(lambda: None)  # so that it is written while the policy thinks again
                if self._failed:
                    raise CancelledError

        def end() -> None:
            begun.ended, begun.error = True, outcome.exception()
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
