"""What a stored reference stands for. A table may hold a worked solution, a float, a bool or a list."""

import re
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from verifenv.core.marks import marked_answers
from verifenv.core.records import Result, abstain, scalar_as_text

_LONGEST_NUMERAL = 40  # characters
LONGEST_ENDING = 400  # characters of a solution
_DIGITS_PEOPLE_TYPE = 10
_DIGITS_OF_SPREADSHEETS = 15
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
THOUSANDS_COMMA = re.compile(r"(?<=\d)(?:,\\!|,|\{,\})(?=\d{3})")
LATEX_COMMAND = re.compile(r"\\[a-zA-Z]+")
_ANNOUNCED = re.compile(
    r"(?<=[.\n])\s*(?:so,? |therefore,? )?the (?:final )?answer is:? (.{1,200}?)\.?\s*\Z", re.I
)
_GROUPING = re.compile(r"(?<=\d)[,\s](?=\d{3}(?!\d))")
_FROM_DECIMAL_COMMAS = str.maketrans(",", ".", ".")
_SPELT_BY_A_PROGRAM = re.compile(r"\.0+$|[eE][-+]\d\d")
# The fields of a record that hold spellings, unlike "answer_start" or "matched_wiki_entity_name"
_HOLDS_SPELLINGS = re.compile(r"(?:\w+_)?(?:text|value|alias|target|answer|span|truth)(?:e?s)?", re.I)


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


def in_record(record: Mapping[Any, Any]) -> list[Any]:
    """Return the spellings in a record, as TriviaQA and SQuAD store them. Any other stays unreadable."""
    cells = [members(cell) for name, cell in record.items() if _HOLDS_SPELLINGS.fullmatch(str(name))]
    if not cells or abstain("unreadable_reference") in cells:
        return [record]
    return [member for cell in cells if isinstance(cell, list) for member in cell]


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
        marks = _ANNOUNCED.findall(reference[-LONGEST_ENDING:])
    if not marks:
        return []
    is_closing_line = reference.rstrip().rpartition("\n")[2].startswith("####")
    if len(set(marks)) > 1 and not is_closing_line:
        return None
    plain = THOUSANDS_COMMA.sub("", marks[-1])
    return [marks[-1], plain] if plain != marks[-1] and _NUMERAL.fullmatch(plain) else marks[-1:]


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
