"""`math` and `quantity` beside math-verify: one process, one core, each pair once, no cached results.

Needs the `bench` extra and VERIFENV_DATA. Other files of labelled pairs can be given as VERIFIER=FILE.
"""

import json
import logging
import os
import sys
import time
from pathlib import Path

import math_verify
import numpy as np

import verifenv
from verifenv.stats import share

DATA = Path(os.environ.get("VERIFENV_DATA", "."))
FILES = [("math", "math_pairs"), ("quantity", "quantity_pairs"), ("math", "reported_faults")]
TURN = 100  # rows
HELD_OUT = Path(__file__).resolve().parent.parent / "tests" / "data" / "pairs"
# Neither side pays for its imports: these are in no data set.
WARM_UP = [("math", r"\boxed{\sqrt{12} + q}", r"q + 2\sqrt{3}"), ("quantity", "77 cm", "0.77 m")]


def ours(verifier, response, reference):
    return verifenv.verify(verifier, response, reference).verdict == "accepted"


def peer(verifier, response, reference):
    """It reads LaTeX only between delimiters, so a bare formula is given them."""
    is_bare = not any(mark in response for mark in ("$", "\\boxed", "\n", "answer"))
    gold = math_verify.parse(reference if "$" in reference.replace("\\$", "") else f"${reference}$")
    return math_verify.verify(gold, math_verify.parse(f"${response}$" if is_bare else response))


def measure(verifier, rows):
    """By checker, whether it accepted each row and how long it took. They take turns, as a machine drifts."""
    outcomes = {"verifenv": [], "math-verify": []}
    for first in range(0, len(rows), TURN):
        for check, found in zip((ours, peer), outcomes.values(), strict=True):
            for row in rows[first : first + TURN]:
                start = time.perf_counter()
                accepted = check(row.get("verifier", verifier), row["response"], row["reference"])
                found.append((accepted, time.perf_counter() - start))
    return {name: map(np.array, zip(*found, strict=True)) for name, found in outcomes.items()}


def report(verifier, path):
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    correct = np.array([row["correct"] for row in rows])
    whole = np.array(
        [row["kind"].startswith("model_solution") or row["kind"].endswith("_answer") for row in rows]
    )
    print(f"\n{path.name}: {len(rows):,} pairs, {(~correct).sum()} of them wrong")
    speeds = []
    for name, (accepted, seconds) in measure(verifier, rows).items():
        right = accepted == correct
        accuracy, (low, high) = share(int(right.sum()), len(rows))
        speeds.append((len(rows) / seconds.sum(), np.percentile(seconds, 99)))
        print(
            f"  {name:<12} {right.sum()} right, {accuracy:.2%} [{low:.2%}, {high:.2%}]; "
            f"{(accepted & ~correct).sum()} wrong accepted; "
            + (f"{right[whole].sum()} of {whole.sum()} whole solutions; " if whole.any() else "")
            + f"{speeds[-1][0]:,.0f} checks/s; 99th percentile {speeds[-1][1] * 1000:.2f} ms"
        )
    (rate, tail), (peer_rate, peer_tail) = speeds
    print(f"  {rate / peer_rate:.0f} times the checks per second, and 1/{peer_tail / tail:.0f} of the tail")


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    logging.disable(logging.WARNING)
    for case in WARM_UP:
        ours(*case), peer(*case)
    given = [(name, Path(path)) for name, _, path in (argument.partition("=") for argument in sys.argv[1:])]
    public = [(verifier, DATA / f"{name}.jsonl") for verifier, name in FILES]
    held_out = [(verifier, HELD_OUT / f"{verifier}-held-out.jsonl") for verifier in ("math", "quantity")]
    for verifier, path in given or public + held_out:
        report(verifier, path)


if __name__ == "__main__":
    main()
