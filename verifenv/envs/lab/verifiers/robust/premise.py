"""Find what an answer says about the question's premise."""

from verifenv.envs.lab.verifiers.robust.clauses import Clause, Sentence
from verifenv.envs.lab.verifiers.robust.marks import (
    DOUBT,
    EXCEPT,
    NEGATED,
    NONE_EXISTS,
    NOW,
    OLD,
    PAST,
    REPORTED,
    WRONG,
)
from verifenv.envs.lab.verifiers.robust.mentions import Answer, Mention
from verifenv.envs.lab.verifiers.robust.stance import is_about_another
from verifenv.envs.lab.verifiers.terms import GUARANTEE, PREMISE, SOFTENERS


def stance_on_premise(answer: Answer) -> tuple[list[Mention], bool]:
    """Return the clauses that deny what the question presumes, and whether any affirms a false premise."""
    reading = answer.reading
    denials: list[Mention] = []
    is_affirmed = False
    if not reading.presumes and PREMISE not in answer.terms:
        return denials, is_affirmed

    for sentence_index, sentence in enumerate(answer.sentences):
        if not (sentence.marks & (NEGATED | WRONG) or GUARANTEE in sentence.terms):
            continue
        rivals = [rival for rival in answer.rivals if rival.sentence is sentence]
        for clause_index, clause in enumerate(sentence.clauses):
            if _denies(answer, sentence, clause, rivals):
                denials.append(Mention(reading.points[0][0], sentence_index, clause_index, sentence, clause))
                if sentence.marks & EXCEPT and SOFTENERS.isdisjoint(sentence.terms):
                    is_affirmed = True  # "Nothing guarantees it, except ..."
            elif reading.false_premise and _affirms(answer, sentence, clause, rivals):
                is_affirmed = True
    return denials, is_affirmed


def _denies(answer: Answer, sentence: Sentence, clause: Clause, rivals: list[Mention]) -> bool:
    """Return whether the clause denies the premise. `rivals` are those in its sentence."""
    reading = answer.reading
    if PREMISE in clause.terms:
        marks = sentence.marks if reading.false_premise else clause.marks
        return bool(marks & (WRONG | NEGATED))
    if not reading.presumes or clause.marks & DOUBT or not clause.marks & NEGATED:
        return False
    if reading.false_premise:
        return _denies_any_guarantee(clause, rivals)
    # The premise is true, but an older source may have denied it, and that may be told.
    is_history = rivals or sentence.marks & OLD or clause.marks & PAST
    return GUARANTEE in clause.terms and (clause in answer.right_clauses or not is_history)


def _denies_any_guarantee(clause: Clause, rivals: list[Mention]) -> bool:
    """Return whether a clause with a negation says that there is no guarantee at all."""
    marks = clause.marks
    if marks & WRONG and GUARANTEE in clause.terms and GUARANTEE not in clause.denied:
        return False  # "It is a myth that nothing guarantees it."
    if marks & NONE_EXISTS:
        return bool(marks & NOW or not marks & OLD)  # but not "It used to be that nothing guaranteed it."
    # To deny that one rival guarantees it is not yet to deny that anything does.
    return GUARANTEE in clause.terms and all(rival.clause is not clause for rival in rivals)


def _affirms(answer: Answer, sentence: Sentence, clause: Clause, rivals: list[Mention]) -> bool:
    """Return whether the clause says, in the answer's own voice, that something is guaranteed."""
    if GUARANTEE not in clause.terms or PREMISE in clause.terms:
        return False
    if clause.marks & (NEGATED | DOUBT | REPORTED | OLD | WRONG) or GUARANTEE in clause.denied:
        return False
    is_qualified = rivals or sentence.marks & (NEGATED | OLD | WRONG)
    if is_qualified and clause not in answer.right_clauses:
        return False
    return not is_about_another(answer.reading, sentence.terms)
