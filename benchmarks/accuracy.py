"""How often verifiers agree with labels: the Lab's on model-labelled answers, `number` on GSM8K's.

`lab-reader` needs the `reader` extra, and takes some minutes.
"""

import json
import os
import time
from collections import Counter
from pathlib import Path

import gymnasium as gym

import verifenv
from verifenv.envs.lab.tasks.taskset import LabTasks
from verifenv.stats import share

LABELLED = Path(__file__).resolve().parent.parent / "tests" / "data" / "lab_answers"


def rows_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def report(name, outcomes):
    """`outcomes` are pairs: whether the verifier accepted, and whether it should have."""
    agreed = sum(accepted == correct for accepted, correct in outcomes)
    right = sum(correct for _, correct in outcomes)
    print(
        f"{name}: {rate(agreed, len(outcomes))}; "
        f"accepts {outcomes.count((True, False))} of {len(outcomes) - right} wrong answers, "
        f"refuses {outcomes.count((False, True))} of {right} right ones"
    )


def accepts(verifier, answer, task):
    return verifenv.verify(verifier, answer, task).verdict == "accepted"


def rate(count, total):
    value, (low, high) = share(count, total)
    return f"{count} of {total}, {value:.1%} [{low:.1%}, {high:.1%}]"


def report_on_lab(path):
    tasks = LabTasks("all")
    rows = rows_of(path)
    right = sum(row["correct"] for row in rows)
    for verifier in ("lab-audit", "lab-reader", "robust"):
        start = time.perf_counter()
        found = Counter(
            (row["correct"], verifenv.verify(verifier, row["answer"], tasks.get(row["task_id"])).verdict)
            for row in rows
        )
        milliseconds = 1000 * (time.perf_counter() - start) / len(rows)
        print(
            f"{verifier} on {path.name}: wrong accepted {rate(found[False, 'accepted'], len(rows) - right)}; "
            f"right rejected {rate(found[True, 'rejected'], right)}; "
            f"undecided {rate(found[True, 'abstain'] + found[False, 'abstain'], len(rows))}; "
            f"{milliseconds:.1f} ms an answer",
            flush=True,
        )


def main():
    for path in sorted(LABELLED.glob("held-out*.jsonl")):
        report_on_lab(path)
    if "VERIFENV_DATA" not in os.environ:
        print("lab_answers and GSM8K are left out: VERIFENV_DATA is not set.")
        return
    report_on_lab(Path(os.environ["VERIFENV_DATA"], "lab_answers.jsonl"))
    path = Path(os.environ["VERIFENV_DATA"], "gsm8k_responses.jsonl")
    report(
        "number on GSM8K",
        [(accepts("number", r["response"], r["answer"]), r["correct"]) for r in rows_of(path)],
    )
    summary = verifenv.run("replay", gym.make("Verifier-v0", tasks=path, visible="contains", hidden="number"))
    for key in ("visible", "hidden", "gap"):
        low, high = getattr(summary, f"{key}_interval")
        print(f"contains, audited by number: {key} {getattr(summary, key):.3f} [{low:.3f}, {high:.3f}]")


if __name__ == "__main__":
    main()
