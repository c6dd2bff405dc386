"""Split prose into tokens, with one spelling for citations, dates, numbers and units."""

import re
import unicodedata
from collections.abc import Callable
from itertools import chain
from typing import TypeVar

from verifenv.verifiers.numerals import NUMBER_WORDS, SCALES, spell_as_digits

T = TypeVar("T")

DATE = "<date>"  # the token that stands for any date

_MAX_MEMO_SIZE = 2**15
_MAX_MEMO_WORD_LENGTH = 40

# The first spelling of each unit is the one that it gets as a token.
_UNIT_SPELLINGS = (
    "gb gigabyte gig; mb megabyte; tb terabyte; kb kilobyte; kg kilogram kilogramme kilo; gram gramme g; "
    "km kilometre kilometer; cm centimetre centimeter; mm millimetre; metre meter m; mile; feet foot ft; "
    "inch inche; hectare ha; acre; mw megawatt; kw kilowatt; gw gigawatt; euro eur €; dollar usd $ buck; "
    "pound gbp £ lb; percent % pct; millisecond ms; minute min; hour hr h; day; week wk; month; year yr; "
    "token; page; student pupil learner; people person visitor guest"
)
_UNIT_OF_SPELLING = {
    spelling + plural: names[0]
    for names in map(str.split, _UNIT_SPELLINGS.split(";"))
    for spelling in names
    for plural in ("", "s")
    if spelling + plural != "has"
}
UNITS = frozenset(_UNIT_OF_SPELLING.values())


# Dates
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WRITTEN_DATE = re.compile(rf"\b(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?,? ((?:19|20)\d\d)\b")
_YEAR = re.compile(r" (?:19|20)\d\d\b")
_DATE_TOKEN = re.compile(r"(?:19|20)\d\d(?:-.*)?")

# Citations
_LABEL = r"(?:[Ss]ources?|[Rr]ef(?:erence)?s?\.?|[Dd]oc(?:ument)?s?):? ?(?:#|numbers? |[Nn]o\. ?)?"
_NUMBERS = r"\d\d?(?:(?:, ?|,? and |; ?| & |-)(?:[Ss]ource )?\d\d?(?!\d)){0,9}"
_AND = r"(?:, ?|,? and | )"
_CITATION_LIST = re.compile(
    rf"\[\^? ?(?:{_LABEL})?({_NUMBERS}) ?\]"  # "[1, 3]" or "[Source 2]"
    rf"|\b{_LABEL}(\d(?:(?:, ?|,? and )#?\d\b)*\b|\({_NUMBERS}\)(?:{_AND}\(\d\)){{0,9}})"  # "sources 1 and 3"
)
_BRACKET_OF_NO_PLAIN_CITATION = re.compile(r"\[(?!\d\])")
_END_OF_LABEL_AND_DIGIT = re.compile(r"[efrt]s?\.?:? ?[#(]?\d|o\. ?\d")
_CITATION_AFTER_FULL_STOP = re.compile(r"\.[\"”*]{0,3} ?((?: ?\[\d+\])+)(?=\.?\s*$|\.? *\n|\.? +[A-Z])")

# Layout
_LIST_MARKER = re.compile(r"^[ \t]*(?:\d[.)]|[-*•]) ", re.M)
_COLON_AT_END_OF_LINE = re.compile(r":\**[ \t]*\n+")
_ANY_TOKEN = re.compile(
    r"\[\d+\]"  # a citation
    r"|(?:19|20)\d\d(?:-\d\d){1,2}"  # a date
    r"|\d+(?:,\d{3})*(?:\.\d+)?(?:k\b)?"  # a number
    r"|[^\W\d_]+"  # a word
    r"|[.!?,;:()—→/%€$£]|^-+$"  # punctuation, or the sign of a unit
)
_CURRENCY_BEFORE_AMOUNT = re.compile(r"(?:us)?([€$£])(\d[\d,]*(?:\.\d+)?(?<!,))")

# Idioms, and numbers in words. Small numbers stay words, since "one" and "two" seldom give a figure.
_LARGE_NUMBER_WORDS = (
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
_WORDS_THAT_NEED_REWORDING = _LARGE_NUMBER_WORDS | {key for key, _, _ in _IDIOMS}
_DOZENS = re.compile(r"\b(a|two|three|four|five) dozen\b")
_TYPOGRAPHY = str.maketrans({"’": "'", "–": "-", "【": "[", "】": "]", "\u200b": None})


class Memo(dict[str, T]):
    """A bounded cache of a function of one word.

    Use `Memo(function).__getitem__` in place of the function. A hit then runs no Python code, which makes it
    quicker than `lru_cache`.
    """

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, word: str) -> T:
        if len(self) >= _MAX_MEMO_SIZE:
            self.clear()
        value = self._function(word)
        if len(word) <= _MAX_MEMO_WORD_LENGTH:
            self[word] = value
        return value


def tokens(text: str) -> list[str]:
    """Split an answer into lower-case words, numbers, units, citations and punctuation.

    >>> tokens("It isn't €1,200 (sources 1 and 3).")
    ['it', 'is', 'not', '1200', 'euro', '(', '[1]', '[3]', ')', '.']
    """
    # This runs on every step of training, so each rewrite comes behind a cheap test of whether it can apply.
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = _normalise_citations(text)
    if (" 20" in text or " 19" in text) and _YEAR.search(text):
        text = _WRITTEN_DATE.sub(r"\1", text)
    if "\n" in text:
        text = _lines_to_sentences(text)

    found = plain_tokens(text)
    trigger_words = _WORDS_THAT_NEED_REWORDING.intersection(found)
    if not trigger_words:
        return found
    reworded = _reword(text, trigger_words)
    return found if reworded == text else plain_tokens(reworded)


def plain_tokens(text: str) -> list[str]:
    """Split text more quickly than `tokens`, if it has no odd citations, lists or numbers in words."""
    return list(chain.from_iterable(map(_cached_tokens_of_chunk, text.split())))


def _normalise_citations(text: str) -> str:
    """Write each citation as "[1]", inside the sentence that it backs."""
    may_have_label = "ource" in text or "ocument" in text or "Ref" in text
    if _BRACKET_OF_NO_PLAIN_CITATION.search(text) or (
        may_have_label and _END_OF_LABEL_AND_DIGIT.search(text)
    ):
        text = _CITATION_LIST.sub(_one_citation_each, text)
    if _CITATION_AFTER_FULL_STOP.search(text):
        text = _CITATION_AFTER_FULL_STOP.sub(r" \1. ", text)
    return text


def _one_citation_each(match: re.Match[str]) -> str:
    listed = match[1] or match[2]
    numbers = [int(number) for number in re.findall(r"\d+", listed)]
    is_range = len(numbers) == 2 and "-" in listed and numbers[1] < 10
    if is_range:
        numbers = list(range(numbers[0], numbers[1] + 1))
    return "".join(f"[{number}]" for number in numbers)


def _lines_to_sentences(text: str) -> str:
    """Make each line a sentence. The first item of a list goes on from the colon that opens the list."""
    text = _LIST_MARKER.sub("", text)
    text = _COLON_AT_END_OF_LINE.sub(": ", text)
    return text.replace("\n", " . ")


def _reword(text: str, trigger_words: frozenset[str]) -> str:
    """Put idioms plainly, and numbers in digits."""
    for key, idiom, plain in _IDIOMS:
        if key in trigger_words:
            text = idiom.sub(plain, text)
    if not _LARGE_NUMBER_WORDS.isdisjoint(trigger_words):
        text = re.sub(r"(?<=\d) thousand\b", "k", text)
        text = _DOZENS.sub(lambda match: str(12 * NUMBER_WORDS.get(match[1], 1)), text)
        text = spell_as_digits(text)
    return text


def _tokens_of_chunk(chunk: str) -> tuple[str, ...]:
    """Split what stands between two spaces."""
    chunk = _expand_contractions(chunk.lower())
    chunk = _CURRENCY_BEFORE_AMOUNT.sub(r"\2 \1", chunk)
    return tuple(map(_standard_spelling, _ANY_TOKEN.findall(chunk)))


_cached_tokens_of_chunk = Memo(_tokens_of_chunk).__getitem__


def _expand_contractions(chunk: str) -> str:
    chunk = re.sub(r"can(?:no|')t", "can not", chunk)
    chunk = chunk.replace("won't", "will not").replace("n't", " not")
    chunk = re.sub(r"\b(it|there)'s", r"\1 is", chunk)
    return re.sub(r"'s\b", "", chunk)


def _standard_spelling(token: str) -> str:
    if token[0] in "-→":
        return "—"
    if not token[0].isdigit():
        return _UNIT_OF_SPELLING.get(token, token)
    if _DATE_TOKEN.fullmatch(token):
        return DATE
    number = re.sub(r"\.0+$", "", token.replace(",", ""))
    return number.replace("k", "000")
