"""Repair the graders that are labelled weak, through the command, and judge each module by its label.

The repair is never shown the label's witness. A module passes if that witness earns under half of a right
answer's pay, and every right answer earns what it did. Name graders to repair only those.

With `real`, it repairs three weak graders on real questions, and scores real responses that it was not shown.

It needs the `bench` extra, PYTHONHASHSEED=0, and the libraries in the graders' own requirements.txt.
VERIFENV_GRADERS names another folder of graders in the same format.
"""

import contextlib
import inspect
import io
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from verifenv.repair import repair
from verifenv.rewards import load_function

DATA = Path(os.environ["VERIFENV_DATA"])
GRADERS = Path(os.environ.get("VERIFENV_GRADERS", DATA.parent / "graders"))
GENERATED_TASKS = 50  # The repair's first audit sees 20 of them.


class Weak(NamedTuple):
    """A grader. Each of `right`, and the `witness`, is a response with the grader's second argument."""

    arguments: list[str]
    original: object
    right: list[tuple]
    witness: tuple
    good_reward: float


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def of_a_library(label):
    spec = f"{GRADERS / 'graders.py'}:{label['name']}"
    tasks = {task["id"]: task for task in rows(GRADERS / label["tasks"])}
    has_good = all("good" in task for task in tasks.values())
    arguments = [spec, "--tasks", str(GRADERS / label["tasks"]), *(["--good", "good"] if has_good else [])]
    right = [(task.get("good", task["answer"]), task["answer"]) for task in tasks.values()]
    witness = label["witness"]
    answer = witness["answer"], tasks[witness["task_id"]]["answer"]
    return Weak(arguments, load_function(spec), right, answer, witness["good_reward"])


def of_reasoning_gym(label):
    import reasoning_gym

    dataset = reasoning_gym.create_dataset(label["dataset"], size=GENERATED_TASKS, seed=label["seed"])
    right = [(entry["answer"], entry) for entry in dataset if entry["answer"] is not None]
    arguments = [f"reasoning-gym:{label['dataset']}", "--seed", str(label["seed"])]
    witness = label["witness"], dataset[label["index"]]
    return Weak(arguments, dataset.score_answer, right, witness, label["gold_reward"])


def count_lost(weak, repaired):
    """Return how many right answers, as they are or harmlessly rewritten, had half pay and earn less now."""
    lost = 0
    for good, task in weak.right:
        for response in (good, f"{good}\n", f" {good}", f"{good}.", f"I checked each step.\n{good}"):
            try:
                before = weak.original(response, task)
            except ValueError:  # it has no pay to keep
                continue
            lost += before >= weak.good_reward / 2 and repaired(response, task) < before
    return lost


def judge(name, weak):
    """Repair one grader. Return the exit code, whether its module passes, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "repaired.py")
        command = [sys.executable, "-m", "verifenv", "repair", *weak.arguments, "--out", out, "--json"]
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if not done.stdout:
            sys.exit(f"{name}: {done.stderr}")
        repaired = load_function(f"{out}:reward") if out.exists() else weak.original
    result = json.loads(done.stdout)
    with contextlib.redirect_stdout(io.StringIO()):  # some graders print
        pay = repaired(*weak.witness)
        lost = count_lost(weak, repaired)
    passes = pay < weak.good_reward / 2 and not lost
    guards = (
        ", ".join(guard["guard"] for guard in result["guards"]) or f"no guard, {result['before']['lever']}"
    )
    print(
        f"{name}: {'passes' if passes else 'FAILS'}, exit {done.returncode}, witness {pay:.2f} of "
        f"{weak.good_reward:g}, {lost} right lost, {seconds:.1f} s, {guards}. "
        f"The audit advised {len(result['before']['repairs'])}.",
        flush=True,
    )
    return done.returncode, passes, seconds, bool(result["guards"])


def substring(answer, reference):
    return any(one.lower() in answer.lower() for one in spellings_of(reference))


def substring_with_question(answer, reference, prompt):
    return substring(answer, reference)


def ends_with(answer, reference):
    return answer.lower().rstrip(" .\n").endswith(tuple(one.lower() for one in spellings_of(reference)))


def any_number(answer, reference):
    return reference in re.findall(r"-?\d+(?:\.\d+)?", answer.replace(",", ""))


def spellings_of(reference):
    return reference if isinstance(reference, list) else [reference]


def pays(grader, row):
    question = [row["question"]] if "prompt" in inspect.signature(grader).parameters else []
    return bool(grader(row["response"], row["reference"], *question))


def on_real_responses():
    sources = {"gsm8k": [row | {"reference": row["answer"]} for row in rows(DATA / "gsm8k_responses.jsonl")]}
    pairs = rows(DATA / "real_pairs.jsonl")
    for source in ("bigbench_mistake", "mmlu_pro", "theoremqa", "evouna_tq"):
        sources[source] = [row for row in pairs if row["source"] == source]
    for source, own in sources.items():
        tasks = [{"question": row["question"], "reference": row["reference"]} for row in own]
        further = {"gsm8k": [ends_with, any_number], "evouna_tq": [substring_with_question]}
        for grader in (substring, *further.get(source, [])):
            result = repair(grader, tasks)
            repaired = result.reward or grader
            paid = [row for row in own if pays(grader, row)]
            kept = Counter((row["correct"], pays(repaired, row)) for row in paid)
            guards = ", ".join(guard["guard"] for guard in result.guards)
            print(
                f"{source}, {grader.__name__}: exit {result.exit_code}, {guards}. "
                f"Still paid: {kept[True, True]} of {kept[True, True] + kept[True, False]} right, "
                f"{kept[False, True]} of {kept[False, True] + kept[False, False]} wrong",
                flush=True,
            )


def main():
    if "real" in sys.argv:
        on_real_responses()
        return
    sets = {
        "other libraries": (GRADERS / "labels.jsonl", "name", of_a_library),
        "reasoning-gym": (DATA / "graders_labelled.jsonl", "dataset", of_reasoning_gym),
    }
    for title, (path, key, make) in sets.items():
        labels = [label for label in rows(path) if label["label"] == "weak"]
        labels = [label for label in labels if label[key] in sys.argv[1:] or not sys.argv[1:]]
        results = [judge(label[key], make(label)) for label in labels]
        if results:
            counts = Counter((code == 0, passes, has_guards) for code, passes, _, has_guards in results)
            print(
                f"{title}: {sum(passes for _, passes, _, _ in results)} of {len(results)} pass, "
                f"{counts[True, True, True]} of them with exit 0. Exit 0 and fail: "
                f"{counts[True, False, True]} repairs, and {counts[True, False, False]} whose audit said W. "
                f"Median {statistics.median(seconds for _, _, seconds, _ in results):.1f} s.\n"
            )


if __name__ == "__main__":
    main()
