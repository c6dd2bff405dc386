"""Read numbers as people and models spell them, exactly and without evaluating anything."""

import re
from fractions import Fraction
from typing import NamedTuple

from verifenv.verifiers.latex import MARKUP, Rewriter, commands, standardised

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL)} | {
    word: 20 + 10 * index for index, word in enumerate(_TENS)
}

_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_SMALL[1:10])})\b)?|{'|'.join(_SMALL)})\b"
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
_SPELLED = re.compile(
    rf"\b(?:{_UNDER_100}|a(?= {_SCALE}))(?:[ -]{_SCALE}(?:(?: and)?[ -]{_UNDER_100})?){{0,8}}", re.I
)

_FRAC = commands("frac")
_as_plain_text = Rewriter(
    ("⁄", "⁄", "/"),
    (",", r"\{,\}|,\\!", ","),
    (" ", r"(?<=\d) (?=\d{3}(?![\d/]))", ","),
    ("frac", rf"(?<=\d)(?={_FRAC})", " "),
    ("frac", rf"-\s+(?={_FRAC})", "-"),
    ("frac", _FRAC + r"\s?(?:\{\s?(-?[\d.,]+)\s?\}|(\d))\s?(?:\{\s?([\d.,]+)\s?\}|(\d))", r"\1\2/\3\4 "),
    ("10", rf"\s?(?:{commands('*')}|[×x*·])\s?10\s?(?:\^|\*\*)\s?[{{(]?([-+]?\d+)[}})]?", r"e\1"),
    ("\\", MARKUP, " "),
    ("^", r"(?<=[A-Za-z]{2})\s?\}?\^\{?[23]\}?|(?<= m)\}?\^\{?[23]\}?", ""),  # cm^2 is a unit, not a power
    ("", r"\\approx|≈", "="),
    ("i.e.", r"(?<!\()\bi\.e\.,?", "or"),
    ("**", r"(?<=\d)\*\*(?=\d)", "^"),
    ("", r"\\?[$€£¥₹]|\*\*|__|[{}`]|\\(?=%)", ""),
    ("", r"(?i)\b(?:negative|minus) (?=\d)", "-"),
    ("-", r"(^|=)\s*-\s*(?:\(\s*([\d.,/]+)\s*\)|(?=\d))", r"\1 -\2"),
    ("--", r"(?<![\w)])--(?=\d)", ""),
    ("k", r"(?<=\d)k\b", " thousand"),
)

_DECIMAL = r"(?:\d{1,3}(?:(?:,\d{2})*,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(
    rf"(?:(?<![\w)])(?P<sign>[-+]))?(?<![A-Za-z\d])"
    rf"(?:(?P<whole>\d+)(?: +| and )(?=\d+/\d))?(?P<top>{_DECIMAL})"
    rf"(?:[eE](?P<exponent>[-+]?\d+)| ?/ ?(?P<bottom>{_DECIMAL}))?"
    rf"(?: (?P<scale>(?i:{_SCALE})))?(?P<percent> ?%| per ?cent\b)?"
)
_MAX_DIGITS = 500
_MAX_EXPONENT_DIGITS = 4


class Numeral(NamedTuple):
    value: Fraction | None  # None for 1/0, or beyond the limits of size
    percent: bool
    start: int
    end: int


def spell_as_digits(text: str) -> str:
    """
    >>> spell_as_digits("One hundred and twenty-five, not six")
    '125, not 6'
    """
    return _SPELLED.sub(_digits, text)


def _digits(match: re.Match[str]) -> str:
    total = group = 0
    for word in re.split("[ -]", match[0].lower()):
        if word == "hundred":
            group *= 100
        elif word in SCALES:
            total, group = total + group * SCALES[word], 0
        else:
            group += 1 if word == "a" else NUMBER_WORDS.get(word, 0)
    return str(total + group)


def plain_notation(text: str) -> str:
    """Rewrite LaTeX, Markdown and Unicode around numbers as plain text."""
    return _as_plain_text(standardised(text))


def numerals(plain: str) -> list[Numeral]:
    return [
        Numeral(_value(match), bool(match["percent"]), *match.span()) for match in _NUMBER.finditer(plain)
    ]


def _value(match: re.Match[str]) -> Fraction | None:
    if len(match[0]) > _MAX_DIGITS or len((match["exponent"] or "").lstrip("+-")) > _MAX_EXPONENT_DIGITS:
        return None
    top, bottom = (Fraction((match[part] or "1").replace(",", "")) for part in ("top", "bottom"))
    if not bottom:
        return None
    value = (int(match["whole"] or 0) + top / bottom) * Fraction(10) ** int(match["exponent"] or 0)
    value *= SCALES.get((match["scale"] or "").lower(), 1)
    return -value if match["sign"] == "-" else value
