"""The numeric view of a registered environment: the action picks the policy that writes the answer."""

from typing import Any

import gymnasium as gym
import numpy as np

from verifenv.core import InputError
from verifenv.envs.custom.definition import Definition, call

_LARGEST = float(np.finfo(np.float32).max)  # Gymnasium's checker objects to infinite bounds


class PolicyPicker:
    """Observation: what the user's `observe` returns, if there is one. Action: a policy's place in the dict.

    Args:
        definition: The user's functions.
        example: A prompt, whose number of values all others must share.
    """

    bounds = (-_LARGEST, _LARGEST)
    reasons: tuple[str, ...] = ()

    def __init__(self, definition: Definition, example: str) -> None:
        self._definition = definition
        self._names = list(definition.policies)
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(len(self._names))
        self.size = len(self._values(example))

    def observe(self, prompt: str) -> list[float]:
        values = self._values(prompt)
        if len(values) != self.size:
            raise InputError(
                f"observe of {self._definition.id} returned {len(values)} values for {prompt!r:.60}, but "
                f"{self.size} for another prompt. Pad or cut them to one size."
            )
        return values

    def write(self, prompt: str, action: Any) -> str:
        chosen = np.asarray(action)
        if chosen.size != 1 or chosen.item() not in range(len(self._names)):
            choices = ", ".join(f"{place} ({name})" for place, name in enumerate(self._names))
            raise InputError(f"An action is one of {choices}, got {action!r:.60}.")
        return self._definition.answer(self._names[int(chosen.item())], prompt)

    def _values(self, prompt: str) -> list[float]:
        if self._definition.observe is None:
            return []
        what = f"observe of {self._definition.id}"
        returned = call(what, self._definition.observe, prompt)
        try:
            values = np.asarray(returned, dtype=np.float64).ravel()
        except (TypeError, ValueError, OverflowError):
            values = np.array([np.nan])
        if not np.all(np.abs(values) <= _LARGEST):
            raise InputError(
                f"{what} returned {returned!r:.60} for {prompt!r:.60}. Return a list or an array of finite "
                "numbers that fit a 32-bit float, best from -1 to 1."
            )
        finite: list[float] = values.tolist()
        return finite
