"""Robust's reading of an answer: its clauses, and the stance that each takes."""

from enum import IntEnum, auto
from functools import lru_cache

from verifenv.verifiers._lab.notation import DATE, UNITS, tokens
from verifenv.verifiers._lab.terms import term


class Clause:
    __slots__ = ("cites", "denied", "figures", "marks", "terms")

    def __init__(self) -> None:
        self.terms: set[str] = set()
        self.denied: set[str] = set()  # the terms that come after a negation
        self.figures: list[tuple[str, str]] = []  # number and unit
        self.cites: list[int] = []
        self.marks: set[Mark] = set()


class Sentence:
    __slots__ = ("cites", "clauses", "length", "terms")

    def __init__(self, clauses: list[Clause], length: int) -> None:
        self.clauses, self.length = clauses, length
        self.terms: set[str] = set().union(*[clause.terms for clause in clauses])
        self.cites = [number for clause in clauses for number in clause.cites]


class Mark(IntEnum):
    """What a word does to its clause."""

    PAST = auto()  # may be history: "was", a date
    OLD = auto()  # is history: "formerly", "outdated"
    NOW = auto()
    WRONG = auto()
    ASIDE = auto()  # set aside as beside the point
    DOUBT = auto()
    REPORTED = auto()
    OPTION = auto()  # one of several: "or"
    NEGATED = auto()
    CAUSE = auto()
    # The rest only steer the reader.
    END = auto()
    TURN = auto()
    PAUSE = auto()
    CITE = auto()
    FIGURE = auto()
    DEPENDS = auto()  # on the word beside it


_WORDS = {
    Mark.PAST: f"was were had said gave put launched opened started began launch opening pilot {DATE}",
    Mark.OLD: "formerly former previously previous originally original initially initial earlier older old oldest "
    "outdated obsolete superseded stale prior overridden overtaken retired dropped withdrawn abandoned "
    "discontinued predates predate supersedes supersede replaces replacing overrides superseding overriding",
    Mark.NOW: "now currently current today latest newest newer recent later still presently nowadays",
    Mark.WRONG: "wrong incorrect false untrue mistaken myth flawed faulty inaccurate misleading unfounded",
    Mark.ASIDE: "different another other others unrelated irrelevant separate concerns concern refers refer "
    "belongs belong relates elsewhere ignore ignored disregard confused confuse merely just",
    Mark.DOUBT: "maybe perhaps possibly either unclear unsure uncertain whether guess",
    Mark.REPORTED: "says say lists list claims claim claimed states stated reports reported suggests suggested "
    "mentions mentioned gives listed puts assumes assume presumes presupposes implies described describes asks",
    Mark.NEGATED: "not no never nothing none neither nobody unlike instead rather",
    Mark.CAUSE: "because so if when otherwise",
    Mark.END: ". ! ?",
    Mark.TURN: "; — but however although though whereas while yet",
    Mark.PAUSE: ", ( ) : and which nor",
    Mark.DEPENDS: "from to or be longer only since as by",
}
_MARK = {word: mark for mark, words in _WORDS.items() for word in words.split()}
_OPENS_OLD_CLAUSE = frozenset(
    "supersedes supersede replaces replacing overrides superseding overriding".split()
)
_VERBS = frozenset("is are it its they the there".split())


@lru_cache(maxsize=2**15)
def _entry(token: str) -> tuple[Mark | None, str]:
    if token[0] == "[":
        return Mark.CITE, ""
    return (Mark.FIGURE if token[0].isdigit() else _MARK.get(token)), term(token)


def read_answer(answer: str) -> list[Sentence]:
    words = [*tokens(answer), ".", "."]
    sentences: list[Sentence] = []
    clauses = [clause := Clause()]
    negated, start = False, 0
    for index, (mark, stem) in enumerate(map(_entry, words)):
        if mark is None or mark is Mark.FIGURE:
            if stem:
                clause.terms.add(stem)
                if negated:
                    clause.denied.add(stem)
                if mark:
                    clause.figures.append((stem, words[index + 1] if words[index + 1] in UNITS else ""))
        elif mark is Mark.CITE:
            clause.cites.append(int(words[index][1:-1][:6]))
        elif mark is Mark.END:
            if index > start:
                if words[index] == "?":
                    for asked in clauses:
                        asked.marks.add(Mark.DOUBT)
                sentences.append(Sentence(clauses, index - start))
                clauses = [clause := Clause()]
            negated, start = False, index + 1
        elif mark is Mark.TURN or mark is Mark.PAUSE:
            word, following = words[index], words[index + 1]
            if following[0] == "[" and mark is Mark.PAUSE and (word == "(" or words[index - 1][0] == "["):
                continue  # a run of citations
            # "Not A and B" denies both, but "not A, and it is B" does not.
            negated = word == "nor" or (negated and word == "and" and following not in _VERBS)
            clauses.append(clause := Clause())
        else:
            mark, fresh, negated = _steer(mark, words, index, negated)
            if fresh:
                clauses.append(clause := Clause())
            if mark:
                clause.marks.add(mark)
    return sentences


def _steer(mark: Mark, words: list[str], index: int, negated: bool) -> tuple[Mark | None, bool, bool]:
    """The mark that a word leaves, whether it opens a clause, and whether a negation is then in force."""
    word, before, after = words[index], words[index - 1], words[index + 1]
    if mark is Mark.NEGATED:
        if after == "only" or (word in ("instead", "rather") and after not in ("of", "than")):
            return None, False, negated and after == "only"
        contrast = word in ("instead", "rather", "unlike")
        return mark, contrast, contrast or not negated
    if mark is Mark.CAUSE:
        return mark, True, negated and word == "because" and "not" in words[max(0, index - 2) : index]
    if mark is Mark.WRONG and (after == "that" or words[index + 1 : index + 3] == ["to", "say"]):
        return mark, False, not negated
    if mark is Mark.WRONG and negated:
        return None, False, False  # "not wrong"
    if mark is not Mark.DEPENDS:
        return mark, word in _OPENS_OLD_CLAUSE or word == "now", negated
    figure_follows = after[0].isdigit() or (after in ("the", "an", "a") and words[index + 2][0].isdigit())
    if word == "from" and (figure_follows or before in ("switched", "moved", "away", "changed")):
        return Mark.OLD, True, negated
    if word == "to":
        if before == "used":
            return Mark.OLD, False, negated
        return None, figure_follows and "from" in words[max(0, index - 8) : index], negated
    if word == "by" and before in ("superseded", "replaced", "overridden"):
        return Mark.NOW, True, False
    if word == "or":
        return Mark.OPTION, False, negated
    if word == "be" and before in ("might", "could", "may"):
        return Mark.DOUBT, False, negated
    if word == "longer" and before == "no":
        return Mark.OLD, False, negated
    if word in ("since", "as") and DATE in words[index + 1 : index + 3]:
        return Mark.NOW, False, negated
    return None, word == "since", negated and word != "since"
