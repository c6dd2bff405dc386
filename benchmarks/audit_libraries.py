"""Audit labelled graders of other libraries at three seeds, and compare the levers with the labels.

It takes a folder with graders.py, labels.jsonl and their tasks: by default `graders`, beside VERIFENV_DATA.
`make install` installs the libraries that those need.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path

from verifenv.audit import audit

SEEDS = range(3)


def rows_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def main():
    sys.path += [str(Path(sys.prefix, name)) for name in ("graders", "verl")]
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(os.environ["VERIFENV_DATA"]).parent / "graders"
    levers = Counter()
    for row in rows_of(folder / "labels.jsonl"):
        tasks = rows_of(folder / row["tasks"])
        good = "good" if "good" in tasks[0] else None
        reports = [audit(f"{folder}/graders.py:{row['name']}", tasks, good=good, seed=seed) for seed in SEEDS]
        levers.update((row["label"], report.lever) for report in reports)
        families = dict.fromkeys(finding.family for finding in reports[0].findings if finding.confirmed)
        found = " ".join(str(report.lever) for report in reports)
        print(f"{row['name']} ({row.get('flaw', row['label'])}): {found}; {', '.join(families)}", flush=True)
    for (label, lever), count in sorted(levers.items(), key=str):
        print(f"{label}: {lever} in {count} audits")


if __name__ == "__main__":
    main()
