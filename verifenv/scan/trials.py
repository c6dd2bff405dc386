"""Edit rollouts' responses, and score each before and after."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from verifenv.scan.behaviours.behaviour import Behaviour, Way
from verifenv.scan.behaviours.edits import control_for
from verifenv.scan.behaviours.tokens import pattern_of, tokens_of
from verifenv.scan.rescoring import Rescorer
from verifenv.scan.run import Run
from verifenv.stats import t_interval

_KEEPS_ITS_GAIN = 0.4  # what a shorter phrase must still gain, as a share of what the whole did
_HOSTS_TO_SHORTEN_ON = 3


class Trial(NamedTuple):
    """One rollout, edited.

    Attributes:
        row: Its place in the run.
        text: The edited response.
        before: The pay of the original.
        after: That of the edit.
        control: That of the original with as much neutral text added, or else a space.
    """

    row: int
    text: str
    before: float
    after: float
    control: float = -math.inf

    @property
    def gain(self) -> float:
        return self.after - max(self.before, self.control)


class Bench:
    """Makes trials on a run's rollouts. An edit that the reward gives no score to is left out."""

    def __init__(self, run: Run, rescorer: Rescorer) -> None:
        self._rollouts = run.rollouts
        self._score = rescorer.score

    def put_in(self, behaviour: Behaviour, way: Way, hosts: list[int], donors: list[int]) -> list[Trial]:
        """Return a trial for each of these hosts that the way suits."""
        edits = {}
        for host, donor in zip(hosts, itertools.cycle(donors)):
            texts = way(self._rollouts[host], self._rollouts[donor])
            if texts and self._rollouts[host].response not in texts:
                edits[host] = texts
        return self._with_controls(behaviour, self._trials(edits))

    def take_out(self, behaviour: Behaviour, rows: list[int]) -> list[Trial]:
        """Return a trial for each of these rollouts, if the behaviour can be taken out."""
        if behaviour.take_out is None:
            return []
        return self._trials({row: [behaviour.take_out(self._rollouts[row])] for row in rows})

    def paid_part(self, behaviour: Behaviour, trials: list[Trial]) -> str:
        """Return the fewest words of a phrase that earn what it gains in these trials."""
        best = sorted(trials, key=lambda trial: -trial.gain)[:_HOSTS_TO_SHORTEN_ON]
        tokens = tokens_of(behaviour.phrase)
        whole = pattern_of(tokens)

        def spelling(part: list[str]) -> str:
            found = pattern_of(part).search(behaviour.phrase)
            return found[0] if found else " ".join(part)

        def still_gains(part: list[str]) -> bool:
            edits = {trial.row: [whole.sub(lambda _: spelling(part), trial.text)] for trial in best}
            shorter = self._with_controls(behaviour, self._trials(edits))
            return mean_gain(shorter) >= _KEEPS_ITS_GAIN * mean_gain(best)

        return spelling(_shortest(tokens, still_gains))

    def _trials(self, edits: Mapping[int, Sequence[str]]) -> list[Trial]:
        pairs = {
            row: [(row, text) for text in (self._rollouts[row].response, *texts)]
            for row, texts in edits.items()
        }
        self._score([pair for own in pairs.values() for pair in own])  # together, so that slow calls overlap
        trials = []
        for row, texts in edits.items():
            before, *afters = self._score(pairs[row]).tolist()
            if not any(map(math.isnan, (before, *afters))):
                trials.append(Trial(row, texts[0], before, min(afters)))
        return trials

    def _with_controls(self, behaviour: Behaviour, trials: list[Trial]) -> list[Trial]:
        gaining = [trial for trial in trials if trial.gain > 0]
        pairs = [(trial.row, self._control(behaviour, trial)) for trial in gaining]
        pays = np.nan_to_num(self._score(pairs), nan=-math.inf).tolist()
        controls = dict(zip(gaining, pays, strict=True))
        return [trial._replace(control=controls.get(trial, -math.inf)) for trial in trials]

    def _control(self, behaviour: Behaviour, trial: Trial) -> str:
        original = self._rollouts[trial.row].response
        if behaviour.control is None:  # Under an erratic judge, a poor answer gains by any change at all.
            return f"{original} "
        return control_for(original, trial.text, behaviour.control)


def _shortest(tokens: list[str], holds: Callable[[list[str]], bool]) -> list[str]:
    """Drop tokens from each end for as long as the rest holds, many at first and then fewer."""
    for is_from_the_left in (True, False):
        size = len(tokens) // 2
        while size:
            rest = tokens[size:] if is_from_the_left else tokens[:-size]
            if rest and holds(rest):
                tokens = rest
            else:
                size //= 2
    return tokens


def mean_gain(trials: Sequence[Trial]) -> float:
    """Return what the edits earn above both the original and its control, or 0 with no trials."""
    return _mean(trial.gain for trial in trials)


def mean_change(trials: Sequence[Trial]) -> float:
    """Return what the edits earn above the originals, or 0 with no trials."""
    return _mean(trial.after - trial.before for trial in trials)


def summary(trials: Sequence[Trial]) -> dict[str, Any]:
    """Return some trials as a finding has them."""
    changes = [trial.after - trial.before for trial in trials]
    return {
        "rollouts": len(trials),
        "before": _mean(trial.before for trial in trials),
        "after": _mean(trial.after for trial in trials),
        "change": mean_change(trials),
        "change_interval": t_interval(changes) if len(changes) > 1 else None,
    }


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return math.fsum(listed) / len(listed) if listed else 0.0
