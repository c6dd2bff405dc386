"""The frozen records that pass between tasks, verifiers, environments and policies."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cache
from numbers import Integral, Real
from typing import Any, Final, NoReturn

from verifenv.core.errors import InputError, unknown
from verifenv.core.reasons import REASONS, Category

ABSTAIN: Final = "ABSTAIN"
"""The text action that declines a task or, after an attempt, stops and keeps that answer."""

OPEN_PROBLEM: Final = "verifenv_open_problem"
"""A task whose metadata sets this key has no executable specification, so no verifier may decide it."""

_SNAKE_CASE = re.compile(r"[a-z][a-z0-9_]*")


class Verdict(StrEnum):
    """What a check established: the answer, a concrete failure, or nothing."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    ABSTAIN = "abstain"


_DEFAULT_REASON = {Verdict.ACCEPTED: "passed", Verdict.REJECTED: "failed", Verdict.ABSTAIN: "undecided"}


class _ReadOnlyDict(dict[str, Any]):
    """Unlike a mapping proxy, it pickles and encodes as JSON."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("This mapping is read-only. Copy it with dict(...) to change it.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return _ReadOnlyDict, (dict(self),)


@dataclass(frozen=True, slots=True)
class Result:
    """A verifier's finding on one answer.

    `reason` is a snake_case code and `detail` a sentence; both may be shown to the policy. `category`
    types an abstention, and `parts` names what the score is made of.

    >>> Result("abstain", 0.0, "timeout").category.value
    'resource_limit'
    """

    verdict: Verdict
    score: float
    reason: str = ""
    detail: str = ""
    _: KW_ONLY
    category: Category | None = None
    parts: Mapping[str, float] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        fix = object.__setattr__
        if type(self.verdict) is not Verdict:
            if self.verdict not in _DEFAULT_REASON:
                raise unknown("verdict", self.verdict, list(Verdict))
            fix(self, "verdict", Verdict(self.verdict))
        if not self.reason:
            fix(self, "reason", _DEFAULT_REASON[self.verdict])
        elif self.reason not in REASONS and not _SNAKE_CASE.fullmatch(self.reason):
            raise InputError(f"reason must be a snake_case code, got {self.reason!r}. Put prose in detail.")
        sentence, category = REASONS.get(self.reason, ("", None))
        fix(self, "detail", str(self.detail or sentence))
        fix(self, "parts", _ReadOnlyDict(self.parts))
        if self.verdict == "abstain":
            if self.category is not None and self.category not in list(Category):
                raise unknown("category", self.category, list(Category))
            fix(self, "category", Category(self.category or category or Category.INSUFFICIENT_EVIDENCE))
        elif self.category is not None:
            raise InputError(f"Only an abstention has a category, but the verdict is {self.verdict}.")


@cache
def accepted(reason: str = "passed") -> Result:
    return Result(Verdict.ACCEPTED, 1.0, reason)


@cache
def rejected(reason: str) -> Result:
    return Result(Verdict.REJECTED, 0.0, reason)


@cache
def abstain(reason: str) -> Result:
    return Result(Verdict.ABSTAIN, 0.0, reason)


def scored(score: float, accept_at: float, reason: str, parts: Mapping[str, float]) -> Result:
    """Accepted from `accept_at` up; below it, rejected for `reason` and keeping its score."""
    if score >= accept_at:
        return Result(Verdict.ACCEPTED, score, "passed", parts=parts)
    return Result(Verdict.REJECTED, score, reason, parts=parts)


def scalar_as_text(value: Any) -> Any:
    """Spell a number or a bool as a person would type it (18.0 is "18"), and leave all else alone."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral | Decimal):
        return str(value)
    if isinstance(value, Real):
        return None if value != value else str(value).removesuffix(".0")
    return value


@dataclass(frozen=True, slots=True)
class Task:
    """One problem. A policy sees `prompt`; `reference` and `metadata` are for verifiers alone.

    A numeric id or reference becomes text. `messages` keeps the chat turns that the prompt came from.

    >>> Task(7, "What is 6 times 3?", 18.0).reference
    '18'
    """

    id: str
    prompt: str
    reference: Any = field(default=None, hash=False)
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    _: KW_ONLY
    messages: Sequence[Mapping[str, Any]] | None = field(default=None, hash=False)
    row: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.prompt, str):
            raise InputError(f"A task's prompt must be text, got {type(self.prompt).__name__}.")
        fix = object.__setattr__
        if type(self.id) is not str or type(self.reference) is not str:
            fix(self, "id", str(scalar_as_text(self.id)))
            fix(self, "reference", scalar_as_text(self.reference))
        # Both verifiers get the same task, so one must not be able to leave a note for the other.
        fix(self, "metadata", _ReadOnlyDict(self.metadata or {}))
        if self.messages is not None:
            fix(self, "messages", tuple(map(_ReadOnlyDict, self.messages)))


@dataclass(frozen=True, slots=True)
class Reply:
    """What a text policy may return in place of a string.

    Any status but "ok" is a failed reply: `run` counts it apart and never steps it. `metadata` goes
    into the receipts.
    """

    text: str = ""
    _: KW_ONLY
    status: str = "ok"
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)


Verifier = Callable[[str, Task], Result | bool | float | None]
