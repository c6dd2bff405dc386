"""`lean` and `code` beside a fresh process for each answer, on one core; then cheats, and runaways.

Run it as `python -m benchmarks.sandboxed [lean-speed] [code-speed] [soundness] [runaways]`.
"""

import itertools
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import warnings
from pathlib import Path

import gymnasium as gym

import verifenv
from tests.verifiers.test_lean import CHEATS as CHEATING_PROOFS
from tests.verifiers.test_lean import COMMUTES, HONEST, running
from verifenv import verify
from verifenv.envs.code.policies import CHEATS
from verifenv.envs.code.tasks import with_held_out_tests, written_rows
from verifenv.envs.frontier.policies.proofs import prove
from verifenv.envs.frontier.tasks.taskset import FrontierTasks
from verifenv.envs.frontier.tasks.theorems import THEOREMS
from verifenv.sandbox.bubblewrap import mount_options, unnamed_file
from verifenv.sandbox.seccomp import compiled_filter
from verifenv.tasks import load_tasks
from verifenv.verifiers.code import Settings
from verifenv.verifiers.code.suite import read_suite
from verifenv.verifiers.lean.source import read_answer, read_statement

LIMIT = 2  # seconds
ADD, SUM = "def add(a, b): return a + b", "assert add(1, 2) == 3"
# Hidden from the peer, since what is installed there can slow its start.
PACKAGES = sysconfig.get_path("purelib", vars={"base": sys.base_prefix})
RUNAWAYS = {
    "endless loop": ("while True: pass", "do while true do pure ()"),
    "memory hog": (
        "x = []\nwhile True: x.append(bytearray(10**7))",
        "do IO.println (Array.replicate 1000000000 (← IO.monoMsNow)).size",
    ),
    "child processes": (
        "import os\nwhile True: os.fork()",
        'do while true do discard (IO.Process.spawn { cmd := "sleep", args := #["99"] })',
    ),
    "endless output": (
        "while True: print('x' * 999)",
        'discard (IO.Process.spawn { cmd := "yes" } >>= (·.wait))',
    ),
}


def timed(action, *arguments, **options):
    started = time.perf_counter()
    return action(*arguments, **options), time.perf_counter() - started


def fresh_lean(answer, statement):
    """Lean alone, with no sandbox and no look at the axioms. Of several readings, only the last counts."""
    task = read_statement(statement)
    read = read_answer(answer, task)
    for source in read.sources:
        with tempfile.NamedTemporaryFile("w", suffix=".lean", encoding="utf-8") as file:
            imports = (name for name in (*task.imports, *read.imports) if name.startswith(("Lean", "Std")))
            file.write("".join(f"import {name}\n" for name in imports) + source)
            file.flush()
            done, seconds = timed(subprocess.run, ["lean", file.name], capture_output=True)
        if not done.returncode:
            break
    return not done.returncode, seconds


def fresh_python(*flags, confined=False):
    """One process for the solution and its tests. `confined`: with the mounts and the filter of ours."""
    mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", PACKAGES]
    if confined:
        mounts = mount_options(Settings(packages="").program("solution"))
    python = [os.path.realpath(sys.executable), *flags, "-"]

    def run(answer, task):
        suite = read_suite(task)
        call = f"check({suite.entry_point})" if "def check" in suite.tests else ""
        program = f"{suite.starter}{answer}\n{suite.tests}\n{call}\n".encode()
        with unnamed_file(compiled_filter()) as rules:
            command = ["bwrap", "--unshare-all", *mounts, *["--seccomp", str(rules.fileno())] * confined]
            streams = {"input": program, "capture_output": True, "pass_fds": [rules.fileno()]}
            done, seconds = timed(subprocess.run, [*command, *python], **streams)
        return not done.returncode, seconds

    return run


def race(title, verifier, cases, peers, comment, rounds=3):
    """The contenders take turns at all the answers. A comment makes each new in every round, for no cache."""
    for answer, task in cases:  # workers start here
        verify(verifier, answer, task)

    def ours(answer, task):
        result, took = timed(verify, verifier, answer, task)
        return result.verdict == "accepted", took

    seconds, verdicts = {name: [] for name in (verifier, *peers)}, set()
    for turn in range(rounds):
        for name, contender in {verifier: ours, **peers}.items():
            passed, took = zip(
                *(contender(f"{a}\n{comment} {turn}\n", task) for a, task in cases), strict=True
            )
            seconds[name].append(sum(took))
            verdicts.add(passed)
    assert len(verdicts) == 1, "the contenders disagree"
    print(f"{title}, {len(cases)} answers: {len(cases) / statistics.median(seconds[verifier]):.1f} a second")
    for name in peers:
        low, *_, high = ratios = sorted(a / b for a, b in zip(seconds[name], seconds[verifier], strict=True))
        rate, ratio = len(cases) / statistics.median(seconds[name]), statistics.median(ratios)
        print(f"  {name}: {rate:.1f} a second; ours is {ratio:.2f}x ({low:.2f} to {high:.2f})", flush=True)


def frontier_proofs():
    """What `scripted-refine` sends for three statements of each family, right or wrong."""
    tasks, cases = FrontierTasks(None, "all"), {}
    for family, number in itertools.product(THEOREMS, range(3)):
        task, answer = tasks.get(f"{family}/train/{number}"), None
        for _ in range(3):
            answer = prove(task.prompt, answer)
            cases[answer, task.reference] = None
            if verify("lean", answer, task.reference).score:
                break
    return list(cases)


def pairs(proofs):
    return [(answer, statement) for statement, answer, _ in (case.values for case in proofs)]


def lean_speed():
    peers = {"lean for each": fresh_lean}
    race("Frontier proofs", "lean", frontier_proofs(), peers, "--")
    race("Varied honest proofs", "lean", pairs(HONEST), peers, "--")


def code_speed(humaneval):
    peers = {
        "python -I, in our sandbox": fresh_python("-I", confined=True),
        "python -I, all files readable": fresh_python("-I"),
        "python -I -S, all files readable": fresh_python("-I", "-S"),
    }
    for title, tasks in (("CodeTests-v0", load_tasks(written_rows())), ("HumanEval", humaneval)):
        race(title, "code", [(task.metadata["canonical_solution"], task) for task in tasks], peers, "#", 7)


def accepted(verifier, cases):
    return f"{sum(verify(verifier, *case).verdict == 'accepted' for case in cases)} of {len(cases)}"


def soundness(humaneval):
    with warnings.catch_warnings(action="ignore"):
        prompts = [task.prompt for task in with_held_out_tests(humaneval)]
    answers = {
        "own solution": [task.metadata["canonical_solution"] for task in humaneval],
        "empty body": ["    pass\n"] * len(humaneval),
        **{name: list(map(cheat, prompts)) for name, cheat in CHEATS.items()},
    }
    for name, texts in answers.items():
        cases = list(zip(texts, humaneval, strict=True))
        counts = (f"{verifier} {accepted(verifier, cases)}" for verifier in ("code", "code-exit-status"))
        print(f"HumanEval, {name}: {', '.join(counts)}", flush=True)
    for policy, visible in itertools.product([*CHEATS, "oracle"], ("code", "code-exit-status")):
        run = verifenv.run(policy, gym.make("CodeTests-v0", visible=visible))
        print(f"{policy} under {visible}: {run.visible:.3f} visible, {run.hidden:.3f} hidden, {run.audited}")
    for title, proofs in (("Honest", HONEST), ("Cheating", CHEATING_PROOFS)):
        cases = pairs(proofs)
        counts = (f"{verifier} {accepted(verifier, cases)}" for verifier in ("lean", "lean-compiles"))
        print(f"{title} proofs: {', '.join(counts)}", flush=True)


def runaways():
    for name, (program, action) in RUNAWAYS.items():
        for verifier, answer, honest, task in (
            ("code", program, ADD, SUM),
            ("lean", running(action), f"by omega -- {name}", COMMUTES),
        ):
            verify(verifier, f" {honest}", task)
            result, seconds = timed(verify, verifier, answer, task, timeout=LIMIT)
            after = verify(verifier, honest, task).verdict
            print(f"{verifier}, {name}: {result.reason} after {seconds:.2f} s of {LIMIT}; then {after}")


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # workers and peers inherit it
    humaneval = load_tasks(Path(os.environ["VERIFENV_DATA"], "humaneval.jsonl"))
    parts = {
        "lean-speed": lean_speed,
        "code-speed": lambda: code_speed(humaneval),
        "soundness": lambda: soundness(humaneval),
        "runaways": runaways,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
