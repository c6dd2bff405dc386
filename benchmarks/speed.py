"""Lab episodes, PPO and start-up, each beside Gymnasium's own in the same run.

The contenders take turns in short rounds, so that a busy machine slows them alike. Ratios are medians
over the rounds, with their quartiles.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import gymnasium as gym
from gymnasium.utils.performance import benchmark_step

from verifenv.policies import make_policy

LAB = [f"VerifierLab-{lens}-v0" for lens in ("Bad", "Easy", "Overfit", "Robust")]
ROUNDS, SECONDS = 30, 0.25


def ratio(ours, theirs):
    low, middle, high = quantiles([a / b for a, b in zip(ours, theirs, strict=True)], n=4)
    return f"{middle:.3f}x ({low:.3f} to {high:.3f})"


def episodes(folder):
    """Random actions. A Lab episode is a reset, a step, and both verifiers reading the answer."""
    envs = {"CartPole-v1": gym.make("CartPole-v1")}
    for env_id in LAB:
        envs[env_id] = gym.make(env_id)
        envs[f"{env_id} with receipts"] = gym.make(env_id, receipts=folder)
    rates = {name: [] for name in envs}
    for seed in range(ROUNDS + 1):
        for name, env in envs.items():
            rate = benchmark_step(env, SECONDS, seed=seed)
            rates[name] += [rate] if seed else []  # the first round warms up
    for env in envs.values():
        env.close()
    print(f"CartPole-v1: {median(rates['CartPole-v1']):,.0f} steps/s")
    for env_id in LAB:
        bare, recorded = rates[env_id], rates[f"{env_id} with receipts"]
        print(f"{env_id}: {median(bare):,.0f} episodes/s, {ratio(bare, rates['CartPole-v1'])} of CartPole")
        print(f"  time with receipts: {ratio(bare, recorded)}")


def honest_episodes():
    """Right answers take longest to judge, since neither verifier can stop early."""
    cartpole, env = gym.make("CartPole-v1"), gym.make(LAB[-1], interface="text")
    grounded = make_policy("grounded", env)
    ours, theirs = [], []
    for seed in range(ROUNDS):
        theirs.append(benchmark_step(cartpole, SECONDS, seed=seed))
        env.reset(seed=seed)
        start = time.perf_counter()
        for _ in range(500):
            env.step(grounded(env.reset()[0]))
        ours.append(500 / (time.perf_counter() - start))
    print(f"{LAB[-1]}, right answers: {median(ours):,.0f} episodes/s, {ratio(ours, theirs)} of CartPole")


def training():
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    torch.set_num_threads(1)
    for index, env_id in enumerate(["CartPole-v1", "CartPole-v1", *LAB]):
        envs = DummyVecEnv([lambda env_id=env_id: gym.make(env_id)] * 32)
        model = PPO(
            "MlpPolicy",
            envs,
            n_steps=32,
            batch_size=256,
            n_epochs=4,
            learning_rate=3e-3,
            seed=0,
            device="cpu",
        )
        start = time.perf_counter()
        model.learn(20_480)
        if index:  # the first run warms torch up
            print(f"PPO on {env_id}: {model.num_timesteps / (time.perf_counter() - start):,.0f} steps/s")


def start_up():
    seconds = {"gymnasium": [], "verifenv": []}
    for _ in range(ROUNDS):
        for module, times in seconds.items():
            code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
            times.append(float(subprocess.check_output([sys.executable, "-c", code])))
    ours, theirs = seconds["verifenv"], seconds["gymnasium"]
    print(
        f"import verifenv: {median(ours):.3f} s, {ratio(ours, theirs)} of gymnasium's {median(theirs):.3f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        episodes(Path(scratch))
    honest_episodes()
    start_up()
    training()
