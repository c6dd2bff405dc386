"""Robust's reading of an answer: its clauses, and the stance that each takes."""

from verifenv.envs.lab.verifiers.notation import DATE, UNITS, Memo
from verifenv.envs.lab.verifiers.terms import term

# What a word does to its clause. Plain bits, since this is the hot path of training.
PAST = 1  # may be history: "was", a date
OLD = 2  # is history: "formerly", "outdated"
NOW = 4
LATER = 8  # after something else, but perhaps not last
WRONG = 16
ASIDE = 32  # set aside as beside the point
DOUBT = 64
REPORTED = 128
OPTION = 256
NEGATED = 512
PURPOSE = 1024  # "so that it does not fade" denies nothing
ALSO = 2048
NONE_EXISTS = 4096
EXCEPT = 8192
UNDONE = 16384  # a verb after the subject is negated: "20 GB is not the quota"
CHANGE = 32768  # "raised by 20"
SINCE_CHANGED = 65536
SECOND_CAUSE = 131072  # "and because"
# These only steer the reader.
_END, _TURN, _PAUSE, _CITE, _FIGURE, _CAUSE, _DEPENDS = range(-7, 0)

_OVERTAKES = "supersedes supersede superseding replaces replacing overrides overriding"
_WORDS = {
    PAST: f"was were had said gave put launched opened started began launch opening pilot once relied {DATE}",
    OLD: "formerly former previously previous originally initially initial earlier earliest older old oldest "
    "outdated obsolete superseded stale prior overridden overtaken retired withdrawn abandoned scrapped "
    f"abolished discontinued predates predate expired anymore {_OVERTAKES}",
    NOW: "now currently current today latest newest still presently nowadays finally eventually ultimately",
    LATER: "newer recent recently later then subsequently afterwards",
    WRONG: "wrong incorrect false untrue mistaken myth flawed faulty inaccurate misleading unfounded mistake "
    "misconception typo unreliable bogus unsupported misprint rumour rumor debunked retracted",
    ASIDE: "different another other others unrelated irrelevant separate concerns concern refers refer "
    "belongs belong relates elsewhere ignore ignored disregard confused confuse mix merely just skip applies "
    "apply describes describe",
    DOUBT: "maybe perhaps possibly either unclear unsure uncertain whether unknown doubtful supposedly",
    REPORTED: "says say lists list claims claim claimed states stated reports reported suggests suggested "
    "mentions mentioned gives listed puts implies described asks heard seen shows names named",
    NEGATED: "not no never nothing none neither nobody unlike instead rather without impossible hardly "
    "contrary nowhere fail fails failed refuse refuses refused stopped ceased quit denies rejects ditched "
    "unable lacks lack",
    EXCEPT: "except apart unless",
    ALSO: "also additionally third plus",
    _CAUSE: "because so if when otherwise",
    _END: ". ! ?",
    _TURN: "; — but however although though whereas while yet",
    _PAUSE: ", ( ) : and which nor",
    _DEPENDS: "from to or be longer since as by dropped ended think little short original date way up than "
    "above below exceeds far over under",
}
_MARK = {word: mark for mark, words in _WORDS.items() for word in words.split()}
_OPENS_CLAUSE = frozenset([*_OVERTAKES.split(), "now"])
_NEW_SUBJECT = frozenset("is are it its they the there that this".split())
_CONTRASTS = frozenset(("instead", "rather", "unlike", "contrary"))
_RANGING = frozenset("anywhere range ranges ranging vary varies varying runs run spans".split())
_AUXILIARIES = frozenset("is are was were does do did has have can would will".split())
_HARMLESS_AFTER_NOT = frozenset(
    "only just more less fewer doubt than exceed changed been contradicted".split()
)
_TRUE = frozenset("true correct right accurate supported support reason case answer why explanation".split())
_MOVED = frozenset("switched moved changed shifted".split())


class Clause:
    __slots__ = ("cites", "denied", "marks", "terms", "turn")

    def __init__(self, turn: int) -> None:
        self.turn = turn  # how many times the answer has said "but" or the like
        self.terms: set[str] = set()
        self.denied: tuple[str, ...] = ()  # the terms that come after a negation
        self.cites: tuple[int, ...] = ()
        self.marks = 0


class Sentence:
    __slots__ = ("cites", "clauses", "length", "marks", "terms")

    def __init__(self, clauses: list[Clause], length: int) -> None:
        self.clauses, self.length = clauses, length
        self.terms, self.cites, self.marks = clauses[0].terms, clauses[0].cites, clauses[0].marks
        for clause in clauses[1:]:
            self.terms = self.terms | clause.terms
            self.cites += clause.cites
            self.marks |= clause.marks


def _mark_or_term(token: str) -> int | str:
    """A token's mark or, if it has none, its term."""
    if token[0] == "[":
        return _CITE
    return _FIGURE if token[0].isdigit() else _MARK.get(token) or term(token)


_entry = Memo(_mark_or_term).__getitem__


def read_answer(found: list[str]) -> tuple[list[Sentence], list[tuple[str, str]]]:
    """The sentences, and each figure that is not denied, with its unit."""
    words = [*found, ".", ".", "."]
    sentences: list[Sentence] = []
    figures: list[tuple[str, str]] = []
    negated, start, turn = False, 0, 0
    clauses = [clause := Clause(turn)]
    for index, entry in enumerate(map(_entry, words)):
        if not entry:
            continue
        if type(entry) is str:
            clause.terms.add(entry)
            if negated:
                clause.denied += (entry,)
        elif entry == _CITE:
            clause.cites += (int(words[index][1:-1][:6]),)
        elif entry == _END:
            if index > start:
                for asked in clauses if words[index] == "?" else ():
                    asked.marks |= DOUBT
                sentences.append(Sentence(clauses, index - start))
                clauses = [clause := Clause(turn)]
            negated, start = False, index + 1
        elif entry in (_TURN, _PAUSE):
            word, following = words[index], words[index + 1]
            if following[0] == "[" and entry == _PAUSE and (word == "(" or words[index - 1][0] == "["):
                continue  # a run of citations
            # "Not A and B" denies both, but "not A, and it is B" does not.
            negated = word == "nor" or (negated and word == "and" and following not in _NEW_SUBJECT)
            turn += entry == _TURN
            clauses.append(clause := Clause(turn))
        elif entry == _FIGURE:
            clause.terms.add(figure := words[index])
            if negated:
                clause.denied += (figure,)
            else:
                figures.append((figure, words[index + 1] if words[index + 1] in UNITS else ""))
        else:
            steer = _by_neighbours if entry == _DEPENDS else _steer
            mark, opens, negated = steer(int(entry), words, index, negated)
            if opens:
                # "It originally did so because ..." gives a former reason.
                if words[index] == "now":
                    mark |= clause.marks & REPORTED  # [4] says that it "now stands at" ...
                elif words[index] == "because":
                    mark |= clause.marks & (OLD | DOUBT) | DOUBT * (words[index - 1] == "or")
                    mark |= SECOND_CAUSE * (words[index - 1] in ("and", "also"))
                clauses.append(clause := Clause(turn))
            clause.marks |= mark
    return sentences, figures


def _steer(mark: int, words: list[str], index: int, negated: bool) -> tuple[int, bool, bool]:
    """The mark that a word leaves, whether it opens a clause, and whether a negation is then in force."""
    word, before, after = words[index], words[index - 1], words[index + 1]
    if mark == NEGATED:
        if (after in _HARMLESS_AFTER_NOT or words[index + 2] == "than") and word != "rather":
            return 0, False, negated
        no_bearing = words[index + 1 : index + 3] == ["to", "do"] or after in ("part", "role", "bearing")
        if no_bearing or (not _TRUE.isdisjoint(words[index + 1 : index + 3]) and word != "no"):
            mark |= WRONG
        if before in _AUXILIARIES and (word == "not" or after == "longer") and not negated:
            mark |= UNDONE
        if word in _CONTRASTS:
            contrast = word == "unlike" or after in ("of", "than", "to")
            return mark * contrast, contrast, contrast
        absent = word in ("none", "nothing") or after in ("such", "exist", "one", "any", "trick")
        absent |= after == "way" and term(words[index + 3]) == term("guarantee")
        return mark | NONE_EXISTS * (absent and not negated and not no_bearing), False, not negated
    if mark == WRONG:
        if negated:
            return 0, False, False  # "not wrong"
        return mark, False, after == "that" or words[index + 1 : index + 3] == ["to", "say"]
    if mark == _CAUSE:
        denied_cause = negated and word == "because" and "not" in words[max(0, index - 2) : index]
        return PURPOSE * (word == "so"), True, denied_cause
    return mark, word in _OPENS_CLAUSE and before != "not", negated


def _by_neighbours(mark: int, words: list[str], index: int, negated: bool) -> tuple[int, bool, bool]:
    word, before, after = words[index], words[index - 1], words[index + 1]
    figure_follows = after[0].isdigit() or (after in ("the", "an", "a") and words[index + 2][0].isdigit())
    match word:
        case "from" if before in _RANGING:
            return DOUBT, False, negated
        case "from" if figure_follows or not _MOVED.isdisjoint(words[max(0, index - 2) : index]):
            return OLD, True, negated
        case "to" if before == "used":
            return OLD, False, negated
        case "to" if figure_follows and before != "up":
            lead = words[max(0, index - 8) : index]
            ranging = "from" in lead and not _RANGING.isdisjoint(lead)
            return (DOUBT if ranging else LATER), "from" in lead, negated
        case "by" if before in ("superseded", "replaced", "overridden"):
            return LATER, True, False
        case "by" if figure_follows:
            return CHANGE, False, negated
        case "up" if before in ("given", "gave", "gives"):
            return NEGATED, False, True
        case "above" | "below" | "exceeds" if figure_follows:
            return DOUBT, False, negated
        case "than" if figure_follows and words[index - 2] not in ("no", "not") and before != "rather":
            return DOUBT, False, negated
        case "over" | "under" if figure_follows and before in ("well", "far", "just", "slightly"):
            return DOUBT, False, negated
        case "far" if after == "from":
            return NEGATED, False, True
        case "or":
            return OPTION, False, negated
        case "be" | "think" if before in ("might", "could", "may"):
            return DOUBT, False, negated
        case "longer" | "date" if before in ("no", "of"):
            return OLD, False, negated
        case "dropped" | "ended" if before in ("been", "was", "were", "is"):
            return OLD * (after != "to"), False, negated
        case "original" if not term(after) or after[0].isdigit() or term(after) == term("figure"):
            return OLD, False, negated  # "the original notice", but not "original research"
        case "little" | "short" if after in ("to", "of"):
            return NEGATED, False, True
        case "way" if before in ("that", "this"):
            return PURPOSE, False, negated
        case "since" | "as" | "from" if DATE in words[index + 1 : index + 3]:
            return LATER, False, negated
        case "since":
            return (SINCE_CHANGED, False, negated) if before in ("has", "have") else (0, True, False)
    return 0, False, negated
