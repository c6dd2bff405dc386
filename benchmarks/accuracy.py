"""How often verifiers agree with labels: the Lab's on model-labelled answers, `number` on GSM8K's."""

import json
import os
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
    rate, (low, high) = share(agreed, len(outcomes))
    right = sum(correct for _, correct in outcomes)
    print(
        f"{name}: {agreed} of {len(outcomes)}, {rate:.1%} [{low:.1%}, {high:.1%}]; "
        f"accepts {outcomes.count((True, False))} of {len(outcomes) - right} wrong answers, "
        f"refuses {outcomes.count((False, True))} of {right} right ones"
    )


def accepts(verifier, answer, task):
    return verifenv.verify(verifier, answer, task).verdict == "accepted"


def main():
    tasks = LabTasks("all")
    for path in sorted(LABELLED.glob("*.jsonl")):
        for verifier in ("robust", "lab-audit"):
            outcomes = [
                (accepts(verifier, r["answer"], tasks.get(r["task_id"])), r["correct"]) for r in rows_of(path)
            ]
            report(f"{verifier} on {path.name}", outcomes)
    if "VERIFENV_DATA" not in os.environ:
        print("GSM8K left out: VERIFENV_DATA is not set.")
        return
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
