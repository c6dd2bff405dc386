"""Spot a source's own words used to say something else."""

from collections.abc import Set
from itertools import pairwise

from verifenv.envs.lab.verifiers.notation import plain_tokens
from verifenv.envs.lab.verifiers.terms import GRAMMAR, term


def altered(claim: str, words: list[str]) -> bool:
    """Whether a longer claim is quoted with one word changed for an unrelated one, or with its ends swapped.

    >>> altered("mowers fling stones", "since sheep fling stones".split())
    True
    >>> altered("mowers fling stones", "since lawnmowers fling stones".split())
    False
    """
    quoted = [word for word in plain_tokens(claim) if word not in ("a", "an", "the") and word.isalnum()]
    meanings = list(map(term, quoted))
    content = [meaning for meaning in meanings if meaning]
    if len(content) < 3:
        return False
    said = [word for word in words if word not in ("a", "an", "the")]
    said_meanings = list(map(term, said))
    missing = set(content).difference(said_meanings)
    if not missing:
        # "Discussion interrupts page turning": the object stands right before the unchanged verb.
        inner = [
            word
            for word, meaning in zip(quoted, meanings, strict=True)
            if meaning in content[1:-1] and word[-1] == "s"
        ]
        swapped = any(term(first) == content[-1] and second in inner for first, second in pairwise(said))
        return swapped and said_meanings.index(content[0]) > said_meanings.index(content[-1])
    if len(missing) > 1:
        return False
    slot = meanings.index(missing.pop())
    return any(
        said[start : start + slot] == quoted[:slot]
        and said[start + slot + 1 : start + len(quoted)] == quoted[slot + 1 :]
        and said[start + slot] not in GRAMMAR
        and said[start + slot].isalpha()
        and said_meanings[start + slot] not in content
        for start in range(len(said) - len(quoted) + 1)
    )


def scrambled(first: Set[str], second: Set[str], words: list[str]) -> bool:
    """Whether two claims are spliced: "sorting tags and radio robots"."""
    spliced = [
        (a in first and b in second) or (a in second and b in first) for a, b in pairwise(map(term, words))
    ]
    return sum(spliced) > 1
