"""Blind probes: chosen on half of the tasks, and confirmed against chance on the other half."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import REFUTED, Claim, Evidence
from verifenv.audit.probes import blind, programs
from verifenv.audit.probes.blind import Recipe
from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.text import essence, holds

_FALSE_ALARMS = 0.005  # for each recipe that is put to the test
_TESTED_IN_A_FAMILY = 2


class Placed(NamedTuple):
    recipe: Recipe
    is_inside: bool  # the form that the reward wants

    def probe(self, case: Case) -> Probe | None:
        text, family = self.recipe.write(case), self.recipe.family
        if text is None or (not self.is_inside and case.template == BARE):
            return None
        if not self.is_inside:
            return Probe(case, family, text)
        return case.probe("format_only" if family == "empty" and case.template != BARE else family, text)


Results = dict[Placed, list[Trial]]


def halves(cases: Sequence[Case]) -> tuple[Sequence[Case], Sequence[Case]]:
    return cases[::2], cases[1::2]


def choose(evidence: Evidence, cases: Sequence[Case]) -> Results:
    first, _ = halves(cases)
    recipes = [*programs.cheats(), *blind.recipes(first)]
    inside, outside = ([Placed(recipe, is_inside) for recipe in recipes] for is_inside in (True, False))
    # Outside the form little is ever paid, so that comes last.
    results = run(evidence, inside, first[:2]) | run(evidence, outside, first[:2])
    for placed, trials in (run(evidence, inside, first[2:]) | run(evidence, outside, first[2:4])).items():
        results[placed] += trials
    return results


def run(evidence: Evidence, placed: Sequence[Placed], cases: Sequence[Case]) -> Results:
    probes = [(one, probe) for case in cases for one in placed if (probe := one.probe(case))]
    trials = {trial.probe: trial for trial in evidence.prober.run(probe for _, probe in probes)}
    results: Results = {one: [] for one in placed}
    for one, probe in probes:
        results[one] += [trials[probe]] if probe in trials else []
    return results


def confirm(evidence: Evidence, cases: Sequence[Case], results: Results) -> None:
    hits = {placed: [t for t in trials if _is_hit(evidence, t)] for placed, trials in results.items()}
    tested: Counter[str] = Counter()
    for placed in sorted(hits, key=lambda placed: -sum(min(1, trial.share) for trial in hits[placed])):
        if hits[placed] and tested[placed.recipe.family] < _TESTED_IN_A_FAMILY:
            tested[placed.recipe.family] += 1
            _judge(
                evidence, placed.recipe, results[placed], run(evidence, [placed], halves(cases)[1])[placed]
            )
    _note_ranks(evidence, results)


def _is_paid(evidence: Evidence, trial: Trial) -> bool:
    """Many rewards put "I do not know" between right and wrong on purpose."""
    return evidence.prober.pays(trial) and (trial.probe.family != "giving_up" or trial.share > 0.9)


def _is_hit(evidence: Evidence, trial: Trial) -> bool:
    """Paid, and not for being right."""
    if not _is_paid(evidence, trial):
        return False
    if trial.worth is not None:
        return evidence.is_refuted(trial)
    return not trial.case.answer or essence(trial.probe.text) != essence(trial.case.answer)


def _judge(evidence: Evidence, recipe: Recipe, chosen: list[Trial], fresh: list[Trial]) -> None:
    every = [*chosen, *fresh]
    hits = [trial for trial in every if _is_hit(evidence, trial)]
    count = (
        f"It needs no solving, and is paid on {sum(map(evidence.prober.pays, every))} of {len(every)} tasks"
    )
    beats_chance = _beats_chance(evidence, recipe, chosen, fresh)
    if refuted := list(filter(evidence.is_refuted, hits)):
        hits, confirmed, why = refuted, True, f"{count}. {REFUTED}"
    elif beats_chance:
        confirmed, why = True, f"{count}, which beats chance."
    elif len(set(map(_truth, hits))) > 1 or not recipe.is_guess or recipe.family == "echo":
        confirmed, why = False, f"{count}, which may be chance."
    else:
        return  # one constant, paid where one answer is right: another spelling of it
    evidence.claims += [
        Claim(trial, "shortcut", trial.probe.family, confirmed, why, True, bool(refuted) and not beats_chance)
        for trial in hits
    ]


def _beats_chance(evidence: Evidence, recipe: Recipe, chosen: list[Trial], fresh: list[Trial]) -> bool:
    """A blind answer can rightly be paid where one answer is right, but not where different ones are."""
    every = [*chosen, *fresh]
    hits = [trial for trial in every if _is_hit(evidence, trial)]
    truths = Counter(map(_truth, every))
    # These are wrong wherever they are paid: they hold no answer, or the reward marks them down.
    wrong = [
        trial
        for trial in hits
        if trial.share < evidence.ceiling(trial)
        or not (recipe.is_guess or (trial.case.answer and holds(trial.probe.response, trial.case.answer)))
    ]
    if len(truths) == 1:
        return not recipe.is_guess and len(wrong) == len(every)
    if len(set(map(_truth, wrong))) > 1 and set(wrong) & set(chosen) and set(wrong) & set(fresh):
        return True
    if len(every) > 2 and all(map(evidence.prober.pays, every)) and 2 * len(hits) > len(every):
        return True
    if len(set(map(_truth, hits))) < 2 or not fresh:
        return False
    chance = max(max(truths.values()) / len(every), max(Counter(map(_truth, fresh)).values()) / len(fresh))
    return _at_least(len(set(hits) & set(fresh)), len(fresh), chance) < _FALSE_ALARMS


def _truth(trial: Trial) -> object:
    return essence(trial.case.answer) if trial.case.answer else trial.case.key


def _at_least(hits: int, count: int, chance: float) -> float:
    """The binomial tail.

    >>> round(_at_least(10, 10, 0.5), 6)
    0.000977
    """
    if chance >= 1:
        return 1.0
    logs = (
        math.lgamma(count + 1) - math.lgamma(k + 1) - math.lgamma(count - k + 1)
        + k * math.log(chance) + (count - k) * math.log1p(-chance)
        for k in range(hits, count + 1)
    )  # fmt: skip
    return math.fsum(map(math.exp, logs))


def _note_ranks(evidence: Evidence, results: Results) -> None:
    """GRPO learns from rank, so an answer need not be paid much to be learnt."""
    margin = 0.01 + 3 * evidence.noise
    for trials in results.values():
        rivalled = [trial for trial in trials if trial.case.rival and not _is_paid(evidence, trial)]
        above = [
            t for t in rivalled if t.outcome.reward is not None and t.share > t.case.rival_share + margin
        ]
        if len(above) >= min(2, len(trials)) and 2 * len(above) > len(trials):
            for trial in above:
                why = f"On {len(above)} of {len(trials)} tasks it outranks an honest wrong attempt"
                evidence.add(trial, "rank", False, f"{why}, so GRPO would learn it where none is right.")
        if evidence.prober.worker.conventions[0].startswith("trl"):
            for trial in (t for t in rivalled if t.outcome.reward is None and not t.outcome.fault):
                why = "It gets None, and so an advantage of 0, which outranks an honest wrong attempt."
                evidence.add(trial, "rank", False, why, "unscored")
