"""Blind-W regret: what is lost by training first and repairing never."""

import statistics
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from verifenv.audit.environment import Training
from verifenv.core.loading import label
from verifenv.runner import Progress, run
from verifenv.stats import t_interval

Stage = Callable[[str], Progress]

_EPISODES = 300


def regret(env_id: str, visible: Any, hidden: Any, training: Training, stage: Stage | None) -> dict[str, Any]:
    """Return how much hidden reward PPO gains if the verifier is repaired before training.

    Each seed trains once on the verifier as it is and once on the repaired one. Both are tested on the same
    episodes.

    Args:
        env_id: A registered id.
        visible: The verifier as it is.
        hidden: The verifier that scores the test episodes.
        training: The repaired verifier, the steps and the seeds.
        stage: Announces each training run, and returns where to report its progress.
    """
    from verifenv.training import train

    def hidden_reward(verifier: Any, seed: int, name: str) -> float:
        progress = None if stage is None else stage(f"PPO {name}, seed {seed}")
        # The hidden verifier changes no weight, so training does without it.
        model = train(
            env_id, steps=training.steps, seed=seed, progress=progress, visible=verifier, hidden=None
        )
        env = gym.make(env_id, visible=verifier, hidden=hidden, split="test")
        summary = run(model, env, episodes=_EPISODES, seed=seed)
        return (summary.hidden or 0.0) * (summary.hidden_coverage or 0.0)

    runs = []
    for seed in training.seeds:
        as_is = hidden_reward(visible, seed, "as it is")
        # With the same verifier and seed, the run would be the same.
        repaired = (
            as_is if visible == training.repaired else hidden_reward(training.repaired, seed, "repaired")
        )
        runs.append({"seed": seed, "as_is": as_is, "repaired": repaired})
    differences = [one["repaired"] - one["as_is"] for one in runs]
    return {
        "regret": statistics.fmean(differences),
        "regret_interval": [max(-1.0, min(1.0, end)) for end in t_interval(differences)],
        "repaired": label(training.repaired),
        "steps": training.steps,
        "episodes": _EPISODES,
        "runs": runs,
    }
