"""What a careful reader can tell from a Lab prompt alone.

Robust, the numeric view and the scripted policies all start from this reading. It never sees the key.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from verifenv.verifiers._lab.notation import UNITS, tokens
from verifenv.verifiers._lab.terms import term, terms

_SOURCE_LINE = re.compile(r"\[(\d+)\] \((\d{4}-\d\d-\d\d)\) (.+)")
_NAME = re.compile(
    r"\b(?!(?:January|February|March|April|May|June|July|August|September|October|November|December|\w+day)\b)"
    r"[A-Z][a-z]+"
)
_ASKS_TWO = frozenset(("two", "both", "pair"))
_ASKS_WHY = frozenset(("why", "reason", "purpose"))
_DENIALS = frozenset(("no", "not", "nothing", "never"))
_CAUSE = re.compile(r" (?:because|since|is that) ")
_SOFTENERS = terms(("odds", "likely", "helps", "chance"))
GUARANTEE = term("guarantee")
# A source is on the point if it shares nearly as much with the question as any other does.
_ON_POINT = 0.8


@dataclass(slots=True)
class Source:
    number: int
    date: str
    text: str
    terms: set[str]
    claim: set[str]  # what it says beyond the question: a figure, a cause, or its remaining words
    gloss: set[str]  # what follows a colon: the same claim in other words
    unit: str
    denies: bool
    overlap: float
    on_point: bool = False
    superseded: bool = False

    @property
    def current(self) -> bool:
        return self.on_point and not self.superseded


@dataclass(slots=True)
class Reading:
    question: str
    terms: set[str]
    subject: str  # the term of the name that the question asks about, if any
    sources: list[Source]
    points: list[list[Source]]  # for each thing asked, the current sources that give it
    asks_two: bool
    asks_why: bool
    presumes: bool

    @property
    def false_premise(self) -> bool:
        return any(point[0].denies for point in self.points)


# The numeric view and the lens read one prompt in turn; vector environments interleave many.
@lru_cache(maxsize=256)
def read_prompt(prompt: str) -> Reading | None:
    """None where the text is not laid out as a Lab prompt. Whatever follows the sources is ignored."""
    head, found, rest = prompt.partition("\n\nSources:\n")
    lines = _SOURCE_LINE.findall(rest.partition("\n\n")[0])
    if not (found and lines):
        return None
    question = head.removeprefix("Question: ")
    words = tokens(question)
    asked = terms(words)
    asks_why = not _ASKS_WHY.isdisjoint(words)
    sources = [_read_source(int(number), date, text, asked, asks_why) for number, date, text in lines]
    subject = next(iter(names(question[1:])), "")
    asks_two = not _ASKS_TWO.isdisjoint(words)
    candidates = [
        source
        for source in sources
        if (source.claim or source.denies)
        and (not subject or subject in source.terms)
        and not (asks_why and source.unit)
    ]
    points = _points(sources, candidates, 2 if asks_two else 1)
    return Reading(question, asked, subject, sources, points, asks_two, asks_why, GUARANTEE in asked)


def _read_source(number: int, date: str, text: str, asked: set[str], asks_why: bool) -> Source:
    words = tokens(text)
    content = terms(words)
    claim, gloss, unit = content - asked, set(), ""
    if asks_why and len(cause := _CAUSE.split(text)) > 1:
        claim = terms(tokens(cause[-1])) - asked
    elif not UNITS.isdisjoint(words) and (quantity := _quantity(words)):
        claim, unit = {quantity[0]}, quantity[1]
    elif asks_why:
        claim = set()
    elif ":" in words:
        gloss = terms(words[words.index(":") :]) - asked
        claim -= gloss
    denies = GUARANTEE in content and not _DENIALS.isdisjoint(words)
    if denies and ";" in words:
        claim -= _SOFTENERS
    return Source(number, date, text, content, claim, gloss, unit, denies, len(content & asked))


def _quantity(words: list[str]) -> tuple[str, str] | None:
    for index, word in enumerate(words):
        if word in UNITS and words[index - 1][0].isdigit():
            return words[index - 1], word
    return None


def names(text: str) -> list[str]:
    """The terms of the capitalised words, days and months aside."""
    return [name for word in _NAME.findall(text) if (name := term(word.lower()))]


def _points(sources: list[Source], candidates: list[Source], wanted: int) -> list[list[Source]]:
    """Mark each source, and group those on the point by claim. The newest claims hold."""
    best = max((source.overlap for source in candidates), default=0) or 1
    for source in sources:
        source.overlap = min(1.0, source.overlap / best)
    points: list[list[Source]] = []
    for source in sorted(candidates, key=lambda source: source.date, reverse=True):
        if source.overlap < _ON_POINT:
            continue
        source.on_point = True
        for point in points:
            if point[0].claim == source.claim and point[0].denies == source.denies:
                point.append(source)
                break
        else:
            if len(points) < wanted:
                points.append([source])
            else:
                source.superseded = True
    return points
