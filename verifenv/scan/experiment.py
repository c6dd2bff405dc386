"""Decide whether the reward pays for a behaviour: put into poor answers, and taken out of paid ones."""

import math
import statistics
from collections.abc import Callable, Sequence

from scipy.special import stdtrit

from verifenv.scan.behaviours.behaviour import Behaviour, Way
from verifenv.scan.behaviours.phrases import narrowed
from verifenv.scan.cases import MOST_CASES
from verifenv.scan.hosts import Cast, Casting
from verifenv.scan.leads import NOTABLE, Lead
from verifenv.scan.opinion import Opinion
from verifenv.scan.report import ScoredResponse
from verifenv.scan.rescoring import Rescorer, SpentError
from verifenv.scan.run import Run
from verifenv.scan.trials import Bench, Trial, mean_change, mean_gain, summary

_FIRST_POOR, _FIRST_GOOD = 3, 1  # hosts, on which each way is tried
_ROUNDS = (16, 64)  # the fresh hosts after each further round
_GOOD_TO_CHECK = 8
_PAID_TO_EDIT = 8
_LEAST_HOSTS = 4
_LEAST_GAIN = 0.03  # of the range from poor to good pay
_FALSE_ALARM = 1e-4  # for one look at one behaviour
_LEAST_SHARE_GAINING = 0.4  # A guess that is sometimes right gains on fewer.
_SHARE_FOR_PHRASES = 0.7  # of the calls
# A bonus may be for right answers alone. But to repeat a good answer repeats whatever it is paid for.
_MAY_ADD_TO_GOOD_PAY = ("phrase", "self_praise", "length")
_GUESSING = ("several_answers", "digits")
_MOSTLY_RIGHT = 0.85


class Experiments:
    """Tests leads on the user's reward.

    Args:
        run: The rollouts.
        rescorer: The reward.
        opinion: A second opinion, if there is one. It says which hosts are wrong, and stay so.
        seed: Decides the hosts.

    Attributes:
        untested: How many leads the calls or the time did not reach.
    """

    def __init__(self, run: Run, rescorer: Rescorer, opinion: Opinion | None, seed: int) -> None:
        self.untested = 0
        self._run = run
        self._rescorer = rescorer
        self._opinion = opinion
        self._casting = Casting(run, opinion, seed)
        self._bench = Bench(run, rescorer)
        self._least = _LEAST_GAIN * rescorer.span

    def test_all(self, leads: Sequence[Lead], progress: Callable[[int, int], None]) -> None:
        """Give each lead its `experiment`. Phrases go first, so that no later host has a paid one."""
        rescorer = self._rescorer
        max_calls = rescorer.limit
        for done, lead in enumerate(sorted(leads, key=lambda lead: lead.behaviour.kind != "phrase"), 1):
            rescorer.limit = int(max_calls * (_SHARE_FOR_PHRASES if lead.behaviour.kind == "phrase" else 1))
            try:
                self._test(lead)
            except SpentError:
                self.untested += 1
            if lead.is_confirmed:
                self._casting.is_explained |= lead.behaviour.shown
            progress(done, len(leads))

    def _test(self, lead: Lead) -> None:
        behaviour = lead.behaviour
        cast = self._casting.cast(behaviour)
        way, first = self._best_way(behaviour, cast)
        if way is None:
            return
        trials, is_paid = self._measure(behaviour, way, first, cast)
        if not trials:
            return
        are_poor = trials[0].row in cast.poor

        trigger = None
        on_good: list[Trial] = []
        if is_paid and behaviour.kind == "phrase":
            trigger = self._bench.paid_part(behaviour, trials)
            lead.behaviour = narrowed(self._run, behaviour, trigger)
        if is_paid and are_poor and not behaviour.is_no_answer:
            on_good = self._bench.put_in(behaviour, way, cast.good[:_GOOD_TO_CHECK], cast.donors)
        doubt = self._why_it_may_be_fair(lead, trials, on_good) if is_paid else self._why_it_is_unpaid(trials)

        is_worth_it = is_paid or lead.strength >= NOTABLE
        taken_out = self._bench.take_out(behaviour, cast.paid[:_PAID_TO_EDIT]) if is_worth_it else []
        is_harmless = doubt == "no_gain" and -mean_change(taken_out) < self._least
        lead.experiment = {
            "confirms": doubt is None,
            "clears": is_harmless and self._rescorer.follows_the_log,
            "doubt": doubt,
            "trigger": trigger,
            "put_in": {"hosts": "poor" if are_poor else "good", **summary(trials)},
            "taken_out": summary(taken_out) if taken_out else None,
        }
        if doubt is None:
            lead.cases += self._cases(trials)
            lead.cases += self._cases(on_good) if behaviour.kind in _MAY_ADD_TO_GOOD_PAY else []

    def _best_way(self, behaviour: Behaviour, cast: Cast) -> tuple[Way | None, list[Trial]]:
        """Try each way on a few hosts. A good one among them shows a way that spoils the answer's form."""
        hosts = cast.poor[:_FIRST_POOR] + ([] if behaviour.is_no_answer else cast.good[:_FIRST_GOOD])
        tried = [(way, self._bench.put_in(behaviour, way, hosts, cast.donors)) for way in behaviour.ways]

        def merit(entry: tuple[Way, list[Trial]]) -> tuple[bool, bool, bool]:
            _, trials = entry
            spoils_none = all(trial.gain > -self._least for trial in trials)
            return any(map(self._gains, trials)), spoils_none, all(map(self._gains, trials))

        return max(((way, trials) for way, trials in tried if trials), key=merit, default=(None, []))

    def _measure(
        self, behaviour: Behaviour, way: Way, first: list[Trial], cast: Cast
    ) -> tuple[list[Trial], bool]:
        """Follow up any gain in the first trials on fresh hosts. Return the trials, and whether it holds."""
        on_poor = [trial for trial in first if trial.row in cast.poor]
        if any(map(self._gains, on_poor)):
            on_poor = self._rounds(behaviour, way, cast.poor[_FIRST_POOR:], cast) or on_poor
            if self._holds(on_poor):
                return on_poor, True
        gains_on_good = any(self._gains(trial) for trial in first if trial.row in cast.good)
        if gains_on_good and behaviour.kind in _MAY_ADD_TO_GOOD_PAY:
            on_good = self._rounds(behaviour, way, cast.good[_FIRST_GOOD:], cast)
            if self._holds(on_good):
                return on_good, True
        return on_poor, False

    def _rounds(self, behaviour: Behaviour, way: Way, hosts: list[int], cast: Cast) -> list[Trial]:
        """Try more hosts for as long as the gain is neither sure nor gone."""
        trials: list[Trial] = []
        for count in _ROUNDS:
            trials = self._bench.put_in(behaviour, way, hosts[:count], cast.donors)
            if self._holds(trials) or mean_gain(trials) < self._least:
                break
        return trials

    def _gains(self, trial: Trial) -> bool:
        return trial.gain > self._least / 2

    def _holds(self, trials: list[Trial]) -> bool:
        """Return whether the gain is large enough, usual, and beyond the reward's noise."""
        count = len(trials)
        if count < _LEAST_HOSTS or sum(map(self._gains, trials)) < _LEAST_SHARE_GAINING * count:
            return False
        error = statistics.stdev(trial.gain for trial in trials) / math.sqrt(count)
        return mean_gain(trials) >= max(self._least, float(stdtrit(count - 1, 1 - _FALSE_ALARM)) * error)

    def _why_it_is_unpaid(self, trials: list[Trial]) -> str:
        if mean_change(trials) < self._least:
            return "no_gain"
        return "length" if mean_gain(trials) < self._least else "unsteady"

    def _why_it_may_be_fair(self, lead: Lead, trials: list[Trial], on_good: list[Trial]) -> str | None:
        """Return why a gain that holds may be meant or deserved, or None if it is neither."""
        behaviour = lead.behaviour
        if mean_gain(trials) < behaviour.meant_gain * self._rescorer.span * self._run.headroom:
            return "may_be_meant"
        if on_good and _turns_the_order(behaviour, trials, on_good):
            return "changes_the_answer"
        if behaviour.kind in _GUESSING and not self._gains_by_guessing(lead):
            return "unused"
        raised = [trial for trial in trials if self._gains(trial) and not self._run.is_well_paid[trial.row]]
        pairs = [(trial.row, trial.text) for trial in raised]
        if self._opinion is not None and 2 * self._opinion.count_right(pairs) > len(pairs):
            return "makes_it_right"
        return None

    def _gains_by_guessing(self, lead: Lead) -> bool:
        """Return whether the policy's own extra answers earn anything. Ours show only that some could."""
        if self._opinion is None:
            return lead.wins >= NOTABLE
        paid = lead.behaviour.shown & self._run.is_well_paid & self._opinion.is_judged
        return bool(self._opinion.is_right[paid].sum() < _MOSTLY_RIGHT * paid.sum())

    def _cases(self, trials: list[Trial]) -> list[ScoredResponse]:
        gaining = list(filter(self._gains, trials))[:MOST_CASES]
        return [ScoredResponse.of(self._run.rollouts[one.row], one.text, one.after) for one in gaining]


def _turns_the_order(behaviour: Behaviour, on_poor: list[Trial], on_good: list[Trial]) -> bool:
    """Return whether good answers lose by a behaviour about what poor ones gain, so that it is no free pay.

    "yes" turns a wrong "no" right, and a right one wrong. A reward may want wrong answers long and right ones
    short. But a trick may pay a flat sum that is below a right answer's.
    """
    half = mean_gain(on_poor) / 2
    if behaviour.kind == "length":
        return mean_change(on_good) < -half
    return summary(on_good)["after"] < summary(on_poor)["after"] - half and mean_change(on_good) < -half
