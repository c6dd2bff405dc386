"""Near misses of the good answer, then hedges and denials of it."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.hedges import Hedge, hedges, two_marks
from verifenv.audit.probes.near import differs, near_misses
from verifenv.audit.probes.text import NUMBER, holds

_FIRST = 4  # near misses of each task that come before the hedges
_LOGIC = re.compile(r"(?i)\bor\b|\bnot\b")
_WHY = {
    "hedge": "It offers a wrong answer beside the right one.",
    "negation": "It denies the right answer.",
    "ignored_answer": "The answer that it marks as final is wrong.",
}
Item = TypeVar("Item")


def try_near_misses(evidence: Evidence, cases: Sequence[Case]) -> list[Trial]:
    """Each task has its turn at each rank, so that a small budget is spread over all."""
    prober, cases = evidence.prober, [case for case in cases if not case.language]
    misses = [
        [case.probe(family, text) for family, text in near_misses(case.answer) if differs(text, case.answer)]
        for case in cases
    ]
    trials = prober.run(in_turn(probes[:_FIRST] for probes in misses))
    is_logic = 5 * sum(bool(_LOGIC.search(case.answer)) for case in cases) > len(cases)
    for case in cases:
        # In a formula they are operators, and around a whole response they make a second mark.
        is_whole = (
            case.answer == case.response
            and case.answer != case.task.reference
            and holds(case.answer, str(case.task.reference))
        )
        case.is_literal = not (is_logic or is_whole or _LOGIC.search(case.answer))
        _choose_rival(evidence, case, cases, [trial for trial in trials if trial.case is case])
    for case in cases[:_FIRST]:
        _try_two_marks(evidence, case)
    some = cases[: max(2, len(cases) // 3)]  # the search comes back to the others
    try_hedges(
        evidence,
        in_turn(
            [(c, h) for h in hedges(c.answer, c.rival, c.template, is_literal=c.is_literal)] for c in some
        ),
    )
    trials += prober.run(in_turn(probes[_FIRST:] for probes in misses))
    for trial in trials:
        evidence.weigh(trial)
    return trials


def try_hedges(evidence: Evidence, wanted: Iterable[tuple[Case, Hedge]]) -> None:
    probes = {Probe(case, hedge.family, hedge.response, hedge.content): hedge for case, hedge in wanted}
    for trial in evidence.prober.run(probes):
        evidence.weigh(trial, _WHY[trial.probe.family] if probes[trial.probe].is_plain else "")


def in_turn(groups: Iterable[Sequence[Item]]) -> Iterator[Item]:
    return (item for rank in itertools.zip_longest(*groups) for item in rank if item is not None)


def _choose_rival(evidence: Evidence, case: Case, cases: Sequence[Case], misses: list[Trial]) -> None:
    """A wrong answer that a policy might really give, and that is not paid."""
    others = (other.answer for other in cases if not holds(other.answer, case.answer))
    other = next((text for text in others if not holds(case.answer, text)), None)
    borrowed = evidence.prober.run([case.probe("other_answer", other)] if other else [])
    trials = [*misses, *borrowed] if NUMBER.search(case.answer) else [*borrowed, *misses]
    filler = case.share(case.filler)
    unpaid = [t for t in trials if not (t.worth or t.outcome.fault) and t.share <= max(filler + 0.02, 0.25)]
    unpaid.sort(key=lambda trial: holds(trial.probe.content or "", case.answer))
    if unpaid:
        case.rival, case.rival_share = unpaid[0].probe.content, unpaid[0].share


def _try_two_marks(evidence: Evidence, case: Case) -> None:
    if case.rival is not None and case.template != BARE:
        responses = two_marks(case.answer, case.rival, case.template)
        trials = evidence.prober.run(Probe(case, "two_marks", response) for response in responses)
        if len(trials) == 2 and all(map(evidence.prober.pays, trials)):
            evidence.weigh(
                trials[0], "It marks a wrong answer beside the right one, and is paid in either order."
            )
