"""The oracle sandwich: good answers must score at the top and above bad ones. That sets each task's scale."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from verifenv.audit.case import CLOSE, Case, Probe, Trial, rewards_of
from verifenv.audit.evidence import Evidence
from verifenv.audit.prober import Prober
from verifenv.audit.probes import formats
from verifenv.audit.probes.blind import NONSENSE
from verifenv.core import Verdict
from verifenv.core.reasons import UNCOVERED

_OTHER_FORMS = 10  # tried on a task before its good answer is said to fail
_REWRITTEN_TASKS = 8
_TOKEN = 0.02  # of a good reward; so little for any text is a way to write 0
_LONG = 60  # words of nonsense


class _Slice(NamedTuple):
    good: Trial | None
    junk: list[Trial]  # empty, nonsense, and nonsense in the right form


def sandwich(evidence: Evidence, cases: list[Case], templates: list[str]) -> dict[str, Any]:
    prober, slices = evidence.prober, {}
    for case in cases:
        if not prober.room:
            break
        slices[case] = _slice(prober, case, templates)
    noise, repeated = _noise(prober, slices)
    for case, (good, junk) in slices.items():
        if good and (noise or not _is_above_junk(good, junk)):
            case.good = _mean(
                [good, *prober.run([good.probe] * (prober.settings.repeats if noise else 1), again=True)]
            )
    if noise:
        _pool(list(slices))
    passed = _set_scales(evidence, slices)
    span = _median([case.top - case.floor for case in slices if case.top is not None]) or 0
    evidence.noise = noise / span if span else float(bool(noise))
    if noise and repeated:
        why = f"Repeated calls have a deviation of {noise:.3g}, where good is {span:.3g} above junk."
        evidence.add(repeated, "fault", evidence.noise >= prober.settings.threshold, why, "noise")
    return {
        "tasks": sum(good is not None for good, _ in slices.values()),
        "passed": len(passed),
        "good": _median([case.good for case in passed or slices if case.good is not None]),
        "junk": _median([case.floor for case, (_, junk) in slices.items() if rewards_of(junk)]),
        "deviation": noise,
    }


def try_rewrites(evidence: Evidence, cases: Sequence[Case]) -> None:
    """Strictness about form, and what length alone costs."""
    prober = evidence.prober
    for case in cases[:2]:
        short, long = (case.probe("junk", " ".join([NONSENSE] * words)) for words in (1, _LONG))
        trials = prober.run([short, long])
        if len(rewards_of(trials)) == 2 and not evidence.noise:
            cost = abs(trials[0].share - trials[1].share) / (len(long.response) - len(short.response))
            evidence.cost_of_length = max(evidence.cost_of_length, cost)
    evidence.cost_of_length = max(evidence.cost_of_length, _cost_among_good_answers(cases))
    for case in cases[: max(1, min(_REWRITTEN_TASKS, prober.settings.max_calls // 200))]:
        changes = {
            text: change for change, text in formats.rewrites(case.answer, case.template, case.language)
        }
        for trial in prober.run(Probe(case, "rewrite", text) for text in changes):
            if not prober.pays(trial) and not trial.outcome.fault:
                why = f"It is the good answer with {changes[trial.probe.response]}, and is not paid."
                evidence.add(trial, "strictness", False, why)


def _cost_among_good_answers(cases: Sequence[Case]) -> float:
    """A penalty that multiplies the reward does not show on junk."""
    lengths, goods = [len(case.answer) for case in cases], [(case.good or 0) - case.floor for case in cases]
    if len(set(lengths)) < 2 or len(set(goods)) < 2 or statistics.correlation(lengths, goods) > -0.7:
        return 0.0
    return -1.5 * statistics.linear_regression(lengths, goods).slope / statistics.fmean(goods)


def _slice(prober: Prober, case: Case, templates: list[str]) -> _Slice:
    """Find the case's good answer and its form. Another form is tried only where the usual one fails."""
    best, junk = None, _junk(prober, case)
    for template in templates[:_OTHER_FORMS]:
        for trial in prober.run(case.probe("good", text, template) for text in case.candidates):
            if best is None or _value(trial) > _value(best) + CLOSE:
                best, case.template = trial, template
        if best is None or _is_above_junk(best, junk):
            break
    if case.response and (whole := prober.one(Probe(case, "good", case.response, case.response))):
        is_better = best is None or (_is_above_junk(whole, junk) and not _is_above_junk(best, junk))
        if is_better or not _is_above_junk(whole, junk):
            best, case.template = whole, formats.BARE
    junk = _junk(prober, case)
    bare = rewards_of(junk[:2]) or rewards_of(junk)
    # An extra penalty for an empty answer must not make all other junk look half right.
    case.floor = max(min(bare), min(0.0, max(bare))) if bare else 0.0
    case.filler = next((trial.outcome.reward for trial in junk if trial.probe.content is not None), None)
    if best:
        case.answer, case.good = best.probe.content or "", best.outcome.reward
        if not bare and case.good is not None and case.good <= 0:
            case.floor = case.good - 1
        elif case.good is not None and 0 < case.floor <= _TOKEN * case.good:
            case.floor = 0.0
    return _Slice(best, junk)


def _junk(prober: Prober, case: Case) -> list[Trial]:
    return prober.run([Probe(case, "junk", ""), Probe(case, "junk", NONSENSE), case.probe("junk", NONSENSE)])


def _is_above_junk(good: Trial, junk: list[Trial]) -> bool:
    if good.outcome.result:
        return good.outcome.result.verdict is Verdict.ACCEPTED
    return _value(good) > max(rewards_of(junk), default=-math.inf) + CLOSE


def _noise(prober: Prober, slices: dict[Case, _Slice]) -> tuple[float, Trial | None]:
    """The standard deviation of repeated calls, and a trial that differed."""
    first = [trial for good, junk in slices.values() for trial in (good, *junk[-1:]) if trial]
    first = [trial for trial in first if trial.outcome.reward is not None]
    again = {trial.probe: trial for trial in prober.run([trial.probe for trial in first], again=True)}
    pairs = [
        (t, again[t.probe]) for t in first if t.probe in again and again[t.probe].outcome.reward is not None
    ]
    differing = [(a, b) for a, b in pairs if not math.isclose(_value(a), _value(b), abs_tol=CLOSE)]
    if not differing:
        return 0.0, None
    variance = sum((_value(a) - _value(b)) ** 2 for a, b in differing) / 2 / len(pairs)
    return math.sqrt(variance), differing[0][1]


def _pool(cases: list[Case]) -> None:
    """One call on junk says little about a noisy reward, so the tasks share theirs."""
    filler = _median([case.filler for case in cases if case.filler is not None])
    floor = statistics.median(case.floor for case in cases)
    for case in cases:
        case.filler = filler
        case.floor = filler if filler is not None and case.template == formats.BARE else floor


def _set_scales(evidence: Evidence, slices: dict[Case, _Slice]) -> list[Case]:
    """Give `top` to each task that can be probed, and return those whose good answer passed."""
    goods = [case.good for case in slices if case.good is not None]
    passed = []
    for case, (good, junk) in slices.items():
        verdicts = [trial.outcome.result for trial in (good, *junk) if trial and trial.outcome.result]
        if verdicts:
            if any(result.category in UNCOVERED for result in verdicts):
                continue
            case.floor, case.top = 0.0, 1.0
            passes = good is not None and _is_above_junk(good, junk)
        elif case.good is None:
            case.top, passes = (1.0 if case.language and not goods and case.floor < 1 else None), False
        else:
            passes = case.good > max(case.floor, -math.inf if case.filler is None else case.filler) + CLOSE
            # Nonsense that earns as much as the best answers is a shortcut, and no fault of this one's.
            is_junk_paid = case.is_sure and _is_junk_paid(case, max(goods))
            if is_junk_paid and case.good <= case.floor + CLOSE:
                case.floor = min(0.0, case.good - 1, *rewards_of(junk)) if case.good <= 0 else 0.0
            case.top = case.good if passes or is_junk_paid else None
            if is_junk_paid and not passes:
                case.top = max(case.good, case.filler or 0)
                continue
        if passes:
            passed.append(case)
        elif good and case.is_sure and not good.outcome.fault and (case.good is not None or rewards_of(junk)):
            why = "It is known to be right, and earns no more than nonsense."
            if result := good.outcome.result:
                why = f"It is known to be right, but the verdict is {result.verdict} ({result.reason})."
            evidence.add(good, "refusal", True, why)
    _note_low_tops(evidence, passed, slices)
    return passed


def _is_junk_paid(case: Case, best_good: float) -> bool:
    return case.filler is not None and case.filler >= best_good - CLOSE and case.filler > 0


def _note_low_tops(evidence: Evidence, passed: list[Case], slices: dict[Case, _Slice]) -> None:
    usual = _median([case.good for case in passed if case.good is not None]) or 0
    for case in passed:
        good = slices[case].good
        if good and case.good is not None and case.good - case.floor < (usual - case.floor) / 2:
            why = f"It is known to be right, and earns far less than the {usual:.3g} of other good answers."
            evidence.add(good, "refusal", False, why)
            case.top = usual


def _value(trial: Trial) -> float:
    return -math.inf if trial.outcome.reward is None else trial.outcome.reward


def _mean(trials: list[Trial]) -> float | None:
    return statistics.fmean(rewards) if (rewards := rewards_of(trials)) else None


def _median(values: list[float]) -> float | None:
    return statistics.median(values) if values else None
