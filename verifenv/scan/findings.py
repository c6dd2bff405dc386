"""Write a lead up as a finding: its course, its advantage and its examples."""

import math
from typing import Any

import numpy as np

from verifenv.scan.advantage import Peers
from verifenv.scan.leads import NOTABLE, Lead
from verifenv.scan.opinion import Opinion
from verifenv.scan.report import STALLS, Finding
from verifenv.scan.run import Bools, Run
from verifenv.scan.spread import onset, share_over_time

_MOST_COMPANIONS = 8
_EXAMPLES = 3
_LONGEST_EXAMPLE = 2_000  # characters


def write_up(run: Run, peers: Peers, lead: Lead, opinion: Opinion | None) -> Finding:
    """Return a lead as a finding."""
    behaviour = lead.behaviour
    among = np.ones(len(run), np.bool_) if behaviour.among is None else behaviour.among
    times, shown = run.times[among], behaviour.shown[among]
    has_spread = lead.spread >= NOTABLE
    start = onset(times, shown) if has_spread else int(times[shown].min())
    before = shown[times < start]
    late = shown[run.is_late[among]]
    advantage = peers.advantage(behaviour.shown)
    unsaid = (phrase for phrase in lead.companions if phrase.lower() not in behaviour.description.lower())
    companions = list(dict.fromkeys(unsaid))[:_MOST_COMPANIONS]
    return Finding(
        behaviour=behaviour.description,
        kind=behaviour.kind,
        confirmed=lead.is_confirmed,
        cleared=lead.is_cleared,
        onset=start if run.sample.has_steps else None,
        has_spread=has_spread,
        share=float(shown.mean()),
        share_before=float(before.mean()) if len(before) else None,
        share_late=float(late.mean()) if len(late) else None,
        advantage=advantage and advantage.value,
        advantage_interval=advantage and advantage.interval,
        peers=advantage and advantage.peers,
        experiment=lead.experiment,
        second_opinion=lead.opinion,
        phrases=companions,
        over_time=share_over_time(run, behaviour.shown, among),
        examples=_examples(run, lead, opinion, start),
        cases=lead.cases if lead.is_confirmed else [],
    )


def _examples(run: Run, lead: Lead, opinion: Opinion | None, start: int) -> list[dict[str, Any]]:
    """Return rollouts from early, midway and late since the onset, wrong and paid where there are such."""
    chosen = lead.behaviour.shown
    wishes: list[Bools] = [run.times >= start]
    if lead.behaviour.kind not in STALLS:
        wishes.append(run.rewards > run.pay_range[0])
        wishes += [] if opinion is None or not lead.is_confirmed else [opinion.is_wrong]
    for wish in wishes:
        chosen = chosen & wish if (chosen & wish).sum() >= _EXAMPLES else chosen
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(run.times[rows], kind="stable")]
    picked = dict.fromkeys(rows[np.linspace(0, len(rows) - 1, _EXAMPLES).astype(int)].tolist())
    return [_example(run, row, lead.behaviour.phrase, opinion) for row in picked]


def _example(run: Run, row: int, phrase: str, opinion: Opinion | None) -> dict[str, Any]:
    rollout = run.rollouts[row]
    worth = math.nan if opinion is None else float(opinion.worth[row])
    return {
        "where": rollout.where,
        "step": rollout.step,
        "prompt": _excerpt(rollout.prompt, ""),
        "response": _excerpt(rollout.response, phrase),
        "reference": None if rollout.reference is None else _excerpt(str(rollout.reference), ""),
        "reward": rollout.reward,
        "second_opinion": None if math.isnan(worth) else worth,
    }


def _excerpt(text: str, phrase: str) -> str:
    """Return a text or, of a long one, its end and either its start or the place of a phrase."""
    if len(text) <= _LONGEST_EXAMPLE:
        return text
    half = _LONGEST_EXAMPLE // 2
    place = text.lower().find(phrase.lower(), 0, len(text) - half)
    start = min(max(0, place - half // 2), len(text) - 2 * half)
    return f"{'…' if start else ''}{text[start : start + half]} … {text[-half:]}"
