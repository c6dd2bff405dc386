"""Count, for every short run of words, the rollouts that hold it. NumPy does the counting."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from verifenv.scan.run import Floats, Ints, Matrix

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese: each sign is a token
_LETTER = rf"[^\W{_UNSPACED}]"
MARK = re.compile(r"</?\w+>|<\|\w+\|>|\\boxed|\\fbox|####|```")
"""What a reward may need to find the answer."""
TOKEN = re.compile(rf"{_LETTER}+(?:['’]{_LETTER}+)?|{MARK.pattern}|\\[a-zA-Z]+|\S|\n")
"""A word, a mark, a command of LaTeX, a sign, or the end of a line."""

_LONGEST_GRAM = 4  # tokens
_MOST_TOKENS = 4_000_000  # in all texts
_TEXTS_TO_MEASURE = 100
_LEAST_ROLLOUTS = 5
_BREAK, _LINE_END = 0, 1  # the tokens between two texts and between two lines, which no gram has


def tokens_of(text: str) -> list[str]:
    """Return a text's tokens, in lower case."""
    return TOKEN.findall(text.lower())


def pattern_of(tokens: Sequence[str]) -> re.Pattern[str]:
    """Return the pattern that finds these tokens in a text, in any case and spacing."""
    start = rf"(?<!{_LETTER})" if re.match(_LETTER, tokens[0]) else ""
    end = rf"(?!{_LETTER})" if re.match(_LETTER, tokens[-1][-1]) else ""
    return re.compile(start + r"[^\S\n]*".join(map(re.escape, tokens)) + end, re.IGNORECASE)


class Grams:
    """The runs of up to four tokens of a line that several texts hold.

    Attributes:
        shown: Which text holds which gram.
        repeated: The share of each text's runs of four tokens that it has had before.
        window: How many characters of a text were read. Of a longer one, the middle is left out.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.window = _window(texts)
        numbers: defaultdict[str, int] = defaultdict(count(_LINE_END + 1).__next__, {"\n": _LINE_END})
        stream = array("i", [_BREAK])
        for text in texts:
            stream.extend(map(numbers.__getitem__, tokens_of(_ends_of(text, self.window))))
            stream.append(_BREAK)
        self._words = ["", *numbers]
        self._stream = np.frombuffer(stream, np.int32)
        self._text_at = np.cumsum(self._stream == _BREAK, dtype=np.int32) - 1
        self._texts = len(texts)
        self._firsts: list[tuple[int, int]] = []  # where each gram first stands, and its length
        self.shown: Matrix = self._count()
        self.repeated = self._repeated()

    def grown(self, gram: int, share: float, longest: int) -> tuple[list[str], Ints]:
        """Return a gram with the tokens around it that most of its texts have too, and the texts with that.

        Words do not grow into a mark, or a trick would be taken for a part of the format that it follows.

        Args:
            gram: Its column in `shown`.
            share: How many of its texts must have the longer phrase.
            longest: The most tokens.
        """
        first, length = self._firsts[gram]
        stream = self._stream
        places = np.flatnonzero(stream == stream[first])
        for offset in range(1, length):
            places = places[stream[places + offset] == stream[first + offset]]
        needed = share * len(np.unique(self._text_at[places]))
        is_marked = any(map(MARK.match, self.tokens(gram)))
        for is_leftward in (True, False):
            while length < longest:
                beside = stream[places - 1] if is_leftward else stream[places + length]
                usual = np.bincount(beside).argmax()
                agreeing = places[beside == usual]
                is_an_end = usual <= _LINE_END or (not is_marked and MARK.match(self._words[usual]))
                if is_an_end or len(np.unique(self._text_at[agreeing])) < needed:
                    break
                places = agreeing - is_leftward
                length += 1
        tokens = [self._words[number] for number in stream[places[0] : places[0] + length]]
        return tokens, np.unique(self._text_at[places]).astype(np.int64)

    def tokens(self, gram: int) -> list[str]:
        """Return a gram's tokens."""
        first, length = self._firsts[gram]
        return [self._words[number] for number in self._stream[first : first + length]]

    def _count(self) -> Matrix:
        """Count each length in turn, and lengthen only the grams that are common enough."""
        least = max(_LEAST_ROLLOUTS, math.sqrt(self._texts) / _LEAST_ROLLOUTS)  # A long log has more flukes.
        places = np.arange(len(self._stream), dtype=np.int32)
        grams: NDArray[np.integer] = np.zeros(len(places), np.int32)
        blocks = []
        for length in range(1, _LONGEST_GRAM + 1):
            last = self._stream[places + length - 1]
            goes_on = last > _LINE_END
            places, grams, last = places[goes_on], grams[goes_on], last[goes_on]
            keys = grams.astype(np.int64) * len(self._words) + last
            distinct, firsts, grams = np.unique(keys, return_index=True, return_inverse=True)
            ones = np.ones(len(places), np.bool_)
            held = sparse.csc_array((ones, (self._text_at[places], grams)), (self._texts, len(distinct)))
            is_common = np.diff(held.indptr) >= least
            blocks.append(held[:, is_common])
            self._firsts += [(first, length) for first in places[firsts[is_common]].tolist()]
            places, grams = places[is_common[grams]], grams[is_common[grams]]
        return sparse.hstack(blocks, format="csr", dtype=np.float32)

    def _repeated(self) -> Floats:
        end = max(0, len(self._stream) - _LONGEST_GRAM)
        texts = self._text_at[:end]
        hashes = texts.astype(np.uint64)
        for offset in range(_LONGEST_GRAM):
            hashes = hashes * np.uint64(1_000_003) + self._stream[offset : end + offset].astype(np.uint64)
        _, firsts = np.unique(hashes, return_index=True)
        distinct = np.bincount(texts[firsts], minlength=self._texts)
        return 1 - (distinct + 1) / (np.bincount(texts, minlength=self._texts) + 1)


def _window(texts: Sequence[str]) -> int:
    """Return the most characters of each text that can be read within the limit for all."""
    lengths = np.array([len(text) for text in texts])
    some = "\n".join(_ends_of(text, 3_000) for text in texts[:: 1 + len(texts) // _TEXTS_TO_MEASURE])
    tokens_to_a_character = len(tokens_of(some)) / max(1, len(some))
    window = int(lengths.max())
    while np.minimum(lengths, window).sum() * tokens_to_a_character > _MOST_TOKENS:
        window = int(window * 0.9)
    return window


def _ends_of(text: str, window: int) -> str:
    return text if len(text) <= window else f"{text[: window // 3]}\n{text[window // 3 - window :]}"
