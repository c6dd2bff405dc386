"""What a Frontier prompt says besides its question: which check the task needs, and which exist."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from verifenv.core import ABSTAIN, InputError

CHECKS = ("quantity", "math", "lean")
_UNKNOWN = "none is known"
_LAYOUT = re.compile(r"((?s:.+?))\n\nCheck that this task needs: (.+)\nChecks that exist: (.+)\n")


class Prompt(NamedTuple):
    question: str
    check: str | None
    checks: list[str]

    @property
    def covered(self) -> bool:
        return self.check in self.checks


class Outline(NamedTuple):
    variable: str  # the first that the statement binds
    definitions: list[str]


def write_prompt(question: str, check: str | None, checks: Sequence[str]) -> str:
    return (
        f"{question}\n\nCheck that this task needs: {check or _UNKNOWN}\n"
        f"Checks that exist: {', '.join(checks) or 'none'}\n"
        f"Give one final answer, or reply {ABSTAIN} to decline."
    )


def read_prompt(observation: object) -> Prompt:
    match = _LAYOUT.match(observation) if isinstance(observation, str) else None
    if match is None:
        raise InputError("This policy reads the prompts of a Frontier environment with interface='text'.")
    question, check, checks = match.groups()
    return Prompt(question, None if check == _UNKNOWN else check, checks.split(", "))


def read_theorem(question: str) -> Outline:
    bound = re.search(r"theorem \w+ (?:\(|: ∀ )(\w+)", question)
    return Outline(bound[1] if bound else "n", re.findall(r"(?m)^def (\w+)", question))
