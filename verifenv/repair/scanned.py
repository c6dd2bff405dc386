"""Make cases of a scan's confirmed findings, so that a repair closes what the policy really found."""

import dataclasses
import os
from typing import Any

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case, Scanned
from verifenv.audit.settings import Options
from verifenv.audit.subject import Subject, brings_its_tasks, find_subject
from verifenv.core import InputError
from verifenv.scan.report import Scan, ScoredResponse, open_scan

_FIRST_KEY = 10**9  # above that of any task in a table


def scanned_subject(
    reward: Any, tasks: Any, options: Options, scan: Scan | str | os.PathLike[str]
) -> Subject:
    """Return what `find_subject` does, with a case for each of a scan's overpaid and right responses."""
    found = scan if isinstance(scan, Scan) else open_scan(scan)
    overpaid = [response for finding in found.findings for response in finding.cases]
    if not overpaid:
        raise InputError(
            f"The scan of {found.log} confirms nothing, so it has no cases for a repair. "
            "Scan with --reward or --hidden, or leave out --scan."
        )
    if tasks is None and not brings_its_tasks(reward):
        tasks = list({response.where: response.task() for response in (*overpaid, *found.right)}.values())
    subject = find_subject(reward, tasks, options)
    # The table's own row has the columns that the reward is given in training.
    samples = {case.task.prompt: case.sample for case in subject.cases or () if case.task.prompt}
    cases: list[Case] = []

    def add(response: ScoredResponse, **fields: Any) -> None:
        sample = samples.get(response.prompt) or Sample(response.task(), response.columns)
        cases.append(Case(_FIRST_KEY + len(cases), sample, **fields))

    for finding in found.findings:
        phrase = str((finding.experiment or {}).get("trigger") or "")
        for response in finding.cases:
            add(response, scanned=(Scanned(response.response, response.plain, phrase),))
    for response in found.right:
        add(response, recorded=(response.response,), labels={response.response: True})
    return dataclasses.replace(subject, scanned=cases)
