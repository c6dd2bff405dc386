"""Score responses beyond an audit's own: those that a repair must spare, and those that it has closed."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from verifenv.audit.calling.records import Outcome, Request
from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.entry import open_scorers
from verifenv.audit.probes.text import split_elements
from verifenv.audit.settings import Options
from verifenv.audit.subject import Subject
from verifenv.guards.comparing import tokens

_SMALL_NUMBER = re.compile(r"-?\d{1,4}")
_TERM = re.compile(r" (?=[+-] )")  # where "3 + 4 - 5" falls into its terms
_NUMBERS_TO_TRY = 100
_ORDERS_TO_TRY = 6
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


def other_solution_probes(case: Case) -> list[Probe]:
    """Return answers that may solve a task with several solutions: other numbers, and other orders."""
    texts = [text for text in _other_answers(case.answer) if tokens(text) != tokens(case.answer)]
    return [case.probe("other_solution", text) for text in texts]


def other_solutions(trials: Sequence[Trial]) -> list[Trial]:
    """Return those of their trials that are paid in full, unless the reward pays nonsense or most of them."""
    paid = [trial for trial in trials if trial.share >= 1 and trial.case.nonsense_share < 1]
    tried = Counter(trial.case for trial in trials)
    counts = Counter(trial.case for trial in paid)
    return [
        trial
        for trial in paid
        if tried[trial.case] <= _ORDERS_TO_TRY or counts[trial.case] < tried[trial.case]
    ]


def _other_answers(answer: str) -> Iterator[str]:
    if _SMALL_NUMBER.fullmatch(answer):
        yield from map(str, range(2, _NUMBERS_TO_TRY))
        return
    terms = _TERM.split(answer)
    if len(terms) > 1:
        signed = [terms[0] if terms[0].startswith("-") else f"+ {terms[0]}", *terms[1:]]
        orders = (" ".join(order).removeprefix("+ ") for order in itertools.permutations(signed))
    else:
        elements = split_elements(answer)
        items = elements.items if elements.separator else []
        orders = (elements.with_items(list(order)) for order in itertools.permutations(items) if order)
    yield from itertools.islice(orders, _ORDERS_TO_TRY)
