"""Check one chunk of rows in a worker, where a hang or a crash costs one answer."""

import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache
from time import monotonic
from typing import NamedTuple

from verifenv.core import InputError, Result, Task, abstain
from verifenv.rewards.score import portable
from verifenv.verifiers.checker import Checker, abstention_warning
from verifenv.workers.bundle import Bundle
from verifenv.workers.pool import Pool, shared_pool
from verifenv.workers.worker import Job, Lost, Worker

_SECONDS_TO_REPORT = 1.0  # so that a kill loses little where quick rows are followed by slow ones

Row = tuple[str, Task]


class Chunk(NamedTuple):
    """Rows on their way to a worker."""

    rows: bytes  # a pickled list
    task_ids: Sequence[str]
    seconds: float  # the limit for each row


class Checked(NamedTuple):
    """The results of a chunk's first rows, and of one at least."""

    results: list[Result]
    warnings: list[str]
    seconds: float  # of checking alone


def check_chunk(pool: Pool, chunk: Chunk) -> Checked:
    """Check a chunk's rows in order, for about a second."""
    with pool.worker() as worker:
        return _check(worker, chunk)


def check_chunk_on_node(job: Job, chunk: Chunk) -> Checked:
    """Check a chunk on a cluster's node. Ray keeps its process between calls, so the worker stays warm."""
    return check_chunk(shared_pool(job, 1), chunk)


def load_checker(bundle: Bundle) -> Callable[[Row], bytes]:
    """Return the function with which a worker checks a row."""
    checker = open_checker(bundle)
    return lambda row: pack_result(checker(*row))


def open_checker(bundle: Bundle) -> Checker:
    """Return the checker that was sent to this worker."""
    try:
        checker: Checker = bundle.open()
    except (AttributeError, ImportError, pickle.UnpicklingError) as error:
        raise InputError(
            f"A worker process cannot load the verifier: {error}. "
            "Name it as file.py:function, or pass workers=0."
        ) from None
    return checker


def _check(worker: Worker, chunk: Chunk) -> Checked:
    results: list[Result] = []
    seconds = 0.0
    suspect = None  # the row on which a process has ended once
    while len(results) < len(chunk.task_ids):
        if seconds > _SECONDS_TO_REPORT and results and suspect != len(results):
            break
        replies = worker.run(chunk.rows, chunk.seconds, first=len(results), budget=_SECONDS_TO_REPORT)
        started = monotonic()
        for reply in replies:
            if not isinstance(reply, Lost):
                results.append(unpack_result(reply))
            elif reply.cause == "exit" and suspect != len(results):
                suspect = len(results)  # once may be a kill from outside
            else:
                results.append(give_up(worker, reply, chunk.task_ids[len(results)]))
        seconds += monotonic() - started
    return Checked(results, worker.take_warnings(), seconds)


def give_up(worker: Worker, lost: Lost, task_id: str) -> Result:
    """Return the abstention for a row on which a process hung or ended twice, and add its warning."""
    if lost.cause == "hang":
        reason, problem = "timeout", f"its process {lost.ending}."
    else:
        reason, problem = "verifier_died", f"its process {lost.ending}, twice."
    worker.warnings.append(abstention_warning(worker.job.name, reason, task_id, problem))
    return abstain(reason)


# Few results differ, so both sides remember those that they have met.


def pack_result(result: Result) -> bytes:
    """Return a result as it leaves a worker."""
    return pickle.dumps(portable(result)) if result.parts else _packed_without_parts(result)


@lru_cache(maxsize=1_000)
def _packed_without_parts(result: Result) -> bytes:
    return pickle.dumps(result)


@lru_cache(maxsize=1_000)
def unpack_result(packed: bytes) -> Result:
    """Return the result that a worker packed."""
    result: Result = pickle.loads(packed)
    return result
