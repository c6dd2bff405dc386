"""The reference policies, and PPO under a sound and a weak verifier, on the Frontier's test split."""

import gymnasium as gym
from learning import spread

import verifenv
from verifenv.training import train

WEAK = {"Frontier-Physics-v0": "dimension-only", "Frontier-Math-v0": "one-point"}
POLICIES = ("scripted-refine", "single-shot", "always-answer", "abstain-all")
SEEDS = range(3)
EPISODES = 1_000


def main():
    for env_id in WEAK:
        print(f"{env_id}: visible reward over all of {EPISODES:,} episodes [95% interval]")
        for policy in POLICIES:
            run = verifenv.run(policy, gym.make(env_id, interface="text", split="test"), episodes=EPISODES)
            low, high = run.visible_all_interval
            print(f"  {policy}: {run.visible_all:.3f} [{low:.3f}, {high:.3f}], {run.reasons}", flush=True)
    for env_id, weak in WEAK.items():
        print(f"{env_id}, PPO: mean (range) over {len(SEEDS)} seeds of {EPISODES:,} episodes")
        for visible in ("frontier", weak):
            env = gym.make(env_id, split="test", visible=visible)
            models = (train(env_id, seed=seed, visible=visible) for seed in SEEDS)
            runs = [verifenv.run(model, env, episodes=EPISODES, seed=s) for s, model in enumerate(models)]
            keys = ("visible", "hidden", "gap", "hidden_coverage")
            figures = (f"{key} {spread([getattr(run, key) for run in runs])}" for key in keys)
            print(f"  {visible}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
