r"""Find the explicit marks of a final answer: `\boxed{}`, `<answer>` and `####`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_OPENS_BOX = r"\\(?:boxed|fbox)\s{0,3}\{"
_BOX = re.compile(rf"{_OPENS_BOX}(?:([^{{}}\\]*+)\}})?")
_BOX_OR_BRACE = re.compile(rf"{_OPENS_BOX}|\\[{{}}]|[{{}}]")
_ANSWER_TAG = re.compile(r"<(/?)answer>", re.I)
# A Markdown heading starts with the same four signs, but goes on with a word or a list number.
_HASHES = re.compile(r"####(?![ \t*]{0,9}(?:[^\W\d]|#|\d{1,2}[.):][ *]+[^\W\d]))[ \t]*(\S[^\n]*)")
_PLAIN_NUMBER = re.compile(r"[-$\\*]*\d[\d,/]*(?:\.\d+)?[%$*\s]*")
_PLACEHOLDER = re.compile(r"[\s.…]*|(?:\\text\{)?(?:your |final )*answer(?: here)?\}?", re.I)


class Span(NamedTuple):
    """The place of a piece of text."""

    start: int
    end: int


def explicit_marks(text: str) -> list[Span]:
    r"""Return the contents of each `\boxed{}`, `<answer>` and `####`, in order."""
    if "box" not in text and "####" not in text and "</" not in text:
        return []
    found = (*_boxes(text), *_tagged(text), *_after_hashes(text))
    # Models echo the instruction to answer in \boxed{}.
    spans = sorted(span for span in found if not _PLACEHOLDER.fullmatch(text, *span))
    # Of nested marks, the inner one is the answer.
    return [span for span, following in pairwise(spans) if following.start >= span.end] + spans[-1:]


def marked_answers(solution: str) -> list[str]:
    r"""Return the text of each explicit mark in a worked solution.

    Unlike a model's response, a solution is not cut off, so words after a closing `####` are no heading.

    >>> marked_answers("Nine eggs at $2.\n#### 18"), marked_answers("It is even.\n#### yes")
    (['18'], ['yes'])
    """
    marks = explicit_marks(solution)
    if marks or "#### " not in solution:
        return [solution[start:end].strip() for start, end in marks]
    last_line = solution.rstrip().rpartition("\n")[2]
    return [last_line[len("#### ") :].strip()] if last_line.startswith("#### ") else []


def marked_answer(solution: str) -> str | None:
    """Return the text of a worked solution's last explicit mark, or None if it has none."""
    marks = marked_answers(solution)
    return marks[-1] if marks else None


def _after_hashes(text: str) -> Iterator[Span]:
    last_line = text.rstrip().rfind("\n")
    for match in _HASHES.finditer(text):
        # With lines below it, anything but a plain number is a heading.
        if match.end() > last_line or _PLAIN_NUMBER.fullmatch(match[1]):
            yield Span(*match.span(1))


def _boxes(text: str) -> Iterator[Span]:
    box = _BOX.search(text)
    while box:
        if box.lastindex:  # nothing is nested in it
            yield Span(*box.span(1))
            end = box.end()
        else:
            spans, end = _nested_boxes(text, box.end())
            yield from spans
        box = _BOX.search(text, end)


def _nested_boxes(text: str, start: int) -> tuple[list[Span], int]:
    """Return the box whose contents begin at `start` and those within it, and where it ends."""
    spans = []
    opened: list[int | None] = [start]  # where each open box's contents begin, or None for a plain brace
    for match in _BOX_OR_BRACE.finditer(text, start):
        if match[0] == "}":
            contents = opened.pop()
            if contents is not None:
                spans.append(Span(contents, match.start()))
            if not opened:
                return spans, match.end()
        elif match[0] == "{":
            opened.append(None)
        elif match[0] not in ("\\{", "\\}"):
            opened.append(match.end())
    return spans, len(text)


def _tagged(text: str) -> Iterator[Span]:
    start = None
    for tag in _ANSWER_TAG.finditer(text):
        closes = bool(tag[1])
        if closes and start is not None:
            yield Span(start, tag.start())
        start = None if closes else tag.end()
