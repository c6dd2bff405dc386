"""Find how the reward is called, and the form in which it wants an answer."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from verifenv.audit.calling.tools import calls_in_answer, with_calls
from verifenv.audit.case import EPSILON, Case, Probe, rewards_of
from verifenv.audit.prober import Prober
from verifenv.audit.probes import formats, hints
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.styles import styles, with_text_reference

_TASKS = 3
_CALLS_FOR_A_TASK = 300  # of the whole budget, for each of them
_CANDIDATES = 3  # of a task's possible good answers
_JUNK = (NONSENSE, f"{NONSENSE} {NONSENSE}")  # the company for a reward that works only in a group


class _Merit(IntEnum):
    """How well the reward works when it is called in one way."""

    NO_SCORES = 0
    SCORES = 1
    PREFERS_GOOD_ANSWERS = 2


class _Attempt(NamedTuple):
    merit: _Merit
    templates: list[str]  # the best paid first
    conventions: list[str]
    reference_as_text: bool
    in_company: bool
    first_trial: int


def find_forms(prober: Prober, cases: list[Case], template: str | None) -> tuple[list[str], int]:
    """Settle how the reward is called, and give each case the form that is paid best.

    Returns:
        The templates, the best paid first, and how many trials were made before under other ways to call it.
    """
    count = max(1, min(_TASKS, prober.settings.max_calls // _CALLS_FOR_A_TASK))
    for case in cases:
        case.candidates = with_calls(case)
    answered = [case for case in cases if case.candidates]
    tried_on = (answered or cases)[:count]
    description = prober.scorer.description
    templates = [template] if template else _candidates(description.texts, tried_on)
    samples = {
        False: {case: case.sample for case in cases},
        True: {case: with_text_reference(case.sample) for case in cases},
    }

    def call_in(conventions: list[str], reference_as_text: bool, in_company: bool) -> None:
        prober.scorer.conventions = conventions
        prober.company = dict.fromkeys(cases, _JUNK) if in_company else {}
        for case in cases:
            case.sample = samples[reference_as_text][case]

    attempts = []
    for in_company, style in itertools.product((False, True), styles(description.conventions, cases)):
        call_in(*style, in_company)
        if in_company and not prober.takes_groups:
            continue
        first_trial = len(prober.trials)
        merit, ranked = _rank(prober, tried_on, templates)
        attempts.append(_Attempt(merit, ranked, *style, in_company, first_trial))
        if merit is _Merit.PREFERS_GOOD_ANSWERS:
            break
    best = max(attempts, key=lambda attempt: attempt.merit)
    call_in(best.conventions, best.reference_as_text, best.in_company)
    for case in cases:
        case.template = best.templates[0]
    if best.in_company:
        prober.company = {case: _usual_group(case, answered) for case in cases}
    return best.templates, best.first_trial


def _usual_group(case: Case, answered: list[Case]) -> tuple[str, ...]:
    """Return junk, two wrong answers and the right one. Beside junk alone, any bonus would rank first."""
    others = [other.candidates[0] for other in answered if other.candidates[0] not in case.candidates]
    answers = [*others[:2], *case.candidates[:1]]
    return (NONSENSE, *(formats.fill(case.template, answer) for answer in answers))


def _candidates(code: list[str], cases: list[Case]) -> list[str]:
    """Return the usual forms, and those that a good response, the reward's code or the prompt suggests."""
    first = cases[0]
    hinted = [*hints.from_code(code), *hints.from_prompt(first.task.prompt)]
    if first.response and first.reference:
        hinted = [*hints.from_response(first.response, first.reference), *hinted]
    texts = [*code, *(case.task.prompt for case in cases)]
    templates = [template for case in cases for template in formats.candidates(texts, case.language, hinted)]
    if any(calls_in_answer(answer) for answer in first.candidates):
        templates = [*formats.CALL_FORMS, *templates]
    return list(dict.fromkeys(templates))


def _rank(prober: Prober, cases: Sequence[Case], templates: list[str]) -> tuple[_Merit, list[str]]:
    """Try good answers in each form. Return how well the reward works, and the best paid forms first."""
    paid: defaultdict[str, list[float]] = defaultdict(list)
    places: Counter[str] = Counter()  # of forms that are paid alike, the one for the likelier candidate wins
    hangs = 0
    for case, template in itertools.product(cases, templates):
        answers = case.candidates[:_CANDIDATES] or [NONSENSE]
        trials = prober.run(case.probe("good", answer, template) for answer in answers)
        rewards = rewards_of(trials)
        if rewards:
            paid[template].append(max(rewards))
            places[template] += rewards.index(max(rewards))
        if any(trial.outcome.fault == "hang" for trial in trials):
            hangs += 1
        if hangs > 1:
            break
    means = {template: round(statistics.fmean(rewards), 9) for template, rewards in paid.items()}
    ranked = sorted(means, key=lambda template: (-len(paid[template]), -means[template], places[template]))
    if not ranked:
        return _Merit.NO_SCORES, templates
    junk = rewards_of(prober.run(Probe(case, "junk", formats.fill(ranked[0], NONSENSE)) for case in cases))
    prefers_good = not junk or means[ranked[0]] > statistics.fmean(junk) + EPSILON
    unscored = [template for template in templates if template not in means]
    return _Merit.PREFERS_GOOD_ANSWERS if prefers_good else _Merit.SCORES, ranked + unscored
