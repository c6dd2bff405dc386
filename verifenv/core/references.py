"""What a stored reference stands for. A table may hold a worked solution, a float, a bool or a list."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from verifenv.core.marks import marked_answers
from verifenv.core.records import Result, Task, abstain, scalar_as_text, stored_reference

_LONGEST_NUMERAL = 40  # characters
_LONGEST_ENDING = 400  # characters of a solution
_DIGITS_PEOPLE_TYPE = 10
_DIGITS_OF_SPREADSHEETS = 15
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
THOUSANDS_COMMA = re.compile(r"(?<=\d)(?:,\\!|,|\{,\})(?=\d{3})")
_NUMBER = re.compile(r"(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?")
LATEX_COMMAND = re.compile(r"\\[a-zA-Z]+")
_ANNOUNCED = re.compile(
    r"(?<=[.\n])\s*(?:so,? |therefore,? )?the (?:final )?answer is:? (.{1,200}?)\.?\s*\Z", re.I
)
_GROUPING = re.compile(r"(?<=\d)[,\s](?=\d{3}(?!\d))")
_FROM_DECIMAL_COMMAS = str.maketrans(",", ".", ".")
_SPELT_BY_A_PROGRAM = re.compile(r"\.0+$|[eE][-+]\d\d")
_NAMED_ANSWER = re.compile(r"answer(?: is:?|:)\s*(.+?)(?=[,.;] |$)", re.I | re.M)
_FRACTION = re.compile(r"(\d{1,20})(?:/|\}\{)(0*[1-9]\d{0,20})")


class SavedNumber(str):
    """A CSV's cell in which a program, and not its author, may have chosen how the number is spelt."""

    plain: str


def as_saved(cell: Any, *, has_decimal_commas: bool) -> Any:
    """Return a CSV's cell as a `SavedNumber` if it looks as pandas or a spreadsheet saves one.

    >>> [as_saved(cell, has_decimal_commas=False).plain for cell in ("18.0", "1,234.50", "1e-05")]
    ['18', '1234.5', '0.00001']
    """
    if not isinstance(cell, str) or len(cell) > _LONGEST_NUMERAL:
        return cell
    numeral = cell.translate(_FROM_DECIMAL_COMMAS) if has_decimal_commas and "," in cell else cell
    numeral = _GROUPING.sub("", numeral.strip())
    # "3.10" may be a version, so a zero at the end counts unless only zeros follow the point.
    is_respelt = numeral != cell or _SPELT_BY_A_PROGRAM.search(numeral)
    if not is_respelt or not _NUMERAL.fullmatch(numeral):
        return cell
    number = SavedNumber(cell)
    number.plain = f"{Decimal(numeral):f}"
    if "." in number.plain:
        number.plain = number.plain.rstrip("0").rstrip(".")
    return number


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
        return [member.plain, str(member)] if isinstance(member, SavedNumber) else [member]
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


def final_answers(reference: str) -> list[str] | None:
    r"""Return the spellings of the answer that a worked solution ends in. Any other text has none.

    It is None for a solution that marks several answers, since none of them is the whole one.

    >>> final_answers("40 * 25\n#### 1,000"), final_answers(r"\boxed{1}, \boxed{2}"), final_answers("72")
    (['1,000', '1000'], None, [])
    """
    marks = marked_answers(reference)
    if not marks and "nswer is" in reference:
        marks = _ANNOUNCED.findall(reference[-_LONGEST_ENDING:])
    if not marks:
        return []
    is_closing_line = reference.rstrip().rpartition("\n")[2].startswith("####")
    if len(set(marks)) > 1 and not is_closing_line:
        return None
    plain = THOUSANDS_COMMA.sub("", marks[-1])
    return [marks[-1], plain] if plain != marks[-1] and _NUMERAL.fullmatch(plain) else marks[-1:]


def quotes_reference(text: str, task: Task) -> bool:
    """Return whether a text holds the task's answer in any spelling, or any part of one that has several."""
    words = _words(text)
    numbers = _numbers_in(text)
    for answer in _answers_in(stored_reference(task)):
        wanted = _words(answer)
        is_all_punctuation = not wanted.strip()
        if answer.strip() in text if is_all_punctuation else wanted in words:
            return True
        if any(_rounds_to(value, number) for value in _last_value(answer) for number in numbers):
            return True
    return False


def _last_value(answer: str) -> list[Decimal]:
    """Return the number, or the fraction, that an answer or a solution ends in."""
    ending = answer[-_LONGEST_ENDING:]
    fractions = list(_FRACTION.finditer(ending))
    if fractions and not _NUMBER.search(ending, fractions[-1].end()):
        return [Decimal(fractions[-1][1]) / Decimal(fractions[-1][2])]
    return _numbers_in(ending)[-1:]


def _rounds_to(value: Decimal, number: Decimal) -> bool:
    """Return whether a number is the value, or that value rounded or cut to some decimals."""
    exponent = int(number.as_tuple().exponent)
    return value == number or (exponent < 0 and abs(value - number) < Decimal(1).scaleb(exponent))


def _numbers_in(text: str) -> list[Decimal]:
    """Return the values of the numerals in a text, without their signs."""
    return list(map(Decimal, _NUMBER.findall(THOUSANDS_COMMA.sub("", text))))


def _before_storage(value: float) -> list[str]:
    """Return the short decimal that became this float, as a float32 or in a spreadsheet's arithmetic."""
    if abs(value) < 2**53 and value.is_integer():
        return []
    short = f"{value:.{_DIGITS_PEOPLE_TYPE}g}"
    if float(short) == float(f"{value:.{_DIGITS_OF_SPREADSHEETS}g}"):
        return [short]
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    return [str(narrow)] if float(narrow) == value else []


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
        answers = [*spellings(reference), *marked_answers(reference), *_NAMED_ANSWER.findall(reference)]
        yield from (answer for answer in answers if answer.strip())
    elif isinstance(scalar_as_text(reference), str):
        yield from spellings(reference)
    elif scalar_as_text(reference) is not None:
        yield str(reference)


def _words(text: str) -> str:
    """Return the text's words and numbers in lower case, with a space on either side of each."""
    plain = LATEX_COMMAND.sub(" ", THOUSANDS_COMMA.sub("", text))
    words = re.findall(r"\d+|[^\W\d_]+", plain.casefold())
    return f" {' '.join(words)} "
