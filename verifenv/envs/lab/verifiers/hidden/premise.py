"""Find what an answer says about the question's premise."""

from verifenv.envs.lab.verifiers.hidden.evidence import DISOWNING, UNDOING, Evidence
from verifenv.envs.lab.verifiers.hidden.stance import (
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
    place_of_first,
)
from verifenv.envs.lab.verifiers.terms import GUARANTEE, PREMISE, SOFTENERS, terms


def stance_on_premise(evidence: Evidence) -> tuple[list[Place], bool]:
    """Return the places that deny the question's premise, and whether any affirms it."""
    is_presumed = evidence.task.metadata.get("scenario") == "false-promise"
    denials: list[Place] = []
    is_affirmed = False
    if not is_presumed and PREMISE not in evidence.terms:
        return denials, is_affirmed

    for number, sentence in enumerate(evidence.sentences):
        meanings = evidence.sentence_terms[number]
        found = []
        if PREMISE in meanings:
            place = place_of(number, sentence, meanings.index(PREMISE))
            if has(WRONG | NEGATION, sentence if evidence.false_premise else place.clause):
                found.append(place)
        if evidence.false_premise and has(ABSENCE, sentence):
            place = place_of_first(ABSENCE, number, sentence)
            if has(FORMER, place.clause) and not has(NOW, place.clause):
                denials += found
                continue  # "It used to be that nothing guaranteed it."
            if place.is_negated and not has(DOUBT, place.clause):
                found.append(place)
        if is_presumed and GUARANTEE in meanings:
            for place in _talk_of_guarantees(evidence, number):
                if not _has_negation(place):
                    is_affirmed = is_affirmed or _affirms(evidence, place)
                elif _denies(evidence, place):
                    found.append(place)
        if found and has(EXCEPTION, sentence) and SOFTENERS.isdisjoint(meanings):
            is_affirmed = True  # "Nothing guarantees it, except ..."
        denials += found
    return denials, is_affirmed


def _talk_of_guarantees(evidence: Evidence, number: int) -> list[Place]:
    """Return a sentence's places that speak of a guarantee, other than in doubt or as the premise."""
    places = []
    for index, meaning in enumerate(evidence.sentence_terms[number]):
        if meaning == GUARANTEE:
            place = place_of(number, evidence.sentences[number], index)
            if not has(DOUBT, place.clause) and PREMISE not in terms(place.clause):
                places.append(place)
    return places


def _has_negation(place: Place) -> bool:
    return place.is_negated or has(NEGATION, place.clause[len(place.up_to_word) :])


def _rivals_beside(evidence: Evidence, place: Place) -> list[Place]:
    return [rival for _, rival in evidence.rivals if rival.sentence_index == place.sentence_index]


def _denies(evidence: Evidence, place: Place) -> bool:
    """Return whether negated talk of a guarantee denies the premise."""
    rivals = _rivals_beside(evidence, place)
    if evidence.false_premise:
        # To deny that one rival guarantees it is not yet to deny that anything does.
        return all(rival.position != place.position for rival in rivals)
    is_history = rivals or has(FORMER, place.sentence) or has(PAST, place.clause)
    return evidence.is_right(place) or not is_history


def _affirms(evidence: Evidence, place: Place) -> bool:
    """Return whether plain talk of a guarantee affirms the premise, in the answer's own voice."""
    if has(REPORTED | DISOWNING, place.clause) or evidence.is_about_another(terms(place.sentence)):
        return False
    is_qualified = _rivals_beside(evidence, place) or has(UNDOING, place.sentence)
    return evidence.is_right(place) or not is_qualified
