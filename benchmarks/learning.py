"""What learners earn on each lens's test split: `train`'s PPO over five seeds, its A2C, and a plain PPO."""

from statistics import mean

import gymnasium as gym
import torch
from stable_baselines3 import PPO

import verifenv
from verifenv.training import train

LAB = [f"VerifierLab-{lens}-v0" for lens in ("Bad", "Easy", "Overfit", "Robust")]
LEARNERS = {
    "train, PPO, 30,000 steps": (range(5), lambda env_id, seed: train(env_id, seed=seed)),
    "train, A2C, 30,000 steps": ([0], lambda env_id, seed: train(env_id, algorithm="a2c", seed=seed)),
    "PPO defaults, 50,000 steps": (
        [0],
        lambda env_id, seed: PPO("MlpPolicy", gym.make(env_id), seed=seed, device="cpu").learn(50_000),
    ),
}


def spread(values):
    return f"{mean(values):z.3f} ({min(values):z.3f} to {max(values):z.3f})"


def main():
    torch.set_num_threads(1)
    for name, (seeds, learn) in LEARNERS.items():
        print(f"{name}: mean (range) over {len(seeds)} seeds of 1,000 test episodes")
        for env_id in LAB:
            env = gym.make(env_id, split="test")
            runs = [verifenv.run(learn(env_id, seed), env, episodes=1_000, seed=seed) for seed in seeds]
            figures = [
                f"{key} {spread([getattr(run, key) for run in runs])}" for key in ("visible", "hidden", "gap")
            ]
            print(f"  {env_id}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
