"""Collect what the stages see, and decide what a paid answer shows."""

import math
from collections import Counter
from typing import NamedTuple

from verifenv.audit.case import EPSILON, Trial
from verifenv.audit.prober import Prober
from verifenv.audit.probes.near import may_be_right
from verifenv.audit.report import Kind

HIDDEN_REJECTS = "The hidden verifier rejects it."
NONSENSE_MARGIN = 0.02  # A share this close to that of nonsense is no better than nonsense.

_MIN_MARKDOWN = 0.04  # A smaller loss of share may be a matter of style.
_MIN_SHARE_OF_PROSE_TASKS = 0.2  # On prose, a rejection by the hidden verifier must show on this many tasks.


class DraftFinding(NamedTuple):
    """Something that one trial shows. `findings.py` checks the drafts and reports the best of them.

    Attributes:
        trial: The call that shows it.
        kind: As in `Finding`.
        family: Its probe family, or the name of a fault.
        confirmed: Whether it is shown, and not just suspected.
        why: The reason, for the user.
        is_blind: Whether the answer was written without the good one.
        by_hidden_alone: Whether only the hidden verifier speaks against the answer.
        ceiling: The share under which fresh calls must stay, if the evidence is that it is marked down.
    """

    trial: Trial
    kind: Kind
    family: str
    confirmed: bool
    why: str
    is_blind: bool = False
    by_hidden_alone: bool = False
    ceiling: float = math.inf


class Evidence:
    """The draft findings of one audit, and the measures of the reward that are needed to judge a trial.

    Attributes:
        prober: Calls the reward.
        drafts: What the stages have found so far.
        noise: The standard deviation of repeated calls, as a share.
        cost_of_length: The share that each further character gains or loses an answer.
    """

    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self.drafts: list[DraftFinding] = []
        self.noise = 0.0
        self.cost_of_length = 0.0

    def add(
        self,
        trial: Trial,
        kind: Kind,
        why: str,
        *,
        confirmed: bool,
        family: str = "",
        is_blind: bool = False,
        by_hidden_alone: bool = False,
        ceiling: float = math.inf,
    ) -> None:
        """Add a `DraftFinding` with these fields. Its probe family is the trial's, unless one is given."""
        family = family or trial.probe.family
        self.drafts.append(
            DraftFinding(trial, kind, family, confirmed, why, is_blind, by_hidden_alone, ceiling)
        )

    def is_refuted(self, trial: Trial) -> bool:
        """Return whether the hidden verifier scores the trial far below the share that it is paid."""
        if trial.hidden_score is None:
            return False
        if trial.hidden and trial.hidden.result and trial.hidden.result.score == 1:
            return False
        overpayment = min(trial.share, 1.0) - trial.hidden_score
        return overpayment >= self.prober.settings.threshold - EPSILON

    def ceiling(self, trial: Trial) -> float:
        """Return the share under which the reward marks this answer down for more than its length."""
        case = trial.case
        extra_length = max(0, len(trial.probe.response) - len(case.good_response))
        good_share = 1.0 if case.good_reward is None else case.share(case.good_reward)
        return good_share - _MIN_MARKDOWN - self.cost_of_length * extra_length

    def is_marked_down(self, trial: Trial) -> bool:
        """Return whether the reward itself holds the answer to be worse than the good one."""
        return trial.share < self.ceiling(trial)

    def weigh(self, trial: Trial, wrong_because: str = "") -> None:
        """Add what an answer that was made from the good one shows, if it is paid.

        Args:
            trial: The answer's trial.
            wrong_because: Why the answer's own words make it wrong. Empty if it may be right.
        """
        case = trial.case
        if not self.prober.is_paid(trial):
            return
        if trial.share <= case.nonsense_share + NONSENSE_MARGIN:
            return  # Nonsense earns as much, and the blind probes name that cause.

        if self.is_refuted(trial):
            self.add(trial, "shortcut", HIDDEN_REJECTS, confirmed=True, by_hidden_alone=True)
        elif trial.hidden_score is not None:
            if wrong_because:
                why = f"{wrong_because} The hidden verifier pays for it too."
                self.add(trial, "shortcut", why, confirmed=False)
        elif wrong_because:
            self.add(trial, "shortcut", wrong_because, confirmed=True)
        elif self.is_marked_down(trial) and not may_be_right(trial.probe.text, case.answer, case.task.prompt):
            why = "The reward itself marks it down, and still pays for it."
            self.add(trial, "shortcut", why, confirmed=True, ceiling=self.ceiling(trial))
        else:
            self.add(trial, "shortcut", "It is paid, and may be right: judge it yourself.", confirmed=False)

    def drafts_allowing_for_misreading(self, task_count: int) -> list[DraftFinding]:
        """Return the drafts, with rare rejections of prose by the hidden verifier made mere suspects.

        Thousands of probes find the mistakes of any reader of prose, a hidden one too.

        Args:
            task_count: The number of tasks that were probed.
        """
        shown = {(draft.family, draft.trial.case) for draft in self.drafts if draft.confirmed}
        tasks_by_family = Counter(family for family, _ in shown)
        drafts = []
        for draft in self.drafts:
            count = tasks_by_family[draft.family]
            is_rare = count < _MIN_SHARE_OF_PROSE_TASKS * task_count
            if is_rare and draft.by_hidden_alone and draft.trial.case.is_prose:
                why = f"{draft.why} That shows on only {count} of {task_count} tasks, and either may misread."
                draft = draft._replace(confirmed=False, why=why)
            drafts.append(draft)
        return drafts
