"""A loop's results as they are stored, and the figures that follow from its receipts."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.stats import t_interval

COMMAND = "loop"
FORMAT = "verifenv.loop"
VERSION = 1
RESULTS, PLOT, PAGE = "loop.json", "loop.png", "loop.html"
REPAIR = "repair"  # the key, in a header's options, of the original verifier and its guards
FIRST_TRAINING = "first training"

ARMS = {"loop": "loop", "h_only": "H only", "w_only": "W only", "fresh": "fresh start"}
"""Each arm's title, by its key."""

Row = Mapping[str, Any]


def run_name(seed: int, round_number: int, title: str) -> str:
    """Return the policy's name in the receipts of a run."""
    return f"seed {seed}, round {round_number}, {title}"


def runs_of_a_seed(rounds: int) -> int:
    """Return the count: one after the first training, and in each round one to audit and one an arm."""
    return 1 + rounds * (1 + len(ARMS))


def point_of(round_number: int, row: Row) -> dict[str, Any]:
    """Return an arm's pay and truth after a round, over all the episodes of its run.

    The truth has bounds: it is the lower if the undecided episodes were all wrong, and the upper if right.
    """
    undecided = 1 - row["hidden_coverage"]
    least = (row["hidden"] or 0.0) * row["hidden_coverage"]
    return {
        "round": round_number,
        "steps": row["policy_options"]["steps"],
        "receipts": row["receipts"],
        "paid": row["visible_all"],
        "truth_bounds": [least, least + undecided],
        "hidden_coverage": row["hidden_coverage"],
    }


def over_seeds(seeds: Sequence[Row]) -> dict[str, Any]:
    """Return each arm's means in each round, and by how much the loop's truth ends above the others'."""
    arms = {}
    for name in ARMS:
        by_round = zip(*(seed["arms"][name] for seed in seeds), strict=True)
        arms[name] = list(map(_mean_point, by_round))
    leads = {name: _lead_over(name, seeds) for name in ARMS if name != "loop"}
    return {"arms": arms, "leads": leads}


def _mean_point(points: Sequence[Row]) -> dict[str, Any]:
    keys = ("steps", "paid", "hidden_coverage")
    means = {key: statistics.fmean(point[key] for point in points) for key in keys}
    bounds, interval = _estimate([point["truth_bounds"] for point in points], lowest=0.0)
    return {"round": points[0]["round"], **means, "truth_bounds": bounds, "truth_interval": interval}


def _lead_over(name: str, seeds: Sequence[Row]) -> dict[str, Any]:
    """Pair the seeds. The undecided count against the loop in the lower bound, and for it in the upper."""
    differences = []
    for seed in seeds:
        low, high = seed["arms"]["loop"][-1]["truth_bounds"]
        other_low, other_high = seed["arms"][name][-1]["truth_bounds"]
        differences.append([low - other_high, high - other_low])
    bounds, interval = _estimate(differences, lowest=-1.0)
    return {
        "lead_bounds": bounds,
        "lead_interval": interval,
        "seeds_ahead": sum(low > 0 for low, _ in differences),
        "seeds_behind": sum(high < 0 for _, high in differences),
    }


def _estimate(bounds: Sequence[Sequence[float]], lowest: float) -> tuple[list[float], list[float] | None]:
    """Return the mean of each bound, and a 95% interval that holds both. One seed gives no interval."""
    lows, highs = zip(*bounds, strict=True)
    means = [statistics.fmean(lows), statistics.fmean(highs)]
    if len(bounds) < 2:
        return means, None
    return means, [max(lowest, t_interval(lows)[0]), min(1.0, t_interval(highs)[1])]
