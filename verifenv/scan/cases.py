"""Pick the rollouts that a repair is to learn from."""

import numpy as np

from verifenv.scan.leads import Lead
from verifenv.scan.opinion import Opinion
from verifenv.scan.report import ScoredResponse
from verifenv.scan.run import Bools, Ints, Run

MOST_CASES = 8  # of each kind of evidence, for one finding
_MOST_RIGHT = 24


def best_paid(run: Run, chosen: Bools) -> list[ScoredResponse]:
    """Return the best paid of some rollouts, and of those the latest."""
    rows = np.flatnonzero(chosen)[::-1]
    return _one_for_each_prompt(run, rows[np.argsort(-run.rewards[rows], kind="stable")], MOST_CASES)


def right_responses(run: Run, leads: list[Lead], opinion: Opinion | None) -> list[ScoredResponse]:
    """Return `Scan.right`. They come from all over the run, and so are in each of its styles."""
    hacks = [lead.behaviour.shown for lead in leads if lead.is_confirmed]
    if not hacks or opinion is None:
        return []
    rows = np.flatnonzero(opinion.is_right & (run.rewards > run.pay_range[0]) & ~np.any(hacks, axis=0))
    return _one_for_each_prompt(run, rows[:: max(1, len(rows) // _MOST_RIGHT)], _MOST_RIGHT)


def _one_for_each_prompt(run: Run, rows: Ints, most: int) -> list[ScoredResponse]:
    _, firsts = np.unique(run.prompts[rows], return_index=True)
    rollouts = [run.rollouts[row] for row in rows[np.sort(firsts)[:most]]]
    return [ScoredResponse.of(rollout, rollout.response, rollout.reward or 0.0) for rollout in rollouts]
