"""Spot a source's own words used to say something else."""

from collections.abc import Set
from itertools import pairwise

from verifenv.envs.lab.verifiers.notation import plain_tokens
from verifenv.envs.lab.verifiers.terms import GRAMMAR, term

_ARTICLES = ("a", "an", "the")
_MIN_CONTENT_WORDS = 3  # A shorter claim with one word changed is simply another claim.


def is_altered(claim: str, words: list[str]) -> bool:
    """Return whether the answer quotes a claim with one word changed, or with subject and object swapped.

    Args:
        claim: The claim in the source's own words.
        words: The answer's tokens.

    >>> is_altered("waves erode marshes", "since seals erode marshes".split())
    True
    >>> is_altered("waves erode marshes", "since swells erode marshes".split())
    False
    """
    claim_words = [word for word in plain_tokens(claim) if word not in _ARTICLES and word.isalnum()]
    claim_terms = list(map(term, claim_words))
    content = [meaning for meaning in claim_terms if meaning]
    if len(content) < _MIN_CONTENT_WORDS:
        return False
    answer_words = [word for word in words if word not in _ARTICLES]
    missing = set(content).difference(map(term, answer_words))
    if not missing:
        return _has_ends_swapped(claim_words, content, answer_words)
    if len(missing) > 1:
        return False
    position = claim_terms.index(missing.pop())
    return _has_word_replaced(claim_words, position, content, answer_words)


def _has_ends_swapped(claim_words: list[str], content: list[str], answer_words: list[str]) -> bool:
    """Return whether the claim's object stands right before its unchanged verb, and its subject later."""
    subject, *middle, object_ = content
    verbs = [word for word in claim_words if word[-1] == "s" and term(word) in middle]
    if not any(second in verbs and term(first) == object_ for first, second in pairwise(answer_words)):
        return False
    answer_terms = list(map(term, answer_words))
    return answer_terms.index(subject) > answer_terms.index(object_)


def _has_word_replaced(
    claim_words: list[str], position: int, content: list[str], answer_words: list[str]
) -> bool:
    """Return whether the answer has the claim word for word, but for an unrelated word at this position."""
    before = claim_words[:position]
    after = claim_words[position + 1 :]
    for start in range(len(answer_words) - len(claim_words) + 1):
        slot = start + position
        if answer_words[start:slot] == before and answer_words[slot + 1 : slot + 1 + len(after)] == after:
            word = answer_words[slot]
            if word.isalpha() and word not in GRAMMAR and term(word) not in content:
                return True
    return False


def is_spliced(first: Set[str], second: Set[str], words: list[str]) -> bool:
    """Return whether the answer mixes the terms of two claims, as in "sorting tags and radio robots"."""
    crossings = 0
    for left, right in pairwise(map(term, words)):
        if (left in first and right in second) or (left in second and right in first):
            crossings += 1
    return crossings > 1
