"""Gather the items of all requests into chunks for the scorers, and give each request its results."""

import asyncio
import statistics
from collections import deque
from collections.abc import Sequence
from time import monotonic
from typing import Any

from verifenv.core import InputError, Result, VerifenvError
from verifenv.core.threads import start
from verifenv.serve.items import Item
from verifenv.serve.scorers import Outcome, Scorer

MAX_WAIT = 180  # seconds, after which OpenRLHF gives a request up

_CHUNK_SECONDS = 0.02
_CHUNK_CHARACTERS = 2**20
_SECONDS_TO_STALL = 1.0
_CHUNKS_TIMED = 15


class ScorerError(VerifenvError):
    """A worker cannot load the verifier any more."""


class _Request:
    """Items that wait for their results."""

    __slots__ = ("answered", "items", "key", "missing", "results")

    def __init__(self, items: Sequence[Item], key: str, answered: asyncio.Future[list[Result]]) -> None:
        self.items = items
        self.key = key
        self.answered = answered
        self.results: list[Any] = [None] * len(items)
        self.missing = len(items)

    def settle(self, place: int, outcome: Outcome) -> None:
        if self.answered.done() or self.results[place] is not None:
            return
        if isinstance(outcome, InputError):
            self.answered.set_exception(InputError(f"{self.key}[{place}]: {outcome}"))
            return
        self.results[place] = outcome
        self.missing -= 1
        if not self.missing:
            self.answered.set_result(self.results)


_Entry = tuple[_Request, int]  # an item, by its place in its request


class Backlog:
    """The items that wait for a scorer, first come first served. Only the event loop's thread uses it.

    Args:
        scorers: They are given chunks for as long as `work` runs.
        max_waiting: With this many items waiting, it is full.
    """

    def __init__(self, scorers: Sequence[Scorer], max_waiting: int) -> None:
        self._scorers = scorers
        self._max_waiting = max_waiting
        self._waiting: deque[_Entry] = deque()
        self._has_work = asyncio.Event()
        self._paces: deque[float] = deque([0.0], maxlen=_CHUNKS_TIMED)  # each chunk's seconds for an item
        self._usual_pace = 0.0
        self._chunk_size = 1
        self._has_dropped = False

    def is_full(self) -> bool:
        """Return whether a further request should be refused. Its size plays no part, or it might starve."""
        if self._has_dropped and self._is_over_the_limit():
            self._waiting = deque(entry for entry in self._waiting if not entry[0].answered.done())
            self._has_dropped = False
        return self._is_over_the_limit()

    def add(self, items: Sequence[Item], key: str) -> asyncio.Future[list[Result]]:
        """Return the future of the items' results. An error calls an item `key[place]`."""
        request = _Request(items, key, asyncio.get_running_loop().create_future())
        if not items:
            request.answered.set_result([])
        self._waiting.extend([(request, place) for place in range(len(items))])
        self._has_work.set()
        return request.answered

    def drop(self, answered: asyncio.Future[list[Result]]) -> None:
        """Cancel a request, and free the room that its items take."""
        answered.cancel()
        self._has_dropped = True

    async def work(self) -> None:
        """Keep every scorer busy, until this is cancelled."""
        await asyncio.gather(*map(self._feed, self._scorers))

    def _is_over_the_limit(self) -> bool:
        waiting = len(self._waiting)
        return waiting >= self._max_waiting or waiting * self._usual_pace > MAX_WAIT * len(self._scorers)

    async def _feed(self, scorer: Scorer) -> None:
        while True:
            await self._has_work.wait()
            chunk = self._take(min(self._chunk_size, scorer.most_items))
            if not chunk:
                self._has_work.clear()
                continue
            try:
                await self._check(scorer, chunk)
            except Exception as error:
                for request, _ in chunk:
                    if not request.answered.done():
                        request.answered.set_exception(ScorerError(str(error)))

    def _take(self, size: int) -> list[_Entry]:
        chunk: list[_Entry] = []
        characters = 0
        while self._waiting and len(chunk) < size and characters < _CHUNK_CHARACTERS:
            entry = request, place = self._waiting.popleft()
            if not request.answered.done() and request.results[place] is None:
                chunk.append(entry)
                characters += len(request.items[place][0])
        return chunk

    async def _check(self, scorer: Scorer, chunk: list[_Entry]) -> None:
        started = monotonic()
        checking = asyncio.wrap_future(
            start(scorer.check, [request.items[place] for request, place in chunk])
        )
        await asyncio.wait([checking], timeout=_SECONDS_TO_STALL)
        kept = chunk
        if not checking.done():  # The others need not wait for an item that may hang.
            stuck = scorer.place
            self._give_back(chunk[:stuck] + chunk[stuck + 1 :])
            kept = chunk[stuck : stuck + 1]
        outcomes = await checking
        for index, outcome in outcomes.items():
            request, place = chunk[index]
            request.settle(place, outcome)
        if len(outcomes) < len(chunk):
            self._give_back([(request, place) for request, place in kept if request.results[place] is None])
        self._time((monotonic() - started) / len(outcomes))

    def _give_back(self, entries: list[_Entry]) -> None:
        self._waiting.extendleft(reversed(entries))
        self._has_work.set()

    def _time(self, pace: float) -> None:
        """Keep chunks small where checks are slow, so that the scorers share them."""
        self._paces.append(pace)
        self._usual_pace = statistics.median_low(self._paces)  # which a hang does not move
        self._chunk_size = max(1, int(_CHUNK_SECONDS / max(pace, 1e-6)))
