"""Find what a response gives as its answer, for verifiers that read formulas.

In order: explicit marks, "the answer is", bold, the last sentence that holds an answer.
"""

import re
from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from typing import Generic, Literal, NamedTuple, TypeVar

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers._final_answer import Span, explicit_marks, spoken_marks, without_reasoning
from verifenv.verifiers._statement import DENIED, MAYBE, REFUTED

T = TypeVar("T")

MAX_STATEMENT = 4_000  # characters
_MAX_MARKS = 200
_MAX_CHARACTERS = 5 * MAX_STATEMENT  # in all that is read
_LAST_SENTENCES = 30
_NEARBY = 300

_SENTENCE_END = re.compile(
    r"[\n。.?!,](?:(?<=[\n。])"
    r"|(?<=[.?])(?<![apie]\.[meg]\.)(?<!\\right\.)(?<!approx\.)(?<!\.\.)[*\"')$]{0,3}[ \t]+(?=[*A-Z\d(])"
    r"|(?<=!)[*\"]{0,3}[ \t]+(?=[A-Z][a-z])|(?<=,) (?=\"\w+\":))"
)
_DISPLAY = re.compile(r"\\\[(?:(?!\\\[).)*?\\\]|\$\$.*?\$\$|\\begin\{(?:(?!\\begin\{).)*?\\end\{", re.S)
_LINE_GOES_ON = re.compile(
    r"\n(?:(?:(?<=[-+=,/(^]\n)(?<!--\n)(?<!==\n)|(?<=[+=,] \n)|(?<=\s(?:or|is)\n)|(?<= (?:and|are)\n))"
    r"\n?(?![-*•] )|\n?(?=[+=](?!=)|or\b|and\b|\$?\\(?:times|cdot|approx)))"
)
_BULLETS = re.compile(r":(?:(?<=\bis:)|(?<=\bare:)|(?<=nswers:)|(?<=nswer:))[* ]{0,4}\n?(?:\n[-*•] .*)+")
_BOLD = re.compile(r"(?<![\w)\]}*])\*\*(?=[^\s*])([^\n]{1,300}?)(?<=\S)\*\*(?![\w(])")
_HEADING = re.compile(r"(?i)\W*(?:step|case|part|method|note|check|example|problem|question)\b|.*:$|\d+\. \w")
_CONCLUDES = re.compile(r"(?i)\b(?:so|thus|therefore|hence|total|finally)\b[^\n.]{0,200}\d|= ?\S?\d")
_CHECKING = re.compile(
    r"\W*(?:(?:to|double|quick|sanity)[ -])?(?:check|verif|note\b|let me know|i hope)", re.I
)
_DECORATION = re.compile(r"^\s*(?:#+|>(?= [A-Za-z*])|•|step \d+[.:)]|\d+[.)](?= +[A-Za-z]{2}))\s*", re.I)
_EMPHASIS = re.compile(
    r"(?<![\w)\]}*])(\*{1,3}|__)([^\s*].{0,300}?)(?<![\s*])\1(?![\w(*])"
    r"|^\s*\*+|\*{1,3}(?=[\s.,:]*$|\.? [a-z]{2})"
)
_CLOSERS = r"(?:[\s$*}]|\\[\])]|</answer>)*"
_FILLER = (
    r"(?:[\s,.;:!?(—…*]|\\text\{|\b(?:it['’]s|it|that|this|is|else|even|just|rather|no|well|should|be)\b)*"
)
_OFFERS = re.compile(
    rf"{_CLOSERS}(?P<unit>(?:\\text\{{ ?)?[A-Za-z/%°^\d]{{1,20}}\b{_CLOSERS})??{_FILLER}"
    rf"(?:(?:{MAYBE}|wait|actually|correction|oops|sorry|i meant?)\b{_FILLER})+\}}?",
    re.I,
)
_OFFERED = re.compile(
    r"(?:,| |\\text\{)or(?: maybe| perhaps| possibly)? ?\}?[ $]*(?:\\[(\[] ?)?(?:\\boxed\{|\*\*)$"
)
_OPENERS = re.compile(r"(?:[ $]|\\[(\[]|\\boxed\{|\*\*)*$")


class Statement(NamedTuple):
    text: str
    kind: Literal["marked", "prose", "rival"]
    after: str = ""  # a unit may stand outside the box


class Answers(NamedTuple, Generic[T]):
    given: list[T]
    rivals: list[T]  # offered beside them, as in "\boxed{3}, or maybe 4"


Reader = Callable[[Statement], T | Result]


def final_answers(response: str, read: Reader[T]) -> Answers[T] | Result:
    """`read` gives `no_answer` for a statement that holds none, and the search goes on."""
    text = (without_reasoning(response) if "<" in response else response).rstrip()
    marks = explicit_marks(text)
    if len(marks) > _MAX_MARKS:  # a model may be stuck repeating its answer
        marks = sorted({text[mark.start : mark.end]: mark for mark in marks}.values())
    if len(marks) > _MAX_MARKS:
        return abstain("ambiguous_answer")
    search = _Search(text, read)
    if marks:
        return search.marked(marks)
    if "\n" in text:
        search.text = _with_whole_lines(text)
    return search.spoken() or search.bold() or search.last_sentence()


def _with_whole_lines(text: str) -> str:
    """Put each formula, and each list of answers, on one line."""
    text = _DISPLAY.sub(lambda display: display[0].replace("\n", " "), text.replace("\r\n", "\n"))
    text = _BULLETS.sub(lambda bullets: ": " + ", ".join(re.split(r"\n[-*•] ", bullets[0])[1:]), text)
    return _LINE_GOES_ON.sub(" ", text)


def _holds_nothing(reading: object) -> bool:
    return isinstance(reading, Result) and reading.reason == "no_answer"


class _Search(Generic[T]):
    def __init__(self, text: str, read: Reader[T]) -> None:
        self.text, self._read = text, read
        self._characters = 0

    def read(self, text: str, kind: Literal["marked", "prose", "rival"], after: str = "") -> T | Result:
        self._characters += len(text)
        if len(text) > MAX_STATEMENT or self._characters > _MAX_CHARACTERS:
            return abstain("formula_too_large")
        if kind != "marked":
            text = _DECORATION.sub("", text)
        return self._read(
            Statement(_EMPHASIS.sub(r"\2", text) if "*" in text or "__" in text else text, kind, after)
        )

    def marked(self, marks: Sequence[Span]) -> Answers[T] | Result:
        found = self._answers(marks, "marked")
        if isinstance(found, Answers) and len(self.text) - marks[-1].end > 10:
            # A mark outranks the musing before it, but not another answer announced after it.
            for span in self._phrases(marks[-1].end):
                if not isinstance(later := self.read(self.text[span.start : span.end], "rival"), Result):
                    found.rivals.append(later)
        return found or rejected("no_answer")

    def spoken(self) -> Answers[T] | Result | None:
        spans = self._phrases(0)
        return abstain("ambiguous_answer") if len(spans) > _MAX_MARKS else self._answers(spans, "prose")

    def bold(self) -> Answers[T] | Result | None:
        if "**" not in self.text:
            return None
        start = max(0, len(self.text) - MAX_STATEMENT)
        spans = [
            Span(*match.span(1)) for match in _BOLD.finditer(self.text, start) if not _HEADING.match(match[1])
        ]
        spans = [
            span for span in spans if not _holds_nothing(self.read(self.text[span.start : span.end], "prose"))
        ]
        if not spans or _CONCLUDES.search(self.text, spans[-1].end):
            return None
        # Earlier ones were steps, unless they share the last one's sentence or stand next to it.
        first = len(spans) - 1
        while first and self._are_neighbours(spans[first - 1], spans[first]):
            first -= 1
        return self._answers(spans[first:], "marked")

    def last_sentence(self) -> Answers[T] | Result:
        start = max(0, len(self.text) - _MAX_CHARACTERS)
        ends = [Span(start, start), *(Span(*end.span()) for end in _SENTENCE_END.finditer(self.text, start))]
        sentences = [Span(a.end, b.start) for a, b in pairwise([*ends, Span(len(self.text), 0)])]
        sentences = [span for span in sentences if self.text[span.start : span.end].strip()]
        for index in islice(reversed(range(len(sentences))), _LAST_SENTENCES):
            span = sentences[index]
            if index and _CHECKING.match(self.text, span.start):
                continue
            if index and self.text.startswith(("- ", "* "), span.start):
                span = Span(span.start + 2, span.end)  # a dash is a bullet only where other lines come first
            if (found := self._answers([span], "prose")) is not None:
                if index and isinstance(found, Answers):
                    self._add_earlier_option(found, sentences[index - 1], span)
                return found
        return rejected("no_answer")

    def _add_earlier_option(self, found: Answers[T], earlier: Span, last: Span) -> None:
        """The 3 in "It is 3. Or maybe 4.", and in a bare 3 on the line above a bare 4."""
        before, text = (self.text[span.start : span.end] for span in (earlier, last))
        if _OFFERS.match(text[:_NEARBY]):
            rival = self.read(before, "prose")
        elif "=" in before + text or isinstance(self.read(text, "rival"), Result):
            return
        else:
            rival = self.read(before.removeprefix("- "), "rival")
        if not isinstance(rival, Result):
            found.rivals.append(rival)

    def _are_neighbours(self, first: Span, second: Span) -> bool:
        between = self.text[first.end : second.start]
        return bool(
            re.fullmatch(r"\W*(?:[A-Za-z]+\W+)?(?:and\W+)?", between) and not re.search("[=+×]", between)
        ) or bool(re.search(rf"(?i)\b{MAYBE}\b", between) and len(between) < 60)

    def _phrases(self, start: int) -> list[Span]:
        rest = self.text[start:]
        spans = spoken_marks(rest, length=MAX_STATEMENT + 1, count=_MAX_MARKS + 1, ends=_SENTENCE_END)
        return [Span(start + span.start, start + span.end) for span in spans]

    def _answers(self, spans: Sequence[Span], kind: Literal["marked", "prose"]) -> Answers[T] | Result | None:
        found: Answers[T] = Answers([], [])
        for index, span in enumerate(spans):
            earliest = max(spans[index - 1].end if index else 0, span.start - _NEARBY)
            latest = min(
                spans[index + 1].start if index + 1 < len(spans) else len(self.text), span.end + _NEARBY
            )
            before, after = self.text[earliest : span.start], self.text[span.end : latest]
            reading = self.read(self.text[span.start : span.end], kind, after)
            if _holds_nothing(reading):
                continue
            if isinstance(reading, Result):
                return reading
            if kind == "marked" and _is_denied(before, after):
                return abstain("ambiguous_answer")
            found.given.append(reading)
            found.rivals.extend(self._rivals(before, after))
        return found if found.given else None

    def _rivals(self, before: str, after: str) -> list[T]:
        readings = []
        if len(after) > 4 and (offer := _OFFERS.match(after)):
            option = _SENTENCE_END.split(after[offer.end() :], maxsplit=1)[0].rstrip(". ")
            option = option.removesuffix(")") if option.count(")") > option.count("(") else option
            readings.append(self.read(option, "rival", offer["unit"] or ""))
        if "or" in before[-40:] and (offer := _OFFERED.search(before[-40:])):
            sentence = _SENTENCE_END.split(before[: -len(offer[0])])[-1]
            option = re.split(r"\b(?:is|are|be|either|get)\b", sentence)[-1]
            readings.append(self.read(option, "rival", after))
        return [reading for reading in readings if not isinstance(reading, Result)]


def _is_denied(before: str, after: str) -> bool:
    """ "Not \\boxed{18}", or "\\boxed{18} is wrong"."""
    if re.search("not|n['’]t|never|than|instead|but|except", lead := before[-60:]) and DENIED.search(
        _OPENERS.sub("", lead)
    ):
        return True
    return len(after) > 8 and REFUTED.match(" " + after.lstrip("}$*\\)] ")) is not None
