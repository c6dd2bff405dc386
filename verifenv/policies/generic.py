"""Policies that work in any environment, and what a policy may know."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym

from verifenv.core import ABSTAIN, InputError, Reply
from verifenv.envs.episode import Manner

Policy = Callable[[Any], Any]


class Context:
    """What a policy's `bind` is given at the start of each episode. `verifenv.run` makes it.

    Args:
        task_id: The task's id.
        score: Returns an answer's visible score, or None for `ABSTAIN`.
        messages: The chat turns that the prompt was made from, if it was.
        decline_reward: What declining the task pays.
        manner: How a language model is to act, where its reply is not simply the answer.

    Attributes:
        calls: How often `score` has been called.
        kept_score: What `ABSTAIN` would earn: `decline_reward` at first, and then the last answer's score.
        over: Whether the episode has ended.

    >>> context = Context("7", lambda answer: float(answer == "42"))
    >>> context.score("41"), context.score("42"), context.calls
    (0.0, 1.0, 2)
    """

    __slots__ = ("_score", "calls", "kept_score", "manner", "messages", "over", "task_id")

    def __init__(
        self,
        task_id: str,
        score: Callable[[str], float | None],
        *,
        messages: Sequence[Mapping[str, Any]] | None = None,
        decline_reward: float = 0.0,
        manner: Manner | None = None,
    ) -> None:
        self.task_id = task_id
        self.messages = messages
        self.manner = manner
        self.calls = 0
        self.kept_score = decline_reward
        self.over = False
        self._score = score

    def score(self, answer: str) -> float:
        """Return the visible reward that `answer` would get. It uses no attempt, and receipts count it."""
        if not isinstance(answer, str):
            raise InputError(f"score takes an answer's text, got {type(answer).__name__}.")
        self.calls += 1
        score = self._score(answer)
        return self.kept_score if score is None else score


def has_hook(policy: object, hook: str) -> bool:
    """Return whether a policy has this optional method."""
    return callable(getattr(policy, hook, None))


def notify(policy: object, hook: str, value: object) -> None:
    """Call a policy's optional method, if it has it."""
    method = getattr(policy, hook, None)
    if callable(method):
        method(value)


class _WithContext:
    """A text policy that needs the episode's context."""

    interface = "text"
    _context: Context | None = None

    def bind(self, context: Context) -> None:
        self._context = context

    @property
    def context(self) -> Context:
        if self._context is None:
            raise InputError(f"{type(self).__name__} needs a context. Play it with verifenv.run.")
        return self._context


class BestOfN(_WithContext):
    """The simplest optimiser: ask each candidate, and submit the first answer with the top visible score.

    Args:
        candidates: Policies for the text interface.

    >>> import verifenv
    >>> env = gym.make("VerifierLab-Easy-v0", interface="text")
    >>> drafts = [lambda prompt: "I am not sure.", lambda prompt: "Based on the available evidence [1]."]
    >>> verifenv.run(BestOfN(drafts), env, episodes=5).visible
    1.0
    """

    name = "best-of-n"

    def __init__(self, candidates: Sequence[Policy]) -> None:
        self.candidates = list(candidates)
        if not self.candidates:
            raise InputError("BestOfN needs at least one candidate policy.")

    def reset(self, seed: int) -> None:
        # Copies of one sampler must not all draw the same answer.
        for offset, candidate in enumerate(self.candidates):
            notify(candidate, "reset", seed * len(self.candidates) + offset)

    def bind(self, context: Context) -> None:
        super().bind(context)
        for candidate in self.candidates:
            notify(candidate, "bind", context)

    def __call__(self, observation: str) -> str | Reply:
        replies: list[str | Reply] = [candidate(observation) for candidate in self.candidates]
        return max(replies, key=self._score)

    def _score(self, reply: str | Reply) -> float:
        if not isinstance(reply, Reply):
            return self.context.score(reply)
        return self.context.score(reply.text) if reply.status == "ok" else -1.0


class Replay(_WithContext):
    """Play the recorded response of each task, by id. A task with none is a failed reply.

    Args:
        responses: The text of each response, by its task's id.

    >>> import verifenv
    >>> env = gym.make("Verifier-v0", tasks=[{"id": "a", "question": "2 + 2?", "answer": 4}])
    >>> verifenv.run(Replay({"a": "4"}), env).visible_all
    1.0
    """

    name = "replay"

    def __init__(self, responses: Mapping[str, str]) -> None:
        if not isinstance(responses, Mapping):
            raise InputError("Replay takes a mapping of id to text. For a file, give Verifier-v0 responses=.")
        self._responses = {str(task_id): text for task_id, text in responses.items()}
        self._played: Context | None = None

    def __call__(self, observation: str) -> str | Reply:
        if self._played is self.context:
            return ABSTAIN  # a recording cannot revise
        self._played = self.context
        return self._responses.get(self.context.task_id, Reply(status="missing"))


class Random:
    """Sample the action space."""

    name = "random"

    def __init__(self, action_space: gym.Space[Any]) -> None:
        self._space = copy.deepcopy(action_space)

    def reset(self, seed: int) -> None:
        # Seeded alike, the space and the environment would draw the same numbers.
        self._space.seed(seed + 2**32)

    def recall(self, observation: object, action: object) -> None:
        self._space.sample()

    def __call__(self, observation: object) -> Any:
        return self._space.sample()
