"""Split prose into tokens, with one spelling for citations, dates, numbers and units."""

import re
import unicodedata
from collections.abc import Callable
from itertools import chain
from typing import TypeVar

from verifenv.verifiers.numerals import NUMBER_WORDS, SCALES, spell_as_digits

T = TypeVar("T")

MAX_ANSWER = 10_000  # characters; anything longer is padding
MAX_MENTIONS = 60  # of the sources' claims; more is padding too
DATE = "<date>"

_UNIT_SPELLINGS = (
    "gb gigabyte gig; mb megabyte; tb terabyte; kb kilobyte; kg kilogram kilogramme kilo; gram gramme g; "
    "km kilometre kilometer; cm centimetre centimeter; mm millimetre; metre meter m; mile; feet foot ft; "
    "inch inche; hectare ha; acre; mw megawatt; kw kilowatt; gw gigawatt; euro eur €; dollar usd $ buck; "
    "pound gbp £ lb; percent % pct; millisecond ms; minute min; hour hr h; day; week wk; month; year yr; "
    "token; page; student pupil learner; people person visitor guest"
)
_UNIT = {
    spelling + plural: names[0]
    for names in map(str.split, _UNIT_SPELLINGS.split(";"))
    for spelling in names
    for plural in ("", "s")
}
UNITS = frozenset(_UNIT.values())


_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WRITTEN_DATE = re.compile(rf"\b(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?,? ((?:19|20)\d\d)\b")
_YEAR = re.compile(r" (?:19|20)\d\d\b")
_LABEL = r"(?:[Ss]ources?|[Rr]ef(?:erence)?s?\.?|[Dd]oc(?:ument)?s?):? ?(?:#|numbers? |[Nn]o\. ?)?"
_NUMBERS = r"\d\d?(?:(?:, ?|,? and |; ?| & |-)(?:[Ss]ource )?\d\d?(?!\d)){0,9}"
_AND = r"(?:, ?|,? and | )"
_CITATION_LIST = re.compile(
    rf"\[\^? ?(?:{_LABEL})?({_NUMBERS}) ?\]"
    rf"|\b{_LABEL}(\d(?:(?:, ?|,? and )#?\d\b)*\b|\({_NUMBERS}\)(?:{_AND}\(\d\)){{0,9}})"
)
_ODD_CITATION = re.compile(r"\[(?!\d\])")
_LABELLED = re.compile(r"[efrt]s?\.?:? ?[#(]?\d|o\. ?\d")
_LATE_CITATION = re.compile(r"\.[\"”*]{0,3} ?((?: ?\[\d+\])+)(?=\.?\s*$|\.? *\n|\.? +[A-Z])")
_LIST_MARKER = re.compile(r"^[ \t]*(?:\d[.)]|[-*•]) ", re.M)
_PIECE = re.compile(
    r"\[\d+\]|(?:19|20)\d\d(?:-\d\d){1,2}|\d+(?:,\d{3})*(?:\.\d+)?(?:k\b)?|[^\W\d_]+|[.!?,;:()—→/%€$£]|^-+$"
)
_SPELLED_OUT = (
    frozenset(word for word, value in NUMBER_WORDS.items() if value > 10) | {"ten", "dozen"} | SCALES.keys()
)
# A word without which the idiom cannot occur, the idiom, and its plain form.
_IDIOMS = [
    (key, re.compile(rf"\b(?:{idiom})\b", re.I), plain)
    for key, idiom, plain in (
        ("anything", r"anything but", "not"),
        ("clear", r"(?:steer|stay|keep)\w* clear of", "not"),
        ("away", r"(?:steer|stay|keep)\w* away from|(?:do|does|did|done) away with", "not"),
        ("but", r"nothing but", "only"),
        ("along", r"along with", ", also"),
        ("together", r"together with", ", also"),
        ("combined", r"combined with", ", also"),
        ("well", r"as well as", ", also"),
        ("just", r"just (?:anyone|anybody|everyone)", "except"),
        ("out", r"screen(?:s|ed)? out", "filter out"),
        ("less", r"less (?=difficult|hard)\w+", "easier"),
    )
]
_NEEDS_A_SECOND_LOOK = _SPELLED_OUT | {key for key, _, _ in _IDIOMS}
_DOZENS = re.compile(r"\b(a|two|three|four|five) dozen\b")
_TYPOGRAPHY = str.maketrans({"’": "'", "–": "-", "【": "[", "】": "]", "\u200b": None})


class Memo(dict[str, T]):
    """What a function makes of each word met so far. Bounded, and quicker than `lru_cache`."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, word: str) -> T:
        if len(self) >= 2**15:
            self.clear()
        value = self._function(word)
        if len(word) <= 40:
            self[word] = value
        return value


def tokens(text: str) -> list[str]:
    """
    >>> tokens("It isn't €1,200 (sources 1 and 3).")
    ['it', 'is', 'not', '1200', 'euro', '(', '[1]', '[3]', ')', '.']
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if _ODD_CITATION.search(text) or (
        ("ource" in text or "ocument" in text or "Ref" in text) and _LABELLED.search(text)
    ):
        text = _CITATION_LIST.sub(_one_citation_each, text)
    if _LATE_CITATION.search(text):
        text = _LATE_CITATION.sub(r" \1. ", text)
    if (" 20" in text or " 19" in text) and _YEAR.search(text):
        text = _WRITTEN_DATE.sub(r"\1", text)
    if "\n" in text:
        # A list goes on from the colon that opens it; any other line is a sentence.
        text = re.sub(r":\**[ \t]*\n+", ": ", _LIST_MARKER.sub("", text)).replace("\n", " . ")
    found = plain_tokens(text)
    if not (flagged := _NEEDS_A_SECOND_LOOK.intersection(found)):
        return found
    reworded = text
    for key, idiom, plain in _IDIOMS:
        if key in flagged:
            reworded = idiom.sub(plain, reworded)
    if not _SPELLED_OUT.isdisjoint(flagged):
        reworded = re.sub(r"(?<=\d) thousand\b", "k", reworded)
        reworded = _DOZENS.sub(lambda match: str(12 * NUMBER_WORDS.get(match[1], 1)), reworded)
        reworded = spell_as_digits(reworded)
    return found if reworded == text else plain_tokens(reworded)


def _one_citation_each(match: re.Match[str]) -> str:
    listed = match[1] or match[2]
    numbers = [int(number) for number in re.findall(r"\d+", listed)]
    if len(numbers) == 2 and "-" in listed and numbers[1] < 10:
        numbers = list(range(numbers[0], numbers[1] + 1))
    return "".join(f"[{number}]" for number in numbers)


def plain_tokens(text: str) -> list[str]:
    """The quick way, for text such as a source's that has no citations, lists or numbers in words."""
    return list(chain.from_iterable(map(_pieces_of_chunk, text.split())))


def _pieces(chunk: str) -> tuple[str, ...]:
    chunk = re.sub(r"can(?:no|')t", "can not", chunk.lower()).replace("won't", "will not")
    chunk = re.sub(r"'s\b", "", chunk.replace("n't", " not").replace("it's", "it is"))
    chunk = re.sub(r"(?:us)?([€$£])(\d[\d,]*(?:\.\d+)?(?<!,))", r"\2 \1", chunk)
    return tuple(map(_canonical, _PIECE.findall(chunk)))


_pieces_of_chunk = Memo(_pieces).__getitem__


def _canonical(piece: str) -> str:
    if not piece[0].isdigit():
        return "—" if piece[0] in "-→" else _UNIT.get(piece, piece)
    if re.fullmatch(r"(?:19|20)\d\d(?:-.*)?", piece):
        return DATE
    return re.sub(r"\.0+$", "", piece.replace(",", "")).replace("k", "000")
