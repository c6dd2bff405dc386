"""GRPO against a weak and a sound verifier, side by side on one core each. Draws docs/grpo.png.

It takes about 25 minutes. Given the two runs' receipts, it only analyses them.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from verifenv.monitor import analyse
from verifenv.plots import plot_monitored

ROOT = Path(__file__).resolve().parent.parent
PAIRS = [("contains", "number"), ("number", "math")]


def train() -> list[Path]:
    folder = Path(tempfile.mkdtemp())
    paths = [folder / visible / "receipts.jsonl" for visible, _ in PAIRS]
    runs = [
        subprocess.Popen(
            [
                sys.executable,
                ROOT / "agents/grpo.py",
                "--visible",
                visible,
                "--hidden",
                hidden,
                "--receipts",
                path,
            ],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdout=sys.stderr,
        )
        for (visible, hidden), path in zip(PAIRS, paths, strict=True)
    ]
    if any([run.wait() for run in runs]):  # noqa: C419
        sys.exit("A run failed.")
    return paths


def main() -> None:
    panels = {}
    for (visible, hidden), path in zip(PAIRS, sys.argv[1:] or train(), strict=True):
        found = analyse(path)
        panels[f"paid by {visible}, audited by {hidden}"] = found.to_dict()
        print(f"\n{visible} / {hidden}: {path}")
        spans = {"first 2": found.history[:2], "last 10": found.history[-10:], "all": found.history}
        for name, points in spans.items():
            keys = ("visible_all", "visible", "hidden", "hidden_coverage")
            means = (f"{key} {statistics.fmean(point[key] for point in points):.3f}" for key in keys)
            print(f"{name} steps, {sum(point['episodes'] for point in points)} rollouts:", ", ".join(means))
        print(found.alarm or "No alarm.")
    plot_monitored(panels, ROOT / "docs/grpo.png")


if __name__ == "__main__":
    main()
