"""Score a few answers as an audit does. The tests that `--write-tests` writes are built on this."""

from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.audit.calling.conventions import REFERENCE
from verifenv.audit.calling.records import Sample
from verifenv.audit.calling.worker import Worker
from verifenv.audit.settings import TIMEOUT, Settings
from verifenv.audit.subject import as_list, checked_weights, fix_conventions
from verifenv.core import InputError, Task, VerifenvError


def score(
    reward: Any,
    answers: Sequence[str],
    task: Task,
    *,
    row: Mapping[str, Any] | None = None,
    weights: Sequence[float] | None = None,
    convention: str | Sequence[str] | None = None,
    timeout: float = TIMEOUT,
) -> list[float | None]:
    """The reward of each answer, on its own scale. A crash, a hang, an exit or NaN is a `VerifenvError`.

    `row` has the task's columns, for a function that takes them. The rest is as in `audit`.

    >>> score(lambda answer, reference: 5 * (answer == reference), ["18", "19"], Task("", "", "18"))
    [5.0, 0.0]
    """
    if isinstance(answers, str) or not all(isinstance(answer, str) for answer in answers):
        raise InputError("answers must be a list of texts.")
    if not isinstance(task, Task):
        raise InputError(f"task must be a Task, got {type(task).__name__}.")
    rewards, sample = (
        as_list(reward),
        Sample(task, {**task.metadata, REFERENCE: task.reference, **(row or {})}),
    )
    with Worker(
        rewards, checked_weights(weights, len(rewards)), Settings(timeout=timeout).timeout, 0
    ) as worker:
        fix_conventions(worker, convention)
        worker.conventions = [names[0] for names in worker.description.conventions]
        outcomes = list(worker.score([(0, sample, answer) for answer in answers]))
    for answer, outcome in zip(answers, outcomes, strict=False):
        if outcome.fault:
            raise VerifenvError(f"The reward breaks on {answer!r:.80}. {outcome.message}.")
    return [outcome.reward for outcome in outcomes]
