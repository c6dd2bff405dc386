"""Check any number of answers, in order and in constant memory. See docs/bulk.md."""

import math
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from verifenv.bulk.pool import Pool
from verifenv.core import InputError, Result, Task, Verifier
from verifenv.tasks.answers import Answers
from verifenv.verifiers.checker import as_task, checked_answer

__all__ = ["verify_batch"]


def verify_batch(
    verifier: str | Verifier,
    rows: Iterable[tuple[str, Any]] | str | os.PathLike[str],
    *,
    workers: int | None = None,
    ray: str | None = None,
    timeout: float | None = None,
    response_column: str | None = None,
    reference_column: str | None = None,
    prompt_column: str | None = None,
    id_column: str | None = None,
    **options: Any,
) -> Iterator[Result]:
    """Yield a result for each row, in order. Rows are read as the results are asked for.

    A verifier that hangs or ends its process abstains on that one answer.

    Args:
        rows: Pairs of an answer and its reference or `Task`, or the path of a table with those columns.
        workers: How many processes check. By default one for each core. With 0 this one does, unguarded.
        ray: The address of a Ray cluster to check on.
        timeout: Seconds after which a check abstains. By default 30, or a sandbox's own limit.
        response_column: For a table whose column has an unusual name, as are the next three.
        options: The others of `verify`.

    >>> [result.reason for result in verify_batch("number", [("It is 18.", 18), ("18 or 19", 18)])]
    ['passed', 'multiple_answers']
    """
    pool = Pool(verifier, workers=workers, ray=ray, timeout=timeout, **options)
    named = {"response": response_column, "reference": reference_column}
    named |= {"prompt": prompt_column, "id": id_column}
    if isinstance(rows, str | os.PathLike):
        answers: Iterable[tuple[str, Task]] = Answers(
            rows, named, reference=None, needs_reference=pool.checker.needs_reference
        )
    elif any(named.values()):
        raise InputError("The ..._column options are for the path of a table. Give other rows as pairs.")
    elif isinstance(rows, Iterable):
        answers = map(_pair, rows)
    else:
        raise InputError(f"rows must be pairs of an answer and a reference, or a path, got {rows!r:.60}.")
    return (result for _, _, result in pool.check(answers))


def _pair(row: Any) -> tuple[str, Task]:
    row = row.tolist() if isinstance(row, np.ndarray) else row
    if not isinstance(row, tuple | list) or len(row) != 2:
        raise InputError(f"A row must be a pair of an answer and a reference, got {row!r:.60}. Try zip().")
    is_missing = row[0] is None or (isinstance(row[0], float) and math.isnan(row[0]))  # as in a table
    return "" if is_missing else checked_answer(row[0]), as_task(row[1])
