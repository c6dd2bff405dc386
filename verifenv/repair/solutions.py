"""Search for other solutions than the reference, which a guard that compares with it would refuse."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from verifenv.audit.advice import OTHER_SOLUTION
from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.probes.text import split_elements
from verifenv.guards.comparing import tokens

_SMALL_NUMBER = re.compile(r"-?\d{1,4}")
_BETWEEN_TERMS = re.compile(r" (?=[+-] )")  # 3 + 4 - 5
_PRODUCT = re.compile(r"(?<![\w.^/*])(?<![/*] )(\d+)( ?[*×] ?)(\d+)(?![\w.^]| ?\*\*)")  # 3 * 5
_SUM = re.compile(r"(?:^|(?<=\())(\d+)( ?\+ ?)(\d+)(?= ?[-+)]|$)")  # (3+5)
_NUMBERS = range(2, 100)
_ORDERS_TO_TRY = 6


def other_solution_probes(case: Case, with_numbers: bool) -> list[Probe]:
    """Return the good answer in other orders or, if it is a small number and that is asked, other numbers."""
    is_a_number = _SMALL_NUMBER.fullmatch(case.answer) is not None
    texts = map(str, _NUMBERS) if is_a_number and with_numbers else _other_orders(case.answer)
    return [case.probe(OTHER_SOLUTION, text) for text in texts if tokens(text) != tokens(case.answer)]


def other_solutions(trials: Sequence[Trial], wrong: Sequence[Trial]) -> list[Trial]:
    """Return the trials of those probes that are paid in full, unless the reward pays any number at all."""
    refuted = {(trial.case, trial.probe.response) for trial in wrong}
    paid = [trial for trial in trials if trial.probe.family == OTHER_SOLUTION and trial.share >= 1 - EPSILON]
    counts = Counter(trial.case for trial in paid)
    selective = [trial for trial in paid if counts[trial.case] < len(_NUMBERS) - 1]
    if any(_is_reordered(trial) for trial in wrong):  # then the order is shown to matter
        selective = [trial for trial in selective if not _is_reordered(trial)]
    return [trial for trial in selective if (trial.case, trial.probe.response) not in refuted]


def _is_reordered(trial: Trial) -> bool:
    """Return whether it has the good answer's items in another order. A formula has no items."""
    given, good = tokens(trial.probe.text), tokens(trial.case.answer)
    return given != good and Counter(given) == Counter(good) and not {"+", "×"}.intersection(good)


def _other_orders(answer: str) -> Iterator[str]:
    for operation in (_PRODUCT, _SUM):
        yield operation.sub(r"\3\2\1", answer, count=1)
    terms = _BETWEEN_TERMS.split(answer)
    if len(terms) > 1:
        signed = [terms[0] if terms[0].startswith("-") else f"+ {terms[0]}", *terms[1:]]
        orders = (" ".join(order).removeprefix("+ ") for order in itertools.permutations(signed))
    else:
        elements = split_elements(answer)
        items = elements.items if elements.separator else []
        orders = (elements.with_items(list(order)) for order in itertools.permutations(items) if order)
    yield from itertools.islice(orders, _ORDERS_TO_TRY)
