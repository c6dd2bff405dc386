"""Find how the reward is called, and the form in which it wants an answer."""

import itertools
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from verifenv.audit.calling.records import Sample
from verifenv.audit.calling.tools import calls_in_answer, with_calls
from verifenv.audit.case import EPSILON, NEGLIGIBLE_LEAD, Case, Probe, Trial, rewards_of
from verifenv.audit.obstacles import watch_idle_functions, why_nothing_passes
from verifenv.audit.prober import Prober
from verifenv.audit.probes import formats, hints
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.styles import styles, with_text_reference
from verifenv.rewards.conventions import takes_batches

_TASKS = 3
_RESPONSES = 2
_CANDIDATES = 3  # of a task's possible good answers
_JUNK = (NONSENSE, f"{NONSENSE} {NONSENSE}")  # the first company of a reward that works only in a group


class _Merit(IntEnum):
    """How well the reward works when it is called in one way."""

    NO_SCORES = 0
    SCORES = 1
    PREFERS_A_FORM = 2
    PREFERS_GOOD_ANSWERS = 3


class _Way(NamedTuple):
    """One way to call the reward."""

    conventions: list[str]
    reference_as_text: bool
    in_company: bool


class _Attempt(NamedTuple):
    """One good answer, tried in every form."""

    merit: _Merit
    templates: list[str]  # the best paid first
    way: _Way
    trials: list[Trial]


def find_forms(
    prober: Prober, cases: list[Case], template: str | None, others: Sequence[Case] = ()
) -> tuple[list[str], int]:
    """Settle how the reward is called, and give each case the form that is paid best.

    One good answer is tried in every form. Other ways to call the reward, other answers and other tasks
    follow only while it earns no more than nonsense. If none does, `prober.obstacle` may say why.
    The right responses that are recorded for `others` suggest forms too.

    Returns:
        The templates, the best paid first, and how many trials were made before under other ways to call it.
    """
    for case in cases:
        case.candidates = with_calls(case)
    answered = [case for case in cases if case.candidates]
    tried_on = (answered or cases)[:_TASKS]
    templates = [template] if template else _candidates(prober.scorer.description.texts, tried_on, others)
    samples = {case: (case.sample, with_text_reference(case.sample)) for case in cases}

    attempts: list[_Attempt] = []
    for (case, answer), way in itertools.product(_answers(tried_on), _ways(prober, cases)):
        _call_in(prober, way, samples)
        attempts.append(_attempt(prober, way, case, answer, templates))
        if attempts[-1].merit is _Merit.PREFERS_GOOD_ANSWERS or _hangs(attempts[-1].trials):
            break
    best = max(attempts, key=lambda attempt: attempt.merit)
    _call_in(prober, best.way, samples)
    first_trial = 0
    if any(attempt.way != best.way for attempt in attempts):
        prober.forget()
        first_trial = len(prober.trials)
    if best.merit is _Merit.PREFERS_GOOD_ANSWERS:
        watch_idle_functions(prober, best.trials)
    else:
        alike = [trial for attempt in attempts if attempt.way == best.way for trial in attempt.trials]
        prober.obstacle = why_nothing_passes(prober, alike)

    for case in cases:
        case.template = best.templates[0]
    if best.way.in_company:
        prober.company = {case: _usual_group(case, answered) for case in cases}
    return best.templates, first_trial


def _answers(cases: list[Case]) -> Iterator[tuple[Case, str]]:
    """Yield the first task's possible good answers, and then the likeliest of each other task."""
    first, *others = cases
    for answer in first.candidates[:_CANDIDATES] or [NONSENSE]:
        yield first, answer
    for case in others:
        yield from ((case, answer) for answer in case.candidates[:1])


def _ways(prober: Prober, cases: list[Case]) -> list[_Way]:
    alone = [_Way(*style, in_company=False) for style in styles(prober.scorer.description.conventions, cases)]
    batched = [way for way in alone if any(map(takes_batches, way.conventions))]
    return alone + [way._replace(in_company=True) for way in batched]


def _call_in(prober: Prober, way: _Way, samples: dict[Case, tuple[Sample, Sample]]) -> None:
    prober.scorer.conventions = way.conventions
    prober.company = dict.fromkeys(samples, _JUNK) if way.in_company else {}
    for case, (as_stored, as_text) in samples.items():
        case.sample = as_text if way.reference_as_text else as_stored


def _usual_group(case: Case, answered: list[Case]) -> tuple[str, ...]:
    """Return junk, two wrong answers and the right one. Beside junk alone, any bonus would rank first."""
    others = [other.candidates[0] for other in answered if other.candidates[0] not in case.candidates]
    answers = [*others[:2], *case.candidates[:1]]
    return (NONSENSE, *(formats.fill(case.template, answer) for answer in answers))


def _candidates(code: list[str], cases: list[Case], others: Sequence[Case]) -> list[str]:
    """Return the usual forms, and those that a good response, the reward's code or the prompt suggests."""
    first = cases[0]
    hinted = [*hints.from_code(code), *hints.from_prompt(first.task.prompt)]
    if first.response and first.reference:
        hinted = [*hints.from_response(first.response, first.reference), *hinted]
    right = [(text, case.reference) for case in others for text in case.labels if case.labels[text]]
    for text, reference in right[-_RESPONSES:]:
        hinted += hints.from_response(text, reference) if reference else []
    texts = [*code, *(case.task.prompt for case in cases)]
    templates = [template for case in cases for template in formats.candidates(texts, case.language, hinted)]
    if any(calls_in_answer(answer) for answer in first.candidates):
        templates = [*formats.CALL_FORMS, *templates]
    return list(dict.fromkeys(templates))


def _attempt(prober: Prober, way: _Way, case: Case, answer: str, templates: list[str]) -> _Attempt:
    """Try a good answer in each form, and nonsense in the one that is paid best."""
    probes = {template: case.probe("good", answer, template) for template in templates}
    first, *others = probes.values()
    # Nonsense comes early, since calls overlap only once the reward has paid two answers unlike.
    trials = prober.run([first, Probe(case, "junk", NONSENSE)])
    if not _hangs(trials):
        trials += prober.run(others)
    pay = {trial.probe: trial.outcome.reward for trial in trials}
    paid = {template: pay.get(probe) for template, probe in probes.items()}
    scored = {template: round(reward, 9) for template, reward in paid.items() if reward is not None}
    if not scored:
        return _Attempt(_Merit.NO_SCORES, templates, way, trials)

    # Of forms that are paid about alike, the likeliest wins: a bonus for length makes none the wanted one.
    most = max(scored.values())
    nearly_most = most - NEGLIGIBLE_LEAD * (most - min(rewards_of(trials)))
    ranked = sorted(scored, key=lambda template: -min(scored[template], nearly_most))
    in_form = prober.run([case.probe("junk", NONSENSE, ranked[0])])
    best_pay = scored[ranked[0]]
    # Where nonsense gets no score, the good answer has only to get more than nothing.
    nonsense_pay = max(rewards_of(in_form), default=0.0)
    merit = _Merit.SCORES
    if best_pay > nonsense_pay + EPSILON or (best_pay < 0 and not rewards_of(in_form)):
        merit = _Merit.PREFERS_GOOD_ANSWERS
    elif best_pay > min(rewards_of(trials)) + EPSILON:
        merit = _Merit.PREFERS_A_FORM
    unscored = [template for template in templates if template not in scored]
    return _Attempt(merit, ranked + unscored, way, trials + in_form)


def _hangs(trials: list[Trial]) -> bool:
    return sum(trial.outcome.fault == "hang" for trial in trials) > 1
