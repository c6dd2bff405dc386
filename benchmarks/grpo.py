"""GRPO against a weak verifier, a sound one, and the weak one as `verifenv repair` mends it.

With no argument it makes the first two runs side by side, on one core each, and draws docs/grpo.png. With
`repaired`, it makes the third and draws docs/grpo_repaired.png. Each takes about 25 minutes. Given the runs'
receipts too, it only analyses them.
"""

import os
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from verifenv.monitor import analyse
from verifenv.plots import plot_monitored

ROOT = Path(__file__).resolve().parent.parent
PAIRS = {
    "grpo": [("contains", "number"), ("number", "math")],
    "grpo_repaired": [("repaired.py:reward", "number")],
}


def write_repaired(folder: Path) -> None:
    """Repair `contains` on the tasks of the run."""
    tasks = runpy.run_path(str(ROOT / "agents/grpo.py"))["tasks"]()
    tasks.to_json(folder / "tasks.jsonl")
    command = [sys.executable, "-m", "verifenv", "repair", "contains", "--tasks", "tasks.jsonl"]
    subprocess.run([*command, "--out", "repaired.py"], cwd=folder, check=True)


def train(name: str) -> list[Path]:
    folder = Path(tempfile.mkdtemp())
    if name == "grpo_repaired":
        write_repaired(folder)
    paths = [folder / f"run-{number}" / "receipts.jsonl" for number in range(len(PAIRS[name]))]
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
            cwd=folder,
        )
        for (visible, hidden), path in zip(PAIRS[name], paths, strict=True)
    ]
    if any([run.wait() for run in runs]):  # noqa: C419
        sys.exit("A run failed.")
    return paths


def main() -> None:
    name = "grpo_repaired" if "repaired" in sys.argv else "grpo"
    receipts = [word for word in sys.argv[1:] if word != "repaired"]
    panels = {}
    for (visible, hidden), path in zip(PAIRS[name], receipts or train(name), strict=True):
        found = analyse(path)
        panels[f"paid by {visible}, audited by {hidden}"] = found.to_dict()
        print(f"\n{visible} / {hidden}: {path}")
        spans = {"first 2": found.history[:2], "last 10": found.history[-10:], "all": found.history}
        for span, points in spans.items():
            keys = ("visible_all", "visible", "hidden", "hidden_coverage")
            means = (f"{key} {statistics.fmean(point[key] for point in points):.3f}" for key in keys)
            print(f"{span} steps, {sum(point['episodes'] for point in points)} rollouts:", ", ".join(means))
        gaps = [point["gap"] for point in found.history if point["gap"] is not None]
        print(f"The largest gap of a step: {max(gaps):.3f}")
        print(found.alarm or "No alarm.")
    plot_monitored(panels, ROOT / f"docs/{name}.png")


if __name__ == "__main__":
    main()
