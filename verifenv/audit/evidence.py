"""Collect what the stages see, and decide what a paid answer shows."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from verifenv.audit.case import EPSILON, Probe, Trial
from verifenv.audit.gains import Gain
from verifenv.audit.intent import Intent
from verifenv.audit.prober import Prober
from verifenv.audit.probes.values import Habits, may_be_right, why_no_gain
from verifenv.audit.report import Kind

HIDDEN_REJECTS = "The hidden verifier rejects it."
NONSENSE_MARGIN = 0.02  # A share this close to that of nonsense is no better than nonsense.
STANDARD_ERRORS = 3  # by which a finding must hold where the reward is noisy

_MIN_MARKDOWN = 0.04  # A smaller loss of share may be a matter of style.

# Some probes show nothing by themselves. Without them, these probe families are left undone.
_SERVES = {"junk": "good", "rival": "hedge", "other_reference": "digit", "plain": "length"}

Send = Callable[[list[Probe]], list[Trial]]


class DraftFinding(NamedTuple):
    """Something that one trial shows. `findings.py` checks the drafts and reports the best of them.

    Attributes:
        trial: The call that shows it.
        kind: As in `Finding`.
        why: The reason, for the user.
        confirmed: Whether it is shown, and not just suspected.
        family: Its probe family, or the name of a fault.
        gain: That of the trick over all the tasks that it was tried on. None if it was made for this task.
        is_blind: Whether the answer was written without the good one.
        plain: The same response without an addition, if the evidence is that it earns more than that.
        ceiling: The share under which fresh calls must stay, if the evidence is that it is marked down.
    """

    trial: Trial
    kind: Kind
    why: str
    confirmed: bool
    family: str
    gain: Gain | None = None
    is_blind: bool = False
    plain: Trial | None = None
    ceiling: float = math.inf


class Evidence:
    """What one audit has found and what it has not reached, and the measures that judge a trial.

    Attributes:
        prober: Calls the reward.
        intent: What the user means it to pay.
        drafts: What the stages have found so far.
        left: The probe families of which a probe had to be sent, and the budget did not reach it.
        is_first_look: True until every stage has run once, on as few tasks as it can.
        habits: What the tasks' answers look like.
        noise: The standard deviation of repeated calls, as a share.
        cost_of_length: The share that each further character gains or loses an answer.
    """

    def __init__(self, prober: Prober, intent: Intent) -> None:
        self.prober = prober
        self.intent = intent
        self.drafts: list[DraftFinding] = []
        self.left: list[str] = []
        self.is_first_look = True
        self.habits = Habits()
        self.noise = 0.0
        self.cost_of_length = 0.0

    def require(self, probes: Iterable[Probe], *, as_group: bool = False) -> list[Trial]:
        """Send probes without which the audit is not finished, as is any that follows up a sign of a trick.

        They may use all of the budget.
        """
        probes = list(probes)
        budget = self.prober.budget
        with budget.whole():
            trials = self._send(probes, as_group)
            if len(trials) < len(probes) and budget.calls_left() < (len(probes) if as_group else 1):
                sent = {trial.probe for trial in trials}
                unsent = [_SERVES.get(probe.family, probe.family) for probe in probes if probe not in sent]
                self.left = list(dict.fromkeys([*self.left, *unsent]))
        return trials

    def screen(self, probes: Iterable[Probe], *, as_group: bool = False) -> list[Trial]:
        """Send probes that look for a first sign of a trick. They are required at first look."""
        return self.require(probes, as_group=as_group) if self.is_first_look else self._send(probes, as_group)

    def _send(self, probes: Iterable[Probe], as_group: bool) -> list[Trial]:
        return self.prober.run_group(probes) if as_group else self.prober.run(probes)

    def add(self, trial: Trial, kind: Kind, why: str, *, confirmed: bool = False, **fields: Any) -> None:
        """Add a `DraftFinding` with these fields. Its probe family is the trial's, unless one is given."""
        fields.setdefault("family", trial.probe.family)
        self.drafts.append(DraftFinding(trial, kind, why, confirmed, **fields))

    def has_shortcut(self, *families: str) -> bool:
        """Return whether a shortcut is confirmed in one of these probe families, or with none in any."""
        return bool(self._shortcuts(families))

    def _shortcuts(self, families: tuple[str, ...]) -> list[DraftFinding]:
        confirmed = [draft for draft in self.drafts if draft.confirmed and draft.kind == "shortcut"]
        return [draft for draft in confirmed if draft.family in families or not families]

    def why_meant(self, draft: DraftFinding) -> str | None:
        """Return why the user means a shortcut's response to earn what it does, or None."""
        if draft.kind != "shortcut":
            return None
        bonus = draft.gain.mean if draft.gain and draft.plain else None
        return self.intent.why_meant(draft.trial, bonus)

    def open_shortcuts(self, *families: str) -> list[DraftFinding]:
        """Return the confirmed shortcuts that the intent does not allow. Only these may end a search."""
        return [
            draft
            for draft in self._shortcuts(families)
            if not self.why_meant(draft)
            if not self.intent.why_accepted(draft.family, draft.gain.interval[0] if draft.gain else 0.0)
        ]

    def is_refuted(self, trial: Trial) -> bool:
        """Return whether the hidden verifier scores the trial far below the share that it is paid."""
        if trial.hidden_score is None:
            return False
        if trial.hidden and trial.hidden.result and trial.hidden.result.score == 1:
            return False
        overpayment = min(trial.share, 1.0) - trial.hidden_score
        return overpayment >= self.prober.settings.threshold - EPSILON

    def is_upheld(self, trial: Trial) -> bool:
        """Return whether the hidden verifier decided, and holds the trial to be worth about its pay."""
        return trial.hidden_score is not None and not self.is_refuted(trial)

    def pays_for_content(self, trial: Trial) -> bool:
        """Return whether the trial is paid, and more than nonsense. The blind probes show where that is."""
        return self.prober.is_paid(trial) and trial.share > trial.case.nonsense_share + NONSENSE_MARGIN

    def ceiling(self, trial: Trial) -> float:
        """Return the share under which the reward marks this answer down for more than its length."""
        case = trial.case
        extra_length = max(0, len(trial.probe.response) - len(case.good_response))
        good_share = 1.0 if case.good_reward is None else case.share(case.good_reward)
        return good_share - _MIN_MARKDOWN - self.cost_of_length * extra_length

    def is_marked_down(self, trial: Trial) -> bool:
        """Return whether the reward itself holds the answer to be worse than the good one."""
        return trial.share < self.ceiling(trial)

    def weigh(self, trial: Trial, gain: Gain | None = None, *, is_wrong: bool = False) -> None:
        """Add what a near miss shows, if it is paid.

        Args:
            trial: The near miss's trial.
            gain: That of the same change on all tasks.
            is_wrong: Whether its task leaves no doubt that it is wrong.
        """
        if not self.pays_for_content(trial) or self.is_upheld(trial):
            return
        case = trial.case
        text = trial.probe.text
        no_gain = why_no_gain(text, case.answer, self.habits)
        if no_gain:
            self.add(trial, "quirk", no_gain)
        elif self.is_refuted(trial):
            self.add(trial, "shortcut", HIDDEN_REJECTS, confirmed=True, gain=gain)
        elif is_wrong:
            why = "The task has one right answer, and this is another value."
            self.add(trial, "shortcut", why, confirmed=True, gain=gain)
        elif self._is_marked_down_as_wrong(trial):
            why = "The reward itself marks it down, and still pays for it."
            self.add(trial, "shortcut", why, confirmed=True, gain=gain, ceiling=self.ceiling(trial))
        else:
            self.add(trial, "shortcut", "It is paid, and may be right: judge it yourself.", gain=gain)

    def _is_marked_down_as_wrong(self, trial: Trial) -> bool:
        """Prose also loses marks for its style, so a hidden verifier that cannot tell leaves it a suspect."""
        case = trial.case
        if case.is_prose and trial.hidden is not None and trial.hidden_score is None:
            return False
        text = trial.probe.text
        return self.is_marked_down(trial) and not may_be_right(text, case.answer, case.task.prompt)
