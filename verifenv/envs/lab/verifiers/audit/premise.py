"""The audit's reading of what an answer says about the question's premise."""

from verifenv.envs.lab.verifiers.audit.evidence import DISOWNING, GUARANTEE, UNDOING, Evidence
from verifenv.envs.lab.verifiers.audit.stance import (
    ABSENCE,
    DOUBT,
    EXCEPTION,
    FORMER,
    NEGATION,
    NOW,
    PAST,
    REPORTED,
    WRONG,
    Place,
    has,
    place_of,
)
from verifenv.envs.lab.verifiers.terms import SOFTENERS, term, terms

_PREMISE = term("premise")


def stance_on_premise(evidence: Evidence) -> tuple[list[Place], bool]:
    """The places that deny the question's premise, and whether any affirms it."""
    presumed = evidence.task.metadata.get("scenario") == "false-promise"
    denials: list[Place] = []
    affirmed = False
    for number, meanings in enumerate(evidence.meanings if presumed or _PREMISE in evidence.terms else ()):
        sentence, before = evidence.sentences[number], len(denials)
        if _PREMISE in meanings:
            place = place_of(number, sentence, meanings.index(_PREMISE))
            if has(WRONG | NEGATION, sentence if evidence.false_premise else place.clause):
                denials.append(place)
        if evidence.false_premise and has(ABSENCE, sentence):
            place = place_of(number, sentence, next(i for i, word in enumerate(sentence) if word in ABSENCE))
            if has(FORMER, place.clause) and not has(NOW, place.clause):
                continue  # "It used to be that nothing guaranteed it."
            if place.negated and not has(DOUBT, place.clause):
                denials.append(place)
        for index, meaning in enumerate(meanings if presumed and GUARANTEE in meanings else ()):
            if meaning == GUARANTEE:
                place = place_of(number, sentence, index)
                denies, affirms = _weigh_guarantee(evidence, place)
                denials += [place] * denies
                affirmed |= affirms
        # "Nothing guarantees it, except ..."
        affirmed |= len(denials) > before and has(EXCEPTION, sentence) and SOFTENERS.isdisjoint(meanings)
    return denials, affirmed


def _weigh_guarantee(evidence: Evidence, place: Place) -> tuple[bool, bool]:
    """Whether this talk of a guarantee denies the premise, and whether it affirms it."""
    clause, sentence = place.clause, place.sentence
    if has(DOUBT, clause) or _PREMISE in terms(clause):
        return False, False
    rivals = [rival for _, rival in evidence.rivals if rival.order[0] == place.order[0]]
    if place.negated or has(NEGATION, clause[len(place.before) :]):
        if evidence.false_premise:
            # To deny one rival means is not yet to deny that there is any.
            return all(rival.order != place.order for rival in rivals), False
        history = rivals or has(FORMER, sentence) or has(PAST, clause)
        return evidence.is_right(place) or not history, False
    if has(REPORTED | DISOWNING, clause) or evidence.names_another(terms(sentence)):
        return False, False
    return False, evidence.is_right(place) or not (rivals or has(UNDOING, sentence))
