"""Find where an answer voices each claim in the key, and whether it stands behind it there."""

from functools import lru_cache
from typing import NamedTuple

from verifenv.core import Task
from verifenv.envs.lab.verifiers.conversion import in_source_units
from verifenv.envs.lab.verifiers.hidden.stance import (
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
from verifenv.envs.lab.verifiers.notation import UNITS, plain_tokens, tokens
from verifenv.envs.lab.verifiers.terms import GUARANTEE, NEGATIVE_TERMS, OPPOSITES, plain_terms, term, terms

DISOWNING = FORMER | WRONG
SETTING_ASIDE = DISOWNING | DISMISSED
UNDOING = DISOWNING | NEGATION
ROLES_THAT_DO_NOT_HOLD = ("stale", "beside")
_FRAMES = (FORMER, PAST, NOW, LATER, WRONG, DOUBT, DISMISSED, REPORTED, NEGATION)
_MAX_CUES_OF_SHORT_CLAIM = 2

Cues = frozenset[str]


class Claim(NamedTuple):
    """A source's line in the key.

    Attributes:
        number: The source's number.
        role: "supports", "denies", "stale" or "beside".
        phrase: What the source says, in a few words.
        cues: The terms by which the claim is recognised. For a quantity, that is its figure.
        unit: The figure's unit, or "".
        about: The terms of what a source beside the point is really about.
    """

    number: int
    role: str
    phrase: str
    cues: Cues
    unit: str
    about: frozenset[str]


def is_long(cues: Cues) -> bool:
    """Return whether a claim has so many cues that one alone does not show it."""
    return len(cues) > _MAX_CUES_OF_SHORT_CLAIM


class Evidence:
    """An answer, read against the key. Call `locate` before any other method.

    Attributes:
        task: The task, with its key.
        source_lines: The prompt's line for each source.
        needed: The claims that a right answer makes.
        others: The claims that are stale or beside the point.
        units: The unit of each figure in the key.
        false_premise: Whether the right answer denies the question's premise.
        words: The answer's tokens, with quantities in the sources' units.
        terms: All the answer's terms.
        sentences: The tokens of each sentence.
        sentence_terms: The term of each of those tokens, or "".
        right: The places that voice a needed claim.
        rivals: The places that voice another claim, each with that claim.
    """

    def __init__(self, answer: str, task: Task, source_lines: list[str]) -> None:
        self.task = task
        self.source_lines = source_lines
        self.needed: list[Claim] = []
        self.others: list[Claim] = []
        self.units: dict[str, str] = {}
        for number, (role, phrase, about) in enumerate(task.metadata["key"], 1):
            cues, unit = _cues_and_unit(phrase)
            about_terms, _ = _cues_and_unit(about)
            claims = self.others if role in ROLES_THAT_DO_NOT_HOLD else self.needed
            claims.append(Claim(number, role, phrase, cues, unit, about_terms))
            if unit:
                self.units[min(cues)] = unit
        self.false_premise = self.needed[0].role == "denies"
        self.words = in_source_units(tokens(answer), self.units)
        self.terms = terms(self.words)
        self.sentences: list[list[str]] = []
        self.sentence_terms: list[list[str]] = []
        self.right: list[Place] = []
        self.rivals: list[tuple[Claim, Place]] = []

    def locate(self) -> dict[Cues, list[Place]]:
        """Split the answer, fill in `right` and `rivals`, and return the places of each needed claim."""
        self.sentences = split_sentences(self.words)
        self.sentence_terms = [list(map(term, sentence)) for sentence in self.sentences]
        places: dict[Cues, list[Place]] = {}
        for claim in self.needed:
            if claim.cues not in places:
                places[claim.cues] = self._find(claim.cues, is_long(claim.cues), may_be_spread=True)
                self.right += places[claim.cues]
        for claim in self.others:
            if not claim.cues.isdisjoint(self.terms):
                own_cues = claim.cues - self.needed[0].cues
                found = self._find(own_cues, is_long(claim.cues), may_be_spread=False)
                self.rivals += [(claim, place) for place in found]
        return places

    def _find(self, cues: Cues, needs_two: bool, *, may_be_spread: bool) -> list[Place]:
        """Return the places of one cue, or of two, which if `may_be_spread` may be in adjacent sentences."""
        found: list[Place] = []
        in_last_sentence: Cues = frozenset()
        for number, meanings in enumerate(self.sentence_terms):
            present = cues.intersection(meanings)
            if present and (not needs_two or len(present | in_last_sentence) >= 2):
                sentence = self.sentences[number]
                here = [place_of(number, sentence, i) for i, word in enumerate(meanings) if word in cues]
                found += _one_for_each_clause(here, only_fullest=needs_two) if len(here) > 1 else here
            if may_be_spread:
                in_last_sentence = present
        return found

    def is_right(self, place: Place) -> bool:
        """Return whether the place's clause voices a needed claim."""
        return any(right.position == place.position for right in self.right)

    def is_disowned(self, cues: Cues, place: Place) -> bool:
        """Return whether a needed claim is denied, by a negation or an opposite word, or taken back."""
        said = terms(place.clause)
        for cue in cues - said:
            if not said.isdisjoint(OPPOSITES.get(cue, ())):
                return not has(NEGATION, place.clause)
        if is_long(cues):
            negation_is_the_point = "so" in place.up_to_word or (cues & NEGATIVE_TERMS) - said
            is_denied = place.is_negated and not negation_is_the_point
        else:
            is_denied = place.is_negated or place.has_negated_verb
        return is_denied or self._is_taken_back(place)

    def _is_taken_back(self, place: Place) -> bool:
        rest = place.from_clause_on
        if not self.rivals:
            afterthought = self._afterthought(place)
            return has(WRONG, rest) or (has(WRONG, afterthought) and not citations(afterthought))
        if has(WRONG, place.clause):
            return True
        # "That is not true" may be about a rival, but not about one in another sentence.
        if any(rival.sentence_index == place.sentence_index for _, rival in self.rivals):
            return False
        says_not_true = " is wrong not" in " ".join(rest) and not has(FORMER, rest)
        return says_not_true and not citations(rest[len(place.clause) :])

    def is_committed(self, place: Place) -> bool:
        """Return whether a needed claim is given as the answer, and about the thing that was asked."""
        words = place.clause
        if words[0] == "because":  # It takes its stance from what leads up to it.
            words = place.previous_clause + words
        if has(DOUBT, words):
            return False
        if has(FORMER, words) and not has(NOW, words) and "so" not in place.up_to_word:
            return False
        # "Raised by 20" does not say that it is 20, unless the source's own figure is a change.
        is_a_change = place.up_to_word[-2:-1] == ["by"] and place.up_to_word[-1] in self.units
        if is_a_change and not has(LATER, words) and " by " not in self._line(self.needed[0]):
            return False
        return not self.is_about_another(terms(place.clause + _explained_clause(place)))

    def is_about_another(self, said: set[str]) -> bool:
        """Return whether the terms name another organisation or matter, and not the one that was asked."""
        for claim in self.others:
            if claim.about and claim.about <= said:
                asked = plain_terms(self.task.prompt.partition("\n")[0])
                return said.isdisjoint(asked - plain_terms(self._line(claim)))
        return False

    def is_set_aside(self, claim: Claim, place: Place) -> bool:
        """Return whether a claim that does not hold is voiced only to be denied, dated or dismissed."""
        if place.is_negated or (self.agrees_on_premise(claim) and GUARANTEE not in terms(place.clause)):
            return True
        if self.is_right(place) or self.adds_a_part(place):
            return False
        sentence = self._without_right_clauses(place)
        remarks = sentence + self._afterthought(place)
        if claim.role == "stale":
            is_put_in_its_place = self._is_told_as_history(place, sentence, remarks)
        else:
            is_passed_off_as_update = has(NOW, place.clause) and not self.names_owner(claim, place)
            is_put_in_its_place = has(SETTING_ASIDE, remarks) and not is_passed_off_as_update
        return is_put_in_its_place and self.is_told_apart(claim, place)

    def _without_right_clauses(self, place: Place) -> list[str]:
        """Return the place's sentence, with "" for each word of a clause that voices a needed claim."""
        words = list(place.sentence)
        for right in self.right:
            sentence_index, start = right.position
            if sentence_index == place.sentence_index:
                words[start : start + len(right.clause)] = [""] * len(right.clause)
        return words

    def names_owner(self, claim: Claim, place: Place) -> bool:
        """Return whether the sentence names what a claim that is beside the point is really about."""
        return not claim.about.isdisjoint(self.sentence_terms[place.sentence_index])

    def adds_a_part(self, place: Place) -> bool:
        """Return whether the clause offers a third part where there are two, with no "but" to follow."""
        has_two_parts = self.needed[0].cues != self.needed[-1].cues
        if not has_two_parts or not has(ADDITION, place.clause):
            return False
        return not has(FORMER | PAST | REPORTED, place.clause) and not has(TURNS, place.from_clause_on[1:])

    def _is_told_as_history(self, place: Place, sentence: list[str], remarks: list[str]) -> bool:
        """Return whether a stale claim is told as past. `remarks` are its sentence and any afterthought."""
        clause = place.clause
        if has(DISOWNING, clause):
            return True
        is_overtaken = any(_overtakes(right, place) for right in self.right)
        if has(NOW, clause):
            # In '[4] says that it "now stands at" 20', the report comes just before the clause.
            lead = place.before_clause[-6:] if clause[0] == "now" else []
            return is_overtaken and has(REPORTED | PAST, lead + clause)
        if has(LATER, clause) and not is_overtaken and any(has(PAST, right.clause) for right in self.right):
            return False  # The two are told in the wrong order.

        # "A pass guarantees it. Nothing guarantees it." is a contradiction, not a correction.
        is_false_promise = self.false_premise and GUARANTEE in terms(clause)
        is_flat_promise = is_false_promise and not any(has(kind, clause) for kind in _FRAMES)
        if has(PAST, sentence) or has(DISOWNING if is_flat_promise else UNDOING, remarks):
            return True
        right_is_newer = is_overtaken or any(has(LATER, right.sentence) for right in self.right)
        return right_is_newer and has(REPORTED | LATER, clause)

    def is_told_apart(self, claim: Claim, place: Place) -> bool:
        """Return whether a rival is framed unlike a needed claim. To say the same of both decides nothing."""
        if not self.right or self.names_owner(claim, place):
            return True
        for right in self.right:
            together = (
                right.sentence_index == place.sentence_index and right.between_turns == place.between_turns
            )
            if self._framing(right, clause_only=together) != self._framing(place, clause_only=together):
                return True
        # In "then 5, then 20" the order tells them apart.
        if not has(LATER, place.sentence):
            return False
        return any(right.position > place.position and has(LATER, right.clause) for right in self.right)

    def _framing(self, place: Place, *, clause_only: bool) -> list[bool]:
        """Return which kinds of word stand around the place or, if none does, in the afterthought."""
        words = place.clause if clause_only else place.between_turns
        framing = [has(kind, words) for kind in _FRAMES]
        if any(framing):
            return framing
        afterthought = self._afterthought(place)
        return framing + [has(kind, afterthought) for kind in _FRAMES]

    def agrees_on_premise(self, claim: Claim) -> bool:
        """Return whether an older source denied the guarantee too, so that its advice does no harm."""
        return self.false_premise and claim.role == "stale" and has(NEGATION, plain_tokens(self._line(claim)))

    def _afterthought(self, place: Place) -> list[str]:
        """Return the next sentence, unless it voices a claim of its own."""
        next_index = place.sentence_index + 1
        if next_index == len(self.sentences):
            return []
        places = self.right + [rival for _, rival in self.rivals]
        if any(other.sentence_index == next_index for other in places):
            return []
        return self.sentences[next_index]

    def _line(self, claim: Claim) -> str:
        return self.source_lines[claim.number - 1]


@lru_cache(maxsize=4096)
def _cues_and_unit(phrase: str) -> tuple[Cues, str]:
    words = plain_tokens(phrase)
    if phrase[:1].isdigit():
        return frozenset(words[:1]), words[1]
    return frozenset(terms(words) - UNITS), ""


def _one_for_each_clause(places: list[Place], *, only_fullest: bool) -> list[Place]:
    """Return the last place in each clause, which has all of the clause's negations before it."""
    positions = [place.position for place in places]
    fewest = max(map(positions.count, positions)) if only_fullest else 0
    by_clause = {place.position: place for place in places if positions.count(place.position) >= fewest}
    return list(by_clause.values())


def _overtakes(right: Place, rival: Place) -> bool:
    """Return whether a needed claim is told as the present one, or as coming after the rival."""
    return has(NOW, right.clause) or (right.position > rival.position and has(NOW | LATER, right.sentence))


def _explained_clause(place: Place) -> list[str]:
    """Return the clause that a reason explains, as in "Eskora does so, since ...", if there is one."""
    words = place.before_clause + place.clause[:1]
    start = max((index for index, word in enumerate(words) if word in ("because", "since")), default=0)
    if not start or has(TURNS, words[start:]):
        return []
    last_word = start - 2 if words[start - 1] == "," else start - 1
    return place_of(0, words, max(0, last_word)).clause
