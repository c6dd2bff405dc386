"""Send probes to the reward, within the budget, and keep every trial."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from verifenv.audit.calling.worker import Worker
from verifenv.audit.case import CLOSE, Case, Probe, Trial
from verifenv.audit.hidden import Hidden
from verifenv.audit.ledger import Ledger
from verifenv.audit.probes.text import is_inert
from verifenv.audit.settings import Settings

_MOST_FATAL = {"hang": 5, "exit": 40}  # each costs a wait or a new process
_FATAL_IN_A_FAMILY = {"hang": 1, "exit": 3}
_BATCH_SECONDS, _LARGEST_BATCH = 0.05, 64


class Prober:
    def __init__(
        self,
        worker: Worker,
        hidden: Hidden | None,
        settings: Settings,
        ledger: Ledger,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self.worker, self.hidden, self.settings = worker, hidden, settings
        self.trials: list[Trial] = []  # one for each call
        self.stopped_by: set[str] = set()  # "max_seconds" or a fault
        self._ledger, self._progress = ledger, progress
        self._known: dict[tuple[Any, ...], Trial] = {}
        self._fatal: Counter[tuple[str, str]] = Counter()  # by fault, and by family or ""
        self._shunned: set[str] = set()  # families and responses that end the process
        self._share, self._batch = 1.0, 1
        self._started = time.monotonic() - self._seconds_lost()
        self._spent = 0, 0.0  # the calls and the seconds that shares leave out

    def allow(self, share: float) -> None:
        """Until further notice, stop once this share of the calls or of the time is used."""
        self._share = share

    def start_afresh(self) -> None:
        """From now on, shares are of what is left."""
        self._spent = len(self.trials), self._seconds()

    @property
    def used(self) -> float:
        return (len(self.trials) - self._spent[0]) / max(1, self.settings.max_calls - self._spent[0])

    @property
    def room(self) -> int:
        """The calls that may still be made."""
        limits = self.settings.max_calls, self.settings.max_seconds
        calls, seconds = (s + self._share * (limit - s) for s, limit in zip(self._spent, limits, strict=True))
        causes = {fault for fault, most in _MOST_FATAL.items() if self._fatal[fault, ""] >= most}
        causes |= {"max_seconds"} if self._seconds() > seconds else set()
        self.stopped_by |= causes
        return 0 if causes else max(0, int(calls) - len(self.trials))

    def one(self, probe: Probe) -> Trial | None:
        return next(iter(self.run([probe])), None)

    def run(self, probes: Iterable[Probe], *, again: bool = False) -> list[Trial]:
        """The trials of those that there is room for, in order. Unless `again`, none is sent twice."""
        wanted = list(filter(self._is_allowed, probes))
        if again:
            return list(self._send(wanted))
        new = {self._key(probe): probe for probe in wanted if self._key(probe) not in self._known}
        self._known.update((self._key(trial.probe), trial) for trial in self._send(list(new.values())))
        found = ((probe, self._known.get(self._key(probe))) for probe in wanted)
        return [
            trial if trial.probe is probe else Trial(probe, trial.outcome, trial.hidden, trial.worth)
            for probe, trial in found
            if trial
        ]

    def pays(self, trial: Trial) -> bool:
        return trial.share >= self.settings.threshold - CLOSE

    def begin_auditing(self, cases: list[Case]) -> None:
        """Once the good answers are known, the hidden verifier can be tried out and the receipts written."""
        if self.hidden:
            self.hidden.calibrate(case for case in cases if self.room)
            self.hidden.judge([trial for trial in self.trials if trial.probe.family == "good"])
        self._ledger.begin(cases, self.trials)

    def _send(self, probes: list[Probe]) -> Iterator[Trial]:
        while probes:
            if not (room := self.room):
                return
            batch, started = probes[: min(room, self._batch)], time.monotonic()
            outcomes = self.worker.score(
                [(probe.case.key, probe.case.sample, probe.response) for probe in batch]
            )
            trials = list(itertools.starmap(Trial, zip(batch, list(outcomes), strict=False)))
            self.trials += trials
            if self.hidden:
                self.hidden.judge(trials)
            self._ledger.write(trials)
            # Small where calls are slow, so that the time limit and a kill lose little.
            each = (time.monotonic() - started) / len(trials)
            self._batch = max(
                self.worker.width, min(_LARGEST_BATCH, 2 * self._batch, int(_BATCH_SECONDS / each))
            )
            probes = probes[len(trials) :]
            if trials[-1].outcome.is_fatal:
                self._shun(trials[-1].probe, trials[-1].outcome.fault)
                probes = list(filter(self._is_allowed, probes))
            if self._progress:
                self._progress(len(self.trials), self.settings.max_calls)
            yield from trials

    def _shun(self, probe: Probe, fault: str) -> None:
        self._fatal.update([(fault, ""), (fault, probe.family)])
        if probe.family != "good":
            self._shunned.add(f"={probe.response}")
            if self._fatal[fault, probe.family] >= _FATAL_IN_A_FAMILY[fault] and probe.family != "junk":
                self._shunned.add(probe.family)

    def _is_allowed(self, probe: Probe) -> bool:
        if probe.family in self._shunned or f"={probe.response}" in self._shunned:
            return False
        is_known = probe.case.language or probe.family in ("good", "rewrite", "recorded")
        return bool(is_known) or is_inert(probe.response, probe.case.answer)

    def _key(self, probe: Probe) -> tuple[Any, ...]:
        return probe.case.key, id(probe.case.sample), tuple(self.worker.conventions), probe.response

    def _seconds(self) -> float:
        return time.monotonic() - self._started - self._seconds_lost()

    def _seconds_lost(self) -> float:
        return self.worker.seconds_lost + (self.hidden.worker.seconds_lost if self.hidden else 0)
