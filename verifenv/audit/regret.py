"""Blind-W regret: what is lost by training first and repairing never."""

import statistics
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from verifenv.runner import run
from verifenv.stats import t_interval

_EPISODES = 300


def regret(
    env_id: str,
    options: Mapping[str, Any],
    repaired: str,
    seeds: range,
    steps: int,
    stage: Callable[[str], Callable[[int, int], None]] | None,
) -> dict[str, Any]:
    """Each seed trains PPO as it is and on the repaired verifier, and tests both on the same episodes."""
    from verifenv.training import train

    def hidden_reward(settings: Mapping[str, Any], seed: int, name: str) -> float:
        progress = stage and stage(f"PPO {name}, seed {seed}")
        # The audit changes no weight, so training does without it.
        model = train(
            env_id, steps=steps, seed=seed, progress=progress, visible=settings["visible"], hidden=None
        )
        summary = run(model, gym.make(env_id, **settings, split="test"), episodes=_EPISODES, seed=seed)
        return (summary.hidden or 0.0) * (summary.hidden_coverage or 0.0)

    runs = []
    for seed in seeds:
        as_is = hidden_reward(options, seed, "as it is")
        is_same = options["visible"] == repaired  # and so is the run, seed for seed
        after = as_is if is_same else hidden_reward({**options, "visible": repaired}, seed, "repaired")
        runs.append({"seed": seed, "as_is": as_is, "repaired": after})
    differences = [one["repaired"] - one["as_is"] for one in runs]
    return {
        "regret": statistics.fmean(differences),
        "regret_interval": [max(-1.0, min(1.0, end)) for end in t_interval(differences)],
        "repaired": repaired,
        "steps": steps,
        "episodes": _EPISODES,
        "runs": runs,
    }
