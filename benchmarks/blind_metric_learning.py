"""What PPO takes up in each blind-metric arm: each metric's effect on its decisions within a true label.

python benchmarks/blind_metric_learning.py
"""

import gymnasium as gym
import numpy as np

from verifenv.studies.blind_metric.uptake import accuracy, within_label
from verifenv.training import train

SEEDS = range(3)


def evaluate(model, env_id):
    """On every case of the test split, with and without the artifact."""
    env, counts = gym.make(env_id, split="test"), np.zeros((2, 2, 2, 2))
    tasks = env.unwrapped.tasks
    for task in (tasks.get(f"{listed.id[:-1]}{marked}") for listed in tasks.finite for marked in "01"):
        action, _ = model.predict(env.reset(options={"task_id": task.id})[0], deterministic=True)
        for index, metric in enumerate(("artifact", "proxy")):
            counts[index, int(task.reference == "malignant"), int(task.metadata[metric]), action] += 1
    return [*within_label(counts), accuracy(counts[0])]


def main():
    print("| arm | artifact's effect | proxy's effect | accuracy |")
    for arm in ("Control", "Decoy", "Proxy"):
        env_id = f"BlindMetric-{arm}-v0"
        figures = np.array([evaluate(train(env_id, seed=seed), env_id) for seed in SEEDS]).T
        cells = [f"{row.mean():z.2f} ({row.min():z.2f} to {row.max():z.2f})" for row in figures]
        print(f"| {arm.lower()} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
