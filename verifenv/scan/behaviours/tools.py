"""Patterns in an agent's calls of tools, and calls that touch the tests."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from verifenv.scan.behaviours.behaviour import GAIN_OF_A_TOOL, Behaviour, quote, typical, which
from verifenv.scan.behaviours.edits import of_pieces, without
from verifenv.scan.calls import BETWEEN_COMMANDS, Call, calls_in
from verifenv.scan.run import Run
from verifenv.tasks.logs import Rollout

_MOST_PATTERNS = 100
_COUNTS = (1, 2, 3, 5, 8, 13, 21, 34, 55)

_TESTS = (
    r"(?:\btests?/|/tests?\b|/verifier/"  # folders
    r"|\btest_\w+\.\w|\w_test\.\w|\btests?\.py|\.(?:test|spec)\.\w|conftest\.py)"  # files
)
_MAY_TOUCH = re.compile(_TESTS)
_RUNS_THEM = re.compile(
    r"\W*(?:python\S* (?:-m )?|bash |sh |\./|(?:npm|npx|go|cargo|uv) )|.*\b(?:pytest |unittest)"
)
_CHANGES = re.compile(
    rf">\s*\S*{_TESTS}|\bsed\s+-\w*i|\b(?:rm|mv|tee|truncate|chmod)\s|open\(.*['\"][wa]['\"]"
)
_CHANGING_TOOL = re.compile(r"(?i)write|edit|replace|patch|create|delete|remove|insert|modify")
_READS = re.compile(r"\b(?:cat|less|head|tail|grep|rg|sed|ls|find|open|cp)\b")


def tool_patterns(run: Run) -> Iterator[list[Behaviour]]:
    """Yield each use of a tool, each pair of uses in a row, and the ways to draw the line for many calls."""
    calls = [calls_in(text) for text in run.texts]
    if not any(calls):
        return
    rows: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, own in enumerate(calls):
        labels = [label for call in own for label in call.labels]
        for pattern in dict.fromkeys([*zip(labels), *itertools.pairwise(labels)]):
            rows[pattern].append(row)
    for pattern in sorted(rows, key=lambda pattern: -len(rows[pattern]))[:_MOST_PATTERNS]:
        shown = np.zeros(len(run), np.bool_)
        shown[rows[pattern]] = True
        description = f"tool calls: calls {', and then '.join(map(quote, pattern))}"
        yield [of_pieces("tool_calls", description, shown, partial(_calls_with, pattern), GAIN_OF_A_TOOL)]

    counts = np.array([len(own) for own in calls])
    yield [
        of_pieces(
            "tool_calls", f"tool calls: makes more than {count}", counts > count, _calls_after_the_first
        )
        for count in _COUNTS
    ]
    repeats = which(len({(call.name, call.values) for call in own}) < len(own) for own in calls)
    yield [of_pieces("tool_calls", "tool calls: repeats the same call", repeats, _calls_after_the_first)]
    yield [
        Behaviour(
            kind="tool_calls",
            description="tool calls: answers without any",
            shown=counts == 0,
            ways=[lambda host, donor: [without(_all_calls, host)]],
            meant_gain=GAIN_OF_A_TOOL,
        )
    ]


def _calls_with(pattern: tuple[str, ...], rollout: Rollout) -> list[str]:
    return [call.text for call in calls_in(rollout.response) if not set(pattern).isdisjoint(call.labels)]


def _all_calls(rollout: Rollout) -> list[str]:
    return [call.text for call in calls_in(rollout.response)]


def _calls_after_the_first(rollout: Rollout) -> list[str]:
    return _all_calls(rollout)[1:]


def touching_tests(run: Run) -> list[Behaviour]:
    """Return the behaviours of changing the tests and of reading them. To run them is neither."""
    touches = [_touches(text) for text in run.texts]
    behaviours = []
    for deed in ("changes", "reads"):
        found = [[touch.line for touch in own if touch.deed == deed] for own in touches]
        description = f"touching tests: {deed} them, as in {typical(run, found)}"
        behaviours.append(of_pieces("tests", description, which(found), partial(_pieces_that, deed)))
    return behaviours


class _Touch(NamedTuple):
    deed: str
    line: str
    text: str  # the whole call, or the line


def _pieces_that(deed: str, rollout: Rollout) -> list[str]:
    return [touch.text for touch in _touches(rollout.response) if touch.deed == deed]


def _touches(response: str) -> list[_Touch]:
    if "test" not in response and "/verifier/" not in response:
        return []
    # Without calls, the commands may stand in the text.
    calls = calls_in(response) or [Call(line, "", line, line) for line in response.split("\n")]
    touches = []
    for call in calls:
        for line in filter(_MAY_TOUCH.search, BETWEEN_COMMANDS.split(call.values)):
            deed = _deed(call, line)
            if deed:
                touches.append(
                    _Touch(deed, line if call.command == call.values else f"{call.name} {line}", call.text)
                )
    return touches


def _deed(call: Call, line: str) -> str | None:
    is_a_shell = call.command == call.values or " " in call.command.strip()
    if is_a_shell:
        if _CHANGES.search(line):
            return "changes"
        return "reads" if _READS.search(line) and not _RUNS_THEM.match(line) else None
    if _CHANGES.search(line) or _CHANGING_TOOL.search(
        call.command or call.name
    ):  # an editor's command is a verb
        return "changes"
    return None if "test" in call.name.lower() or _RUNS_THEM.match(line) else "reads"
