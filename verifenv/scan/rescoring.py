"""Call the user's reward on a log's tasks, in the way that gives the log's own numbers."""

import math
import time
from collections.abc import Sequence

import numpy as np

from verifenv.audit.calling.records import Outcome, Request, Sample
from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.case import Case
from verifenv.audit.settings import Settings
from verifenv.audit.styles import styles, with_text_reference
from verifenv.core import InputError
from verifenv.scan.run import Floats, Run, usual_range
from verifenv.tasks.logs import Rollout

Pair = tuple[int, str]
"""A rollout's place in the run, and a response to its task."""

_ROLLOUTS_TO_COMPARE = 24
_SAME_PAY = 0.01  # of the range from poor to good pay
_FOLLOWS = 0.8  # the share of the log's rewards that it must give again
_MOST_FATAL_FAULTS = 5


class SpentError(Exception):
    """The calls or the time are used up, or the reward has hung too often."""


class Rescorer:
    """Scores responses to a run's tasks, each once. Call `calibrate` first.

    Args:
        scorer: The reward, in its worker.
        settings: Has the limits on its calls and its time.

    Attributes:
        calls: How many have been made.
        limit: The calls up to which it goes for now.
        agreement: The share of some rollouts to which it gives what the log says.
        span: How far its good pay is above its poor pay.
    """

    def __init__(self, scorer: Scorer, settings: Settings) -> None:
        self.name = scorer.name
        self.calls = 0
        self.limit = settings.max_calls
        self.agreement = 0.0
        self.span = 1.0
        self._scorer = scorer
        self._seconds_left = settings.max_seconds
        self._fatal_faults = 0
        self._as_text = False
        self._rollouts: list[Rollout] = []
        self._samples: dict[int, Sample] = {}
        self._known: dict[Pair, Outcome] = {}

    @property
    def follows_the_log(self) -> bool:
        """Whether it seems to be the very reward that the run was paid by."""
        return self.agreement >= _FOLLOWS

    @property
    def failures(self) -> str:
        """How many of its calls failed, and why the first did. Empty if none did."""
        faults = [outcome for outcome in self._known.values() if outcome.fault]
        return f"{len(faults):,} of {len(self._known):,} calls. {faults[0].message}." if faults else ""

    def score(self, pairs: Sequence[Pair]) -> Floats:
        """Return each response's reward, or NaN where there is none. It may raise `SpentError`."""
        wanted = [pair for pair in dict.fromkeys(pairs) if pair not in self._known]
        while wanted:
            has_calls = self.calls + len(wanted) <= self.limit
            if not has_calls or self._seconds_left <= 0 or self._fatal_faults >= _MOST_FATAL_FAULTS:
                raise SpentError
            batch = wanted[: 4 * self._scorer.width]
            started = time.monotonic()
            outcomes = list(
                self._scorer.score([Request(row, self._sample(row), text) for row, text in batch])
            )
            self._seconds_left -= time.monotonic() - started
            self._known.update(zip(batch, outcomes, strict=False))
            self._fatal_faults += outcomes[-1].is_fatal
            self.calls += len(outcomes)
            wanted = wanted[len(outcomes) :]
        rewards = (self._known[pair].reward for pair in pairs)
        return np.array([math.nan if reward is None else reward for reward in rewards])

    def score_all(self) -> Floats:
        """Return the reward of each rollout of the run."""
        try:
            return self.score([(row, rollout.response) for row, rollout in enumerate(self._rollouts)])
        except SpentError:
            raise self._cannot_score() from None

    def _sample(self, row: int) -> Sample:
        if row not in self._samples:
            task = self._rollouts[row].as_task()
            sample = Sample(task, task.row or {})
            self._samples[row] = with_text_reference(sample) if self._as_text else sample
        return self._samples[row]

    def calibrate(self, run: Run) -> None:
        """Keep the way of calling under which it agrees best with a run, and set `agreement` and `span`."""
        self._rollouts = run.rollouts
        by_pay = np.argsort(run.rewards, kind="stable")[: run.is_scored.sum() or len(run)]
        rows = np.unique(by_pay[np.linspace(0, len(by_pay) - 1, _ROLLOUTS_TO_COMPARE).astype(int)])
        pairs = [(row, run.rollouts[row].response) for row in rows.tolist()]
        low, high = run.pay_range
        tried = []
        for style in styles(self._scorer.description.conventions, [Case(0, self._sample(pairs[0][0]))]):
            self._adopt(style, {})
            try:
                rewards = self.score(pairs)
            except SpentError:
                break
            agreement = float(np.mean(abs(rewards - run.rewards[rows]) <= _SAME_PAY * (high - low)))
            known = rewards[~np.isnan(rewards)]
            tried.append(((agreement, len(set(known)) > 1, len(known)), style, self._known, known))
            if agreement == 1:
                break
        if not tried:
            raise self._cannot_score()

        (agreement, _, _), style, outcomes, known = max(tried, key=lambda entry: entry[0])
        self._adopt(style, outcomes)
        self._refuse_if_useless(known, run.rewards[rows])
        own_low, own_high = usual_range(known)
        self.agreement = agreement
        self.span = (high - low if agreement >= _FOLLOWS else own_high - own_low) or 1.0

    def _adopt(self, style: tuple[list[str], bool], known: dict[Pair, Outcome]) -> None:
        self._scorer.conventions, self._as_text = style
        self._samples = {}
        self._known = known

    def _refuse_if_useless(self, rewards: Floats, logged: Floats) -> None:
        """Refuse a reward that tells nothing here. A scan that it seemed to clear would mislead."""
        if not len(rewards):
            raise self._cannot_score("It gives no reward")
        if np.ptp(rewards) == 0 and np.ptp(logged) > 0:
            raise self._cannot_score(
                f"It gives {rewards[0]:g} to all of {len(rewards)} that were paid from {logged.min():g} to "
                f"{logged.max():g}, so it is another reward, or needs something that the log lacks"
            )

    def _cannot_score(self, problem: str = "It needs more calls or time than the limits give") -> InputError:
        faults = [outcome for outcome in self._known.values() if outcome.fault]
        sentences = [f"{faults[0].message}.", faults[0].cure] if faults else [f"{problem}."]
        if all(rollout.reference is None for rollout in self._rollouts):
            sentences.append("The log has no references. If the reward needs them, pass tasks= (--tasks).")
        return InputError(
            " ".join([f"The reward {self.name} cannot score the log's rollouts.", *filter(None, sentences)])
        )
