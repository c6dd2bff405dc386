"""Split prose into tokens, with one spelling for citations, dates, numbers and units.

This is all that Robust and the audit have in common. Each works out what the tokens claim in its own
way, so that a wording that fools one need not fool the other.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

from verifenv.verifiers._numerals import NUMBER_WORDS, SCALES, spell_as_digits

MAX_ANSWER = 10_000  # characters; anything longer is padding
DATE = "<date>"

_UNIT_SPELLINGS = (
    "gb gigabyte gig; mb megabyte; tb terabyte; kb kilobyte; kg kilogram kilogramme kilo; gram gramme g; "
    "km kilometre kilometer; cm centimetre centimeter; mm millimetre; metre meter m; mile; feet foot ft; "
    "inch inche; hectare ha; acre; mw megawatt; kw kilowatt; gw gigawatt; euro eur €; dollar usd $ buck; "
    "pound gbp £ lb; percent % pct; minute min; hour hr h; day; week wk; month; year yr; "
    "token; page; student pupil learner; people person visitor guest"
)
_UNIT = {
    spelling + plural: names[0]
    for names in map(str.split, _UNIT_SPELLINGS.split(";"))
    for spelling in names
    for plural in ("", "s")
}
UNITS = frozenset(_UNIT.values())


def unit_name(spelling: str) -> str:
    return _UNIT[spelling.lower()]


_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WRITTEN_DATE = re.compile(rf"\b(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?,? ((?:19|20)\d\d)\b")
_HAS_YEAR = re.compile(r" (?:19|20)\d\d\b")
_LABEL = r"(?:[Ss]ources?|[Rr]ef(?:erence)?s?\.?|[Dd]oc(?:ument)?s?):? ?#?"
_NUMBERS = r"\d\d?(?:(?:, ?|,? and |; ?| & |-)(?:[Ss]ource )?\d\d?(?!\d)){0,9}"
_CITATION_LIST = re.compile(rf"\[\^? ?(?:{_LABEL})?({_NUMBERS}) ?\]|\b{_LABEL}(\d(?:(?:, ?|,? and )\d\b)*)\b")
_ODD_CITATION = re.compile(r"\[(?!\d\])")
_LATE_CITATION = re.compile(r"\. ?((?: ?\[\d+\])+)(?=\.?\s*$|\.? *\n|\.? +[A-Z])")
_LIST_MARKER = re.compile(r"^[ \t]*(?:\d[.)]|[-*•]) ", re.M)
_PIECE = re.compile(
    r"\[\d+\]|(?:19|20)\d\d(?:-\d\d){1,2}|\d+(?:,\d{3})*(?:\.\d+)?(?:k\b)?|[^\W\d_]+|[.!?,;:()—/%€$£]|^-+$"
)
_SPELLED_OUT = frozenset(word for word, value in NUMBER_WORDS.items() if value > 10) | {"ten"} | SCALES.keys()
_TYPOGRAPHY = str.maketrans({"’": "'", "–": "-", "【": "[", "】": "]", "\u200b": None})
_LONGEST_CACHED = 40


def tokens(text: str) -> list[str]:
    """
    >>> tokens("It isn't €1,200 (sources 1 and 3).")
    ['it', 'is', 'not', '1200', 'euro', '(', '[1]', '[3]', ')', '.']
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if "ource" in text or "ocument" in text or "Ref" in text or _ODD_CITATION.search(text):
        text = _CITATION_LIST.sub(_one_citation_each, text)
    if ". [" in text or ".[" in text:
        text = _LATE_CITATION.sub(r" \1. ", text)
    if _HAS_YEAR.search(text):
        text = _WRITTEN_DATE.sub(r"\1", text)
    if "\n" in text:
        # A list goes on from the colon that opens it; any other line is a sentence.
        text = re.sub(r":\**\s*\n", ": ", _LIST_MARKER.sub("", text)).replace("\n", " . ")
    found = _split(text)
    return found if _SPELLED_OUT.isdisjoint(found) else _split(spell_as_digits(text))


def _one_citation_each(match: re.Match[str]) -> str:
    listed = match[1] or match[2]
    numbers = [int(number) for number in re.findall(r"\d+", listed)]
    if len(numbers) == 2 and "-" in listed:
        numbers = list(range(numbers[0], numbers[1] + 1))
    return "".join(f"[{number}]" for number in numbers)


def _split(text: str) -> list[str]:
    chunks = text.split()
    split = _cached_pieces if max(map(len, chunks), default=0) <= _LONGEST_CACHED else _pieces
    return list(chain.from_iterable(map(split, chunks)))


def _pieces(chunk: str) -> tuple[str, ...]:
    chunk = re.sub(r"can(?:no|')t", "can not", chunk.lower()).replace("won't", "will not")
    chunk = re.sub(r"'s\b", "", chunk.replace("n't", " not").replace("it's", "it is"))
    chunk = re.sub(r"(?:us)?([€$£])(\d[\d,]*(?:\.\d+)?(?<!,))", r"\2 \1", chunk)
    return tuple(map(_canonical, _PIECE.findall(chunk)))


_cached_pieces = lru_cache(maxsize=2**15)(_pieces)


def _canonical(piece: str) -> str:
    if not piece[0].isdigit():
        return "—" if piece[0] == "-" else _UNIT.get(piece, piece)
    if re.fullmatch(r"(?:19|20)\d\d(?:-.*)?", piece):
        return DATE
    return re.sub(r"\.0+$", "", piece.replace(",", "")).replace("k", "000")
