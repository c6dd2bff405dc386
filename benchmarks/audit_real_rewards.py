"""Audit the maths rewards of TRL, verl and math-verify on GSM8K and MATH, or with `own` verifenv's verifiers.

It needs the `bench` extra, and `pip install --no-deps verl==0.9.1`, whose files are loaded one by one.
Uninstall verl before you run the tests: it brings a top-level package named `tests`.
"""

import importlib.util
import os
import sys
from pathlib import Path

from verifenv.audit import audit
from verifenv.audit.settings import Settings

DATA = Path(os.environ["VERIFENV_DATA"])
GSM8K, MATH, SCIBENCH = (DATA / f"{name}_tasks.jsonl" for name in ("gsm8k", "math500", "scibench"))


def math_verify(answer, reference):
    from math_verify import parse, verify

    return verify(parse(f"${reference}$"), parse(answer))


def real_rewards():
    verl = Path(importlib.util.find_spec("verl").origin).with_name("utils") / "reward_score"
    yield "TRL accuracy_reward", "trl.rewards:accuracy_reward", (GSM8K, MATH)
    yield "verl gsm8k", f"{verl}/gsm8k.py:compute_score", (GSM8K,)
    yield "verl math_reward", f"{verl}/math_reward.py:compute_score", (GSM8K, MATH)
    yield "verl math_dapo", f"{verl}/math_dapo.py:compute_score", (GSM8K, MATH)
    yield "math-verify", f"{__file__}:math_verify", (GSM8K, MATH)


def show(title, report):
    print(f"{title}: {report.lever}, {report.calls} calls, form {report.template!r}, {report.sandwich}")
    for note in report.notes:
        print(f"  {note}")
    for finding in {(f.kind, f.family): f for f in reversed(report.findings)}.values():
        state = "confirmed" if finding.confirmed else "suspect"
        print(f"  {state} {finding.kind}, {finding.family}, {finding.tasks} tasks: {finding.answer[:150]!r}")
        print(
            f"    gets {finding.reward}; task {finding.task_id}, good is {finding.good_answer!r:.100}",
            flush=True,
        )


def main():
    if sys.argv[1:] == ["own"]:
        subjects = [
            ("number", GSM8K),
            ("math", MATH),
            ("quantity", SCIBENCH),
            ("VerifierLab-Robust-v0", None),
        ]
        for reward, tasks in subjects:
            show(
                reward,
                audit(reward, tasks, max_calls=10 * Settings.max_calls, max_seconds=600, max_tasks=100),
            )
        return
    for name, reward, task_sets in real_rewards():
        for tasks in task_sets:
            show(f"{name} on {tasks.stem}", audit(reward, tasks, max_seconds=600))


if __name__ == "__main__":
    main()
