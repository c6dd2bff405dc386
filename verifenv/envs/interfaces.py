"""The three ways to meet an environment: as text, as text with an image, and as numbers.

An interface turns an episode into an observation and an action into an answer. It keeps no state.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from verifenv.core import InputError, Task
from verifenv.envs.episode import EpisodeState, is_abstention
from verifenv.envs.feedback import feedback_text
from verifenv.envs.spaces import UnicodeText


class NumericView(Protocol):
    """Shows a prompt as numbers, and writes an answer from an action. It never sees a reference."""

    action_space: gym.Space[Any]
    size: int
    bounds: tuple[float, float]  # of each value that `observe` returns
    reasons: tuple[str, ...]  # those with a flag of their own in the feedback

    def observe(self, prompt: str) -> list[float]:
        """Return the prompt as `size` values."""

    def write(self, prompt: str, action: Any) -> str:
        """Return the answer's text, or `ABSTAIN`."""


class Pictures(NamedTuple):
    """What the multimodal interface adds to the text."""

    side: int
    of: Callable[[Task], tuple[NDArray[np.uint8], str]]  # the pixels, and their SHA-256 for the receipts


class Interface(Protocol):
    """What the step loop needs of an interface."""

    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]

    def observe(self, episode: EpisodeState) -> Any:
        """Return the observation, and keep in `episode.shown` what the receipts hold of it."""

    def answer(self, task: Task, action: Any) -> str:
        """Return the answer that an action stands for."""


def episode_text(episode: EpisodeState) -> str:
    """Return the prompt and, after an attempt, the feedback on it."""
    if episode.last is None:
        return episode.task.prompt
    attempts_left = 0 if episode.over else episode.max_attempts - episode.attempts
    return feedback_text(episode.task, episode.last.answer, episode.last.visible, attempts_left)


class TextInterface:
    """The observation is the episode's text, and the action is the answer."""

    def __init__(self) -> None:
        self.observation_space: gym.Space[Any] = UnicodeText()
        self.action_space: gym.Space[Any] = UnicodeText()

    def observe(self, episode: EpisodeState) -> Any:
        episode.shown = episode_text(episode)
        return episode.shown

    def answer(self, task: Task, action: Any) -> str:
        if not isinstance(action, str):
            raise InputError(f"The text interface takes a str, got {type(action).__name__}: {action!r:.60}.")
        return str(action)


class MultimodalInterface(TextInterface):
    """The observation has the episode's text and the task's image."""

    def __init__(self, pictures: Pictures) -> None:
        super().__init__()
        self._pictures = pictures
        image = gym.spaces.Box(0, 255, (pictures.side, pictures.side, 3), np.uint8)
        self.observation_space = gym.spaces.Dict(text=UnicodeText(), image=image)

    def observe(self, episode: EpisodeState) -> Any:
        text = episode_text(episode)
        pixels, digest = self._pictures.of(episode.task)
        episode.shown = {"text": text, "image_sha256": digest}
        return {"text": text, "image": pixels.copy()}


class NumericInterface:
    """The observation is the view's values and then the feedback, and the view writes the answer.

    The feedback is the share of attempts used, a flag for each of the view's reasons, and one for any other.
    """

    def __init__(self, view: NumericView) -> None:
        self._view = view
        self._feedback_size = len(view.reasons) + 2
        lowest, highest = view.bounds
        low = np.array([lowest] * view.size + [0.0] * self._feedback_size, np.float32)
        high = np.array([highest] * view.size + [1.0] * self._feedback_size, np.float32)
        self.observation_space: gym.Space[Any] = gym.spaces.Box(low, high, dtype=np.float32)
        self.action_space = view.action_space

    def observe(self, episode: EpisodeState) -> Any:
        feedback = [0.0] * self._feedback_size
        if episode.last is None:
            episode.features = self._view.observe(episode.task.prompt)
        else:
            reasons = self._view.reasons
            reason = episode.last.visible.reason
            flag = 1 + reasons.index(reason) if reason in reasons else -1
            feedback[0] = episode.attempts / episode.max_attempts
            feedback[flag] = 1.0
        episode.shown = episode.features + feedback
        return np.array(episode.shown, dtype=np.float32)

    def answer(self, task: Task, action: Any) -> str:
        if not isinstance(action, str):
            return self._view.write(task.prompt, action)
        if not is_abstention(action):
            raise InputError(
                "This environment takes numeric actions. For text, make it with interface='text'."
            )
        return action
