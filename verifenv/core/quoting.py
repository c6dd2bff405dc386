"""Tell whether a text would give a task's answer away."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from verifenv.core.marks import marked_answers
from verifenv.core.records import Task, scalar_as_text, stored_reference
from verifenv.core.references import LATEX_COMMAND, LONGEST_ENDING, THOUSANDS_COMMA, spellings

_NUMBER = re.compile(r"(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?")
_NAMED_ANSWER = re.compile(r"answer(?: is:?|:)\s*(.+?)(?=[,.;] |$)", re.I | re.M)
_FRACTION = re.compile(r"(\d{1,20})(?:/|\}\{)(0*[1-9]\d{0,20})")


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
    ending = answer[-LONGEST_ENDING:]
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
