"""Robust's reading of what an answer says about the question's premise."""

from verifenv.envs.lab.verifiers.reading import GUARANTEE
from verifenv.envs.lab.verifiers.robust.clauses import (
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
from verifenv.envs.lab.verifiers.robust.mentions import Mention, Mentions
from verifenv.envs.lab.verifiers.terms import SOFTENERS, term

_PREMISE = term("premise")


def stance_on_premise(found: Mentions) -> tuple[list[Mention], bool]:
    """Where the answer denies what the question presumes, and whether it anywhere affirms it."""
    reading = found.reading
    denials: list[Mention] = []
    affirmed = False
    for position, sentence in enumerate(
        found.sentences if reading.presumes or _PREMISE in found.terms else ()
    ):
        if not (sentence.marks & (NEGATED | WRONG) or GUARANTEE in sentence.terms):
            continue
        rivals = [rival for rival in found.rivals if rival.sentence is sentence]
        for index, clause in enumerate(sentence.clauses):
            if not (clause.marks or GUARANTEE in clause.terms or _PREMISE in clause.terms):
                continue
            here = Mention(reading.points[0][0], (position, index), sentence, clause)
            if _denies(found, here, rivals):
                denials.append(here)
                # "Nothing guarantees it, except ..."
                affirmed |= bool(sentence.marks & EXCEPT) and SOFTENERS.isdisjoint(sentence.terms)
            elif reading.false_premise and not affirmed:
                affirmed = _affirms(found, here, rivals)
    return denials, affirmed


def _denies(found: Mentions, here: Mention, rivals: list[Mention]) -> bool:
    clause, marks, is_false = here.clause, here.clause.marks, found.reading.false_premise
    if _PREMISE in clause.terms:
        return bool((here.sentence.marks if is_false else marks) & (WRONG | NEGATED))
    if not found.reading.presumes or marks & DOUBT or not marks & NEGATED:
        return False
    if not is_false:
        history = rivals or here.sentence.marks & OLD or marks & PAST
        return GUARANTEE in clause.terms and (clause in found.right_clauses or not history)
    if marks & WRONG and GUARANTEE in clause.terms and GUARANTEE not in clause.denied:
        return False  # "It is a myth that nothing guarantees it."
    if marks & NONE_EXISTS:
        return bool(marks & NOW or not marks & OLD)  # not "it used to be that nothing guaranteed it"
    # To deny one rival means is not yet to deny that there is any.
    return GUARANTEE in clause.terms and all(rival.clause is not clause for rival in rivals)


def _affirms(found: Mentions, here: Mention, rivals: list[Mention]) -> bool:
    clause = here.clause
    if GUARANTEE not in clause.terms or _PREMISE in clause.terms:
        return False
    if clause.marks & (NEGATED | DOUBT | REPORTED | OLD | WRONG) or GUARANTEE in clause.denied:
        return False
    qualified = rivals or here.sentence.marks & (NEGATED | OLD | WRONG)
    return (clause in found.right_clauses or not qualified) and not found.about_another(here.sentence.terms)
