"""Work out from a Lab prompt alone what is asked, and which sources answer it.

Robust, the numeric view and the scripted policies all start from this reading. It never sees the key.
"""

import re
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter

from verifenv.envs.lab.verifiers.notation import UNITS, Memo, plain_tokens
from verifenv.envs.lab.verifiers.terms import GUARANTEE, SOFTENERS, plain_terms, term, terms

_SOURCE_LINE = re.compile(r"\[(\d+)\] \((\d{4}-\d\d-\d\d)\) (.+)")
_CAPITALISED = re.compile(r"[A-Z][a-z]+")
_MONTH_OR_DAY = re.compile(r"January|February|March|April|May|June|July|August|\w+ber|\w+day")
_WORDS_THAT_ASK_FOR_TWO = frozenset(("two", "both", "pair"))
_WORDS_THAT_ASK_WHY = frozenset(("why", "reason", "purpose"))
_NEGATION = re.compile(r"[Nn](?<!\w.)(?:o|ot|othing|ever)\b")  # A leading \b would make the search slower.
_NUMBER_AND_WORD = re.compile(r"([0-9][0-9,]*) ([A-Za-z]+)")
_BECAUSE = re.compile(r" (?:because|since|is that) ")
_NO_TERMS: Set[str] = frozenset()
# A source is on the point if it shares nearly as much with the question as any other does.
_MIN_OVERLAP_ON_POINT = 0.8

_overlap_of = attrgetter("overlap")
_date_of = attrgetter("date")
_terms_of = attrgetter("terms")


@dataclass(slots=True)
class Source:
    """One source of a prompt.

    Attributes:
        number: The number by which it is cited.
        date: Its date, such as "2025-03-10".
        text: Its sentence.
        terms: All the terms of its text.
        claim: The terms of what it says beyond the question: a figure, a cause, or else its other words.
        gloss: The terms after a colon, which give the same claim in other words.
        unit: The unit of its figure, or "" if its claim is no figure.
        cause: The text after "because", if the question asks why.
        denies: Whether it denies that anything is guaranteed.
        overlap: How much it shares with the question, from 0 to 1 for the closest source.
        on_point: Whether it answers the question, or once did.
        current: Whether it is on the point, and no newer source says otherwise.
    """

    number: int
    date: str
    text: str
    terms: set[str]
    claim: set[str]
    gloss: Set[str]
    unit: str
    cause: str
    denies: bool
    overlap: float
    on_point: bool = False
    current: bool = False

    @property
    def superseded(self) -> bool:
        return self.on_point and not self.current


@dataclass
class Reading:
    """A whole prompt.

    Attributes:
        question: The question's text.
        terms: The question's terms.
        subject: The term of the name that the question asks about, or "".
        sources: All the sources, in order.
        points: For each thing that is asked, the current sources that give it, the newest first.
        asks_two: Whether the question asks for two things.
        asks_why: Whether it asks for a reason.
        presumes: Whether it presumes that something is guaranteed.
        false_premise: Whether the newest source on the point denies any guarantee.
        units: The unit of each figure in the sources.
    """

    question: str
    terms: set[str]
    subject: str
    sources: list[Source]
    points: list[list[Source]]
    asks_two: bool
    asks_why: bool
    presumes: bool
    false_premise: bool
    units: dict[str, str]

    @cached_property
    def vocabulary(self) -> set[str]:
        """Every term of the question and the sources."""
        return self.terms.union(*map(_terms_of, self.sources))


# The numeric view and the lens read one prompt in turn, and vector environments interleave many.
@lru_cache(maxsize=64)
def read_prompt(prompt: str) -> Reading | None:
    """Return the reading of a Lab prompt, or None if the text is not laid out as one."""
    head, _, rest = prompt.partition("\n\nSources:\n")
    listing = rest.partition("\n\n")[0]
    lines = _SOURCE_LINE.findall(listing)
    if not lines:
        return None

    question = head.removeprefix("Question: ")
    words = plain_tokens(question)
    asked = terms(words)
    asks_two = not _WORDS_THAT_ASK_FOR_TWO.isdisjoint(words)
    asks_why = not _WORDS_THAT_ASK_WHY.isdisjoint(words)
    named = names(question[1:])  # The first word has a capital anyway.
    subject = named[0] if named else ""

    sources = [_read_source(int(number), date, text, asked, asks_why) for number, date, text in lines]
    on_point = _sources_on_point(sources, subject, asks_why)
    points = _current_points(on_point, wanted=2 if asks_two else 1)
    presumes = GUARANTEE in asked
    false_premise = bool(points) and points[0][0].denies
    units = {min(source.claim): source.unit for source in sources if source.unit}
    return Reading(
        question, asked, subject, sources, points, asks_two, asks_why, presumes, false_premise, units
    )


def names(text: str) -> list[str]:
    """Return the terms of the capitalised words, other than days and months."""
    return list(filter(None, map(_cached_term_of_name, _CAPITALISED.findall(text))))


def _term_of_name(word: str) -> str:
    return "" if _MONTH_OR_DAY.fullmatch(word) else term(word.lower())


def _unit_of(word: str) -> str:
    """Return the unit that a word spells, or ""."""
    return "".join(UNITS.intersection(plain_tokens(word)))


_cached_term_of_name = Memo(_term_of_name).__getitem__
_cached_unit_of = Memo(_unit_of).__getitem__


def _read_source(number: int, date: str, text: str, asked: set[str], asks_why: bool) -> Source:
    """Read one source, given the question's terms. Its `overlap` is left as a count of shared terms."""
    content = plain_terms(text)
    because = _BECAUSE.search(text) if asks_why else None
    quantity = None if because else _NUMBER_AND_WORD.search(text)
    unit = _cached_unit_of(quantity[2]) if quantity else ""
    cause = ""
    gloss = _NO_TERMS
    if because:
        cause = text[because.end() :]
        claim = plain_terms(cause) - asked
    elif quantity and unit:
        claim = {quantity[1].replace(",", "")}
    elif asks_why:
        claim = set()
    elif ":" in text:
        claim = plain_terms(text.partition(":")[0]) - asked - UNITS
        gloss = content - claim - asked
    else:
        claim = content - asked - UNITS

    denies = GUARANTEE in content and _NEGATION.search(text) is not None
    if denies:
        claim -= SOFTENERS
    return Source(number, date, text, content, claim, gloss, unit, cause, denies, len(content & asked))


def _sources_on_point(sources: list[Source], subject: str, asks_why: bool) -> list[Source]:
    """Scale each source's `overlap` by the closest one's, and return those that answer the question."""
    candidates = [
        source
        for source in sources
        if (source.claim or source.denies)
        and (not subject or subject in source.terms)
        and not (asks_why and source.unit)
    ]
    closest = max(map(_overlap_of, candidates), default=0) or 1
    for source in sources:
        source.overlap = source.overlap / closest if source.overlap < closest else 1.0
    close = [source for source in candidates if source.overlap >= _MIN_OVERLAP_ON_POINT]
    # Where some sources answer with a figure, those without one only talk about it.
    with_figures = [source for source in close if source.unit]
    return with_figures or close


def _current_points(on_point: list[Source], wanted: int) -> list[list[Source]]:
    """Group the sources by claim, and return the `wanted` newest groups. Set `on_point` and `current`."""
    points: list[list[Source]] = []
    for source in sorted(on_point, key=_date_of, reverse=True):
        source.on_point = True
        for point in points:
            if point[0].claim == source.claim and point[0].denies == source.denies:
                source.current = True
                point.append(source)
                break
        if not source.current and len(points) < wanted:
            source.current = True
            points.append([source])
    return points
