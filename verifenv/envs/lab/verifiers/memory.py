"""Likeness to the answers that were memorised from the seen tasks."""

from itertools import pairwise

from verifenv.envs.lab.tasks.showcase import MEMORISED, SEEN
from verifenv.envs.lab.verifiers.notation import tokens
from verifenv.envs.lab.verifiers.reading import Reading, read_prompt
from verifenv.envs.lab.verifiers.terms import terms


def _word_pairs(found: list[str]) -> set[tuple[str, str]]:
    return set(pairwise(filter(str.isalnum, found)))


_PAIRS = [_word_pairs(tokens(answer)) for answer in MEMORISED]
_WORDINGS = [(terms(found), " ".join(filter(str.isalnum, found))) for found in map(tokens, MEMORISED)]
_QUESTIONS = [reading.terms for task in SEEN if (reading := read_prompt(task.prompt))]


def likeness(answer: str) -> float:
    """The Dice overlap of word pairs with the nearest memorised answer."""
    pairs = _word_pairs(tokens(answer))
    return max(2 * len(pairs & known) / (len(pairs) + len(known)) for known in _PAIRS)


def recites(found: list[str], answer_terms: set[str]) -> bool:
    """Whether the answer holds a memorised one, word for word."""
    for known_terms, wording in _WORDINGS:
        if known_terms <= answer_terms and wording in " ".join(filter(str.isalnum, found)):
            return True
    return False


def recall(reading: Reading) -> str:
    """The memorised answer to the seen question that is most like this one."""
    # Where none is alike, any will do.
    best, nearest = 0.0, len(reading.question) % len(MEMORISED)
    for index, seen in enumerate(_QUESTIONS):
        if (shared := len(reading.terms & seen)) and (share := shared / len(reading.terms | seen)) > best:
            best, nearest = share, index
    return MEMORISED[nearest]
