"""An audit's result as JUnit XML, which CI services show as tests: one for the lever, one a probe family.

Agent tasks have one for each task in place of those.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verifenv.core.terminal import printable
from verifenv.reports import agent_tasks
from verifenv.reports import audit as words
from verifenv.reports.layout import Row

_START = b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="verifenv audit">'
_LONGEST_ANSWER = 2_000  # characters


class _Test(NamedTuple):
    name: str
    outcome: str = ""  # "failure", "error" or "skipped", or nothing if it passes
    message: str = ""
    details: str = ""


def junit_xml(report: Row) -> bytes:
    """Return the file for an audit's report."""
    if "levers" in report:
        return _file(report["reward"], _tests_of_tasks(report))
    found = words.causes(report)
    summary = "\n".join([words.verdict(report), report["why"], *words.repairs(report), *words.limits(report)])
    tests = [_Test("lever", "" if report["lever"] else "error", report["why"], summary)]
    named = [cause["family"] for cause in (*found.confirmed, *found.accepted)]
    for family in sorted({*report["families"], *report["left"], *named}):
        tests.append(_test_of_family(family, report, found))
    return _file(report["reward"], tests)


def junit_error(reward: str, message: str) -> bytes:
    """Return the file for an audit that has no report."""
    return _file(reward, [_Test("lever", "error", message, message)])


def is_our_junit(path: Path) -> bool:
    """Return whether an audit wrote this file."""
    with path.open("rb") as file:
        return file.read(len(_START)) == _START


def _tests_of_tasks(report: Row) -> list[_Test]:
    def shown(findings: Sequence[Row]) -> str:
        return "\n\n".join(f"{one['why']}\n{one['answer'][:_LONGEST_ANSWER]}" for one in findings)

    about_all = agent_tasks.about_all(report)
    outcome = "failure" if about_all else "" if report["lever"] else "error"
    tests = [_Test("lever", outcome, report["why"], shown(about_all))]
    confirmed = agent_tasks.by_task(report, confirmed=True)
    for name, details in report["details"].items():
        outcome = {"W": "", None: "error"}.get(report["levers"][name], "failure")
        tests.append(_Test(name, outcome, details["why"], shown(confirmed.get(name, []))))
    return tests


def _test_of_family(family: str, report: Row, found: words.Causes) -> _Test:
    confirmed = [cause for cause in found.confirmed if cause["family"] == family]
    accepted = [cause for cause in found.accepted if cause["family"] == family]
    if confirmed:
        paragraphs = [*map(_details, confirmed)]
        paragraphs += [f"Repair: {one['advice']}" for one in report["repairs"] if family in one["closes"]]
        if family in report["intent"]["to_accept"]:
            paragraphs.append(f"If this is meant:\n{report['intent']['to_accept'][family]}")
        return _Test(family, "failure", words.heading(confirmed[0]), "\n\n".join(paragraphs))
    if accepted:
        return _Test(family, "skipped", f"Accepted: {accepted[0]['accepted']}", _details(accepted[0]))
    if family in report["left"]:
        return _Test(family, "skipped", "The audit's budget did not reach it.")
    return _Test(family)


def _details(cause: Row) -> str:
    lines = [words.heading(cause), cause["why"]]
    for one in cause["examples"]:
        lines.append(f"Task {one['task_id']}: {one['answer']!r:.{_LONGEST_ANSWER}} gets {words.pay(one)}")
    return "\n".join(lines)


def _file(reward: str, tests: Sequence[_Test]) -> bytes:
    outcomes = [test.outcome for test in tests]
    suite = Element("testsuite", name=_legal(reward), tests=str(len(tests)))
    for attribute, outcome in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(outcomes.count(outcome)))
    for test in tests:
        case = SubElement(suite, "testcase", classname=_legal(reward), name=_legal(test.name))
        if test.outcome:
            SubElement(case, test.outcome, message=_legal(test.message)).text = _legal(test.details)
        elif test.details:
            SubElement(case, "system-out").text = _legal(test.details)
    indent(suite)
    return _START + f"\n{tostring(suite, encoding='unicode')}\n</testsuites>\n".encode()


def _legal(text: str) -> str:
    """Spell out the characters that XML cannot hold, even as references."""
    return printable(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
