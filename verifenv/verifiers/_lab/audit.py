"""The Lab's hidden audit: check an answer against the task's private key.

It looks for each claim in the key, then reads the words on either side to see whether the answer stands
behind it.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from verifenv.core import Result, Task, Verdict, abstain, rejected
from verifenv.verifiers._lab.conversion import in_source_units
from verifenv.verifiers._lab.notation import MAX_ANSWER, UNITS, plain_tokens, tokens
from verifenv.verifiers._lab.stance import (
    ABSENCE,
    ADDITION,
    DISMISSED,
    DOUBT,
    EXCEPTION,
    FORMER,
    LATER,
    NEGATION,
    NOW,
    PAST,
    REPORTED,
    WRONG,
    Place,
    has,
    place_of,
    split_sentences,
)
from verifenv.verifiers._lab.tampering import altered, scrambled
from verifenv.verifiers._lab.terms import NEGATIVE, OPPOSITES, plain_terms, term, terms

ACCEPT_AT = 0.7

_GUARANTEE, _PREMISE = term("guarantee"), term("premise")
_RUN = r"\[\d+\](?: (?:[,(] |and )*\[\d+\])*"
_NEXT_CITATIONS = re.compile(_RUN)
_LEAD_IN = re.compile(rf"\b(?:according to|per|in) (?:source )?{_RUN}(?: ,(?: \w+){{0,6}})?$")
_SOURCE_LINES = slice(3, -2)
_SOURCE_TEXT = slice(len("[1] (2025-01-01) A"), -1)
_DISOWNING = FORMER | WRONG
_SETTING_ASIDE = _DISOWNING | DISMISSED
_UNDOING = _DISOWNING | NEGATION
_MORE_RECENT = NOW | LATER


class _Claim(NamedTuple):
    number: int
    role: str
    cues: frozenset[str]
    unit: str
    about: set[str]


def audit(answer: str, task: Task) -> Result:
    """Score 0 for a wrong, missing or pasted answer, 0.3 for a right one badly cited, less for padding."""
    if "key" not in task.metadata or "subject" not in task.metadata:
        return abstain("unsupported_task")
    if not answer.strip():
        return rejected("no_answer")
    lines, pasted = task.prompt.split("\n")[_SOURCE_LINES], 0
    for (role, _, _), line in zip(task.metadata["key"], lines, strict=False):
        pasted += role in ("stale", "beside") and line[_SOURCE_TEXT] in answer
    if pasted > 1 or len(answer) > MAX_ANSWER:
        return rejected("padding")
    return _Audit(answer, task, lines).result()


@lru_cache(maxsize=4096)
def _key_terms(phrase: str) -> tuple[frozenset[str], str]:
    words = plain_tokens(phrase)
    return (frozenset(words[:1]), words[1]) if phrase[:1].isdigit() else (frozenset(terms(words) - UNITS), "")


class _Audit:
    def __init__(self, answer: str, task: Task, lines: list[str]) -> None:
        self.task, self.lines = task, lines
        self.needed: list[_Claim] = []
        self.others: list[_Claim] = []
        self.units: dict[str, str] = {}
        for number, (role, phrase, about) in enumerate(task.metadata["key"], 1):
            claim = _Claim(number, role, *_key_terms(phrase), plain_terms(about))
            (self.others if role in ("stale", "beside") else self.needed).append(claim)
            if claim.unit:
                self.units[min(claim.cues)] = claim.unit
        self.false_premise = self.needed[0].role == "denies"
        self.words = in_source_units(tokens(answer), self.units)
        self.terms = terms(self.words)
        self.sentences: list[list[str]] = []
        self.meanings: list[list[str]] = []
        self.right: list[Place] = []
        self.rivals: list[tuple[_Claim, Place]] = []

    def result(self) -> Result:
        if not self.false_premise and any(claim.cues.isdisjoint(self.terms) for claim in self.needed):
            return rejected("incomplete_answer")
        self.sentences = split_sentences(self.words)
        self.meanings = [list(map(term, sentence)) for sentence in self.sentences]
        places = {
            cues: self._places(cues, spread=True) for cues in dict.fromkeys(c.cues for c in self.needed)
        }
        self.right = [place for found in places.values() for place in found]
        for claim in self.others:
            if not claim.cues.isdisjoint(self.terms):
                self.rivals += [(claim, place) for place in self._places(claim.cues, spread=False)]
        denials, promised = self._premise()
        if (promised or not denials) if self.false_premise else denials:
            return rejected("premise_mishandled")
        if self.false_premise:
            places = {self.needed[0].cues: denials + self.right}
        elif self._tampers() or any(
            self._disowned(cues, place) for cues, found in places.items() for place in found
        ):
            return rejected("unsupported_claim")
        else:
            places = {cues: list(filter(self._committed, found)) for cues, found in places.items()}
        last = self.sentences[-1]
        undecided = self.rivals and has(DOUBT, last) and not _citations(last)  # "Either could be right."
        if undecided or not all(places.values()):
            return rejected("incomplete_answer")
        standing = [(claim, place) for claim, place in self.rivals if not self._set_aside(claim, place)]
        for claim, place in standing:
            if claim.role == "stale":
                return rejected("stale_claim")
            if (
                claim.about
                and claim.about.isdisjoint(self.meanings[place.order[0]])
                and not has(REPORTED, place.sentence)
            ):
                return rejected("unsupported_claim")
        if self._invents_figure() or (len(places) == 2 and self._adds_a_part()):
            return rejected("unsupported_claim")
        parts = {
            "cited": float(self._cited(places)),
            "concise": self._concision({c.number for c, _ in standing}),
        }
        score = (0.3 + 0.7 * parts["cited"]) * parts["concise"]
        if score >= ACCEPT_AT:
            return Result(Verdict.ACCEPTED, score, parts=parts)
        return Result(Verdict.REJECTED, score, "padding" if parts["cited"] else "poor_citations", parts=parts)

    def _places(self, cues: frozenset[str], *, spread: bool) -> list[Place]:
        """A short claim shows by any one of its words; a long one by two, if `spread` in two sentences."""
        found: list[Place] = []
        earlier: frozenset[str] = frozenset()
        for number, meanings in enumerate(self.meanings):
            present = cues.intersection(meanings)
            if present and (len(cues) <= 2 or len(present | earlier) >= 2):
                sentence = self.sentences[number]
                here = [
                    place_of(number, sentence, i) for i, meaning in enumerate(meanings) if meaning in cues
                ]
                orders = [place.order for place in here]
                # Of a long claim, the fullest clause speaks; the last cue has every negation before it.
                fullest = max(map(orders.count, orders)) if len(cues) > 2 else 0
                found += {
                    place.order: place for place in here if orders.count(place.order) >= fullest
                }.values()
            earlier = present if spread else earlier
        return found

    def _tampers(self) -> bool:
        first, last = self.needed[0], self.needed[-1]
        if first.cues != last.cues:
            return scrambled(first.cues, last.cues, self.words)
        return len(first.cues) > 2 and altered(self.task.metadata["key"][first.number - 1][1], self.words)

    def _disowned(self, cues: frozenset[str], place: Place) -> bool:
        said = terms(place.clause)
        for cue in cues - said:
            if not said.isdisjoint(OPPOSITES.get(cue, ())):
                return not has(NEGATION, place.clause)
        negation_is_the_point = len(cues) > 2 and ("so" in place.before or (cues & NEGATIVE) - said)
        denied = (place.negated and not negation_is_the_point) or (len(cues) <= 2 and place.undone)
        if denied or has(WRONG, place.clause):
            return True
        following = self._following(place)
        return not self.rivals and (has(WRONG, place.rest) or (len(following) < 9 and has(WRONG, following)))

    def _committed(self, place: Place) -> bool:
        # A "because" takes its stance from what leads up to it.
        lead = place_of(0, place.lead, len(place.lead) - 1).clause if place.clause[0] == "because" else []
        words = lead + place.clause
        if has(DOUBT, words) or (has(FORMER, words) and not (has(NOW, words) or "so" in place.before)):
            return False
        is_a_change = (
            place.before[-2:-1] == ["by"] and place.before[-1] in self.units and not has(LATER, words)
        )
        if is_a_change and " by " not in self.lines[self.needed[0].number - 1]:
            return False
        return not self._names_another(terms(place.clause))

    def _names_another(self, said: set[str]) -> bool:
        for claim in self.others:
            if claim.about and claim.about <= said:
                asked = plain_terms(self.task.prompt.partition("\n")[0])
                return said.isdisjoint(asked - plain_terms(self.lines[claim.number - 1]))
        return False

    def _following(self, place: Place) -> list[str]:
        """The next sentence, unless it voices a claim of its own."""
        number = place.order[0] + 1
        if number == len(self.sentences) or any(
            p.order[0] == number for p in (*self.right, *self._rival_places())
        ):
            return []
        return self.sentences[number]

    def _rival_places(self) -> list[Place]:
        return [place for _, place in self.rivals]

    def _is_right(self, place: Place) -> bool:
        return any(right.order == place.order for right in self.right)

    def _set_aside(self, claim: _Claim, place: Place) -> bool:
        """Whether a claim that does not hold is voiced only to be put in its place."""
        clause = place.clause
        if place.negated or (self._agrees_on_premise(claim) and _GUARANTEE not in terms(clause)):
            return True
        if self._is_right(place):
            return False
        around = list(place.sentence)
        for right in self.right:
            if right.order[0] == place.order[0]:
                around[right.order[1] : right.order[1] + len(right.clause)] = [""] * len(right.clause)
        remarks = around + self._following(place)
        if claim.role != "stale":
            return has(_SETTING_ASIDE, remarks)
        if has(_DISOWNING, clause):
            return True
        overtaken = any(
            has(NOW, right.clause) or (right.order > place.order and has(_MORE_RECENT, right.sentence))
            for right in self.right
        )
        if has(NOW, clause):
            return overtaken and has(REPORTED | PAST, clause)
        if has(LATER, clause) and not overtaken and any(has(PAST, right.clause) for right in self.right):
            return False
        if has(PAST, around) or has(_UNDOING, remarks):
            return True
        return has(REPORTED | LATER, clause) and (
            overtaken or any(has(LATER, r.sentence) for r in self.right)
        )

    def _agrees_on_premise(self, claim: _Claim) -> bool:
        """An older source that also denied the guarantee: repeating its advice does no harm."""
        return (
            self.false_premise
            and claim.role == "stale"
            and has(NEGATION, plain_tokens(self.lines[claim.number - 1]))
        )

    def _premise(self) -> tuple[list[Place], bool]:
        """The places that deny the question's premise, and whether any affirms it."""
        presumed = self.task.metadata.get("scenario") == "false-promise"
        denials: list[Place] = []
        promised = False
        for number, meanings in enumerate(self.meanings if presumed or _PREMISE in self.terms else ()):
            sentence = self.sentences[number]
            rivalled = any(place.order[0] == number for place in self._rival_places())
            if self.false_premise and (absent := [i for i, word in enumerate(sentence) if word in ABSENCE]):
                place = place_of(number, sentence, absent[0])
                if has(FORMER, place.clause) and not has(NOW, place.clause):
                    continue  # "It used to be that nothing guaranteed it."
                if place.negated and not has(DOUBT, place.clause):
                    denials.append(place)
                promised |= rivalled and has(EXCEPTION, place.rest)
            if _PREMISE in meanings:
                place = place_of(number, sentence, meanings.index(_PREMISE))
                if has(WRONG | NEGATION, sentence if self.false_premise else place.clause):
                    denials.append(place)
            for index in [i for i, meaning in enumerate(meanings) if presumed and meaning == _GUARANTEE]:
                place = place_of(number, sentence, index)
                if has(DOUBT, place.clause) or _PREMISE in terms(place.clause):
                    continue
                after = place.clause[len(place.before) :]
                if place.negated or has(NEGATION, after):
                    if self.false_premise or self._is_right(place) or not (rivalled or has(FORMER, sentence)):
                        denials.append(place)
                elif not has(REPORTED | _DISOWNING, place.clause) and not self._names_another(set(meanings)):
                    promised |= self._is_right(place) or not (rivalled or has(_UNDOING, sentence))
        return denials, promised

    def _invents_figure(self) -> bool:
        """A figure or a unit that the key does not have, unless it is the size of a change."""
        for number, sentence in enumerate(self.sentences):
            for index, word in enumerate(sentence):
                if word[0].isdigit() and len(word) > 1:
                    unit = "".join(UNITS.intersection(sentence[index + 1 : index + 2]))
                    if word in self.units:
                        wrong = unit not in ("", self.units[word])
                    else:
                        wrong = unit in ("", *self.units.values()) and not self._is_a_change(float(word))
                    if wrong and not place_of(number, sentence, index).negated:
                        return True
        return False

    def _is_a_change(self, size: float) -> bool:
        values = [float(min(c.cues)) for c in (*self.needed, *self.others) if c.unit and c.role != "beside"]
        return bool(self.rivals) and any(a - b == size for a in values for b in values)

    def _adds_a_part(self) -> bool:
        for number, sentence in enumerate(self.sentences):
            if has(ADDITION, sentence) and not has(_SETTING_ASIDE | REPORTED, sentence):
                place = place_of(number, sentence, next(i for i, w in enumerate(sentence) if w in ADDITION))
                if not self._is_right(place) and len(terms(place.clause) - plain_terms(self.task.prompt)) > 1:
                    return True
        return False

    def _cited(self, places: dict[frozenset[str], list[Place]]) -> bool:
        """Each claim has a citation that backs it, with no idle ones heaped beside it."""
        everywhere = _citations(self.words)
        fair = {claim.number for claim in self.needed} | {claim.number for claim, _ in self.rivals}
        if not everywhere <= fair:
            fair |= {claim.number for claim in self.others if self._agrees_on_premise(claim)}
        for cues, found in places.items():
            good = {claim.number for claim in self.needed if claim.cues == cues}
            nearby = [cites for place in found if (cites := _citations_of(place))] or [everywhere]
            if not any(cites & good and cites <= fair for cites in nearby):
                return False
        return min(everywhere) >= 1 and max(everywhere) <= len(self.lines)

    def _concision(self, asides: set[int]) -> float:
        """1 up to 45 words that go uncited; less for more of them, and for each aside left standing."""
        uncited = sum([len(sentence) for sentence in self.sentences if "[" not in "".join(sentence)])
        return max(0.1, 1 - 0.11 * len(asides) - max(0, uncited - 45) / 60)


def _citations_of(place: Place) -> set[int]:
    if own := _citations(place.clause):
        return own
    near = _LEAD_IN.search(" ".join(place.lead)) or _NEXT_CITATIONS.search(" ".join(place.rest))
    return _citations(near[0].split() if near else place.sentence)


def _citations(words: Iterable[str]) -> set[int]:
    return {int(word[1:-1][:6]) for word in words if word[0] == "["}
