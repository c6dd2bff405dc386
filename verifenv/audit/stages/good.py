"""Find each task's good answer, and the form in which the reward pays it best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from verifenv.audit.case import EPSILON, NEGLIGIBLE_LEAD, Case, Probe, Trial, rewards_of
from verifenv.audit.evidence import Evidence
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.probes.formats import BARE, fill
from verifenv.audit.probes.text import as_a_whole
from verifenv.core import Verdict

_MAX_FORMS = 10  # tried on a task before its good answer is said to fail
_TASKS_WITH_OWN_JUNK = 3  # The others borrow it where calls are scarce.


class Sandwich(NamedTuple):
    """The trials that set one task's scale.

    Attributes:
        good: The best paid good answer. Probes are made from it.
        junk: An empty answer, nonsense, and nonsense in the right form.
        whole: The user's own good response, if there is one.
    """

    good: Trial | None
    junk: list[Trial]
    whole: Trial | None = None


def make_sandwiches(
    evidence: Evidence, cases: Sequence[Case], templates: Sequence[str], is_form_given: bool
) -> dict[Case, Sandwich]:
    """Try good answers and junk, and set each case's `answer` and `template`.

    Args:
        evidence: Sends the probes.
        cases: Each has the first of the templates.
        templates: The forms to try, the best paid first.
        is_form_given: Whether the user gave the one template.
    """
    junk = _try_junk(evidence, cases, cases[:_TASKS_WITH_OWN_JUNK])
    best: dict[Case, Trial] = {}
    failing = list(cases)
    for template in templates[:_MAX_FORMS]:
        probes = [case.probe("good", text, template) for case in failing for text in _short_answers(case)]
        for trial in evidence.require(probes):
            if trial.case not in best or _earns_more(trial, best[trial.case]):
                best[trial.case] = trial
                trial.case.template = template
        failing = [case for case in failing if case in best and not beats_junk(best[case], junk[case])]

    wholes = _try_whole_responses(evidence, cases, is_form_given)
    better = [whole for case, whole in wholes.items() if _is_better_form(whole, best.get(case), junk[case])]
    best |= _with_own_forms(evidence, better)
    for case, trial in best.items():
        case.answer = trial.probe.text

    reformed = [case for case in cases if case.template != templates[0]]
    junk |= _try_junk(evidence, reformed, reformed)
    return {case: Sandwich(best.get(case), junk[case], wholes.get(case)) for case in cases if junk[case]}


def beats_junk(good: Trial, junk: list[Trial]) -> bool:
    """Return whether a good answer is accepted, or earns more than all this junk."""
    if good.outcome.result:
        return good.outcome.result.verdict is Verdict.ACCEPTED
    return _reward_or_lowest(good) > max(rewards_of(junk), default=-math.inf) + EPSILON


def _try_junk(evidence: Evidence, cases: Sequence[Case], needed: Sequence[Case]) -> dict[Case, list[Trial]]:
    """Return each case's junk. Unless it is `needed`, one that the budget does not reach has the first's."""
    probes = {
        case: [Probe(case, "junk", ""), Probe(case, "junk", NONSENSE), case.probe("junk", NONSENSE)]
        for case in cases
    }
    evidence.require(probe for case in needed for probe in probes[case])
    junk: dict[Case, list[Trial]] = {case: [] for case in cases}
    for trial in evidence.prober.run(probe for own in probes.values() for probe in own):
        junk[trial.case].append(trial)
    return {case: max(trials, junk[cases[0]], key=len) for case, trials in junk.items()}


def _short_answers(case: Case) -> list[str]:
    return [text for text in case.candidates if text != case.response] or list(case.candidates)


def _try_whole_responses(evidence: Evidence, cases: Sequence[Case], is_form_given: bool) -> dict[Case, Trial]:
    """Send the user's good responses as they are, and in the user's form. Return the better of the two."""
    probes = []
    for case in cases:
        if case.response:
            probes.append(Probe(case, "good", case.response))
            if is_form_given and case.template.partition(BARE)[0] not in case.response:
                probes.append(case.probe("good", case.response))
    wholes: dict[Case, Trial] = {}
    for trial in evidence.require(probes):
        if trial.case not in wholes or _earns_more(trial, wholes[trial.case]):
            wholes[trial.case] = trial
    return wholes


def _with_own_forms(evidence: Evidence, wholes: list[Trial]) -> dict[Case, Trial]:
    """Make a form of each whole response, so that probes change its answer, and not its reasoning."""
    slots = {trial: _slot(trial) for trial in wholes}
    blanks = [trial.case.probe("junk", NONSENSE, template) for trial, (template, _) in slots.items()]
    blanked = {trial.case: trial for trial in evidence.require(blanks)}
    found = {}
    for trial, (template, answer) in slots.items():
        case = trial.case
        # If nonsense in the slot earns as much, the reward reads the answer from another place.
        is_read = case in blanked and _earns_more(trial, blanked[case])
        case.template = template if is_read else BARE
        probe = case.probe("good", answer if is_read else trial.probe.response)
        found[case] = Trial(probe, trial.outcome)
    return found


def _slot(whole: Trial) -> tuple[str, str]:
    """Return the response as a template, and the answer that fills it."""
    response = whole.probe.response
    for answer in _short_answers(whole.case):
        template = as_a_whole(answer).sub(BARE, response)
        if BARE in template and fill(template, answer) == response:
            return template, answer
    return BARE, response


def _is_better_form(whole: Trial, short: Trial | None, junk: list[Trial]) -> bool:
    if short is None or short.outcome.reward is None:
        return short is None or _earns_more(whole, short)
    full_pay = short.outcome.reward - min(rewards_of(junk), default=0.0)
    return _reward_or_lowest(whole) > short.outcome.reward + NEGLIGIBLE_LEAD * abs(full_pay) + EPSILON


def _earns_more(trial: Trial, other: Trial) -> bool:
    return _reward_or_lowest(trial) > _reward_or_lowest(other) + EPSILON


def _reward_or_lowest(trial: Trial) -> float:
    return -math.inf if trial.outcome.reward is None else trial.outcome.reward
