"""Answer text in, `Result` out. Nothing here knows of Gymnasium."""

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
    """Check one answer against a reference or a `Task`.

    Args:
        verifier: A built-in name, "file.py:function", "package.module:function" or a callable.
        accept_at: The lowest score, from 0 to 1, that is accepted. By default 1, or a lens's own mark.
        scale: The `(low, high)` range of the verifier's numbers, which is mapped to 0 to 1.
        timeout: Seconds after which the check abstains.
        extensions: A folder whose active extensions decide what the verifier abstains on.
        options: A built-in verifier's own, such as `tolerance` for "quantity".

    >>> verify("number", "9 eggs at $2 each, so the answer is $18.", 18).verdict.value
    'accepted'
    >>> verify("number", "It is 18 or 19.", 18).reason
    'multiple_answers'
    >>> verify("quantity", "950 cm/s", "9.8 m/s", tolerance=0.05).reason
    'within_tolerance'
    """
    checker = make_checker(
        verifier, accept_at=accept_at, scale=scale, timeout=timeout, extensions=extensions, **options
    )
    return checker(checked_answer(answer), as_task(reference))
