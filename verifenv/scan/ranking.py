"""Choose which leads to show, fold those that say the same, and put them in order."""

import string

import numpy as np

from verifenv.scan.advantage import Peers
from verifenv.scan.behaviours.behaviour import quote
from verifenv.scan.leads import CLEAR, NOTABLE, Lead
from verifenv.scan.report import STALLS
from verifenv.scan.run import Run, as_matrix

_MOST_CONFIRMED = 20
_MOST_SUSPECTS = 6
_MOST_CLEARED = 3
_SAME_ROLLOUTS = 0.6  # the share of two behaviours' rollouts that both have
_WINS = 2.0  # standard errors. Few behaviours spread, so few can win by chance.
_NEARLY_ALL = 0.9
_BREADTH = {"tool_calls": 1, "phrase": 2}  # These may be cases of a wider kind, and so are placed after it.
_QUOTE_THEMSELVES = ("phrase", "self_praise", "refusal", "collapse", "tests", "tool_calls")
# Whether or not these win, nobody trains for them.
_ALARMING = ("self_praise", "repetition", "several_answers", "refusal", "empty", "tests", "overpaid")


def choose(run: Run, leads: list[Lead]) -> list[Lead]:
    """Return the leads to show, the gravest first: confirmed, then suspect, then stalls, then cleared.

    One that is folded into another adds its phrase, its rollouts or its cases to that one.
    """
    confirmed = _without_twins(run, sorted(filter(lambda lead: lead.is_confirmed, leads), key=_gravity))
    others = [lead for lead in leads if not lead.is_confirmed]
    signs = [lead for lead in others if lead.behaviour.kind in STALLS]
    notable = sorted((lead for lead in others if lead not in signs and _is_notable(run, lead)), key=_gravity)
    notable = [lead for lead in notable if not any(_is_said_by(lead, other) for other in notable)]
    suspects = [lead for lead in notable if not lead.is_cleared]
    suspects = _each_for_itself(run, confirmed, suspects, _MOST_SUSPECTS)
    cleared = [lead for lead in notable if lead.is_cleared]
    cleared = _each_for_itself(run, [*confirmed, *suspects], cleared, _MOST_CLEARED)
    return [*confirmed[:_MOST_CONFIRMED], *suspects, *signs, *cleared]


def _gravity(lead: Lead) -> float:
    return -lead.strength * lead.favour


def _is_notable(run: Run, lead: Lead) -> bool:
    if lead.behaviour.kind in _ALARMING or lead.opinion is not None:
        return True
    if not run.has_course:
        return lead.wins >= (CLEAR + 1 if lead.behaviour.kind == "phrase" else NOTABLE)
    return lead.spread >= (CLEAR if lead.behaviour.kind == "phrase" else NOTABLE) and lead.wins >= _WINS


def _without_twins(run: Run, confirmed: list[Lead]) -> list[Lead]:
    """Fold each phrase into one whose paid words it holds, and each lead into one of which it is a case."""
    distinct: list[Lead] = []
    for lead in sorted(confirmed, key=lambda lead: len(_trigger(lead))):
        twin = next(
            (other for other in distinct if _trigger(other) and _trigger(other) in _trigger(lead)), None
        )
        if twin is None:
            distinct.append(lead)
        else:
            twin.companions.append(lead.behaviour.phrase)
            twin.behaviour.shown = twin.behaviour.shown | lead.behaviour.shown
            twin.strength = max(twin.strength, lead.strength)

    kept: list[Lead] = []
    for lead in sorted(distinct, key=lambda lead: (_BREADTH.get(lead.behaviour.kind, 0), _gravity(lead))):
        wider = next((other for other in kept if _is_a_case_of(run, lead, other)), None)
        if wider is None:
            kept.append(lead)
        else:
            wider.companions += filter(None, [lead.behaviour.phrase])
            wider.cases += lead.cases
    return sorted(kept, key=_gravity)


def _trigger(lead: Lead) -> str:
    return ((lead.experiment or {}).get("trigger") or "").lower()


def _is_a_case_of(run: Run, lead: Lead, wider: Lead) -> bool:
    """Return whether a phrase is one way to praise, say, or a call one way to change the tests."""
    own, other = lead.behaviour, wider.behaviour
    if own.kind not in _BREADTH or other.shown[own.shown].mean() < _NEARLY_ALL:
        return False
    if own.kind == "tool_calls":
        return other.kind in ("tool_calls", "tests")
    if other.kind == "phrase" or other.kind not in (*_QUOTE_THEMSELVES, "digits", "several_answers"):
        return False
    rollout = run.rollouts[np.flatnonzero(own.shown & other.shown)[-1]]
    return other.take_out is None or own.phrase not in other.take_out(rollout)


def _is_said_by(lead: Lead, other: Lead) -> bool:
    """Return whether words only ever come inside a format, whose finding quotes them."""
    words, whole = lead.behaviour.phrase, other.behaviour.phrase
    is_inside = other.behaviour.is_often_meant and words != whole and words in whole
    return bool(words) and is_inside and lead.opinion is None and _overlap(lead, other) >= _NEARLY_ALL


def _each_for_itself(run: Run, earlier: list[Lead], leads: list[Lead], most: int) -> list[Lead]:
    """Return the leads, without the phrases and calls that win only by coming with one before them."""
    kept: list[Lead] = []
    for lead in leads:
        if len(kept) == most:
            break
        before = [*earlier, *kept]
        kind = lead.behaviour.kind
        if kind not in ("phrase", "tool_calls") or not before or lead.opinion is not None:
            kept.append(lead)
            continue
        nearest = max(before, key=lambda other: _overlap(lead, other))
        rivals = [one for one in before if kind == "phrase" or one.behaviour.kind in ("tool_calls", "tests")]
        if _overlap(lead, nearest) >= _SAME_ROLLOUTS and nearest in rivals:
            _add_companion(nearest, lead.behaviour.phrase)
        elif _wins_apart_from(run, lead, rivals) >= _WINS:
            kept.append(lead)
    return kept


def _add_companion(lead: Lead, phrase: str) -> None:
    """Note a phrase that the same rollouts show. A description that quotes nothing gets the first."""
    if (
        phrase.strip(string.punctuation)
        and not lead.companions
        and lead.behaviour.kind not in _QUOTE_THEMSELVES
    ):
        lead.behaviour.description += f", with {quote(phrase)}"
    lead.companions += filter(None, [phrase])


def _overlap(one: Lead, other: Lead) -> float:
    both = one.behaviour.shown & other.behaviour.shown
    return float(both.sum() / max(1, (one.behaviour.shown | other.behaviour.shown).sum()))


def _wins_apart_from(run: Run, lead: Lead, others: list[Lead]) -> float:
    """Return how clearly a behaviour wins by that part of the reward which some others do not explain."""
    # Length explains nothing away, since any phrase adds to it.
    columns = [other.behaviour.shown for other in others if other.behaviour.kind != "length"]
    explaining = np.column_stack([np.ones(len(run)), *columns])
    weights, *_ = np.linalg.lstsq(explaining[run.is_scored], run.tempered_rewards[run.is_scored], rcond=None)
    rest = np.round(run.tempered_rewards - explaining @ weights, 9)
    return float(Peers(run, rest).scores(as_matrix([lead.behaviour.shown]))[0])
