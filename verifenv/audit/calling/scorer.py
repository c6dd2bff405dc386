"""The audit's side of a reward's worker, on this machine or on a Ray cluster."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

from verifenv.audit.calling.journal import Journal, fingerprint
from verifenv.audit.calling.overlap import Overlap
from verifenv.audit.calling.records import Description, Outcome, Request, Sample
from verifenv.audit.calling.serve import Server
from verifenv.core import InputError
from verifenv.core.loading import label
from verifenv.verifiers.registry import offers
from verifenv.workers import HAS_PROCESSES
from verifenv.workers.bundle import pack, pickled
from verifenv.workers.child import can_fork
from verifenv.workers.cluster import Cluster
from verifenv.workers.pool import shared_pool
from verifenv.workers.worker import LAZY_LOADING_FACTOR, SECONDS_TO_LOAD, Job, Lost, Worker

_MOST_AT_ONCE = 64  # calls on a cluster


class _Prepared(NamedTuple):
    """A sample, with what is worked out only once for it."""

    sample: Sample
    packed: bytes
    fingerprint: bytes


class Scorer:
    """Scores answers with one or more functions, in a worker. Use it in a `with` statement.

    Args:
        rewards: The functions or their names.
        weights: One for each function.
        timeout: The seconds after which a call is a hang.
        seed: For a reward that draws random numbers.
        full_pay: As for `Reward`. An audit leaves it None: it tries a number as text itself, within its
            budget.
        workers: As for `Overlap`.

    Attributes:
        names: Each function's name.
        weights: Each function's weight.
        conventions: How each function is called. Set it before scoring.
        usual_conventions: How each is called outside an audit.
        journal: If set, outcomes are kept in it and recalled from it.
        overlap: Makes the calls, side by side where it can.
    """

    def __init__(
        self,
        rewards: Sequence[Any],
        weights: Sequence[float],
        timeout: float,
        seed: int,
        full_pay: float | None = None,
        workers: int | None = None,
    ) -> None:
        if not HAS_PROCESSES:
            raise InputError("An audit needs Linux or macOS. On Windows, use WSL 2.")
        self.names = [label(reward) for reward in rewards]
        self.weights = list(weights)
        self.name = " + ".join(self.names)
        self.conventions: Sequence[str] = ()
        self.journal: Journal | None = None
        self._workers = workers
        keeps_own_time = any(offers(reward, "timeout") for reward in rewards)  # as a sandbox does
        self._timeout = SECONDS_TO_LOAD if keeps_own_time else timeout
        self._prepared: dict[int, _Prepared] = {}
        sent, forks = self._to_send(rewards)
        job = Job(
            self.name,
            Server,
            (sent, tuple(weights), full_pay),
            fork=forks,
            quiet=True,
            first_call_factor=LAZY_LOADING_FACTOR,
            seed=seed,
        )
        self._worker = Worker(job)

    def __enter__(self) -> Self:
        self.description: Description = self._ask(("describe",))
        self.usual_conventions = [names[0] for names in self.description.conventions]
        workers = self._workers if self._workers or self.description.may_overlap else 1
        self.overlap = Overlap(self._worker, workers)
        return self

    def __exit__(self, *_: object) -> None:
        self.overlap.stop()

    @property
    def width(self) -> int:
        """How many calls are made at once."""
        return self.overlap.width

    @property
    def seconds_lost(self) -> float:
        """The time that went to loading and to hangs."""
        return self.overlap.seconds_lost

    def draw(self, count: int, seed: int) -> list[Sample]:
        """Return tasks from a reward that brings its own."""
        samples: list[Sample] = self._ask(("draw", count, seed))
        return samples

    def score(self, requests: Sequence[Request]) -> Iterator[Outcome]:
        """Yield an outcome for each request, up to the first that ends the process."""
        if self.journal is None:
            return self._call(requests)
        keys = [self._journal_key(request) for request in requests]
        return self.journal.outcomes(keys, lambda done: self._call(requests[done:]))

    def score_group(self, key: int, sample: Sample, answers: Sequence[str]) -> list[Outcome]:
        """Return the outcomes of answers that are scored together. If the process ends, each says so."""

        def call(done: int) -> list[Outcome]:
            request = ("score_group", tuple(self.conventions), self._prepare(key, sample).packed, answers)
            [reply] = self._run([request], self._timeout * len(answers))
            outcomes: list[Outcome] = [_of_loss(reply)] if isinstance(reply, Lost) else reply[done:]
            return outcomes

        if self.journal is None:
            outcomes = call(0)
        else:
            members = [Request(key, sample, str(place), tuple(answers)) for place in range(len(answers))]
            outcomes = list(self.journal.outcomes(list(map(self._journal_key, members)), call))
        return outcomes[-1:] * len(answers) if outcomes[-1].is_fatal else outcomes

    def _to_send(self, rewards: Sequence[Any]) -> tuple[Any, bool]:
        """Return the rewards as a worker gets them, and whether it is a fork, which has them as they are."""
        if can_fork() and not all(isinstance(reward, str) for reward in rewards):
            return tuple(rewards), True
        return pack(rewards, f"the reward {self.name}"), False

    def _ask(self, request: tuple[Any, ...]) -> Any:
        return self._worker.ask(request)

    def _run(self, messages: list[Any], seconds: float) -> Iterator[Any]:
        return self.overlap.run(messages, seconds)

    def _call(self, requests: Sequence[Request]) -> Iterator[Outcome]:
        conventions = tuple(self.conventions)
        messages = [
            ("score", conventions, self._prepare(key, sample).packed, answer, company, is_watched)
            for key, sample, answer, company, is_watched in requests
        ]
        for reply in self._run(messages, self._timeout) if messages else ():
            yield _of_loss(reply) if isinstance(reply, Lost) else reply

    def _prepare(self, key: int, sample: Sample) -> _Prepared:
        known = self._prepared.get(key)
        if known is None or known.sample is not sample:
            known = _Prepared(sample, pickled(sample, f"task {sample.task.id!r}"), fingerprint(sample))
            self._prepared[key] = known
        return known

    def _journal_key(self, request: Request) -> str:
        key, sample, answer, company, _ = request
        call = ascii((self.name, list(self.conventions), answer, *company)).encode()
        return hashlib.sha256(self._prepare(key, sample).fingerprint + call).hexdigest()[:32]


class ClusterScorer(Scorer):
    """A scorer that shares each batch of probes out among the cores of a Ray cluster."""

    def __init__(
        self,
        cluster: Cluster,
        rewards: Sequence[Any],
        weights: Sequence[float],
        timeout: float,
        seed: int,
        workers: int | None = None,
    ) -> None:
        super().__init__(rewards, weights, timeout, seed)
        self._width = min(workers or _MOST_AT_ONCE, cluster.cores)
        self._cluster = cluster
        self._job = cluster.share(self._worker.job)
        self._seconds_lost = 0.0

    @property
    def width(self) -> int:
        return self._width

    @property
    def seconds_lost(self) -> float:
        return self._seconds_lost

    def _to_send(self, rewards: Sequence[Any]) -> tuple[Any, bool]:
        return pack(rewards, f"the reward {self.name}", rewards), False

    def _ask(self, request: tuple[Any, ...]) -> Any:
        return self._cluster.submit(_ask_on_node, self._job, request)()

    def _run(self, messages: list[Any], seconds: float) -> Iterator[Any]:
        size = math.ceil(len(messages) / self.width)
        shares = [
            pickled(messages[start : start + size], "an answer") for start in range(0, len(messages), size)
        ]
        waits = [self._cluster.submit(_run_on_node, self._job, share, seconds) for share in shares]
        finished = [wait() for wait in waits]
        self._seconds_lost += max(seconds_lost for _, seconds_lost in finished)
        for replies, _ in finished:
            yield from replies
            if isinstance(replies[-1], Lost):  # as on one machine, where the rest would not be reached
                return


def _of_loss(lost: Lost) -> Outcome:
    if lost.cause == "hang":
        return Outcome(fault="hang", message=f"It gives no reward within {lost.limit:g} s", is_fatal=True)
    return Outcome(fault="exit", message=f"Its process {lost.ending}", is_fatal=True)


# Ray keeps its processes between calls, and so the reward stays loaded.


def _ask_on_node(job: Job, request: tuple[Any, ...]) -> Any:
    with shared_pool(job, 1).worker() as worker:
        return worker.ask(request)


def _run_on_node(job: Job, requests: bytes, timeout: float) -> tuple[list[Outcome | Lost], float]:
    with shared_pool(job, 1).worker() as worker:
        before = worker.seconds_lost
        replies = list(worker.run(requests, timeout))
        return replies, worker.seconds_lost - before
