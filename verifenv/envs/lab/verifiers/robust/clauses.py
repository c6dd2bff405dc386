"""Split an answer into sentences and clauses, each with its terms, its citations and its marks."""

from verifenv.envs.lab.verifiers.notation import Memo
from verifenv.envs.lab.verifiers.robust.effects import WORDS_WITH_EFFECT, effect_of
from verifenv.envs.lab.verifiers.robust.marks import DOUBT, OLD, REPORTED, SECOND_CAUSE
from verifenv.envs.lab.verifiers.terms import term

_FULL_STOPS = frozenset(". ! ?".split())
_TURNS = frozenset("; — but however although though whereas while yet".split())
_PAUSES = frozenset(", ( ) : and which nor".split())
_STARTS_OF_A_NEW_SUBJECT = frozenset("is are it its they the there that this".split())
_MAX_CITATION_DIGITS = 6

# The kinds of token that are more than a term.
_CITATION, _FIGURE, _FULL_STOP, _CLAUSE_BREAK, _WORD_WITH_EFFECT = range(1, 6)


class Clause:
    """A part of a sentence, between two commas, conjunctions or the like.

    Attributes:
        turn: How many times the answer has said "but" or the like before this clause.
        terms: Its terms and figures.
        denied: Those of them that come after a negation.
        cites: The numbers of the sources that it cites.
        marks: The bits of `marks.py` that its words have left.
    """

    __slots__ = ("cites", "denied", "marks", "terms", "turn")

    def __init__(self, turn: int) -> None:
        self.turn = turn
        self.terms: set[str] = set()
        self.denied: tuple[str, ...] = ()
        self.cites: tuple[int, ...] = ()
        self.marks = 0


class Sentence:
    """A sentence's clauses and its `length` in tokens. Its terms, citations and marks are all of theirs."""

    __slots__ = ("cites", "clauses", "length", "marks", "terms")

    def __init__(self, clauses: list[Clause], length: int) -> None:
        self.clauses = clauses
        self.length = length
        first = clauses[0]
        self.terms = first.terms
        self.cites = first.cites
        self.marks = first.marks
        for clause in clauses[1:]:
            self.terms = self.terms | clause.terms  # a new set, since the first is its clause's own
            self.cites += clause.cites
            self.marks |= clause.marks


def read_answer(tokens: list[str]) -> tuple[list[Sentence], list[tuple[str, str]]]:
    """Return an answer's sentences, and each figure that is not denied with the term after it, or ""."""
    reader = _AnswerReader(tokens)
    reader.read()
    return reader.sentences, reader.figures


def _kind_or_term(token: str) -> int | str:
    """Return the kind of a token that is more than a term, and otherwise its term."""
    if token[0] == "[":
        return _CITATION
    if token[0].isdigit():
        return _FIGURE
    if token in _FULL_STOPS:
        return _FULL_STOP
    if token in _TURNS or token in _PAUSES:
        return _CLAUSE_BREAK
    if token in WORDS_WITH_EFFECT:
        return _WORD_WITH_EFFECT
    return term(token)


_cached_kind_or_term = Memo(_kind_or_term).__getitem__


class _AnswerReader:
    """Reads an answer once, from left to right."""

    def __init__(self, tokens: list[str]) -> None:
        self.sentences: list[Sentence] = []
        self.figures: list[tuple[str, str]] = []
        self._tokens = tokens
        # The full stops let any word look three tokens ahead.
        self._words = [*tokens, ".", ".", "."]
        self._sentence_start = 0
        self._turn = 0
        self._is_negated = False
        self._clause = Clause(turn=0)
        self._clauses = [self._clause]  # of the sentence so far

    def read(self) -> None:
        for index, kind in enumerate(map(_cached_kind_or_term, self._tokens)):
            if not kind:
                continue
            if type(kind) is str:
                self._clause.terms.add(kind)
                if self._is_negated:
                    self._clause.denied += (kind,)
            elif kind == _CITATION:
                digits = self._words[index][1:-1]
                self._clause.cites += (int(digits[:_MAX_CITATION_DIGITS]),)
            elif kind == _FULL_STOP:
                self._end_sentence(index)
            elif kind == _CLAUSE_BREAK:
                self._break_clause(index)
            elif kind == _FIGURE:
                self._add_figure(index)
            else:
                self._apply_effect(index)
        self._end_sentence(len(self._tokens))

    def _end_sentence(self, index: int) -> None:
        length = index - self._sentence_start
        if length > 0:
            if self._words[index] == "?":
                for clause in self._clauses:
                    clause.marks |= DOUBT
            self.sentences.append(Sentence(self._clauses, length))
            self._clause = Clause(self._turn)
            self._clauses = [self._clause]
        self._is_negated = False
        self._sentence_start = index + 1

    def _break_clause(self, index: int) -> None:
        words = self._words
        word = words[index]
        after = words[index + 1]
        if word in _TURNS:
            self._turn += 1
        elif after[0] == "[" and (word == "(" or words[index - 1][0] == "["):
            return  # It only opens or joins a run of citations.
        # "Not A and B" denies both, but "not A, and it is B" does not.
        carries_on = self._is_negated and word == "and" and after not in _STARTS_OF_A_NEW_SUBJECT
        self._is_negated = carries_on or word == "nor"
        self._open_clause()

    def _open_clause(self) -> None:
        self._clause = Clause(self._turn)
        self._clauses.append(self._clause)

    def _add_figure(self, index: int) -> None:
        figure = self._words[index]
        after = self._words[index + 1]
        self._clause.terms.add(figure)
        if self._is_negated:
            self._clause.denied += (figure,)
        else:
            self.figures.append((figure, term(after)))

    def _apply_effect(self, index: int) -> None:
        marks, opens_clause, negates = effect_of(self._words, index, self._is_negated)
        if negates is not None:
            self._is_negated = negates
        if opens_clause:
            marks |= self._marks_carried_over(index)
            self._open_clause()
        self._clause.marks |= marks

    def _marks_carried_over(self, index: int) -> int:
        """Return the marks that a clause which opens at this word takes from what leads up to it."""
        word = self._words[index]
        if word == "now":
            return self._clause.marks & REPORTED  # [4] says that it "now stands at" 20.
        if word != "because":
            return 0
        marks = self._clause.marks & (OLD | DOUBT)  # "It originally did so because ..." is a former reason.
        before = self._words[index - 1]
        if before == "or":
            marks |= DOUBT
        elif before in ("and", "also"):
            marks |= SECOND_CAUSE
        return marks
