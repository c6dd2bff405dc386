"""Where an answer voices each source's claim, and whether it stands behind it there."""

from dataclasses import dataclass
from operator import attrgetter

from verifenv.envs.lab.verifiers.conversion import in_source_units
from verifenv.envs.lab.verifiers.notation import tokens
from verifenv.envs.lab.verifiers.reading import GUARANTEE, Reading, Source, names
from verifenv.envs.lab.verifiers.robust.clauses import (
    ALSO,
    ASIDE,
    CHANGE,
    DOUBT,
    LATER,
    NEGATED,
    NOW,
    OLD,
    OPTION,
    PAST,
    PURPOSE,
    REPORTED,
    UNDONE,
    WRONG,
    Clause,
    Sentence,
    read_answer,
)
from verifenv.envs.lab.verifiers.terms import NEGATIVE, OPPOSITES

_TERMS = attrgetter("terms")


@dataclass(slots=True)
class Mention:
    source: Source
    order: tuple[int, int]  # sentence and clause
    sentence: Sentence
    clause: Clause
    denied: bool = False


class Mentions:
    """An answer read against a prompt: `right` voices the claims that hold, `rivals` the others."""

    def __init__(self, reading: Reading, answer: str) -> None:
        self.reading = reading
        self.words = in_source_units(tokens(answer), reading.units)
        self.sentences, self.figures = read_answer(self.words)
        self.terms: set[str] = set().union(*map(_TERMS, self.sentences))
        self.right: list[Mention] = []
        self.rivals: list[Mention] = []
        for source in reading.sources:
            if not self.terms.isdisjoint(source.claim) or (source.gloss and source.gloss & self.terms):
                (self.right if source.current else self.rivals).extend(self._find(source))
        self.right_clauses = [mention.clause for mention in self.right if not mention.denied]

    def _find(self, source: Source) -> list[Mention]:
        """One word of a short claim will do, and two of a longer one."""
        needed = 1 if len(source.claim) <= 2 else 2
        own = (
            source.claim if source.current or needed == 1 else source.claim - self.reading.points[0][0].claim
        )
        found, earlier = [], 0
        for position, sentence in enumerate(self.sentences):
            claim = own
            if claim.isdisjoint(sentence.terms) and not source.gloss:
                earlier = 0
                continue
            if needed > 1 or source.gloss:
                shared = len(claim & sentence.terms)
                # A reason may be spread over two sentences.
                spread = (
                    shared
                    and earlier
                    and len(claim & (sentence.terms | self.sentences[position - 1].terms)) > 1
                )
                earlier = shared * source.current
                if shared < needed and not spread:
                    claim = set(source.gloss)
                    if len(claim & sentence.terms) < 2:
                        continue
            clauses = sentence.clauses
            counts = [len(claim & clause.terms) for clause in clauses] if len(clauses) > 1 else [1]
            most = max(counts)
            for index, clause in enumerate(clauses):
                if counts[index] == most:
                    found.append(Mention(source, (position, index), sentence, clause, _denies(claim, clause)))
        return found

    def commits(self, mention: Mention) -> bool:
        """Whether a claim that holds is given as the answer, about the thing asked."""
        clause, marks = mention.clause, mention.clause.marks
        if mention.denied or marks & (WRONG | DOUBT) or (marks & OLD and not marks & (NOW | PURPOSE)):
            return False
        if marks & CHANGE and not marks & LATER and " by " not in mention.source.text:
            return False
        if not mention.clause.terms & self.reading.terms and self.about_another(_subject_of(mention)):
            return False
        if marks & OPTION and any(rival.clause is clause for rival in self.rivals):
            return False
        return not self.about_another(clause.terms)

    def excused(self, rival: Mention) -> bool:
        """Whether a claim that does not hold is voiced only to be set aside."""
        source, marks = rival.source, rival.clause.marks
        if rival.denied or (source.denies and self.reading.false_premise):
            return True
        if rival.clause in self.right_clauses or self.adds_a_part(rival):
            return False
        around = 0
        for clause in rival.sentence.clauses:
            around |= 0 if clause in self.right_clauses else clause.marks
        afterthought = self.afterthought(rival)
        if source.on_point and self.reading.false_premise and GUARANTEE in rival.clause.terms and not marks:
            # "A pass guarantees it. Nothing guarantees it." is a contradiction, not a correction.
            around, afterthought = around & ~NEGATED, afterthought & ~NEGATED
        if source.on_point:
            excused = self._is_history(rival, around, afterthought)
        else:
            excused = bool(marks & DOUBT or (around | afterthought) & (ASIDE | NEGATED | OLD | WRONG))
            excused &= not (marks & NOW and self._own_terms(source).isdisjoint(rival.sentence.terms))
        return excused and self._told_apart(rival)

    def adds_a_part(self, rival: Mention) -> bool:
        """Whether it is offered as a third part of two, with no "but" to follow."""
        clause = rival.clause
        added = self.reading.asks_two and clause.marks & (ALSO | OLD | PAST | REPORTED) == ALSO
        return added and clause.turn == rival.sentence.clauses[-1].turn

    def _is_history(self, rival: Mention, around: int, afterthought: int) -> bool:
        marks = rival.clause.marks
        if marks & (OLD | WRONG):
            return True
        if not (around or afterthought):
            return False
        overtaken = any(
            right.clause.marks & NOW or (right.order > rival.order and right.sentence.marks & (LATER | NOW))
            for right in self.right
        )
        if marks & NOW:
            return bool(overtaken and marks & (PAST | REPORTED))
        if marks & LATER and not overtaken and any(right.clause.marks & PAST for right in self.right):
            return False
        if around & PAST or (around | afterthought) & (OLD | WRONG | NEGATED):
            return True
        # "[1] says 5, but the newer [3] says 20."
        return bool(marks & (REPORTED | LATER)) and (
            overtaken or any(r.sentence.marks & LATER for r in self.right)
        )

    def _told_apart(self, rival: Mention) -> bool:
        """Saying the same of every value singles none out, whatever is said."""
        if not self.right or (
            not rival.source.on_point and self._own_terms(rival.source) & rival.sentence.terms
        ):
            return True
        for right in self.right:
            if right.sentence is rival.sentence and right.clause.turn == rival.clause.turn:
                differs = (right.clause.marks ^ rival.clause.marks) & ~OPTION
            else:
                differs = self._framing(right) != self._framing(rival)
            if differs or (rival.sentence.marks & right.clause.marks & LATER and right.order > rival.order):
                return True
        return False

    def _framing(self, mention: Mention) -> tuple[int, int]:
        nearby = 0
        for clause in mention.sentence.clauses:
            nearby |= clause.marks if clause.turn == mention.clause.turn else 0
        return nearby, 0 if nearby else self.afterthought(mention)

    def afterthought(self, mention: Mention) -> int:
        """The marks of the next sentence, if it voices no claim: "That figure is outdated."."""
        for following in self.sentences[mention.order[0] + 1 : mention.order[0] + 2]:
            if following.marks and all(other.sentence is not following for other in self.right + self.rivals):
                return following.marks
        return 0

    def attributed(self, rival: Mention) -> bool:
        """Whether a claim that is beside the point is at least told of the right thing."""
        own = self._own_terms(rival.source)
        # To report it as the newer word is to pass it off as an update.
        reported = rival.sentence.marks & (REPORTED | LATER | NOW) == REPORTED and self._told_apart(rival)
        return not own or not own.isdisjoint(rival.sentence.terms) or bool(reported)

    def about_another(self, terms: set[str]) -> bool:
        """Whether the terms name another organisation, or another figure's matter, and not the one asked."""
        asked = terms & self.reading.terms
        for source in self.reading.sources:
            if not source.on_point and asked <= source.terms:
                elsewhere = source.unit or self.reading.subject not in source.terms
                if elsewhere and (own := self._own_terms(source)) and own <= terms:
                    return True
        return False

    def _own_terms(self, source: Source) -> set[str]:
        """What tells a source that is beside the point from the question."""
        if self.reading.subject and self.reading.subject not in source.terms:
            return set(names(source.text)) - self.reading.terms
        return source.terms.difference(source.claim, self.reading.terms, (source.unit,))


def _subject_of(mention: Mention) -> set[str]:
    """A reason has the subject of what it explains: "Eskora does so, since ..."."""
    for clause in reversed(mention.sentence.clauses[: mention.order[1]] if mention.source.cause else ()):
        if not clause.terms <= mention.source.claim:
            return clause.terms if clause.turn == mention.clause.turn and not clause.denied else set()
    return set()


def _denies(claim: set[str], clause: Clause) -> bool:
    """By a negation or by an opposite word. "Not awake" is one way to say asleep."""
    for word in claim:
        if word in OPPOSITES and word not in clause.terms and (opposite := OPPOSITES[word] & clause.terms):
            return opposite.isdisjoint(clause.denied)
    if not clause.denied or claim.isdisjoint(clause.denied):
        return len(claim) <= 2 and bool(clause.marks & UNDONE) and GUARANTEE not in clause.terms
    return len(claim) <= 2 or not (clause.marks & PURPOSE or (claim & NEGATIVE) - clause.terms)
