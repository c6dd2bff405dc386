"""Find the places where a response marks its final answer."""

import re
from collections.abc import Iterator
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
_PLAIN_NUMBER = re.compile(
    r"[-$\\*]*\d[\d,/]*(?:\.\d+)?[%$*\s]*"
)  # all else, with lines below it, is a heading
_PHRASE = re.compile(
    r"(?<!check our )(?<!check the )(?<!verify the )\b(final[ _])?answers?[*_ \"]{0,4}"
    r"(?:(?:to [\w ]{1,30}? )?(is|are|would be|will be|should be)\b|[:=]|\n)[\s:*_]{0,20}(?:(?<=\n)[-•] )?",
    re.I,
)
_PLACEHOLDER = re.compile(r"[\s.…]*|(?:\\text\{)?(?:your |final )*answer(?: here)?\}?", re.I)
_WORKING = re.compile(
    r"[^.\n\d]{0,100}\d(?:(?!\. )[^=\n]){0,100}=|\d[.)] +\S.{0,200}\n\d[.)] |first|step|let", re.I
)
_SHORT_LABEL = re.compile(r"\s*(?:A|Ans|Result)[.:]\s")


class Span(NamedTuple):
    start: int
    end: int


def without_reasoning(response: str) -> str:
    """Drop `<think>` blocks, also one whose opening tag was in the prompt or whose end was cut off."""
    if "<" not in response and "[THINK]" not in response and "[/THINK]" not in response:
        return response
    kept: list[str] = []
    position, inside = 0, False
    for tag in _THINK_TAG.finditer(response):
        opens = not any(tag.groups())
        if opens and not inside:
            kept.append(response[position : tag.start()])
        inside, position = opens, tag.end()
    return "\n".join(kept if inside else [*kept, response[position:]])


def explicit_marks(text: str) -> list[Span]:
    r"""The contents of `\boxed{}`, `<answer>` and `####`, in order."""
    if "box" not in text and "####" not in text and "</" not in text:
        return []
    last_line = text.rstrip().rfind("\n")
    hashes = (
        Span(*match.span(1))
        for match in _HASHES.finditer(text)
        if match.end() > last_line or _PLAIN_NUMBER.fullmatch(match[1])
    )
    # Models echo the instruction to answer in \boxed{}.
    spans = sorted(
        s for s in (*_boxes(text), *_tagged(text), *hashes) if not _PLACEHOLDER.fullmatch(text, *s)
    )
    # Of nested marks, the inner one is the answer.
    return [span for i, span in enumerate(spans) if i + 1 == len(spans) or spans[i + 1].start >= span.end]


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
    """What follows "the answer is" and its kin, to the sentence's end or for `length` characters.

    Once an answer is called final, earlier ones were drafts. The first `count` are returned.
    """
    spans: list[Span] = []
    word = _ANSWER_WORD.search(text)  # much quicker to look for than the phrase
    phrases = list(_PHRASE.finditer(text, max(0, word.start() - len("final ")))) if word else []
    first = next((index for index, match in enumerate(phrases) if match[1]), 0)
    for match in phrases[first : first + count]:
        stop = min(match.end() + length, len(text))
        end = SENTENCE_END.search(text, match.end(), stop)
        # "Answer:" may also be the heading of a whole solution.
        if match[2] or match[1] or not _WORKING.match(text, match.end()):
            spans.append(Span(match.end(), end.start() if end else stop))
    last_line = text.rstrip().rfind("\n") + 1
    if short := _SHORT_LABEL.match(text, last_line):
        spans.append(Span(short.end(), len(text)))
    return spans


def _boxes(text: str) -> Iterator[Span]:
    position = 0
    while first := _BOX.search(text, position):
        if first.lastindex:  # nothing is nested in it
            position = first.end()
            yield Span(*first.span(1))
            continue
        opened: list[int | None] = [first.end()]
        position = len(text)
        for match in _BOX_OR_BRACE.finditer(text, first.end()):
            if match[0] == "}":
                if (start := opened.pop()) is not None:
                    yield Span(start, match.start())
                if not opened:
                    position = match.end()
                    break
            elif len(match[0]) != 2:
                opened.append(None if match[0] == "{" else match.end())


def _tagged(text: str) -> Iterator[Span]:
    start = None
    for tag in _ANSWER_TAG.finditer(text):
        if tag[1] and start is not None:
            yield Span(start, tag.start())
        start = None if tag[1] else tag.end()
