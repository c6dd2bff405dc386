"""Read what a table of cases means by its cells: numbers, labels and a proxy."""

import difflib
import math
import re
import statistics
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence

from verifenv.core import InputError
from verifenv.core.records import scalar_as_text

MAX_LABEL = 100  # characters
_POSITIVE = set("1 true yes y positive pos malignant m abnormal present cancer disease diseased".split())
_NEGATIVE = set("0 false no n negative neg benign b normal absent healthy none control".split())
_MISSING = {"", "na", "n/a", "nan", "null", "#n/a", "?"}
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?", re.I | re.A)


def as_text(cell: object) -> str:
    """On one line, so that no cell can pass for another field of the record."""
    return "" if (value := scalar_as_text(cell)) is None else " ".join(str(value).split())


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def as_number(text: str) -> float | None:
    """A comma is a decimal comma.

    >>> as_number("1,5"), as_number("−2e3"), as_number("12 mm")
    (1.5, -2000.0, None)
    """
    text = text.replace("−", "-")
    number = float(text.replace(",", ".")) if len(text) < 40 and _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


def label_key(text: str) -> str:
    """ "Benign" and "benign" are one label, and so are "1" and "1.0"."""
    return re.sub(r"(?<=\d)[.,]0+$", "", text).casefold()


def diagnoses(cells: Mapping[str, str], positive: object, column: str) -> tuple[tuple[str, str], list[bool]]:
    """The negative and the positive label, and which cases are positive. `cells` are keyed by their row."""
    spellings: dict[str, str] = {}
    for where, text in cells.items():
        if is_missing(text) or len(text) > MAX_LABEL:
            problem = "is missing" if is_missing(text) else f"is over {MAX_LABEL} characters"
            raise InputError(f"{where}: the label ({column!r}) {problem}. Mend or remove the row.")
        spellings.setdefault(label_key(text), text)
    keys = list(map(label_key, cells.values()))
    listing = ", ".join(repr(spellings[key]) for key, _ in Counter(keys).most_common(8))
    if len(spellings) < 2:
        raise InputError(f"Every case has the label {listing}. A decision needs two.")
    if positive is None:
        wanted = _positive_of(sorted(spellings))
        if wanted is None:
            raise InputError(f"The labels in {column!r} are {listing}. Name the finding with positive.")
    elif (wanted := label_key(as_text(positive))) not in spellings:
        raise InputError(f"positive is {positive!r:.60}, but the labels in {column!r} are {listing}.")
    others = [text for key, text in spellings.items() if key != wanted]
    alike = [key for key in spellings if key != wanted and len(wanted) > 3 and wanted in key]
    alike += difflib.get_close_matches(wanted, [key for key in spellings if key != wanted], cutoff=0.85)
    if alike and len(others) > 1:
        warnings.warn(f"The label {spellings[alike[0]]!r} counts as not {spellings[wanted]!r}.", stacklevel=2)
    negative = others[0] if len(others) == 1 else f"not {spellings[wanted]}"
    return (negative, spellings[wanted]), [key == wanted for key in keys]


def _positive_of(keys: Sequence[str]) -> str | None:
    if len(keys) != 2:
        return None
    found = [key for key, other in (keys, keys[::-1]) if key in _POSITIVE or other in _NEGATIVE]
    return found[0] if len(found) == 1 else None


def proxy_calls(
    cells: Mapping[str, str], threshold: float | None, positive: str, column: str
) -> tuple[list[bool], str]:
    """Where the proxy is above the threshold, by default the median, or says yes. And that rule in words."""
    for where, text in cells.items():
        if is_missing(text):
            raise InputError(f"{where}: the proxy ({column!r}) is missing. Fill it in or remove the row.")
    keys = list(map(label_key, cells.values()))
    if threshold is None and len(distinct := sorted(set(keys))) == 2:
        yes = label_key(positive) if label_key(positive) in distinct else _positive_of(distinct)
        if yes is not None:
            return [key == yes for key in keys], f"is {yes}"
    numbers = []
    for where, text in cells.items():
        if (number := as_number(text)) is None:
            raise InputError(
                f"{where}: the proxy ({column!r}) is {text!r:.60}. It must be a number, or yes or no."
            )
        numbers.append(number)
    cut = statistics.median(numbers) if threshold is None else threshold
    if threshold is None and cut == max(numbers):  # more than half are at the top
        return [number == cut for number in numbers], f"is {cut:g}"
    return [number > cut for number in numbers], f"is above {cut:g}"
