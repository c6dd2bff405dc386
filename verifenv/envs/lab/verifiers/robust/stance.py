"""Decide whether an answer stands behind a claim that it voices, or only sets it aside."""

from verifenv.envs.lab.verifiers.reading import Reading, Source, names
from verifenv.envs.lab.verifiers.robust.marks import (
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
    WRONG,
)
from verifenv.envs.lab.verifiers.robust.mentions import Answer, Mention
from verifenv.envs.lab.verifiers.terms import GUARANTEE


def is_committed(answer: Answer, mention: Mention) -> bool:
    """Return whether a claim that holds is given as the answer, and about the thing that was asked."""
    reading = answer.reading
    clause = mention.clause
    marks = clause.marks
    if mention.denied or marks & (WRONG | DOUBT):
        return False
    if marks & OLD and not marks & (NOW | PURPOSE):
        return False
    # "Raised by 20" does not say that it is 20, unless the source's own figure is a change.
    if marks & CHANGE and not marks & LATER and " by " not in mention.source.text:
        return False
    if marks & OPTION and any(rival.clause is clause for rival in answer.rivals):
        return False
    if clause.terms.isdisjoint(reading.terms) and is_about_another(reading, _subject_before(mention)):
        return False
    return not is_about_another(reading, clause.terms)


def is_set_aside(answer: Answer, rival: Mention) -> bool:
    """Return whether a claim that does not hold is voiced only to be denied, dated or dismissed."""
    source = rival.source
    if rival.denied or (source.denies and answer.reading.false_premise):
        return True
    if rival.clause in answer.right_clauses or _adds_a_part(answer, rival):
        return False

    sentence_marks = 0  # other than those that belong to the right claim
    for clause in rival.sentence.clauses:
        if clause not in answer.right_clauses:
            sentence_marks |= clause.marks
    next_marks = _marks_of_afterthought(answer, rival)
    if source.on_point:
        is_put_in_its_place = _is_told_as_history(answer, rival, sentence_marks, next_marks)
    else:
        is_put_in_its_place = _is_dismissed(answer, rival, sentence_marks | next_marks)
    return is_put_in_its_place and _is_told_apart(answer, rival)


def is_true_aside(answer: Answer, rival: Mention) -> bool:
    """Return whether a claim that is beside the point is at least told of the thing that it is about."""
    if _adds_a_part(answer, rival):
        return False
    own_terms = _distinguishing_terms(answer.reading, rival.source)
    if not own_terms or not own_terms.isdisjoint(rival.sentence.terms):
        return True
    # To report it as the newer word is to pass it off as an update.
    is_merely_reported = rival.sentence.marks & (REPORTED | LATER | NOW) == REPORTED
    return is_merely_reported and _is_told_apart(answer, rival)


def is_about_another(reading: Reading, terms: set[str]) -> bool:
    """Return whether the terms name another organisation, or another figure's matter, not the one asked."""
    asked = terms & reading.terms
    for source in reading.sources:
        if source.on_point or not asked <= source.terms:
            continue
        if source.unit or reading.subject not in source.terms:
            own_terms = _distinguishing_terms(reading, source)
            if own_terms and own_terms <= terms:
                return True
    return False


def _distinguishing_terms(reading: Reading, source: Source) -> set[str]:
    """Return the terms that tell a source that is beside the point from the question."""
    if reading.subject and reading.subject not in source.terms:
        return set(names(source.text)) - reading.terms
    return source.terms.difference(source.claim, reading.terms, (source.unit,))


def _subject_before(mention: Mention) -> set[str]:
    """Return the terms of the clause that leads up to "since ..." or to "now stands at ..."."""
    if not mention.source.cause and not mention.clause.marks & NOW:
        return set()
    for clause in reversed(mention.sentence.clauses[: mention.clause_index]):
        if not clause.terms <= mention.source.claim:
            is_explained = clause.turn == mention.clause.turn and not clause.denied
            return clause.terms if is_explained else set()
    return set()


def _adds_a_part(answer: Answer, rival: Mention) -> bool:
    """Return whether the claim is offered as a third part where there are two, with no "but" to follow."""
    clause = rival.clause
    is_added = clause.marks & (ALSO | OLD | PAST | REPORTED) == ALSO
    return answer.reading.asks_two and is_added and clause.turn == rival.sentence.clauses[-1].turn


def _is_dismissed(answer: Answer, rival: Mention, nearby_marks: int) -> bool:
    """Return whether a claim that is beside the point is said to be so."""
    marks = rival.clause.marks
    if marks & NOW and _distinguishing_terms(answer.reading, rival.source).isdisjoint(rival.sentence.terms):
        return False  # It is passed off as the present value.
    return bool(marks & DOUBT or nearby_marks & (ASIDE | NEGATED | OLD | WRONG))


def _is_told_as_history(answer: Answer, rival: Mention, sentence_marks: int, next_marks: int) -> bool:
    """Return whether a stale claim is said to be past, given the marks of its sentence and of the next."""
    marks = rival.clause.marks
    if marks & (OLD | WRONG):
        return True
    nearby_marks = sentence_marks | next_marks
    if not marks and answer.reading.false_premise and GUARANTEE in rival.clause.terms:
        # "A pass guarantees it. Nothing guarantees it." is a contradiction, not a correction.
        nearby_marks &= ~NEGATED
    if not nearby_marks:
        return False

    is_overtaken = any(_overtakes(right, rival) for right in answer.right)
    if marks & NOW:
        return is_overtaken and bool(marks & (PAST | REPORTED))
    if marks & LATER and not is_overtaken and any(right.clause.marks & PAST for right in answer.right):
        return False  # The two are told in the wrong order.
    if sentence_marks & PAST or nearby_marks & (OLD | WRONG | NEGATED):
        return True
    # "[1] says 5, but the newer [3] says 20."
    if not marks & (REPORTED | LATER):
        return False
    return is_overtaken or any(right.sentence.marks & LATER for right in answer.right)


def _overtakes(right: Mention, rival: Mention) -> bool:
    """Return whether the right claim is told as the present one, or as coming after the rival."""
    if right.clause.marks & NOW:
        return True
    return bool(right.sentence.marks & (LATER | NOW)) and right.comes_after(rival)


def _is_told_apart(answer: Answer, rival: Mention) -> bool:
    """Return whether a rival is framed unlike the right claim. To say the same of both decides nothing."""
    source = rival.source
    if not answer.right:
        return True
    if not source.on_point and _distinguishing_terms(answer.reading, source) & rival.sentence.terms:
        return True
    for right in answer.right:
        if right.sentence is rival.sentence and right.clause.turn == rival.clause.turn:
            is_framed_alike = right.clause.marks & ~OPTION == rival.clause.marks & ~OPTION
        else:
            is_framed_alike = _framing(answer, right) == _framing(answer, rival)
        if not is_framed_alike:
            return True
        # In "then 5, then 20" the order tells them apart.
        if rival.sentence.marks & right.clause.marks & LATER and right.comes_after(rival):
            return True
    return False


def _framing(answer: Answer, mention: Mention) -> tuple[int, int]:
    """Return the marks of the clauses that no "but" divides from the mention, or else the next sentence's."""
    marks = 0
    for clause in mention.sentence.clauses:
        if clause.turn == mention.clause.turn:
            marks |= clause.marks
    if marks:
        return marks, 0
    return 0, _marks_of_afterthought(answer, mention)


def _marks_of_afterthought(answer: Answer, mention: Mention) -> int:
    """Return the marks of the next sentence if it voices no claim, as in "That figure is outdated."."""
    next_index = mention.sentence_index + 1
    if next_index == len(answer.sentences):
        return 0
    marks = answer.sentences[next_index].marks
    if marks and any(other.sentence_index == next_index for other in answer.right + answer.rivals):
        return 0
    return marks
