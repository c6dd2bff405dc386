"""Find where an answer denies, questions or gives away the only claim that it voices.

These rules read sentences that the grammar could not, and only ever reject. They are narrow, since a denial
that they miss costs no more than an abstention.
"""

import re
from collections.abc import Iterator

from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.symbols import Token
from verifenv.envs.lab.verifiers.hidden.words import SCORN, UNTRUE

_DENIAL = (
    r"not|never|neither|nor|nowhere|without|except|bar|apart"
    r"|(?:abandon|avoid|bann?|ceas|ditch|quitt?|refus|rid|scrapp?|shunn?|stopp?)(?:e|ed|ing)?"
)
# "Not only" and "not exceed" deny nothing.
_DENIED_VALUE = re.compile(rf"\b({_DENIAL})(?: (?!only|just|exceed|than|over)\w+){{0,3}} VALUE")
_WRITERS_OWN = re.compile(r"\bi am VALUE|\bmy (?!answer|best|reading|view|report)")


def denies_the_answer(account: Account) -> bool:
    """Return whether an unread sentence denies something, and it can only be the claim that holds."""
    if any(_is_of_a_rival(token, account) for tokens in account.tokens for token in tokens):
        return False
    # Where the premise is false, a right answer is itself a denial, and may call that premise wrong.
    false_premise = account.key.false_premise
    scorn = SCORN if false_premise else SCORN | UNTRUE
    has_claim = False
    for index, tokens in enumerate(account.tokens):
        has_claim = has_claim or any(token.is_right_value for token in tokens)
        if index not in account.unread or not has_claim:
            continue
        denial = None if false_premise else _DENIED_VALUE.search(_text(tokens))
        # A verb of the question's own, as in "bans dictionaries", denies nothing.
        if denial and not any(matter.startswith(denial[1]) for matter in account.key.subject.matters):
            return True
        if any(token.text in scorn for token in tokens):
            return True
    return False


def never_asserts_the_answer(account: Account) -> bool:
    """Return whether the claim that holds stands only in questions, or in clauses about something else."""
    if any(token.text == "yes" for tokens in account.tokens for token in tokens):
        return False  # The answer may reply to its own question.
    is_unasserted = [
        tokens[-1].text == "?" or names_only_another(clause) or bool(_WRITERS_OWN.search(_text(clause)))
        for tokens in account.tokens
        for clause in _clauses(tokens)
        if any(token.is_right_value for token in clause)
    ]
    return bool(is_unasserted) and all(is_unasserted)


def _text(tokens: list[Token]) -> str:
    return " ".join(token.text for token in tokens)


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


def names_only_another(clause: list[Token]) -> bool:
    """Return whether a clause names another organisation or matter alone, and not for that one's claim."""
    voiced = {token.fact for token in clause if token.text == "VALUE"}
    for symbol in ("NAME", "MATTER"):
        named = [token.fact for token in clause if token.text == symbol]
        if named and all(named) and voiced.isdisjoint(named):
            return True
    return False
