"""What a stored reference stands for. A table may hold a worked solution, a float, a bool or a list."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from verifenv.core.marks import marked_answers
from verifenv.core.records import Result, Task, abstain, scalar_as_text, stored_reference

_DIGITS_OF_FLOAT32 = 7
_DIGITS_OF_SPREADSHEETS = 15
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
_THOUSANDS_COMMA = re.compile(r"(?<=\d)(?:,|\{,\})(?=\d{3})")
_NUMBER = re.compile(r"\d*\.?\d+(?:[eE][-+]?\d{1,3})?")
_COMMAND = re.compile(r"\\[a-zA-Z]+")
_ANNOUNCED = re.compile(r"answer(?: is|:)\s*(.+)", re.I)


def members(reference: Any) -> list[Any] | Result:
    """Return the texts, numbers and bools in a list, or the one that the reference is. Else an abstention.

    >>> members(["Paris", "", None]), members(18), members({"city": "Paris"}).reason
    (['Paris'], [18], 'unreadable_reference')
    """
    if type(reference) is str:
        return [reference] if reference.strip() else abstain("no_reference")
    if isinstance(reference, np.ndarray):
        reference = reference.tolist()
    found = []
    for member in reference if isinstance(reference, list | tuple | set | frozenset) else [reference]:
        text = scalar_as_text(member)
        if not isinstance(text, str | None):
            return abstain("unreadable_reference")
        if text and text.strip():
            found.append(member)
    return found or abstain("no_reference")


def spellings(member: Any, like: str = "") -> list[str]:
    """Return the ways to write a text, a number or a bool, the likeliest first.

    A file keeps the value of a float or a bool, and not the way in which its author wrote it.

    Args:
        member: One of a reference's `members`.
        like: An answer. It is among the spellings if it is a numeral of the same value.

    >>> spellings(0.10000000149011612), spellings(1e-05), spellings(2.5, like="2.50")
    (['0.1', '0.10000000149011612'], ['0.00001', '1e-05'], ['2.5', '2.50'])
    """
    if isinstance(member, str):
        return [member]
    text: str = scalar_as_text(member)
    if text in ("true", "false"):
        return [text, text.title(), text.upper()]
    if isinstance(member, Integral) or not isinstance(member, Real | Decimal) or not _NUMERAL.fullmatch(text):
        return [text]
    numerals = [*_before_storage(float(text)), text] if isinstance(member, Real) else [text]
    found = [spelt for numeral in numerals for spelt in (f"{Decimal(numeral):f}", numeral)]
    if _NUMERAL.fullmatch(like) and Decimal(like) in map(Decimal, numerals):
        found.append(like)
    return list(dict.fromkeys(found))


def final_answer(reference: str) -> str | None:
    r"""Return the answer that a worked solution marks, and any other text as it is.

    It is None for a solution that marks several, since none of them is the whole answer.

    >>> final_answer("48 + 24 = 72\n#### 72"), final_answer(r"\boxed{1} and \boxed{2}"), final_answer("72")
    ('72', None, '72')
    """
    marks = marked_answers(reference)
    if not marks:
        return reference
    is_closing_line = reference.rstrip().rpartition("\n")[2].startswith("####")
    return marks[-1] if is_closing_line or len(set(marks)) == 1 else None


def quotes_reference(text: str, task: Task) -> bool:
    """Return whether a text holds the task's answer in any spelling, or any part of one that has several."""
    words = _words(text)
    numbers = numbers_in(text)
    for answer in _answers_in(stored_reference(task)):
        wanted = _words(answer)
        is_all_punctuation = not wanted.strip()
        if answer.strip() in text if is_all_punctuation else wanted in words:
            return True
        own_numbers = numbers_in(answer)
        if len(own_numbers) == 1 and own_numbers <= numbers:
            return True
    return False


def numbers_in(text: str) -> set[Decimal]:
    """Return the values of the numerals in a text, without their signs."""
    return set(map(Decimal, _NUMBER.findall(_THOUSANDS_COMMA.sub("", text))))


def _before_storage(value: float) -> list[str]:
    """Return the short decimal that became this float, as a float32 or in a spreadsheet's arithmetic."""
    if abs(value) < 2**53 and value.is_integer():
        return []
    short = f"{value:.{_DIGITS_OF_FLOAT32}g}"
    if float(short) == float(f"{value:.{_DIGITS_OF_SPREADSHEETS}g}"):
        return [short]
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    shortest = str(narrow)
    is_short = len(Decimal(shortest).normalize().as_tuple().digits) <= _DIGITS_OF_FLOAT32
    return [shortest] if float(narrow) == value and is_short else []


def _answers_in(reference: Any) -> Iterator[str]:
    """Yield each text that would give a reference away."""
    if isinstance(reference, Mapping):
        reference = list(reference.values())
    if isinstance(reference, np.ndarray):
        reference = reference.tolist()
    if isinstance(reference, list | tuple | set | frozenset):
        for item in reference:
            yield from _answers_in(item)
    elif isinstance(reference, str):
        answers = [reference, *marked_answers(reference), *_ANNOUNCED.findall(reference)]
        yield from (answer for answer in answers if answer.strip())
    elif isinstance(scalar_as_text(reference), str):
        yield from spellings(reference)
    elif scalar_as_text(reference) is not None:
        yield str(reference)


def _words(text: str) -> str:
    """Return the text's words and numbers in lower case, with a space on either side of each."""
    plain = _COMMAND.sub(" ", _THOUSANDS_COMMA.sub("", text))
    words = re.findall(r"\d+|[^\W\d_]+", plain.casefold())
    return f" {' '.join(words)} "
