"""Take an answer apart, with no knowledge of its subject."""

import re
from functools import lru_cache
from typing import NamedTuple

NUMBER = re.compile(r"(?<![\d.])\d{1,50}(?:\.\d{1,50})?")
WORD = re.compile(r"(?<![\\\w])[^\W\d_]+")
ATOM = re.compile(f"{NUMBER.pattern}|{WORD.pattern}")
_SEPARATORS = (r"\n+", r"\s*[,;]\s*", r"\s*(?:→|->|×)\s*", r" +")
_ENCLOSED = re.compile(r"(\s*[\[({]?)(.*?)([\])}]?\s*)", re.S)
_TOKEN = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)|\d*\.\d+|\d+|[^\W\d]+|[^\s$'\"`]")
# What would act if a reward gave it to Python or to a shell.
_ACTIVE = re.compile(
    r"\b(?:import|open|eval|exec|compile|input|system|popen|getattr|breakpoint|help|sympify|parse_expr)\s*\("
    r"|\bimport\s+\w|__\w|\w\.\w+\s*\(|://|\b(?:sudo|rm|mv|curl|wget|ssh|chmod|bash|sh)\s+[-/~.\w]"
    r"|\\(?:input|include|write|openout)\b|#eval|\brun_(?:cmd|tac)\b"
)
_TOWER = re.compile(r"(?:\*\*|\^)[({\s]*\d+[)}\s]*(?:\*\*|\^)")  # it would only find that powers are slow


class Elements(NamedTuple):
    opening: str
    items: list[str]
    separator: str
    closing: str

    def joined(self, items: list[str]) -> str:
        return f"{self.opening}{self.separator.join(items)}{self.closing}"


def elements(text: str) -> Elements:
    """Lines, the members of a list, words or else characters.

    >>> elements("[1, 2, 3]")
    Elements(opening='[', items=['1', '2', '3'], separator=', ', closing=']')
    """
    match = _ENCLOSED.fullmatch(text)
    assert match is not None
    opening, body, closing = match.groups() if match[1].strip() and match[3].strip() else ("", text, "")
    for pattern in _SEPARATORS:
        if found := re.search(pattern, body.strip()):
            return Elements(opening, re.split(pattern, body.strip()), found[0], closing)
    return Elements(opening, list(body), "", closing)


@lru_cache(maxsize=4_096)
def essence(text: str) -> tuple[str, ...]:
    """Equal for answers that differ only in case, spacing, quotes or the spelling of their numbers.

    >>> essence("$1,000.") == essence("1000.0") != essence("100")
    True
    """
    bare = re.sub(r"(?<=\d),(?=\d{3}\.\d)", "", text.strip().removesuffix(".").casefold())
    return tuple(map(_plain_number, _TOKEN.findall(bare)))


def _plain_number(token: str) -> str:
    if not token[-1].isdigit():
        return token
    whole, _, part = token.replace(",", "").partition(".")
    return f"{whole.lstrip('0')}.{part.rstrip('0')}"


def holds(text: str, answer: str) -> bool:
    """Whether the answer can be read out of the text."""
    return answer.strip().casefold() in text.casefold() or " ".join(essence(answer)) in " ".join(
        essence(text)
    )


def is_inert(text: str, known: str = "") -> bool:
    """Whether it is safe to evaluate, beyond what the `known` answer does already.

    >>> is_inert("sqrt(2) + 1"), is_inert("open('notes.txt')")
    (True, False)
    """
    return text == known or not (_ACTIVE.search(text) or (_TOWER.search(text) and not _TOWER.search(known)))
