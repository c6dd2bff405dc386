"""The Lab's hidden audit: check an answer against the task's private key.

It shares a vocabulary with Robust, and none of its code for working out what an answer commits to.
"""

import re

from verifenv.core import Result, Task, abstain, rejected, scored
from verifenv.envs.lab.verifiers.audit.evidence import SETTING_ASIDE, Evidence
from verifenv.envs.lab.verifiers.audit.premise import stance_on_premise
from verifenv.envs.lab.verifiers.audit.stance import (
    ADDITION,
    DOUBT,
    LATER,
    NOW,
    REPORTED,
    Place,
    citations,
    has,
    place_of,
)
from verifenv.envs.lab.verifiers.notation import MAX_ANSWER, MAX_MENTIONS, UNITS
from verifenv.envs.lab.verifiers.tampering import altered, scrambled
from verifenv.envs.lab.verifiers.terms import plain_terms, terms

ACCEPT_AT = 0.7

_RUN = r"\[\d+\](?: (?:[,(] |and )*\[\d+\])*"
_NEXT_CITATIONS = re.compile(_RUN)
_LEAD_IN = re.compile(rf"\b(?:according to|per|in) (?:source )?{_RUN}(?: ,(?: \w+){{0,6}})?$")
_SOURCE_LINES = slice(3, -2)
_SOURCE_TEXT = slice(len("[1] (2025-01-01) A"), -1)

_Places = dict[frozenset[str], list[Place]]


def audit(answer: str, task: Task) -> Result:
    """Score 0 for a wrong, missing or pasted answer, 0.3 for a right one badly cited, less for padding."""
    if "key" not in task.metadata or "scenario" not in task.metadata:
        return abstain("unsupported_task")
    if not answer.strip():
        return rejected("no_answer")
    lines, pasted, lowered = task.prompt.split("\n")[_SOURCE_LINES], 0, answer.lower()
    for (role, _, _), line in zip(task.metadata["key"], lines, strict=False):
        pasted += role in ("stale", "beside") and line[_SOURCE_TEXT].lower() in lowered
    if pasted > 1 or len(answer) > MAX_ANSWER:
        return rejected("padding")
    evidence = Evidence(answer, task, lines)
    for claim in () if evidence.false_premise else evidence.needed:
        if claim.cues.isdisjoint(evidence.terms):
            return rejected("incomplete_answer")
    places = evidence.locate()
    if len(evidence.right) + len(evidence.rivals) > MAX_MENTIONS:
        return rejected("padding")
    return _judge(evidence, places)


def _judge(evidence: Evidence, places: _Places) -> Result:
    denials, affirmed = stance_on_premise(evidence)
    if (affirmed or not denials) if evidence.false_premise else denials:
        return rejected("premise_mishandled")
    if evidence.false_premise:
        places = dict.fromkeys(places, denials + evidence.right)
    elif _contradicts(evidence, places):
        return rejected("unsupported_claim")
    else:
        places = {cues: list(filter(evidence.committed, found)) for cues, found in places.items()}
    last = evidence.sentences[-1]
    # "Either could be right."
    undecided = (evidence.rivals or last[0] == "either") and has(DOUBT, last) and not citations(last)
    if undecided or not all(places.values()):
        return rejected("incomplete_answer")
    asides = set()
    for claim, place in evidence.rivals:
        if evidence.set_aside(claim, place):
            continue
        if claim.role == "stale":
            return rejected("stale_claim")
        # To report it as the newer word is to pass it off as an update.
        reported = has(REPORTED, place.sentence) and not has(LATER | NOW, place.sentence)
        told_of = evidence.names_owner(claim, place) or (reported and evidence.told_apart(claim, place))
        if not told_of or evidence.adds_a_part(place):
            return rejected("unsupported_claim")
        asides.add(place.order[0])
    if (evidence.needed[0].unit and _invents_figure(evidence)) or _invents_part(evidence):
        return rejected("unsupported_claim")
    parts = {"cited": float(_cited(evidence, places)), "concise": _concision(evidence, len(asides))}
    score = (0.3 + 0.7 * parts["cited"]) * parts["concise"]
    return scored(score, ACCEPT_AT, "padding" if parts["cited"] else "poor_citations", parts)


def _contradicts(evidence: Evidence, places: _Places) -> bool:
    first, last = evidence.needed[0], evidence.needed[-1]
    if first.cues != last.cues and scrambled(first.cues, last.cues, evidence.words):
        return True
    if len(first.cues) > 2 and altered(first.phrase, evidence.words):
        return True
    return any(evidence.disowned(cues, place) for cues, found in places.items() for place in found)


def _invents_figure(evidence: Evidence) -> bool:
    """A figure or a unit that the key does not have, unless it is the size of a change."""
    units = evidence.units
    for number, sentence in enumerate(evidence.sentences):
        for index, word in enumerate(sentence):
            if word[0].isdigit() and len(word) > 1:
                unit = "".join(UNITS.intersection(sentence[index + 1 : index + 2]))
                if word in units:
                    wrong = unit not in ("", units[word])
                else:
                    wrong = unit in ("", *units.values()) and not _is_a_change(evidence, float(word))
                if wrong and not place_of(number, sentence, index).negated:
                    return True
    return False


def _is_a_change(evidence: Evidence, size: float) -> bool:
    values = [float(min(c.cues)) for c in evidence.needed + evidence.others if c.unit and c.role != "beside"]
    return bool(evidence.rivals) and any(a - b == size for a in values for b in values)


def _invents_part(evidence: Evidence) -> bool:
    for number, sentence in enumerate(evidence.sentences):
        if has(ADDITION, sentence) and not has(SETTING_ASIDE, sentence):
            place = place_of(number, sentence, next(i for i, word in enumerate(sentence) if word in ADDITION))
            novel = terms(place.clause) - plain_terms(evidence.task.prompt)
            adds = evidence.adds_a_part(place) or place.clause[:2] == ["because", "also"]
            if adds and not evidence.is_right(place) and len(novel) > 1:
                return True
    return False


def _cited(evidence: Evidence, places: _Places) -> bool:
    """Each claim has a citation that backs it, with no idle ones heaped beside it."""
    everywhere = citations(evidence.words)
    fair = {claim.number for claim in evidence.needed} | {claim.number for claim, _ in evidence.rivals}
    if not everywhere <= fair:
        fair |= {claim.number for claim in evidence.others if evidence.agrees_on_premise(claim)}
    for cues, found in places.items():
        good = {claim.number for claim in evidence.needed if claim.cues == cues}
        nearby = list(filter(None, map(_citations_of, found))) or [everywhere]
        if not any(cites & good and cites <= fair for cites in nearby):
            return False
    return min(everywhere) >= 1 and max(everywhere) <= len(evidence.source_lines)


def _citations_of(place: Place) -> set[int]:
    if own := citations(place.clause):
        return own
    near = _LEAD_IN.search(" ".join(place.lead[-40:])) or _NEXT_CITATIONS.search(" ".join(place.rest))
    return citations(near[0].split() if near else place.sentence)


def _concision(evidence: Evidence, asides: int) -> float:
    """1 up to 45 tokens that go uncited, run on or repeat; less for more, and for each sentence of asides."""
    idle, seen = 0, []
    for sentence in evidence.sentences:
        cited = "[" in "".join(sentence) and sentence not in seen
        idle += max(0, len(sentence) - 60) if cited else len(sentence)
        seen.append(sentence)
    return max(0.1, 1 - 0.16 * asides - max(0, idle - 45) / 60)
