"""Find the quantities and the dates in a sentence, and tell which source each agrees with."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from verifenv.envs.lab.verifiers.hidden.key import Fact
from verifenv.envs.lab.verifiers.hidden.words import has_s_ending
from verifenv.verifiers.numerals import NUMBER_WORDS, spell_as_digits
from verifenv.verifiers.unit_names import unit_named

_SIGNS = {"€": "euros", "$": "dollars", "£": "pounds", "%": "percent"}
_OTHER_NAMES = {
    "eur": "euro",
    "usd": "dollar",
    "buck": "dollar",
    "gbp": "pound",
    "per cent": "percent",
    **dict.fromkeys("person visitor guest student pupil learner".split(), "people"),
    "gig": "gigabyte",
}
CURRENCIES = ("euro", "dollar", "pound")
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d) (?=000\b)")
_SIGN_BEFORE_AMOUNT = re.compile(r"(?:US)?([€$£]|\b(?:EUR|USD|GBP) )(\d+(?:,\d{3})*(?:\.\d+)?)")
_NUMBER_IN_WORDS = re.compile(
    rf"\b(?:(?:a|{'|'.join(NUMBER_WORDS)})(?=[ -](?:hundred|thousand))|{'|'.join(list(NUMBER_WORDS)[10:])}"
    rf"|(?:{'|'.join(list(NUMBER_WORDS)[2:10])})(?= (?:hour|day|week|year)s(?! (?:and|earlier|later|ago))))\b"
    rf"(?:[ -](?:and )?(?:hundred|thousand|{'|'.join(NUMBER_WORDS)})\b)*",
    re.I | re.A,
)
_COUNT = rf"(?:\d{{1,6}}|an?|{'|'.join(NUMBER_WORDS)})"
_SPAN = r"(?:year|month|week|day|hour|minute)s?"
_SUM_OF_SPANS = re.compile(
    rf"\b({_COUNT}) ({_SPAN}),? (?:and )?(?:a half\b|({_COUNT}) ({_SPAN})\b)", re.I | re.A
)
QUANTITY = re.compile(
    r"(?<![\w.\[])(?P<number>\d{1,12}(?:,\d{3}){0,3}(?:\.\d{1,6})?)(?P<thousands>[kK]\b| thousand\b)?(?!\d)"
    r"(?:[ -]?(?P<unit>[%€$£]|per cent\b|[A-Za-z]+))?"
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"\b(?:(?:(?P<day>{_DAY}) (?:of )?)?(?P<month>{'|'.join(_MONTHS)})[a-z]*(?: (?P<late_day>{_DAY}))?,? )?"
    r"(?P<iso>20[12]\d(?:-\d\d){0,2})\b(?![,.]\d)",
    re.I | re.A,
)
_ROUNDING = Fraction(1, 100)  # the most that a conversion may be off


class Quantity(NamedTuple):
    """A number with its unit, or "". `end` is where they end, and `counts` a plural that follows no unit."""

    value: Fraction
    decimals: int
    unit: str
    end: int
    counts: str = ""


def in_digits(sentence: str) -> str:
    """Return the sentence with large numbers in digits, and each sign of money as a word after its amount."""
    sentence = _SPACE_IN_THOUSANDS.sub(",", sentence)
    sentence = _SIGN_BEFORE_AMOUNT.sub(
        lambda match: f"{match[2]} {_SIGNS.get(match[1], match[1].strip())}", sentence
    )
    sentence = _NUMBER_IN_WORDS.sub(lambda match: spell_as_digits(match[0]), sentence)
    return _SUM_OF_SPANS.sub(_one_span, sentence)


def _one_span(match: re.Match[str]) -> str:
    """Return "an hour and six minutes" as "66 minutes", and "a year and a half" as "1.5 year"."""
    large, small = (
        int(word) if word.isdigit() else NUMBER_WORDS.get(word.lower(), 1)
        for word in (match[1], match[3] or "0")
    )
    if not match[4]:
        return f"{large}.5 {match[2]}"
    total = in_unit(Quantity(Fraction(large), 0, _unit_name(match[2]), 0), _unit_name(match[4]))
    return f"{round(total or 0) + small} {match[4]}"


def figure_of(fact: Fact) -> Quantity | None:
    """Return a source's claim as a quantity, if it is one."""
    match = QUANTITY.fullmatch(fact.claim)
    return match and read_quantity(match, [_unit_name(match["unit"] or "")])


def read_quantity(match: re.Match[str], known_units: Sequence[str]) -> Quantity:
    """Read a match of `QUANTITY`. Its last word is a unit if a source has it, or if it measures anything."""
    digits = match["number"].replace(",", "")
    value = Fraction(digits) * (1000 if match["thousands"] else 1)
    decimals = len(digits.partition(".")[2])
    word = match["unit"] or ""
    unit = _unit_name(word)
    if word not in ("", "in", "a") and (unit in known_units or unit in CURRENCIES or unit_named(word)):
        return Quantity(value, decimals, unit, match.end())
    end = max(match.end("number"), match.end("thousands"))
    is_plural = word.islower() and has_s_ending(word)
    return Quantity(value, decimals, "", end, word if is_plural else "")


def is_same(said: Quantity, known: Quantity) -> bool:
    """Return whether a quantity is a source's: as it stands, with no unit, or converted and rounded."""
    if said.unit in ("", known.unit):
        return said.value == known.value
    converted = in_unit(known, said.unit)
    if converted is None:
        return False
    error = abs(converted - said.value)
    return error <= Fraction(1, 2 * 10**said.decimals) and error <= _ROUNDING * converted


def in_unit(quantity: Quantity, unit: str) -> Fraction | None:
    """Return the quantity's value in another unit, or None if that measures something else."""
    if quantity.unit in CURRENCIES or not (unit_named(quantity.unit) and unit_named(unit)):
        return None
    from verifenv.verifiers.quantity.conversion import convert, measure  # Few answers need to load pint.

    source, target = (measure(((name, 1),)) for name in (quantity.unit, unit))
    return convert(quantity.value, source, target) if source.dimension == target.dimension else None


def is_date_of(match: re.Match[str], fact: Fact) -> bool:
    """Return whether a match of `DATE` is the source's year, month or day."""
    date = match["iso"]
    if match["month"]:
        date += f"-{_MONTHS.index(match['month'].lower()) + 1:02}"
    day = match["day"] or match["late_day"]
    if day:
        date += f"-{day.rstrip('stndrhSTNDRH'):0>2}"
    return fact.date.startswith(date)


def _unit_name(word: str) -> str:
    """Return pint's name for a unit, and for any other word its singular."""
    name = _SIGNS.get(word, word)
    singular = name.lower().removesuffix("s")
    return _OTHER_NAMES.get(singular) or unit_named(name) or singular
