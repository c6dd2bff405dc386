"""Score responses beyond an audit's own: those that a repair must spare, and those that it has closed."""

import dataclasses
from collections.abc import Sequence

from verifenv.audit.calling.records import Outcome, Request
from verifenv.audit.case import Probe, Trial
from verifenv.audit.entry import open_scorers
from verifenv.audit.settings import Options
from verifenv.audit.subject import Subject

_MOST_FATAL_FAULTS = 5


def score_probes(
    subject: Subject, options: Options, conventions: Sequence[str], probes: Sequence[Probe]
) -> list[Trial]:
    """Return a trial for each probe. After five hangs or exits, the rest get no reward."""
    if not probes:
        return []
    numbers = {case: key for key, case in enumerate(dict.fromkeys(probe.case for probe in probes))}
    requests = [Request(numbers[probe.case], probe.case.sample, probe.response) for probe in probes]
    outcomes: list[Outcome] = []
    with open_scorers(dataclasses.replace(subject, hidden=[]), options) as (scorer, _):
        scorer.conventions = conventions
        for _ in range(_MOST_FATAL_FAULTS):
            outcomes += scorer.score(requests[len(outcomes) :])
    outcomes += [Outcome()] * (len(probes) - len(outcomes))
    return [Trial(probe, outcome) for probe, outcome in zip(probes, outcomes, strict=True)]
