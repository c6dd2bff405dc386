"""Decide when a call may go out: within the concurrency, the rate and the caps."""

import dataclasses
import threading
import time
from collections import deque

from verifenv.core import InputError
from verifenv.core.errors import number_between, whole_number
from verifenv.gateway.costs import Estimate, Tariff
from verifenv.gateway.errors import CapError
from verifenv.gateway.records import Completion, Request


@dataclasses.dataclass(frozen=True, kw_only=True)
class Usage:
    """What a gateway has spent, as `Gateway.usage` reports it.

    Args:
        calls: Calls that were sent, retries included.
        retries: How many of those calls were retries.
        cached: Replies that came from the cache, and so cost nothing.
        input_tokens: Tokens in the prompts that were sent, as far as the server reported them.
        output_tokens: Tokens in their replies, thinking included.

    Example:
        >>> from verifenv.gateway import Gateway
        >>> Gateway("openai:my-model").usage
        Usage(calls=0, retries=0, cached=0, input_tokens=0, output_tokens=0)
    """

    calls: int = 0
    retries: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Cancellation:
    """A signal that ends the waiting calls, when one call finds that the run cannot go on."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._error: Exception | None = None

    def cancel(self, error: Exception) -> None:
        """Make `check` and `sleep` raise this error."""
        self._error = error
        self._cancelled.set()

    def check(self) -> None:
        """Raise the error if the calls have been cancelled."""
        if self._error is not None:
            raise self._error

    def sleep(self, seconds: float) -> None:
        """Sleep, but raise the error as soon as the calls are cancelled."""
        self._cancelled.wait(seconds)
        self.check()


class Limits:
    """Makes calls wait their turn, and counts what they spend. The arguments are those of `Gateway`.

    Every call lies between `begin_call` and `end_call`. While it is in flight, the most tokens that it could
    cost are reserved, so that concurrent calls cannot pass the token cap together.
    """

    def __init__(
        self, concurrency: int, rate_limit: float | None, max_calls: int | None, max_total_tokens: int | None
    ) -> None:
        self.concurrency = whole_number("concurrency", concurrency, least=1, most=1024)
        self._seconds_between_calls = 0.0
        if rate_limit is not None:
            self._seconds_between_calls = 60 / number_between("rate_limit", rate_limit, 0.01, 1e9)
        self._max_calls = _checked_cap("max_calls", max_calls)
        self._max_tokens = _checked_cap("max_total_tokens", max_total_tokens)
        self.usage = Usage()
        self._lock = threading.RLock()
        # First come, first served, so that early episodes finish first and a prompt's samples share a batch.
        self._queue: deque[threading.Condition] = deque()
        self._in_flight: dict[int, Estimate] = {}  # by the call's number
        self._call_ended = threading.Condition(self._lock)
        self._spent_tokens = 0
        self._tariff = Tariff()
        self._next_call_time = 0.0

    def estimate(self, request: Request) -> Estimate:
        """Return the most tokens that a request should cost, or none if tokens are not capped."""
        if self._max_tokens is None:
            return Estimate()
        if request.max_output_tokens is None:
            raise InputError(
                "max_total_tokens needs max_output_tokens (--max-output-tokens): "
                "one reply of any length could pass the cap."
            )
        return Estimate.of(request, request.max_output_tokens)

    def begin_call(self, estimate: Estimate, cancellation: Cancellation, *, is_retry: bool) -> int:
        """Wait until a call may be sent, reserve its tokens, and return its number for `end_call`."""
        with self._lock:
            turn = threading.Condition(self._lock)
            if is_retry:
                self._queue.appendleft(turn)
            else:
                self._queue.append(turn)
            try:
                while True:
                    cancellation.check()
                    seconds = self._seconds_to_wait(turn, estimate)
                    if seconds == 0:
                        break
                    turn.wait(seconds)
                self._next_call_time = time.monotonic() + self._seconds_between_calls
                self.add_usage(calls=1, retries=1 if is_retry else 0)
                self._in_flight[self.usage.calls] = estimate
                return self.usage.calls
            finally:
                self._queue.remove(turn)
                self._wake_first()

    def end_call(self, call_number: int, completion: Completion | None, *, billed: bool) -> None:
        """Count what a call cost. A billed call of unknown cost is charged all that was reserved for it."""
        input_tokens = completion.input_tokens if completion else None
        output_tokens = completion.output_tokens if completion else None
        reported = (input_tokens or 0) + (output_tokens or 0)
        is_cost_unknown = input_tokens is None or output_tokens is None
        with self._lock:
            estimate = self._in_flight.pop(call_number)
            reserved = self._tariff.worst_case(estimate)
            self._spent_tokens += max(reported, reserved) if billed and is_cost_unknown else reported
            if billed and completion is not None:
                self._tariff.learn(estimate, completion)
            self.add_usage(input_tokens=input_tokens or 0, output_tokens=output_tokens or 0)
            self._call_ended.notify_all()
            self._wake_first()

    def wait_for_calls_in_flight(self) -> None:
        """Wait until every call that has been sent so far has ended."""
        with self._lock:
            last = self.usage.calls
            self._call_ended.wait_for(lambda: all(number > last for number in self._in_flight))

    def pause(self, seconds: float) -> None:
        """Hold back every call. A server that asks one call to wait means all of them."""
        with self._lock:
            self._next_call_time = max(self._next_call_time, time.monotonic() + seconds)

    def add_usage(self, **amounts: int) -> None:
        """Add to the fields of `usage` that have these names."""
        with self._lock:
            totals = {name: getattr(self.usage, name) + amount for name, amount in amounts.items()}
            self.usage = dataclasses.replace(self.usage, **totals)

    def wake_all(self) -> None:
        """Wake every waiting call, so that it notices a cancellation."""
        with self._lock:
            for turn in self._queue:
                turn.notify()

    def _wake_first(self) -> None:
        if self._queue:
            self._queue[0].notify()

    def _seconds_to_wait(self, turn: threading.Condition, estimate: Estimate) -> float | None:
        """Return how long a call must wait, or None if it must wait for another call to begin or end."""
        if turn is not self._queue[0]:
            return None
        if self._max_calls is not None and self.usage.calls >= self._max_calls:
            raise CapError(f"The cap of {self._max_calls:,} calls is reached. Raise max_calls (--max-calls).")
        if estimate.images and self._in_flight and not self._tariff.knows_images:
            return None  # or a whole wave of calls could be priced too low
        tokens = self._tariff.worst_case(estimate)
        reserved = sum(map(self._tariff.worst_case, self._in_flight.values()))
        if self._max_tokens is not None and self._spent_tokens + reserved + tokens > self._max_tokens:
            if self._in_flight:
                return None  # they will cost less than was reserved for them
            raise CapError(
                f"{self._spent_tokens:,} tokens are spent and the next call could take {tokens:,}, which "
                f"would pass the cap of {self._max_tokens:,}. Raise max_total_tokens (--max-total-tokens)."
            )
        if len(self._in_flight) >= self.concurrency:
            return None
        return max(0, self._next_call_time - time.monotonic())


def _checked_cap(name: str, cap: int | None) -> int | None:
    return None if cap is None else whole_number(name, cap, least=0)
