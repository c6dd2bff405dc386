"""Check any number of answers, in order and in constant memory.

`checking` feeds rows to workers in `chunks`, and `table` writes their results as receipts.
"""

import math
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from verifenv.bulk.checking import BulkChecker
from verifenv.core import InputError, Result, Task, Verifier
from verifenv.tasks.answers import Answers
from verifenv.verifiers.checker import Checker, as_task

__all__ = ["verify_batch"]


def verify_batch(
    verifier: str | Verifier,
    rows: Iterable[tuple[Any, Any]] | str | os.PathLike[str],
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
    """Check many answers, on all cores. A hang or a crash is an abstention on that one answer.

    Args:
        verifier: A built-in name, or a reward of your own in any convention. Each answer is scored alone.
        rows: Pairs of an answer and its reference or `Task`, or the path of a table with those columns
            or of a trainer's log.
        workers: How many processes check. With 0 this one does, and a crash ends it. By default one for
            each core, or 0 for `exact`, `contains` and `number`, which are quicker so.
        ray: The address of a running Ray cluster to check on.
        timeout: The seconds after which a check abstains. By default 30, or a sandbox's own limit. A
            process's first check gets three times that.
        response_column: The table's column of responses, if its name is unusual.
        reference_column: Its column of references likewise.
        prompt_column: Its column of prompts likewise.
        id_column: Its column of ids likewise.
        **options: The others of `verify`.

    Returns:
        A result for each row, in order. Rows are read as the results are asked for.

    >>> [result.reason for result in verify_batch("number", [("It is 18.", 18), ("18 or 19", 18)])]
    ['passed', 'multiple_answers']
    """
    bulk = BulkChecker(verifier, workers=workers, ray=ray, timeout=timeout, **options)
    named = {
        "response": response_column,
        "reference": reference_column,
        "prompt": prompt_column,
        "id": id_column,
    }
    answers: Iterable[tuple[str, Task]]
    if isinstance(rows, str | os.PathLike):
        answers = Answers(
            rows,
            named,
            reference=None,
            needs_reference=bulk.checker.needs_reference,
            with_calls=bulk.checker.reads_calls,
        )
    elif any(named.values()):
        raise InputError("The ..._column options are for the path of a table. Give other rows as pairs.")
    elif isinstance(rows, Iterable):
        answers = (_pair(bulk.checker, row) for row in rows)
    else:
        raise InputError(f"rows must be pairs of an answer and a reference, or a path, got {rows!r:.60}.")
    return (result for _, _, result in bulk.check(answers))


def _pair(checker: Checker, row: Any) -> tuple[str, Task]:
    if isinstance(row, np.ndarray):
        row = row.tolist()
    if not isinstance(row, tuple | list) or len(row) != 2:
        raise InputError(f"A row must be a pair of an answer and a reference, got {row!r:.60}. Try zip().")
    answer, reference = row
    is_missing = answer is None or (isinstance(answer, float) and math.isnan(answer))  # as in a table
    return "" if is_missing else checker.answer_in(answer), as_task(reference)
