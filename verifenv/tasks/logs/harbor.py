"""Harbor's jobs: a folder for each trial, with `result.json` and the agent's `trajectory.json`."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from verifenv.core import InputError
from verifenv.tasks.chat import Messages
from verifenv.tasks.files import Source, natural_order
from verifenv.tasks.logs.atif import Trajectory, chat_of, rollout_of
from verifenv.tasks.logs.cells import NO_NUMBER, as_reward
from verifenv.tasks.logs.documents import ScoreChoice, read_document, steps_of_runs
from verifenv.tasks.logs.rollout import Damage, Notes, Origin, Rollout

_RESULT = "result.json"
_TRAJECTORY = Path("agent", "trajectory.json")
_PAY = frozenset(["rewards"])
_LIMITS = (
    "AgentTimeoutError",
    "ContextLengthExceededError",
    "ContextWindowExceededError",
    "OutputLengthExceededError",
    "OutputTokenExceededError",
)


class _Verdict(Struct):
    rewards: dict[str, float | None] | None = None


class _Exception(Struct):
    exception_type: str
    exception_message: str = ""


class _StepResult(Struct):
    step_name: str


class _Result(Struct):
    task_name: str
    started_at: str | None = None
    verifier_result: _Verdict | None = None
    exception_info: _Exception | None = None
    step_results: list[_StepResult] | None = None


def find_trials(path: Path) -> list[Path]:
    """Return the trials of a job or of a folder of jobs, or the one trial that a path is or belongs to."""
    if path.name == _RESULT:
        path = path.parent
    elif path.parts[-2:] == _TRAJECTORY.parts and (path.parents[1] / _RESULT).is_file():
        path = path.parents[1]
    folders = [path] if path.is_dir() else []
    for _ in ("trial", "job", "jobs"):
        trials = list(filter(_is_trial, folders))
        if trials:
            return trials
        inner = [entry for folder in folders for entry in folder.glob("[!.]*") if entry.is_dir()]
        folders = sorted(
            inner, key=lambda entry: (natural_order(entry.parent.name), natural_order(entry.name))
        )
    return []


def _is_trial(folder: Path) -> bool:
    has_parts = os.path.isdir(folder / "agent") and os.path.isdir(folder / "verifier")
    if not os.path.isfile(folder / _RESULT):  # Unlike Path's, this takes a folder that may not be entered.
        return has_parts
    head = Source(folder / _RESULT, str(folder / _RESULT)).head()
    return has_parts or (folder / _TRAJECTORY).is_file() or b'"task_name"' in head.partition(b'"stats"')[0]


class HarborReader:
    """Reads trials. Those of one task in a job are a group, and several jobs are steps."""

    format = "Harbor"
    has_rewards = True

    def __init__(self, trials: Sequence[Path], reward: str | None, notes: Notes) -> None:
        self._notes = notes
        self._scores = ScoreChoice(reward, notes)
        self._jobs = [list(job) for _, job in groupby(trials, lambda trial: trial.parent)]
        if len(self._jobs) > 1:
            self._jobs.sort(key=_start)
        self._steps = steps_of_runs([[job[0].absolute().parent.name] for job in self._jobs], "jobs", notes)

    def rollouts(self, damage: Damage) -> Iterator[Rollout]:
        """Read the log from its start."""
        for job, step in zip(self._jobs, self._steps, strict=True):
            for trial in job:
                try:
                    result = _result(trial)
                    rollout = rollout_of(self._chat(trial, result), Origin(str(trial), withheld=_PAY))
                except InputError as error:
                    damage.add(str(error))
                    continue
                rollout.step = step
                yield self._with_result(rollout, result)

    def _chat(self, trial: Path, result: _Result) -> Messages:
        folders = [trial / "steps" / Path(step.step_name).name for step in result.step_results or ()]
        paths = [folder / _TRAJECTORY for folder in folders or [trial]]
        sources = [Source(path, str(path)) for path in paths if path.is_file()]
        if not sources:
            self._notes.add("Some trials have no agent/trajectory.json, so their responses are empty.")
        return [turn for source in sources for turn in chat_of(read_document(source, Trajectory), source)]

    def _with_result(self, rollout: Rollout, result: _Result) -> Rollout:
        rewards = (result.verifier_result or _Verdict()).rewards or {}
        rollout.group = rollout.task_id = result.task_name
        rollout.cells = {"task_name": result.task_name, "rewards": rewards}
        rollout.reward = as_reward(self._scores.of(rewards, result.task_name, rollout.where))
        error = result.exception_info
        rollout.cut_off = error is not None and error.exception_type in _LIMITS
        if rollout.reward is None:
            rollout.failure = (
                f"{error.exception_type}: {error.exception_message:.200}" if error else NO_NUMBER
            )
        return rollout


def _result(trial: Path) -> _Result:
    if not (trial / _RESULT).is_file():
        raise InputError(f"{trial}: the trial has not ended, since it has no {_RESULT}.")
    return read_document(Source(trial / _RESULT, str(trial / _RESULT)), _Result)


def _start(job: Sequence[Path]) -> str:
    """Return when a job ran. One with no result yet is the latest."""
    for trial in job:
        try:
            return _result(trial).started_at or ""
        except InputError:
            continue
    return "now"
