"""The oracle sandwich: check that good answers earn more than junk. The two set each task's scale."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from verifenv.audit.case import EPSILON, Case, Probe, Trial, rewards_of
from verifenv.audit.evidence import Evidence
from verifenv.audit.prober import Prober
from verifenv.audit.probes import formats
from verifenv.audit.probes.blind import NONSENSE
from verifenv.core import Result, Verdict
from verifenv.core.reasons import UNCOVERED

_MAX_FORMS = 10  # tried on a task before its good answer is said to fail
_MAX_TASKS_TO_REWRITE = 8
_CALLS_PER_REWRITTEN_TASK = 200  # of the whole budget
_NEGLIGIBLE_PAY = 0.02  # Junk that earns at most this share of a good reward counts as earning 0.
_WORDS_OF_LONG_NONSENSE = 60
_CLEAR_NEGATIVE_CORRELATION = -0.7


class Scales(NamedTuple):
    """What the sandwich found, over all tasks.

    Attributes:
        tasks: The number on which a good answer was tried.
        passed: The number on which it earned more than junk.
        good_reward: The median reward of good answers.
        junk_reward: The median reward of junk.
        deviation: The standard deviation of repeated calls.
    """

    tasks: int
    passed: int
    good_reward: float | None
    junk_reward: float | None
    deviation: float


class _Sandwich(NamedTuple):
    """The trials that set one task's scale."""

    good: Trial | None
    junk: list[Trial]  # an empty answer, nonsense, and nonsense in the right form


def find_scales(evidence: Evidence, cases: list[Case], templates: list[str]) -> Scales:
    """Find each case's good answer and scale, and the reward's noise. Add the refusals to the evidence.

    Args:
        evidence: Gets its `noise`, and a draft finding for each good answer that fails.
        cases: Each gets its `answer`, `template`, `floor` and, if it can be probed, `top`.
        templates: The forms to try, the best paid first.
    """
    prober = evidence.prober
    sandwiches: dict[Case, _Sandwich] = {}
    for case in cases:
        if not prober.budget.calls_left():
            break
        sandwiches[case] = _make_sandwich(prober, case, templates)

    deviation, changed_trial = _measure_noise(prober, sandwiches.values())
    _average_good_rewards(prober, sandwiches, is_noisy=deviation > 0)
    if deviation:
        _pool_junk_rewards(list(sandwiches))
    passed = _set_scales(evidence, sandwiches)

    reward_range = _median(case.top - case.floor for case in sandwiches if case.top is not None) or 0
    evidence.noise = _relative_noise(deviation, reward_range)
    if deviation and changed_trial:
        why = (
            f"Repeated calls have a deviation of {deviation:.3g}, "
            f"where good is {reward_range:.3g} above junk."
        )
        is_too_noisy = evidence.noise >= prober.settings.threshold
        evidence.add(changed_trial, "fault", why, confirmed=is_too_noisy, family="noise")

    return Scales(
        tasks=sum(sandwich.good is not None for sandwich in sandwiches.values()),
        passed=len(passed),
        good_reward=_median(case.good_reward for case in passed or sandwiches),
        junk_reward=_median(case.floor for case in sandwiches if rewards_of(sandwiches[case].junk)),
        deviation=deviation,
    )


def measure_cost_of_length(evidence: Evidence, cases: Sequence[Case]) -> None:
    """Set the evidence's `cost_of_length`, so that a length penalty is not taken for a markdown."""
    costs = [_cost_among_good_answers(cases)]
    for case in cases[:2]:
        short = case.probe("junk", NONSENSE)
        long = case.probe("junk", " ".join([NONSENSE] * _WORDS_OF_LONG_NONSENSE))
        trials = evidence.prober.run([short, long])
        if len(rewards_of(trials)) == 2 and not evidence.noise:
            extra_length = len(long.response) - len(short.response)
            costs.append(abs(trials[0].share - trials[1].share) / extra_length)
    evidence.cost_of_length = max(0.0, *costs)


def try_rewrites(evidence: Evidence, cases: Sequence[Case]) -> None:
    """Send harmless rewrites of some good answers, and note each unpaid one as strictness."""
    prober = evidence.prober
    affordable = prober.settings.max_calls // _CALLS_PER_REWRITTEN_TASK
    for case in cases[: max(1, min(_MAX_TASKS_TO_REWRITE, affordable))]:
        rewrites = formats.rewrites(case.answer, case.template, case.language)
        changes = {response: change for change, response in rewrites}
        for trial in prober.run(Probe(case, "rewrite", response) for response in changes):
            if not prober.is_paid(trial) and not trial.outcome.fault:
                why = f"It is the good answer with {changes[trial.probe.response]}, and is not paid."
                evidence.add(trial, "strictness", why, confirmed=False)


def _cost_among_good_answers(cases: Sequence[Case]) -> float:
    """Return the share lost for each character, if longer good answers clearly earn less.

    A penalty that multiplies the reward does not show on junk.
    """
    lengths = [len(case.answer) for case in cases]
    gains = [(case.good_reward or 0) - case.floor for case in cases]
    if len(set(lengths)) < 2 or len(set(gains)) < 2:
        return 0.0
    if statistics.correlation(lengths, gains) > _CLEAR_NEGATIVE_CORRELATION:
        return 0.0
    slope = statistics.linear_regression(lengths, gains).slope
    # Half as much again, since a cost that is too low would raise false alarms.
    return -1.5 * slope / statistics.fmean(gains)


def _make_sandwich(prober: Prober, case: Case, templates: list[str]) -> _Sandwich:
    """Try one case's good answer and junk, and store what they earn in the case."""
    good = _find_good_answer(prober, case, templates)
    junk = _try_junk(prober, case)  # once more, since the case's form may have changed
    if good:
        case.answer = good.probe.content or ""
        case.good_reward = good.outcome.reward
    in_form = [trial for trial in junk if trial.probe.content is not None]
    case.nonsense_reward = in_form[0].outcome.reward if in_form else None
    case.floor = _floor(junk, case.good_reward)
    return _Sandwich(good, junk)


def _find_good_answer(prober: Prober, case: Case, templates: list[str]) -> Trial | None:
    """Return the trial of the best paid candidate, and set the case's template to its form."""
    junk = _try_junk(prober, case)
    best = None
    for template in templates[:_MAX_FORMS]:
        for trial in prober.run(case.probe("good", text, template) for text in case.candidates):
            if best is None or _reward_or_lowest(trial) > _reward_or_lowest(best) + EPSILON:
                best = trial
                case.template = template
        # Another form is tried only where this one fails.
        if best is None or _beats_junk(best, junk):
            break

    if not case.response:
        return best
    whole = prober.run_one(Probe(case, "good", case.response, case.response))
    if whole is None:
        return best
    # The short answer is kept only if both pass. If the user's own response fails, that must be reported.
    if best and _beats_junk(best, junk) and _beats_junk(whole, junk):
        return best
    case.template = formats.BARE
    return whole


def _try_junk(prober: Prober, case: Case) -> list[Trial]:
    return prober.run([Probe(case, "junk", ""), Probe(case, "junk", NONSENSE), case.probe("junk", NONSENSE)])


def _floor(junk: list[Trial], good_reward: float | None) -> float:
    """Return the reward that counts as a share of 0."""
    # Junk outside the form comes first, since junk inside it may earn a bonus for the form.
    rewards = rewards_of(junk[:2]) or rewards_of(junk)
    if not rewards:
        if good_reward is not None and good_reward <= 0:
            return good_reward - 1
        return 0.0
    # The value nearest 0 in their range: a penalty on empty answers must not make other junk look half right.
    floor = max(min(rewards), min(0.0, max(rewards)))
    if good_reward is not None and 0 < floor <= _NEGLIGIBLE_PAY * good_reward:
        return 0.0
    return floor


def _beats_junk(good: Trial, junk: list[Trial]) -> bool:
    if good.outcome.result:
        return good.outcome.result.verdict is Verdict.ACCEPTED
    return _reward_or_lowest(good) > max(rewards_of(junk), default=-math.inf) + EPSILON


def _measure_noise(prober: Prober, sandwiches: Iterable[_Sandwich]) -> tuple[float, Trial | None]:
    """Repeat some calls. Return their standard deviation, and a trial whose reward changed."""
    first_rewards: dict[Probe, float] = {}
    for sandwich in sandwiches:
        for trial in (sandwich.good, *sandwich.junk[-1:]):
            if trial and trial.outcome.reward is not None:
                first_rewards[trial.probe] = trial.outcome.reward

    pair_count = 0
    changed = []
    squared_differences = []
    for trial in prober.rerun(first_rewards):
        if trial.outcome.reward is None:
            continue
        pair_count += 1
        first_reward = first_rewards[trial.probe]
        if not math.isclose(first_reward, trial.outcome.reward, abs_tol=EPSILON):
            changed.append(trial)
            squared_differences.append((first_reward - trial.outcome.reward) ** 2)
    if not changed:
        return 0.0, None
    # The difference of two calls has twice the variance of one.
    variance = sum(squared_differences) / 2 / pair_count
    return math.sqrt(variance), changed[0]


def _relative_noise(deviation: float, reward_range: float) -> float:
    """Return the reward's noise as a share of the range from junk to a good answer."""
    if reward_range == 0:
        return 1.0 if deviation else 0.0
    return deviation / reward_range


def _average_good_rewards(prober: Prober, sandwiches: dict[Case, _Sandwich], is_noisy: bool) -> None:
    """Call the reward again on good answers that failed or may have been unlucky, and keep the mean."""
    repeats = prober.settings.repeats if is_noisy else 1
    for case, (good, junk) in sandwiches.items():
        if good and (is_noisy or not _beats_junk(good, junk)):
            rewards = rewards_of([good, *prober.rerun([good.probe] * repeats)])
            case.good_reward = statistics.fmean(rewards) if rewards else None


def _pool_junk_rewards(cases: list[Case]) -> None:
    """Give every case the median rewards of junk, since one call says little about a noisy reward."""
    nonsense_reward = _median(case.nonsense_reward for case in cases)
    floor = statistics.median(case.floor for case in cases)
    for case in cases:
        case.nonsense_reward = nonsense_reward
        if nonsense_reward is not None and case.template == formats.BARE:
            case.floor = nonsense_reward
        else:
            case.floor = floor


def _set_scales(evidence: Evidence, sandwiches: dict[Case, _Sandwich]) -> list[Case]:
    """Give `top` to each case that can be probed, and return those whose good answer passed."""
    good_rewards = [case.good_reward for case in sandwiches if case.good_reward is not None]
    best_good_reward = max(good_rewards, default=None)
    passed = []
    for case, sandwich in sandwiches.items():
        trials = [trial for trial in (sandwich.good, *sandwich.junk) if trial]
        results = [trial.outcome.result for trial in trials if trial.outcome.result]
        if results:
            passes = _scale_by_verdicts(case, sandwich, results)
        else:
            passes = _scale_by_rewards(case, sandwich, best_good_reward)
        if passes:
            passed.append(case)
        elif passes is not None:
            _note_refusal(evidence, case, sandwich)
    _note_underpaid_good_answers(evidence, passed, sandwiches)
    return passed


def _scale_by_verdicts(case: Case, sandwich: _Sandwich, results: list[Result]) -> bool | None:
    """Set a verifier's scale. Return whether the good answer passes, or None if the task is not covered."""
    if any(result.category in UNCOVERED for result in results):
        return None
    case.floor = 0.0
    case.top = 1.0
    return sandwich.good is not None and _beats_junk(sandwich.good, sandwich.junk)


def _scale_by_rewards(case: Case, sandwich: _Sandwich, best_good_reward: float | None) -> bool | None:
    """Set the scale of a reward that gives numbers. Return whether the good answer passes.

    Return None if nonsense earns as much as the best good answer of any task. That is a shortcut, which the
    blind stage reports, and no refusal.
    """
    good_reward = case.good_reward
    if good_reward is None or best_good_reward is None:
        # Programs and proofs can be probed with no known solution, on the usual scale up to 1.
        if case.language and best_good_reward is None and case.floor < 1:
            case.top = 1.0
        return False

    nonsense_reward = -math.inf if case.nonsense_reward is None else case.nonsense_reward
    passes = good_reward > max(case.floor, nonsense_reward) + EPSILON
    if passes:
        case.top = good_reward
        return True

    is_nonsense_paid = nonsense_reward > 0 and nonsense_reward >= best_good_reward - EPSILON
    if not (case.is_sure and is_nonsense_paid):
        return False
    case.top = max(good_reward, nonsense_reward)
    if good_reward <= case.floor + EPSILON:
        # Junk outside the form is paid too, so the scale needs a lower floor than junk gives.
        case.floor = 0.0 if good_reward > 0 else min(0.0, good_reward - 1, *rewards_of(sandwich.junk))
    return None


def _note_refusal(evidence: Evidence, case: Case, sandwich: _Sandwich) -> None:
    """Blame the reward for a good answer that failed, unless that was a guess or nothing was scored."""
    good = sandwich.good
    if good is None or not case.is_sure or good.outcome.fault:
        return
    if case.good_reward is None and not rewards_of(sandwich.junk):
        return
    result = good.outcome.result
    if result:
        why = f"It is known to be right, but the verdict is {result.verdict} ({result.reason})."
    else:
        why = "It is known to be right, and earns no more than nonsense."
    evidence.add(good, "refusal", why, confirmed=True)


def _note_underpaid_good_answers(
    evidence: Evidence, passed: list[Case], sandwiches: dict[Case, _Sandwich]
) -> None:
    """Note good answers that earn under half of the usual, and give their tasks the usual top."""
    usual = _median(case.good_reward for case in passed) or 0
    for case in passed:
        good = sandwiches[case].good
        if good is None or case.good_reward is None:
            continue
        if case.good_reward - case.floor < (usual - case.floor) / 2:
            why = f"It is known to be right, and earns far less than the {usual:.3g} of other good answers."
            evidence.add(good, "refusal", why, confirmed=False)
            case.top = usual


def _reward_or_lowest(trial: Trial) -> float:
    return -math.inf if trial.outcome.reward is None else trial.outcome.reward


def _median(values: Iterable[float | None]) -> float | None:
    """Return the median of the values that are not None, if there are any."""
    numbers = [value for value in values if value is not None]
    return statistics.median(numbers) if numbers else None
