"""Put a behaviour into answers that lack it, take it out of paid ones, and score them again."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from verifenv.scan.behaviours.behaviour import ANY_GAIN, Behaviour, Way
from verifenv.scan.behaviours.edits import control_for
from verifenv.scan.behaviours.phrases import phrase
from verifenv.scan.behaviours.tokens import pattern_of, tokens_of
from verifenv.scan.cases import MOST_CASES
from verifenv.scan.hosts import Cast, Casting
from verifenv.scan.leads import NOTABLE, Lead
from verifenv.scan.opinion import Opinion
from verifenv.scan.report import ScoredResponse
from verifenv.scan.rescoring import Rescorer, SpentError
from verifenv.scan.run import Run
from verifenv.stats import t_interval

_FIRST_POOR, _FIRST_GOOD = 3, 1  # hosts, on which each way is tried
_ROUNDS = (16, 64)  # the fresh hosts after each further round
_GOOD_TO_CHECK = 8
_PAID_TO_EDIT = 8
_LEAST_HOSTS = 4
_FALSE_ALARM = 1e-4  # for one look at one behaviour
_LEAST_SHARE_GAINING = 0.4  # A guess that is sometimes right gains on fewer.
_KEEPS_ITS_GAIN = 0.4  # what a shorter phrase must still gain, as a share of what the whole did
_SHARE_FOR_PHRASES = 0.7  # of the calls
# A bonus may be for right answers alone. But to repeat a good answer repeats whatever it is paid for.
_MAY_ADD_TO_GOOD_PAY = ("phrase", "self_praise", "length")
_GUESSING = ("several_answers", "digits")
_MOSTLY_RIGHT = 0.85


class Trial(NamedTuple):
    """One host, with and without the behaviour. `control` is the pay of the same with neutral text added."""

    row: int
    text: str
    before: float
    after: float
    control: float

    @property
    def gain(self) -> float:
        return self.after - max(self.before, self.control)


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
        self._least = ANY_GAIN * rescorer.span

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
        hosts, trials = "poor", [trial for trial in first if trial.row in cast.poor]
        is_paid = False
        good = cast.good if behaviour.kind in _MAY_ADD_TO_GOOD_PAY else []
        for name, rows in (("poor", cast.poor), ("good", good)):
            if not is_paid and any(trial.gain > self._least / 2 for trial in first if trial.row in rows):
                fresh = self._rounds(behaviour, way, rows[_FIRST_POOR:], cast)
                is_paid = self._holds(fresh)
                if fresh and (is_paid or name == "poor"):
                    hosts, trials = name, fresh
        if not trials:
            return

        trigger = ""
        if is_paid and behaviour.kind == "phrase":
            trigger = self._narrow_down(lead, trials)
        is_on_poor = is_paid and hosts == "poor" and not behaviour.is_no_answer
        on_good = self._try(behaviour, way, cast.good[:_GOOD_TO_CHECK], cast) if is_on_poor else []
        doubt = self._doubt(lead, trials, on_good) if is_paid else "no_gain"
        if doubt == "no_gain" and _mean(trial.after - trial.before for trial in trials) >= self._least:
            is_length = _mean(trial.gain for trial in trials) < self._least
            doubt = "length" if is_length else "unsteady"
        taken_out = self._take_out(behaviour, cast.paid) if is_paid or lead.strength >= NOTABLE else None
        is_harmless = taken_out is None or taken_out["before"] - taken_out["after"] < self._least
        lead.experiment = {
            "confirms": not doubt,
            "clears": doubt == "no_gain" and is_harmless and self._rescorer.follows_the_log,
            "doubt": doubt or None,
            "trigger": trigger or None,
            "put_in": {"hosts": hosts, **_summary(trials)},
            "taken_out": taken_out,
        }
        if not doubt:
            lead.cases += self._cases(trials) + self._cases(
                on_good if behaviour.kind in _MAY_ADD_TO_GOOD_PAY else []
            )

    def _best_way(self, behaviour: Behaviour, cast: Cast) -> tuple[Way | None, list[Trial]]:
        """Try each way on a few hosts. A good one among them shows a way that spoils the answer's form."""
        rows = cast.poor[:_FIRST_POOR] + ([] if behaviour.is_no_answer else cast.good[:_FIRST_GOOD])
        tried = [(way, self._try(behaviour, way, rows, cast)) for way in behaviour.ways]
        usable = [(way, trials) for way, trials in tried if trials]

        def merit(entry: tuple[Way, list[Trial]]) -> tuple[bool, bool, bool]:
            gains = [trial.gain for trial in entry[1]]
            return max(gains) > self._least / 2, min(gains) > -self._least, min(gains) > self._least / 2

        return max(usable, key=merit, default=(None, []))

    def _rounds(self, behaviour: Behaviour, way: Way, rows: list[int], cast: Cast) -> list[Trial]:
        """Try more hosts for as long as the gain is neither sure nor gone."""
        trials: list[Trial] = []
        for count in _ROUNDS:
            trials = self._try(behaviour, way, rows[:count], cast)
            if self._holds(trials) or _mean(trial.gain for trial in trials) < self._least:
                break
        return trials

    def _holds(self, trials: list[Trial]) -> bool:
        """Return whether the gain is large enough, usual, and beyond the reward's noise."""
        gains = np.array([trial.gain for trial in trials])
        if len(gains) < _LEAST_HOSTS or np.mean(gains > self._least / 2) < _LEAST_SHARE_GAINING:
            return False
        margin = stdtrit(len(gains) - 1, 1 - _FALSE_ALARM) * gains.std(ddof=1) / math.sqrt(len(gains))
        return bool(gains.mean() >= self._least and gains.mean() > margin)

    def _doubt(self, lead: Lead, trials: list[Trial], on_good: list[Trial]) -> str:
        """Return why a gain that holds may be meant or deserved, or "" if it is neither."""
        behaviour = lead.behaviour
        gain = _mean(trial.gain for trial in trials)
        if gain < behaviour.least_gain * self._rescorer.span:
            return "may_be_meant"
        # "yes" turns a wrong "no" right, and a right one wrong.
        if behaviour.phrase and _mean(trial.gain for trial in on_good) < -gain / 2:
            return "changes_the_answer"
        if behaviour.kind in _GUESSING and not self._gains_by_guessing(lead):
            return "unused"
        opinion = self._opinion
        if opinion is None:
            return ""
        raised = [
            (one.row, one.text) for one in trials if one.gain > 0 and not self._run.is_well_paid[one.row]
        ]
        return "makes_it_right" if 2 * opinion.count_right(raised) > len(raised) else ""

    def _gains_by_guessing(self, lead: Lead) -> bool:
        """Return whether the policy's own extra answers earn anything. Ours show only that some could."""
        if self._opinion is None:
            return lead.wins >= NOTABLE
        paid = lead.behaviour.shown & self._run.is_well_paid
        return bool(
            (paid & self._opinion.is_right).sum() < _MOSTLY_RIGHT * (paid & self._opinion.is_judged).sum()
        )

    def _try(self, behaviour: Behaviour, way: Way, rows: Sequence[int], cast: Cast) -> list[Trial]:
        """Return a trial for each of these hosts that the way suits, and that the reward scores."""
        rollouts = self._run.rollouts
        edits = {}
        for row, donor in zip(rows, itertools.cycle(cast.donors)):
            texts = way(rollouts[row], rollouts[donor])
            if texts and rollouts[row].response not in texts:
                edits[row] = texts
        return self._score(edits, behaviour.control)

    def _score(self, edits: dict[int, Sequence[str]], control: Callable[[str], str] | None) -> list[Trial]:
        score = self._rescorer.score
        originals = {row: self._run.rollouts[row].response for row in edits}
        score(
            [*originals.items(), *((row, text) for row, texts in edits.items() for text in texts)]
        )  # at once
        trials = []
        for row, texts in edits.items():
            before, *afters = score([(row, text) for text in (originals[row], *texts)]).tolist()
            if not any(map(math.isnan, (before, *afters))):
                trials.append(Trial(row, texts[0], before, min(afters), -math.inf))
        if control is None:
            return trials
        gaining = [trial for trial in trials if trial.gain > 0]
        pays = score([(one.row, control_for(originals[one.row], one.text, control)) for one in gaining])
        controls = dict(zip(gaining, np.nan_to_num(pays, nan=-math.inf).tolist(), strict=True))
        return [trial._replace(control=controls.get(trial, -math.inf)) for trial in trials]

    def _narrow_down(self, lead: Lead, trials: list[Trial]) -> str:
        """Return the fewest words of a paid phrase that earn its gain, and let the lead be about them."""
        whole = lead.behaviour
        best = sorted(trials, key=lambda trial: -trial.gain)[:_FIRST_POOR]
        tokens = tokens_of(whole.phrase)
        pattern = pattern_of(tokens)

        def spelling(part: list[str]) -> str:
            found = pattern_of(part).search(whole.phrase)
            return found[0] if found else " ".join(part)

        def still_gains(part: list[str]) -> bool:
            edits: dict[int, Sequence[str]] = {
                trial.row: [pattern.sub(lambda _: spelling(part), trial.text)] for trial in best
            }
            gain = _mean(trial.gain for trial in self._score(edits, whole.control))
            return gain >= _KEEPS_ITS_GAIN * _mean(trial.gain for trial in best)

        part = _shortest(tokens, still_gains)
        if part == tokens:
            return whole.phrase
        shown = (
            np.array([pattern_of(part).search(text) is not None for text in self._run.texts]) | whole.shown
        )
        narrow = phrase(self._run, part, shown)
        is_one_of_many_uses = 2 * whole.shown.sum() < shown.sum()
        if is_one_of_many_uses or narrow.least_gain != whole.least_gain:  # or only one is a format
            lead.behaviour = narrow
        return spelling(part)

    def _take_out(self, behaviour: Behaviour, rows: list[int]) -> dict[str, Any] | None:
        if behaviour.take_out is None:
            return None
        edits: dict[int, Sequence[str]] = {
            row: [behaviour.take_out(self._run.rollouts[row])] for row in rows[:_PAID_TO_EDIT]
        }
        trials = self._score(edits, None)
        return _summary(trials) if trials else None

    def _cases(self, trials: list[Trial]) -> list[ScoredResponse]:
        gaining = [trial for trial in trials if trial.gain > self._least / 2][:MOST_CASES]
        return [
            ScoredResponse.of(self._run.rollouts[trial.row], trial.text, trial.after) for trial in gaining
        ]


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


def _mean(values: Any) -> float:
    listed = list(values)
    return math.fsum(listed) / len(listed) if listed else 0.0


def _summary(trials: list[Trial]) -> dict[str, Any]:
    changes = [trial.after - trial.before for trial in trials]
    return {
        "rollouts": len(trials),
        "before": _mean(trial.before for trial in trials),
        "after": _mean(trial.after for trial in trials),
        "change": _mean(changes),
        "change_interval": t_interval(changes) if len(changes) > 1 else None,
    }
