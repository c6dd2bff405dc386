"""Find where an answer denies, questions or gives away the only claim that it voices.

These rules only ever reject. One that misses a denial costs an abstention, and never accepts a wrong answer.
"""

import re
from collections.abc import Iterator

from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.symbols import Token
from verifenv.envs.lab.verifiers.hidden.words import base_form

_NEGATIONS = frozenset("not never neither nor nowhere zero without except bar apart".split())
_DOES_WITHOUT = re.compile(
    r"(?:abandon|avoid|bann?|ceas|ditch|quitt?|refus|rid|scrapp?|shunn?|stopp?)(?:e|ed|ing)?"
)
_DISMISSALS = frozenset("lie fiction nonsense rubbish bogus fake misprint".split())
_UNTRUE = frozenset("wrong false untrue myth".split())
_OF_THE_WRITER = frozenset("i my".split())


def denies_the_answer(account: Account) -> bool:
    """Return whether an unread sentence denies something, and it can only be the claim that holds."""
    every_token = [token for tokens in account.tokens for token in tokens]
    has_rivals = any(_is_of_a_rival(token, account) for token in every_token)
    # Where the premise is false, a right answer is itself a denial, and may call that premise wrong.
    dismissals = _DISMISSALS if account.key.false_premise else _DISMISSALS | _UNTRUE
    own_words = {base_form(word) for fact in account.key.facts if fact.holds for word in fact.text.split()}
    has_claim = False
    for index, tokens in enumerate(account.tokens):
        gives_claim = any(token.is_right_value for token in tokens)
        has_claim = has_claim or gives_claim
        if index not in account.unread or not has_claim or has_rivals:
            continue
        for clause in _clauses(tokens):
            # A word of the source's own, as in "bans dictionaries", denies nothing.
            words = [
                token.text for token in clause if token.text in _NEGATIONS or token.text not in own_words
            ]
            if not dismissals.isdisjoint(words):
                return True
            is_of_the_claim = any(token.is_right_value for token in clause)
            if is_of_the_claim and not account.key.false_premise and _has_negation(words):
                return True
    return False


def never_asserts_the_answer(account: Account) -> bool:
    """Return whether the claim that holds stands only in questions, or in clauses about something else."""
    places = []
    for tokens in account.tokens:
        for clause in _clauses(tokens):
            if any(token.is_right_value for token in clause):
                places.append(
                    tokens[-1].text == "?" or _names_only_another(tokens) or _is_of_the_writer(clause)
                )
    return (
        bool(places)
        and all(places)
        and not any(token.text == "yes" for tokens in account.tokens for token in tokens)
    )


def _clauses(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for index, token in enumerate(tokens):
        if token.text in (",", ";", ":", "but"):
            yield tokens[start:index]
            start = index + 1
    yield tokens[start:]


def _is_of_a_rival(token: Token, account: Account) -> bool:
    facts = [token.fact] if token.fact else []
    return any(not fact.holds for fact in facts + account.key.numbered(token.cites))


def _has_negation(words: list[str]) -> bool:
    if "than" in words or "only" in words or "just" in words or "doubt" in words:
        return False  # "no more than" and "not only" deny nothing.
    return any(word in _NEGATIONS or _DOES_WITHOUT.fullmatch(word) for word in words)


def _names_only_another(tokens: list[Token]) -> bool:
    voiced = {token.fact for token in tokens if token.text == "VALUE"}
    for symbol in ("NAME", "MATTER"):
        named = [token.fact for token in tokens if token.text == symbol]
        if named and all(named) and voiced.isdisjoint(named):
            return True
    return False


def _is_of_the_writer(clause: list[Token]) -> bool:
    """Return whether a clause is like "My nephew is 11 years old", and not like "I would say 11 years"."""
    words = {token.text for token in clause}
    return not _OF_THE_WRITER.isdisjoint(words) and words.isdisjoint(
        ("NAME", "would", "answer", "think", "say")
    )
