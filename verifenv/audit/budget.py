"""Count an audit's calls and seconds, and say how many calls the running stage may still make."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator

from verifenv.audit.settings import Settings

# Each hang costs a wait and each exit a new process, so the audit stops after this many.
_MAX_FATAL_FAULTS = {"hang": 5, "exit": 40}
_TIME_FOR_OPTIONAL_PROBES = 0.8  # The rest follows up what they find, so that the audit can finish.


class Budget:
    """The calls and the time that an audit may use, which it hands to its stages in shares.

    Args:
        settings: Gives `max_calls` and `max_seconds`.
        seconds_lost: Returns the seconds spent so far on loading and on hangs. They do not count.

    Attributes:
        calls: The calls of the reward so far.
        stopped_by: What has cut a stage short, other than its calls: "max_seconds", "hang" or "exit".
    """

    def __init__(self, settings: Settings, seconds_lost: Callable[[], float]) -> None:
        self.calls = 0
        self.stopped_by: set[str] = set()
        self._settings = settings
        self._seconds_lost = seconds_lost
        self._started = time.monotonic() - seconds_lost()
        self._fatal_faults: Counter[str] = Counter()
        self._share = 1.0
        self._calls_before_shares = 0
        self._seconds_before_shares = 0.0

    def allow(self, share: float) -> None:
        """Let probes be sent until this share of the calls, or of the time, has been used."""
        self._share = share

    @contextlib.contextmanager
    def whole(self) -> Iterator[None]:
        """Allow all of the budget for a while."""
        share = self._share
        self._share = 1.0
        try:
            yield
        finally:
            self._share = share

    def restart_shares(self) -> None:
        """Make every later share a share of what is left at this moment."""
        self._calls_before_shares = self.calls
        self._seconds_before_shares = self._seconds()

    def share_used(self) -> float:
        """Return the share of the calls that has been used."""
        available = self._settings.max_calls - self._calls_before_shares
        return (self.calls - self._calls_before_shares) / max(1, available)

    def count_fatal_fault(self, fault: str) -> None:
        """Count a "hang" or an "exit" that ended the reward's process."""
        self._fatal_faults[fault] += 1

    def calls_left(self) -> int:
        """Return the calls left in the allowed share. If time or faults leave none, note why."""
        causes = {fault for fault, most in _MAX_FATAL_FAULTS.items() if self._fatal_faults[fault] >= most}
        if self._seconds() > self._allowed_seconds():
            causes.add("max_seconds")
        if causes:
            self.stopped_by |= causes
            return 0
        allowed_calls = int(self._allowed(self._calls_before_shares, self._settings.max_calls))
        return max(0, allowed_calls - self.calls)

    def _allowed_seconds(self) -> float:
        limit = self._settings.max_seconds
        if self._share < 1:
            limit *= _TIME_FOR_OPTIONAL_PROBES
        return self._allowed(self._seconds_before_shares, limit)

    def _allowed(self, spent_before: float, limit: float) -> float:
        return spent_before + self._share * (limit - spent_before)

    def _seconds(self) -> float:
        return time.monotonic() - self._started - self._seconds_lost()
