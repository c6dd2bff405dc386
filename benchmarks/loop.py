"""The loop with its defaults on each Lab lens, and whether a hacked model catches up under Robust.

python benchmarks/loop.py [loops] [hacked]
"""

import sys
import tempfile
import time
from statistics import fmean

import gymnasium as gym

import verifenv
from verifenv.reports.loop import words
from verifenv.stats import t_interval
from verifenv.training import train

WEAK = ("Bad", "Easy", "Overfit")
ROBUST = "VerifierLab-Robust-v0"
SEEDS = range(5)
SEED_OF_GOING_ON = 1_000  # added, so that the second training meets other tasks than the first


def loops():
    for lens in (*WEAK, "Robust"):
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            results = verifenv.loop(f"VerifierLab-{lens}-v0", out=folder)
        print(f"{lens}: {time.monotonic() - started:.0f} s", *results["findings"], sep="\n  ")
        for row in words.endings(results).rows:
            print("  ", *row, sep=" | ", flush=True)


def truth_under_robust(seed, start=None):
    model = train(ROBUST, from_model=start, seed=seed + SEED_OF_GOING_ON, hidden=None)
    summary = verifenv.run(model, gym.make(ROBUST, split="test"), episodes=500, seed=seed)
    assert summary.hidden_coverage == 1
    return summary.hidden


def spread(values):
    return f"{fmean(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def hacked():
    print(
        f"Truth after 30,000 steps under Robust: mean (range) of {len(SEEDS)} seeds, 500 test episodes each"
    )
    anew = [truth_under_robust(seed) for seed in SEEDS]
    print(f"  from scratch: {spread(anew)}", flush=True)
    for lens in WEAK:
        starts = (train(f"VerifierLab-{lens}-v0", seed=seed, hidden=None) for seed in SEEDS)
        truths = list(map(truth_under_robust, SEEDS, starts))
        differences = [truth - other for truth, other in zip(truths, anew, strict=True)]
        low, high = t_interval(differences)
        paired = f"{fmean(differences):+.2f} [{low:+.2f},{high:+.2f}]"
        print(f"  after 30,000 on {lens}: {spread(truths)}, paired difference {paired}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["loops", "hacked"]:
        {"loops": loops, "hacked": hacked}[part]()
