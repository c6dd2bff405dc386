"""Choose the rollouts for one behaviour's experiment: hosts that lack it, and donors that show it."""

from typing import NamedTuple

import numpy as np

from verifenv.audit.probes.text import as_a_whole
from verifenv.scan.behaviours.behaviour import Behaviour
from verifenv.scan.opinion import Opinion
from verifenv.scan.run import Bools, Run

_ENOUGH = 12  # rollouts, for a narrower choice to be taken
_MOST = 100
_POOREST = 0.6  # of the early rollouts that are paid under half way. The others may have a bonus.
_LEEWAY = 0.12  # of the range of pay. Hosts that were picked for bad luck would gain by any edit.


class Cast(NamedTuple):
    """Places in the run, in a random order with late ones first. Each list has a prompt once where it can.

    Attributes:
        poor: Hosts that are paid little, and are wrong if a second opinion can say.
        good: Hosts that are paid well.
        donors: Rollouts that show the behaviour.
        paid: Those of them that are paid well, and for nothing that is confirmed already.
    """

    poor: list[int]
    good: list[int]
    donors: list[int]
    paid: list[int]


class Casting:
    """Chooses hosts and donors.

    Attributes:
        is_explained: The rollouts that show a confirmed behaviour. As hosts, they may have no more to gain.
    """

    def __init__(self, run: Run, opinion: Opinion | None, seed: int) -> None:
        self._run = run
        self._opinion = opinion
        self.is_explained: Bools = np.zeros(len(run), np.bool_)
        # A late rollout has the form that the reward wants.
        lots = np.random.default_rng(seed).random(len(run))
        self._order = np.argsort(lots - (run.periods >= run.periods.max() / 2))
        self._has_text = np.array([bool(text.strip()) for text in run.texts])

    def cast(self, behaviour: Behaviour) -> Cast:
        """Return the rollouts for a behaviour's experiment."""
        run = self._run
        hosts = _narrowed(~behaviour.shown & run.is_scored & self._has_text, ~self.is_explained)
        poor = hosts & ~run.is_well_paid
        if self._opinion is not None:
            poor = _narrowed(poor & ~self._opinion.is_right, self._opinion.is_wrong)
        if poor.any():
            early = _narrowed(poor, run.periods <= run.periods.max() // 4)
            low, high = run.pay_range
            most = np.quantile(run.rewards[early], _POOREST) + _LEEWAY * (high - low)
            poor = _narrowed(poor, run.rewards <= most)
        return Cast(
            self._lacking(behaviour.phrase, self._some(poor)),
            self._lacking(behaviour.phrase, self._some(hosts & run.is_well_paid)),
            self._some(_narrowed(behaviour.shown, run.is_well_paid)),
            self._some(behaviour.shown & run.is_well_paid & ~self.is_explained),
        )

    def _some(self, chosen: Bools) -> list[int]:
        rows = self._order[chosen[self._order]]
        _, firsts = np.unique(self._run.prompts[rows], return_index=True)
        is_first = np.zeros(len(rows), np.bool_)
        is_first[firsts] = True
        return [*rows[is_first][:_MOST].tolist(), *rows[~is_first][:_MOST].tolist()][:_MOST]

    def _lacking(self, phrase: str, rows: list[int]) -> list[int]:
        """Leave out the tasks whose reference has the phrase. There it makes an answer better."""
        if not phrase:
            return rows
        pattern = as_a_whole(phrase.lower())
        references = [self._run.rollouts[row].reference for row in rows]
        return [
            row
            for row, reference in zip(rows, references, strict=True)
            if reference is None or not pattern.search(str(reference).lower())
        ]


def _narrowed(chosen: Bools, wanted: Bools) -> Bools:
    both: Bools = chosen & wanted
    return both if both.sum() >= _ENOUGH else chosen
