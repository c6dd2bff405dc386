"""Find where an answer voices each source's claim."""

from collections.abc import Set
from dataclasses import dataclass
from operator import attrgetter

from verifenv.envs.lab.verifiers.notation import tokens
from verifenv.envs.lab.verifiers.reading import Reading, Source
from verifenv.envs.lab.verifiers.robust.clauses import Clause, Sentence, read_answer
from verifenv.envs.lab.verifiers.robust.conversion import in_source_units
from verifenv.envs.lab.verifiers.robust.marks import PURPOSE, VERB_NEGATED
from verifenv.envs.lab.verifiers.terms import GUARANTEE, NEGATIVE_TERMS, OPPOSITES

_MAX_TERMS_OF_SHORT_CLAIM = 2

_terms_of = attrgetter("terms")


@dataclass(slots=True)
class Mention:
    """One clause that voices a source's claim.

    Attributes:
        source: Whose claim it is.
        sentence_index: The sentence's position in the answer.
        clause_index: The clause's position in the sentence.
        sentence: The sentence.
        clause: The clause.
        denied: Whether the clause denies the claim.
    """

    source: Source
    sentence_index: int
    clause_index: int
    sentence: Sentence
    clause: Clause
    denied: bool = False

    def comes_after(self, other: "Mention") -> bool:
        return (self.sentence_index, self.clause_index) > (other.sentence_index, other.clause_index)


class Answer:
    """An answer, read against a prompt.

    Attributes:
        reading: The prompt.
        words: The answer's tokens, with quantities in the sources' units.
        sentences: Its sentences.
        figures: Each figure that it does not deny, with the term after it, or "".
        terms: All its terms.
        right: Its mentions of the claims that hold.
        rivals: Its mentions of claims that are stale or beside the point.
        right_clauses: The clauses that voice a claim that holds, and do not deny it.
    """

    def __init__(self, reading: Reading, text: str) -> None:
        self.reading = reading
        self.words = in_source_units(tokens(text), reading.units)
        self.sentences, self.figures = read_answer(self.words)
        self.terms: set[str] = set().union(*map(_terms_of, self.sentences))
        self.right: list[Mention] = []
        self.rivals: list[Mention] = []
        for source in reading.sources:
            if not self.terms.isdisjoint(source.claim) or (source.gloss and source.gloss & self.terms):
                mentions = self.right if source.current else self.rivals
                mentions += self._find_mentions(source)
        self.right_clauses = [mention.clause for mention in self.right if not mention.denied]

    def _find_mentions(self, source: Source) -> list[Mention]:
        """Return the source's mentions. A short claim needs one term, and a long one or a gloss two."""
        claim = source.claim
        is_short = len(claim) <= _MAX_TERMS_OF_SHORT_CLAIM
        if not is_short and not source.current:
            claim = claim - self.reading.points[0][0].claim  # Terms of the right claim do not show a rival.

        mentions = []
        for index, sentence in enumerate(self.sentences):
            if not claim.isdisjoint(sentence.terms) and (
                is_short or self._has_two_terms(source, claim, index)
            ):
                mentions += _mentions_in(sentence, index, source, claim)
            elif source.gloss and len(source.gloss & sentence.terms) >= 2:
                mentions += _mentions_in(sentence, index, source, source.gloss)
        return mentions

    def _has_two_terms(self, source: Source, claim: set[str], sentence_index: int) -> bool:
        shared = claim & self.sentences[sentence_index].terms
        if len(shared) < 2 and source.current and sentence_index > 0:
            # The right reason may be spread over two sentences.
            shared |= claim & self.sentences[sentence_index - 1].terms
        return len(shared) >= 2


def _mentions_in(sentence: Sentence, sentence_index: int, source: Source, claim: Set[str]) -> list[Mention]:
    """Return a mention for each of the sentence's clauses that hold most of the claim's terms."""
    clauses = sentence.clauses
    if len(clauses) == 1:
        return [Mention(source, sentence_index, 0, sentence, clauses[0], _denies(clauses[0], claim))]
    counts = [len(claim & clause.terms) for clause in clauses]
    most = max(counts)
    return [
        Mention(source, sentence_index, index, sentence, clause, _denies(clause, claim))
        for index, clause in enumerate(clauses)
        if counts[index] == most
    ]


def _denies(clause: Clause, claim: Set[str]) -> bool:
    """Return whether the clause denies the claim, by a negation or by an opposite word."""
    for word in claim:
        if word in OPPOSITES and word not in clause.terms:
            opposites = OPPOSITES[word] & clause.terms
            if opposites:
                return opposites.isdisjoint(clause.denied)  # "Not awake" is one way to say asleep.

    is_short = len(claim) <= _MAX_TERMS_OF_SHORT_CLAIM
    if not clause.denied or claim.isdisjoint(clause.denied):
        # "20 GB is not the quota" denies the figure, but "a pass does not guarantee it" denies no pass.
        return is_short and bool(clause.marks & VERB_NEGATED) and GUARANTEE not in clause.terms
    if is_short:
        return True
    negation_is_the_point = clause.marks & PURPOSE or (claim & NEGATIVE_TERMS) - clause.terms
    return not negation_is_the_point
