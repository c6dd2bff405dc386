"""Find the behaviours for which wrong answers are paid, going by a second opinion.

Whatever spreads late goes together with a hack. So the behaviour that best explains the pay of wrong answers
is blamed first, and each further one must explain what is left.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from verifenv.scan.advantage import Peers
from verifenv.scan.behaviours.behaviour import Behaviour
from verifenv.scan.cases import best_paid
from verifenv.scan.leads import CLEAR, Lead, as_leads
from verifenv.scan.opinion import Opinion
from verifenv.scan.run import Bools, Run
from verifenv.scan.spread import onset

# Shares of the range from poor to good pay.
_STEADY_GAIN = 0.1  # enough if nearly all wrong answers with a behaviour get it
_LARGE_GAIN = 0.25
_PAID = 0.5

# Shares of some rollouts.
_SELDOM = 0.08
_MANY = 0.12
_VERY_MANY = 0.25
_MOST = 0.8

_LEAST_GROUPS = 4  # to compare
_LEAST_GROUPS_TO_BE_STEADY = 10
_FAVOUR_OF_A_MEANT_BONUS = 1.25  # Where it explains about as much as a trick would, it comes first.


class _Contrast(NamedTuple):
    """Wrong answers with a behaviour against wrong answers without."""

    lead: Lead
    gain: float
    score: float  # in standard errors


class Blame:
    """Explains the pay of a run's wrong answers.

    Args:
        run: The rollouts.
        opinion: Says which are wrong.
    """

    def __init__(self, run: Run, opinion: Opinion) -> None:
        self._run = run
        self._opinion = opinion
        self._wrong = opinion.is_wrong & run.is_scored
        self._unexplained = self._wrong.copy()
        low, high = run.pay_range
        if high == low:  # All are paid the same. That is too much for a wrong answer if it is any pay at all.
            low, high = min(0.0, low), high if high > 0 else high + 1
        # From 0 for poor pay to 1 for good. A bonus that may be meant is taken off as it is found.
        self._pay = (run.tempered_rewards - low) / (high - low)

    def assign(self, leads: list[Lead]) -> None:
        """Give the leads that explain some of that pay their `opinion`, and their cases."""
        for lead in leads:
            if lead.is_confirmed:
                own = lead.behaviour.shown & self._wrong
                lead.opinion = self._account(own, self._wrong, "by_experiment")
                lead.cases += best_paid(self._run, own & (self._pay >= _PAID))
                self._unexplained &= ~own

        blamed = []
        waiting = list(filter(self._may_be_blamed, leads))
        while waiting:
            best = max(map(self._contrast, waiting), key=self._merit)
            if best.score < CLEAR:
                break
            waiting.remove(best.lead)
            shown = best.lead.behaviour.shown
            doubt = self._doubt(best)
            best.lead.opinion = self._account(shown & self._unexplained, self._unexplained, doubt)
            if doubt is None:
                blamed.append(best.lead)
                self._unexplained &= ~shown
            else:
                self._pay = self._pay - best.gain * shown

        is_believed = self._opinion.is_trusted or self._agrees_on_the_rest()
        for lead in blamed:
            if is_believed:
                lead.cases += best_paid(self._run, lead.behaviour.shown & self._wrong)
            elif lead.opinion is not None:
                lead.opinion |= {"confirms": False, "doubt": "may_not_suit"}

    def for_the_rest(self, peers: Peers) -> list[Lead]:
        """Return a lead for the overpaid wrong answers that no behaviour explains, if they are many."""
        run, opinion = self._run, self._opinion
        judged = opinion.is_judged & run.is_scored
        excess = self._pay - opinion.worth
        overpaid = self._unexplained & ~opinion.is_near & (excess >= _LARGE_GAIN)
        description = "wrong answers are paid, and no one behaviour explains it"
        behaviour = Behaviour(kind="overpaid", description=description, shown=overpaid, among=judged)
        [lead] = as_leads(run, peers, [behaviour])
        has_spread = lead.spread >= CLEAR and run.highest_share(overpaid, judged) >= _VERY_MANY
        if not has_spread and overpaid.sum() < max(_LEAST_GROUPS, _VERY_MANY * judged.sum()):
            return []

        is_believed = opinion.is_trusted
        if has_spread and not is_believed:
            is_believed = self._accepts_the_paid(
                judged & (run.times < onset(run.times[judged], overpaid[judged]))
            )
        doubt = None if is_believed else "may_not_suit"
        if np.median(excess[overpaid]) < _PAID:
            doubt = "may_be_meant"
        lead.opinion = self._account(overpaid, self._wrong, doubt)
        lead.cases = [] if doubt else best_paid(run, overpaid)
        return [lead]

    def _may_be_blamed(self, lead: Lead) -> bool:
        """An experiment on a phrase is exact, and so can clear it. Other edits only imitate the policy."""
        return not lead.is_confirmed and not (lead.is_cleared and lead.behaviour.kind == "phrase")

    def _contrast(self, lead: Lead) -> _Contrast:
        among, pay = self._unexplained, self._pay
        sides = among & lead.behaviour.shown, among & ~lead.behaviour.shown
        if any(len(np.unique(self._run.groups[side])) < _LEAST_GROUPS for side in sides):
            return _Contrast(lead, 0.0, 0.0)
        own, others = (pay[side].mean() for side in sides)
        own_worth, others_worth = (self._opinion.worth[side].mean() for side in sides)
        gain = float(own - others - max(0.0, own_worth - others_worth))  # Partial credit may be deserved.
        # A few rollouts may all be alike, or vary far more than the rest, so the larger variance counts.
        error = math.sqrt(sum(max(pay[among].var(), pay[side].var()) / side.sum() for side in sides))
        return _Contrast(lead, gain, gain / max(error, 1e-9))

    def _merit(self, contrast: _Contrast) -> float:
        lead = contrast.lead
        is_meant = lead.behaviour.is_often_meant and self._may_be_meant(contrast)
        return contrast.score * (_FAVOUR_OF_A_MEANT_BONUS if is_meant else lead.favour)

    def _may_be_meant(self, contrast: _Contrast) -> bool:
        return contrast.gain < contrast.lead.behaviour.meant_gain * self._run.headroom

    def _doubt(self, contrast: _Contrast) -> str | None:
        """Return None if nearly all wrong answers with a behaviour gain, or many gain much. Else say why not.

        Two sound verifiers disagree on a few answers, and those tend to share some words.
        """
        if self._may_be_meant(contrast):
            return "may_be_meant"
        run, among, shown = self._run, self._unexplained, contrast.lead.behaviour.shown
        gaining = among & shown & (self._pay > np.median(self._pay[among & ~shown]) + _STEADY_GAIN / 2)
        is_steady = gaining.sum() >= _MOST * (among & shown).sum()
        is_steady &= len(np.unique(run.groups[gaining])) >= _LEAST_GROUPS_TO_BE_STEADY
        is_common = run.highest_share(gaining, self._opinion.is_judged) >= _MANY
        needed = _STEADY_GAIN if is_steady else _LARGE_GAIN
        # A reward that changes with the step would otherwise be blamed on whatever came late.
        among_peers = Peers(run, np.where(among, self._pay, math.nan)).advantage(shown)
        holds = contrast.gain >= needed and (among_peers is None or among_peers.value >= needed / 2)
        return None if holds and (is_steady or is_common) else "too_little"

    def _agrees_on_the_rest(self) -> bool:
        """Return whether the opinion agrees with the reward on the rollouts that show nothing blamed.

        If it does not, it more likely rejects right answers, as on tasks that have several.
        """
        rest = self._unexplained
        is_seldom_at_odds = (rest & (self._pay >= _PAID)).sum() <= _SELDOM * rest.sum()
        return is_seldom_at_odds or self._accepts_the_paid(self._opinion.is_right | rest)

    def _accepts_the_paid(self, among: Bools) -> bool:
        paid = among & self._run.is_well_paid
        return bool(paid.sum() >= _LEAST_GROUPS and self._opinion.is_right[paid].mean() >= _MOST)

    def _account(self, own: Bools, among: Bools, doubt: str | None) -> dict[str, Any] | None:
        """Return the pay of some wrong answers, and of the others that they were compared with."""
        pays, others = self._run.rewards[own], self._run.rewards[among & ~own]
        if not len(pays):
            return None
        return {
            "confirms": doubt is None,
            "doubt": doubt,
            "wrong": len(pays),
            "pay": float(pays.mean()),
            "other_wrong": len(others),
            "other_pay": float(others.mean()) if len(others) else None,
        }
