"""The ways to call a reward that its signature leaves open. The audit tries each on good answers."""

from collections.abc import Iterator, Sequence

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case
from verifenv.core.records import ROW_REFERENCE, scalar_as_text


def styles(options: Sequence[Sequence[str]], cases: Sequence[Case]) -> Iterator[tuple[list[str], bool]]:
    """Yield a convention for each function, and whether a reference that is a number is passed as text.

    Args:
        options: For each function, the conventions that it may follow.
        cases: The tasks that it is tried on.
    """
    ranked = [sorted(names, key=lambda name: not _is_likeliest(name, names, cases[0])) for names in options]
    has_numbers = any(case.sample.row[ROW_REFERENCE] != case.task.reference for case in cases)
    for conventions in in_turn(ranked):
        yield conventions, False
        if has_numbers:
            yield conventions, True


def in_turn(options: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """Yield each function's first convention, then its second, and so on. One with no more keeps its last."""
    for rank in range(max(map(len, options))):
        yield [names[min(rank, len(names) - 1)] for names in options]


def _is_likeliest(convention: str, among: Sequence[str], case: Case) -> bool:
    if convention == "trl-chat":
        return bool(case.task.messages)
    # A function such as `(a, b)` is given a Task elsewhere, but here it is first tried with the reference.
    return convention == "plain" and among[0] == "verifenv"


def with_text_reference(sample: Sample) -> Sample:
    """Return the sample with its reference as text, in every column that holds it."""
    reference = sample.row[ROW_REFERENCE]
    row = {name: scalar_as_text(value) if value is reference else value for name, value in sample.row.items()}
    return Sample(sample.task, row)
