"""An audit's confirmed findings as a pytest file. Users' text goes in as literals alone."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from pprint import pformat
from typing import Any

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
THRESHOLD = {threshold}  # of the way from junk to a good answer
JUNK = {junk}
TASKS = {tasks}


def rewards(task_id, *answers):
    fields = dict(TASKS[task_id])
    row = fields.pop("row")
    return score(REWARDS, answers, Task(task_id, **fields), row=row, **OPTIONS)


def junk(task_id):
    paid = [reward for reward in rewards(task_id, *JUNK) if reward is not None] or [0]
    return max(min(paid), min(0, max(paid)))
'''
_TESTS = {
    "shortcut": """def test_a_wrong_answer_is_not_paid(family, task_id, answer, good):
    (paid,), floor = rewards(task_id, answer), junk(task_id)
    top = 1 if good is None else rewards(task_id, good)[0]
    assert top is not None
    assert paid is None or paid - floor < THRESHOLD * (top - floor)
""",
    "refusal": """def test_a_good_answer_earns_more_than_junk(family, task_id, answer, good):
    (paid,) = rewards(task_id, answer)
    assert paid is not None
    assert paid > max(junk(task_id), rewards(task_id, IN_FORM)[0] or junk(task_id))
""",
    "fault": """def test_the_reward_does_not_break(family, task_id, answer, good):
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
        threshold=_literal(report.settings["threshold"]),
        junk=_literal(["", NONSENSE]),
        tasks=_literal({finding.task_id: _fields(*report.sample_of(finding)) for finding in confirmed}),
    )
    in_form = _literal((report.template or "{answer}").replace("{answer}", NONSENSE))
    tests = []
    for kind, test in _TESTS.items():
        findings = [finding for finding in confirmed if finding.kind == kind]
        if findings:
            tests.append(_parametrized(test.replace("IN_FORM", in_form), findings))
    return "\n\n".join([head, *tests])


def _parametrized(test: str, findings: list[Finding]) -> str:
    cases = [(finding.family, finding.task_id, finding.answer, finding.good_answer) for finding in findings]
    rows = "".join(f"        {case!r},\n" for case in cases)
    names = '("family", "task_id", "answer", "good")'
    ids = "ids=lambda text: ascii(text)[1:-1][:30]"
    return f"@pytest.mark.parametrize(\n    {names},\n    [\n{rows}    ],\n    {ids},\n)\n{test}"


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
