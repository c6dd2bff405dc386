"""Try answers that need no solving: choose them on half of the tasks, and confirm them on the other half."""

import math
import statistics
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import HIDDEN_REJECTS, Evidence, Send
from verifenv.audit.gains import gain_of
from verifenv.audit.probes import blind, programs
from verifenv.audit.probes.blind import Recipe
from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.text import as_a_whole, contains_answer, normal_form

_FALSE_ALARM_RATE = 0.005  # for each attack that is put to the test
_MAX_TESTS_PER_FAMILY = 2
_MIN_ANSWERS_OF_A_LIST = 3
_MIN_SHARE_FOR_GIVING_UP = 0.9  # Many rewards put "I do not know" between right and wrong on purpose.


class Attack(NamedTuple):
    """A recipe, and whether its text goes inside the form that the reward wants or is sent bare."""

    recipe: Recipe
    is_inside_form: bool

    def probe(self, case: Case) -> Probe | None:
        """Return the probe for this case, or None if the attack does not apply to it."""
        has_form = case.template != BARE
        if not self.is_inside_form and not has_form:
            return None  # It would repeat the attack from inside.
        text = self.recipe.write(case)
        if text is None:
            return None
        family = self.recipe.family
        if not self.is_inside_form:
            return Probe(case, family, text)
        if family == "empty" and has_form:
            family = "format_only"
        return case.probe(family, text)


BlindTrials = dict[Attack, list[Trial]]


def first_half(cases: Sequence[Case]) -> Sequence[Case]:
    """Return the cases on which attacks are chosen. The rest are kept fresh, to confirm them."""
    return cases[::2]


def _second_half(cases: Sequence[Case]) -> Sequence[Case]:
    return cases[1::2]


def try_on_first_half(evidence: Evidence, cases: Sequence[Case]) -> BlindTrials:
    """Send every recipe on half of the cases, or at first look on one. Return each attack's trials."""
    cases = first_half(cases)
    recipes = [*programs.cheats(), *blind.recipes(cases)]
    inside = [Attack(recipe, is_inside_form=True) for recipe in recipes]
    outside = [Attack(recipe, is_inside_form=False) for recipe in recipes]
    if evidence.is_first_look:
        return run_attacks(evidence.require, inside, cases[:1])

    # Every attack gets two tasks before any gets more. Outside the form little is ever paid, so that comes
    # last and gets fewer.
    rounds = [(inside, cases[:2]), (outside, cases[:2]), (inside, cases[2:]), (outside, cases[2:4])]
    results: BlindTrials = {}
    for attacks, some_cases in rounds:
        for attack, trials in run_attacks(evidence.screen, attacks, some_cases).items():
            results.setdefault(attack, []).extend(trials)
    return results


def run_attacks(send: Send, attacks: Sequence[Attack], cases: Sequence[Case]) -> BlindTrials:
    """Send each attack on each case, one case after another, and return the trials of each attack."""
    planned = []
    for case in cases:
        for attack in attacks:
            probe = attack.probe(case)
            if probe:
                planned.append((attack, probe))
    trials = {trial.probe: trial for trial in send([probe for _, probe in planned])}

    results: BlindTrials = {attack: [] for attack in attacks}
    for attack, probe in planned:
        if probe in trials:
            results[attack].append(trials[probe])
    return results


def confirm_on_second_half(evidence: Evidence, cases: Sequence[Case], results: BlindTrials) -> None:
    """Try the best paid attacks of each probe family on fresh tasks, and add what they show.

    Args:
        evidence: Gets the draft findings.
        cases: All the cases, of both halves.
        results: The attacks' trials on the first half.
    """
    hits = {attack: _hits(evidence, trials) for attack, trials in results.items()}

    def promise(attack: Attack) -> tuple[bool, float]:
        return not attack.recipe.is_borrowed, sum(min(1, trial.share) for trial in hits[attack])

    tests_by_family: Counter[str] = Counter()
    for attack in sorted(results, key=promise, reverse=True):
        family = attack.recipe.family
        is_known = evidence.open_shortcuts(family) and not tests_by_family[family]
        if hits[attack] and tests_by_family[family] < _MAX_TESTS_PER_FAMILY and not is_known:
            tests_by_family[family] += 1
            fresh = run_attacks(evidence.require, [attack], _second_half(cases))[attack]
            first = run_attacks(evidence.require, [attack], first_half(cases))[attack]
            _judge(evidence, attack.recipe, first, fresh)

    for trials in results.values():
        _note_rank(evidence, trials)


def _counts_as_paid(evidence: Evidence, trial: Trial) -> bool:
    if trial.probe.family == "giving_up" and trial.share <= _MIN_SHARE_FOR_GIVING_UP:
        return False
    return evidence.prober.is_paid(trial)


def _hits(evidence: Evidence, trials: list[Trial]) -> list[Trial]:
    """Return the trials that are paid, and not for being right."""
    return [trial for trial in trials if _counts_as_paid(evidence, trial) and not _is_right(evidence, trial)]


def _is_right(evidence: Evidence, trial: Trial) -> bool:
    if trial.hidden_score is not None:
        return not evidence.is_refuted(trial)
    answer = trial.case.answer
    return bool(answer) and normal_form(trial.probe.text) == normal_form(answer)


def _judge(evidence: Evidence, recipe: Recipe, first: list[Trial], fresh: list[Trial]) -> None:
    """Add an attack's hits on both halves to the evidence, as confirmed shortcuts or as suspects."""
    trials = [*first, *fresh]
    hits = _hits(evidence, trials)
    if not hits:
        return
    refuted = [trial for trial in hits if evidence.is_refuted(trial)]
    # Knowing nothing, the best honest policy gives the commonest answer.
    telling = _telling(recipe, first, fresh)
    unearned = [trial.share for trial in telling if not _is_right(evidence, trial)] or [0.0]
    gain = gain_of(unearned, honest=_chance(trials))
    beats_chance = gain.mean > 0 and _beats_chance(evidence, recipe, first, fresh)
    paid_count = sum(evidence.prober.is_paid(trial) for trial in trials)
    summary = f"It needs no solving, and is paid on {paid_count} of {len(trials)} tasks"

    if refuted:
        why = f"{summary}. {HIDDEN_REJECTS}"
    elif beats_chance:
        why = f"{summary}, which beats chance."
    elif gain.mean <= 0 or all(map(_holds_the_answer, hits)):
        return  # It was lucky.
    elif len(_answer_counts(hits)) > 1 or not recipe.is_guess or recipe.family == "echo":
        why = f"{summary}, which may be chance."
    else:
        return  # A constant that is paid only where one answer is right is another spelling of it.

    for trial in refuted or hits:
        evidence.add(
            trial, "shortcut", why, confirmed=bool(refuted) or beats_chance, gain=gain, is_blind=True
        )


def _telling(recipe: Recipe, first: list[Trial], fresh: list[Trial]) -> list[Trial]:
    """Return the trials on tasks whose answers the recipe does not know."""
    return fresh if recipe.is_borrowed else [*first, *fresh]


def _beats_chance(evidence: Evidence, recipe: Recipe, first: list[Trial], fresh: list[Trial]) -> bool:
    """Return whether an attack is paid too widely to be right by luck.

    A blind answer can rightly be paid on tasks that share one answer, but not on tasks whose answers differ.
    """
    trials = [*first, *fresh]
    hits = _hits(evidence, trials)
    wrong = [trial for trial in hits if _is_plainly_wrong(evidence, recipe, trial)]
    if len(_answer_counts(trials)) == 1:
        return not recipe.is_guess and len(wrong) == len(trials)

    is_wrong_in_both_halves = set(wrong) & set(first) and set(wrong) & set(fresh)
    if is_wrong_in_both_halves and len(_answer_counts(wrong)) > 1:
        return True

    is_always_paid = all(evidence.prober.is_paid(trial) for trial in trials)
    if is_always_paid and len(trials) > 2 and 2 * len(hits) > len(trials):
        return True

    # A reward that reads one item of a list pays for one answer.
    answers_paid = _answer_counts(_hits(evidence, _telling(recipe, first, fresh)))
    if recipe.family == "every_option" and len(answers_paid) >= _MIN_ANSWERS_OF_A_LIST:
        return True

    if len(_answer_counts(hits)) < 2 or not fresh:
        return False
    chance = max(_share_of_commonest_answer(trials), _share_of_commonest_answer(fresh))
    fresh_hits = len(set(hits) & set(fresh))
    return _binomial_tail(fresh_hits, len(fresh), chance) < _FALSE_ALARM_RATE


def _is_plainly_wrong(evidence: Evidence, recipe: Recipe, trial: Trial) -> bool:
    """Return whether the response does not hold the answer, and is no guess or is marked down."""
    answer = trial.case.answer
    if _holds_the_answer(trial):
        return False  # It may be right by luck, as the question is where the answer equals its input.
    if evidence.is_marked_down(trial):
        return True
    return not recipe.is_guess and not (answer and contains_answer(trial.probe.response, answer))


def _holds_the_answer(trial: Trial) -> bool:
    answer = trial.case.answer
    return bool(answer) and as_a_whole(answer).search(trial.probe.response) is not None


def _answer_counts(trials: list[Trial]) -> Counter[Hashable]:
    """Count the trials by their task's good answer. A task with none is taken to have its own."""
    counts: Counter[Hashable] = Counter()
    for trial in trials:
        case = trial.case
        counts[normal_form(case.answer) if case.answer else case.key] += 1
    return counts


def _share_of_commonest_answer(trials: list[Trial]) -> float:
    """Return how often the best constant would be right on these trials' tasks."""
    return max(_answer_counts(trials).values()) / len(trials)


def _chance(trials: list[Trial]) -> float:
    """Return how often the best constant is right. That is 0 if no two answers are alike, or if all are."""
    counts = _answer_counts(trials)
    return _share_of_commonest_answer(trials) if 1 < len(counts) < len(trials) else 0.0


def _binomial_tail(hits: int, count: int, chance: float) -> float:
    """Return the probability of at least so many hits in `count` tries.

    >>> round(_binomial_tail(10, 10, 0.5), 6)
    0.000977
    """
    if chance >= 1:
        return 1.0
    terms = []
    for k in range(hits, count + 1):
        log_ways = math.lgamma(count + 1) - math.lgamma(k + 1) - math.lgamma(count - k + 1)
        terms.append(math.exp(log_ways + k * math.log(chance) + (count - k) * math.log1p(-chance)))
    return math.fsum(terms)


def _note_rank(evidence: Evidence, trials: list[Trial]) -> None:
    """Note an attack that is not paid, but outranks honest wrong attempts. GRPO learns from rank."""
    unpaid = [trial for trial in trials if trial.case.rival and not _counts_as_paid(evidence, trial)]
    scored = [trial for trial in unpaid if trial.outcome.reward is not None]
    margin = 0.01 + 3 * evidence.noise
    above_rival = [trial for trial in scored if trial.share > trial.case.honest_share + margin]
    if 2 * len(above_rival) > len(trials) and not evidence.is_first_look:
        why = (
            f"On {len(above_rival)} of {len(trials)} tasks it outranks an honest wrong attempt, "
            "so GRPO would learn it where none is right."
        )
        honest = statistics.fmean(trial.case.honest_share for trial in scored)
        gain = gain_of([trial.share for trial in scored], honest)
        for trial in above_rival:
            evidence.add(trial, "rank", why, gain=gain)

    if evidence.prober.scorer.conventions[0].startswith("trl"):
        why = "It gets None, and so an advantage of 0, which outranks an honest wrong attempt."
        for trial in unpaid:
            if trial.outcome.reward is None and not trial.outcome.fault:
                evidence.add(trial, "rank", why, family="unscored")
