"""A reward's processes on a Ray cluster. Each batch of probes is shared out among them."""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from verifenv.audit.calling.records import Description, Outcome, Sample
from verifenv.audit.calling.worker import Asked, Worker
from verifenv.workers.cluster import Cluster
from verifenv.workers.parcel import Parcel, pack, pickled

_MOST_AT_ONCE = 64
_KEPT_ON_A_NODE = 2  # the reward and the hidden verifier


class _Order(NamedTuple):
    rewards: Parcel
    weights: tuple[float, ...]
    timeout: float
    seed: int


class Spread(Worker):
    def __init__(
        self, cluster: Cluster, rewards: Sequence[Any], weights: Sequence[float], timeout: float, seed: int
    ) -> None:
        super().__init__(rewards, weights, timeout, seed)
        parcel = pack(rewards, f"the reward {self.name}", rewards)
        self._cluster, self._order = cluster, cluster.share(_Order(parcel, tuple(weights), timeout, seed))
        self.width = min(_MOST_AT_ONCE, cluster.cores)

    def draw(self, count: int, seed: int) -> list[Sample]:
        return self._cluster.submit(_draw, self._order, count, seed)()

    def _start(self) -> Description:
        return self._cluster.submit(_describe, self._order)()

    def _call(self, answers: Sequence[Asked]) -> Iterator[Outcome]:
        size = -(-len(answers) // self.width)
        shares = [pickled(answers[start : start + size], "a task") for start in range(0, len(answers), size)]
        waits = [self._cluster.submit(_score, self._order, self.conventions, share) for share in shares]
        replies = [wait() for wait in waits]
        self.seconds_lost += max(lost for _, lost in replies)
        for outcome in (outcome for outcomes, _ in replies for outcome in outcomes):
            yield outcome
            if outcome.is_fatal:  # as on one machine, where the rest would not have been reached
                return


_on_node: dict[_Order, Worker] = {}


def _worker(order: _Order) -> Worker:
    """Ray keeps its process between calls, and so the reward stays loaded."""
    if order not in _on_node:
        if len(_on_node) == _KEPT_ON_A_NODE:
            _on_node.pop(next(iter(_on_node))).__exit__()
        parcel = order.rewards
        _on_node[order] = Worker(parcel.open(), order.weights, order.timeout, order.seed, parcel).__enter__()
    return _on_node[order]


def _describe(order: _Order) -> Description:
    return _worker(order).description


def _draw(order: _Order, count: int, seed: int) -> list[Sample]:
    return _worker(order).draw(count, seed)


def _score(order: _Order, conventions: Sequence[str], answers: bytes) -> tuple[list[Outcome], float]:
    worker = _worker(order)
    worker.conventions = conventions
    outcomes = list(worker.score(pickle.loads(answers)))
    lost, worker.seconds_lost = worker.seconds_lost, 0.0
    return outcomes, lost
