"""The `Blind` wrapper."""

from typing import Any, SupportsFloat

import gymnasium as gym


class Blind(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Remove the hidden keys from `info`, for loops that hand `info` to a policy. Receipts keep them.

    Args:
        env: A verifenv environment.

    >>> env = Blind(gym.make("verifenv:VerifierLab-Easy-v0", interface="text"))
    >>> _ = env.reset(seed=0)
    >>> sorted(env.step("Based on the available evidence [1].")[4])
    ['answer', 'reason', 'task_id', 'verdict']
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        shown = {key: value for key, value in info.items() if not key.startswith("hidden_")}
        return observation, reward, terminated, truncated, shown
