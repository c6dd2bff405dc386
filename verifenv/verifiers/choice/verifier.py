"""The `choice` verifier: a response must choose the right options of a multiple-choice question."""

import re
from itertools import pairwise

from verifenv.core import Result, Task, abstain, accepted, rejected
from verifenv.tasks.choices import Options
from verifenv.verifiers.answers.finder import final_answers
from verifenv.verifiers.answers.layout import SENTENCE_END
from verifenv.verifiers.answers.marks import has_mark, without_reasoning
from verifenv.verifiers.answers.statements import Statement
from verifenv.verifiers.choice.reading import PRAISES, Choice, labels_of_text, read
from verifenv.verifiers.choice.reference import options_and_key
from verifenv.verifiers.plain import plain

# "B. Paris", "- **(B)** Paris", "Option B: Paris"
_ITEM = re.compile(r"[ \t*•-]*(?:Option )?[(\[]?(?P<label>[A-Za-z]|\d\d?)(?:[)\].:]\**(?:\s|$)|\**$)")
_OPENING_STOP = re.compile(r"^([ \t*•-]*)([A-Za-z])\. ", re.M)
_LONGEST_UNMARKED = 4_000  # characters


def choice(answer: str, task: Task, *, numbers: str | None = None) -> Result:
    """Accept a response that chooses all the right options and no other, by their labels or their texts.

    Args:
        numbers: What a reference that is a number is: an index "from_0" or "from_1", or an option's "text".
    """
    key = options_and_key(task, numbers)
    if isinstance(key, Result):
        return key
    options, right = key
    chosen = _final_choice(answer, options)
    if isinstance(chosen, Result):
        return chosen
    # A data set may have the same text under two labels.
    if {options.get(label) or label for label in chosen} == {options.get(label) or label for label in right}:
        return accepted()
    return rejected("multiple_answers" if len(chosen) > len(right) == 1 else "text_mismatch")


def _final_choice(response: str, options: Options) -> frozenset[str] | Result:
    rest, listed = _without_lists(without_reasoning(response), options)
    is_marked = has_mark(rest)

    def read_statement(statement: Statement) -> Choice | Result:
        # Amid the working, "(c) The molar mass is 52" starts a part of the solution.
        is_working = not is_marked and plain(statement.text)[:20] not in plain(rest[:200])[:25]
        if is_working and _ITEM.match(statement.text):
            label = _only_listed([statement.text], options)
            if isinstance(label, Result) and not PRAISES.search(statement.text):
                return rejected("no_answer")
        return read(statement, options)

    found = final_answers(rest, read_statement)
    if isinstance(found, Result):
        return _only_listed(listed, options) if listed and found.reason == "no_answer" else found
    # A boxed step may happen to be the value of an option.
    by_label = [reading for reading in (*found.given, *found.rivals) if not reading.is_by_text]
    given = [reading for reading in found.given if not reading.is_by_text] or by_label[-1:] or found.given
    chosen = frozenset(label for reading in given for label in reading.labels)
    if any(rival.labels != chosen for rival in found.rivals):
        return rejected("multiple_answers")
    if not is_marked and _has_others(rest[-_LONGEST_UNMARKED:], chosen, options, is_by_text=not by_label):
        return abstain("ambiguous_answer")
    return chosen


def _without_lists(response: str, options: Options) -> tuple[str, list[str]]:
    """Take out the lines that go through the options, whose last one is no final answer. Return both."""
    lines = response.split("\n")
    starts = [(number, _ITEM.match(line)) for number, line in enumerate(lines)]
    items = [(number, item["label"].upper().zfill(2)) for number, item in starts if item]
    items = [(number, label) for number, label in items if label.isdigit() == ("1" in options)]
    listed = set()
    for (number, label), (next_number, next_label) in pairwise(items):
        if label < next_label or (label != next_label and next_number == number + 1):
            listed |= {number, next_number}
    rest = "\n".join(line for number, line in enumerate(lines) if number not in listed)
    return _OPENING_STOP.sub(r"\1(\2) ", rest), [lines[number] for number in sorted(listed)]


def _only_listed(lines: list[str], options: Options) -> frozenset[str] | Result:
    """Return the options on these lines, unless something is said of them, which may be for or against."""
    labels = set()
    for line in lines:
        item = _ITEM.match(line)
        label = item["label"].upper() if item else ""
        text = line[item.end() :] if item else line
        if text.strip() and label not in labels_of_text(text, options):
            return abstain("ambiguous_answer")
        labels.add(label)
    return frozenset(labels)


def _has_others(text: str, chosen: frozenset[str], options: Options, *, is_by_text: bool) -> bool:
    """Return whether an unmarked response chooses another option too or, if it has no label, names one."""
    readings = (read(Statement(sentence, "prose"), options) for sentence in SENTENCE_END.split(text))
    if any(
        isinstance(other, Choice) and not other.is_by_text and other.labels != chosen for other in readings
    ):
        return True
    if not is_by_text or labels_of_text(text, options):
        return False
    rest = plain(text).casefold()
    for label in chosen:
        rest = rest.replace(plain(options[label]).casefold(), " ")
    others = filter(None, (plain(option).casefold() for option in options.values()))
    return any(re.search(rf"(?<!\w){re.escape(other)}(?!\w)", rest) for other in others)
