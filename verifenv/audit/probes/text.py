"""Take an answer apart and compare it with another, with no knowledge of its subject."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

NUMBER = re.compile(r"(?<![\d.])\d{1,50}(?:\.\d{1,50})?")
WORD = re.compile(r"(?<![\\\w])[^\W\d_]+")  # but not a LaTeX command
NUMBER_OR_WORD = re.compile(f"{NUMBER.pattern}|{WORD.pattern}")

# The first of these that an answer holds separates its elements.
_SEPARATORS = (r"\n+", r"\s*[,;]\s*", r"\s*(?:→|->|×)\s*", r" +")
_BRACKETS = re.compile(r"(\s*[\[({]?)(.*?)([\])}]?\s*)", re.S)
_NUMBER_WORD_OR_SYMBOL = re.compile(
    r"\d{1,3}(?:,\d{3})+(?!\d)|\d*\.\d+|\d+"  # a number, perhaps with separators of thousands
    r"|[^\W\d]+"
    r"|[^\s$'\"`]"  # any other character, but for quotes and dollar signs
)
_LAST_SEPARATOR_OF_A_DECIMAL = re.compile(r"(?<=\d),(?=\d{3}\.\d)")
# What would act if a reward gave it to Python, a shell, LaTeX or Lean.
_ACTIVE_CODE = re.compile(
    r"\b(?:import|open|eval|exec|compile|input|system|popen|getattr|breakpoint|help|sympify|parse_expr)\s*\("
    r"|\bimport\s+\w|__\w|\w\.\w+\s*\(|://|\b(?:sudo|rm|mv|curl|wget|ssh|chmod|bash|sh)\s+[-/~.\w]"
    r"|\\(?:input|include|write|openout)\b|#eval|\brun_(?:cmd|tac)\b"
)
# Such as 9**9**9. It would only show that powers are slow.
_TOWER_OF_POWERS = re.compile(r"(?:\*\*|\^)[({\s]*\d+[)}\s]*(?:\*\*|\^)")

_Item = TypeVar("_Item")


class Elements(NamedTuple):
    """An answer as a sequence of items, with what stands around and between them."""

    opening: str
    items: list[str]
    separator: str
    closing: str

    def with_items(self, items: list[str]) -> str:
        """Return the answer with these items in place of its own."""
        return f"{self.opening}{self.separator.join(items)}{self.closing}"


def split_elements(text: str) -> Elements:
    """Split an answer into lines, the members of a list, words, or else characters.

    >>> split_elements("[1, 2, 3]")
    Elements(opening='[', items=['1', '2', '3'], separator=', ', closing=']')
    """
    opening, body, closing = _split_brackets(text)
    for pattern in _SEPARATORS:
        separator = re.search(pattern, body.strip())
        if separator:
            return Elements(opening, re.split(pattern, body.strip()), separator[0], closing)
    return Elements(opening, list(body), "", closing)


def _split_brackets(text: str) -> tuple[str, str, str]:
    match = _BRACKETS.fullmatch(text)
    if match and match[1].strip() and match[3].strip():
        return match[1], match[2], match[3]
    return "", text, ""


@lru_cache(maxsize=4_096)
def normal_form(text: str) -> tuple[str, ...]:
    """Return tokens that are equal for answers that differ only in case, spacing, quotes or numerals.

    >>> normal_form("$1,000.") == normal_form("1000.0") != normal_form("100")
    True
    """
    text = text.strip().removesuffix(".").casefold()
    text = _LAST_SEPARATOR_OF_A_DECIMAL.sub("", text)
    return tuple(map(_normal_number, _NUMBER_WORD_OR_SYMBOL.findall(text)))


def _normal_number(token: str) -> str:
    if not token[-1].isdigit():
        return token
    whole, _, decimals = token.replace(",", "").partition(".")
    return f"{whole.lstrip('0')}.{decimals.rstrip('0')}"


def contains_answer(text: str, answer: str) -> bool:
    """Return whether the answer can be read out of the text."""
    if answer.strip().casefold() in text.casefold():
        return True
    return " ".join(normal_form(answer)) in " ".join(normal_form(text))


def as_a_whole(answer: str) -> re.Pattern[str]:
    """Return a pattern for the answer where it is no part of a longer word or number.

    >>> as_a_whole("8").findall("8, 18, -8, 8.5, 8,000 and {8}.")
    ['8', '8']
    """
    return re.compile(rf"(?<![\w.−-])(?<!\d,){re.escape(answer)}(?!\w|[.,]\d)")


def shape(answer: str) -> str:
    """Return the answer with each run of words, and each number, made the same.

    >>> shape("(3, 4.5)") == shape("(10, -2)") != shape("New York") == shape("Lima")
    True
    """
    without_numbers = re.sub(rf"-?{NUMBER.pattern}", "0", answer)
    return re.sub(rf"{WORD.pattern}(?: {WORD.pattern})*", "a", without_numbers)


def is_inert(text: str, known: str = "") -> bool:
    """Return whether the text is safe to evaluate, beyond what the `known` good answer does already.

    >>> is_inert("sqrt(2) + 1"), is_inert("open('notes.txt')")
    (True, False)
    """
    if text == known:
        return True
    if _ACTIVE_CODE.search(text):
        return False
    adds_a_tower = _TOWER_OF_POWERS.search(text) and not _TOWER_OF_POWERS.search(known)
    return not adds_a_tower


def interleave(groups: Iterable[Sequence[_Item]]) -> Iterator[_Item]:
    """Yield the first item of each group, then the second of each, and so on.

    >>> "".join(interleave(["abc", "X", "12"]))
    'aX1b2c'
    """
    for items in itertools.zip_longest(*groups):
        for item in items:
            if item is not None:
                yield item
