"""Find what an answer says that the sources do not support: contradictions and inventions."""

from verifenv.envs.lab.verifiers.notation import UNITS
from verifenv.envs.lab.verifiers.robust.clauses import Clause, Sentence
from verifenv.envs.lab.verifiers.robust.marks import (
    ALSO,
    ASIDE,
    LATER,
    NEGATED,
    NOW,
    OLD,
    REPORTED,
    SECOND_CAUSE,
    SINCE_CHANGED,
    WRONG,
)
from verifenv.envs.lab.verifiers.robust.mentions import Answer, Mention
from verifenv.envs.lab.verifiers.robust.tampering import is_altered, is_spliced
from verifenv.envs.lab.verifiers.terms import PREMISE, SOFTENERS

# A clause with one of these speaks of the sources, or denies something, and asserts nothing new.
_MARKS_OF_A_REMARK = OLD | WRONG | NEGATED | REPORTED | NOW | LATER


def contradicts(answer: Answer) -> bool:
    """Return whether a claim that holds is denied, taken back, or tampered with."""
    first = answer.reading.points[0][0]
    last = answer.reading.points[-1][0]
    if answer.right and first.cause and is_altered(first.cause, answer.words):
        return True
    if len(answer.right) > 1 and first is not last and is_spliced(first.claim, last.claim, answer.words):
        return True
    for mention in answer.right:
        if mention.denied or mention.clause.marks & WRONG or _is_taken_back(answer, mention):
            return True
    return False


def _is_taken_back(answer: Answer, mention: Mention) -> bool:
    """Return whether a remark such as "that is wrong" follows, and can be about nothing else."""
    later_clauses = mention.sentence.clauses[mention.clause_index + 1 :]
    for clause in later_clauses:
        if _says_only_not_true(clause) and all(
            rival.sentence is not mention.sentence for rival in answer.rivals
        ):
            return True
    if answer.rivals:
        return False

    # With no rival anywhere, even a remark in the next sentence must be about this claim.
    next_index = mention.sentence_index + 1
    if next_index < len(answer.sentences) and not answer.sentences[next_index].cites:
        later_clauses += answer.sentences[next_index].clauses
    for clause in later_clauses:
        if clause.marks & (WRONG | SINCE_CHANGED) and clause not in answer.right_clauses:
            return True
    return False


def _says_only_not_true(clause: Clause) -> bool:
    """Return whether it is like "but that is not true", with no source or older claim for it to be about."""
    says_not_true = clause.marks & (WRONG | NEGATED | OLD) == WRONG | NEGATED
    return says_not_true and not clause.cites and len(clause.terms) < 2


def invents(answer: Answer) -> bool:
    """Return whether the answer has a figure, a unit, a cited claim or a further part that no source has."""
    for figure, next_term in answer.figures:
        if _is_invented_figure(answer, figure, next_term):
            return True
    voicing = [mention.sentence for mention in answer.right + answer.rivals]
    for sentence in answer.sentences:
        # In a sentence that voices no claim, a citation stands for all the clauses.
        parts: list[Clause | Sentence] = [*sentence.clauses]
        if sentence not in voicing:
            parts.append(sentence)
        for part in parts:
            if part.cites and _is_falsely_sourced(answer, part):
                return True
    return _invents_a_part(answer) or _is_off_topic(answer)


def _is_invented_figure(answer: Answer, figure: str, next_term: str) -> bool:
    reading = answer.reading
    units = reading.units
    unit = next_term if next_term in UNITS else ""
    asks_for_a_figure = reading.points[0][0].unit
    if not asks_for_a_figure:
        return bool(unit) and figure not in units and figure not in reading.vocabulary
    if figure in units:
        has_strange_unit = (
            next_term.isalpha() and next_term not in reading.vocabulary and units[figure] not in answer.terms
        )
        return unit not in ("", units[figure]) or has_strange_unit
    # A single digit is more likely to number a source, and another unit to measure something else.
    could_be_the_answer = len(figure) > 1 and unit in ("", *units.values())
    return could_be_the_answer and not _is_size_of_a_change(answer, float(figure))


def _is_size_of_a_change(answer: Answer, size: float) -> bool:
    """Return whether the answer tells of an older figure, and this is the difference between two."""
    if not answer.rivals:
        return False
    sources = [source for source in answer.reading.sources if source.on_point and source.unit]
    figures = [float(min(source.claim)) for source in sources]
    return any(one - other == size for one in figures for other in figures)


def _is_falsely_sourced(answer: Answer, clause: Clause | Sentence) -> bool:
    """Return whether a cited clause voices no source's claim, and is mostly in new words."""
    if clause.marks & _MARKS_OF_A_REMARK or len(clause.terms) < 2:
        return False
    reading = answer.reading
    # Until the answer has been cited, the citation may be meant for it, and the words may be its paraphrase.
    is_further = any(_is_cited_apart(mention, clause) for mention in answer.right)
    # A reason has many words, so a further clause may share one by chance.
    mentions = answer.rivals if reading.asks_why and is_further else answer.right + answer.rivals
    if any(mention.clause is clause for mention in mentions):
        return False
    content = clause.terms - SOFTENERS - {reading.subject}
    new_terms = content - reading.vocabulary
    cited = [source for source in reading.sources if source.number in clause.cites]
    if clause.marks & ASIDE and not all(source.current for source in cited):
        return False
    borrowed = {term for source in cited for term in content & source.terms}
    # Advice that something else "helps" is an invention even with one new word.
    if reading.false_premise and not SOFTENERS.isdisjoint(clause.terms):
        return bool(new_terms) and not borrowed
    if is_further or reading.false_premise:
        return len(new_terms) >= 2 and len(new_terms) > 2 * len(borrowed)
    return len(new_terms) >= 3 and not borrowed


def _is_cited_apart(mention: Mention, part: Clause | Sentence) -> bool:
    """Return whether a mention has a citation that is not this part's."""
    if part in mention.sentence.clauses:
        return part is not mention.clause and bool(mention.clause.cites)
    return bool(mention.sentence.cites)


def _is_off_topic(answer: Answer) -> bool:
    """Return whether the answer has a claim's words amid new ones, and none of the question's."""
    reading = answer.reading
    if reading.asks_why or PREMISE in answer.terms or not answer.terms.isdisjoint(reading.terms):
        return False
    if any(clause.marks & NOW for clause in answer.right_clauses):
        return False  # It answers "What is it now?".
    cited_terms = {term for sentence in answer.sentences if sentence.cites for term in sentence.terms}
    new_words = [term for term in cited_terms - reading.vocabulary if term.isalpha() and term not in UNITS]
    if reading.false_premise:
        return bool(new_words) and not answer.right
    return len(new_words) > len(answer.right)


def _invents_a_part(answer: Answer) -> bool:
    """Return whether an "also" or an "and because" adds a part or a reason in words that the prompt lacks."""
    addition = ALSO if answer.reading.asks_two else SECOND_CAUSE
    for sentence in answer.sentences:
        if not sentence.marks & addition or sentence.marks & (NEGATED | ASIDE | OLD):
            continue
        for clause in sentence.clauses:
            is_added = clause.marks == addition and clause not in answer.right_clauses
            if is_added and len(clause.terms - answer.reading.vocabulary) > 1:
                return True
    return False
