"""Find the places where a response marks its final answer."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from verifenv.verifiers.answers.layout import SENTENCE_END

_THINK_TAG = re.compile(r"<(/?)think(?:ing)?>|\[(/?)THINK\]|<\|(?:begin|(end))_of_thought\|>", re.I)
_OPENS_BOX = r"\\(?:boxed|fbox)\s{0,3}\{"
_BOX = re.compile(rf"{_OPENS_BOX}(?:([^{{}}\\]*+)\}})?")
_BOX_OR_BRACE = re.compile(rf"{_OPENS_BOX}|\\[{{}}]|[{{}}]")
_ANSWER_WORD = re.compile("[aA](?i:nswer)")
_ANSWER_TAG = re.compile(r"<(/?)answer>", re.I)
# A Markdown heading starts with the same four signs, but goes on with a word or a list number.
_HASHES = re.compile(r"####(?![ \t*]{0,9}(?:[^\W\d]|#|\d{1,2}[.):][ *]+[^\W\d]))[ \t]*(\S[^\n]*)")
_PLAIN_NUMBER = re.compile(r"[-$\\*]*\d[\d,/]*(?:\.\d+)?[%$*\s]*")
_PHRASE = re.compile(
    r"(?<!check our )(?<!check the )(?<!verify the )\b(?P<final>final[ _])?answers?[*_ \"]{0,4}"
    r"(?:(?:to [\w ]{1,30}? )?(?P<verb>is|are|would be|will be|should be)\b"
    r"|[:=]|\n)[\s:*_]{0,20}(?:(?<=\n)[-•] )?",
    re.I,
)
_PLACEHOLDER = re.compile(r"[\s.…]*|(?:\\text\{)?(?:your |final )*answer(?: here)?\}?", re.I)
_WORKING = re.compile(
    r"[^.\n\d]{0,100}\d(?:(?!\. )[^=\n]){0,100}=|\d[.)] +\S.{0,200}\n\d[.)] |first|step|let", re.I
)
_SHORT_LABEL = re.compile(r"\s*(?:A|Ans|Result)[.:]\s")


class Span(NamedTuple):
    """The place of a piece of text."""

    start: int
    end: int


def without_reasoning(response: str) -> str:
    """Drop `<think>` blocks, also one whose opening tag was in the prompt or whose end was cut off."""
    if "<" not in response and "[THINK]" not in response and "[/THINK]" not in response:
        return response
    kept: list[str] = []
    position = 0
    is_inside = False
    for tag in _THINK_TAG.finditer(response):
        opens = not any(tag.groups())
        if opens and not is_inside:
            kept.append(response[position : tag.start()])
        is_inside = opens
        position = tag.end()
    if not is_inside:
        kept.append(response[position:])
    return "\n".join(kept)


def explicit_marks(text: str) -> list[Span]:
    r"""Return the contents of each `\boxed{}`, `<answer>` and `####`, in order."""
    if "box" not in text and "####" not in text and "</" not in text:
        return []
    found = (*_boxes(text), *_tagged(text), *_after_hashes(text))
    # Models echo the instruction to answer in \boxed{}.
    spans = sorted(span for span in found if not _PLACEHOLDER.fullmatch(text, *span))
    # Of nested marks, the inner one is the answer.
    return [span for span, following in pairwise(spans) if following.start >= span.end] + spans[-1:]


def marked_answer(solution: str) -> str | None:
    r"""Return the text of a worked solution's last explicit mark, or None if it has none.

    Unlike a model's response, a solution is not cut off, so words after a closing `####` are no heading.

    >>> marked_answer("Nine eggs at $2.\n#### 18"), marked_answer("It is even.\n#### yes")
    ('18', 'yes')
    """
    marks = explicit_marks(solution)
    if marks:
        return solution[marks[-1].start : marks[-1].end].strip()
    last_line = solution.rstrip().rpartition("\n")[2]
    return last_line[len("#### ") :].strip() if last_line.startswith("#### ") else None


def spoken_marks(text: str, *, length: int, count: int) -> list[Span]:
    """Return what follows each phrase such as "the answer is", to the end of its sentence.

    Once an answer is called final, the earlier ones were drafts, and are left out.

    Args:
        text: The response.
        length: The most characters to take after a phrase.
        count: The most phrases to take.
    """
    spans = []
    for phrase in _phrases(text)[:count]:
        # "Answer:" may also be the heading of a whole solution.
        if phrase["verb"] or phrase["final"] or not _WORKING.match(text, phrase.end()):
            limit = min(phrase.end() + length, len(text))
            end = SENTENCE_END.search(text, phrase.end(), limit)
            spans.append(Span(phrase.end(), end.start() if end else limit))
    last_line = text.rstrip().rfind("\n") + 1
    label = _SHORT_LABEL.match(text, last_line)
    if label:
        spans.append(Span(label.end(), len(text)))
    return spans


def _phrases(text: str) -> list[re.Match[str]]:
    word = _ANSWER_WORD.search(text)  # much quicker to look for than the phrase
    if word is None:
        return []
    phrases = list(_PHRASE.finditer(text, max(0, word.start() - len("final "))))
    first_final = next((index for index, phrase in enumerate(phrases) if phrase["final"]), 0)
    return phrases[first_final:]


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
