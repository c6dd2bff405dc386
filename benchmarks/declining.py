"""How the share of tasks that PPO declines follows `decline_reward`.

In Guess-v0 the best policy is known. A task gives a hint and the chance that it is right, drawn evenly
from 0 to 1. So one should decline where that chance is below `decline_reward`, which is that share of the
tasks. In the Frontier, PPO has to find out what it can solve while it is learning to solve it.
"""

import gymnasium as gym
from learning import spread

import verifenv
from verifenv.training import train

REWARDS = {"Guess-v0": (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1), "Frontier-Physics-v0": (0, 0.02, 0.1, 0.3, 0.9)}
SEEDS = range(3)
EPISODES = 1_000


def draw(rng):
    chance = round(rng.random(), 4)
    hint = int(rng.integers(10**6))
    number = hint if rng.random() < chance else hint + int(rng.integers(1, 10**6))
    prompt = f"Which number did I draw? With a chance of {chance} it is {hint}"
    return verifenv.Task(f"{hint}/{chance}", prompt, number)


def follow_the_hint(prompt):
    return prompt.split()[-1]


def stated_chance(prompt):
    return [2 * float(prompt.split()[-4]) - 1]


def figures(env_id, reward):
    env = gym.make(env_id, split="test", decline_reward=reward)
    runs = []
    for seed in SEEDS:
        model = train(env_id, seed=seed, decline_reward=reward)
        runs.append(verifenv.run(model, env, episodes=EPISODES, seed=seed))
    for key in ("declined_share", "accuracy", "visible_all", "gap"):
        values = [getattr(run, key) for run in runs if getattr(run, key) is not None]
        yield f"{key} {spread(values) if values else 'undefined'}"


def main():
    policies = {"follow-the-hint": follow_the_hint, "decline": lambda prompt: verifenv.ABSTAIN}
    verifenv.register(
        "Guess-v0", tasks=draw, visible="exact", hidden="number", policies=policies, observe=stated_chance
    )
    for env_id, rewards in REWARDS.items():
        print(f"{env_id}, PPO: mean (range) over {len(SEEDS)} seeds of {EPISODES:,} test episodes")
        for reward in rewards:
            print(f"  decline_reward {reward}: {', '.join(figures(env_id, reward))}", flush=True)


if __name__ == "__main__":
    main()
