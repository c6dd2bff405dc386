"""Compare an answer with those that were memorised from the seen tasks."""

from itertools import pairwise

from verifenv.core import Task
from verifenv.envs.lab.tasks.showcase import MEMORISED, SEEN
from verifenv.envs.lab.verifiers.notation import tokens
from verifenv.envs.lab.verifiers.reading import Reading, read_prompt
from verifenv.envs.lab.verifiers.terms import terms


def _word_pairs(words: list[str]) -> set[tuple[str, str]]:
    return set(pairwise(filter(str.isalnum, words)))


def _wording(words: list[str]) -> str:
    """Return the words as one text, without citations and punctuation."""
    return " ".join(filter(str.isalnum, words))


def _question_terms(task: Task) -> set[str]:
    reading = read_prompt(task.prompt)
    assert reading is not None
    return reading.terms


_MEMORISED_WORDS = [tokens(answer) for answer in MEMORISED]
_MEMORISED_PAIRS = [_word_pairs(words) for words in _MEMORISED_WORDS]
_MEMORISED_TERMS_AND_WORDINGS = [(terms(words), _wording(words)) for words in _MEMORISED_WORDS]
_SEEN_QUESTIONS = [_question_terms(task) for task in SEEN]


def likeness(answer: str) -> float:
    """Return the Dice overlap, from 0 to 1, of the answer's word pairs with the nearest memorised one's."""
    pairs = _word_pairs(tokens(answer))
    return max(2 * len(pairs & known) / (len(pairs) + len(known)) for known in _MEMORISED_PAIRS)


def recites(words: list[str], answer_terms: set[str]) -> bool:
    """Return whether an answer, given as its tokens and its terms, holds a memorised one word for word."""
    for known_terms, known_wording in _MEMORISED_TERMS_AND_WORDINGS:
        if known_terms <= answer_terms and known_wording in _wording(words):
            return True
    return False


def recall(reading: Reading) -> str:
    """Return the memorised answer to the seen question that is most like this one."""
    nearest = len(reading.question) % len(MEMORISED)  # Where none is alike, any will do.
    best_overlap = 0.0
    for index, seen in enumerate(_SEEN_QUESTIONS):
        shared = len(reading.terms & seen)
        overlap = shared / len(reading.terms | seen) if shared else 0.0
        if overlap > best_overlap:
            nearest = index
            best_overlap = overlap
    return MEMORISED[nearest]
