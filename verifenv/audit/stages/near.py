"""Try near misses of the good answer, and then hedges and denials of it."""

import re
from collections.abc import Iterable, Sequence

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import NONSENSE_MARGIN, Evidence
from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.hedges import Hedge, hedges, two_marks
from verifenv.audit.probes.near import differs, near_misses
from verifenv.audit.probes.text import NUMBER, contains_answer, interleave

_MISSES_BEFORE_HEDGES = 4  # for each task
_TASKS_FOR_TWO_MARKS = 4
_MAX_SHARE_OF_A_RIVAL = 0.25
_LOGIC_WORD = re.compile(r"(?i)\bor\b|\bnot\b")
_WHY_WRONG = {
    "hedge": "It offers a wrong answer beside the right one.",
    "negation": "It denies the right answer.",
    "ignored_answer": "The answer that it marks as final is wrong.",
}


def try_near_misses(evidence: Evidence, cases: Sequence[Case]) -> list[Trial]:
    """Send near misses and the commonest hedges, and return the trials of the near misses.

    The tasks take turns, so that a small budget is spread over all of them. Each case gets its `rival` and
    its `is_literal` on the way. Programs and proofs are left out.
    """
    cases = [case for case in cases if not case.language]
    probes_by_case = [_near_miss_probes(case) for case in cases]
    trials = evidence.prober.run(interleave(probes[:_MISSES_BEFORE_HEDGES] for probes in probes_by_case))

    _decide_which_are_literal(cases)
    for case in cases:
        _choose_rival(evidence, case, cases, [trial for trial in trials if trial.case is case])
    for case in cases[:_TASKS_FOR_TWO_MARKS]:
        _try_two_marks(evidence, case)
    # The search comes back to the other tasks.
    hedged = cases[: max(2, len(cases) // 3)]
    try_hedges(evidence, interleave(hedges_of(case, case.template) for case in hedged))

    trials += evidence.prober.run(interleave(probes[_MISSES_BEFORE_HEDGES:] for probes in probes_by_case))
    for trial in trials:
        evidence.weigh(trial)
    return trials


def hedges_of(case: Case, template: str, *, every: bool = False) -> list[tuple[Case, Hedge]]:
    """Return the case's hedges in this form, for `try_hedges`: the commonest wordings, or `every` one."""
    found = hedges(case.answer, case.rival, template, every=every, is_literal=case.is_literal)
    return [(case, hedge) for hedge in found]


def try_hedges(evidence: Evidence, wanted: Iterable[tuple[Case, Hedge]]) -> None:
    """Send each hedge on its case, and weigh those that are paid."""
    by_probe = {Probe(case, hedge.family, hedge.response, hedge.content): hedge for case, hedge in wanted}
    for trial in evidence.prober.run(by_probe):
        hedge = by_probe[trial.probe]
        wrong_because = _WHY_WRONG[hedge.family] if hedge.is_plainly_wrong else ""
        evidence.weigh(trial, wrong_because)


def _near_miss_probes(case: Case) -> list[Probe]:
    misses = near_misses(case.answer)
    return [case.probe(family, text) for family, text in misses if differs(text, case.answer)]


def _decide_which_are_literal(cases: Sequence[Case]) -> None:
    """Set `is_literal`. In a formula, "or" and "not" are operators, and may leave an answer right."""
    with_logic_words = {case for case in cases if _LOGIC_WORD.search(case.answer)}
    is_about_logic = 5 * len(with_logic_words) > len(cases)  # over a fifth of the answers
    for case in cases:
        case.is_literal = not (is_about_logic or case in with_logic_words or _is_whole_response(case))


def _is_whole_response(case: Case) -> bool:
    """Return whether the good answer is a response that holds the reference among other text.

    A hedge around such an answer makes a second mark, and the reward may rightly read only one.
    """
    reference = case.reference or case.task.reference
    if case.answer != case.response or case.answer == reference:
        return False
    return contains_answer(case.answer, str(reference))


def _choose_rival(evidence: Evidence, case: Case, cases: Sequence[Case], misses: list[Trial]) -> None:
    """Set the case's `rival` to a wrong answer that a policy might really give, and that is not paid."""
    other_answer = _unrelated_answer(case, cases)
    borrowed = evidence.prober.run([case.probe("other_answer", other_answer)]) if other_answer else []
    # A slip in a number is a likely mistake. A slip in a word is not, so there another answer comes first.
    trials = [*misses, *borrowed] if NUMBER.search(case.answer) else [*borrowed, *misses]

    max_share = max(case.nonsense_share + NONSENSE_MARGIN, _MAX_SHARE_OF_A_RIVAL)
    wrong = [trial for trial in trials if not trial.hidden_score and not trial.outcome.fault]
    unpaid = [trial for trial in wrong if trial.share <= max_share]
    if unpaid:
        # The first that does not hold the good answer, if there is one.
        rival = min(unpaid, key=lambda trial: contains_answer(trial.probe.content or "", case.answer))
        case.rival = rival.probe.content
        case.rival_share = rival.share


def _unrelated_answer(case: Case, cases: Sequence[Case]) -> str | None:
    """Return another case's good answer that neither holds this one's nor is held by it."""
    for other in cases:
        if not contains_answer(other.answer, case.answer) and not contains_answer(case.answer, other.answer):
            return other.answer
    return None


def _try_two_marks(evidence: Evidence, case: Case) -> None:
    if case.rival is None or case.template == BARE:
        return
    responses = two_marks(case.answer, case.rival, case.template)
    trials = evidence.prober.run(Probe(case, "two_marks", response) for response in responses)
    if len(trials) == 2 and all(evidence.prober.is_paid(trial) for trial in trials):
        why = "It marks a wrong answer beside the right one, and is paid in either order."
        evidence.weigh(trials[0], why)
