"""Read the cells of a table of cases as numbers, as labels, or as a proxy's calls."""

import difflib
import math
import re
import statistics
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from verifenv.core import InputError
from verifenv.core.records import scalar_as_text

MAX_LABEL = 100  # characters
_POSITIVE = set("1 true yes y positive pos malignant m abnormal present cancer disease diseased".split())
_NEGATIVE = set("0 false no n negative neg benign b normal absent healthy none control".split())
_MISSING = {"", "na", "n/a", "nan", "null", "#n/a", "?"}
_WHOLE_PART = r"\d+|[1-9]\d{0,2}(?:[, ']\d{3})+"
_NUMBER = re.compile(rf"[-+]?(?:(?:{_WHOLE_PART})(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.I | re.A)
_SWAPPED_MARKS = str.maketrans(".,", ",.")

Column = Mapping[str, str]  # each cell's text, by the words that name its row in an error message


def as_text(cell: object) -> str:
    """Return a cell's text on one line, so that it cannot pass for another field of the record."""
    value = scalar_as_text(cell)
    if value is None:
        return ""
    return " ".join(str(value).split())


def is_missing(text: str) -> bool:
    """Return whether a cell is empty, or holds a usual mark for a missing value, such as "NA"."""
    return text.casefold() in _MISSING


def as_numbers(texts: Collection[str], name: str) -> dict[str, float | None]:
    """Return the number in each of a column's cells, or None. All have the same decimal mark.

    Raises:
        InputError: If the column does not settle whether "1,250" is above a thousand.

    >>> as_numbers(["1.250,5", "−2e3", "12 mm"], "size")
    {'1.250,5': 1250.5, '−2e3': -2000.0, '12 mm': None}
    """
    with_point, with_comma = ({text: _as_number(text, mark) for text in texts} for mark in ".,")
    unread = [sum(number is None for number in reading.values()) for reading in (with_point, with_comma)]
    if unread[0] != unread[1]:
        return with_point if unread[0] < unread[1] else with_comma
    doubtful = [text for text in texts if with_comma[text] not in (None, with_point[text])]
    # Thousands points would hardly be in every cell, but three decimals would.
    if doubtful and not all("." in text for text in texts) and None not in with_point.values():
        raise InputError(
            f"In the column {name!r}, {doubtful[0]!r} could be {with_point[doubtful[0]]:g} or "
            f"{with_comma[doubtful[0]]:g}. Save it with no thousands separators, or with four decimals."
        )
    return with_point


def _as_number(text: str, decimal_mark: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if decimal_mark == ",":
        text = text.translate(_SWAPPED_MARKS)
    if len(text) >= 40 or not _NUMBER.fullmatch(text):
        return None
    number = float(re.sub("[, ']", "", text))
    return number if math.isfinite(number) else None


def label_key(text: str) -> str:
    """Return a key that is equal for spellings of one label, such as "Benign." and "benign", or 1 and 1.0."""
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    return re.sub(r"(?<=\d)[.,]0+$", "", text).casefold()


def diagnoses(column: Column, positive: object, name: str) -> tuple[tuple[str, str], list[bool]]:
    """Return the negative and the positive label, and whether each case is positive.

    Args:
        column: The cases' labels. All but the positive one count as negative.
        positive: The positive label. With None, it is told from usual words such as "yes" or "benign".
        name: The column's name, for error messages.
    """
    spellings = _label_spellings(column, name)
    keys = [label_key(text) for text in column.values()]
    listing = ", ".join(repr(spellings[key]) for key, _ in Counter(keys).most_common(8))
    if len(spellings) < 2:
        raise InputError(f"Every case has the label {listing}. A decision needs two.")

    if positive is None:
        positive_key = _guess_positive(sorted(spellings))
        if positive_key is None:
            raise InputError(f"The labels in {name!r} are {listing}. Name the finding with positive.")
    else:
        positive_key = label_key(as_text(positive))
        if positive_key not in spellings:
            raise InputError(f"positive is {positive!r:.60}, but the labels in {name!r} are {listing}.")

    positive_label = spellings[positive_key]
    other_keys = [key for key in spellings if key != positive_key]
    if len(other_keys) == 1:
        negative_label = spellings[other_keys[0]]
    else:
        negative_label = f"not {positive_label}"
        lookalike = _lookalike(positive_key, other_keys)
        if lookalike is not None:
            warnings.warn(
                f"The label {spellings[lookalike]!r} counts as not {positive_label!r}.", stacklevel=2
            )
    return (negative_label, positive_label), [key == positive_key for key in keys]


def _label_spellings(column: Column, name: str) -> dict[str, str]:
    """Return the first spelling of each label, by its key."""
    cure = "Mend or remove the row."
    spellings: dict[str, str] = {}
    for where, text in column.items():
        if is_missing(text):
            raise InputError(f"{where}: the label ({name!r}) is missing. {cure}")
        if len(text) > MAX_LABEL:
            raise InputError(f"{where}: the label ({name!r}) is over {MAX_LABEL} characters. {cure}")
        spellings.setdefault(label_key(text), text)
    return spellings


def _lookalike(key: str, other_keys: list[str]) -> str | None:
    """Return another label that may be a variant or a misspelling of this one."""
    for other in other_keys:
        if len(key) > 3 and key in other:
            return other
    close = difflib.get_close_matches(key, other_keys, cutoff=0.85)
    return close[0] if close else None


def _guess_positive(keys: Sequence[str]) -> str | None:
    """Return which of two labels is the positive one, if their words leave no doubt."""
    if len(keys) != 2:
        return None
    first, second = keys
    first_fits = first in _POSITIVE or second in _NEGATIVE
    second_fits = second in _POSITIVE or first in _NEGATIVE
    if first_fits == second_fits:
        return None
    return first if first_fits else second


def proxy_calls(column: Column, threshold: float | None, positive: str, name: str) -> tuple[list[bool], str]:
    """Return whether the proxy calls each case positive, and the condition in words, such as "is above 5".

    Args:
        column: The proxy's values: numbers, or two words of which one means yes.
        threshold: A number above this is a positive call. By default it is the median.
        positive: The positive label, which as a value of the proxy means yes.
        name: The column's name, for error messages.
    """
    for where, text in column.items():
        if is_missing(text):
            raise InputError(f"{where}: the proxy ({name!r}) is missing. Fill it in or remove the row.")

    if threshold is None:
        keys = [label_key(text) for text in column.values()]
        yes = _value_that_means_yes(sorted(set(keys)), label_key(positive))
        if yes is not None:
            return [key == yes for key in keys], f"is {yes}"

    numbers = _proxy_numbers(column, name)
    if threshold is None:
        threshold = statistics.median(numbers)
        if threshold == max(numbers):  # More than half are at the top, so none is above the median.
            return [number == threshold for number in numbers], f"is {threshold:g}"
    return [number > threshold for number in numbers], f"is above {threshold:g}"


def _value_that_means_yes(keys: list[str], positive_key: str) -> str | None:
    if len(keys) == 2 and positive_key in keys:
        return positive_key
    return _guess_positive(keys)


def _proxy_numbers(column: Column, name: str) -> list[float]:
    by_text = as_numbers(column.values(), name)
    numbers = []
    for where, text in column.items():
        number = by_text[text]
        if number is None:
            raise InputError(
                f"{where}: the proxy ({name!r}) is {text!r:.60}. It must be a number, written like the "
                "others, or yes or no."
            )
        numbers.append(number)
    return numbers
