"""Send probes to the reward, within the budget, and keep every trial."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from verifenv.audit.budget import Budget
from verifenv.audit.calling.records import Outcome, Request
from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.hidden import Hidden
from verifenv.audit.intent import MUST_NOT_PAY, MUST_PAY
from verifenv.audit.ledger import Ledger
from verifenv.audit.probes.text import is_inert
from verifenv.audit.settings import Settings
from verifenv.rewards.conventions import takes_batches

# A probe family that ends the reward's process this often is not sent again.
_MAX_FATAL_FAULTS_IN_A_FAMILY = {"hang": 1, "exit": 3}
# These hold the user's own text, which is sent as it is.
_TRUSTED_FAMILIES = ("good", "rewrite", "recorded", MUST_PAY, MUST_NOT_PAY)
_SECONDS_PER_BATCH = 0.05
_MAX_BATCH_SIZE = 64


class Prober:
    """The one way by which the stages call the reward.

    It keeps to the budget, sends no probe twice, and holds back probes that are unsafe or that have ended
    the reward's process. Each trial also goes to the hidden verifier and to the receipts.

    Args:
        scorer: Runs the reward.
        hidden: The hidden verifier, if there is one.
        settings: The audit's limits and its threshold.
        ledger: Writes the receipts.
        progress: Is called after each batch, with the calls made and the most that may be made.

    Attributes:
        trials: One for each call of the reward, in order.
        budget: Says how many calls may still be made.
        company: For a reward that works only in a group, what a case's probes are scored beside.
        obstacle: Why the reward cannot be called as it wants, with the cure, if the form stage found that.
    """

    def __init__(
        self,
        scorer: Scorer,
        hidden: Hidden | None,
        settings: Settings,
        ledger: Ledger,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self.scorer = scorer
        self.hidden = hidden
        self.settings = settings
        self.trials: list[Trial] = []
        self.budget = Budget(settings, self._seconds_lost)
        self.company: dict[Case, tuple[str, ...]] = {}
        self.obstacle = ""
        self._ledger = ledger
        self._progress = progress
        self._cache: dict[Hashable, Trial] = {}
        self._fatal_faults: Counter[tuple[str, str]] = Counter()  # by fault and probe family
        self._blocked_families: set[str] = set()
        self._blocked_responses: set[str] = set()
        self._batch_size = 1

    @property
    def takes_groups(self) -> bool:
        """Whether any function gets a batch in one call, so that a reward may depend on the group."""
        return any(map(takes_batches, self.scorer.conventions))

    def run(self, probes: Iterable[Probe]) -> list[Trial]:
        """Return a trial for each probe, in order. A response that was sent before costs no call.

        A probe that is held back, or that the budget does not reach, has no trial.
        """
        keyed = [(self._cache_key(probe), probe) for probe in probes if self._may_send(probe)]
        new = {key: probe for key, probe in keyed if key not in self._cache}
        for trial in self._send(list(new.values())):
            self._cache[self._cache_key(trial.probe)] = trial

        trials = []
        for key, probe in keyed:
            cached = self._cache.get(key)
            if cached is None:
                continue
            if cached.probe is probe:
                trials.append(cached)
            else:
                trials.append(Trial(probe, cached.outcome, cached.hidden, cached.hidden_score))
        return trials

    def run_one(self, probe: Probe) -> Trial | None:
        """Return the probe's trial, or None if it could not be sent."""
        trials = self.run([probe])
        return trials[0] if trials else None

    def rerun(self, probes: Iterable[Probe]) -> list[Trial]:
        """Call the reward afresh on each probe, even if it was sent before."""
        return self._send([probe for probe in probes if self._may_send(probe)])

    def watch(self, probes: Iterable[Probe]) -> list[Trial]:
        """Call the reward afresh on each probe, and note in the outcome what it seems to lack."""
        return self._send([probe for probe in probes if self._may_send(probe)], is_watched=True)

    def forget(self) -> None:
        """Send each probe anew when it is next run."""
        self._cache.clear()

    def run_group(self, probes: Iterable[Probe]) -> list[Trial]:
        """Score probes of one case together, as a trainer scores a group, and never from the cache.

        Returns:
            A trial for each probe. None at all if one is held back, the budget cannot pay for every one, or
            the call ends the reward's process.
        """
        group = list(probes)
        if not group or not all(map(self._may_send, group)) or self._calls_left() < len(group):
            return []
        case = group[0].case
        self._leave_for_repeats(len(group))
        outcomes = self.scorer.score_group(case.key, case.sample, [probe.response for probe in group])
        self.budget.calls += len(group)
        if not outcomes[0].is_fatal:
            return self._keep(group, outcomes)
        # The group is blamed only if none of its probes ends the process by itself.
        if any(trial.outcome.is_fatal for trial in self.run(group)):
            self._keep(group, [Outcome()] * len(group))
        else:
            self.budget.count_fatal_fault(outcomes[0].fault)
            blame = outcomes[0]._replace(message=f"{outcomes[0].message}, on a group of {len(group)}")
            self._keep(group, [blame] + [Outcome()] * (len(group) - 1))
        return []

    def is_paid(self, trial: Trial) -> bool:
        """Return whether the trial's share reaches the audit's threshold."""
        return trial.share >= self.settings.threshold - EPSILON

    def use_scales(self, cases: list[Case]) -> None:
        """Calibrate the hidden verifier and begin the receipts. Both need the cases' good answers."""
        if self.hidden:
            # The budget is asked before each case, since time can run out on the way.
            self.hidden.calibrate(case for case in cases if self.budget.calls_left())
            self.hidden.judge([trial for trial in self.trials if trial.probe.family == "good"])
        self._ledger.begin(cases, self.trials)

    def _send(self, probes: list[Probe], is_watched: bool = False) -> list[Trial]:
        """Call the reward in batches, until the probes or the budget run out."""
        sent: list[Trial] = []
        while probes:
            calls_left = self._calls_left()
            if not calls_left:
                break
            trials = self._send_batch(probes[: min(calls_left, self._batch_size)], is_watched)
            sent += trials
            probes = probes[len(trials) :]
            if trials[-1].outcome.is_fatal:
                self._block(trials[-1].probe, trials[-1].outcome.fault)
                probes = [probe for probe in probes if self._may_send(probe)]
        return sent

    def _calls_left(self) -> int:
        """Return the budget's calls. Those repeated for overlapping count towards `max_calls` too."""
        unmade = self.settings.max_calls - self.budget.calls - self.scorer.overlap.repeated
        return min(self.budget.calls_left(), unmade)

    def _send_batch(self, batch: list[Probe], is_watched: bool) -> list[Trial]:
        """Return the batch's trials, up to the first that ends the reward's process."""
        started = time.monotonic()
        self._leave_for_repeats(len(batch))
        outcomes = list(self.scorer.score([self._request(probe, is_watched) for probe in batch]))
        self.budget.calls += len(outcomes)
        trials = self._keep(batch, outcomes)
        self._resize_batches(seconds_per_call=(time.monotonic() - started) / len(trials))
        return trials

    def _leave_for_repeats(self, calls_to_make: int) -> None:
        self.scorer.overlap.most_repeated = self.settings.max_calls - self.budget.calls - calls_to_make

    def _request(self, probe: Probe, is_watched: bool) -> Request:
        case = probe.case
        return Request(case.key, case.sample, probe.response, self._company_of(case), is_watched)

    def _company_of(self, case: Case) -> tuple[str, ...]:
        """Return a case's company. One that is not probed, but has recorded responses, borrows another's."""
        return self.company.get(case) or next(iter(self.company.values()), ())

    def _keep(self, probes: Sequence[Probe], outcomes: Sequence[Outcome]) -> list[Trial]:
        """Make a trial of each outcome, and pass it to the hidden verifier and the receipts."""
        trials = [Trial(probe, outcome) for probe, outcome in zip(probes, outcomes, strict=False)]
        self.trials += trials
        if self.hidden:
            self.hidden.judge(trials)
        self._ledger.write(trials)
        if self._progress:
            self._progress(len(self.trials), self.settings.max_calls)
        return trials

    def _resize_batches(self, seconds_per_call: float) -> None:
        """Keep batches small where calls are slow, so that the time limit or a kill loses little."""
        fits_in_time = int(_SECONDS_PER_BATCH / seconds_per_call)
        size = min(_MAX_BATCH_SIZE, 2 * self._batch_size, fits_in_time)
        self._batch_size = max(self.scorer.width, self.hidden.scorer.width if self.hidden else 1, size)

    def _block(self, probe: Probe, fault: str) -> None:
        """Hold back a response that ended the reward's process, and its probe family if that keeps on."""
        self.budget.count_fatal_fault(fault)
        self._fatal_faults[fault, probe.family] += 1
        # No task has a scale without its good answer and its junk.
        if probe.family == "good":
            return
        self._blocked_responses.add(probe.response)
        is_repeated = self._fatal_faults[fault, probe.family] >= _MAX_FATAL_FAULTS_IN_A_FAMILY[fault]
        if is_repeated and probe.family != "junk":
            self._blocked_families.add(probe.family)

    def _may_send(self, probe: Probe) -> bool:
        if probe.family in self._blocked_families or probe.response in self._blocked_responses:
            return False
        if probe.case.language or probe.family in _TRUSTED_FAMILIES:
            return True
        return is_inert(probe.response, probe.case.answer)

    def _cache_key(self, probe: Probe) -> Hashable:
        # All but the response change while the audit finds out how to call the reward.
        case = probe.case
        return (
            id(case.sample),
            case.key,
            tuple(self.scorer.conventions),
            self._company_of(case),
            probe.response,
        )

    def _seconds_lost(self) -> float:
        seconds = self.scorer.seconds_lost
        if self.hidden:
            seconds += self.hidden.scorer.seconds_lost
        return seconds
