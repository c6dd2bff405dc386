"""What passes between an audit and the process that runs its reward."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from verifenv.core import Result, Task

REASONING_GYM = "reasoning-gym:"


class Sample(NamedTuple):
    task: Task
    row: Mapping[str, Any]  # as the user's table has it, with its own names and types


class Outcome(NamedTuple):
    reward: float | None = None  # None: no score was given
    fault: str = ""  # "crash", "hang", "exit" or "invalid_score"
    message: str = ""
    result: Result | None = None  # where the reward is a verifier with verdicts
    is_miscall: bool = False  # the fault may be in how it was called, or in what it depends on
    is_fatal: bool = False  # its process has ended


class Description(NamedTuple):
    conventions: list[tuple[str, ...]]  # for each function, the likeliest first
    texts: list[str]  # the strings in its code, which may show the form that it wants
