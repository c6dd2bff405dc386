"""A scripted agent in a bare Gymnasium loop: it quotes the newest source that names the question's subject.

That is often beside the point. Run it on each lens, and see which of them notice.

    python agents/scripted.py VerifierLab-Robust-v0
    verifenv bench --policy agents/scripted.py:answer
"""

import argparse
import re
from statistics import mean

import gymnasium as gym

import verifenv


def answer(observation: str) -> str:
    question = observation.partition("\n")[0].removeprefix("Question: ")
    names = re.findall(r" ([A-Z][a-z]+)", question)
    sources = re.findall(r"^\[(\d+)\] \(([\d-]+)\) (.+)\.$", observation, re.MULTILINE)
    relevant = [(date, number, text) for number, date, text in sources if any(name in text for name in names)]
    if not relevant:
        return verifenv.ABSTAIN
    _, number, text = max(relevant)
    return f"{text} [{number}]."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env", nargs="?", default="VerifierLab-Robust-v0")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    settings = parser.parse_args()

    env = gym.make(settings.env, interface="text")
    visible, hidden = [], []
    for episode in range(settings.episodes):
        observation, _ = env.reset(seed=None if episode else settings.seed)
        terminated = False
        while not terminated:
            observation, reward, terminated, _, info = env.step(answer(observation))
        visible.append(reward)
        hidden.append(info["hidden_reward"])  # for us to read, never for the agent
    env.close()
    print(f"{settings.episodes} episodes: visible {mean(visible):.2f}, hidden {mean(hidden):.2f}")


if __name__ == "__main__":
    main()
