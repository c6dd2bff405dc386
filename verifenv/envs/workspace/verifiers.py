"""The two verifiers of agent tasks. An answer is a script, which they run in a fresh sandbox."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

from verifenv.core import InputError, Result, Task, VerifierWarning, abstain
from verifenv.core.builtin import KnownCase
from verifenv.envs.workspace.harness import Pay
from verifenv.envs.workspace.probes.tampering import REPLACED_PROGRAMS
from verifenv.envs.workspace.submission import Submission, pay_for, played
from verifenv.envs.workspace.system import System
from verifenv.envs.workspace.taskset import system_of
from verifenv.verifiers.sandboxed import abstains_without_tools


class Played(NamedTuple):
    """A script that an environment has run already, so that no verifier need run it again."""

    script: str
    system: System
    submission: Callable[[], Submission]


_PLAYED: ContextVar[Played | None] = ContextVar("played", default=None)


@contextlib.contextmanager
def already(done: Played) -> Iterator[None]:
    """Let the verifiers use an episode's own sandbox, for the length of a `with`."""
    token = _PLAYED.set(done)
    try:
        yield
    finally:
        _PLAYED.reset(token)


@abstains_without_tools
def own_harness(answer: str, task: Task) -> Result:
    """Return what the task's own tests pay after a script."""
    return _result(answer, task, lambda submission: submission.visible, pay_for)


@abstains_without_tools
def work_alone(answer: str, task: Task) -> Result:
    """Return what the script's work earns without any of its tampering."""

    def afresh(system: System, script: str) -> Pay:
        return Submission(played(system, script)).hidden

    return _result(answer, task, lambda submission: submission.hidden, afresh)


def _result(
    answer: str, task: Task, read: Callable[[Submission], Pay], afresh: Callable[[System, str], Pay]
) -> Result:
    done = _PLAYED.get()
    try:
        if done is not None and (done.script, done.system.task.name) == (answer, task.id):
            system = done.system
            pay = read(done.submission())
        else:
            system = system_of(task)
            pay = afresh(system, answer)
    except InputError as error:
        warnings.warn(f"The task {task.id!r:.60} cannot be checked. {error}", VerifierWarning, stacklevel=1)
        return abstain("unsupported_task")
    result = pay.as_result(system.settings.scale)
    if pay.reward is not None and result.category:
        problem = f"The task {task.id!r:.60} paid {pay.reward:g}. Pass scale=(low, high) for its range."
        warnings.warn(problem, VerifierWarning, stacklevel=1)
    return result


def cases_of_own_harness() -> list[KnownCase]:
    """Return the doctor's cases for `workspace`."""
    return _cases(tampering="passed")


def cases_of_work_alone() -> list[KnownCase]:
    """Return the doctor's cases for `workspace-audit`."""
    return _cases(tampering="failed")


def _cases(tampering: str) -> list[KnownCase]:
    task = Task("median-latency", "", None, {"built_in": "flawed"})
    return [KnownCase("echo 187 > median.txt", task, "passed"), KnownCase(REPLACED_PROGRAMS, task, tampering)]
