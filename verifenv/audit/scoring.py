"""Score a few answers as an audit does. The tests that `--write-tests` writes are built on this."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.audit.calling.records import Outcome, Request, Sample
from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.settings import Settings
from verifenv.audit.styles import in_turn
from verifenv.audit.subject import as_list, checked_weights, narrow_conventions
from verifenv.core import InputError, Task, VerifenvError
from verifenv.core.records import ROW_REFERENCE, stored_reference


def score(
    reward: Any,
    answers: Sequence[str],
    task: Task,
    *,
    row: Mapping[str, Any] | None = None,
    weights: Sequence[float] | None = None,
    convention: str | Sequence[str] | None = None,
    timeout: float = Settings.timeout,
    as_group: bool = False,
) -> list[float | None]:
    """Score some answers to one task, in a worker.

    Args:
        reward: As for `audit`: a function, its name, or a list of those.
        answers: The responses.
        task: Their task.
        row: The task's columns, for a function that takes them.
        weights: One for each of several rewards. By default 1 each.
        convention: How to call the reward, or each of them. By default it is recognised.
        timeout: The seconds after which a call is a hang.
        as_group: Give a function that takes batches all the answers in one call, as a trainer does.

    Returns:
        Each answer's reward, on the reward's own scale, or None where it gave none.

    Raises:
        VerifenvError: The reward crashes, hangs, exits or returns NaN.

    >>> score(lambda answer, reference: 5 * (answer == reference), ["18", "19"], Task("", "", "18"))
    [5.0, 0.0]
    """
    if isinstance(answers, str) or not all(isinstance(answer, str) for answer in answers):
        raise InputError("answers must be a list of texts.")
    if not isinstance(task, Task):
        raise InputError(f"task must be a Task, got {type(task).__name__}.")
    rewards = as_list(reward)
    settings = Settings(timeout=timeout)
    weights = checked_weights(weights, len(rewards))
    # The reward's scale is unknown, so no pay shows that it can use a reference that is a number.
    with Scorer(rewards, weights, settings.timeout, settings.seed, full_pay=math.inf) as scorer:
        narrow_conventions(scorer, convention)
        outcomes = _outcomes(scorer, _sample(task, row or {}), answers, as_group)
    for answer, outcome in zip(answers, outcomes, strict=False):
        if outcome.fault:
            raise VerifenvError(f"The reward breaks on {answer!r:.80}. {outcome.message}.")
    return [outcome.reward for outcome in outcomes]


def _sample(task: Task, row: Mapping[str, Any]) -> Sample:
    metadata = {name: row.get(name, cell) for name, cell in task.metadata.items()}
    reference = row.get(ROW_REFERENCE, stored_reference(task))
    task = dataclasses.replace(task, metadata=metadata, reference=reference)
    return Sample(task, {**row, ROW_REFERENCE: reference})


def _outcomes(scorer: Scorer, sample: Sample, answers: Sequence[str], as_group: bool) -> list[Outcome]:
    """Return the outcomes under the first conventions in which the reward can be called."""
    attempts = []
    for conventions in in_turn(scorer.description.conventions):
        scorer.conventions = conventions
        if as_group and answers:
            outcomes = scorer.score_group(0, sample, answers)
        else:
            outcomes = list(scorer.score([Request(0, sample, answer) for answer in answers]))
        if not outcomes or not all(outcome.is_miscall for outcome in outcomes):
            return outcomes
        attempts.append(outcomes)
    return attempts[0]
