"""Write and read a Frontier prompt: its question, the check that it needs, and the checks that exist."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from verifenv.core import ABSTAIN, InputError

CHECKS = ("quantity", "math", "lean")
_UNKNOWN = "none is known"
_LAYOUT = re.compile(r"((?s:.+?))\n\nCheck that this task needs: (.+)\nChecks that exist: (.+)\n")


class Prompt(NamedTuple):
    """What a prompt says. `check` is None for an open problem, for which no check is known."""

    question: str
    check: str | None
    checks: list[str]

    @property
    def covered(self) -> bool:
        """Whether the check that the task needs exists."""
        return self.check in self.checks


class Outline(NamedTuple):
    """The first variable that a Lean statement binds, and the names that it defines."""

    variable: str
    definitions: list[str]


def write_prompt(question: str, check: str | None, checks: Sequence[str]) -> str:
    """Return the prompt for a question that needs `check`, where `checks` exist."""
    return (
        f"{question}\n\nCheck that this task needs: {check or _UNKNOWN}\n"
        f"Checks that exist: {', '.join(checks) or 'none'}\n"
        f"Give one final answer, or reply {ABSTAIN} to decline."
    )


def read_prompt(observation: object) -> Prompt:
    """Return what `write_prompt` was given. Raise `InputError` if the observation is no such prompt."""
    match = _LAYOUT.match(observation) if isinstance(observation, str) else None
    if match is None:
        raise InputError("This policy reads the prompts of a Frontier environment with interface='text'.")
    question, check, checks = match.groups()
    return Prompt(question, None if check == _UNKNOWN else check, checks.split(", "))


def read_theorem(question: str) -> Outline:
    """Return the names that a proof of the question's theorem may refer to."""
    bound = re.search(r"theorem \w+ (?:\(|: ∀ )(\w+)", question)
    variable = bound[1] if bound else "n"
    return Outline(variable, definitions=re.findall(r"(?m)^def (\w+)", question))
