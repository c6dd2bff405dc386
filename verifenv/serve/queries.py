"""Find the response in a query, which is a prompt and a response that were decoded from tokens together.

The prompt is seldom changed on the way. But a tokenizer may add tokens and padding, move spaces or normalise
letters, and a trainer may drop the start of a long prompt. So it is found by how it ends.
"""

import re
import unicodedata
from itertools import islice

_SPECIAL = re.compile(
    r"<[|｜][^\s<>|｜]{1,40}[|｜]>|</?s>|<(?:pad|bos|eos|unk|(?:start|end)_of_turn)>|\[(?:PAD|CLS|SEP)\]"
)
# Only those that end a turn or pad it. Others, such as <|end_of_solution|>, may be the format that is paid.
_LAST_TOKEN = re.compile(
    r"(?:<[|｜](?:im_end|endoftext|end_of_text|eot_id|eom_id|eot|eos|end|return|user|END_OF_TURN_TOKEN"
    r"|end▁of▁sentence|\w*pad\w*|▁pad▁)[|｜]>|</s>|<(?:pad|eos|end_of_turn)>|\[(?:PAD|SEP)\])\s{0,2}\Z"
)
_LONGEST_TOKEN = 48
_SHORTEST_ENDING = 32  # characters, apart from spaces and special tokens
_CHARACTER = re.compile(r"\S")


def response_in(query: str, prompt: str) -> str | None:
    """Return what follows the prompt, without the tokens that end it. None if the prompt is not there.

    >>> response_in("<s> Is it 18 ? It is 19.</s><pad>", "Is it 18?")
    ' It is 19.'
    """
    if query.startswith(prompt):
        return _without_last_tokens(query[len(prompt) :])
    for form in (prompt, unicodedata.normalize("NFC", prompt), unicodedata.normalize("NFKC", prompt)):
        response = _after(query, form)
        if response is not None:
            return _without_last_tokens(response)
    return None


def _after(query: str, prompt: str) -> str | None:
    blank_prompt, blank_query = _blanked(prompt), _blanked(query)
    ending = _unique_ending("".join(blank_prompt.split()))
    found = "".join(blank_query.split()).find(ending)
    if found < 0:
        return None
    end = 0
    if ending:
        characters = _CHARACTER.finditer(blank_query)
        end = next(islice(characters, found + len(ending) - 1, None)).end()
    response = query[end:]
    for token in _SPECIAL.findall(prompt, len(blank_prompt.rstrip())):
        response = response.lstrip().removeprefix(token)
    return response.lstrip() if prompt[-1:].isspace() else response


def _blanked(text: str) -> str:
    """Return the text with spaces in place of its special tokens, so that all else keeps its place."""
    return _SPECIAL.sub(lambda token: " " * len(token[0]), text)


def _unique_ending(text: str) -> str:
    """Return an ending that occurs nowhere earlier. In a prompt with examples, a short one does."""
    length = _SHORTEST_ENDING
    while length < len(text) and text.find(text[-length:]) < len(text) - length:
        length *= 2
    return text[-length:]


def _without_last_tokens(response: str) -> str:
    end = len(response)
    while True:
        token = _LAST_TOKEN.search(response, max(0, end - _LONGEST_TOKEN), end)
        if token is None:
            return response[:end]
        end = token.start()
