"""Hand rows to workers in chunks, here or on a cluster, and take the results back in order."""

import contextlib
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from verifenv.bulk.chunks import Checked, Chunk, Row, check_chunk, check_chunk_on_node, load_checker
from verifenv.core import InputError, Result, Task, Verifier, VerifierWarning
from verifenv.core.errors import whole_number
from verifenv.core.threads import start
from verifenv.verifiers.checker import Checker, make_checker
from verifenv.workers import HAS_PROCESSES, cores
from verifenv.workers.bundle import pack, pickled
from verifenv.workers.cluster import check_address, connected
from verifenv.workers.pool import Pool
from verifenv.workers.worker import LAZY_LOADING_FACTOR, SECONDS_TO_LOAD, Job

SECONDS = 30.0  # for one check
_CHUNK_SECONDS = 0.1
_CHUNK_ROWS = 1_000
_CHUNK_BYTES = 2**20
_CHUNKS_AHEAD = 4  # for each worker
_MOST_WARNINGS = 5  # for each reason

Submit = Callable[[Chunk], Callable[[], Checked]]
"""Starts on a chunk, and returns the function that waits for it."""


class BulkChecker:
    """Checks any number of rows with one verifier.

    Args:
        verifier: As for `verifenv.verify`.
        workers: How many processes check. With 0 this one does. By default one for each core, or 0
            for the quickest built-in verifiers.
        ray: The address of a Ray cluster to check on.
        **options: The others of `verifenv.verify`.
    """

    def __init__(
        self, verifier: str | Verifier, *, workers: int | None, ray: str | None, **options: Any
    ) -> None:
        if ray is not None and workers is not None:
            raise InputError("Give workers or ray, not both: on a cluster, every core is used.")
        if ray is not None:
            check_address(ray)
        if workers is not None:
            whole_number("workers", workers, least=0, most=1_024)
        self.checker = make_checker(verifier, **options)
        if self.checker.asks_a_model:  # one gateway must see every call, or its caps would not hold
            if ray is not None:
                raise InputError("A judge's calls are made side by side from this process. Leave out ray.")
            workers = 0
        if workers is None:
            workers = cores() if HAS_PROCESSES and not _is_quicker_in_process(self.checker) else 0
        self._workers = workers
        self._ray = ray
        self._job = checking_job(self.checker, load_checker, is_remote=bool(ray)) if ray or workers else None

    def check(self, rows: Iterable[Row]) -> Iterator[tuple[str, Task, Result]]:
        """Yield each row with its result, in order. Rows are read as the results are asked for."""
        if self._job is None:
            yield from self.checker.check_rows(rows)
            return
        with self._submitting(self._job) as (submit, width):
            yield from _Window(iter(rows), submit, width, seconds_for_a_check(self.checker)).results()

    @contextlib.contextmanager
    def _submitting(self, job: Job) -> Iterator[tuple[Submit, Callable[[], int]]]:
        """Give the way to submit a chunk, and a function that counts the workers."""
        if self._ray:
            with connected(self._ray) as cluster:
                shared_job = cluster.share(job)
                yield (
                    lambda chunk: cluster.submit(check_chunk_on_node, shared_job, chunk),
                    lambda: cluster.cores,
                )
        else:
            with contextlib.closing(Pool(job, self._workers)) as pool:
                yield lambda chunk: start(check_chunk, pool, chunk).result, lambda: self._workers


def checking_job(checker: Checker, load: Callable[..., Any], *arguments: Any, is_remote: bool = False) -> Job:
    """Return the job of workers that each call `load` with the checker's bundle and `arguments`."""
    what = f"the verifier {checker.name} (name it as file.py:function, or pass workers=0)"
    bundle = pack(checker.untimed(), what, [checker.source] if is_remote else ())
    return Job(checker.name, load, (bundle, *arguments), first_call_factor=LAZY_LOADING_FACTOR)


def seconds_for_a_check(checker: Checker) -> float:
    """Return how long a worker may spend on one answer before it is killed."""
    if checker.keeps_own_time:
        return SECONDS_TO_LOAD + (checker.timeout or 0)
    return checker.timeout or SECONDS


def _is_quicker_in_process(checker: Checker) -> bool:
    """Return whether a check cannot hang, and takes less time than sending its row to a worker."""
    is_plain = checker.built_in and not checker.extensions and checker.timeout is None
    return is_plain and checker.name in ("exact", "contains", "number")


@dataclass
class _Waiting:
    """Rows that have been read, and the function that waits for their results once they are sent."""

    rows: list[Row]
    wait: Callable[[], Checked] | None = None


class _Window:
    """Keeps a few chunks under way for each worker, and sizes them by how fast they come back."""

    def __init__(self, rows: Iterator[Row], submit: Submit, width: Callable[[], int], seconds: float) -> None:
        self._rows = rows
        self._submit = submit
        self._width = width
        self._seconds = seconds
        self._waiting: list[_Waiting] = []
        self._size_by_time = 1
        self._size_by_bytes = _CHUNK_ROWS
        self._ending: Exception | None = None  # what ended the rows
        self._warned: defaultdict[str, set[str]] = defaultdict(set)

    def results(self) -> Iterator[tuple[str, Task, Result]]:
        """Yield each row with its result. A bad row is raised only after those before it are done."""
        self._fill()
        while self._waiting:
            first = self._waiting.pop(0)
            assert first.wait is not None
            checked = first.wait()
            undone = first.rows[len(checked.results) :]
            if undone:
                self._waiting.insert(0, _Waiting(undone))
            self._resize(checked)
            self._warn(checked.warnings)
            for (answer, task), result in zip(first.rows, checked.results, strict=False):
                yield answer, task, result
            self._fill()
        if self._ending is not None and not isinstance(self._ending, StopIteration):
            raise self._ending

    def _fill(self) -> None:
        for place in range(_CHUNKS_AHEAD * self._width()):
            if place == len(self._waiting):
                rows = self._read()
                if not rows:
                    return
                self._waiting.append(_Waiting(rows))
            if self._waiting[place].wait is None:
                self._send(place)

    def _read(self) -> list[Row]:
        rows: list[Row] = []
        size = min(self._size_by_time, self._size_by_bytes)
        characters = 0
        try:
            while self._ending is None and len(rows) < size and characters < _CHUNK_BYTES:
                answer, task = next(self._rows)
                rows.append((answer, task))
                characters += len(answer) + len(task.prompt)
        except Exception as error:
            self._ending = error
        return rows

    def _send(self, place: int) -> None:
        """Send as many of these rows as a chunk should have. The rest wait behind them."""
        waiting = self._waiting[place]
        rest = waiting.rows[self._size_by_time :]
        if rest:
            self._waiting.insert(place + 1, _Waiting(rest))
            del waiting.rows[self._size_by_time :]
        packed = pickled(waiting.rows, "a row")
        self._size_by_bytes = max(1, _CHUNK_BYTES * len(waiting.rows) // len(packed))
        task_ids = [task.id for _, task in waiting.rows]
        waiting.wait = self._submit(Chunk(packed, task_ids, self._seconds))

    def _resize(self, checked: Checked) -> None:
        """Keep chunks small where checks are slow, so that workers end together and a kill loses little."""
        rows_in_time = int(_CHUNK_SECONDS * len(checked.results) / max(checked.seconds, 1e-9))
        self._size_by_time = max(1, min(_CHUNK_ROWS, 2 * self._size_by_time, rows_in_time))

    def _warn(self, messages: list[str]) -> None:
        """Show a few warnings for each reason, so that a verifier's own crowd none out."""
        for message in messages:
            reason = re.search(r"abstains \((\w+)\)", message)
            alike = self._warned[reason[1] if reason else ""]
            if message not in alike and len(alike) < _MOST_WARNINGS:
                alike.add(message)
                warnings.warn(message, VerifierWarning, stacklevel=4)
