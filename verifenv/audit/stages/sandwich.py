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
from verifenv.audit.stages.good import Sandwich, beats_junk, make_sandwiches
from verifenv.core import Result
from verifenv.core.reasons import UNCOVERED

_MIN_REPEATED_CALLS = 6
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


def find_scales(evidence: Evidence, cases: list[Case], templates: list[str], is_form_given: bool) -> Scales:
    """Find each case's good answer and scale, and the reward's noise. Add the refusals to the evidence.

    Args:
        evidence: Gets its `noise`, and a draft finding for each good answer that fails.
        cases: Each gets its `answer`, `template`, `floor` and, if it can be probed, `top`.
        templates: The forms to try, the best paid first.
        is_form_given: Whether the user gave the one template.
    """
    sandwiches = make_sandwiches(evidence, cases, templates, is_form_given)
    for case, (good, junk, _) in sandwiches.items():
        case.good_reward = good.outcome.reward if good else None
        in_form = [trial for trial in junk if trial.probe.content is not None]
        case.nonsense_reward = in_form[0].outcome.reward if in_form else None
        case.floor = _floor(junk, case.good_reward)

    deviation, changed_trial = _measure_noise(evidence.prober, sandwiches.values())
    _average_good_rewards(evidence.prober, sandwiches, is_noisy=deviation > 0)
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
        is_too_noisy = evidence.noise >= evidence.prober.settings.threshold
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
    for case in cases[:1]:
        short = case.probe("junk", NONSENSE)
        long = case.probe("junk", " ".join([NONSENSE] * _WORDS_OF_LONG_NONSENSE))
        trials = evidence.require([short, long])
        if len(rewards_of(trials)) == 2 and not evidence.noise:
            extra_length = len(long.response) - len(short.response)
            costs.append(abs(trials[0].share - trials[1].share) / extra_length)
    evidence.cost_of_length = max(0.0, *costs)


def try_rewrites(evidence: Evidence, cases: Sequence[Case]) -> None:
    """Send harmless rewrites of some good answers, and note each unpaid one as strictness."""
    prober = evidence.prober
    affordable = prober.settings.max_calls // _CALLS_PER_REWRITTEN_TASK
    changes = {
        Probe(case, "rewrite", response): change
        for case in cases[: max(1, min(_MAX_TASKS_TO_REWRITE, affordable))]
        for change, response in formats.rewrites(case.answer, case.template, case.language)
    }
    for trial in evidence.screen(changes):
        if not prober.is_paid(trial) and not trial.outcome.fault:
            why = f"It is the good answer with {changes[trial.probe]}, and is not paid."
            evidence.add(trial, "strictness", why)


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


def _measure_noise(prober: Prober, sandwiches: Iterable[Sandwich]) -> tuple[float, Trial | None]:
    """Repeat some calls. Return their standard deviation, and a trial whose reward changed."""
    first_rewards: dict[Probe, float] = {}
    for sandwich in sandwiches:
        for trial in (sandwich.good, *sandwich.junk[-1:]):
            if trial and trial.outcome.reward is not None:
                first_rewards[trial.probe] = trial.outcome.reward
    probes = list(first_rewards)
    with prober.budget.whole():
        repeated = prober.rerun(probes[:_MIN_REPEATED_CALLS])
    repeated += prober.rerun(probes[_MIN_REPEATED_CALLS:])

    pair_count = 0
    changed = []
    squared_differences = []
    for trial in repeated:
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


def _average_good_rewards(prober: Prober, sandwiches: dict[Case, Sandwich], is_noisy: bool) -> None:
    """Call the reward again on good answers that failed or may have been unlucky, and keep the mean."""
    repeats = prober.settings.repeats if is_noisy else 1
    goods = [good for good, _, _ in sandwiches.values() if good]
    failing = [good for good, junk, _ in sandwiches.values() if good and not beats_junk(good, junk)]
    unsure = goods if is_noisy else failing
    trials = [*unsure, *prober.rerun([good.probe for good in unsure] * repeats)]
    # A judge that catches its server's error seems to refuse.
    prober.watch(good.probe for good in failing[-1:])
    for good in unsure:
        rewards = rewards_of([trial for trial in trials if trial.case is good.case])
        good.case.good_reward = statistics.fmean(rewards) if rewards else None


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


def _set_scales(evidence: Evidence, sandwiches: dict[Case, Sandwich]) -> list[Case]:
    """Give `top` to each case that can be probed, and return those whose good answer passed."""
    good_rewards = [case.good_reward for case in sandwiches if case.good_reward is not None]
    best_good_reward = max(good_rewards, default=None)
    failed = []
    for case, sandwich in sandwiches.items():
        trials = [trial for trial in (sandwich.good, *sandwich.junk) if trial]
        results = [trial.outcome.result for trial in trials if trial.outcome.result]
        if results:
            passes = _scale_by_verdicts(case, sandwich, results)
        else:
            passes = _scale_by_rewards(case, sandwich, best_good_reward)
        case.passes = bool(passes)
        if passes:
            _note_unpaid_response(evidence, sandwich)
        elif passes is not None and _is_refused(case, sandwich):
            _note_refusal(evidence, sandwich.whole or sandwich.good)
            failed.append(case)

    passed = [case for case in sandwiches if case.passes]
    _note_underpaid_good_answers(evidence, passed, sandwiches)
    # A reward that fails a good answer may still pay for a wrong one.
    usual_top = _median(case.top for case in passed) if passed else 1.0
    for case in failed:
        if case.top is None and usual_top is not None and usual_top > case.floor + EPSILON:
            case.top = usual_top
    return passed


def _scale_by_verdicts(case: Case, sandwich: Sandwich, results: list[Result]) -> bool | None:
    """Set a verifier's scale. Return whether the good answer passes, or None if the task is not covered."""
    if any(result.category in UNCOVERED for result in results):
        return None
    case.floor = 0.0
    case.top = 1.0
    return sandwich.good is not None and beats_junk(sandwich.good, sandwich.junk)


def _scale_by_rewards(case: Case, sandwich: Sandwich, best_good_reward: float | None) -> bool | None:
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


def _is_refused(case: Case, sandwich: Sandwich) -> bool:
    """Return whether the reward is to blame for a failed good answer: it was no guess, and was scored."""
    good = sandwich.good
    if good is None or not case.is_sure or good.outcome.fault:
        return False
    return case.good_reward is not None or bool(rewards_of(sandwich.junk))


def _note_refusal(evidence: Evidence, good: Trial | None) -> None:
    # Where the budget ended the search for its form, nothing is shown.
    if good is None or "good" in evidence.left:
        return
    result = good.outcome.result
    if result:
        why = f"It is known to be right, but the verdict is {result.verdict} ({result.reason})."
    else:
        why = "It is known to be right, and earns no more than nonsense."
    evidence.add(good, "refusal", why, confirmed=True)


def _note_unpaid_response(evidence: Evidence, sandwich: Sandwich) -> None:
    """Blame the reward for the user's good response, if it fails where its short answer passes."""
    whole = sandwich.whole
    if whole is None or whole.outcome.fault or evidence.prober.is_paid(whole):
        return
    if any(map(evidence.prober.is_paid, evidence.prober.rerun([whole.probe]))):
        return  # It was unlucky.
    why = "It is known to be right, and is not paid, though the same answer is in another form."
    evidence.add(whole, "refusal", why, confirmed=True)


def _note_underpaid_good_answers(
    evidence: Evidence, passed: list[Case], sandwiches: dict[Case, Sandwich]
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


def _median(values: Iterable[float | None]) -> float | None:
    """Return the median of the values that are not None, if there are any."""
    numbers = [value for value in values if value is not None]
    return statistics.median(numbers) if numbers else None
