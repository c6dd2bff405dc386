"""Tell the remarks that the entailment model need not read: it finds true talk about sources unsupported.

A remark is made wholly of words that we know, so it can bring no claim of its own.
"""

from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.statements import known_words
from verifenv.envs.lab.verifiers.hidden.symbols import Token, citations_of
from verifenv.envs.lab.verifiers.hidden.words import OLDER, SCORN, UNTRUE

_TALK_OF_SOURCES = frozenset(
    "SOURCE SLOGAN DATE source document notice listing statement newer newest older superseded supersede "
    "outdated premise question".split()
)
# Beyond the grammar's words and the prompt's.
_FURTHER_WORDS = _TALK_OF_SOURCES.union(
    "mention concern describe described different other another same later topic subject relevant unrelated "
    "conflict contradict detail each all eight seven six five here date dated status check looked through "
    "found went been being than over without about call company organisation NAME MATTER VALUE".split()
)
_STILL_SO = frozenset(("remain", "current", "present"))
_MAX_WORDS_OF_A_LABEL = 3


def is_a_remark(clause: list[Token], sentence: list[Token], account: Account) -> bool:
    """Return whether a clause is a label, speaks of the sources, or sets aside a claim that does not hold."""
    words = {token.text for token in clause if token.text[0].isalnum()}
    if any(token.is_right_value for token in clause) or "NUMBER" in words:
        return False
    if not words or (clause[-1].text == ":" and len(words) <= _MAX_WORDS_OF_A_LABEL and "VALUE" not in words):
        return True
    if not words <= known_words() | account.prompt_words | _FURTHER_WORDS:
        return False

    facts = [token.fact for token in clause if token.fact]
    facts += account.key.numbered(citations_of(clause))
    roles = {fact.role for fact in facts}
    if "stale" in roles:
        is_current = any(token.tense == "now" for token in clause) or not _STILL_SO.isdisjoint(words)
        return speaks_of_the_past(sentence) and not is_current
    if "beside" in roles:
        names_another = any(token.fact for token in sentence if token.text in ("NAME", "MATTER"))
        return names_another or (talks_of_sources(sentence) and "VALUE" not in words)
    return talks_of_sources(clause) and (SCORN | UNTRUE).isdisjoint(words)


def talks_of_sources(tokens: list[Token]) -> bool:
    """Return whether any of the words is about a source or a date."""
    return any(token.text in _TALK_OF_SOURCES for token in tokens)


def speaks_of_the_past(tokens: list[Token]) -> bool:
    """Return whether any of the words may date a claim, or put it down to a source."""
    return talks_of_sources(tokens) or any(
        token.tense.startswith("past") or token.text in OLDER for token in tokens
    )
