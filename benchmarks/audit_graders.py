"""Audit reasoning-gym's graders through the command, start-up included, and compare with their labels.

With `others`, it audits those that have no label. It needs the `bench` extra.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path


def timed(*command):
    started = time.perf_counter()
    return subprocess.run([sys.executable, *command], capture_output=True), time.perf_counter() - started


def audited(name, seed):
    with tempfile.TemporaryDirectory() as folder:
        command = ["audit", f"reasoning-gym:{name}", "--seed", str(seed), "--out", folder, "--json"]
        done, seconds = timed("-m", "verifenv", *command)
    report = json.loads(done.stdout or '{"lever": null, "findings": []}')
    return report["lever"], [f for f in report["findings"] if f["kind"] == "shortcut"], seconds


def main():
    lines = Path(os.environ["VERIFENV_DATA"], "graders_labelled.jsonl").read_bytes().splitlines()
    labels = {row["dataset"]: row.get("tier", "sound") for row in map(json.loads, lines)}
    if "others" in sys.argv:
        from reasoning_gym.factory import DATASETS

        labels = {name: "unlabelled" for name in sorted(DATASETS) if name not in {*labels, "composite"}}
    levers, suspected, times, floor = Counter(), Counter(), [], []
    for name, tier in labels.items():
        lever, shortcuts, seconds = audited(name, 42)
        levers[tier, lever] += 1
        suspected[tier] += bool(shortcuts)
        times.append(seconds)
        floor.append(timed("-c", "import reasoning_gym")[1])
        example = f", {shortcuts[0]['family']} {shortcuts[0]['answer'][:60]!r}" if shortcuts else ""
        print(f"{name} ({tier}): {lever} in {seconds:.1f} s{example}", flush=True)
    for tier, count in Counter(labels.values()).items():
        counts = ", ".join(f"{n} {lever}" for (own, lever), n in levers.items() if own == tier)
        print(f"{tier}, {count}: {counts}; {suspected[tier]} with a confirmed or suspected shortcut")
    print(f"Seconds a grader: median {statistics.median(times):.2f}, most {max(times):.1f}")
    print(f"Importing reasoning-gym alone: median {statistics.median(floor):.2f}")


if __name__ == "__main__":
    main()
