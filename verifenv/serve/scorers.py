"""Check a chunk of items in a worker, where a hang or a crash costs one answer.

A chunk's results come back in one message, since a message for each costs more than most checks do. The
worker notes the item that it is at in a file that both sides map, so it is known which one hung or crashed.
"""

import contextlib
import mmap
import pickle
import tempfile
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Protocol

from verifenv.bulk.checking import checking_job, seconds_for_a_check
from verifenv.bulk.chunks import give_up, open_checker, pack_result, unpack_result
from verifenv.core import InputError, Result
from verifenv.serve.items import Item, task_of, warn_once
from verifenv.verifiers.chain import ChainReward
from verifenv.verifiers.checker import Checker
from verifenv.workers import HAS_PROCESSES
from verifenv.workers.bundle import Bundle
from verifenv.workers.worker import Lost, Worker

_SECONDS_TO_REPORT = 0.05  # after which a worker begins no further item of its chunk
_MOST_ITEMS = 256  # of a chunk, so that an item's place fits in a byte
_TRIES_TO_LOAD = 3

Outcome = Result | InputError
"""An item's result, or why the reward cannot be called with it."""


class Scorer(Protocol):
    """Checks one chunk at a time, for one thread at a time."""

    most_items: int

    @property
    def place(self) -> int:
        """The place in its chunk of the item that is being checked."""

    def start(self) -> None:
        """Load the verifier, or raise an `InputError`."""

    def check(self, items: Sequence[Item]) -> dict[int, Outcome]:
        """Return the outcomes of one item or more, by their places. The others are left undone."""

    def close(self) -> None:
        """Give up the check that is under way, and all later ones. Any thread may do this."""


def make_scorers(checker: Checker, workers: int) -> list[Scorer]:
    """Return as many scorers as may work side by side."""
    if runs_in_workers(checker):
        return [WorkerScorer(checker) for _ in range(workers)]
    return [LocalScorer(checker) for _ in range(_calls_at_once(checker))]


def runs_in_workers(checker: Checker) -> bool:
    """Return False on Windows, and for a judge, whose caps hold only if one gateway sees every call."""
    return HAS_PROCESSES and not checker.asks_a_model


class LocalScorer:
    """Checks in this process."""

    most_items = 1
    place = 0

    def __init__(self, checker: Checker) -> None:
        self._checker = checker

    def start(self) -> None:
        """Do nothing, since the verifier is loaded."""

    def check(self, items: Sequence[Item]) -> dict[int, Outcome]:
        """Return the outcome of the first item."""
        return {0: _outcome(self._checker, items[0])}

    def close(self) -> None:
        """Do nothing, since a check's thread ends with the process."""


class WorkerScorer:
    """Checks in a process of its own, and starts another when that one is lost."""

    most_items = _MOST_ITEMS

    def __init__(self, checker: Checker) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix="verifenv-")  # noqa: SIM115
        self._file.truncate(1)
        self._place = mmap.mmap(self._file.fileno(), 1)
        self._worker = Worker(checking_job(checker, _load, self._file.name))
        self._seconds = seconds_for_a_check(checker) + _SECONDS_TO_REPORT

    @property
    def place(self) -> int:
        """The place in its chunk of the item that is being checked."""
        return self._place[0]

    def start(self) -> None:
        """Start the process, and wait until it has loaded the verifier."""
        self._worker.ask(([], 0))

    def check(self, items: Sequence[Item]) -> dict[int, Outcome]:
        """Return the outcomes of the first items or, if the process is lost, of the one that it was at."""
        first = 0
        replies = self._run(items, first)
        if isinstance(replies, Lost):
            first = self.place
        if isinstance(replies, Lost) and replies.cause == "exit":  # once may be a kill from outside
            replies = self._run(items[: first + 1], first)
        if isinstance(replies, Lost):
            replies = [pack_result(give_up(self._worker, replies, task_of(items[first]).id))]
        for message in self._worker.take_warnings():
            warn_once(message)
        outcomes = [unpack_result(reply) if isinstance(reply, bytes) else reply for reply in replies]
        return dict(enumerate(outcomes, first))

    def close(self) -> None:
        """Kill the process."""
        self._worker.cancel()
        self._file.close()

    def _run(self, items: Sequence[Item], first: int) -> list[bytes | InputError] | Lost:
        self._place[0] = first
        request = pickle.dumps([(items, first)])
        for _ in range(_TRIES_TO_LOAD - 1):
            with contextlib.suppress(InputError):  # it may have been killed as it loaded
                return self._send(request)
        return self._send(request)

    def _send(self, request: bytes) -> list[bytes | InputError] | Lost:
        replies: list[bytes | InputError] | Lost = next(self._worker.run(request, self._seconds))
        return replies


def _load(bundle: Bundle, path: str) -> Callable[[tuple[Sequence[Item], int]], list[bytes | InputError]]:
    """Return the function with which a worker checks a chunk."""
    checker = open_checker(bundle)
    with open(path, "r+b") as file:
        shared_place = mmap.mmap(file.fileno(), 1)

    def check(request: tuple[Sequence[Item], int]) -> list[bytes | InputError]:
        items, first = request
        due = monotonic() + _SECONDS_TO_REPORT
        replies: list[bytes | InputError] = []
        for place in range(first, len(items)):
            shared_place[0] = place
            outcome = _outcome(checker, items[place])
            replies.append(pack_result(outcome) if isinstance(outcome, Result) else outcome)
            if monotonic() > due:
                break
        return replies

    return check


def _outcome(checker: Checker, item: Item) -> Outcome:
    try:
        return checker(item[0], task_of(item))
    except InputError as error:  # such as a column that the reward needs
        return InputError(str(error))


def _calls_at_once(checker: Checker) -> int:
    reward = checker.reward
    rewards = [link.reward for link in reward.links] if isinstance(reward, ChainReward) else [reward]
    return max(getattr(one.function, "concurrency", 1) for one in rewards)
