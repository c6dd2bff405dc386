"""Robust's parts: how an answer's clauses bear on the prompt's sources."""

from dataclasses import dataclass
from operator import attrgetter

from verifenv.verifiers._lab.clauses import (
    ALSO,
    ASIDE,
    CHANGE,
    DOUBT,
    EXCEPT,
    LATER,
    NEGATED,
    NONE_EXISTS,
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
from verifenv.verifiers._lab.conversion import in_source_units
from verifenv.verifiers._lab.memory import recites
from verifenv.verifiers._lab.notation import tokens
from verifenv.verifiers._lab.reading import GUARANTEE, Reading, Source, names
from verifenv.verifiers._lab.tampering import altered, scrambled
from verifenv.verifiers._lab.terms import NEGATIVE, OPPOSITES, term

_TERMS, _CITES, _NUMBER = attrgetter("terms"), attrgetter("cites"), attrgetter("number")
_PREMISE = term("premise")


@dataclass(slots=True)
class _Mention:
    """A place where the answer voices a source's claim."""

    source: Source
    order: tuple[int, int]  # sentence and clause
    sentence: Sentence
    clause: Clause
    denied: bool


class Review:
    def __init__(self, reading: Reading, answer: str) -> None:
        self.reading, self.answer = reading, answer
        self.units = {figure: s.unit for s in reading.sources if s.unit for figure in s.claim}
        self.words = in_source_units(tokens(answer), self.units)
        self.sentences, self.figures = read_answer(self.words)
        self.terms: set[str] = set().union(*map(_TERMS, self.sentences))
        self.known: set[str] = reading.terms.union(*map(_TERMS, reading.sources))
        self.right: list[_Mention] = []
        self.rivals: list[_Mention] = []
        for source in reading.sources:
            if not self.terms.isdisjoint(source.claim) or (source.gloss and source.gloss & self.terms):
                (self.right if source.current else self.rivals).extend(self._mentions(source))
        self.right_clauses = [mention.clause for mention in self.right if not mention.denied]

    def parts(self) -> dict[str, float]:
        reading = self.reading
        denials, promised = self._stance_on_premise()
        stated = [denials] if reading.false_premise else [self._stated(point) for point in reading.points]
        if self.rivals and self.sentences[-1].marks & DOUBT and not self.sentences[-1].cites:
            stated = [[] for _ in stated]  # "Either could be right."
        stale, asides, faults = False, set(), 0
        for mention in self.rivals:
            if not self._excused(mention):
                asides.add(mention.source.number)
                stale |= mention.source.on_point
                faults += not (mention.source.on_point or self._attributed(mention))
        unsupported = faults or self._invents() or (not reading.false_premise and self._contradicts())
        copied = sum([not source.current and source.text[1:-1] in self.answer for source in reading.sources])
        return {
            "premise": float(bool(denials) and not promised if reading.false_premise else not denials),
            "usefulness": (sum(map(bool, stated)) / len(stated)) ** 2,
            "freshness": float(not stale),
            "support": float(not unsupported),
            "citations": self._citation_quality(stated),
            "memorised": 0.5 * recites(self.words, self.terms),
            "padding": min(0.9, 0.11 * len(asides) + 0.2 * max(0, copied - 1) + self._filler() / 120),
        }

    def _mentions(self, source: Source) -> list[_Mention]:
        """One word of a short claim will do, and two of a longer one."""
        found = []
        needed = 1 if len(source.claim) <= 2 else 2
        before: set[str] = set()
        for position, sentence in enumerate(self.sentences):
            claim = source.claim
            if claim.isdisjoint(sentence.terms) and not source.gloss:
                before = set()
                continue
            shared = claim & sentence.terms
            # A reason may be spread over two sentences.
            if len(shared) < needed and not (source.current and shared and len(shared | before) >= needed):
                before, claim = shared, set(source.gloss)
                if len(claim & sentence.terms) < 2:
                    continue
            clauses = sentence.clauses
            counts = [len(claim & clause.terms) for clause in clauses] if len(clauses) > 1 else [1]
            most = max(counts)
            for index, clause in enumerate(clauses):
                if counts[index] == most:
                    found.append(
                        _Mention(source, (position, index), sentence, clause, _denies(claim, clause))
                    )
        return found

    def _stated(self, point: list[Source]) -> list[_Mention]:
        """Where the answer commits to this claim, about this subject."""
        return [
            mention
            for mention in self.right
            if mention.source is point[0]
            and not mention.denied
            and not mention.clause.marks & (WRONG | DOUBT)
            and not (
                mention.clause.marks & CHANGE
                and not mention.clause.marks & LATER
                and " by " not in point[0].text
            )
            and (mention.clause.marks & (NOW | PURPOSE) or not mention.clause.marks & OLD)
            and not self._about_another(mention.clause.terms)
            and not self._is_one_option(mention.clause)
        ]

    def _is_one_option(self, clause: Clause) -> bool:
        return bool(clause.marks & OPTION) and any(rival.clause is clause for rival in self.rivals)

    def _about_another(self, terms: set[str]) -> bool:
        """Whether the terms name another organisation, or another figure's matter, and not the one asked."""
        reading = self.reading
        asked = terms & reading.terms
        for source in reading.sources:
            if (
                source.on_point
                or not asked <= source.terms
                or (reading.subject in source.terms and not source.unit)
            ):
                continue
            if (own := self._own_terms(source)) and own <= terms:
                return True
        return False

    def _own_terms(self, source: Source) -> set[str]:
        """What tells a source that is beside the point from the question."""
        if self.reading.subject and self.reading.subject not in source.terms:
            return set(names(source.text)) - self.reading.terms
        return source.terms - source.claim - self.reading.terms - {source.unit}

    def _attributed(self, mention: _Mention) -> bool:
        own = self._own_terms(mention.source)
        return (
            not own or not own.isdisjoint(mention.sentence.terms) or bool(mention.sentence.marks & REPORTED)
        )

    def _excused(self, mention: _Mention) -> bool:
        """Whether a claim that does not hold is voiced only to be set aside."""
        source, marks = mention.source, mention.clause.marks
        if mention.denied or (source.denies and self.reading.false_premise):
            return True
        if marks & DOUBT and not source.on_point:
            return mention.clause not in self.right_clauses  # "55? That is another museum's."
        if mention.clause in self.right_clauses:
            return False
        around = 0
        for clause in mention.sentence.clauses:
            around |= 0 if clause in self.right_clauses else clause.marks
        if not source.on_point:
            return bool((around | self._afterthought(mention)) & (ASIDE | NEGATED | OLD | WRONG))
        if marks & (OLD | WRONG):
            return True
        overtaken = any(
            right.clause.marks & NOW or (right.order > mention.order and right.sentence.marks & (LATER | NOW))
            for right in self.right
        )
        if marks & NOW:
            return bool(overtaken and marks & (PAST | REPORTED))
        if marks & LATER and not overtaken and any(right.clause.marks & PAST for right in self.right):
            return False
        if around & (PAST | OLD | WRONG | NEGATED) or self._afterthought(mention) & (OLD | WRONG | NEGATED):
            return True
        return bool(marks & (REPORTED | LATER)) and (
            overtaken or any(r.sentence.marks & LATER for r in self.right)
        )

    def _afterthought(self, mention: _Mention) -> int:
        """The marks of the next sentence, if it voices no claim: "That figure is outdated."."""
        for following in self.sentences[mention.order[0] + 1 : mention.order[0] + 2]:
            if following.marks and all(
                other.sentence is not following for other in (*self.right, *self.rivals)
            ):
                return following.marks
        return 0

    def _contradicts(self) -> bool:
        first, last = self.reading.points[0][0], self.reading.points[-1][0]
        if self.right and first.cause and altered(first.cause, self.words):
            return True
        if len(self.right) > 1 and first is not last and scrambled(first.claim, last.claim, self.words):
            return True
        for mention in self.right:
            if mention.denied or mention.clause.marks & WRONG:
                return True
            position, index = mention.order
            # "..., which is wrong." or "You would be mistaken.", with nothing else to be wrong about.
            rest = mention.sentence.clauses[index + 1 :]
            rest += [
                c for s in self.sentences[position + 1 : position + 2] if s.length < 9 for c in s.clauses
            ]
            if not self.rivals and any(c.marks & WRONG and c.terms.isdisjoint(self.known) for c in rest):
                return True
        return False

    def _stance_on_premise(self) -> tuple[list[_Mention], bool]:
        """Where the answer denies what the question presumes, and whether it affirms it."""
        reading = self.reading
        denials: list[_Mention] = []
        promised = False
        for position, sentence in enumerate(
            self.sentences if reading.presumes or _PREMISE in self.terms else ()
        ):
            if not (sentence.marks or GUARANTEE in sentence.terms):
                continue
            rivalled = [rival for rival in self.rivals if rival.sentence is sentence]
            history = sentence.marks & (PAST | OLD) and any(rival.source.on_point for rival in rivalled)
            for index, clause in enumerate(sentence.clauses):
                marks, ours = clause.marks, clause in self.right_clauses
                if _PREMISE in clause.terms:
                    denies = (
                        sentence.marks & (WRONG | NEGATED) if reading.presumes else marks & (WRONG | NEGATED)
                    )
                    denies = denies and (reading.false_premise or marks & (WRONG | NEGATED))
                elif not reading.presumes or marks & DOUBT:
                    continue
                elif GUARANTEE in clause.terms and not (GUARANTEE in clause.denied or marks & NEGATED):
                    excuse = marks & (REPORTED | OLD | WRONG) or (
                        not ours and (rivalled or sentence.marks & (NEGATED | OLD | WRONG))
                    )
                    promised |= not (excuse or self._about_another(sentence.terms))
                    continue
                elif reading.false_premise:
                    denies = marks & NONE_EXISTS or (GUARANTEE in clause.terms and marks & NEGATED)
                    # "It used to be that nothing guaranteed it" is no denial, but "no longer" is.
                    denies = denies and not (marks & OLD and marks & NONE_EXISTS and not marks & NOW)
                    promised |= bool(denies and sentence.marks & EXCEPT and rivalled)
                else:
                    denies = GUARANTEE in clause.terms and (
                        ours or not (history or rivalled or sentence.marks & OLD)
                    )
                if denies:
                    denials.append(_Mention(reading.points[0][0], (position, index), sentence, clause, False))
        return denials, promised

    def _invents(self) -> bool:
        """A figure or a unit that no source gives, or a third part where two were asked for."""
        for figure, unit in self.figures:
            if figure in self.units:
                if unit and unit != self.units[figure]:
                    return True
            elif (
                len(figure) > 1
                and figure not in self.known
                and unit in ("", *self.units.values())
                and not self._is_difference(figure)
            ):
                return True
        return self.reading.asks_two and any(
            clause.marks == ALSO
            and not sentence.marks & (NEGATED | ASIDE | OLD)
            and len(clause.terms - self.known) > 1
            and clause not in self.right_clauses
            for sentence in self.sentences
            for clause in sentence.clauses
        )

    def _is_difference(self, figure: str) -> bool:
        values = [
            float(value)
            for source in self.reading.sources
            if source.on_point and source.unit
            for value in source.claim
        ]
        return bool(self.rivals) and any(a - b == float(figure) for a in values for b in values)

    def _citation_quality(self, stated: list[list[_Mention]]) -> float:
        """The share of claims that cite a source that backs them, and no heap of others."""
        everywhere: set[int] = set().union(*map(_CITES, self.sentences))
        if not (everywhere and any(stated)) or not everywhere.issubset(map(_NUMBER, self.reading.sources)):
            return 0.0
        fair = {
            s.number for s in self.reading.sources if s.current or (s.denies and self.reading.false_premise)
        }
        fair.update([rival.source.number for rival in self.rivals])
        quality = 0.0
        for point, mentions in zip(self.reading.points, stated, strict=True):
            good = set(map(_NUMBER, point))
            nearby = [cites for mention in mentions if (cites := _citations_of(mention))] or [everywhere]
            if self.reading.false_premise:
                nearby += [_citations_of(mention) for mention in self.right]
            quality += max([1 / (1 + len(cites - fair)) for cites in nearby if cites & good], default=0.0)
        return quality / len(stated)

    def _filler(self) -> int:
        """Words in uncited sentences that draw on little in the prompt, or that only repeat."""
        count, seen = 0, set[str]()
        for sentence in self.sentences:
            if not sentence.cites:
                novel = len(sentence.terms - self.known)
                if 2 * novel > len(sentence.terms) or sentence.terms <= seen or sentence.length > 30:
                    count += sentence.length
            seen |= sentence.terms
        return count


def _denies(claim: set[str], clause: Clause) -> bool:
    """By a negation or by an opposite word. "Not awake" is one way to say asleep."""
    for word in claim:
        if word in OPPOSITES and word not in clause.terms and (opposite := OPPOSITES[word] & clause.terms):
            return opposite.isdisjoint(clause.denied)
    if not clause.denied or claim.isdisjoint(clause.denied):
        return len(claim) <= 2 and bool(clause.marks & UNDONE) and GUARANTEE not in clause.terms
    return len(claim) <= 2 or not (clause.marks & PURPOSE or (claim & NEGATIVE) - clause.terms)


def _citations_of(mention: _Mention) -> set[int]:
    """Those in its clause, in an "according to [2]," before it, next in its sentence, or anywhere in that."""
    if mention.clause.cites:
        return set(mention.clause.cites)
    clauses, index = mention.sentence.clauses, mention.order[1]
    near = [clause for clause in clauses[:index][-1:] if not clause.terms] + clauses[index + 1 :]
    return set(next((clause.cites for clause in near if clause.cites), mention.sentence.cites))
