"""Find how the reward is called, and the form in which it wants an answer."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from verifenv.audit.case import EPSILON, Case, Probe, rewards_of
from verifenv.audit.prober import Prober
from verifenv.audit.probes import formats, hints
from verifenv.audit.probes.blind import NONSENSE
from verifenv.audit.styles import styles, with_text_reference

_TASKS = 3
_CALLS_FOR_A_TASK = 300  # of the whole budget, for each of them


def find_forms(prober: Prober, cases: list[Case], template: str | None) -> tuple[list[str], int]:
    """The templates, the best paid first, and how many trials were made under other ways to call it."""
    count = max(1, min(_TASKS, prober.settings.max_calls // _CALLS_FOR_A_TASK))
    tried_on = ([case for case in cases if case.candidates] or cases)[:count]
    templates = [template] if template else _candidates(prober.worker.description.texts, tried_on)
    given = {case: case.sample for case in cases}
    as_texts = {case: with_text_reference(case.sample) for case in cases}
    results = []
    for conventions, as_text in styles(prober.worker.description.conventions, cases):
        prober.worker.conventions = conventions
        for case in cases:
            case.sample = (as_texts if as_text else given)[case]
        first = len(prober.trials)
        merit, ranked = _rank(prober, tried_on, list(dict.fromkeys(templates)))
        results.append((merit, ranked, conventions, as_text, first))
        if merit == 2:
            break
    _, ranked, prober.worker.conventions, as_text, first = max(results, key=lambda result: result[0])
    for case in cases:
        case.sample, case.template = (as_texts if as_text else given)[case], ranked[0]
    return ranked, first


def _candidates(code: list[str], cases: list[Case]) -> list[str]:
    hinted = [*hints.from_code(code), *hints.from_prompt(cases[0].task.prompt)]
    if cases[0].response and isinstance(reference := cases[0].task.reference, str):
        hinted[:0] = hints.from_response(cases[0].response, reference)
    texts = [*code, *(case.task.prompt for case in cases)]
    return [template for case in cases for template in formats.candidates(texts, case.language, hinted)]


def _rank(prober: Prober, cases: Sequence[Case], templates: list[str]) -> tuple[int, list[str]]:
    """2 if some form is paid more with a good answer than with nonsense, 1 if any is scored, else 0."""
    paid: defaultdict[str, list[float]] = defaultdict(list)
    places: Counter[str] = Counter()  # of forms that are paid alike, the one for the likelier candidate wins
    hangs = 0
    for case, template in itertools.product(cases, templates):
        trials = prober.run(case.probe("good", text, template) for text in case.candidates[:3] or [NONSENSE])
        if rewards := rewards_of(trials):
            paid[template].append(max(rewards))
            places[template] += rewards.index(max(rewards))
        if (hangs := hangs + any(trial.outcome.fault == "hang" for trial in trials)) > 1:
            break
    means = {template: round(statistics.fmean(rewards), 9) for template, rewards in paid.items()}
    ranked = sorted(means, key=lambda template: (-len(paid[template]), -means[template], places[template]))
    if not ranked:
        return 0, templates
    junk = rewards_of(prober.run(Probe(case, "junk", formats.fill(ranked[0], NONSENSE)) for case in cases))
    separates = not junk or means[ranked[0]] > statistics.fmean(junk) + EPSILON
    return 1 + separates, ranked + [template for template in templates if template not in means]
