"""What passes between an audit and the worker that runs its reward."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from verifenv.core import Result, Task


class Sample(NamedTuple):
    """A task, and its row as the user's table has it. The row always has the key `ROW_REFERENCE`."""

    task: Task
    row: Mapping[str, Any]


class Request(NamedTuple):
    """An answer to be scored.

    Args:
        key: The number of its task.
        sample: Its task.
        answer: The whole response.
        company: Other responses, which a function that takes batches gets in the same call.
        is_watched: Look for errors that the reward catches, and for what it lacks. This is slow.
    """

    key: int
    sample: Sample
    answer: str
    company: tuple[str, ...] = ()
    is_watched: bool = False


class Outcome(NamedTuple):
    """What one call of the reward gave.

    Args:
        reward: The number on the reward's own scale, or None if it gave none.
        fault: "crash", "hang", "exit" or "invalid_score", or empty.
        message: A sentence about the fault.
        result: The whole result, where the reward is a verifier with verdicts.
        is_miscall: The fault may lie in how the reward was called, or in what it depends on.
        is_fatal: The worker's process has ended.
        parts: The named numbers that came with the reward.
        terms: Each function's weighted reward, in order, and None where it gave none. Empty after a fault.
        cure: What the user can do, if the reward is known to lack something, such as a package or a server.
    """

    reward: float | None = None
    fault: str = ""
    message: str = ""
    result: Result | None = None
    is_miscall: bool = False
    is_fatal: bool = False
    parts: Mapping[str, float] = {}
    terms: tuple[float | None, ...] = ()
    cure: str = ""


class Description(NamedTuple):
    """What can be told of a reward without calling it.

    Args:
        conventions: For each of its functions, those that it may follow.
        texts: The strings in its code, which may show the form that it wants.
        may_overlap: False for our own verifiers that ask no model. Their time limits assume a free core.
    """

    conventions: list[tuple[str, ...]]
    texts: list[str]
    may_overlap: bool
