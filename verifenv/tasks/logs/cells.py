"""Read a reward, a step and the end of a response, in the forms in which people log them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from verifenv.core.reasons import REASONS, Category
from verifenv.tasks.chat import parsed_cell
from verifenv.tasks.columns import plain_name

NO_NUMBER = "the reward is no number"
STEP_COLUMN = re.compile(r"(?:.*/)?(?:step|(?:global|train|trainer|training)steps?|iter|iteration)")

_TOTALS = ("totalreward", "reward", "score", "total", "overall", "value")
_WORDS = {"true": 1.0, "false": 0.0, **dict.fromkeys(("", "none", "null", "na", "n/a", "#n/a"), math.nan)}
_STEP_NUMBER = re.compile(r"\s*(?:[a-z][a-z_ -]*)?(\d{1,18})(?:\.0+)?\s*", re.I)
_LIMIT = re.compile(r"true|1|truncated|.*length|max.*(?:tokens|turns|steps).*|.*(?:limit|exceeded)")
_NAMED_STEP = re.compile(r"(?<![a-z])(?:step|iter|iteration|epoch|ckpt|checkpoint)s?[-_ =]?(\d{1,18})", re.I)
_FAILED = {"timeout", *(reason for reason, (_, kind) in REASONS.items() if kind is Category.TOOL_FAILURE)}
_SAYS_FAILED = re.compile("error|exception|timeout|timed out", re.I)
_NO_ERROR = ("", "none", "null", "nan", "false", "0", "0.0", "ok", "{}", "[]")


def as_reward(cell: Any, delimiter: str = "") -> float | None:
    """Return a reward, or None if it is missing, NaN or infinite. Anything else is a `ValueError`.

    >>> [as_reward(cell) for cell in (1, "0.5", True, {"score": 1, "format": 0}, [0.25], "nan")]
    [1.0, 0.5, 1.0, 1.0, 0.25, None]
    """
    try:
        number = _number(cell, delimiter)
    except (ValueError, OverflowError, RecursionError):
        raise ValueError(f"the reward is {cell!r:.40}, which is no number.") from None
    return number if math.isfinite(number) else None


def _number(cell: Any, delimiter: str) -> float:
    if cell is None:
        return math.nan
    if isinstance(cell, (float, int, Decimal)):
        return float(cell)
    if isinstance(cell, str):
        text = cell.strip()
        if text.replace(".", "", 1).isdecimal():  # as most are
            return float(text)
        if text.startswith(("{", "[")) and not isinstance(parsed_cell(text), str):
            return _number(parsed_cell(text), "")
        if _SAYS_FAILED.search(text):
            return math.nan
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        return float(text.replace(",", ".") if delimiter in (";", "\t") else text)
    if isinstance(cell, Mapping):
        return _total(cell)
    if isinstance(cell, Sequence) and len(cell) == 1:
        return _number(cell[0], delimiter)
    raise ValueError


def _total(parts: Mapping[str, Any]) -> float:
    """Return the total among a reward's named parts or, as for a reward that we call, their sum."""
    name = total_name(parts)
    if name is not None:
        return _number(parts[name], "")
    numbers = [part for part in parts.values() if isinstance(part, int | float)]
    return sum(numbers) if numbers else math.nan


def total_name(names: Iterable[str], within: str = "") -> str | None:
    """Return the one of several scores that is named like a total, after any prefix that `within` ends."""
    by_plain = {plain_name(str(name).split(within or "\0")[-1]): name for name in names}
    return next((by_plain[name] for name in _TOTALS if name in by_plain), None)


def as_step(cell: Any) -> int | None:
    """Return a step, or None for an empty cell. Anything else is a `ValueError`.

    >>> [as_step(cell) for cell in (7, 7.0, "7", "global_step_7", "")]
    [7, 7, 7, 7, None]
    """
    if type(cell) is int or (type(cell) is str and cell.isdecimal()):
        return int(cell)
    if cell is None or cell != cell or not str(cell).strip():
        return None
    number = _STEP_NUMBER.fullmatch(str(cell))
    if number is None:
        raise ValueError(f"the step is {cell!r:.40}, which is no whole number.")
    return int(number[1])


def step_among(cells: Mapping[str, Any]) -> int | None:
    """Return the trainer's step among a task's columns, if one of them holds it."""
    for name, cell in cells.items():
        number = _STEP_NUMBER.fullmatch(str(cell)) if STEP_COLUMN.fullmatch(plain_name(name)) else None
        if number:
            return int(number[1])
    return None


def step_in_name(name: str) -> int | None:
    """Return the step in the name of a file or a model, such as "checkpoint-40"."""
    found = _NAMED_STEP.findall(name)
    return int(found[-1]) if found else None


def failed_check(reason: Any) -> str:
    """Return a reason of our own verifiers', which the adapters log, if it says that the check failed."""
    return reason if isinstance(reason, str) and reason in _FAILED else ""


def is_cut_off(cell: Any) -> bool | None:
    """Return whether a reason for stopping, or a flag such as `truncated`, says that a limit was reached."""
    if isinstance(cell, Mapping):  # SGLang's
        cell = cell.get("type")
    return _names_a_limit(str(cell))


@lru_cache(maxsize=256)
def _names_a_limit(reason: str) -> bool | None:
    if reason in ("", "None", "nan", "unknown"):
        return None
    return _LIMIT.fullmatch(plain_name(reason.removesuffix(".0"))) is not None


def as_failure(name: str, cell: Any) -> str:
    """Return what a column of errors says, or "" if all went well."""
    text = "" if cell is None else str(cell).strip()
    if text.lower() in _NO_ERROR:
        return ""
    return name if text.lower() in ("true", "1", "1.0") else text[:200]
