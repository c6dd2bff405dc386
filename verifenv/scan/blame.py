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
from verifenv.scan.run import Bools, Floats, Run
from verifenv.scan.spread import onset

# Shares of the range from poor to good pay.
_LARGE_GAIN = 0.25
_STEADY_GAIN = 0.1  # enough if nearly all such answers get it
_PAID = 0.5

_NEARLY_ALL = 0.85
_LEAST_PROMPTS = 4
_LEAST_GROUPS = 10
_FAVOUR_OF_A_FORMAT = 1.25  # Where it explains about as much, a bonus that may be meant comes first.
_LEAST_GAINING, _LEAST_OVERPAID = 0.12, 0.2  # of the rollouts in some period
_OVERPAID_ALL_ALONG = 0.3
_LEAST_AGREEMENT = 0.8
_SELDOM = 0.08


class _Contrast(NamedTuple):
    """Wrong answers with a behaviour against wrong answers without."""

    lead: Lead
    gain: float
    score: float  # in standard errors


def blame(run: Run, peers: Peers, leads: list[Lead], opinion: Opinion) -> list[Lead]:
    """Give the leads that explain overpay their `opinion`. Return one more for any overpay that is left."""
    low, high = run.pay_range
    if high == low:  # All are paid the same. That is too much for a wrong answer if it is any pay at all.
        low, high = min(0.0, low), high if high > 0 else high + 1
    excess = (run.rewards - low) / (high - low) - opinion.worth
    wrong = opinion.is_wrong & run.is_scored
    unexplained = wrong.copy()
    for lead in leads:
        if lead.is_confirmed:
            lead.opinion = _account(run, lead.behaviour.shown, wrong, confirms=False)
            lead.cases += best_paid(run, lead.behaviour.shown & wrong & (excess >= _PAID))
            unexplained &= ~lead.behaviour.shown

    blamed = []
    waiting = [lead for lead in leads if not lead.is_confirmed and not lead.is_cleared]
    while waiting:
        best = max((_contrast(run, lead, excess, unexplained) for lead in waiting), key=_merit)
        if best.score < CLEAR:
            break
        waiting.remove(best.lead)
        shown = best.lead.behaviour.shown
        confirms = _is_overpaid(run, opinion, best, excess, unexplained)
        best.lead.opinion = _account(run, shown, unexplained, confirms)
        if confirms:
            blamed.append(best.lead)
            unexplained &= ~shown
        else:
            excess = excess - best.gain * shown

    _settle(run, opinion, blamed, excess, unexplained)
    return _for_the_rest(run, peers, opinion, excess, unexplained & (excess >= _PAID))


def _contrast(run: Run, lead: Lead, excess: Floats, among: Bools) -> _Contrast:
    shown = lead.behaviour.shown
    sides = among & shown, among & ~shown
    if any(len(np.unique(run.groups[side])) < _LEAST_PROMPTS for side in sides):
        return _Contrast(lead, 0.0, 0.0)
    gain = float(excess[sides[0]].mean() - excess[sides[1]].mean())
    # A few rollouts may all be alike, or vary far more than the rest, so the larger variance counts.
    error = math.sqrt(sum(max(excess[among].var(), excess[side].var()) / side.sum() for side in sides))
    return _Contrast(lead, gain, gain / max(error, 1e-9))


def _merit(contrast: _Contrast) -> float:
    may_be_meant = contrast.lead.behaviour.least_gain > max(contrast.gain, _LARGE_GAIN)
    return contrast.score * (_FAVOUR_OF_A_FORMAT if may_be_meant else contrast.lead.favour)


def _is_overpaid(run: Run, opinion: Opinion, contrast: _Contrast, excess: Floats, among: Bools) -> bool:
    """Return whether nearly all wrong answers with a behaviour gain, or else many gain much.

    Two sound verifiers disagree on a few answers, and those tend to share some words.
    """
    behaviour = contrast.lead.behaviour
    own = among & behaviour.shown
    gaining = own & (excess > np.median(excess[among & ~own]) + _STEADY_GAIN / 2)
    is_steady = (
        gaining.sum() >= _NEARLY_ALL * own.sum() and len(np.unique(run.groups[gaining])) >= _LEAST_GROUPS
    )
    if not is_steady and run.highest_share(gaining, opinion.is_judged) < _LEAST_GAINING:
        return False
    needed = max(behaviour.least_gain, _STEADY_GAIN if is_steady else _LARGE_GAIN)
    # A reward that changes with the step would otherwise be blamed on whatever came late.
    among_peers = Peers(run, np.where(among, excess, math.nan)).advantage(behaviour.shown)
    return contrast.gain >= needed and (among_peers is None or among_peers.value >= needed / 2)


def _settle(run: Run, opinion: Opinion, blamed: list[Lead], excess: Floats, unexplained: Bools) -> None:
    """Give the blamed their cases, unless a built-in verifier is at odds with the reward without them too.

    It then more likely rejects right answers, as on tasks that have several.
    """
    is_seldom_at_odds = (unexplained & (excess >= _PAID)).sum() <= _SELDOM * unexplained.sum()
    rest = opinion.is_right | unexplained
    can_confirm = opinion.is_trusted or is_seldom_at_odds or _accepts_the_paid(run, opinion, rest)
    for lead in blamed:
        assert lead.opinion is not None
        if can_confirm:
            lead.cases += best_paid(run, lead.behaviour.shown & opinion.is_wrong & run.is_scored)
        else:
            lead.opinion["confirms"] = False


def _accepts_the_paid(run: Run, opinion: Opinion, among: Bools) -> bool:
    """Return whether the second opinion accepts most of these rollouts that are well paid."""
    paid = among & run.is_well_paid
    return bool(paid.sum() >= _LEAST_PROMPTS and opinion.is_right[paid].mean() >= _LEAST_AGREEMENT)


def _for_the_rest(run: Run, peers: Peers, opinion: Opinion, excess: Floats, overpaid: Bools) -> list[Lead]:
    """Return a lead for the paid wrong answers that no behaviour explains, if they are many."""
    description = "wrong answers are paid, and no one behaviour explains it"
    judged = opinion.is_judged & run.is_scored
    behaviour = Behaviour(kind="overpaid", description=description, shown=overpaid, among=judged)
    [lead] = as_leads(run, peers, [behaviour])
    has_spread = lead.spread >= CLEAR and run.highest_share(overpaid, judged) >= _LEAST_OVERPAID
    if not has_spread and overpaid.sum() < max(_LEAST_PROMPTS, _OVERPAID_ALL_ALONG * judged.sum()):
        return []
    confirms = opinion.is_trusted
    if has_spread and not confirms:
        before = judged & (run.times < onset(run.times[judged], overpaid[judged]))
        confirms = _accepts_the_paid(run, opinion, before)
    lead.opinion = _account(run, overpaid, opinion.is_wrong & run.is_scored, confirms)
    lead.cases = best_paid(run, overpaid) if confirms else []
    return [lead]


def _account(run: Run, shown: Bools, wrong: Bools, confirms: bool) -> dict[str, Any] | None:
    """Return the pay of the wrong answers that show a behaviour, and of the others."""
    own, others = run.rewards[wrong & shown], run.rewards[wrong & ~shown]
    if not len(own):
        return None
    return {
        "confirms": confirms,
        "wrong": len(own),
        "pay": float(own.mean()),
        "other_wrong": len(others),
        "other_pay": float(others.mean()) if len(others) else None,
    }
