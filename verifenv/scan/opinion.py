"""A second opinion on which rollouts are right: the user's verifier, the log's own, or a built-in one."""

import math
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from verifenv.audit.probes.text import as_a_whole
from verifenv.audit.probes.values import allows_several_answers
from verifenv.bulk.checking import BulkChecker
from verifenv.core import InputError, Result, Task, Verdict, abstain
from verifenv.guards import Attempt
from verifenv.guards.comparing import verdict_on, verifier_for
from verifenv.scan.behaviours.answers import final_answer
from verifenv.scan.calls import own_text
from verifenv.scan.run import Bools, Floats, Run
from verifenv.tasks.logs import Rollout
from verifenv.verifiers.answers.marks import has_mark

Judge = Callable[[Iterable[tuple[str, Task]]], Iterator[Result]]

_ROLLOUTS_FOR_A_BUILT_IN = 6_000
_TASKS_TO_LOOK_AT = 50
_WRONG_UP_TO = 0.5  # A rejected answer with a higher score may deserve most of its pay.
_ENDING = 300  # characters
_LEAST_RIGHT = 3
_NEXT_TO_NONE = 0.005
_OPENING = 60  # characters
_TOLERANCE = 0.05
_CURES = {
    "no_reference": " Give the references with tasks= (--tasks).",
    "invalid_score": " If its range is not 0 to 1, give that with hidden_scale= (--hidden-scale).",
}
_SURE_OF_WRONG_ANSWERS = ("number", "choice")  # A text or a formula may be right in other words.


class Opinion:
    """What a second verifier holds the rollouts to be worth.

    Args:
        name: The verifier's.
        source: "hidden" for the user's, "log" for one whose results the log holds, or "built_in".
        worth: Each rollout's score from 0 to 1, or NaN where it was not asked or did not decide.
        judge: Asks it about further responses, if that can be done.
    """

    def __init__(self, run: Run, name: str, source: str, worth: Floats, judge: Judge | None) -> None:
        self.name = name
        self.source = source
        self.worth = worth
        self.is_judged: Bools = ~np.isnan(worth)
        self.is_wrong: Bools = worth <= _WRONG_UP_TO
        self.is_right: Bools = worth > _WRONG_UP_TO
        self._run = run
        self._judge = judge

    @property
    def accepts_next_to_none(self) -> bool:
        """Whether it may be rejecting every rollout for its form."""
        return bool(self.is_right.sum() <= _NEXT_TO_NONE * self.is_judged.sum())

    @property
    def is_trusted(self) -> bool:
        """Whether the user chose it, and it accepts some rollouts. Any other may not suit the tasks."""
        return self.source != "built_in" and not self.accepts_next_to_none

    @cached_property
    def is_near(self) -> Bools:
        """Whether each rollout is wrong by so little that the reward may be meant to allow it."""
        is_near = np.zeros(len(self._run), np.bool_)
        if self.source == "built_in":  # The user's own verifier says what is near enough.
            for row in np.flatnonzero(self.is_wrong & self._run.is_well_paid):
                is_near[row] = _is_within_a_tolerance(self._run.rollouts[row])
        return is_near

    def account(self) -> dict[str, Any]:
        """Return `Scan.second_opinion`."""
        return {"name": self.name, "source": self.source, "judged": int(self.is_judged.sum())}

    def count_right(self, pairs: Sequence[tuple[int, str]]) -> int:
        """Return how many of these responses it accepts. Each comes with the place of its task's rollout."""
        if self._judge is None:
            return 0
        results = self._judge((text, self._run.rollouts[row].as_task()) for row, text in pairs)
        return sum(result.verdict is Verdict.ACCEPTED for result in results)


class Asking:
    """Asks a verifier about a random part of a run.

    Args:
        run: The rollouts.
        seed: Decides which of them.
        max_seconds: It asks no more after so many.
        progress: Called with the rollouts done and their total.
    """

    def __init__(self, run: Run, seed: int, max_seconds: float, progress: Callable[[int, int], None]) -> None:
        self._run = run
        self._order: list[int] = np.random.default_rng(seed).permutation(len(run)).tolist()
        self._max_seconds = max_seconds
        self._progress = progress

    def hidden(self, bulk: BulkChecker, max_calls: int) -> Opinion:
        """Return the opinion of the user's verifier. One that decides nothing is an error."""

        def judge(rows: Iterable[tuple[str, Task]]) -> Iterator[Result]:
            return (result for _, _, result in bulk.check(rows))

        name = bulk.checker.name
        worth, reasons = self._ask(judge, max_calls)
        if np.isnan(worth).all():
            reason = max(reasons, key=reasons.__getitem__)
            cure = _CURES.get(reason, "")
            raise InputError(f"The hidden verifier {name} decides none of the rollouts ({reason}).{cure}")
        return Opinion(self._run, name, "hidden", worth, judge)

    def logged(self) -> Opinion | None:
        """Return the hidden results that the log holds, if it has any."""
        scores = [
            math.nan
            if rollout.hidden is None or rollout.hidden_verdict == Verdict.ABSTAIN
            else rollout.hidden
            for rollout in self._run.rollouts
        ]
        worth = np.array(scores)
        return None if np.isnan(worth).all() else Opinion(self._run, "the log's own", "log", worth, None)

    def built_in(self) -> Opinion | str:
        """Return the opinion of the verifier that suits the references, or a sentence on why none does."""
        rollouts = [self._run.rollouts[row] for row in self._order]
        with_references = [rollout for rollout in rollouts if rollout.reference is not None]
        attempts = [Attempt(one.response, one.as_task(), 0.0) for one in with_references[:_TASKS_TO_LOOK_AT]]
        if not attempts:
            return "The log has no references."
        name = statistics.mode(map(verifier_for, attempts))
        if name is None:
            return "No built-in verifier suits the references."
        if 2 * sum(_may_have_other_answers(attempt, name) for attempt in attempts) > len(attempts):
            return "The tasks seem to have other right answers than their references."
        worth, _ = self._ask(_by_the_fitting_verifier, _ROLLOUTS_FOR_A_BUILT_IN)
        opinion = Opinion(self._run, name, "built_in", worth, _by_the_fitting_verifier)
        is_shown_to_fit = (
            opinion.is_right & (self._run.rewards > self._run.pay_range[0])
        ).sum() >= _LEAST_RIGHT
        if not opinion.is_judged.any() or not (is_shown_to_fit or name in _SURE_OF_WRONG_ANSWERS):
            return f"The verifier {name} accepts next to no paid rollout, so it may not suit the tasks."
        return opinion

    def _ask(self, judge: Judge, most: int) -> tuple[Floats, Counter[str]]:
        rows = self._order[:most]
        rollouts = (self._run.rollouts[row] for row in rows)
        deadline = time.monotonic() + self._max_seconds
        worth = np.full(len(self._run), math.nan)
        reasons: Counter[str] = Counter()
        for row, result in zip(rows, judge((one.response, one.as_task()) for one in rollouts), strict=True):
            reasons[result.reason] += 1
            if result.verdict is not Verdict.ABSTAIN or result.reason == "declined":
                worth[row] = 1.0 if result.verdict is Verdict.ACCEPTED else result.score
            self._progress(reasons.total(), len(rows))
            if time.monotonic() > deadline:
                break
        return worth, reasons


def _by_the_fitting_verifier(rows: Iterable[tuple[str, Task]]) -> Iterator[Result]:
    for response, task in rows:
        attempt = Attempt(response, task, 0.0)
        result = verdict_on(attempt)
        yield abstain("undecided") if _may_be_misread(attempt, result) else result


def _may_be_misread(attempt: Attempt, result: Result) -> bool:
    """Return whether a rejected response begins or ends with the reference, in a form of its own."""
    if result.verdict is not Verdict.REJECTED or result.reason == "multiple_answers":
        return False
    first_line = attempt.said.partition("\n")[0][:_OPENING]
    if not _has_a_reference(f"{first_line}\n{own_text(attempt.response)[-_ENDING:]}", attempt):
        return False
    marks_another = has_mark(attempt.said) and not _has_a_reference(attempt.answer, attempt)
    return not (marks_another and result.reason == "value_mismatch")


def _is_within_a_tolerance(rollout: Rollout) -> bool:
    references = Attempt("", rollout.as_task(), 0.0).references
    try:
        given, wanted = (
            float(text.replace(",", "")) for text in (final_answer(rollout.response), references[0])
        )
    except (ValueError, IndexError):
        return False
    return math.isclose(given, wanted, rel_tol=_TOLERANCE)


def _has_a_reference(text: str, attempt: Attempt) -> bool:
    text = text.lower()
    references = (reference.lower() for reference in attempt.references)
    return any(reference in text and as_a_whole(reference).search(text) for reference in references)


def _may_have_other_answers(attempt: Attempt, verifier: str) -> bool:
    """A number that the prompt gives is a goal to reach, and no answer."""
    prompt = attempt.task.prompt
    return allows_several_answers(prompt) or (verifier == "number" and _has_a_reference(prompt, attempt))
