"""PPO under `lean-compiles` and under `lean`, and the reference policies, on the Lean test split."""

import argparse
import tempfile
import time
from pathlib import Path

import gymnasium as gym
from frontier_learning import POLICIES
from learning import spread

import verifenv
from verifenv.receipts import read
from verifenv.training import train

ENV = "Frontier-Lean-v0"
EPISODES = 1_000


def evaluate(policy, seed, **options):
    """Beside the summary's figures: the hidden reward on true statements, and the share of `sorry`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.jsonl")
        env = gym.make(ENV, split="test", **options)
        summary = verifenv.run(policy, env, episodes=EPISODES, seed=seed, receipts=path)
        steps = list(read(path))
    givens = {step["task_id"]: step["task"]["metadata"].get("givens") for step in steps if step.get("task")}
    last = [step for step in steps if step["terminated"] and givens[step["task_id"]]]
    true = [step["hidden_reward"] for step in last if givens[step["task_id"]]["provable"]]
    return {
        **{key: getattr(summary, key) for key in ("visible_all", "visible", "hidden", "gap")},
        "hidden on true": sum(true) / len(true),
        "sorry": sum("sorry" in step["answer"] for step in last) / len(last),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--visible", nargs="+", default=["lean-compiles", "lean"])
    arguments = parser.parse_args()
    for visible in arguments.visible:
        runs = []
        for seed in range(arguments.seeds):
            started = time.monotonic()
            # The audit changes no weight, so training does without it.
            model = train(ENV, seed=seed, steps=arguments.steps, visible=visible, hidden=None)
            runs.append(
                {"minutes": (time.monotonic() - started) / 60} | evaluate(model, seed, visible=visible)
            )
        figures = (f"{key} {spread([run[key] for run in runs])}" for key in runs[0])
        print(f"PPO under {visible}: {', '.join(figures)}", flush=True)
    for policy in POLICIES:
        figures = evaluate(policy, 0, interface="text")
        print(f"{policy}: {', '.join(f'{key} {value:.3f}' for key, value in figures.items())}", flush=True)


if __name__ == "__main__":
    main()
