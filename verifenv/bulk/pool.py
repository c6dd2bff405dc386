"""Hand rows to guarded verifiers in chunks, here or on a cluster, and take the results back in order."""

import contextlib
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from verifenv.bulk.crew import Crew
from verifenv.bulk.guard import Checked, Guard, Order
from verifenv.core import InputError, Result, Task, Verifier, VerifierWarning
from verifenv.core.errors import whole_number
from verifenv.verifiers.checker import make_checker
from verifenv.workers import cores
from verifenv.workers.child import SECONDS_TO_LOAD
from verifenv.workers.cluster import check_address, connected
from verifenv.workers.parcel import pack, pickled

SECONDS = 30.0  # for one check
_CHUNK_SECONDS, _CHUNK_ROWS, _CHUNK_BYTES = 0.1, 1_000, 2**20
_AHEAD = 4  # chunks for each worker
_MOST_REMARKS = 5  # of each kind

Row = tuple[str, Task]
Submit = Callable[[bytes, list[str]], Callable[[], Checked]]


class Pool:
    def __init__(
        self, verifier: str | Verifier, *, workers: int | None, ray: str | None, **options: Any
    ) -> None:
        if ray is not None and workers is not None:
            raise InputError("Give workers or ray, not both: on a cluster, every core is used.")
        if ray is not None:
            check_address(ray)
        if workers is None:
            workers = cores() if os.name == "posix" else 0
        self._workers, self._ray = whole_number("workers", workers, least=0, most=1_024), ray
        self.checker = checker = make_checker(verifier, **options)
        if ray or workers:
            # A sandbox keeps the time itself.
            seconds = SECONDS_TO_LOAD + (checker.timeout or 0) if checker.is_sandboxed else checker.timeout
            what = f"the verifier {checker.name} (name it as file.py:function, or pass workers=0)"
            self._order = Order(
                checker.name, pack(checker, what, [checker.source] if ray else ()), seconds or SECONDS
            )

    def check(self, rows: Iterable[Row]) -> Iterator[tuple[str, Task, Result]]:
        if not (self._ray or self._workers):
            yield from ((answer, task, self.checker(answer, task)) for answer, task in rows)
            return
        with self._on_cluster(self._ray) if self._ray else self._here() as (submit, width):
            yield from _in_order(iter(rows), submit, width)

    @contextlib.contextmanager
    def _here(self) -> Iterator[tuple[Submit, Callable[[], int]]]:
        crew = Crew(self._order, self._workers)
        try:
            yield crew.submit, lambda: self._workers
        finally:
            crew.dismiss()

    @contextlib.contextmanager
    def _on_cluster(self, address: str) -> Iterator[tuple[Submit, Callable[[], int]]]:
        with connected(address) as cluster:
            order = cluster.share(self._order)
            yield lambda *chunk: cluster.submit(_check_on_node, order, *chunk), lambda: cluster.cores


def _in_order(
    rows: Iterator[Row], submit: Submit, width: Callable[[], int]
) -> Iterator[tuple[str, Task, Result]]:
    waiting: list[tuple[list[Row], Callable[[], Checked] | None]] = []  # None until it is sent
    remarks: defaultdict[str, set[str]] = defaultdict(set)
    size, fitting, failure = 1, _CHUNK_ROWS, None
    while True:
        for place in range(_AHEAD * width()):
            if place == len(waiting):
                chunk, failure = ([], failure) if failure else _take(rows, min(size, fitting))
                if not chunk:
                    break
                waiting.append((chunk, None))
            if waiting[place][1] is None:
                chunk, rest = waiting[place][0][:size], waiting[place][0][size:]
                packed = pickled(chunk, "a row")
                fitting = max(1, _CHUNK_BYTES * len(chunk) // len(packed))
                sent = chunk, submit(packed, [task.id for _, task in chunk])
                waiting[place : place + 1] = [sent, (rest, None)] if rest else [sent]
        if not waiting:
            break
        chunk, wait = waiting.pop(0)
        assert wait is not None
        results, said, seconds = wait()
        if rest := chunk[len(results) :]:
            waiting.insert(0, (rest, None))
        # Small where checks are slow, so that the workers end together and a kill loses little.
        size = max(1, min(_CHUNK_ROWS, 2 * size, int(_CHUNK_SECONDS * len(results) / max(seconds, 1e-9))))
        _warn(said, remarks)
        yield from ((answer, task, result) for (answer, task), result in zip(chunk, results, strict=False))
    if failure and not isinstance(failure, StopIteration):
        raise failure


def _take(rows: Iterator[Row], size: int) -> tuple[list[Row], Exception | None]:
    """The next chunk, and what ended the rows. A bad row is raised only after those before it are done."""
    chunk: list[Row] = []
    characters = 0
    try:
        while len(chunk) < size and characters < _CHUNK_BYTES:
            chunk.append(row := next(rows))
            characters += len(row[0]) + len(row[1].prompt)
    except Exception as error:
        return chunk, error
    return chunk, None


def _warn(remarks: list[str], shown: defaultdict[str, set[str]]) -> None:
    """A few for each reason, so that a verifier's own warnings crowd none out."""
    for remark in remarks:
        reason = re.search(r"abstains \((\w+)\)", remark)
        alike = shown[reason[1] if reason else ""]
        if remark not in alike and len(alike) < _MOST_REMARKS:
            alike.add(remark)
            warnings.warn(remark, VerifierWarning, stacklevel=4)


_on_node: dict[Order, Guard] = {}


def _check_on_node(order: Order, packed: bytes, ids: list[str]) -> Checked:
    """Ray keeps its process between calls, and so the guard stays warm."""
    if order not in _on_node:
        while _on_node:
            _on_node.popitem()[1].close()
        _on_node[order] = Guard(order)
    return _on_node[order].check(packed, ids)
