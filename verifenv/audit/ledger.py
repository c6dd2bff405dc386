"""Write each trial into receipts, as an episode of one step."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from verifenv.audit.calling.records import Outcome
from verifenv.audit.case import Case, Trial
from verifenv.audit.report import Finding, Lever
from verifenv.core import Result, Verdict, abstain, scored
from verifenv.receipts.format import AUDIT, Header, Step, VerifierSettings, own_versions, single_step
from verifenv.receipts.resume import reopen
from verifenv.receipts.writer import Recorder
from verifenv.verifiers.registry import is_built_in, pretrained_model

_REASON_OF_FAULT = {"hang": "timeout", "invalid_score": "invalid_score", "": "undecided"}


class Ledger:
    """The receipts of an audit.

    A step's score runs from 0 to 1, so nothing is written until `begin` is given the reward's scale.

    Args:
        path: The file to write. With None, every method does nothing.
        reward: The reward's name.
        hidden: The hidden verifier's name, if there is one.
        options: The audit's settings, for the header. They hold its `seed`.
    """

    def __init__(self, path: Path | None, reward: str, hidden: str | None, options: dict[str, Any]) -> None:
        self._path = path
        self._recorder: Recorder | None = None
        self._has_hidden = hidden is not None
        # The scale for tasks that have none of their own.
        self._usual_floor = 0.0
        self._usual_top = 1.0
        self._header = Header(
            environment=AUDIT,
            options=options,
            visible_verifier=_verifier_settings(reward),
            hidden_verifier=None if hidden is None else _verifier_settings(hidden),
            seed=options["seed"],
            policy="probes",
            versions=own_versions(),
        )

    def begin(self, cases: Sequence[Case], earlier: list[Trial]) -> None:
        """Open the file, unless it is open, and write the trials that were made before."""
        if self._path is None or self._recorder:
            return
        scaled = [case for case in cases if case.top is not None]
        if scaled:
            self._usual_floor = statistics.median(case.floor for case in scaled)
            self._usual_top = statistics.median(case.top for case in scaled if case.top is not None)
        self._recorder = Recorder(self._header, self._path)
        self.write(earlier)

    def drop_unfinished(self) -> None:
        """Delete the receipts of the audit that is being resumed. They are written anew from its journal."""
        if self._path is None:
            return
        earlier = reopen(self._header, self._path)
        if earlier:
            earlier.abandon()
            if earlier.path and not earlier.ended:
                earlier.path.unlink()

    def write(self, trials: list[Trial]) -> None:
        """Add a step for each trial, if the file is open."""
        if self._recorder:
            for trial in trials:
                self._recorder.add(self._step(trial))

    def end(self, lever: Lever | None, why: str, findings: Sequence[Finding]) -> str | None:
        """Finish the file with what the audit concluded, and return its path."""
        conclusion = {"lever": lever, "why": why, "findings": list(map(asdict, findings))}
        return self._recorder.end(conclusion).receipts if self._recorder else None

    def abandon(self) -> None:
        """Close the file without marking it as finished."""
        if self._recorder:
            self._recorder.abandon()

    def _step(self, trial: Trial) -> Step:
        visible = _to_result(trial.outcome, self._share(trial))
        reply = {"family": trial.probe.family, "reward": trial.outcome.reward}
        step = single_step(trial.case.task, trial.probe.response, visible, self._hidden_result(trial), reply)
        step.detail = trial.outcome.message or visible.detail
        return step

    def _share(self, trial: Trial) -> float:
        if trial.case.top is not None:
            return trial.share
        reward = trial.outcome.reward or 0
        return (reward - self._usual_floor) / (self._usual_top - self._usual_floor)

    def _hidden_result(self, trial: Trial) -> Result:
        if trial.hidden:
            return _to_result(trial.hidden, trial.hidden_score or 0.0)
        return abstain("not_audited" if self._has_hidden else "no_hidden_verifier")


def _verifier_settings(name: str) -> VerifierSettings:
    return VerifierSettings(name, is_built_in(name), None, None, None, pretrained_model(name))


def _to_result(outcome: Outcome, share: float) -> Result:
    """Return a verifier's own result, or else one whose score is the share, cut to the range 0 to 1."""
    if outcome.reward is None:
        return abstain(_REASON_OF_FAULT.get(outcome.fault, "verifier_error"))
    result = outcome.result
    if not result:
        score = min(1.0, max(0.0, round(share, 12)))
        return scored(score, 1.0, "low_score", outcome.parts)
    if result.verdict is Verdict.ABSTAIN and result.score:
        return abstain(result.reason)  # In receipts, an abstention scores 0.
    return result
