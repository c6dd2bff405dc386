"""Turn a reward's number into a score from 0 to 1, and a verdict."""

import dataclasses
import math
from typing import Any

from verifenv.core import InputError, Result, Verdict, abstain, scored
from verifenv.rewards import Score, as_float


class OutOfRangeError(ValueError):
    """A reward gave a number outside its range. Clipping it would hide a mistake."""


class Grading:
    """How a reward's numbers are read.

    Args:
        accept_at: The lowest score, from 0 to 1, that is accepted. By default 1, or a `Result`'s own verdict.
        scale: The `(low, high)` range of the numbers. By default 0 to 1.

    >>> Grading(accept_at=0.8, scale=(0, 10)).result(Score(8.0)).verdict.value
    'accepted'
    """

    def __init__(self, accept_at: float | None = None, scale: tuple[float, float] | None = None) -> None:
        if accept_at is not None and not 0 < as_float(accept_at) <= 1:
            raise InputError(
                f"accept_at must be above 0 and at most 1, got {accept_at!r}. It applies after scale."
            )
        self.accept_at = None if accept_at is None else float(accept_at)
        self.scale = None if scale is None else _checked_scale(scale)
        self.full_pay = 1.0 if self.scale is None else self.scale[1]

    def result(self, score: Score) -> Result:
        """Return the result of a score that has no fault."""
        value, parts, _ = score
        if isinstance(value, Result):
            result = self._own_result(value)
            return dataclasses.replace(result, parts={**parts, **result.parts}) if parts else result
        if value is None:
            return Result(Verdict.ABSTAIN, 0.0, parts=parts) if parts else abstain("undecided")
        if isinstance(value, bool):
            return Result(Verdict.ACCEPTED if value else Verdict.REJECTED, float(value), parts=parts)
        return scored(self._scaled(value), self.accept_at or 1.0, "low_score", parts)

    def _scaled(self, value: float) -> float:
        low, high = self.scale or (0.0, 1.0)
        if not low <= value <= high:
            raise OutOfRangeError(
                f"it returned {value:g}, which is no score from {low:g} to {high:g}. "
                "Pass scale=(low, high) if its range differs."
            )
        # Rounded, or 4.6 on a scale of 1 to 5 would fall a hair short of 0.9.
        return round((value - low) / (high - low), 14) if self.scale else value

    def _own_result(self, result: Result) -> Result:
        is_abstention = result.category is not None
        score = 0.0 if is_abstention else as_float(result.score)
        if not 0 <= score <= 1:
            raise OutOfRangeError(
                f"it returned {result.score!r:.60}, which is no score for a Result: those run from 0 to 1."
            )
        if self.accept_at is not None and not is_abstention:
            marked = scored(score, self.accept_at, "low_score", result.parts)
            if marked.verdict is not result.verdict:
                return marked
        if type(result.score) is float and result.score == score:
            return result
        return dataclasses.replace(result, score=score)


def _checked_scale(scale: Any) -> tuple[float, float]:
    if isinstance(scale, tuple | list) and len(scale) == 2:
        low, high = map(as_float, scale)
        if 0 < high - low < math.inf:
            return low, high
    raise InputError(f"scale must be (low, high) with low below high, such as (-1, 1), got {scale!r}.")
