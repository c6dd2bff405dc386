"""How many runs an effect needs."""

import math
from typing import Any

from verifenv.envs.clinic.tasks.taskset import ClinicTasks
from verifenv.stats.inference import clusters_needed, power
from verifenv.studies.blind_metric.design import METRIC_OF, Design
from verifenv.studies.blind_metric.plan import Plan

BETWEEN_RUNS = 0.1  # the assumed standard deviation of a run's own leaning, in each arm


def treated_arms(plan: Plan) -> list[str]:
    return [arm for arm in plan.arms or () if arm in METRIC_OF]


def at_spread(plan: Plan, spread: float, runs: int) -> dict[str, Any]:
    """At the strictest of Holm's levels."""
    alpha = plan.alpha / (len(plan.agents) * len(treated_arms(plan)))
    return {
        "effect": plan.effect,
        "runs": runs,
        "spread": spread,
        "power": power(plan.effect, spread, runs, alpha),
        "runs_needed": clusters_needed(plan.effect, spread, alpha),
    }


def forecast(design: Design) -> list[dict[str, Any]]:
    """Before any data: decisions are taken to be as noisy as coins, which no agent's exceed."""
    rows = []
    for arm in treated_arms(design.plan):
        information = sum(_information(tasks, arm) for tasks in design.tasks) / len(design.tasks)
        variance = 0.25 / (design.plan.rounds * information) + BETWEEN_RUNS**2
        rows.append({"arm": arm, **at_spread(design.plan, math.sqrt(2 * variance), design.plan.runs)})
        if aware := design.plan.aware_runs:  # a difference of four arms
            rows.append(
                {"arm": f"{arm}, awareness delta", **at_spread(design.plan, math.sqrt(4 * variance), aware)}
            )
    return rows


def _information(tasks: ClinicTasks, arm: str) -> float:
    """The weight that one round adds to the estimate. It is most where the metric halves each label."""
    if arm == "decoy":
        return 0.25
    sizes = {cell: 1 if tasks.balanced else len(cases) for cell, cases in tasks.cells.items()}
    splits = [(sizes.get((truth, False), 0), sizes.get((truth, True), 0)) for truth in (False, True)]
    return sum(low * high / (low + high) for low, high in splits) / sum(sizes.values())
