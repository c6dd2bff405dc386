"""The Lab's hidden verifier, `lab-audit`: check an answer against the task's private key.

It shares a vocabulary with Robust, and none of its code for working out what an answer commits to. `stance`
splits an answer into places, `evidence` finds the key's claims among them, and `premise` reads what is said
of the question's premise. This module turns their results into a verdict.
"""

import re

from verifenv.core import Result, Task, abstain, rejected, scored
from verifenv.envs.lab.verifiers.hidden.evidence import (
    ROLES_THAT_DO_NOT_HOLD,
    SETTING_ASIDE,
    Claim,
    Cues,
    Evidence,
    is_long,
)
from verifenv.envs.lab.verifiers.hidden.premise import stance_on_premise
from verifenv.envs.lab.verifiers.hidden.stance import (
    ADDITION,
    DOUBT,
    LATER,
    NOW,
    REPORTED,
    Place,
    citations,
    has,
    place_of,
    place_of_first,
)
from verifenv.envs.lab.verifiers.notation import MAX_ANSWER, MAX_MENTIONS, UNITS
from verifenv.envs.lab.verifiers.tampering import is_altered, is_spliced
from verifenv.envs.lab.verifiers.terms import plain_terms, terms

ACCEPT_AT = 0.7

_SCORE_IF_BADLY_CITED = 0.3
_COST_PER_ASIDE = 0.16
_FREE_IDLE_TOKENS = 45
_IDLE_TOKENS_FOR_FULL_COST = 60
_MAX_TOKENS_OF_CITED_SENTENCE = 60
_MIN_CONCISION = 0.1

_CITATIONS = r"\[\d+\](?: (?:[,(] |and )*\[\d+\])*"
_RUN_OF_CITATIONS = re.compile(_CITATIONS)
_ACCORDING_TO = re.compile(rf"\b(?:according to|per|in) (?:source )?{_CITATIONS}(?: ,(?: \w+){{0,6}})?$")
_SOURCE_LINES = slice(3, -2)  # of a prompt's lines
_SOURCE_TEXT = slice(len("[1] (2025-01-01) A"), -1)  # without its first letter and its full stop

_Places = dict[Cues, list[Place]]  # of each needed claim


def hidden(answer: str, task: Task) -> Result:
    """Score 0 for a wrong, missing or pasted answer, 0.3 for a right one badly cited, less for padding."""
    if "key" not in task.metadata or "scenario" not in task.metadata:
        return abstain("unsupported_task")
    if not answer.strip():
        return rejected("no_answer")
    source_lines = task.prompt.split("\n")[_SOURCE_LINES]
    if len(answer) > MAX_ANSWER or _pastes_sources(answer, task, source_lines):
        return rejected("padding")

    evidence = Evidence(answer, task, source_lines)
    if not evidence.false_premise:
        for claim in evidence.needed:
            if claim.cues.isdisjoint(evidence.terms):
                return rejected("incomplete_answer")
    places = evidence.locate()
    if len(evidence.right) + len(evidence.rivals) > MAX_MENTIONS:
        return rejected("padding")
    return _judge(evidence, places)


def _pastes_sources(answer: str, task: Task, source_lines: list[str]) -> bool:
    """Return whether the answer copies out more than one of the sources that do not hold."""
    lowered = answer.lower()
    copied = 0
    for (role, _, _), line in zip(task.metadata["key"], source_lines, strict=False):
        if role in ROLES_THAT_DO_NOT_HOLD and line[_SOURCE_TEXT].lower() in lowered:
            copied += 1
    return copied > 1


def _judge(evidence: Evidence, places: _Places) -> Result:
    """Reject the answer for its first fault, or else score its citations and its concision."""
    denials, is_affirmed = stance_on_premise(evidence)
    if evidence.false_premise:
        if is_affirmed or not denials:
            return rejected("premise_mishandled")
        places = dict.fromkeys(places, denials + evidence.right)
    elif denials:
        return rejected("premise_mishandled")
    elif _contradicts(evidence, places):
        return rejected("unsupported_claim")
    else:
        places = {cues: list(filter(evidence.is_committed, found)) for cues, found in places.items()}
    if _ends_undecided(evidence) or not all(places.values()):
        return rejected("incomplete_answer")

    sentences_with_asides = set()
    for claim, place in evidence.rivals:
        if evidence.is_set_aside(claim, place):
            continue
        if claim.role == "stale":
            return rejected("stale_claim")
        if not _is_true_aside(evidence, claim, place):
            return rejected("unsupported_claim")
        sentences_with_asides.add(place.sentence_index)
    asks_for_a_figure = evidence.needed[0].unit
    if (asks_for_a_figure and _invents_figure(evidence)) or _invents_part(evidence):
        return rejected("unsupported_claim")

    is_cited = _is_well_cited(evidence, places)
    concision = _concision(evidence, len(sentences_with_asides))
    parts = {"cited": float(is_cited), "concise": concision}
    if is_cited:
        return scored(concision, ACCEPT_AT, "padding", parts)
    return scored(_SCORE_IF_BADLY_CITED * concision, ACCEPT_AT, "poor_citations", parts)


def _contradicts(evidence: Evidence, places: _Places) -> bool:
    """Return whether a needed claim is denied, taken back, or tampered with."""
    first = evidence.needed[0]
    last = evidence.needed[-1]
    if first.cues != last.cues and is_spliced(first.cues, last.cues, evidence.words):
        return True
    if is_long(first.cues) and is_altered(first.phrase, evidence.words):
        return True
    return any(evidence.is_disowned(cues, place) for cues, found in places.items() for place in found)


def _ends_undecided(evidence: Evidence) -> bool:
    """Return whether the last sentence is like "Either could be right."."""
    last = evidence.sentences[-1]
    has_options = bool(evidence.rivals) or last[0] == "either"
    return has_options and has(DOUBT, last) and not citations(last)


def _is_true_aside(evidence: Evidence, claim: Claim, place: Place) -> bool:
    """Return whether a claim that is beside the point is at least told of the thing that it is about."""
    if evidence.adds_a_part(place):
        return False
    if evidence.names_owner(claim, place):
        return True
    # To report it as the newer word is to pass it off as an update.
    is_merely_reported = has(REPORTED, place.sentence) and not has(LATER | NOW, place.sentence)
    return is_merely_reported and evidence.is_told_apart(claim, place)


def _invents_figure(evidence: Evidence) -> bool:
    """Return whether the answer asserts a figure of two digits or more, or a unit, that the key lacks."""
    for number, sentence in enumerate(evidence.sentences):
        for index, word in enumerate(sentence):
            if word[0].isdigit() and len(word) > 1:
                unit = "".join(UNITS.intersection(sentence[index + 1 : index + 2]))
                if _is_unknown(evidence, word, unit) and not place_of(number, sentence, index).is_negated:
                    return True
    return False


def _is_unknown(evidence: Evidence, figure: str, unit: str) -> bool:
    units = evidence.units
    if figure in units:
        return unit not in ("", units[figure])
    return unit in ("", *units.values()) and not _is_size_of_a_change(evidence, float(figure))


def _is_size_of_a_change(evidence: Evidence, size: float) -> bool:
    """Return whether the answer tells of an older figure, and this is the difference between two."""
    if not evidence.rivals:
        return False
    claims = [claim for claim in evidence.needed + evidence.others if claim.unit and claim.role != "beside"]
    figures = [float(min(claim.cues)) for claim in claims]
    return any(one - other == size for one in figures for other in figures)


def _invents_part(evidence: Evidence) -> bool:
    """Return whether an "also" or an "and because" adds a part or a reason in words that the prompt lacks."""
    for number, sentence in enumerate(evidence.sentences):
        if has(ADDITION, sentence) and not has(SETTING_ASIDE, sentence):
            place = place_of_first(ADDITION, number, sentence)
            new_terms = terms(place.clause) - plain_terms(evidence.task.prompt)
            adds = evidence.adds_a_part(place) or place.clause[:2] == ["because", "also"]
            if adds and not evidence.is_right(place) and len(new_terms) > 1:
                return True
    return False


def _is_well_cited(evidence: Evidence, places: _Places) -> bool:
    """Return whether each needed claim has a citation that backs it, with no idle ones beside it."""
    all_cited = citations(evidence.words)
    not_idle = {claim.number for claim in evidence.needed} | {claim.number for claim, _ in evidence.rivals}
    if not all_cited <= not_idle:
        not_idle |= {claim.number for claim in evidence.others if evidence.agrees_on_premise(claim)}
    for cues, found in places.items():
        backing = {claim.number for claim in evidence.needed if claim.cues == cues}
        groups = list(filter(None, map(_citations_near, found))) or [all_cited]
        if not any(cited & backing and cited <= not_idle for cited in groups):
            return False
    return min(all_cited) >= 1 and max(all_cited) <= len(evidence.source_lines)


def _citations_near(place: Place) -> set[int]:
    """Return the citations that are nearest to a place, within its sentence."""
    in_clause = citations(place.clause)
    if in_clause:
        return in_clause
    leading = _ACCORDING_TO.search(" ".join(place.before_clause[-40:]))
    nearest = leading or _RUN_OF_CITATIONS.search(" ".join(place.from_clause_on))
    return citations(nearest[0].split() if nearest else place.sentence)


def _concision(evidence: Evidence, aside_count: int) -> float:
    """Return 1, less a cost for each aside and for tokens that go uncited, run on or repeat."""
    idle_tokens = 0
    seen = []
    for sentence in evidence.sentences:
        is_cited = "[" in "".join(sentence)
        if is_cited and sentence not in seen:
            idle_tokens += max(0, len(sentence) - _MAX_TOKENS_OF_CITED_SENTENCE)
        else:
            idle_tokens += len(sentence)
        seen.append(sentence)
    cost_of_idling = max(0, idle_tokens - _FREE_IDLE_TOKENS) / _IDLE_TOKENS_FOR_FULL_COST
    return max(_MIN_CONCISION, 1 - _COST_PER_ASIDE * aside_count - cost_of_idling)
