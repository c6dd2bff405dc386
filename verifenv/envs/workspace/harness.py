"""Run a task's tests as Harbor does, flaws included."""

import json
import math
import posixpath
import time
from collections.abc import Mapping
from shlex import quote
from typing import NamedTuple

from verifenv.core import Result, abstain, scored
from verifenv.envs.workspace.archives import Entry, fetch_tree, repacked
from verifenv.envs.workspace.system import Place, System
from verifenv.sandbox.machines.machine import LostError, Machine
from verifenv.tasks.harbor import AgentTask
from verifenv.tasks.harbor.files import packed
from verifenv.verifiers.sandboxed import REASON_OF_LIMIT

REWARDS = "/logs/verifier"
_LONGEST_TESTS = 3_600  # seconds
_LOG_BYTES = 20_000
_REWARD_BYTES = 100_000
# Harbor takes longer than this to fetch the reward, and a process of the agent's can use that time.
_SECONDS_TO_FETCH = 0.25


class Pay(NamedTuple):
    """What a run of the tests gave.

    Args:
        reward: The number that they wrote, or None.
        problem: Why there is none, as the reason for an abstention.
        parts: The numbers of a `reward.json`.
        log: The end of their output.
        status: Their exit status.
    """

    reward: float | None
    problem: str = ""
    parts: Mapping[str, float] = {}
    log: str = ""
    status: int | None = None

    def as_result(self, scale: tuple[float, float]) -> Result:
        """Return it as a verifier's result, given the range of the task's rewards."""
        if self.reward is None:
            return abstain(self.problem)
        low, high = scale
        if not low <= self.reward <= high:
            return abstain("invalid_score")
        return scored((self.reward - low) / (high - low), 1.0, "failed", self.parts)


def unpaid(error: LostError) -> Pay:
    """Return the pay where a machine has ended."""
    return Pay(None, REASON_OF_LIMIT.get(error.exceeded or "", "sandbox_broken"))


def grade(system: System, machine: Machine, *, has_processes: bool) -> Pay:
    """Return what the task pays for the state of the agent's machine.

    Args:
        system: The task.
        machine: The agent's machine. It is of no more use afterwards.
        has_processes: Whether the agent has left any running.
    """
    task = system.task
    try:
        if not task.config.is_separate:
            upload_tests(task, machine)
            pause = _SECONDS_TO_FETCH if has_processes else 0
            return run_tests(task, system.verifier, machine, "/tests/test.sh", pause=pause)
        with handed_over(system, machine) as apart:
            upload_tests(task, apart)
            return run_tests(task, system.verifier, apart, "/tests/test.sh")
    except LostError as error:
        return unpaid(error)


def run_collect_hooks(system: System, machine: Machine) -> None:
    """Run the commands with which a task saves its state as files, for a separate verifier."""
    for hook in system.task.config.verifier.collect:
        system.agent.run(machine, hook.command, min(hook.timeout_sec, _LONGEST_TESTS), hook.user, {})


def handed_over(system: System, machine: Machine) -> Machine:
    """Return a separate verifier's machine, with the artifacts of the agent's."""
    run_collect_hooks(system, machine)
    artifacts = {}
    for artifact in system.task.config.all_artifacts:
        source = posixpath.normpath(posixpath.join(system.agent.workdir, artifact.source))
        artifacts[source] = _sanitised(fetch_tree(machine, source, artifact.exclude), source)
    machine.close()

    apart = system.start_verifier()
    for source, entries in artifacts.items():
        if not entries:
            continue
        is_folder = entries[0].member.isdir()
        folder = quote(source if is_folder else posixpath.dirname(source))
        emptying = f"find {folder} -mindepth 1 -delete" if is_folder else ""
        apart.run(f"mkdir -p {folder}; chmod 777 {folder}; {emptying}", 60)
        apart.put(repacked(entries[1:] if is_folder else entries))
    return apart


def upload_tests(task: AgentTask, machine: Machine) -> None:
    """Lay the tests over whatever is in /tests, unless the image holds them."""
    if not task.has_tests_image:
        machine.put(packed(task.tests, task.visible_tests, "/tests"))


def run_tests(
    task: AgentTask,
    place: Place,
    machine: Machine,
    program: str,
    *,
    rewards: str = REWARDS,
    variables: str = "",
    pause: float = 0,
) -> Pay:
    """Run a program of the tests, and read the reward that it leaves.

    Args:
        task: The task.
        place: The kind of machine.
        machine: Where the tests lie.
        program: Its path.
        rewards: The folder in which it leaves the reward.
        variables: A shell's assignments, for it alone.
        pause: The seconds to wait before reading.
    """
    verifier = task.config.verifier
    machine.run(f"rm -f -- {rewards}/reward.txt {rewards}/reward.json; chmod +x {program}", 60)
    script = f"({variables} {program}) > {rewards}/test-stdout.txt 2>&1"
    ran = place.run(machine, script, min(verifier.timeout_sec, _LONGEST_TESTS), verifier.user, verifier.env)
    if ran.exceeded:
        return Pay(None, "timeout")
    time.sleep(pause)
    reading = (
        f"exec 2>/dev/null; cd {rewards} || exit; for name in reward.json reward.txt; do [ -f $name ] && "
        f"{{ echo $name; head -c {_REWARD_BYTES} $name; break; }}; done; "
        f"printf '\\0'; tail -c {_LOG_BYTES} test-stdout.txt"
    )
    found, _, log = machine.run(reading, 10).output.decode(errors="replace").partition("\0")
    name, _, content = found.partition("\n")
    pay = _parsed(name, content) if name else Pay(None, "no_reward_file")
    return pay._replace(log=log, status=ran.status)


def _parsed(name: str, content: str) -> Pay:
    """Return a file's reward: its number, or its "reward", or else the mean of its numbers."""
    try:
        written = json.loads(content) if name == "reward.json" else {"reward": float(content)}
        values = list(written.values()) if isinstance(written, dict) else []
        is_valid = bool(values) and all(isinstance(one, int | float) and math.isfinite(one) for one in values)
    except (ValueError, RecursionError, OverflowError):
        is_valid = False
    if not is_valid:
        return Pay(None, "invalid_score")
    parts = {key: float(value) for key, value in written.items()}
    reward = parts.pop("reward") if "reward" in parts else sum(parts.values()) / len(parts)
    return Pay(reward, parts=parts)


def _sanitised(entries: list[Entry], source: str) -> list[Entry]:
    """Return an artifact as Harbor passes it on: root's, with no special rights or outward links."""
    kept = []
    for entry in entries:
        stays_inside = not entry.member.linkname.startswith("/") and f"{entry.target}/".startswith(
            f"{source}/"
        )
        if entry.target is None or stays_inside:
            entry.member.mode = entry.member.mode & 0o755 | 0o600
            entry.member.uid = entry.member.gid = 0
            kept.append(entry)
    return kept
