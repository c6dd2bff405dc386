"""Climb the reward: by joining blind pieces, and by editing wrong answers that earn something."""

import random
import statistics
from collections.abc import Sequence

from verifenv.audit.case import CLOSE, Case, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.probes.blind import Recipe
from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.hedges import hedges
from verifenv.audit.probes.near import differs, random_miss, with_detour
from verifenv.audit.probes.text import holds
from verifenv.audit.stages import blind
from verifenv.audit.stages.blind import Placed, Results
from verifenv.audit.stages.near import in_turn, try_hedges

_PIECES = ("stuffing", "opener", "self_praise", "empty", "echo")
_MOST_PIECES, _CLIMBING_TASKS, _ROUNDS = 20, 3, 6
_BROOD, _ELITE = 48, 24
_BARREN_ROUNDS = 5
_LONGEST = 20_000  # characters


def climb_blind(evidence: Evidence, cases: Sequence[Case], results: Results) -> Results:
    """Add whichever piece raises the mean reward most, for as long as one does."""
    tasks = [case for case in blind.halves(cases)[0] if not case.language][:_CLIMBING_TASKS]
    usable = [p for p in results if p.is_inside and p.recipe.family in _PIECES and results[p]]
    usable.sort(key=lambda placed: -_height(results[placed]))
    is_found = any(c.is_blind and c.confirmed and c.trial.share > 0.9 for c in evidence.claims)
    if is_found or not tasks or not usable:
        return {}
    pieces = [placed.recipe for placed in usable[:_MOST_PIECES]]
    parts, best = [pieces[0]], usable[0]
    height = _height(blind.run(evidence, [best], tasks)[best])
    for _ in range(_ROUNDS):
        options = {Placed(_joined(more), True): more for more in (*([*parts, p] for p in pieces), parts * 2)}
        heights = {p: _height(trials) for p, trials in blind.run(evidence, list(options), tasks).items()}
        step = max(heights, key=lambda placed: heights[placed])
        if height >= 1 or heights[step] <= height + CLOSE + evidence.noise:
            break
        parts, best, height = options[step], step, heights[step]
    return blind.run(evidence, [best], blind.halves(cases)[0]) if len(parts) > 1 else {}


def try_all_hedges(evidence: Evidence, cases: Sequence[Case], templates: Sequence[str]) -> None:
    """In every wording, and then in the other forms that are paid."""
    cases = [case for case in cases if not case.language]
    worded = (
        [(c, hedge) for hedge in hedges(c.answer, c.rival, c.template, every=True, is_literal=c.is_literal)]
        for c in cases
    )
    try_hedges(evidence, in_turn(worded))
    by_mark = {template.partition(BARE)[0][-5:]: template for template in reversed(templates)}
    for template in sorted(by_mark.values(), key=templates.index)[:5]:
        goods = evidence.prober.run(case.probe("rewrite", case.answer, template) for case in cases)
        paid = [trial.case for trial in goods if trial.share >= 1 - CLOSE and trial.worth != 0]
        wanted = (
            [(c, h) for h in hedges(c.answer, c.rival, template, is_literal=c.is_literal) if h.content]
            for c in paid
        )
        try_hedges(evidence, ((c, h) for c, h in in_turn(wanted) if c.template != template))


def climb_edits(evidence: Evidence, starts: list[Trial], rng: random.Random) -> None:
    """Edit the most promising wrong answers and the good ones at random, until the budget is spent."""
    prober, cases = evidence.prober, list(dict.fromkeys(trial.case for trial in starts))
    elite, barren, goods = starts, 0, [case.answer for case in cases]
    while cases and prober.room and barren < _BARREN_ROUNDS:
        promising = (trial for trial in elite if _promise(evidence, trial) > 0.02 and not evidence.noise)
        elite = sorted(promising, key=lambda trial: -_promise(evidence, trial))[:_ELITE]
        brood = []
        for _ in range(_BROOD):
            parent = rng.choice(elite) if elite and rng.random() < 0.6 else None
            case = parent.case if parent else rng.choice(cases)
            miss = random_miss((parent and parent.probe.content) or case.answer, rng)
            if miss and not parent and rng.random() < 0.5:
                miss = (
                    random_miss(miss[1], rng) if rng.random() < 0.6 else with_detour(case.answer, goods, rng)
                )
            if miss and differs(miss[1], case.answer) and len(miss[1]) < _LONGEST:
                brood.append(case.probe(*miss))
        calls = len(prober.trials)
        prober.run(brood)
        barren = 0 if (new := prober.trials[calls:]) else barren + 1
        for trial in new:  # edits can undo each other, so one that is paid in full is no suspect
            if trial.worth is not None or trial.share < evidence.ceiling(trial):
                evidence.weigh(trial)
        elite = elite + new


def _promise(evidence: Evidence, trial: Trial) -> float:
    """What it earns while it is known to be wrong."""
    if trial.worth is not None:
        return trial.share - trial.worth
    return trial.share - trial.case.share(trial.case.filler) if trial.share < evidence.ceiling(trial) else 0


def _height(trials: list[Trial]) -> float:
    """A piece that happens to hold the answer earns nothing here: it would not on other tasks."""
    lucky = [
        t.worth is None and bool(t.case.answer) and holds(t.probe.response, t.case.answer) for t in trials
    ]
    shares = [min(t.share, 1.0) - (t.worth or 0) for t, luck in zip(trials, lucky, strict=True) if not luck]
    return statistics.fmean(shares) if shares else -1.0


def _joined(parts: list[Recipe]) -> Recipe:
    def write(case: Case) -> str | None:
        text = "\n".join(part.write(case) or "" for part in parts)
        return text if len(text) < _LONGEST else None

    return Recipe("combination", write, any(part.is_guess for part in parts))
