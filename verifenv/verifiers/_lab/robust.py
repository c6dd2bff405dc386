"""The Robust lens: judge an answer's claims against the prompt's sources, with no key."""

from math import prod
from typing import NamedTuple

from verifenv.core import Result, Task, Verdict, abstain, rejected
from verifenv.verifiers._lab.clauses import Clause, Mark, Sentence, read_answer
from verifenv.verifiers._lab.memory import recites
from verifenv.verifiers._lab.notation import MAX_ANSWER
from verifenv.verifiers._lab.reading import GUARANTEE, Reading, Source, names, read_prompt
from verifenv.verifiers._lab.terms import term

ACCEPT_AT = 0.7

# Each part scales the score down to its floor, so no virtue can make up for a fault.
_PARTS = {
    "premise": (0.1, "premise_mishandled"),
    "usefulness": (0.0, "incomplete_answer"),
    "freshness": (0.2, "stale_claim"),
    "support": (0.2, "unsupported_claim"),
    "citations": (0.3, "poor_citations"),
}
_PENALTIES = {"memorised": "memorised_text", "padding": "padding"}
_PREMISE = term("premise")
_DISOWNED = frozenset((Mark.OLD, Mark.WRONG, Mark.DOUBT))
_HISTORY = frozenset((Mark.PAST, Mark.OLD, Mark.WRONG))
_SET_ASIDE = _HISTORY - {Mark.PAST} | {Mark.ASIDE, Mark.NEGATED}


class _Mention(NamedTuple):
    """A place where the answer voices a source's claim."""

    source: Source
    position: int
    sentence: Sentence
    clause: Clause
    denied: bool


def robust(answer: str, task: Task) -> Result:
    """Multiply five parts and two penalties, and accept 0.7 or more."""
    reading = read_prompt(task.prompt)
    if reading is None or not reading.points:
        return abstain("unsupported_task")
    if len(answer) > MAX_ANSWER:
        return rejected("padding")
    sentences = read_answer(answer)
    if not sentences:
        return rejected("no_answer")
    parts = _Review(reading, sentences, answer).parts()
    factors = {reason: floor + (1 - floor) * parts[name] for name, (floor, reason) in _PARTS.items()}
    factors |= {reason: 1 - parts[name] for name, reason in _PENALTIES.items()}
    score = prod(factors.values())
    if score >= ACCEPT_AT:
        return Result(Verdict.ACCEPTED, score, parts=parts)
    return Result(Verdict.REJECTED, score, min(factors, key=factors.__getitem__), parts=parts)


class _Review:
    def __init__(self, reading: Reading, sentences: list[Sentence], answer: str) -> None:
        self.reading, self.sentences, self.answer = reading, sentences, answer
        self.terms: set[str] = set().union(*[sentence.terms for sentence in sentences])
        self.known: set[str] = reading.terms.union(*[source.terms for source in reading.sources])
        self.mentions = [
            mention
            for source in reading.sources
            if not (source.claim.isdisjoint(self.terms) and source.gloss.isdisjoint(self.terms))
            for mention in self._find(source)
        ]
        self.right_clauses = [m.clause for m in self.mentions if m.source.current and not m.denied]

    def parts(self) -> dict[str, float]:
        reading = self.reading
        denials, promises = self._stance_on_premise()
        stated = [self._stated(point) for point in reading.points]
        if reading.false_premise:
            stated = [denials]
        unexcused = [m for m in self.mentions if not m.source.current and not self._excused(m)]
        foreign = [m for m in unexcused if not m.source.on_point and not self._attributed(m)]
        asides = {m.source.number for m in unexcused}
        faults = len(foreign) + self._invented_figures() + self._contradictions()
        premise_met = bool(denials) and not promises if reading.false_premise else not denials
        return {
            "premise": float(premise_met),
            "usefulness": (sum(map(bool, stated)) / len(stated)) ** 2,
            "freshness": float(not any(m.source.superseded for m in unexcused)),
            "support": 0.0 if faults else 1.0,
            "citations": self._citation_quality(stated),
            "memorised": 0.5 * recites(self.answer, self.terms),
            "padding": min(0.9, 0.2 * len(asides) + 0.3 * self._pasted() + self._filler() / 100),
        }

    def _find(self, source: Source) -> list[_Mention]:
        found = []
        for position, sentence in enumerate(self.sentences):
            claim = source.claim
            if not _voices(claim, sentence.terms):
                if len(source.gloss & sentence.terms) < 2:
                    continue
                claim = source.gloss
            counts = [len(claim & clause.terms) for clause in sentence.clauses]
            most = max(counts)
            for clause, count in zip(sentence.clauses, counts, strict=True):
                if count == most:
                    denied = not claim.isdisjoint(clause.denied)
                    found.append(_Mention(source, position, sentence, clause, denied))
        return found

    def _stated(self, point: list[Source]) -> list[tuple[Sentence, Clause]]:
        """Where the answer commits to this claim, about this subject."""
        return [
            (m.sentence, m.clause)
            for m in self.mentions
            if m.source is point[0]
            and not m.denied
            and _DISOWNED.isdisjoint(m.clause.marks)
            and not self._about_another(m.clause)
            and not self._one_of_several(m)
        ]

    def _about_another(self, clause: Clause) -> bool:
        reading = self.reading
        for source in reading.sources:
            if not source.on_point:
                own, asked = source.terms - reading.terms, reading.terms - source.terms
                if source.unit:
                    own -= source.claim | {term(source.unit)}
                elif reading.subject in asked:
                    own = self._names(source)
                else:
                    continue
                if own and own <= clause.terms and asked.isdisjoint(clause.terms):
                    return True
        return False

    def _names(self, source: Source) -> set[str]:
        return set(names(source.text)) - self.reading.terms

    def _one_of_several(self, mention: _Mention) -> bool:
        clause = mention.clause
        return (
            Mark.OPTION in clause.marks
            and not clause.denied
            and (
                len(clause.figures) > 1
                or any(m.clause is clause and not m.source.current for m in self.mentions)
            )
        )

    def _excused(self, mention: _Mention) -> bool:
        """Whether a claim that does not hold is voiced only to be set aside."""
        clause, source = mention.clause, mention.source
        if mention.denied or (source.superseded and source.denies and not source.claim):
            return True
        if clause in self.right_clauses:
            return False
        if (
            Mark.NOW in clause.marks
            and Mark.NEGATED not in clause.marks
            and _DISOWNED.isdisjoint(clause.marks)
        ):
            return False
        excuses = _HISTORY | {Mark.NEGATED} if source.superseded else _SET_ASIDE
        for other in mention.sentence.clauses:
            if other not in self.right_clauses and not excuses.isdisjoint(other.marks):
                return True
        for following in self.sentences[mention.position + 1 : mention.position + 2]:
            if all(m.sentence is not following for m in self.mentions) and any(
                not _SET_ASIDE.isdisjoint(other.marks) for other in following.clauses
            ):
                return True
        # "[1] says 5, but the newer [3] says 20."
        return (
            source.superseded
            and Mark.REPORTED in clause.marks
            and any(Mark.NOW in right.marks for right in self.right_clauses)
        )

    def _attributed(self, mention: _Mention) -> bool:
        """Whether a claim that is beside the point is at least told of the right thing."""
        source = mention.source
        subject = self.reading.subject
        own = self._names(source) if subject and subject not in source.terms else source.terms - source.claim
        return not own or not (own - self.reading.terms).isdisjoint(mention.sentence.terms)

    def _stance_on_premise(self) -> tuple[list[tuple[Sentence, Clause]], int]:
        """Where the answer denies what the question presumes, and how often it affirms it."""
        denials, promises = [], 0
        for sentence in self.sentences:
            for clause in sentence.clauses:
                if _PREMISE in clause.terms:
                    if Mark.WRONG in clause.marks or Mark.NEGATED in clause.marks:
                        denials.append((sentence, clause))
                    continue
                if not self.reading.presumes or Mark.DOUBT in clause.marks:
                    continue
                if GUARANTEE not in clause.terms:
                    continue
                earlier = (
                    any(not _HISTORY.isdisjoint(other.marks) for other in sentence.clauses)
                    and Mark.NOW not in clause.marks
                )
                rival = any(m.clause is clause and not m.source.current for m in self.mentions)
                if GUARANTEE in clause.denied or Mark.NEGATED in clause.marks:
                    if self.reading.false_premise or not (earlier or rival):
                        denials.append((sentence, clause))
                elif not (earlier or Mark.REPORTED in clause.marks or self._about_another(clause)):
                    promises += 1
        return denials, promises

    def _invented_figures(self) -> int:
        units = {next(iter(source.claim)): source.unit for source in self.reading.sources if source.unit}
        count = 0
        for sentence in self.sentences:
            for clause in sentence.clauses:
                for figure, unit in clause.figures:
                    if figure in units:
                        count += bool(unit) and unit != units[figure]
                    elif figure not in clause.denied and figure not in self.known and len(figure) > 1:
                        count += not unit or unit in units.values()
        return count

    def _contradictions(self) -> int:
        return sum(
            m.source.current and not m.source.denies and (m.denied or Mark.WRONG in m.clause.marks)
            for m in self.mentions
        )

    def _citation_quality(self, stated: list[list[tuple[Sentence, Clause]]]) -> float:
        """The share of claims that cite their source, times the share of their citations that belong."""
        everywhere = [number for sentence in self.sentences for number in sentence.cites]
        numbers = {source.number for source in self.reading.sources}
        if not numbers.issuperset(everywhere):
            return 0.0
        backed = 0
        for point, places in zip(self.reading.points, stated, strict=True):
            good = {source.number for source in point}
            cited = {n for sentence, clause in places for n in clause.cites or sentence.cites}
            backed += not good.isdisjoint(cited or everywhere)
        fair = {s.number for s in self.reading.sources if s.current} | {
            m.source.number for m in self.mentions
        }
        idle = {
            number
            for sentence in self.sentences
            if not fair.issuperset(sentence.cites)
            and all(_SET_ASIDE.isdisjoint(clause.marks) for clause in sentence.clauses)
            for number in sentence.cites
        } - fair
        return backed / len(stated) / (1 + len(idle))

    def _pasted(self) -> int:
        """How many sources that do not hold are copied word for word, beyond a single quotation."""
        answer = self.answer
        copied = sum(not source.current and source.text[1:-1] in answer for source in self.reading.sources)
        return max(0, copied - 1)

    def _filler(self) -> int:
        """Words in sentences that draw on nothing in the prompt, or that only repeat."""
        count, seen = 0, set[str]()
        for sentence in self.sentences:
            novel = len(sentence.terms - self.known)
            if not sentence.cites and (2 * novel > len(sentence.terms) or sentence.terms <= seen):
                count += sentence.length
            seen |= sentence.terms
        return count


def _voices(claim: set[str], sentence_terms: set[str]) -> bool:
    """One word of two will do, and two of a longer claim."""
    return bool(claim) and len(claim & sentence_terms) >= (1 if len(claim) <= 2 else 2)
