"""Work out what a word does to its clause, from the words on either side of it."""

from typing import NamedTuple

from verifenv.envs.lab.verifiers.notation import DATE
from verifenv.envs.lab.verifiers.robust.marks import (
    CHANGE,
    DOUBT,
    EXCEPT,
    LATER,
    MARK_OF_WORD,
    NEGATED,
    NONE_EXISTS,
    OLD,
    OPTION,
    OVERTAKING_WORDS,
    PURPOSE,
    SINCE_CHANGED,
    VERB_NEGATED,
    WRONG,
)
from verifenv.envs.lab.verifiers.terms import GUARANTEE, term


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CONJUNCTIONS = _words("because so if when otherwise")
# Most of the time these do nothing. "From" does in "down from 20", and "be" in "might be".
_CONTEXT_WORDS = _words(
    "from to or be longer since as by dropped ended think little short original date way up than "
    "above below exceeds far over under"
)
WORDS_WITH_EFFECT = frozenset(MARK_OF_WORD) | _CONJUNCTIONS | _CONTEXT_WORDS

_CLAUSE_OPENERS = _words(f"{OVERTAKING_WORDS} now")
_CONTRASTS = _words("instead rather unlike contrary")
_RANGE_WORDS = _words("anywhere range ranges ranging vary varies varying runs run spans")
_EVERYTHING = _words("anything everything any every all")
_AUXILIARIES = _words("is are was were does do did has have can would will")
_HARMLESS_AFTER_NOT = _words("only just more less fewer doubt than exceed changed been contradicted")
_TRUTH_WORDS = _words("true correct right accurate supported support reason case answer why explanation")
_VERBS_OF_CHANGE = _words("switched moved changed shifted")


class Effect(NamedTuple):
    """What one word does.

    Attributes:
        marks: The marks that it leaves on its clause.
        opens_clause: Whether a new clause begins with it.
        negates: Whether the words after it are negated. None leaves that as it is.
    """

    marks: int = 0
    opens_clause: bool = False
    negates: bool | None = None


_NO_EFFECT = Effect()
_NEGATION = Effect(NEGATED, negates=True)
_USUAL_EFFECT = {word: Effect(mark, word in _CLAUSE_OPENERS) for word, mark in MARK_OF_WORD.items()}


def effect_of(words: list[str], index: int, is_negated: bool) -> Effect:
    """Return the effect of one of `WORDS_WITH_EFFECT`.

    Args:
        words: The answer's tokens, with at least three more after this one.
        index: The word's position.
        is_negated: Whether a negation is in force just before it.
    """
    word = words[index]
    if word in _CONTEXT_WORDS:
        if _figure_follows(words, index):
            return _effect_before_figure(words, index) or _effect_in_phrase(words, index)
        return _effect_in_phrase(words, index)
    if word in _CONJUNCTIONS:
        return _effect_of_conjunction(words, index, is_negated)

    usual = _USUAL_EFFECT[word]
    if usual.marks == NEGATED:
        return _effect_of_negation(words, index, is_negated)
    if usual.marks == EXCEPT and not _EVERYTHING.isdisjoint(_preceding(words, index, 3)):
        return Effect(EXCEPT | NEGATED, negates=True)  # "anything except 20"
    if usual.marks == WRONG:
        return _effect_of_wrong(words, index, is_negated)
    if usual.opens_clause and words[index - 1] == "not":
        return Effect(usual.marks)
    return usual


def _effect_of_negation(words: list[str], index: int, is_negated: bool) -> Effect:
    word = words[index]
    next_two = words[index + 1 : index + 3]
    after = next_two[0]
    # "Not only" and "no higher than" deny nothing.
    if word != "rather" and (after in _HARMLESS_AFTER_NOT or next_two[1] == "than"):
        return _NO_EFFECT

    marks = NEGATED
    has_no_bearing = next_two == ["to", "do"] or after in ("part", "role", "bearing")
    is_called_untrue = word != "no" and not _TRUTH_WORDS.isdisjoint(next_two)
    if has_no_bearing or is_called_untrue:
        marks |= WRONG
    if words[index - 1] in _AUXILIARIES and (word == "not" or after == "longer") and not is_negated:
        marks |= VERB_NEGATED

    if word in _CONTRASTS:
        # "Instead of A" denies A. "A instead" denies nothing.
        if word == "unlike" or after in ("of", "than", "to"):
            return Effect(marks, opens_clause=True, negates=True)
        return Effect(negates=False)

    if not is_negated and not has_no_bearing and _says_none_exists(words, index):
        marks |= NONE_EXISTS
    return Effect(marks, negates=not is_negated)


def _says_none_exists(words: list[str], index: int) -> bool:
    after = words[index + 1]
    if words[index] in ("none", "nothing") or after in ("such", "exist", "one", "any", "trick"):
        return True
    if _preceding(words, index, 2) == ["there", "is"] and after != "way":
        return True
    return after == "way" and term(words[index + 3]) == GUARANTEE  # "no way to guarantee"


def _effect_of_wrong(words: list[str], index: int, is_negated: bool) -> Effect:
    if is_negated:
        return Effect(negates=False)  # "not wrong"
    denies_what_follows = words[index + 1] == "that" or words[index + 1 : index + 3] == ["to", "say"]
    return Effect(WRONG, negates=denies_what_follows)


def _effect_of_conjunction(words: list[str], index: int, is_negated: bool) -> Effect:
    """A conjunction opens a clause, and ends any negation but that of "not because"."""
    word = words[index]
    is_denied_cause = is_negated and word == "because" and "not" in _preceding(words, index, 2)
    return Effect(PURPOSE if word == "so" else 0, opens_clause=True, negates=is_denied_cause)


def _figure_follows(words: list[str], index: int) -> bool:
    after = words[index + 1]
    return after[0].isdigit() or (after in ("the", "an", "a") and words[index + 2][0].isdigit())


def _effect_before_figure(words: list[str], index: int) -> Effect | None:
    """Return the effect that a word has on the figure after it, or None if the figure changes nothing."""
    before = words[index - 1]
    match words[index]:
        case "from" if before not in _RANGE_WORDS:
            return Effect(OLD, opens_clause=True)
        case "to" if before not in ("used", "up"):
            # "From 10 to 20" is a change, and "ranges from 10 to 20" commits to no figure.
            lead = _preceding(words, index, 8)
            has_from = "from" in lead
            is_range = has_from and not _RANGE_WORDS.isdisjoint(lead)
            return Effect(DOUBT if is_range else LATER, opens_clause=has_from)
        case "by" if before not in ("superseded", "replaced", "overridden"):
            return Effect(CHANGE)
        # A bound is not the figure itself.
        case "above" | "below" | "exceeds":
            return Effect(DOUBT)
        case "than" if words[index - 2] not in ("no", "not") and before != "rather":
            return Effect(DOUBT)
        case "over" | "under" if before in ("well", "far", "just", "slightly"):
            return Effect(DOUBT)
    return None


def _effect_in_phrase(words: list[str], index: int) -> Effect:
    """Return the effect of a word that has one only in certain phrases."""
    before = words[index - 1]
    after = words[index + 1]
    match words[index]:
        case "or":
            return Effect(OPTION)
        case "from" if before in _RANGE_WORDS:
            return Effect(DOUBT)
        case "from" if not _VERBS_OF_CHANGE.isdisjoint(_preceding(words, index, 2)):
            return Effect(OLD, opens_clause=True)
        case "to" if before == "used":
            return Effect(OLD)
        case "by" if before in ("superseded", "replaced", "overridden"):
            return Effect(LATER, opens_clause=True, negates=False)
        case "up" if before in ("given", "gave", "gives"):
            return _NEGATION
        case "far" if after == "from":
            return _NEGATION
        case "little" | "short" if after in ("to", "of"):
            return _NEGATION
        case "be" | "think" if before in ("might", "could", "may"):
            return Effect(DOUBT)
        case "longer" | "date" if before in ("no", "of"):
            return Effect(OLD)
        case "dropped" | "ended" if before in ("been", "was", "were", "is") and after != "to":
            return Effect(OLD)
        case "original" if term(after) in ("", term("figure")) or after[0].isdigit():
            return Effect(OLD)  # "the original notice", but not "original research"
        case "way" if before in ("that", "this"):
            return Effect(PURPOSE)
        case "since" | "as" | "from" if DATE in words[index + 1 : index + 3]:
            return Effect(LATER)
        case "since" if before in ("has", "have"):
            return Effect(SINCE_CHANGED)
        case "since":
            return Effect(opens_clause=True, negates=False)
    return _NO_EFFECT


def _preceding(words: list[str], index: int, count: int) -> list[str]:
    return words[max(0, index - count) : index]
