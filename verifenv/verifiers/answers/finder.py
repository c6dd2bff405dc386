"""Find what a response gives as its answer, for verifiers that read formulas.

In order: explicit marks, "the answer is", bold, the last sentence that holds an answer.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, Literal, NamedTuple, TypeVar

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers.answers import surroundings as around
from verifenv.verifiers.answers.assertions import is_doubted
from verifenv.verifiers.answers.layout import SENTENCE_END, with_whole_lines, without_markup
from verifenv.verifiers.answers.marks import Span, explicit_marks, spoken_marks, without_reasoning

T = TypeVar("T")
Kind = Literal["marked", "prose", "bare"]  # a bare statement must be a formula and nothing else

MAX_STATEMENT = 4_000  # characters
_MAX_MARKS = 200
_MAX_CHARACTERS = 5 * MAX_STATEMENT  # in all that is read
_LAST_SENTENCES = 30
_NEARBY = 300
_BOLD = re.compile(r"(?<![\w)\]}*])\*\*(?=[^\s*])([^\n]{1,300}?)(?<=\S)\*\*(?![\w(])")
_STATES = re.compile(r"(?:\b(?:is|are)|[=:]) *[^\sa-z]")
_OR_THE_ANSWER = re.compile(r",? (?:or|and|but) (?:\w+ ){0,3}answer\b")
_NAMED_LINE = re.compile(r"\W*(?:(?:so|also|thus),? )?\W*([a-z](?:_\S{1,4})?) ?=[^=]*", re.I)


class Statement(NamedTuple):
    text: str
    kind: Kind
    after: str = ""  # a unit may stand outside the box


@dataclass(slots=True)
class Answers(Generic[T]):
    given: list[T]
    rivals: list[T]  # offered beside them, as in "\boxed{3}, or maybe 4"
    above: list[T]  # lines such as "x = 2" right above an unmarked last line of that kind
    is_taken_back: bool = False  # whether a second thought gave one of the rivals


Reader = Callable[[Statement], T | Result]


def final_answers(response: str, read: Reader[T]) -> Answers[T] | Result:
    """`read` gives `no_answer` for a statement that holds none, and the search goes on."""
    text = without_reasoning(response).rstrip()
    marks = explicit_marks(text)
    if len(marks) > _MAX_MARKS:  # a model may be stuck repeating its answer
        marks = sorted({text[mark.start : mark.end]: mark for mark in marks}.values())
    if len(marks) > _MAX_MARKS:
        return abstain("ambiguous_answer")
    return _Search(text, read).marked(marks) if marks else _unmarked(text, read)


def has_mark(text: str) -> bool:
    """Return whether `text` marks an answer, explicitly or in words such as "the answer is"."""
    return bool(explicit_marks(text) or spoken_marks(text, length=1, count=_MAX_MARKS))


def _unmarked(text: str, read: Reader[T]) -> Answers[T] | Result:
    search = _Search(with_whole_lines(text) if "\n" in text else text, read)
    return search.spoken() or search.bold() or search.last_sentence()


def _holds_nothing(reading: object) -> bool:
    return isinstance(reading, Result) and reading.reason == "no_answer"


class _Search(Generic[T]):
    def __init__(self, text: str, read: Reader[T]) -> None:
        self.text, self._read = text, read
        self._characters = 0

    def read(self, text: str, kind: Kind, after: str = "") -> T | Result:
        self._characters += len(text)
        if len(text) > MAX_STATEMENT or self._characters > _MAX_CHARACTERS:
            return abstain("formula_too_large")
        return self._read(Statement(without_markup(text, is_marked=kind == "marked"), kind, after))

    def at(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def marked(self, marks: Sequence[Span]) -> Answers[T] | Result:
        found = self._answers(marks, "marked")
        is_tag = len(marks) == 1 and self.text.startswith("</", marks[0].end)
        if is_tag and isinstance(found, Result) and SENTENCE_END.search(self.at(marks[0]).strip()):
            return _unmarked(self.at(marks[0]).strip(), self._read)  # a whole solution inside the tags
        if isinstance(found, Answers) and len(self.text) - marks[-1].end > 10:
            # A mark outranks the musing before it, but not another answer announced after it.
            announced = self._bare(self._phrases(marks[-1].end))
            found.rivals.extend(announced)
            self._add_second_thought(found, marks[-1])
            found.is_taken_back &= not announced
        return found or rejected("no_answer")

    def spoken(self) -> Answers[T] | Result | None:
        spans = self._phrases(0)
        if len(spans) > _MAX_MARKS:
            return abstain("ambiguous_answer")
        for index in reversed(range(len(spans))):
            span = spans[index]
            if is_doubted(self.text[max(0, span.start - 80) : span.start]):
                return abstain("ambiguous_answer")
            opens = self.text.endswith("**", 0, span.start) and self.at(span).count("**") % 2
            found = self._stressed(self._bold_values(span.start - 2 * opens, span.end)) or self._answers(
                [span], "prose"
            )
            if isinstance(found, Answers):
                # Earlier ones count if they give a value, not if they describe it.
                found.rivals.extend(self._bare(spans[:index]))
                self._add_second_thought(found, span)
            if found is not None:
                return found
        return None

    def bold(self) -> Answers[T] | Result | None:
        spans = self._bold_values(max(0, len(self.text) - MAX_STATEMENT), len(self.text))
        if not spans:
            return None
        # Where bold marks several steps, or a conclusion follows it, it is not the answer's mark.
        rest = self.text[spans[-1].end :]
        is_one_of_many = "\n" in self.text[spans[0].end : spans[-1].start] and re.search(r"\n.*\d", rest)
        stands_first = spans[-1].start == 2 and rest.startswith("**\n")
        if not stands_first and (is_one_of_many or around.CONCLUDES.search(rest)):
            return None
        found = self._stressed(spans)
        if isinstance(found, Answers):
            self._add_second_thought(found, spans[-1])
        return found

    def last_sentence(self) -> Answers[T] | Result:
        start = max(0, len(self.text) - _MAX_CHARACTERS)
        ends = [Span(start, start), *(Span(*end.span()) for end in SENTENCE_END.finditer(self.text, start))]
        spans = (Span(a.end, b.start) for a, b in pairwise([*ends, Span(len(self.text), 0)]))
        sentences = [span for span in spans if self.at(span).strip()][-_LAST_SENTENCES:]
        texts = [self.at(span) for span in sentences]
        for index in around.closing_order(texts):
            span = sentences[index]
            if around.CANNOT_TELL.search(texts[index]) or around.breaks_off(texts[index:]):
                break
            if index and texts[index].startswith(("- ", "* ")):
                span = Span(span.start + 2, span.end)  # a dash is a bullet only where other lines come first
            if (found := self._answers([span], "prose")) is not None:
                if index and isinstance(found, Answers):
                    self._add_earlier_lines(found, texts[:index], self.at(span))
                return found
        return rejected("no_answer")

    def _add_earlier_lines(self, found: Answers[T], earlier: list[str], last: str) -> None:
        if around.offers_another(last):  # "It is 3. Or maybe 4."
            found.rivals.extend(self._readable([earlier[-1]], "prose"))
        elif named := _NAMED_LINE.fullmatch(last):
            while earlier and (line := _NAMED_LINE.fullmatch(earlier[-1])):
                lines = found.given if line[1] == named[1] else found.above
                lines[:0] = self._readable([earlier.pop().removeprefix("- ")], "prose")
        elif "=" not in earlier[-1] + last and len(earlier[-1]) < 40 and self._readable([last], "bare"):
            found.rivals.extend(self._readable([earlier[-1].removeprefix("- ")], "bare"))

    def _add_second_thought(self, found: Answers[T], mark: Span) -> None:
        if around.SECOND_THOUGHT.search(self.text, mark.end, mark.end + _NEARBY):
            last = _Search(self.text[mark.end :], self._read).last_sentence()
            if isinstance(last, Answers):
                found.rivals.extend(last.given)
                found.is_taken_back = True

    def _readable(self, texts: Sequence[str], kind: Kind, after: str = "") -> list[T]:
        readings = (self.read(text, kind, after) for text in texts)
        return [reading for reading in readings if not isinstance(reading, Result)]

    def _bare(self, spans: Sequence[Span]) -> list[T]:
        texts = (_OR_THE_ANSWER.split(self.at(span), maxsplit=1)[0] for span in spans)
        return self._readable(list(dict.fromkeys(texts)), "bare")

    def _phrases(self, start: int) -> list[Span]:
        marks = spoken_marks(self.text[start:], length=MAX_STATEMENT + 1, count=_MAX_MARKS + 1)
        spans = [Span(start + span.start, start + span.end) for span in marks]
        return [
            span for span in spans if not around.is_supposed(self.text[max(0, span.start - 120) : span.start])
        ]

    def _bold_values(self, start: int, end: int) -> list[Span]:
        """Bold that gives a value. "Approach 2" is a heading, and a lone letter is a name."""
        if self.text.find("**", start, end) < 0:
            return []
        return [
            Span(*match.span(1))
            for match in _BOLD.finditer(self.text, start, end + 3)
            if not re.fullmatch(r"\$?[a-z]\$?|[A-Z]\.|.*:", match[1])
            and self._readable([match[1]], "prose" if _STATES.search(match[1]) else "bare")
        ]

    def _stressed(self, spans: Sequence[Span]) -> Answers[T] | Result | None:
        """The last bold value and those offered with it. None if its sentence has to be read whole."""
        first = len(spans) - 1
        while first > 0 and around.are_offered_together(self.text[spans[first - 1].end : spans[first].start]):
            first -= 1
        if not spans or any(
            around.is_part_of_more(*self._around(spans, i)) for i in range(first, len(spans))
        ):
            return None
        return self._answers(spans[first:], "marked")

    def _around(self, spans: Sequence[Span], index: int) -> tuple[str, str]:
        start, end = spans[index]
        earliest = spans[index - 1].end if index else 0
        latest = spans[index + 1].start if index + 1 < len(spans) else len(self.text)
        return self.text[max(earliest, start - _NEARBY) : start], self.text[end : min(latest, end + _NEARBY)]

    def _answers(self, spans: Sequence[Span], kind: Kind) -> Answers[T] | Result | None:
        found: Answers[T] = Answers([], [], [])
        for index, span in enumerate(spans):
            before, after = self._around(spans, index)
            reading = self.read(self.at(span), kind, after)
            if _holds_nothing(reading):
                if around.GIVES_UP.search(self.at(span)):
                    return rejected("multiple_answers" if len(spans) > 1 else "no_answer")
                continue
            if isinstance(reading, Result):
                return reading
            if kind == "marked" and around.is_denied(before, after):
                return abstain("ambiguous_answer")
            found.given.append(reading)
            for option, unit in around.options_beside(before, after):
                found.rivals.extend(self._readable([option], "bare", unit))
        return found if found.given else None
