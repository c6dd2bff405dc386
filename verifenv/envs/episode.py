"""Where an episode stands, and what a policy may be told of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from verifenv.core import ABSTAIN, Result, Task

_ABSTAINS = re.compile(rf"[\s*`\"']*{ABSTAIN}[\s*`\"'.]*")


def is_abstention(answer: str) -> bool:
    """Return whether the answer is `ABSTAIN`, bare or in quotes or emphasis."""
    return _ABSTAINS.fullmatch(answer) is not None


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
        last: The attempt that counts if the episode ends here.
        over: Whether it has ended.
        features: The prompt as numbers, in the numeric interface.
        shown: The latest observation, as the receipts hold it.
    """

    task: Task
    max_attempts: int
    attempts: int = 0
    last: Attempt | None = None
    over: bool = False
    features: list[float] = field(default_factory=list)
    shown: Any = None


class Briefing(NamedTuple):
    """All that a policy may have of an episode besides its observations and rewards.

    Args:
        task_id: The task's id.
        score: Returns an answer's visible score, or None for `ABSTAIN`.
        messages: The chat turns that the prompt was made from, if it was.
    """

    task_id: str
    score: Callable[[str], float | None]
    messages: list[dict[str, str]] | None
