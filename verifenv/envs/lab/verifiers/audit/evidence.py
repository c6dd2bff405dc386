"""Where an answer voices each claim in the key, and whether it stands behind it there."""

from functools import lru_cache
from typing import NamedTuple

from verifenv.core import Task
from verifenv.envs.lab.verifiers.audit.stance import (
    ADDITION,
    DISMISSED,
    DOUBT,
    FORMER,
    LATER,
    NEGATION,
    NOW,
    PAST,
    REPORTED,
    TURNS,
    WRONG,
    Place,
    citations,
    has,
    place_of,
    split_sentences,
)
from verifenv.envs.lab.verifiers.conversion import in_source_units
from verifenv.envs.lab.verifiers.notation import UNITS, plain_tokens, tokens
from verifenv.envs.lab.verifiers.terms import NEGATIVE, OPPOSITES, plain_terms, term, terms

GUARANTEE = term("guarantee")
DISOWNING = FORMER | WRONG
SETTING_ASIDE = DISOWNING | DISMISSED
UNDOING = DISOWNING | NEGATION
_FRAMES = (FORMER, PAST, NOW, LATER, WRONG, DOUBT, DISMISSED, REPORTED, NEGATION)


class Claim(NamedTuple):
    number: int
    role: str
    phrase: str
    cues: frozenset[str]
    unit: str
    about: frozenset[str]


@lru_cache(maxsize=4096)
def _key_terms(phrase: str) -> tuple[frozenset[str], str]:
    words = plain_tokens(phrase)
    return (frozenset(words[:1]), words[1]) if phrase[:1].isdigit() else (frozenset(terms(words) - UNITS), "")


def _explained(place: Place) -> list[str]:
    """The clause before a "since", whose subject the reason has: "Eskora does so, since ..."."""
    lead = place.lead + place.clause[:1]
    start = max((index for index, word in enumerate(lead) if word in ("because", "since")), default=0)
    if not start or has(TURNS, lead[start:]):
        return []
    return place_of(0, lead, max(0, start - 1 - (lead[start - 1] == ","))).clause


class Evidence:
    """An answer read against the key: `right` voices the claims that are needed, `rivals` the others."""

    def __init__(self, answer: str, task: Task, source_lines: list[str]) -> None:
        self.task, self.source_lines = task, source_lines
        self.needed: list[Claim] = []
        self.others: list[Claim] = []
        self.units: dict[str, str] = {}
        for number, (role, phrase, about) in enumerate(task.metadata["key"], 1):
            cues, unit = _key_terms(phrase)
            claim = Claim(number, role, phrase, cues, unit, _key_terms(about)[0])
            (self.others if role in ("stale", "beside") else self.needed).append(claim)
            if unit:
                self.units[min(cues)] = unit
        self.false_premise = self.needed[0].role == "denies"
        self.words = in_source_units(tokens(answer), self.units)
        self.terms = terms(self.words)
        self.sentences: list[list[str]] = []
        self.meanings: list[list[str]] = []
        self.right: list[Place] = []
        self.rivals: list[tuple[Claim, Place]] = []

    def locate(self) -> dict[frozenset[str], list[Place]]:
        """Find every claim, and return the places of each needed one."""
        self.sentences = split_sentences(self.words)
        self.meanings = [list(map(term, sentence)) for sentence in self.sentences]
        places: dict[frozenset[str], list[Place]] = {}
        for claim in self.needed:
            if claim.cues not in places:
                places[claim.cues] = self._places(claim.cues, len(claim.cues) > 2, spread=True)
                self.right += places[claim.cues]
        for claim in self.others:
            if not claim.cues.isdisjoint(self.terms):
                found = self._places(claim.cues - self.needed[0].cues, len(claim.cues) > 2, spread=False)
                self.rivals += [(claim, place) for place in found]
        return places

    def _places(self, cues: frozenset[str], long: bool, *, spread: bool) -> list[Place]:
        """A short claim shows by any one of its words; a long one by two, if `spread` in two sentences."""
        found: list[Place] = []
        earlier: frozenset[str] = frozenset()
        for number, meanings in enumerate(self.meanings):
            present = cues.intersection(meanings)
            if present and (not long or len(present | earlier) >= 2):
                sentence = self.sentences[number]
                here = [place_of(number, sentence, i) for i, word in enumerate(meanings) if word in cues]
                if len(here) > 1:
                    # Of a long claim, the fullest clause speaks; the last cue has every negation before it.
                    orders = [place.order for place in here]
                    fullest = max(map(orders.count, orders)) if long else 0
                    here = list({p.order: p for p in here if orders.count(p.order) >= fullest}.values())
                found += here
            earlier = present if spread else earlier
        return found

    def is_right(self, place: Place) -> bool:
        return any(right.order == place.order for right in self.right)

    def disowned(self, cues: frozenset[str], place: Place) -> bool:
        """Whether a needed claim is denied, by a negation or an opposite word, or taken back."""
        said = terms(place.clause)
        for cue in cues - said:
            if not said.isdisjoint(OPPOSITES.get(cue, ())):
                return not has(NEGATION, place.clause)
        negation_is_the_point = len(cues) > 2 and ("so" in place.before or (cues & NEGATIVE) - said)
        if (place.negated and not negation_is_the_point) or (len(cues) <= 2 and place.undone):
            return True
        if self.rivals:  # "that is wrong" may be about one of them, but not from another sentence
            alone = all(rival.order[0] != place.order[0] for _, rival in self.rivals)
            retracted = " is wrong not" in " ".join(place.rest) and not has(FORMER, place.rest)
            return has(WRONG, place.clause) or (
                alone and retracted and not citations(place.rest[len(place.clause) :])
            )
        following = self._following(place)
        return has(WRONG, place.rest) or (has(WRONG, following) and not citations(following))

    def committed(self, place: Place) -> bool:
        """Whether a needed claim is given as the answer, about the thing asked."""
        # A "because" takes its stance from what leads up to it.
        lead = place_of(0, place.lead, len(place.lead) - 1).clause if place.clause[0] == "because" else []
        words = lead + place.clause
        if has(DOUBT, words) or (has(FORMER, words) and not (has(NOW, words) or "so" in place.before)):
            return False
        is_a_change = place.before[-2:-1] == ["by"] and place.before[-1] in self.units
        if is_a_change and not has(LATER, words) and " by " not in self._line(self.needed[0]):
            return False
        return not self.names_another(terms(place.clause + _explained(place)))

    def names_another(self, said: set[str]) -> bool:
        for claim in self.others:
            if claim.about and claim.about <= said:
                asked = plain_terms(self.task.prompt.partition("\n")[0])
                return said.isdisjoint(asked - plain_terms(self._line(claim)))
        return False

    def set_aside(self, claim: Claim, place: Place) -> bool:
        """Whether a claim that does not hold is voiced only to be put in its place."""
        if place.negated or (self.agrees_on_premise(claim) and GUARANTEE not in terms(place.clause)):
            return True
        if self.is_right(place) or self.adds_a_part(place):
            return False
        around = list(place.sentence)
        for right in self.right:
            if right.order[0] == place.order[0]:
                around[right.order[1] : right.order[1] + len(right.clause)] = [""] * len(right.clause)
        remarks = around + self._following(place)
        aside = (
            self._is_history(place, around, remarks) if claim.role == "stale" else has(SETTING_ASIDE, remarks)
        )
        an_update = has(NOW, place.clause) and claim.role != "stale" and not self.names_owner(claim, place)
        return aside and not an_update and self.told_apart(claim, place)

    def names_owner(self, claim: Claim, place: Place) -> bool:
        return not claim.about.isdisjoint(self.meanings[place.order[0]])

    def adds_a_part(self, place: Place) -> bool:
        """Whether the clause offers a third part where there are two, with no "but" to follow."""
        two_parts = self.needed[0].cues != self.needed[-1].cues
        added = two_parts and has(ADDITION, place.clause) and not has(FORMER | PAST | REPORTED, place.clause)
        return added and not has(TURNS, place.rest[1:])

    def _is_history(self, place: Place, around: list[str], remarks: list[str]) -> bool:
        clause = place.clause
        if has(DISOWNING, clause):
            return True
        overtaken = any(
            has(NOW, right.clause) or (right.order > place.order and has(NOW | LATER, right.sentence))
            for right in self.right
        )
        if has(NOW, clause):
            return overtaken and has(REPORTED | PAST, place.lead[-6:] * (clause[0] == "now") + clause)
        if has(LATER, clause) and not overtaken and any(has(PAST, right.clause) for right in self.right):
            return False
        # "A pass guarantees it. Nothing guarantees it." is a contradiction, not a correction.
        flat = (
            self.false_premise
            and GUARANTEE in terms(clause)
            and not any(has(kind, clause) for kind in _FRAMES)
        )
        if has(PAST, around) or has(DISOWNING if flat else UNDOING, remarks):
            return True
        newer = overtaken or any(has(LATER, right.sentence) for right in self.right)
        return newer and has(REPORTED | LATER, clause)

    def told_apart(self, claim: Claim, place: Place) -> bool:
        """Saying the same of every value singles none out, whatever is said."""
        if not self.right or self.names_owner(claim, place):
            return True
        for right in self.right:
            together = right.order[0] == place.order[0] and right.stretch == place.stretch
            if self._framing(right, together) != self._framing(place, together):
                return True
        return has(LATER, place.sentence) and any(
            r.order > place.order and has(LATER, r.clause) for r in self.right
        )

    def _framing(self, place: Place, narrow: bool) -> list[bool]:
        framing = [has(kind, place.clause if narrow else place.stretch) for kind in _FRAMES]
        return framing if any(framing) else framing + [has(kind, self._following(place)) for kind in _FRAMES]

    def agrees_on_premise(self, claim: Claim) -> bool:
        """An older source that also denied the guarantee: repeating its advice does no harm."""
        return self.false_premise and claim.role == "stale" and has(NEGATION, plain_tokens(self._line(claim)))

    def _following(self, place: Place) -> list[str]:
        """The next sentence, unless it voices a claim of its own."""
        number = place.order[0] + 1
        if number == len(self.sentences):
            return []
        busy = any(other.order[0] == number for other in (*self.right, *(p for _, p in self.rivals)))
        return [] if busy else self.sentences[number]

    def _line(self, claim: Claim) -> str:
        return self.source_lines[claim.number - 1]
