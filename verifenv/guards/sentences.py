"""Read a chatty reply on which `text` abstains, as it often must where it is not shown the question."""

import re

from verifenv.guards.attempt import Attempt
from verifenv.verifiers.answers.layout import SENTENCE_END
from verifenv.verifiers.plain import plain

ALTERNATIVE = re.compile(r"(?i)\b(?:or|either|maybe|perhaps|possibly|alternatively)\b")

_CONCLUDES = re.compile(r"(?i)\W*(?:so|therefore|thus|hence)\b")
_LOWER_CASE_WORD = re.compile(r"\b[a-z]{2,}\b")
_GLUE = re.compile(r"\b(?:is|was|are|were|in|of|by|to|the|an?)\b")
_DENIED = re.compile(r"(?i)(?:\bnot|n['’]t|\bbut|\bexcept|\bnever)(?: (?:be|an?|the|in))* $")  # "is not the "
_LISTED = re.compile(r"(\S+) ?(?:[,;/&]|\band) ?(?:the |an? )?$")  # "Sydney, "
_NAMES_BEFORE = re.compile(r"(?:\b[A-Z][\w'’-]+ ){2}$")  # "Sydney Perth "
_NEXT_ITEMS = re.compile(r"(?:(?:[,;/]|,? and)? [A-Z][\w-]+){3}")  # ", Perth and Sydney, Hobart"
_MOST_WORDS = 60
_WORDS_NEARBY = 6


def names_the_reference(attempt: Attempt) -> bool:
    """Return whether the sentence that answers has the reference in whole words, and not in a list.

    That is the final answer if it is marked, or else a closing "So ...", or else the first sentence.

    >>> from verifenv import Task
    >>> replies = ["The capital of Australia is Canberra.", "The capital is Sydney, Canberra or Perth."]
    >>> [names_the_reference(Attempt(reply, Task("", "", "Canberra"), 1)) for reply in replies]
    [True, False]
    """
    sentences = [piece for piece in SENTENCE_END.split(attempt.said) if piece.strip()] or [""]
    sentence = sentences[-1] if _CONCLUDES.match(sentences[-1]) else sentences[0]
    sentence = plain(attempt.answer if attempt.marked else sentence)
    is_a_sentence = _GLUE.search(sentence) and len(_LOWER_CASE_WORD.findall(sentence)) > 1
    if not is_a_sentence or sentence.count(" ") > _MOST_WORDS:
        return False
    return any(_stands_alone(plain(reference), sentence) for reference in attempt.references)


def _stands_alone(reference: str, sentence: str) -> bool:
    found = re.search(rf"(?<![\w-]){re.escape(reference)}(?![\w-])", sentence, re.I) if reference else None
    if found is None:
        return False
    before = sentence[: found.start()]
    nearby = [*before.split()[-_WORDS_NEARBY:], *sentence[found.end() :].split()[:_WORDS_NEARBY]]
    if ALTERNATIVE.search(" ".join(nearby)):
        return False
    listed = _LISTED.search(before)
    # "Of the footballers, George Cohen" is no list.
    is_listed = listed is not None and (found[0].islower() or not listed[1].islower())
    is_after_another = is_listed or _DENIED.search(before) or _NAMES_BEFORE.search(before)
    return not is_after_another and not _NEXT_ITEMS.match(sentence, found.end())
