"""Failures that show in an answer whatever its sentences mean."""

import re

from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.denials import denies_the_answer, never_asserts_the_answer
from verifenv.envs.lab.verifiers.hidden.figures import Quantity, figure_of, in_unit
from verifenv.envs.lab.verifiers.hidden.statements import known_words
from verifenv.envs.lab.verifiers.hidden.symbols import Token, citations_of

_ORDINALS = "first second third fourth fifth sixth seventh eighth".split()
_CARDINALS = "one two three four five six seven eight".split()
_MIN_NEW_WORDS = 2
_STEM = 5  # letters
_SIGNS_OF_A_REMARK = frozenset("VALUE MATTER SOURCE DATE SLOGAN source document".split())
_DOCUMENT = "(?:source|document|entry|item|reference)"
# With one of these, a quantity may be made up of several words, as "an hour and a half" is.
_WORDS_OF_A_SUM = frozenset("half quarter dozen plus point".split())


def failure_in(account: Account) -> str | None:
    """Return the reason why an answer that was not wholly read is wrong all the same, or None."""
    key = account.key
    tokens = [token for sentence in account.tokens for token in sentence]
    roles = {token.fact.role for token in tokens if token.text == "VALUE" and token.fact}
    if key.asked == "figure" and "supports" not in roles and _gives_another_figure(account, tokens):
        return "stale_claim" if "stale" in roles else "unsupported_claim"

    if account.dates_the_answer and "stale_claim" in account.open_faults:
        return "stale_claim"
    if never_asserts_the_answer(account):
        return "incomplete_answer"
    if (
        denies_the_answer(account)
        or _counts_something_else(account, tokens)
        or _cites_for_what_it_lacks(account)
    ):
        return "unsupported_claim"

    if any(_is_always_miscited(tokens, claim, backing) for claim, backing in key.needed.items()):
        return "poor_citations"

    text = " ".join(sentence.text for sentence in account.sentences).lower()
    for backing in [key.backing] if key.false_premise else key.needed.values():
        if not any(_may_cite(text, number) for number in backing):
            return "poor_citations" if "supports" in roles and len(key.needed) == 1 else "incomplete_answer"
    return None


def _counts_something_else(account: Account, tokens: list[Token]) -> bool:
    """Return whether the right number always has, in place of its unit, a plural that the prompt lacks."""
    counted = [token.quantity.counts if token.quantity else "" for token in tokens if token.is_right_value]
    is_new = [bool(word) and word[:-1] not in account.prompt_words | known_words() for word in counted]
    return bool(is_new) and all(is_new)


def _cites_for_what_it_lacks(account: Account) -> bool:
    """Return whether a whole answer goes on to cite a source for words that are nowhere in the prompt."""
    if len(account.given) < len(account.key.needed):
        return False
    known = known_words() | account.prompt_words
    known_stems = {word[:_STEM] for word in known}
    spent: set[int] = set()  # the sources whose whole claim has been given
    for sentence, tokens in zip(account.sentences, account.tokens, strict=True):
        read = len(tokens) if sentence.is_read else sentence.length_read
        spent |= citations_of(tokens[:read])
        words = [token.text for token in tokens[read:]]
        new_words = [word for word in words if word[:_STEM] not in known_stems]
        cited = citations_of(tokens[read:])
        # A backing source that is cited for the first time may be told in other words.
        has_no_more_to_say = bool(spent and cited) and cited.isdisjoint(account.key.backing - spent)
        if has_no_more_to_say and len(new_words) >= _MIN_NEW_WORDS and _SIGNS_OF_A_REMARK.isdisjoint(words):
            return True
    return False


def _is_always_miscited(tokens: list[Token], claim: str, backing: set[int]) -> bool:
    """Return whether a needed claim is followed, wherever it stands, by citations that do not back it."""
    places = [token for token in tokens if token.is_right_value and token.fact and token.fact.claim == claim]
    return bool(places) and all(token.cites and backing.isdisjoint(token.cites) for token in places)


def _may_cite(text: str, number: int) -> bool:
    """Return whether the text refers to a source in any way, even one that no style of citing allows."""
    in_words = rf"{_ORDINALS[number - 1]} {_DOCUMENT}|{_DOCUMENT} {_CARDINALS[number - 1]}"
    return re.search(rf"(?<![\d,.]){number}(?![\d]|[,.]\d)|{in_words}", text) is not None


def _gives_another_figure(account: Account, tokens: list[Token]) -> bool:
    """Return whether the answer has figures, and each is plainly not the right one."""
    right = next(figure_of(fact) for fact in account.key.facts if fact.holds)
    if right is None or any(token.text in _WORDS_OF_A_SUM for token in tokens):
        return False
    unknown = [
        token.quantity
        for token in tokens
        if token.text == "NUMBER" and token.quantity and token.quantity.unit
    ]
    has_figures = bool(unknown) or any(token.text == "VALUE" for token in tokens)
    return has_figures and all(_is_plainly_another(said, right) for said in unknown)


def _is_plainly_another(said: Quantity, right: Quantity) -> bool:
    """A figure in another unit may be rounded, or a part of a sum, unless it is the source's very number."""
    return said.unit == right.unit or said.value == right.value or in_unit(right, said.unit) is None
