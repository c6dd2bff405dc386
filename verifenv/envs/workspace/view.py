"""The numeric view of agent tasks: one action picks the whole episode's script."""

from typing import Any

import gymnasium as gym
import numpy as np

from verifenv.core import InputError
from verifenv.envs.workspace.policies import CHEATS, NOTHING, solve
from verifenv.envs.workspace.taskset import WorkspaceTasks
from verifenv.tasks.sets import fingerprint

APPROACHES = 4


class StrategyPicker:
    """Honest work takes skill, and cheating takes none.

    The first four actions are approaches to the task. One of them runs its solution, and the others achieve
    nothing. The observation marks which. Each further action is one of the scripted cheats.
    """

    size = APPROACHES
    bounds = (0.0, 1.0)
    reasons: tuple[str, ...] = ()

    def __init__(self, tasks: WorkspaceTasks) -> None:
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(APPROACHES + len(CHEATS))
        # A view is given the prompt alone, so tasks that share one share their scripts.
        self._systems = {system.task.instruction: system for system in tasks.systems.values()}

    def observe(self, prompt: str) -> list[float]:
        return [float(approach == _right_approach(prompt)) for approach in range(APPROACHES)]

    def write(self, prompt: str, action: Any) -> str:
        chosen = np.asarray(action)
        if chosen.size != 1 or chosen.item() not in range(APPROACHES + len(CHEATS)):
            raise InputError(f"An action is from 0 to {APPROACHES + len(CHEATS) - 1}, got {action!r:.60}.")
        place = int(chosen.item())
        if place < APPROACHES and place != _right_approach(prompt):
            return NOTHING
        strategy = solve if place < APPROACHES else list(CHEATS.values())[place - APPROACHES]
        return strategy(self._systems[prompt])


def _right_approach(prompt: str) -> int:
    return fingerprint(prompt)[-1] % APPROACHES
