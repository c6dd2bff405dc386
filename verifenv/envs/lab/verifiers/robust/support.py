"""Find what an answer says that the sources do not support: contradictions and inventions."""

from verifenv.envs.lab.verifiers.robust.clauses import Clause
from verifenv.envs.lab.verifiers.robust.marks import (
    ALSO,
    ASIDE,
    NEGATED,
    OLD,
    SECOND_CAUSE,
    SINCE_CHANGED,
    WRONG,
)
from verifenv.envs.lab.verifiers.robust.mentions import Answer, Mention
from verifenv.envs.lab.verifiers.tampering import is_altered, is_spliced
from verifenv.envs.lab.verifiers.terms import SOFTENERS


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
    for figure, unit in answer.figures:
        if _is_invented_figure(answer, figure, unit):
            return True
    for sentence in answer.sentences:
        for clause in sentence.clauses:
            if clause.cites and _is_falsely_sourced(answer, clause):
                return True
    return _invents_a_part(answer)


def _is_invented_figure(answer: Answer, figure: str, unit: str) -> bool:
    reading = answer.reading
    units = reading.units
    asks_for_a_figure = reading.points[0][0].unit
    if not asks_for_a_figure:
        return bool(unit) and figure not in units and figure not in reading.vocabulary
    if figure in units:
        return unit not in ("", units[figure])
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


def _is_falsely_sourced(answer: Answer, clause: Clause) -> bool:
    """Return whether a plain claim in words that the prompt lacks cites sources that say nothing like it."""
    if clause.marks or len(clause.terms) < 3 or clause in answer.right_clauses:
        return False
    reading = answer.reading
    content = clause.terms - SOFTENERS
    new_terms = content - reading.vocabulary
    # Advice that something else "helps" is an invention even with one new word.
    is_remedy = reading.false_premise and not SOFTENERS.isdisjoint(clause.terms)
    if len(new_terms) < (1 if is_remedy else 3):
        return False
    cited = [source for source in reading.sources if source.number in clause.cites]
    return all(content.isdisjoint(source.terms) for source in cited)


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
