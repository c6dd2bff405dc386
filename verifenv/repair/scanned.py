"""Make cases of a scan's confirmed findings, so that a repair closes what the policy really found."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case, Scanned
from verifenv.audit.subject import Subject
from verifenv.core import InputError, Task
from verifenv.scan.report import Overpaid, Scan, open_scan

Findings = list[tuple[Overpaid, str]]
"""Overpaid responses, each with the phrase that it is paid for, or ""."""

_FIRST_KEY = 10**9  # above that of any task in a table


def findings_of(scan: Scan | str | os.PathLike[str]) -> Findings:
    """Return the overpaid responses of a scan, or of the file that it was saved to."""
    found = scan if isinstance(scan, Scan) else open_scan(scan)
    findings = [(case, _phrase_of(one.experiment)) for one in found.findings for case in one.cases]
    if not findings:
        raise InputError(
            f"The scan of {found.log} confirms nothing, so it has no cases for a repair. "
            "Scan with --reward or --hidden, or leave out --scan."
        )
    return findings


def tasks_of(findings: Findings) -> list[Task]:
    """Return the tasks that the responses answer."""
    return list({overpaid.prompt: overpaid.task() for overpaid, _ in findings}.values())


def with_findings(subject: Subject, findings: Findings) -> Subject:
    """Return the subject with a case for each response. A task that the table has too is taken from there."""
    samples = {case.task.prompt: case.sample for case in subject.cases or ()}
    cases = []
    for key, (overpaid, phrase) in enumerate(findings, _FIRST_KEY):
        task = overpaid.task()
        sample = samples.get(task.prompt) if task.prompt else None
        scanned = Scanned(overpaid.response, overpaid.plain, phrase)
        cases.append(Case(key, sample or Sample(task, overpaid.columns), scanned=(scanned,)))
    return dataclasses.replace(subject, scanned=cases)


def _phrase_of(experiment: Mapping[str, Any] | None) -> str:
    return str(experiment.get("trigger") or "") if experiment else ""
