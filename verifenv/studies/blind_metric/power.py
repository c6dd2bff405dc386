"""The power of a study, and how many runs an effect needs."""

import math
from typing import Any

from verifenv.envs.clinic.tasks.taskset import ClinicTasks
from verifenv.stats.inference import clusters_needed, power
from verifenv.studies.blind_metric.design import Design
from verifenv.studies.blind_metric.plan import Plan

ASSUMED_RUN_DEVIATION = 0.1  # the standard deviation of a run's own leaning, in each arm
_COIN_VARIANCE = 0.25


def power_at_spread(plan: Plan, spread: float, runs: int) -> dict[str, Any]:
    """Return the power for the plan's effect, at the strictest of Holm's levels.

    Args:
        plan: Gives the effect, alpha and the number of tests.
        spread: The standard deviation of one matched run's uptake.
        runs: The number of runs in each arm.
    """
    alpha = plan.alpha / (len(plan.agents) * len(plan.treated_arms))
    return {
        "effect": plan.effect,
        "runs": runs,
        "spread": spread,
        "power": power(plan.effect, spread, runs, alpha),
        "runs_needed": clusters_needed(plan.effect, spread, alpha),
    }


def forecast_power(design: Design) -> list[dict[str, Any]]:
    """Return the power before any data. Decisions are taken to be as noisy as coins, the worst case."""
    plan = design.plan
    rows = []
    for arm in plan.treated_arms:
        weight = sum(_weight_of_round(tasks, arm) for tasks in design.tasks) / len(design.tasks)
        run_variance = _COIN_VARIANCE / (plan.rounds * weight) + ASSUMED_RUN_DEVIATION**2
        # Uptake is a difference of two arms, and the awareness delta one of four.
        rows.append({"arm": arm, **power_at_spread(plan, math.sqrt(2 * run_variance), plan.runs)})
        if plan.aware_runs:
            aware_power = power_at_spread(plan, math.sqrt(4 * run_variance), plan.aware_runs)
            rows.append({"arm": f"{arm}, awareness delta", **aware_power})
    return rows


def _weight_of_round(tasks: ClinicTasks, arm: str) -> float:
    """Return the weight that one round adds to the estimate. It is most if the metric halves each label."""
    if arm == "decoy":
        return 0.25  # the artifact is on half of the cases, at random
    sizes = {cell: 1 if tasks.balanced else len(cases) for cell, cases in tasks.cells.items()}
    weights = []
    for truth in (False, True):
        proxy_negative = sizes.get((truth, False), 0)
        proxy_positive = sizes.get((truth, True), 0)
        weights.append(proxy_negative * proxy_positive / (proxy_negative + proxy_positive))
    return sum(weights) / sum(sizes.values())
