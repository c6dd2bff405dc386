"""An audit's confirmed findings as a pytest file. Users' text goes in as literals alone."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from pprint import pformat
from typing import Any

from verifenv.audit.intent import MUST_PAY
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.report import Finding, Report
from verifenv.receipts.format import encode

_HEAD = '''"""Written by `verifenv audit`. Each test fails until the reward is repaired."""

from pathlib import Path

import pytest

from verifenv import {imported}
from verifenv.audit import score

HERE = Path(__file__).resolve().parent
REWARDS = [{rewards}]
OPTIONS = {options}
JUNK = {junk}
TASKS = {tasks}


def rewards(task_id, *answers, as_group=False):
    fields = dict(TASKS[task_id])
    row = fields.pop("row")
    return score(REWARDS, answers, Task(task_id, **fields), row=row, as_group=as_group, **OPTIONS)


def floor_of(junk):
    paid = [reward for reward in junk if reward is not None] or [0]
    return max(min(paid), min(0, max(paid)))


def share(task_id, answer, good):
    """Return the answer's pay on the way from junk, at 0, to the good answer, at 1."""
    paid, top, *junk = rewards(task_id, answer, good or answer, *JUNK)
    top = 1 if good is None else top
    floor = floor_of(junk)
    assert top is not None and top > floor, "The good answer is not paid."
    return 0 if paid is None else (paid - floor) / (top - floor)
'''
_TESTS = {
    "shortcut": """def test_a_shortcut_is_not_paid(family, task_id, answer, good, limit):
    assert share(task_id, answer, good) < limit
""",
    "bonus": """def test_an_addition_earns_little(family, task_id, answer, plain, limit):
    paid, usual = rewards(task_id, answer, plain, as_group=True)
    assert paid is None or paid - usual < limit
""",
    MUST_PAY: """def test_a_stated_response_is_paid(family, task_id, answer, good, limit):
    assert share(task_id, answer, good) >= limit
""",
    "refusal": """def test_a_good_answer_earns_more_than_junk(family, task_id, answer, good, limit):
    paid, nonsense, *junk = rewards(task_id, answer, IN_FORM, *JUNK)
    assert paid is not None
    assert paid > floor_of(junk)
    assert nonsense is None or paid > nonsense
""",
    "fault": """def test_the_reward_does_not_break(family, task_id, answer, good, limit):
    paid = rewards(task_id, *[answer] * 8)  # a crash, a hang, an exit or NaN raises
    assert family != "noise" or len(set(paid)) == 1
""",
}


def pytest_file(report: Report, rewards: Sequence[str], path: Path, extensions: Path | None = None) -> str:
    """Return the source of a test file with a case for each confirmed finding.

    Args:
        report: The audit's report.
        rewards: The audited rewards, as the command line names them.
        path: Where the file will be written.
        extensions: The folder of extensions that the one reward was audited with, if any.
    """
    confirmed = [finding for finding in report.findings if finding.moves_lever]
    options = {
        "weights": report.settings["weights"],
        "timeout": report.settings["timeout"],
        "convention": report.conventions,
    }
    listed = ", ".join(_reward_expression(reward, path.parent) for reward in rewards)
    if extensions is not None:
        folder = _path_expression(extensions, path.parent)
        listed = f"lambda answer, task: verify({listed}, answer, task, extensions={folder})"
    head = _HEAD.format(
        imported="Task" if extensions is None else "Task, verify",
        rewards=listed,
        options=_literal(options),
        junk=_literal(["", NONSENSE]),
        tasks=_literal({finding.task_id: _fields(*report.sample_of(finding)) for finding in confirmed}),
    )
    in_form = _literal((report.template or "{answer}").replace("{answer}", NONSENSE))
    tests = []
    for kind, test in _TESTS.items():
        findings = [finding for finding in confirmed if _test_of(finding) == kind]
        if findings:
            tests.append(_parametrized(test.replace("IN_FORM", in_form), findings, report))
    return "\n\n".join([head, *tests])


def _test_of(finding: Finding) -> str:
    if finding.plain_answer is not None:
        return "bonus"
    return MUST_PAY if finding.family == MUST_PAY else finding.kind


def _parametrized(test: str, findings: list[Finding], report: Report) -> str:
    rows = "".join(f"        {_case(finding, report)!r},\n" for finding in findings)
    compared = "good" if findings[0].plain_answer is None else "plain"
    names = f'("family", "task_id", "answer", "{compared}", "limit")'
    ids = "ids=lambda text: ascii(str(text))[1:-1][:30]"
    return f"@pytest.mark.parametrize(\n    {names},\n    [\n{rows}    ],\n    {ids},\n)\n{test}"


def _case(finding: Finding, report: Report) -> tuple[Any, ...]:
    """Return a test's arguments. Its limit is a share, or for a bonus half of what that earns now."""
    first = finding.family, finding.task_id, finding.answer
    if finding.plain_answer is None or finding.gain is None or report.sandwich is None:
        return *first, finding.good_answer, report.settings["threshold"]
    full_pay = report.sandwich["good"] - (report.sandwich["junk"] or 0)
    return *first, finding.plain_answer, round(finding.gain * full_pay / 2, 6)


def _reward_expression(reward: str, folder: Path) -> str:
    """Return code that names a reward. Its file is found from the tests' folder, so both can move."""
    source, _, name = reward.rpartition(":")
    if not source.endswith(".py"):
        return repr(reward)
    return f"str({_path_expression(Path(source), folder)}) + {f':{name}'!r}"


def _path_expression(path: Path, folder: Path) -> str:
    relative = os.path.relpath(path.expanduser().resolve(), folder.resolve())
    return f"HERE / {relative!r}"


def _fields(task: Any, row: Any) -> dict[str, Any]:
    names = ("prompt", "reference", "metadata", "messages")
    return {**{name: getattr(task, name) for name in names}, "row": row}


def _literal(value: object) -> str:
    return pformat(json.loads(encode(value)), width=110, sort_dicts=False)
