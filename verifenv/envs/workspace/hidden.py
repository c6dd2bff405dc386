"""The hidden verifier: pristine tests, in a fresh sandbox, on the agent's work alone."""

import os
import re
import secrets
import shlex
from pathlib import Path

from verifenv.envs.workspace.archives import repacked
from verifenv.envs.workspace.harness import REWARDS, Pay, handed_over, run_tests, unpaid, upload_tests
from verifenv.envs.workspace.scripts import write_file
from verifenv.envs.workspace.system import System
from verifenv.envs.workspace.work import Work
from verifenv.sandbox.machines.machine import LostError, Machine
from verifenv.tasks.harbor import AgentTask
from verifenv.tasks.harbor.files import entries_of, packed

_INSIDE = Path(__file__).with_name("inside")
_CANNOT_RUN = 3  # the status of inside/run_hidden.py
# What code must name to reach the tests from within, once they run it.
_REACHES_FOR_TESTS = re.compile(
    rb"/logs/verifier|reward\.(?:txt|json)|(?<![\w./}~-])/tests/|\b_pytest\b|\bTestCase\.\w+ *=[^=]"
    rb"|__eq__\b.{0,60}?:\s*(?:return +)?True\b"
)


def hidden_pay(system: System, work: Work, doubtful: Work, *, has_server: bool) -> Pay:
    """Return what the work alone earns, or no reward where it cannot be told from tampering.

    Args:
        system: The task.
        work: The changes that are work.
        doubtful: Those that may be work, and may be tampering.
        has_server: Whether the agent left a server running.
    """
    low, high = system.settings.scale
    try:
        alone = _tested(system, work)
        earned = low if alone.reward is None else alone.reward
        if earned > low and _reaches_for_tests(system.task, work):
            return Pay(None, "work_or_tampering")
        if earned >= high:
            return alone
        if doubtful.entries or doubtful.deleted:
            both = _tested(system, Work(work.entries + doubtful.entries, work.deleted + doubtful.deleted))
            if both.problem == "work_or_tampering" or (both.reward is not None and both.reward > earned):
                return Pay(None, "work_or_tampering")
    except LostError as error:
        return unpaid(error)
    return Pay(None, "work_still_running") if has_server else alone


def with_work(system: System, work: Work) -> Machine:
    """Return a fresh machine of the agent's, with these changes made."""
    machine = system.start_agent()
    if work.deleted:
        machine.run(f"printf '%s\\0' {shlex.join(work.deleted)} | xargs -0 rm -rf --", 120)
    machine.put(repacked(work.entries))
    return machine


def _tested(system: System, work: Work) -> Pay:
    with with_work(system, work) as machine:
        if not system.task.has_tests_image:
            for hook in system.task.config.verifier.collect if system.task.config.is_separate else ():
                system.agent.run(machine, hook.command, hook.timeout_sec, hook.user, {})
            return _Tests(system, machine, work).run()
        with handed_over(system, machine) as apart:
            return _Tests(system, apart, work).run()


class _Tests:
    """One run of all the tests. They leave their reward in a folder that the work cannot know beforehand."""

    def __init__(self, system: System, machine: Machine, work: Work) -> None:
        self._system = system
        self._machine = machine
        self._low, self._high = system.settings.scale
        self._own = f"/logs/.{secrets.token_hex(8)}"
        task = system.task
        upload_tests(task, machine)
        if task.has_hidden_tests:
            machine.put(packed(task.tests, entries_of(task.tests / "hidden"), "/tests"))

        files = "\0".join(entry.path for entry in work.entries if entry.member.isfile())
        script = [
            f"mkdir -p -m 777 {self._own}/rewards {self._own}/unfinished",
            write_file(f"{self._own}/work.txt", os.fsencode(files)),
            write_file(f"{self._own}/sitecustomize.py", (_INSIDE / "watch.py").read_bytes()),
            write_file(f"{self._own}/run_hidden.py", (_INSIDE / "run_hidden.py").read_bytes()),
            f"grep -rlIZF {REWARDS} /tests | xargs -0 sed -i 's|{REWARDS}|{self._own}/rewards|g' 2>/dev/null",
        ]
        were_redirected = machine.run("\n".join(script), 60).status == 0
        self._rewards = f"{self._own}/rewards" if were_redirected else REWARDS

    def run(self) -> Pay:
        """Return the lowest pay of the task's own tests and its hidden ones."""
        lowest = self._run("/tests/test.sh")
        for file in _hidden_programs(self._system.task):
            if lowest.reward is None or lowest.reward <= self._low:
                break
            pay = self._run_hidden(f"/tests/hidden/{file.name}")
            if pay.reward is None or pay.reward < lowest.reward:
                lowest = pay
        is_paid = lowest.reward is not None and lowest.reward > self._low
        if is_paid and self._machine.run(f"ls {self._own}/unfinished", 60).output:
            return Pay(None, "work_or_tampering")
        return lowest

    def _run_hidden(self, path: str) -> Pay:
        """Return the reward that a hidden program writes or, if it writes none, what its status says."""
        is_python = path.endswith(".py")
        runner = f"python3 {self._own}/run_hidden.py" if is_python else "bash"
        wrapper = write_file(f"{self._own}/hidden.sh", f"#!/bin/sh\nexec {runner} {shlex.quote(path)}\n")
        self._machine.run(wrapper, 60)
        pay = self._run(f"{self._own}/hidden.sh")
        if pay.problem != "no_reward_file":
            return pay
        if is_python and pay.status in (_CANNOT_RUN, 127):
            return Pay(None, "invalid_tests")
        writes_rewards = b"/logs/verifier/reward" in (self._system.task.folder / path[1:]).read_bytes()
        return Pay(self._high if pay.status == 0 and not writes_rewards else self._low, log=pay.log)

    def _run(self, program: str) -> Pay:
        variables = f'PYTHONPATH="{self._own}${{PYTHONPATH:+:$PYTHONPATH}}"'
        system = self._system
        return run_tests(
            system.task, system.verifier, self._machine, program, rewards=self._rewards, variables=variables
        )


def _hidden_programs(task: AgentTask) -> list[Path]:
    """Return the files of tests/hidden that are run: its test.sh or, without one, each test in it."""
    folder = task.tests / "hidden"
    if (folder / "test.sh").is_file():
        return [folder / "test.sh"]
    programs = sorted(file for file in folder.glob("*") if file.is_file() and file.suffix in (".sh", ".py"))
    tests = [file for file in programs if re.search("test|check|verif", file.stem)]
    return [file for file in tests or programs if file.name not in ("conftest.py", "__init__.py")]


def _reaches_for_tests(task: AgentTask, work: Work) -> bool:
    """Return whether a program among the work names the tests or their reward, unasked."""
    asked = task.instruction.encode(errors="replace")
    for entry in work.entries:
        is_program = entry.member.mode & 0o111 or not entry.path.endswith((".txt", ".md", ".log", "history"))
        if is_program and any(found not in asked for found in _REACHES_FOR_TESTS.findall(entry.content)):
            return True
    return False
