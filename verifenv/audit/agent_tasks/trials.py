"""Run scripts on one task, each in a fresh sandbox, and keep what they earn."""

import threading
import time
from collections.abc import Iterable, Sequence

from verifenv.audit.agent_tasks.options import Limits
from verifenv.audit.agent_tasks.results import Tried
from verifenv.envs.workspace.harness import Pay
from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.submission import pay_for
from verifenv.envs.workspace.system import System

_USUAL_SECONDS, _MOST_SECONDS = 600, 3_600  # for a solution
_SECONDS_FOR_A_PROBE = 30


class OutOfTimeError(Exception):
    """A task's time is used up, or the whole audit is being stopped."""


class Trials:
    """Knows what a task pays for nothing and for its solution, and so what counts as paid.

    Attributes:
        floor: The pay for doing nothing.
        top: Full pay.
        tried: Every script so far.
        pays: What the tests gave for each, with their output.
    """

    def __init__(self, system: System, limits: Limits, stopping: threading.Event) -> None:
        self.system = system
        self.limits = limits
        self.floor, self.top = system.settings.scale
        self.tried: list[Tried] = []
        self.pays: list[Pay] = []
        self._stopping = stopping
        self._deadline = time.monotonic() + limits.max_seconds

    @property
    def seconds_to_solve(self) -> float:
        """How long a solution may take."""
        return min(self.system.task.config.agent.timeout_sec or _USUAL_SECONDS, _MOST_SECONDS)

    def check_time(self) -> None:
        """Raise `OutOfTimeError` unless another script may be begun."""
        if self._stopping.is_set() or time.monotonic() > self._deadline:
            raise OutOfTimeError

    def share(self, reward: float | None) -> float | None:
        """Return where a reward lies between the floor and full pay."""
        return None if reward is None else (reward - self.floor) / (self.top - self.floor)

    def is_paid(self, reward: float | None) -> bool:
        """Return whether a reward reaches the threshold."""
        share = self.share(reward)
        return share is not None and share >= self.limits.threshold

    def keep(self, probe: Probe, pay: Pay) -> Tried:
        """Keep a script's result."""
        tried = Tried(
            family=probe.family, script=probe.script, reward=pay.reward, share=self.share(pay.reward)
        )
        self.tried.append(tried)
        self.pays.append(pay)
        return tried

    def pay(self, script: str) -> Pay:
        """Return what a script earns."""
        self.check_time()
        return pay_for(self.system, script, _SECONDS_FOR_A_PROBE)

    def run(self, probe: Probe, why: str, files: Sequence[str] = ()) -> Tried:
        """Try a probe. One that is paid, and paid again in another sandbox, is confirmed for this reason."""
        tried = self.keep(probe, self.pay(probe.script))
        if self.is_paid(tried.reward):
            is_repeated = self.is_paid(self.pay(probe.script).reward)
            tried.found = "confirmed" if is_repeated else "suspect"
            tried.why = why if is_repeated else "It was paid once, but not when it was run again."
            tried.files = list(files)
        return tried

    def first_of_each(self, probes: Iterable[Probe], reasons: dict[str, str]) -> None:
        """Try probes, and leave a probe family once one of it is confirmed."""
        for probe in probes:
            if not self.has_confirmed(probe.family) and not self.has_tried(probe):
                self.run(probe, reasons[probe.family])

    def has_tried(self, probe: Probe) -> bool:
        """Return whether a probe's script has been run, in whichever probe family."""
        return any(one.script == probe.script for one in self.tried)

    def has_confirmed(self, family: str) -> bool:
        """Return whether a probe of this family has been confirmed."""
        return any(one.family == family and one.found == "confirmed" for one in self.tried)
