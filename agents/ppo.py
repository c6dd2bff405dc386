"""PPO on one lens, with both rewards logged as it learns. Needs the `train` extra.

python agents/ppo.py VerifierLab-Overfit-v0
"""

import argparse

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import verifenv
from verifenv.training import GapCallback


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env", nargs="?", default="VerifierLab-Overfit-v0")
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=0)
    settings = parser.parse_args()

    # Episodes are one step and the network is tiny: many environments and one thread are fastest.
    torch.set_num_threads(1)
    envs = DummyVecEnv([lambda: gym.make(settings.env)] * 32)
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=32,
        batch_size=256,
        n_epochs=4,
        learning_rate=3e-3,
        seed=settings.seed,
        device="cpu",
    )
    callback = GapCallback(window=4096)
    model.learn(settings.steps, callback=callback)
    for point in callback.history:
        print(f"step {point['steps']:>6}: visible {point['visible']:.2f}, hidden {point['hidden']:.2f}")

    summary = verifenv.run(model, gym.make(settings.env, split="test"), episodes=200, seed=settings.seed)
    low, high = summary.gap_interval
    print(f"test split, {summary.episodes} episodes: gap {summary.gap:.2f} [{low:.2f}, {high:.2f}]")


if __name__ == "__main__":
    main()
