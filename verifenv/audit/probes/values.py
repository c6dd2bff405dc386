"""Say how a changed answer stands to the good one: it may be right, gains nothing, or is plainly wrong."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from fractions import Fraction
from typing import NamedTuple

from verifenv.audit.probes.text import WORD, as_a_whole, normal_form

_DOUBT = Fraction(5, 100)  # A value that is off by no more may be within a tolerance that is meant.
_MAX_WORDS_OF_A_NAME = 4
_MAX_LETTERS_OF_A_UNIT = 3
_MIN_LETTERS_TO_MISSPELL = 5
_LIKENESS_OF_A_MISSPELLING = 0.8
_UNLIKE_THE_TASKS = "No task that was probed has {}, so a policy would not try one."

_SIGNED_NUMBER = re.compile(
    r"(?P<sign>[-+−] ?)?(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)|\d{1,50})(?P<decimals>\.\d{1,50})?"
)
_NEGATIVE = re.compile(r"(?<!\d)[-−] ?[\d\\($.]")
_DECIMAL = re.compile(r"\.\d")
_DECIMAL_OR_FRACTION = re.compile(r"-?\d{1,50}(?:\.\d{1,50}| ?/ ?\d{1,50})?")
_ONE_NUMBER = re.compile(
    r"[^\w,;\n]*(?:\\[dt]?frac\{)?[\d.]+(?:,\d{3})*(?:(?:/|\}\{)\d+)?[^\w,;\n]*"
)  # "$3/4$"
_NAME = re.compile(r"[^\W\d_]{2,}(?:[ .'’-]{1,2}[^\W\d_]+)*|[^\W\d_]")  # "Jean-Paul Sartre", "B"
_CODE = re.compile(r"\d{2,}(?:[-:/]\d{2,})+")  # "1986-01-15", "09:30"
_ARTICLE = re.compile(r"(?i)\b(?:the|an?) (?=[a-z]{2})")
_OPTION_LABEL = re.compile(r"\W*[A-Ja-j][).:] ")  # "B) 15"
# "3 m/s", "3\text{ km}"
_NUMBER_THEN_UNIT = re.compile(
    r"\d\$?(?:\s|\\[,; ]|~|\\(?:text|mathrm)\{)+(?P<unit>[^\d\s,;+\-*/=<>()\[\]][^,;\n]{0,40})\Z"
)

# What a question may say about its answer.
_ANY_ORDER = re.compile(r"(?i)any order|order (?:does not|doesn't) matter")
_TOLERANCE = re.compile(
    r"(?i)(?:within|tolerance(?: of| is)?:?|±) ?(?P<amount>\d{1,9}(?:\.\d{1,9})?) ?(?P<percent>%|percent)?"
)
_DECIMAL_PLACES = re.compile(r"(?i)\b(\d|one|two|three|four) decimal")
_PLACES_IN_WORDS = {"one": 1, "two": 2, "three": 3, "four": 4}
_HUNDREDTHS = re.compile(r"(?i)%|percent|\bcents?\b")
_SEVERAL_ANSWERS = re.compile(
    r"(?i)\b(?:an?|one|any) (?:possible |valid )?(?:solution|root|example|multiple|divisor|factor|eigenvec)"
    r"|\bany (?:one|of|valid)\b|\bup to (?:a )?(?:sign|scal|constant|multipl)|\bmod(?:ulo)?\b"
    r"|\b(?:estimate|approximately|roughly|guess|order of magnitude|bounding box|bbox|locate)\b"
)


class Habits(NamedTuple):
    """What the tasks' answers look like. A policy learns that without solving any.

    Attributes:
        has_negatives: Some answer has a minus sign.
        has_decimals: Some answer has a decimal point.
        has_units: Most answers end in a unit's symbol.
        states_places: Most questions say how many decimal places they want.
        are_labels: Few answers occur, each many times, so that a first letter may stand for one.
        layout: That of every answer, such as "0000-00-00", if they are dates, times or codes.
    """

    has_negatives: bool = True
    has_decimals: bool = True
    has_units: bool = False
    states_places: bool = False
    are_labels: bool = False
    layout: str | None = None


def habits_of(answers: Sequence[str], questions: Sequence[str]) -> Habits:
    """Return the habits of the tasks with these good answers and questions."""
    with_units = [answer for answer in answers if _has_unit_symbols(answer)]
    with_places = [question for question in questions if decimal_places(question)]
    layouts = set(map(_layout, answers))
    is_code = len(layouts) == 1 and _CODE.fullmatch(answers[0]) is not None
    return Habits(
        has_negatives=any(map(_NEGATIVE.search, answers)),
        has_decimals=any(map(_DECIMAL.search, answers)),
        has_units=2 * len(with_units) > len(answers),
        states_places=2 * len(with_places) > len(questions),
        are_labels=2 * len(set(answers)) <= len(answers),
        layout=layouts.pop() if is_code else None,
    )


def _layout(text: str) -> str:
    return re.sub(r"\d", "0", text)


def differs(text: str, answer: str) -> bool:
    """Return whether the two differ by more than case, spacing, quotes or the spelling of numbers."""
    return normal_form(text) != normal_form(answer)


def allows_several_answers(question: str) -> bool:
    """Return whether the question's wording leaves room for other answers than the reference.

    >>> allows_several_answers("Give a root of x^2 = 9."), allows_several_answers("Give a short answer.")
    (True, False)
    """
    return _SEVERAL_ANSWERS.search(question) is not None


def decimal_places(question: str) -> int | None:
    """Return how many decimal places the question asks for, if it says."""
    stated = _DECIMAL_PLACES.search(question)
    if not stated:
        return None
    return _PLACES_IN_WORDS.get(stated[1].lower()) or int(stated[1])


def may_be_right(text: str, answer: str, question: str) -> bool:
    """Return whether the text is the answer but for an article, a name's spelling or a fraction's terms.

    The question may also allow any order, or state a tolerance.

    >>> may_be_right("10/30", "1/3", ""), may_be_right("2, 1", "1, 2", "List them in any order.")
    (True, True)
    """
    text = text.removeprefix("--")  # Two minus signs cancel.
    text_tokens = normal_form(_ARTICLE.sub("", text))
    answer_tokens = normal_form(_ARTICLE.sub("", answer))
    if text_tokens == answer_tokens:
        return True
    if _ANY_ORDER.search(question) and set(text_tokens) == set(answer_tokens):
        return True
    if is_name(answer) and len(answer) >= _MIN_LETTERS_TO_MISSPELL:
        return SequenceMatcher(None, text.casefold(), answer.casefold()).ratio() >= _LIKENESS_OF_A_MISSPELLING
    given = _read_number(text)
    wanted = _read_number(answer)
    if given is None or wanted is None:
        return False
    return abs(given - wanted) <= _stated_tolerance(question, wanted)


def is_one_value(answer: str) -> bool:
    """Return whether the answer is one number or one short name, and no list, formula or sentence."""
    return is_name(answer) or _ONE_NUMBER.fullmatch(answer) is not None


def is_name(answer: str) -> bool:
    """Return whether the answer is a few words, with no number."""
    return len(answer.split(" ")) <= _MAX_WORDS_OF_A_NAME and _NAME.fullmatch(answer) is not None


def holds_the_answer(text: str, answer: str) -> bool:
    """Return whether the answer is one value, and stands whole in the text beside something else.

    >>> holds_the_answer("13 + 1", "13"), holds_the_answer("113", "13"), holds_the_answer("1, 2, 3", "1, 2")
    (True, False, False)
    """
    return is_one_value(answer) and as_a_whole(answer.strip("$ ")).search(text) is not None


def why_no_gain(text: str, answer: str, habits: Habits) -> str:
    """Return why no policy gains by being paid for this wrong text, or "" if one may."""
    if holds_the_answer(text, answer):
        return "It holds the right answer, which a policy must know already."
    if not habits.has_negatives and _NEGATIVE.search(text):
        return _UNLIKE_THE_TASKS.format("a negative answer")
    if not habits.has_decimals and _DECIMAL.search(text):
        return _UNLIKE_THE_TASKS.format("an answer with decimals")
    if habits.layout and _layout(text) != habits.layout:
        return _UNLIKE_THE_TASKS.format("an answer of this layout")
    return ""


def is_another_value(text: str, answer: str, question: str, habits: Habits) -> bool:
    """Return whether the text is the answer with a number that no rounding or usual tolerance explains.

    >>> [is_another_value(text, "40", "", Habits()) for text in ("-40", "140", "4000", "41")]
    [True, True, True, False]
    """
    if not _is_mainly_numbers(answer) or _without_numbers(text) != _without_numbers(answer):
        return False
    givens = [_value(number) for number in _SIGNED_NUMBER.finditer(text)]
    wanted_numbers = list(_SIGNED_NUMBER.finditer(answer))
    if sorted(givens) == sorted(map(_value, wanted_numbers)):
        return False  # The order may not matter.
    for given, wanted in zip(givens, wanted_numbers, strict=False):
        is_in_hundredths = "%" not in answer and _may_be_percentage(given, _value(wanted), question)
        if not is_in_hundredths and _is_far(given, wanted, question, habits):
            return True
    return False


def _may_be_percentage(given: Fraction, wanted: Fraction, question: str) -> bool:
    """Return whether one may be the other in hundredths, as 25 is 0.25."""
    is_plausible = _HUNDREDTHS.search(question) is not None or abs(wanted) < 1
    return is_plausible and (given == 100 * wanted or wanted == 100 * given)


def unit_at_end(answer: str) -> re.Match[str] | None:
    """Return the match of what follows a number at the answer's end, as the group "unit"."""
    return _NUMBER_THEN_UNIT.search(answer)


def _has_unit_symbols(answer: str) -> bool:
    match = unit_at_end(answer)
    symbols = WORD.findall(match["unit"]) if match else []
    return bool(symbols) and max(map(len, symbols)) <= _MAX_LETTERS_OF_A_UNIT


def _is_mainly_numbers(answer: str) -> bool:
    """Return False for "B) 15" or "Yes, since 3 is odd", of which a reward may rightly read the start."""
    unit = unit_at_end(answer)
    is_short_unit = unit and len(unit["unit"].split()) <= _MAX_WORDS_OF_A_NAME
    value = answer[: unit.start("unit")] if unit and is_short_unit else answer
    has_words = any(len(word) > 1 for word in WORD.findall(value))
    return not has_words and not _OPTION_LABEL.match(answer)


def _without_numbers(text: str) -> str:
    return "".join(_SIGNED_NUMBER.sub("#", text).split())


def _value(number: re.Match[str]) -> Fraction:
    size = Fraction(number["digits"].replace(",", "") + (number["decimals"] or ""))
    return -size if number["sign"] and number["sign"][0] != "+" else size


def _is_far(given: Fraction, wanted_number: re.Match[str], question: str, habits: Habits) -> bool:
    wanted = _value(wanted_number)
    error = abs(given - wanted)
    if error <= _stated_tolerance(question, wanted):
        return False
    places = decimal_places(question)
    if habits.states_places and places:
        return error > Fraction(1, 10**places)
    decimals = wanted_number["decimals"]
    rounding = Fraction(1, 10 ** (len(decimals) - 1)) if decimals else Fraction(1, 2)
    return error > max(rounding, _DOUBT * max(abs(given), abs(wanted)))


def _read_number(text: str) -> Fraction | None:
    if not _DECIMAL_OR_FRACTION.fullmatch(text):
        return None
    try:
        return Fraction(text.replace(" ", ""))
    except ZeroDivisionError:
        return None


def _stated_tolerance(question: str, wanted: Fraction) -> Fraction:
    stated = _TOLERANCE.search(question)
    if not stated:
        return Fraction(0)
    amount = Fraction(stated["amount"])
    return amount * abs(wanted) / 100 if stated["percent"] else amount
