"""Answer text in, `Result` out. Nothing here knows of Gymnasium.

`registry` names the built-in verifiers, and `checker` gives any reward their manners. `answers` finds the
final answer in a response, for `number`, `math` and `quantity`. `code` and `lean` run answers in a sandbox.
"""

import os
from typing import Any

from verifenv.core import Result, Verifier
from verifenv.verifiers.checker import as_task, checked_answer, make_checker

__all__ = ["verify"]


def verify(
    verifier: str | Verifier,
    answer: str,
    reference: Any = None,
    *,
    accept_at: float | None = None,
    scale: tuple[float, float] | None = None,
    timeout: float | None = None,
    extensions: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Result:
    """Check one answer.

    Args:
        verifier: A built-in name, or a reward of your own in any convention: a callable, "file.py:function"
            or "package.module:function".
        answer: The response to check.
        reference: The right answer, or a whole `Task`.
        accept_at: The lowest score, from 0 to 1, that is accepted. By default 1, or a built-in verifier's
            own.
        scale: The `(low, high)` range of your reward's numbers, which is mapped to 0 to 1.
        timeout: The seconds after which the check is stopped, and abstains. It then runs in a worker process.
        extensions: A folder whose active extensions decide what the verifier abstains on.
        **options: A built-in verifier's own, such as `tolerance` for "quantity".

    Returns:
        The verdict, the score and the reason. A reward that fails abstains, with a `VerifierWarning`.

    Raises:
        InputError: An option is wrong, or the reward cannot be called with this task.

    >>> verify("number", "9 eggs at $2 each, so the answer is $18.", 18).verdict.value
    'accepted'
    >>> verify("number", "It is 18 or 19.", 18).reason
    'multiple_answers'
    >>> verify("quantity", "950 cm/s", "9.8 m/s", tolerance=0.05).reason
    'within_tolerance'
    >>> verify(lambda answer, reference: answer in reference["target"], "Paris", {"target": ["Paris"]}).score
    1.0
    """
    checker = make_checker(
        verifier, accept_at=accept_at, scale=scale, timeout=timeout, extensions=extensions, **options
    )
    return checker(checked_answer(answer), as_task(reference))
