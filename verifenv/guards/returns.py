"""Lower the score in what a reward returned, and keep its shape. This is the reverse of `read_score`."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

from verifenv.core import Result, Verdict
from verifenv.rewards import as_float, read_score
from verifenv.rewards.score import TOTALS

# Beside the total, OpenRLHF and verl filter groups and report accuracy by these.
_SAY_IT_IS_RIGHT = ("scores", "acc", "accuracy")


def pay_in(value: Result | bool | float | None) -> float | None:
    """Return a score's value as a number. None stays None."""
    if isinstance(value, Result):
        return 0.0 if value.category else as_float(value.score)
    return None if value is None else float(value)


def lowered(returned: Any, pay: float, *, is_refused: bool) -> Any:
    """Return what a reward returned for one answer, with this lower pay in it.

    >>> lowered({"score": 1.0, "prediction": "18"}, 0.0, is_refused=True), lowered(True, 0.0, is_refused=True)
    ({'score': 0.0, 'prediction': '18'}, False)
    """
    if isinstance(returned, Result):
        if not is_refused:
            return dataclasses.replace(returned, score=pay)
        return Result(Verdict.REJECTED, pay, "failed", parts=returned.parts)
    if isinstance(returned, Mapping):
        return _lowered_by_name(returned, pay, is_refused)
    if isinstance(returned, tuple | list):  # a score and then remarks, or a batch of one
        return _with_item(returned, 0, lowered(returned[0], pay, is_refused=is_refused))
    if hasattr(returned, "tolist"):  # NumPy's or torch's
        return returned * 0 + pay
    return type(returned)(pay) if type(returned)(pay) == pay else pay


def lowered_in_batch(returned: Any, count: int, place: int, pay: float, *, is_refused: bool) -> Any:
    """Return what a reward returned for a batch of `count`, with a lower pay for the answer at `place`."""
    if count == 1:
        return lowered(returned, pay, is_refused=is_refused)
    if isinstance(returned, tuple) and is_column(returned[0], count):  # as in `return scores, info`
        return _with_item(
            returned, 0, lowered_in_batch(returned[0], count, place, pay, is_refused=is_refused)
        )
    if not isinstance(returned, Mapping):
        return _with_item(returned, place, lowered(returned[place], pay, is_refused=is_refused))
    columns = {name: column for name, column in returned.items() if is_column(column, count)}
    row = lowered({name: column[place] for name, column in columns.items()}, pay, is_refused=is_refused)
    return {**returned, **{name: _with_item(column, place, row[name]) for name, column in columns.items()}}


def _lowered_by_name(named: Mapping[Any, Any], pay: float, is_refused: bool) -> dict[Any, Any]:
    changed = dict(named)
    totals = [key for key in (*TOTALS, "total") if key in named]
    for key in totals:
        # A trainer may read another of these than the first.
        if (_pay_of(named[key]) or 0.0) > pay or key == totals[0]:
            changed[key] = lowered(named[key], pay, is_refused=is_refused)
    if set(totals) - {"total"}:
        for key in _SAY_IT_IS_RIGHT:
            if is_refused and (_pay_of(named.get(key)) or 0.0) > 0:
                changed[key] = lowered(named[key], 0.0, is_refused=True)
        return changed
    # The parts add up to the pay, so they give up the difference, the largest first.
    parts = {key: _pay_of(value) or 0.0 for key, value in named.items() if key != "total"}
    excess = sum(parts.values()) - pay
    largest_first = sorted(parts, key=parts.__getitem__, reverse=True)
    for key in largest_first:
        cut = excess if key == largest_first[-1] else min(excess, max(parts[key], 0.0))
        changed[key] = lowered(named[key], parts[key] - cut, is_refused=is_refused)
        excess -= cut
    return changed


def _pay_of(returned: Any) -> float | None:
    return pay_in(read_score(returned).value)


def is_column(value: Any, count: int) -> bool:
    """Return whether it is a list or an array with an item for each answer of a batch."""
    is_array = getattr(value, "ndim", 0) > 0
    return (is_array or isinstance(value, list | tuple)) and len(value) == count


def _with_item(items: Any, place: int, item: Any) -> Any:
    """Return a copy of a list, a tuple or an array, with another item at this place."""
    if isinstance(items, tuple):
        replaced = (*items[:place], item, *items[place + 1 :])
        return getattr(type(items), "_make", tuple)(replaced)
    changed = copy.copy(items) if isinstance(items, list) else items * 1.0
    changed[place] = item
    return changed
