"""Decide when a call may go out: within the concurrency, the rate and the caps."""

import dataclasses
import json
import threading
import time
from collections import deque

from verifenv.core import InputError
from verifenv.core.errors import number_between, whole_number
from verifenv.gateway.errors import CapError
from verifenv.gateway.records import Completion, Request

_TEMPLATE_TOKENS = 128  # what a chat template may add to a prompt
_TURN_TOKENS = 8
_IMAGE_TOKENS = 4096


@dataclasses.dataclass(frozen=True, kw_only=True)
class Usage:
    """What a gateway has spent. `calls` were sent, `retries` among them; `cached` replies cost nothing."""

    calls: int = 0
    retries: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Halt(threading.Event):
    """Ends the calls that are waiting, when one of them finds that the run cannot go on."""

    error: Exception | None = None

    def check(self, seconds: float = 0) -> None:
        if self.wait(seconds) and self.error is not None:
            raise self.error


class Limits:
    def __init__(
        self, concurrency: int, rate_limit: float | None, max_calls: int | None, max_total_tokens: int | None
    ) -> None:
        self.concurrency = whole_number("concurrency", concurrency, least=1, most=1024)
        self._gap = 0 if rate_limit is None else 60 / number_between("rate_limit", rate_limit, 0.01, 1e9)
        self._max_calls = None if max_calls is None else whole_number("max_calls", max_calls, least=0)
        self._max_tokens = (
            None if max_total_tokens is None else whole_number("max_total_tokens", max_total_tokens, least=0)
        )
        self.usage = Usage()
        self._lock = threading.RLock()
        # First come, first served, so that early episodes finish first and a prompt's samples share a batch.
        self._queue: deque[threading.Condition] = deque()
        self._in_flight: dict[int, int] = {}  # the tokens held back, by the call's number
        self._landed = threading.Condition(self._lock)
        self._spent = self._underestimate = 0
        self._not_before = 0.0

    def most_tokens(self, request: Request) -> int:
        """What a call could cost, as far as a cap needs to know. A token is at least a byte."""
        if self._max_tokens is None:
            return 0
        if request.max_output_tokens is None:
            raise InputError(
                "max_total_tokens needs max_output_tokens (--max-output-tokens): "
                "one reply of any length could pass the cap."
            )
        texts = [request.system or "", json.dumps(request.schema), *(m.content for m in request.messages)]
        images = sum(len(message.images) for message in request.messages)
        prompt = sum(len(text.encode()) + _TURN_TOKENS for text in texts) + images * _IMAGE_TOKENS
        return _TEMPLATE_TOKENS + prompt + self._underestimate + request.max_output_tokens

    def enter(self, tokens: int, halt: Halt, *, retry: bool) -> int:
        """Wait for a turn, and hold `tokens` back. Return the call's number, for `leave`."""
        with self._lock:
            turn = threading.Condition(self._lock)
            (self._queue.appendleft if retry else self._queue.append)(turn)
            try:
                while (seconds := self._wait_for(turn, tokens, halt)) != 0:
                    turn.wait(seconds)
                self._not_before = time.monotonic() + self._gap
                self.count(calls=1, retries=retry)
                self._in_flight[self.usage.calls] = tokens
                return self.usage.calls
            finally:
                self._queue.remove(turn)
                self.wake()

    def leave(self, call: int, completion: Completion | None, *, billed: bool) -> None:
        """A billed call whose cost is unknown is charged all that it could have cost."""
        counts = (completion.input_tokens, completion.output_tokens) if completion else (None, None)
        known = sum(filter(None, counts))
        with self._lock:
            tokens = self._in_flight.pop(call)
            self._spent += max(known, tokens) if billed and None in counts else known
            self._underestimate += max(0, known - tokens) if tokens else 0
            self.count(input_tokens=counts[0] or 0, output_tokens=counts[1] or 0)
            self._landed.notify_all()
            self.wake()

    def wait_for_those_in_flight(self) -> None:
        with self._lock:
            last = self.usage.calls
            self._landed.wait_for(lambda: min(self._in_flight, default=last + 1) > last)

    def pause(self, seconds: float) -> None:
        """A server that asks one call to wait means all of them."""
        with self._lock:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def count(self, **amounts: int) -> None:
        with self._lock:
            totals = {name: getattr(self.usage, name) + amount for name, amount in amounts.items()}
            self.usage = dataclasses.replace(self.usage, **totals)

    def wake(self, *, everyone: bool = False) -> None:
        with self._lock:
            for turn in self._queue:
                turn.notify()
                if not everyone:
                    break

    def _wait_for(self, turn: threading.Condition, tokens: int, halt: Halt) -> float | None:
        """Seconds to wait, or None for until another call moves."""
        halt.check()
        if turn is not self._queue[0]:
            return None
        if self._max_calls is not None and self.usage.calls >= self._max_calls:
            raise CapError(f"The cap of {self._max_calls:,} calls is reached. Raise max_calls (--max-calls).")
        held = sum(self._in_flight.values())
        if self._max_tokens is not None and self._spent + held + tokens > self._max_tokens:
            if self._in_flight:
                return None  # they will cost less than was held back for them
            raise CapError(
                f"{self._spent:,} tokens are spent and the next call could take {tokens:,}, which would pass "
                f"the cap of {self._max_tokens:,}. Raise max_total_tokens (--max-total-tokens)."
            )
        return (
            None if len(self._in_flight) >= self.concurrency else max(0, self._not_before - time.monotonic())
        )
