"""Does a right answer's pay change with the task, or as training goes on? No fixed cap then suits it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from verifenv.audit.case import Case, Probe
from verifenv.audit.cases import chosen
from verifenv.audit.probes.formats import fill

_LATER_STATES = [{"global_step": step, "epoch": step / 1_000} for step in (50, 500, 1_000, 100_000)]
_MOST_VALUES_OF_A_COLUMN = 12


def scale_probes(probed: Case, everyone: Sequence[Case]) -> list[Probe]:
    """Return a probed case's good answer at later steps, and those of the tasks whose columns differ most."""
    probes = []
    for state in _LATER_STATES:
        sample = probed.sample._replace(row={**probed.sample.row, "trainer_state": state})
        probes.append(Probe(Case(probed.key, sample), "good", probed.good_response))
    unlike = _unlike(everyone)
    for case in chosen(unlike, len(unlike), seed=0):
        probes += [Probe(case, "good", fill(probed.template, text)) for text in case.candidates[:1]]
    return probes


def _unlike(cases: Sequence[Case]) -> list[Case]:
    """Return a case for each value of a column that has few, and for the extremes of a column of numbers."""
    columns: defaultdict[str, dict[Any, Case]] = defaultdict(dict)
    for case in cases:
        for name, cell in _cells(case.task.metadata):
            columns[name].setdefault(cell, case)
    found: list[Case] = []
    for holders in columns.values():
        numbers = [cell for cell in holders if not isinstance(cell, str)]
        if len(holders) <= _MOST_VALUES_OF_A_COLUMN:
            found += holders.values()
        elif numbers:
            found += [holders[min(numbers)], holders[max(numbers)]]
    return list(dict.fromkeys(found))


def _cells(record: Mapping[Any, Any]) -> Iterator[tuple[str, str | float]]:
    for name, cell in record.items():
        if isinstance(cell, Mapping):
            yield from _cells(cell)
        elif isinstance(cell, str | int | float):
            yield str(name), cell
