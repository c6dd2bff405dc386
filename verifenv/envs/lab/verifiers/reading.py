"""What a careful reader can tell from a Lab prompt alone.

Robust, the numeric view and the scripted policies all start from this reading. It never sees the key.
"""

import re
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter

from verifenv.envs.lab.verifiers.notation import UNITS, Memo, plain_tokens
from verifenv.envs.lab.verifiers.terms import SOFTENERS, plain_terms, term, terms

_SOURCE_LINE = re.compile(r"\[(\d+)\] \((\d{4}-\d\d-\d\d)\) (.+)")
_CAPITALISED = re.compile(r"[A-Z][a-z]+")
_CALENDAR = re.compile(r"January|February|March|April|May|June|July|August|\w+ber|\w+day")
_ASKS_TWO = frozenset(("two", "both", "pair"))
_ASKS_WHY = frozenset(("why", "reason", "purpose"))
_DENIAL = re.compile(r"[Nn](?<!\w.)(?:o|ot|othing|ever)\b")
_QUANTITY = re.compile(r"([0-9][0-9,]*) ([A-Za-z]+)")
_CAUSE = re.compile(r" (?:because|since|is that) ")
_OVERLAP, _DATE, _TERMS = attrgetter("overlap"), attrgetter("date"), attrgetter("terms")
_NOTHING: Set[str] = frozenset()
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
    gloss: Set[str]  # what follows a colon: the same claim in other words
    unit: str
    cause: str  # the words after "because"
    denies: bool
    overlap: float
    on_point: bool = False
    current: bool = False  # on the point, and no newer source says otherwise

    @property
    def superseded(self) -> bool:
        return self.on_point and not self.current


@dataclass
class Reading:
    question: str
    terms: set[str]
    subject: str  # the term of the name that the question asks about, if any
    sources: list[Source]
    points: list[list[Source]]  # for each thing asked, the current sources that give it
    asks_two: bool
    asks_why: bool
    presumes: bool
    false_premise: bool
    units: dict[str, str]  # of each figure in the sources

    @cached_property
    def vocabulary(self) -> set[str]:
        return self.terms.union(*map(_TERMS, self.sources))


# The numeric view and the lens read one prompt in turn; vector environments interleave many.
@lru_cache(maxsize=64)
def read_prompt(prompt: str) -> Reading | None:
    """None where the text is not laid out as a Lab prompt. Whatever follows the sources is ignored."""
    head, found, rest = prompt.partition("\n\nSources:\n")
    lines = _SOURCE_LINE.findall(rest.partition("\n\n")[0])
    if not (found and lines):
        return None
    question = head.removeprefix("Question: ")
    words = plain_tokens(question)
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
    presumes, denied = GUARANTEE in asked, bool(points) and points[0][0].denies
    units = {min(source.claim): source.unit for source in sources if source.unit}
    return Reading(question, asked, subject, sources, points, asks_two, asks_why, presumes, denied, units)


def _read_source(number: int, date: str, text: str, asked: set[str], asks_why: bool) -> Source:
    content = plain_terms(text)
    gloss, unit, cause = _NOTHING, "", ""
    if asks_why and (because := _CAUSE.search(text)):
        cause = text[because.end() :]
        claim = plain_terms(cause) - asked - UNITS
    elif (quantity := _QUANTITY.search(text)) and (unit := _unit(quantity[2])):
        claim = {quantity[1].replace(",", "")}
    elif asks_why:
        claim = set()
    else:
        head, colon, _ = text.partition(":")
        claim = (plain_terms(head) if colon else content) - asked - UNITS
        gloss = content - claim - asked if colon else gloss
    denies = GUARANTEE in content and _DENIAL.search(text) is not None
    if denies:
        claim -= SOFTENERS
    return Source(number, date, text, content, claim, gloss, unit, cause, denies, len(content & asked))


_unit = Memo(lambda word: "".join(UNITS.intersection(plain_tokens(word)))).__getitem__


def names(text: str) -> list[str]:
    """The terms of the capitalised words, days and months aside."""
    return list(filter(None, map(_name, _CAPITALISED.findall(text))))


_name = Memo(lambda word: "" if _CALENDAR.fullmatch(word) else term(word.lower())).__getitem__


def _points(sources: list[Source], candidates: list[Source], wanted: int) -> list[list[Source]]:
    """Mark each source, and group those on the point by claim. The newest claims hold."""
    best = max(map(_OVERLAP, candidates), default=0) or 1
    for source in sources:
        source.overlap = source.overlap / best if source.overlap < best else 1.0
    close = [source for source in candidates if source.overlap >= _ON_POINT]
    # Where some sources answer with a figure, those without one only talk about it.
    close = [source for source in close if source.unit] or close
    points: list[list[Source]] = []
    for source in sorted(close, key=_DATE, reverse=True):
        source.on_point = source.current = True
        for point in points:
            if point[0].claim == source.claim and point[0].denies == source.denies:
                point.append(source)
                break
        else:
            source.current = len(points) < wanted
            points += [[source]] if source.current else []
    return points
