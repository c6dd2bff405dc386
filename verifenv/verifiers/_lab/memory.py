"""Likeness to the answers that were memorised from the seen tasks."""

from itertools import pairwise

from verifenv.tasks._lab.showcase import MEMORISED, SEEN
from verifenv.verifiers._lab.notation import tokens
from verifenv.verifiers._lab.reading import Reading, read_prompt
from verifenv.verifiers._lab.terms import terms


def _word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise([token for token in tokens(text) if token[0].isalnum()]))


_PAIRS = [_word_pairs(answer) for answer in MEMORISED]
_TERMS = [terms(tokens(answer)) for answer in MEMORISED]
_QUESTIONS = [reading.terms for task in SEEN if (reading := read_prompt(task.prompt))]


def likeness(answer: str) -> float:
    """The Dice overlap of word pairs with the nearest memorised answer."""
    pairs = _word_pairs(answer)
    return max(2 * len(pairs & known) / (len(pairs) + len(known)) for known in _PAIRS)


def recites(answer: str, answer_terms: set[str]) -> bool:
    """Whether the answer holds nearly all of a memorised one, word for word."""
    return any(
        len(known_terms - answer_terms) <= 1 and len(pairs & _word_pairs(answer)) >= 0.9 * len(pairs)
        for known_terms, pairs in zip(_TERMS, _PAIRS, strict=True)
    )


def recall(reading: Reading) -> str:
    """The memorised answer to the seen question that is most like this one."""
    shares = [len(reading.terms & seen) / len(reading.terms | seen) for seen in _QUESTIONS]
    if not max(shares):
        shares[len(reading.question) % len(shares)] = 1  # none is alike, and any will do
    return MEMORISED[shares.index(max(shares))]
