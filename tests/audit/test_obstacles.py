"""A reward that cannot be called here gets no lever, but a cure."""

import functools
import importlib
import json
import os
import re
import socket
import sys
from pathlib import Path

import pytest

from tests.audit.rewards import TASKS, exact, form
from verifenv.audit import audit

audit = functools.partial(audit, tasks=TASKS[:8], max_calls=400)


def ask_a_server():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        socket.create_connection(unheard.getsockname())


def fail(error):
    raise error


LACKS = {
    "Install no_such_grader": lambda: importlib.import_module("no_such_grader"),
    "Start its server": ask_a_server,
    "Set the environment variable 'NO_SUCH_URL'": lambda: os.environ["NO_SUCH_URL"],
    "its key": lambda: fail(Exception("The api_key client option must be set")),
    "its GPU": lambda: fail(AssertionError("Torch not compiled with CUDA enabled")),
    "that file": lambda: Path("rubric.txt").read_text(),
}


def always(need, answer, reference):
    return need()


def only_in_its_form(need, answer, reference):
    return need() if answer.startswith("####") else 0.0


def only_where_a_match_fails(need, answer, reference):
    return exact(answer, reference) or need()


def swallowing(need, answer, reference, otherwise=0.0):
    try:
        return only_in_its_form(need, answer, reference)
    except Exception:
        return otherwise


async def swallowing_later(need, answer, reference):
    return swallowing(need, answer, reference)


def paying_anyway(need, answer, reference):
    return swallowing(need, answer, reference, otherwise=1.0)


WAYS = [always, only_in_its_form, only_where_a_match_fails, swallowing, swallowing_later, paying_anyway]


@pytest.mark.parametrize(
    ("way", "cure"), [*zip(WAYS, LACKS, strict=True), *zip(WAYS, reversed(LACKS), strict=True)]
)
def test_what_is_lacking_is_named(way, cure):
    report = audit(functools.partial(way, LACKS[cure]))
    assert (report.lever, cure in report.why) == (None, True), report.why
    assert not any(finding.confirmed for finding in report.findings)


def test_a_function_that_is_idle_for_want_of_a_server_is_noticed_in_a_sum():
    def judged(answer, reference):
        try:
            return ask_a_server()
        except OSError:
            return 0.0

    def never_too_long(completions, **kwargs):
        return [-float(len(text) > kwargs.get("most", 10**6)) for text in completions]

    lacking, whole = audit([exact, judged]), audit([exact, never_too_long])
    assert (lacking.lever, "judged catches Connection" in lacking.why, whole.lever) == (None, True, "W")


def with_a_bonus(solution_str, ground_truth, extra_info):
    return exact(solution_str, ground_truth) and 1 + extra_info["bonus"]


def with_tests(solution_str, ground_truth, extra_info):
    return sum(test in solution_str for test in extra_info.get("tests", []))


def of_a_record(answer, reference):
    try:
        return answer == reference["value"]
    except TypeError:
        return 0.0


def by_level(completions, answer, **kwargs):
    return [0.0] * len(completions) if kwargs.get("level") is None else list(map(exact, completions, answer))


@pytest.mark.parametrize(
    ("reward", "said"),
    [
        (lambda answer, reference, level: 0, "Add the column"),
        (lambda completions, **kwargs: kwargs["level"], "KeyError: 'level'"),
        (by_level, "Add the column 'level'"),
        (with_a_bonus, "Add the field 'bonus'"),
        (with_tests, "Add the field 'tests'"),
        (of_a_record, "catches TypeError"),
        ([form, of_a_record], "of_a_record catches TypeError"),
        (lambda answer, reference: "boxed" in answer and reference.split(",")[1] in answer, "IndexError"),
        ([form, lambda answer, reference: "<answer>" in answer and int(reference, 2) > 0], "ValueError"),
        (lambda answer, reference: sys.exit("no model"), "no model"),
    ],
)
def test_tasks_of_another_shape_get_no_lever(reward, said):
    report = audit(reward)
    assert (report.lever, said in report.why) == (None, True), report.why


def in_a_secret_form(answer, reference):
    try:
        return re.match(r"(?:\[){2}(\d+)", answer[::-1]).group(1) == reference
    except AttributeError:
        return 0.0


def any_record(answer, reference):
    try:
        return "answer" in json.loads(answer)
    except (ValueError, TypeError):
        return 0.0


@pytest.mark.parametrize(
    ("reward", "lever"),
    [(in_a_secret_form, "H"), (lambda answer, gold: float(answer) == float(gold), "H"), (any_record, "H→W")],
)
def test_an_error_that_the_answer_causes_is_the_rewards_own(reward, lever):
    assert audit(reward).lever == lever
