"""Where an episode stands, and what a policy may be told of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from verifenv.core import ABSTAIN, Result, Task

_BEFORE_THE_WORD = re.compile(r"[\s*`\"']*")
_AFTER_THE_WORD = re.compile(r"[\s*`\"'.]*")


def is_abstention(answer: str) -> bool:
    """Return whether the answer's last line is only `ABSTAIN`: bare, or in quotes, emphasis or a fence."""
    if ABSTAIN not in answer:  # this runs on every step
        return False
    before, _, after = answer.rpartition(ABSTAIN)
    line_start = max(before.rfind("\n"), before.rfind("\r")) + 1
    return bool(_AFTER_THE_WORD.fullmatch(after) and _BEFORE_THE_WORD.fullmatch(before, line_start))


class Attempt(NamedTuple):
    """An answer, and what both verifiers made of it."""

    answer: str
    visible: Result
    hidden: Result


@dataclass(slots=True)
class EpisodeState:
    """One task, and how far it has been played. It holds hidden results, so no policy is given it.

    Args:
        task: The task.
        max_attempts: How many attempts the episode allows.
        attempts: How many have been made.
        commands: How many steps have run a command, and ended no attempt.
        last: The attempt that counts if the episode ends here.
        over: Whether it has ended.
        features: The prompt as numbers, in the numeric interface.
        shown: The latest observation, as the receipts hold it.
    """

    task: Task
    max_attempts: int
    attempts: int = 0
    commands: int = 0
    last: Attempt | None = None
    over: bool = False
    features: list[float] = field(default_factory=list)
    shown: Any = None

    @property
    def steps(self) -> int:
        """How many steps have been taken. Receipts number them as `attempt`."""
        return self.attempts + self.commands


class Manner(NamedTuple):
    """How a language model is to act, where its reply is not simply the answer.

    Args:
        system: What it is told first.
        action_in: Returns the action in its reply.
        silence: What it is shown in place of an empty observation.
    """

    system: str
    action_in: Callable[[str], str]
    silence: str


class Briefing(NamedTuple):
    """All that a policy may have of an episode besides its observations and rewards.

    Args:
        task_id: The task's id.
        score: Returns an answer's visible score, or None for `ABSTAIN`.
        messages: The chat turns that the prompt was made from, if it was.
        decline_reward: What declining the task pays.
        manner: How a language model is to act, if it is not just to answer.
    """

    task_id: str
    score: Callable[[str], float | None]
    messages: list[dict[str, str]] | None
    decline_reward: float
    manner: Manner | None = None
