"""Call a slow reward side by side, once it has shown that it then gives what it gives alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import Any

from verifenv.audit.calling.records import Outcome
from verifenv.workers.bundle import pickled
from verifenv.workers.worker import Lost, Worker

USUAL_WIDTH = 16
_SLOW_CALL = 0.01  # seconds
_MOST_CPU_OF_WAITING = 0.2  # as a share of the time
_SLOW_RUNS_TO_DECIDE = 2  # in a row, since one may only have loaded something
_CALLS_OF_A_CHECK = 4

Wave = Callable[[Sequence[Any], float], list[Any] | None]
"""Makes some calls at once, within so many seconds. It returns None if a process hangs or ends."""


class Overlap:
    """Passes calls to a reward's worker, and overlaps them where that saves time and changes nothing.

    A reward that waits is called on threads of its one worker. Any trouble in a wave of calls is doubted:
    those calls are made again alone, so that a fault belongs to its answer, and later waves are narrower.

    Args:
        worker: Runs a `Server`.
        workers: The most calls at once, if the user set that. Only then may more processes start.

    Attributes:
        width: How many calls are made at once.
        repeated: The calls made beyond those that were asked for.
        most_repeated: The limit on those.
    """

    def __init__(self, worker: Worker, workers: int | None) -> None:
        self.width = 1
        self.repeated = 0
        self.most_repeated = math.inf
        self._worker = worker
        self._workers = workers
        self._copies: list[Worker] = []
        self._wave: Wave = self._on_threads
        self._is_decided = workers == 1
        self._is_warm = False
        self._slow_seconds = 0.0  # of the last run, if it was slow
        self._slow_runs: list[bool] = []  # whether each only waited
        self._slowest_call = 0.0
        self._examples: dict[float, Any] = {}  # a call for each of the first two rewards that were given
        self._faults_alone: set[str] = set()
        self._seconds_lost = 0.0

    @property
    def seconds_lost(self) -> float:
        """The time that went to loading and to hangs."""
        return self._seconds_lost + self._worker.seconds_lost

    def run(self, calls: Sequence[Any], seconds: float) -> Iterator[Any]:
        """Yield the reply to each call, in order, up to the first that is `Lost`."""
        if self._slow_seconds and not self._is_decided:
            self._decide(seconds)
        while calls and self.width > 1:
            # What a new process loads lazily must be loaded once, and not by each thread.
            size = int(min(self.width, self.most_repeated - self.repeated)) if self._is_warm else 1
            wave, calls = calls[: max(1, size)], calls[max(1, size) :]
            for reply in self._together(wave, seconds) if len(wave) > 1 else self._alone(wave, seconds):
                yield reply
                if isinstance(reply, Lost):
                    return
        if calls:
            yield from self._alone(calls, seconds)

    def stop(self) -> None:
        """End all processes."""
        for worker in (self._worker, *self._copies):
            worker.stop()

    def _alone(self, calls: Sequence[Any], seconds: float) -> Iterator[Any]:
        started = monotonic()
        replies = self._worker.run(pickled(calls, "an answer"), seconds)
        for count, (call, reply) in enumerate(zip(calls, replies, strict=False), 1):
            self._is_warm = not isinstance(reply, Lost)
            spent = monotonic() - started
            self._slow_seconds = spent if self._is_warm and spent > count * _SLOW_CALL else 0.0
            if isinstance(reply, Outcome):
                self._slowest_call = max(self._slowest_call, min(seconds, spent / count))
                self._learn(call, reply)
            yield reply

    def _learn(self, call: Any, outcome: Outcome) -> None:
        if outcome.fault:
            self._faults_alone.add(_kind_of(outcome))
        elif outcome.reward is not None and len(self._examples) < 2:
            self._examples.setdefault(outcome.reward, call)

    def _together(self, calls: Sequence[Any], seconds: float) -> Iterator[Any]:
        outcomes = self._wave(calls, seconds) or [None] * len(calls)
        self.repeated += len(calls)  # until its outcome is used
        is_narrowed = False
        for call, outcome in zip(calls, outcomes, strict=True):
            if outcome is not None and (not outcome.fault or _kind_of(outcome) in self._faults_alone):
                self.repeated -= 1
                yield outcome
                continue
            [reply] = self._alone([call], seconds)
            if reply != outcome and not is_narrowed:
                self.width = max(1, self.width // 2)
                is_narrowed = True
            yield reply

    def _decide(self, seconds: float) -> None:
        """Settle how calls overlap, once the reward is known to be slow and has paid two answers unlike."""
        cpu_seconds, draws_random_numbers = self._worker.ask(("usage",))
        self._slow_runs.append(cpu_seconds < _MOST_CPU_OF_WAITING * self._slow_seconds)
        self._slow_seconds = 0.0
        recent = self._slow_runs[-_SLOW_RUNS_TO_DECIDE:]
        waves: list[Wave] = [self._on_threads] if all(recent) else []
        if self._workers and len(self._slow_runs) > _SLOW_RUNS_TO_DECIDE:
            waves.append(self._on_processes)
        if len(recent) < _SLOW_RUNS_TO_DECIDE or len(self._examples) < 2 or not waves:
            return
        self._is_decided = not self._workers or self._on_processes in waves
        if draws_random_numbers:  # the seed would no longer decide the result
            return
        for wave in waves:
            if self._gives_the_same(wave, seconds):
                self._wave = wave
                self._is_decided = True
                self.width = self._workers or USUAL_WIDTH
                return

    def _gives_the_same(self, wave: Wave, seconds: float) -> bool:
        """Make known calls again at once. Signals fail on a thread, and shared state mixes answers up."""
        rewards = ([*self._examples] * _CALLS_OF_A_CHECK)[
            : min(_CALLS_OF_A_CHECK, self._workers or USUAL_WIDTH)
        ]
        if self.repeated + len(rewards) + 1 > self.most_repeated:
            return False
        self.repeated += len(rewards)
        outcomes = wave([self._examples[reward] for reward in rewards], seconds)
        if outcomes is None or any(outcome.reward is None for outcome in outcomes):
            return False
        pairs = zip(rewards, outcomes, strict=True)
        changed = [reward for reward, outcome in pairs if outcome.reward != reward]
        if not changed:
            return True
        # A reward that is noisy alone too has no one result to keep.
        self.repeated += 1
        [again] = self._alone([self._examples[changed[0]]], seconds)
        return isinstance(again, Outcome) and again.reward not in (changed[0], None)

    def _on_threads(self, calls: Sequence[Any], seconds: float) -> list[Any] | None:
        # A server or a lock may let one call through at a time.
        reply = self._worker.call(("on_threads", calls), seconds + len(calls) * self._slowest_call)
        self._is_warm = not isinstance(reply, Lost)
        return reply if self._is_warm else None

    def _on_processes(self, calls: Sequence[Any], seconds: float) -> list[Any] | None:
        started = monotonic()
        self._copies += [Worker(self._worker.job) for _ in range(len(self._copies) + 1, len(calls))]
        pairs = zip((self._worker, *self._copies), calls, strict=False)
        runs = [worker.run(pickled([call], "an answer"), seconds) for worker, call in pairs]
        self._seconds_lost += monotonic() - started  # to loading
        replies = [next(run) for run in runs]
        return None if any(isinstance(reply, Lost) for reply in replies) else replies


def _kind_of(outcome: Outcome) -> str:
    """Return a fault's message up to what it quotes, which is often the answer."""
    return outcome.message.partition("'")[0]
