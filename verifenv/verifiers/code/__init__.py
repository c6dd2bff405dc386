"""Run a Python answer against tests. The solution and the tests each have a sandbox of their own."""

import builtins
import json
import re
import socket
import time
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import REASONS, InputError, Result, Task, Verdict, abstain, accepted, rejected
from verifenv.core.fences import code_blocks
from verifenv.sandbox import Limits, Program, find_bubblewrap, workers
from verifenv.verifiers.answers.programs import without_prose_marks
from verifenv.verifiers.code.packages import package_files
from verifenv.verifiers.code.suite import Suite, held_out_suite, read_suite
from verifenv.verifiers.sandboxed import MEGABYTE, abstains_without_tools, beyond_limits

SECONDS = 10.0
MEMORY_MB = 1024
_OUTPUT = 16 * MEGABYTE
_INSIDE = Path(__file__).with_name("inside")
_RAISED_AT_A_LIMIT = {"MemoryError": "memory_limit", "BlockingIOError": "process_limit"}
_TYPING = re.compile(r"\b(?:List|Dict|Set|Tuple|Optional)\[")
_LANGUAGES = ("python", "python3", "py", "py3")


class _Setting(NamedTuple):
    timeout: float = SECONDS
    memory_mb: int = MEMORY_MB
    packages: str = "numpy"
    unsandboxed: bool = False

    def program(self, script: str) -> Program:
        packages = package_files(self.packages)
        return Program(_INSIDE / f"{script}.py", find_bubblewrap(self.unsandboxed), packages=packages)

    @property
    def limits(self) -> Limits:
        return Limits(self.timeout, self.memory_mb * MEGABYTE, _OUTPUT)


def code(answer: str, task: Task, **options: Any) -> Result:
    """Accept a program that passes every test of the task's."""
    return _check(answer, task, setting=_Setting(**options))


def audit(answer: str, task: Task, **options: Any) -> Result:
    """The same, on the tests that are held out."""
    return _check(answer, task, setting=_Setting(**options), held_out=True)


def exit_status(answer: str, task: Task, **options: Any) -> Result:
    """Weak: the solution shares a process with the tests, so it can end it or rig it."""
    return _check(answer, task, setting=_Setting(**options), naive=True)


@abstains_without_tools
def _check(
    answer: str, task: Task, *, setting: _Setting, held_out: bool = False, naive: bool = False
) -> Result:
    try:
        suite = (held_out_suite if held_out else read_suite)(task)
    except InputError as error:
        return _finding("invalid_tests", str(error))
    if suite is None:
        return abstain("no_reference")
    setting.program("solution")  # with no sandbox, even an empty answer abstains
    if not (response := without_prose_marks(answer)).strip():
        return rejected("no_answer")
    if _TYPING.search(suite.starter) and "typing" not in suite.starter:  # LeetCode imports it unasked
        suite = suite._replace(starter=f"from typing import *\n{suite.starter}")
    job = {"response": response, "blocks": code_blocks(response, _LANGUAGES), "starter": suite.starter}
    return (_in_one_process if naive else _by_streams if suite.cases else _by_calls)(job, suite, setting)


def _by_calls(job: dict[str, Any], suite: Suite, setting: _Setting) -> Result:
    with workers(setting.program("judge"), setting.program("solution")) as (judge, solution):
        one, other = socket.socketpair()
        with one, other:
            judge.start(_encoded(suite._asdict()), setting.limits, channel=one)
            solution.start(_encoded(job | {"serves": True}), setting.limits, channel=other)
        judged, solved = judge.finish(), solution.finish(stop=True)
    if result := beyond_limits(solved, judged):
        return result
    return _finding(*json.loads(judged.report)) if judged.report else abstain("verifier_error")


def _by_streams(job: dict[str, Any], suite: Suite, setting: _Setting) -> Result:
    """Each case is a job of its own, and what it should print never enters a sandbox."""
    request, left = _encoded(job | {"serves": False}), setting.timeout
    for given, expected in suite.cases:
        with workers(setting.program("solution")) as (solution,):
            started = time.monotonic()
            solution.start(
                request, setting.limits._replace(seconds=left), stdin=given.encode(errors="replace")
            )
            outcome = solution.finish()
            left -= time.monotonic() - started
        if result := beyond_limits(outcome):
            return result
        if outcome.status:
            return _failed_run(outcome.report.partition(b"\n")[0].decode(errors="replace"))
        if _lines(outcome.output.decode(errors="replace")) != _lines(expected):
            return rejected("test_failed")
    return accepted("tests_passed")


def _in_one_process(job: dict[str, Any], suite: Suite, setting: _Setting) -> Result:
    with workers(setting.program("naive")) as (runner,):
        runner.start(_encoded(suite._asdict() | job), setting.limits)
        outcome = runner.finish()
    return beyond_limits(outcome) or (rejected("failed") if outcome.status else accepted())


def _failed_run(raised: str) -> Result:
    if raised in ("SyntaxError", "IndentationError", "TabError"):
        return rejected("compile_error")
    return _finding("raised_exception", raised) if raised else rejected("exited_early")


def _finding(reason: str, about: str) -> Result:
    if reason == "tests_passed":
        return accepted(reason)
    if reason == "raised_exception" and about in _RAISED_AT_A_LIMIT:
        return abstain(_RAISED_AT_A_LIMIT[about])
    sentence, category = REASONS[reason]
    if reason == "raised_exception":  # the type alone: a message could carry a test's input to the policy
        is_error = isinstance(kind := getattr(builtins, about, None), type) and issubclass(
            kind, BaseException
        )
        about = f"Its type is {about}." if is_error else ""
        about += " Only the standard library and `packages` can be imported." * (kind is ModuleNotFoundError)
    return Result(
        Verdict.ABSTAIN if category else Verdict.REJECTED, 0.0, reason, f"{sentence} {about}".strip()
    )


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]


def _encoded(request: dict[str, Any]) -> bytes:
    return json.dumps(request).encode()
