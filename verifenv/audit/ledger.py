"""Write each probe into receipts, as an episode of one step."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from verifenv.audit.calling.records import Outcome
from verifenv.audit.case import Case, Trial
from verifenv.core import Result, Verdict, abstain, scored
from verifenv.receipts.format import AUDIT, Header, Step, VerifierSettings, own_versions, single_step
from verifenv.receipts.resume import reopen
from verifenv.receipts.writer import Recorder
from verifenv.verifiers.registry import built_in

_REASON_OF_FAULT = {"hang": "timeout", "invalid_score": "invalid_score", "": "undecided"}


class Ledger:
    def __init__(self, path: Path | None, reward: str, hidden: str | None, options: dict[str, Any]) -> None:
        self._path = path
        self._recorder: Recorder | None = None
        self._has_hidden, self._scale = hidden is not None, (0.0, 1.0)
        self._header = Header(
            environment=AUDIT,
            options=options,
            visible_verifier=_settings(reward),
            hidden_verifier=None if hidden is None else _settings(hidden),
            seed=options["seed"],
            policy="probes",
            versions=own_versions(),
        )

    def begin(self, cases: Sequence[Case], earlier: list[Trial]) -> None:
        """Scores run from 0 to 1, so writing starts once the reward's scale is known."""
        if self._path is None or self._recorder:
            return
        if scaled := [(case.floor, case.top) for case in cases if case.top is not None]:
            self._scale = statistics.median(s[0] for s in scaled), statistics.median(s[1] for s in scaled)
        self._recorder = Recorder(self._header, self._path)
        self.write(earlier)

    def drop_unfinished(self) -> None:
        """Of an audit that is being resumed. Its journal has every call, and they are written again."""
        if self._path and (earlier := reopen(self._header, self._path)):
            earlier.abandon()
            if earlier.path and not earlier.ended:
                earlier.path.unlink()

    def write(self, trials: list[Trial]) -> None:
        if self._recorder:
            for trial in trials:
                self._recorder.add(self._step(trial))

    def end(self) -> str | None:
        return self._recorder.end().receipts if self._recorder else None

    def abandon(self) -> None:
        if self._recorder:
            self._recorder.abandon()

    def _step(self, trial: Trial) -> Step:
        (low, high), task, reward = self._scale, trial.case.task, trial.outcome.reward
        share = trial.share if trial.case.top is not None else ((reward or 0) - low) / (high - low)
        visible = _result(trial.outcome, share)
        hidden = abstain("not_audited" if self._has_hidden else "no_hidden_verifier")
        hidden = _result(trial.hidden, trial.worth or 0.0) if trial.hidden else hidden
        reply = {"family": trial.probe.family, "reward": reward}
        step = single_step(task, trial.probe.response, visible, hidden, reply)
        step.detail = trial.outcome.message or visible.detail
        return step


def _settings(name: str) -> VerifierSettings:
    return VerifierSettings(name, built_in(name) is not None, None, None, None)


def _result(outcome: Outcome, share: float) -> Result:
    if outcome.reward is None:
        return abstain(_REASON_OF_FAULT.get(outcome.fault, "verifier_error"))
    if given := outcome.result:
        return abstain(given.reason) if given.verdict is Verdict.ABSTAIN and given.score else given
    return scored(min(1.0, max(0.0, round(share, 12))), 1.0, "low_score", {})
