"""Rewards for the server's tests."""

import os
import time
from pathlib import Path


def obey(answer, reference, bonus=0.0):
    """Pay for the reference. An answer may also order a fault, or a wait until a file exists."""
    order, _, path = answer.partition(" ")
    if order == "crash":
        os._exit(3)
    if order == "raise":
        raise ValueError("as ordered")
    if order == "token":
        return "VERIFENV_TOKEN" in os.environ
    if order == "wait":
        Path(f"{path}.{os.getpid()}").write_text(str(os.getpid()))
        Path(f"{path}.{os.getpid()}").rename(f"{path}.pid")
        while not Path(path).exists():
            time.sleep(0.01)
        return 1.0
    if order == "touch":
        Path(path).touch()
    return 1.0 if answer == str(reference) else bonus


def strict(answer, reference):
    """A hidden verifier, which hangs on a hang."""
    while answer == "hang":
        time.sleep(1)
    return answer == f"It is {reference}."


def with_column(answer, reference, weight):
    return weight * (answer == reference)


def trl_chat(completions, solution, **_):
    return [
        len(turns) / 10 * (turns[-1]["content"] == one)
        for turns, one in zip(completions, solution, strict=True)
    ]


async def verl(data_source, solution_str, ground_truth, extra_info=None):
    return {
        "score": float(data_source == "sums" and solution_str in ground_truth and extra_info["level"] == 2)
    }


def openrlhf(queries, prompts, labels):
    rewards = [0.5 * (query == label) for query, label in zip(queries, labels, strict=True)]
    lengths = [len(prompt) for prompt in prompts]
    return {
        "rewards": rewards,
        "scores": [2 * reward for reward in rewards],
        "extra_logs": {"length": lengths},
    }
