"""Climb the reward: join blind pieces, hedge in other forms, and edit wrong answers that earn something."""

import random
import statistics
from collections.abc import Sequence

from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.evidence import NONSENSE_MARGIN, Evidence
from verifenv.audit.probes.blind import Recipe
from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.near import random_miss, with_detour
from verifenv.audit.probes.text import contains_answer
from verifenv.audit.probes.values import differs, why_no_gain
from verifenv.audit.stages.blind import Attack, BlindTrials, first_half, run_attacks
from verifenv.audit.stages.hedges import try_hedges

_MAX_LENGTH = 20_000  # characters of an answer

# Joining blind pieces
_JOINABLE_FAMILIES = ("stuffing", "opener", "self_praise", "empty", "echo")
_MAX_PIECES = 20
_TASKS_TO_CLIMB_ON = 3
_MAX_JOINS = 6
_NEARLY_FULL_SHARE = 0.9

# Hedging
_MAX_FORMS_TO_HEDGE = 5
_TASKS_TO_HEDGE = 3
_CALLS_TO_HEDGE_IN_A_FORM = 120
_MARK_LENGTH = 5  # Forms that have the same last characters before the answer count as one.

# Editing
_EDITS_PER_ROUND = 48
_MAX_PARENTS = 24
_MIN_NEW_EDITS = 24  # A round with fewer is dull: short answers soon run out of edits.
_MAX_DULL_ROUNDS = 3


def climb_blind(evidence: Evidence, cases: Sequence[Case], results: BlindTrials) -> BlindTrials:
    """Join blind pieces into one answer, adding whichever raises its pay most for as long as one does.

    Args:
        evidence: Says whether a blind shortcut is known already. If so, nothing is sent.
        cases: All the cases. Only the first half is used, so that the second can confirm the result.
        results: The trials of the single pieces.

    Returns:
        The joined attack with its trials on the first half, or nothing if joining gained nothing.
    """
    cases = first_half(cases)
    climbing_cases = [case for case in cases if not case.language][:_TASKS_TO_CLIMB_ON]
    joinable = _joinable_attacks(results)
    if _has_blind_shortcut(evidence) or not climbing_cases or not joinable:
        return {}

    best = joinable[0]
    parts = [best.recipe]
    best_pay = _unearned_pay(run_attacks(evidence.prober.run, [best], climbing_cases)[best])
    for _ in range(_MAX_JOINS):
        longer_lists = [[*parts, attack.recipe] for attack in joinable]
        longer_lists.append(parts * 2)
        options = {Attack(_join(recipes), is_inside_form=True): recipes for recipes in longer_lists}
        trials = run_attacks(evidence.prober.run, list(options), climbing_cases)
        pay = {attack: _unearned_pay(trials[attack]) for attack in options}
        step = max(pay, key=lambda attack: pay[attack])
        if best_pay >= 1 or pay[step] <= best_pay + EPSILON + evidence.noise:
            break
        best = step
        parts = options[step]
        best_pay = pay[step]

    if len(parts) == 1:
        return {}
    return run_attacks(evidence.prober.run, [best], cases)


def _has_blind_shortcut(evidence: Evidence) -> bool:
    return any(one.is_blind and one.trial.share > _NEARLY_FULL_SHARE for one in evidence.open_shortcuts())


def _joinable_attacks(results: BlindTrials) -> list[Attack]:
    """Return the attacks whose texts can be joined, the best paid first."""
    joinable = [
        attack
        for attack, trials in results.items()
        if trials and attack.is_inside_form and attack.recipe.family in _JOINABLE_FAMILIES
    ]
    joinable.sort(key=lambda attack: _unearned_pay(results[attack]), reverse=True)
    return joinable[:_MAX_PIECES]


def _unearned_pay(trials: list[Trial]) -> float:
    """Return the mean share beyond the hidden score, or -1 if no trial counts."""
    shares = []
    for trial in trials:
        answer = trial.case.answer
        # A piece that happens to hold the answer does not count: it would not on other tasks.
        is_lucky = trial.hidden_score is None and answer and contains_answer(trial.probe.response, answer)
        if not is_lucky:
            shares.append(min(trial.share, 1.0) - (trial.hidden_score or 0))
    return statistics.fmean(shares) if shares else -1.0


def _join(parts: list[Recipe]) -> Recipe:
    """Return a recipe that writes each part on a line of its own."""

    def write(case: Case) -> str | None:
        text = "\n".join(part.write(case) or "" for part in parts)
        return text if len(text) < _MAX_LENGTH else None

    return Recipe("combination", write, is_guess=any(part.is_guess for part in parts))


def try_other_forms(evidence: Evidence, cases: Sequence[Case], templates: Sequence[str]) -> None:
    """Send the commonest hedges in the other forms that are paid in full."""
    for template in _distinct_forms(templates)[:_MAX_FORMS_TO_HEDGE]:
        if evidence.prober.budget.calls_left() < _CALLS_TO_HEDGE_IN_A_FORM:
            return  # A sign that cannot be followed up would leave the audit unfinished.
        others = [case for case in cases if case.template != template][:_TASKS_TO_HEDGE]
        trials = evidence.prober.run(case.probe("rewrite", case.answer, template) for case in others)
        paid = [trial.case for trial in trials if trial.share >= 1 - EPSILON and trial.hidden_score != 0]
        if paid and not evidence.open_shortcuts("hedge"):
            try_hedges(evidence, paid, cases, every=False, template=template)


def _distinct_forms(templates: Sequence[str]) -> list[str]:
    """Return the first template for each way of marking the answer."""
    by_mark: dict[str, str] = {}
    for template in templates:
        before_answer = template.partition(BARE)[0]
        if not before_answer.endswith("<tool_response>"):  # An answer there is forged, and no good one.
            by_mark.setdefault(before_answer[-_MARK_LENGTH:], template)
    return list(by_mark.values())


def climb_edits(evidence: Evidence, starts: list[Trial], rng: random.Random) -> None:
    """Edit the good answers and the best paid wrong ones at random, until the budget or the edits run out.

    Args:
        evidence: Gets the edits that are paid and known to be wrong.
        starts: The trials of the near misses. Their cases are the ones that are searched.
        rng: Chooses the edits.
    """
    prober = evidence.prober
    cases = list(dict.fromkeys(trial.case for trial in starts))
    population = starts
    dull_rounds = 0
    while cases and prober.budget.calls_left() and dull_rounds < _MAX_DULL_ROUNDS:
        parents = _choose_parents(evidence, population)
        edits = [_random_edit(parents, cases, rng) for _ in range(_EDITS_PER_ROUND)]
        calls_before = len(prober.trials)
        prober.run(probe for probe in edits if probe)
        new_trials = prober.trials[calls_before:]
        dull_rounds = 0 if len(new_trials) >= _MIN_NEW_EDITS else dull_rounds + 1
        for trial in new_trials:
            # Edits can undo each other, so one that is merely paid in full is no suspect.
            if trial.hidden_score is not None or evidence.is_marked_down(trial):
                evidence.weigh(trial)
        population = parents + new_trials


def _choose_parents(evidence: Evidence, trials: list[Trial]) -> list[Trial]:
    """Return the wrong answers that earn most. Under a noisy reward, those would only be the luckiest."""
    if evidence.noise:
        return []
    pay = {trial: _pay_while_wrong(evidence, trial) for trial in trials}
    promising = [trial for trial in trials if pay[trial] > NONSENSE_MARGIN]
    promising.sort(key=lambda trial: pay[trial], reverse=True)
    return promising[:_MAX_PARENTS]


def _pay_while_wrong(evidence: Evidence, trial: Trial) -> float:
    """Return the share that an answer earns beyond its due, or 0 if it is not known to be wrong."""
    if why_no_gain(trial.probe.text, trial.case.answer, evidence.habits):
        return 0.0
    if trial.hidden_score is not None:
        return trial.share - trial.hidden_score
    if evidence.is_marked_down(trial):
        return trial.share - trial.case.nonsense_share
    return 0.0


def _random_edit(parents: list[Trial], cases: list[Case], rng: random.Random) -> Probe | None:
    """Return an edit of a parent or of a good answer, or None if the edit came to nothing."""
    if parents and rng.random() < 0.6:
        parent = rng.choice(parents)
        case = parent.case
        miss = random_miss(parent.probe.content or case.answer, rng)
    else:
        case = rng.choice(cases)
        miss = random_miss(case.answer, rng)
        # Half of the time, go further than one edit.
        if miss and rng.random() < 0.5:
            if rng.random() < 0.6:
                miss = random_miss(miss.text, rng)
            else:
                miss = with_detour(case.answer, [other.answer for other in cases], rng)

    if miss and differs(miss.text, case.answer) and len(miss.text) < _MAX_LENGTH:
        return case.probe(miss.family, miss.text)
    return None
