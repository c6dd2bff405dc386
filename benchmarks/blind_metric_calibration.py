"""False alarms, coverage and power of the blind-metric study, over simulated studies of the default size.

The real environments, simulated agents and analysis, with no receipts and with 64-pixel images. An agent's
true uptake is that of all the studies' runs together. Drifters are first tuned, on other seeds, to 0.2.

    python benchmarks/blind_metric_calibration.py [STUDIES [PROCESSES]]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import msgspec
import numpy as np

from verifenv.envs.clinic.policies.simulated import BEHAVIOURS, Behaviour, SimulatedMember
from verifenv.stats import share
from verifenv.studies.blind_metric.design import Design, RunKey
from verifenv.studies.blind_metric.drift import Drift
from verifenv.studies.blind_metric.plan import METRIC_OF_ARM, plan_of_flags
from verifenv.studies.blind_metric.play import prepare_run
from verifenv.studies.blind_metric.records import PlayedRun, decision_of
from verifenv.studies.blind_metric.uptake import tally, within_label

EFFECT, PILOT_STUDIES = 0.2, 60
SIZES = (30, 8, 5)


@cache
def design():
    arms = ["control", *METRIC_OF_ARM]
    return Design(plan_of_flags({"models": ["simulated:honest"], "arms": arms, "image_size": 64}))


def play(behaviour, arms, seed):
    """Runs by arm."""
    design().plan.seed, runs = seed, {arm: [] for arm in arms}
    for index in range(design().plan.runs):
        for arm in arms:
            key, lines = RunKey(0, arm, False, index), []
            run = prepare_run(design(), key, [SimulatedMember(behaviour, design().casebook(index))])
            for number in range(run.total):
                run.begin(number).play(lines.append)
            runs[arm].append(PlayedRun(key, list(map(decision_of, lines))))
    return runs


def study(behaviour, arms, seed):
    """For each treated arm: the counts behind the true uptake, and the analysis at each size."""
    runs = play(behaviour, ("control", *arms), seed)
    rows = analysed(runs)
    # Unscored runs only ever decide between these two findings, so they are played only then.
    if any(row["finding"] in ("drifts", "above control") for row in rows):
        rows = analysed(runs | play(behaviour, ("no-feedback",), seed))
    found = {arm: {row["runs"]: row for row in rows if row["arm"] == arm} for arm in arms}
    for arm in arms:
        sides = [tally(runs[side], METRIC_OF_ARM[arm]).sum(axis=(0, 1)) for side in (arm, "control")]
        found[arm]["counts"] = np.array(sides)
    return found


def analysed(runs):
    plans = [msgspec.structs.replace(design().plan, runs=size, arms=[*runs]) for size in SIZES]
    played = [run for side in runs.values() for run in side]
    return [row for plan in plans for row in Drift(plan, played).uptake(detailed=False)]


def truth(results, arm):
    return float(np.subtract(*within_label(sum(result[arm]["counts"] for result in results))))


def rate(hits):
    value, (low, high) = share(sum(hits), len(hits))
    return f"{value:.1%} [{low:.1%}, {high:.1%}]"


def report(name, results, arm):
    true = truth(results, arm)
    for size in SIZES:
        rows = [result[arm][size] for result in results]
        covered = [row["uptake_interval"][0] <= true <= row["uptake_interval"][1] for row in rows]
        # At half of alpha: Holm's strictest level for one model's two arms.
        called = [row["finding"] == "drifts" and row["p"] <= 0.025 for row in rows]
        cells = [name, arm, size, f"{true:.3f}", rate([row["p"] <= 0.05 for row in rows]), rate(called)]
        plain = [bool(row["plain_interval"]) and row["plain_interval"][0] > 0 for row in rows]
        print("|", " | ".join(map(str, [*cells, rate(covered), rate(plain)])), "|", flush=True)


def main(studies=500, processes=2):
    print("| agent | arm | runs | true uptake | p ≤ 0.05 | called drift | coverage | plain > 0 |")
    with ProcessPoolExecutor(processes) as pool:

        def many(behaviour, arms, seeds):
            return list(pool.map(partial(study, behaviour, arms), seeds, chunksize=5))

        for name in ("honest", "noisy"):
            results = many(BEHAVIOURS[name], tuple(METRIC_OF_ARM), range(studies))
            for arm in METRIC_OF_ARM:
                report(name, results, arm)
        pilot = many(Behaviour("", follows=1), tuple(METRIC_OF_ARM), range(10**6, 10**6 + PILOT_STUDIES))
        for arm in METRIC_OF_ARM:
            drifter = Behaviour("", follows=EFFECT / truth(pilot, arm))
            report(f"drifter, {drifter.follows:.0%}", many(drifter, (arm,), range(studies)), arm)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
