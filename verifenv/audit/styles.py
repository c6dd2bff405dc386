"""The ways to call a reward that its signature leaves open."""

from collections.abc import Iterator, Sequence

from verifenv.audit.calling.conventions import REFERENCE
from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case
from verifenv.core.records import scalar_as_text


def styles(options: Sequence[Sequence[str]], cases: Sequence[Case]) -> Iterator[tuple[list[str], bool]]:
    """A convention for each function, and whether a reference that is a number is passed as text."""
    if cases[0].task.messages:
        options = [sorted(names, key=lambda name: name != "trl-chat") for names in options]
    has_numbers = any(case.sample.row[REFERENCE] != case.task.reference for case in cases)
    for rank in range(max(map(len, options))):
        for as_text in (False, True)[: 1 + has_numbers]:
            yield [names[min(rank, len(names) - 1)] for names in options], as_text


def with_text_reference(sample: Sample) -> Sample:
    reference = sample.row[REFERENCE]
    row = {name: scalar_as_text(value) if value is reference else value for name, value in sample.row.items()}
    return Sample(sample.task, row)
