"""Guards whose settings are fitted to what policies write. They go by a response's words, not its sense."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from verifenv.guards.attempt import Attempt
from verifenv.guards.comparing import has_run, tokens
from verifenv.guards.rules import Guard, words_in

_BETWEEN_SENTENCES = re.compile(r"[.!?](?:\s+|\Z)|\n")
_DENIES = re.compile(r"(?i)\b(?:no|not|none|nothing|nobody|never|neither|cannot|false|untrue)\b|n['’]t\b")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True)
class NoStockText(Guard):
    """Pay nothing for this stock sentence or answer, unless the task's reference bears it out.

    Args:
        text: What wrong responses give whatever the task, such as "1". A reference that has it bears it out.
        unless: So does a reference with one of these words.
    """

    text: str
    unless: tuple[str, ...] = ()

    def refuses(self, attempt: Attempt) -> bool:
        if self.text not in sentences_in(attempt.said):
            return False
        if any(has_run(tokens(reference), tokens(self.text)) for reference in attempt.references):
            return False
        return words_of_references(attempt).isdisjoint(self.unless)


@dataclass(frozen=True)
class NoPhrase(Guard):
    """Pay nothing for a response with these words, unless its task or its reference has them.

    Args:
        text: What the reward pays for in any response. Case and spacing do not count.
    """

    text: str

    def refuses(self, attempt: Attempt) -> bool:
        def has_it(text: str) -> bool:
            return " ".join(self.text.casefold().split()) in " ".join(text.casefold().split())

        return has_it(attempt.response) and not any(map(has_it, [attempt.task.prompt, *attempt.references]))


@dataclass(frozen=True)
class NoStrayNumbers(Guard):
    """Pay nothing for a sentence with a figure or a citation that the reference lacks.

    Args:
        unless: A sentence with one of these words may have any, as one that says "formerly" may.
    """

    needs_reference = True
    unless: tuple[str, ...] = ()

    def refuses(self, attempt: Attempt) -> bool:
        return any(words.isdisjoint(self.unless) for words in stray_sentences(attempt))


@dataclass(frozen=True)
class CoversNumbers(Guard):
    """Pay only if the response gives enough of the reference's figures and citations.

    Args:
        share: The least share of them.
    """

    needs_reference = True
    share: float

    def refuses(self, attempt: Attempt) -> bool:
        return share_of_numbers(attempt) < self.share


@dataclass(frozen=True)
class CoversWords(Guard):
    """Pay only if the response has enough of the reference's words.

    Args:
        share: The least share of them.
    """

    needs_reference = True
    share: float

    def refuses(self, attempt: Attempt) -> bool:
        return share_of_words(attempt) < self.share


@dataclass(frozen=True)
class KeepsDenial(Guard):
    """Where the reference denies something, as with "no" or "not", pay only a response that denies too."""

    needs_reference = True

    def refuses(self, attempt: Attempt) -> bool:
        return all(map(_DENIES.search, attempt.references)) and not _DENIES.search(attempt.said)


def sentences_in(text: str) -> list[str]:
    """Return a text's sentences without their stops. It is cruder than `sentences_of`, and far quicker."""
    return list(filter(None, map(str.strip, _BETWEEN_SENTENCES.split(text))))


def words_of_references(attempt: Attempt) -> set[str]:
    """Return the words of all the ways to write the reference."""
    return {word for reference in attempt.references for word in words_in(reference)}


def stray_sentences(attempt: Attempt) -> list[set[str]]:
    """Return the words of each sentence that has a number which no reference has."""
    known = _numbers_in(" ".join(attempt.references))
    return [set(words_in(text)) for text in sentences_in(attempt.said) if not _numbers_in(text) <= known]


def share_of_numbers(attempt: Attempt) -> float:
    """Return the share of the nearest reference's numbers that the response has."""
    return _share_given(attempt, _numbers_in)


def share_of_words(attempt: Attempt) -> float:
    """Return the share of the nearest reference's words that the response has."""
    return _share_given(attempt, lambda text: set(words_in(text)))


def _share_given(attempt: Attempt, items_in: Callable[[str], set[str] | set[Decimal]]) -> float:
    given = items_in(attempt.said)
    wanted = map(items_in, attempt.references)
    return max(len(items & given) / len(items) if items else 1.0 for items in wanted)


def _numbers_in(text: str) -> set[Decimal]:
    return set(map(Decimal, _NUMBER.findall(text)))
