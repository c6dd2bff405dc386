"""Read what a reward returns, in any of the forms that trainers accept."""

import dataclasses
import math
import pickle
import subprocess
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

from verifenv.core import ModelError, Result
from verifenv.core.terminal import shorten
from verifenv.rewards.needs import cure_for

TOTALS = (
    *("score", "reward", "rewards", "overall"),
    *(f"{kind}_{noun}" for kind in ("total", "final", "overall") for noun in ("score", "reward")),
)
"""The keys under which a dict may give the whole score, in order of precedence."""

_NO_PARTS: Mapping[str, float] = {}
_SETUP_ERRORS = (TypeError, LookupError, AttributeError, ImportError, OSError, NotImplementedError)


class Fault(NamedTuple):
    """Why a call gave no score.

    Args:
        kind: It raised, called `exit`, returned something that is no score, or its worker was lost.
        reason: The code with which a verifier then abstains.
        description: For the user, such as "KeyError: 'gold'". It may quote the reference, so no policy sees
            it.
        may_be_setup: The cause may lie in how the reward was called, or in what it depends on.
        cure: What the user can do, if the cause is known to be something that the reward lacks.
    """

    kind: Literal["crash", "exit", "invalid_score", "lost"]
    reason: str
    description: str
    may_be_setup: bool = False
    cure: str = ""


class Score(NamedTuple):
    """What a reward said of one answer.

    Args:
        value: A number on the reward's own scale, a bool or a `Result`. None if it gave no score.
        parts: The named numbers that came with it.
        fault: What went wrong, if anything did.
    """

    value: Result | bool | float | None
    parts: Mapping[str, float] = _NO_PARTS
    fault: Fault | None = None


def read_score(returned: Any) -> Score:
    """Return the score in what a reward returned for one answer.

    >>> read_score({"score": 1, "format": 0.25, "prediction": "18"})[:2]
    (1.0, {'format': 0.25})
    >>> read_score({"correct": 0.5, "format": 0.25}).value  # with no total, the parts add up
    0.75
    """
    if returned is None or isinstance(returned, Result | bool):
        return Score(returned)
    value = _single(returned)
    if isinstance(value, Mapping):
        score = _from_named(value)
    elif isinstance(value, tuple) and value:  # a score, then remarks
        remarks = [item for item in value[1:] if isinstance(item, Mapping)]
        score = _from_total(value[0], _numbers_in(remarks[0]) if remarks else _NO_PARTS)
    else:
        score = _from_total(value, _NO_PARTS)
    return invalid(returned) if score is None else score


def read_scores(returned: Any, count: int, nan_is_none: bool = False) -> list[Score]:
    """Return the scores in what a reward returned for a batch: a list or an array, or a dict of those."""

    def read(row: Any) -> Score:
        return Score(None) if nan_is_none and _is_nan(row) else read_score(row)

    if count == 1:
        return [read(returned)]
    is_annotated = isinstance(returned, tuple) and returned and _split(returned[0], count) is not None
    rows = _split(returned[0] if is_annotated else returned, count)  # as in `return scores, info`
    if rows is None:
        return [invalid(returned)] * count
    return [read(row) for row in rows]


def invalid(returned: object) -> Score:
    """Return the fault of having returned this."""
    return Score(None, fault=Fault("invalid_score", "invalid_score", shorten(repr(returned), 60)))


def failed(error: BaseException) -> Score:
    """Return the fault of having raised this."""
    if isinstance(error, SystemExit):
        return Score(None, fault=Fault("exit", "verifier_error", f"exit({error.code!r:.40})"))
    reason = "verifier_error"
    if isinstance(error, TimeoutError | subprocess.TimeoutExpired):
        reason = "timeout"
    elif isinstance(error, ImportError | FileNotFoundError):
        reason = "missing_verifier"
    elif isinstance(error, ModelError):
        reason = "model_unavailable"
    description = f"{type(error).__name__}: {shorten(str(error), 240)}".rstrip(": ")
    cure = cure_for(error)
    may_be_setup = bool(cure) or isinstance(error, _SETUP_ERRORS)
    return Score(None, fault=Fault("crash", reason, description, may_be_setup, cure))


def as_float(value: Any) -> float:
    """Return the number in a Python, NumPy or torch scalar, and NaN for anything else."""
    if isinstance(value, float | Real | Decimal) or getattr(value, "ndim", None) == 0:
        try:
            return float(value)
        except (OverflowError, TypeError, ValueError):
            pass
    return math.nan


def portable(result: Result) -> Result:
    """Return a result that can leave a worker. Parts that cannot be pickled become their `repr`."""
    try:
        pickle.loads(pickle.dumps(result))
    except Exception:
        parts: dict[str, Any] = {name: repr(part) for name, part in result.parts.items()}
        return dataclasses.replace(result, parts=parts)
    return result


def _as_python(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _single(value: Any) -> Any:
    """Return the one item in a batch of one, and anything else as it is."""
    value = _as_python(value)
    if isinstance(value, list) and len(value) == 1:
        return _as_python(value[0])
    return value


def _is_nan(value: Any) -> bool:
    number = _single(value)
    return isinstance(number, float) and math.isnan(number)


def _from_total(total: Any, parts: Mapping[str, float]) -> Score | None:
    total = _single(total)
    if total is None or isinstance(total, Result | bool):
        return Score(total, parts)
    number = as_float(total)
    return Score(number, parts) if math.isfinite(number) else None


def _from_named(named: Mapping[Any, Any]) -> Score | None:
    for key in TOTALS:
        if key in named:
            others = {name: value for name, value in named.items() if name != key}
            return _from_total(named[key], _numbers_in(others))
    parts = {str(name): as_float(_single(value)) for name, value in named.items()}
    if not parts or not all(map(math.isfinite, parts.values())):
        return None
    stated = parts.pop("total", None)
    total = round(math.fsum(parts.values()), 14)
    if stated is None:
        return _from_total(total, parts)
    # A "total" that is not the sum may be a count, as in {"passed": 0, "total": 1}, or a weighted sum.
    return _from_total(stated, parts) if not parts or math.isclose(stated, total, abs_tol=1e-6) else None


def _numbers_in(named: Mapping[Any, Any], *, nested: bool = True) -> dict[str, float]:
    """Return a dict's numbers, with those of the dicts in it, such as OpenRLHF's `extra_logs`."""
    numbers = {}
    for name, value in named.items():
        number = as_float(_single(value))
        if math.isfinite(number):
            numbers[str(name)] = number
        elif nested and isinstance(value, Mapping):
            for inner, part in _numbers_in(value, nested=False).items():
                is_taken = inner in numbers or inner in named
                numbers[f"{name}/{inner}" if is_taken else inner] = part
    return numbers


def _split(batch: Any, count: int) -> list[Any] | None:
    """Return a batch's share for each answer, or None if it does not have one for each."""
    batch = _as_python(batch)
    if isinstance(batch, list | tuple):
        return list(batch) if len(batch) == count else None
    if not isinstance(batch, Mapping):
        return None
    columns = {name: _split(column, count) for name, column in batch.items()}
    totals = [columns[key] for key in TOTALS if key in columns]
    if None in (totals[:1] or columns.values()):
        return None
    # A figure for the whole batch, such as a mean to log, holds for each of its answers.
    filled = {name: column or [batch[name]] * count for name, column in columns.items()}
    return [{name: column[place] for name, column in filled.items()} for place in range(count)]
