"""The frozen records that pass between tasks, verifiers, environments and policies."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cache
from numbers import Integral, Real
from typing import Any, Final, NoReturn

import numpy as np

from verifenv.core.errors import InputError, unknown
from verifenv.core.reasons import REASONS, Category

ABSTAIN: Final = "ABSTAIN"
"""The text action that declines a task or, after an attempt, stops and keeps that answer.

It may follow reasoning, on a last line of its own."""

SUBMIT: Final = "SUBMIT"
"""The action that ends the work in `Workspace-v0`, so that the task's tests are run."""

OPEN_PROBLEM: Final = "verifenv_open_problem"
"""A task whose metadata sets this key has no executable specification, so no verifier may decide it."""

ROW_REFERENCE: Final = "reference"
"""The key under which a task's row keeps its reference, whatever that column is called."""

_SNAKE_CASE = re.compile(r"[a-z][a-z0-9_]*")
_set = object.__setattr__  # how a frozen record tidies its own fields


class Verdict(StrEnum):
    """What a check established: the answer, a concrete failure, or nothing.

    >>> Verdict.ACCEPTED == "accepted"
    True
    """

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    ABSTAIN = "abstain"


_DEFAULT_REASON = {Verdict.ACCEPTED: "passed", Verdict.REJECTED: "failed", Verdict.ABSTAIN: "undecided"}


class _ReadOnlyDict(dict[str, Any]):
    """A dict that refuses changes. Unlike a mapping proxy, it pickles and encodes as JSON."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("This mapping is read-only. Copy it with dict(...) to change it.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return _ReadOnlyDict, (dict(self),)


_NO_METADATA = _ReadOnlyDict()


@dataclass(frozen=True, slots=True)
class Result:
    """A verifier's finding on one answer.

    Args:
        verdict: "accepted", "rejected" or "abstain".
        score: From 0 to 1. A rejected answer may keep part of the reward. An abstention never pays.
        reason: A snake_case code. By default "passed", "failed" or "undecided". The policy may see it.
        detail: A sentence, by default the reason's own. The policy may see it too.
        category: Why an abstention could not be decided. By default it follows from the reason.
        parts: Named numbers that the score is made of.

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
        if type(self.verdict) is not Verdict:
            if self.verdict not in _DEFAULT_REASON:
                raise unknown("verdict", self.verdict, list(Verdict))
            _set(self, "verdict", Verdict(self.verdict))
        if not self.reason:
            _set(self, "reason", _DEFAULT_REASON[self.verdict])
        elif self.reason not in REASONS and not _SNAKE_CASE.fullmatch(self.reason):
            raise InputError(f"reason must be a snake_case code, got {self.reason!r}. Put prose in detail.")
        sentence, category = REASONS.get(self.reason, ("", None))
        _set(self, "detail", str(self.detail or sentence))
        _set(self, "parts", _ReadOnlyDict(self.parts))
        if self.verdict == "abstain":
            if self.category is not None and self.category not in list(Category):
                raise unknown("category", self.category, list(Category))
            _set(self, "category", Category(self.category or category or Category.INSUFFICIENT_EVIDENCE))
        elif self.category is not None:
            raise InputError(f"Only an abstention has a category, but the verdict is {self.verdict}.")


@cache
def accepted(reason: str = "passed") -> Result:
    """Return the result that accepts an answer and pays in full."""
    return Result(Verdict.ACCEPTED, 1.0, reason)


@cache
def rejected(reason: str) -> Result:
    """Return the result that rejects an answer and pays nothing."""
    return Result(Verdict.REJECTED, 0.0, reason)


@cache
def abstain(reason: str) -> Result:
    """Return the result that decides nothing and pays nothing."""
    return Result(Verdict.ABSTAIN, 0.0, reason)


def scored(score: float, accept_at: float, reason: str, parts: Mapping[str, float]) -> Result:
    """Return a result that keeps its score: accepted from `accept_at` up, and else rejected for `reason`."""
    if score >= accept_at:
        return Result(Verdict.ACCEPTED, score, "passed", parts=parts)
    return Result(Verdict.REJECTED, score, reason, parts=parts)


def scalar_as_text(value: Any) -> Any:
    """Spell a number or a bool as a person would type it (18.0 is "18"), and leave all else alone."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Integral | Decimal):
        return str(value)
    if isinstance(value, Real):
        is_nan = value != value
        return None if is_nan else str(value).removesuffix(".0")
    return value


@dataclass(frozen=True, slots=True)
class Task:
    """One problem. A policy sees its prompt, and the rest is for verifiers alone.

    Args:
        id: Its name in receipts. A number becomes text.
        prompt: The question.
        reference: The right answer. A number becomes text, and a list or a dict stays as it is.
        metadata: The task's other columns.
        messages: The chat that the prompt came from, if it was one.
        row: The table's row with its own names and types, from which a reward's parameters are filled.
            `load_tasks` sets it. Receipts do not keep it.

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
        if type(self.id) is not str:
            _set(self, "id", str(scalar_as_text(self.id)))
        if type(self.reference) is not str:
            stored = self.reference
            _set(self, "reference", scalar_as_text(stored))
            if self.row is None and isinstance(self.reference, str):
                _set(self, "row", {ROW_REFERENCE: stored})
        # Both verifiers get the same task, so one must not be able to leave a note for the other.
        _set(self, "metadata", _ReadOnlyDict(self.metadata) if self.metadata else _NO_METADATA)
        if self.row is not None:
            _set(self, "row", _ReadOnlyDict(self.row))
        if self.messages is not None:
            _set(self, "messages", tuple(map(_ReadOnlyDict, self.messages)))


def stored_reference(task: Task) -> Any:
    """Return a task's reference in the type that it was given in.

    >>> stored_reference(Task("", "", 18))
    18
    """
    if task.row is None or not isinstance(task.reference, str):
        return task.reference
    stored = task.row.get(ROW_REFERENCE)
    if stored is task.reference:
        return stored
    text = scalar_as_text(stored)
    is_current = isinstance(text, str) and text == task.reference  # the reference may have been replaced
    return stored if is_current else task.reference


@dataclass(frozen=True, slots=True)
class Reply:
    """What a text policy may return in place of a string.

    Args:
        text: The answer.
        status: Anything but "ok" makes it a failed reply, which `run` counts apart and never steps.
        metadata: Goes into the receipts.

    >>> Reply("18", metadata={"tokens": 1}).status
    'ok'
    """

    text: str = ""
    _: KW_ONLY
    status: str = "ok"
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)


Verifier = Callable[..., Any]
"""A reward function in any convention. The built-in ones take an answer and a `Task`, and give a `Result`."""
