"""Copy what a user's reward is given, so that no change of its reaches another verifier or a later call."""

import copy
import gc
from abc import ABC
from collections import deque
from types import SimpleNamespace
from typing import Any, Generic

import numpy as np

from verifenv.core.loading import is_users
from verifenv.core.records import Task

_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})


def private_copy(task: Task) -> Task:
    """Return a task that shares nothing with this one that a reward could change."""
    cells = (task.reference, task.messages, *task.metadata.values())
    if _SCALARS.issuperset(map(type, cells)):
        return task
    reference, metadata, messages, row = copied(
        (
            task.reference,
            dict(task.metadata),
            list(map(dict, task.messages or ())),
            task.row and dict(task.row),
        )
    )
    return Task(task.id, task.prompt, reference, metadata, messages=task.messages and messages, row=row)


def copied(value: Any) -> Any:
    """Return a value with collections, arrays, frames and objects of the user's classes of its own.

    Unlike `copy.deepcopy`, it leaves libraries' other objects alone: a task may hold a model or a lock.
    """
    try:
        return _plain_copy(value)
    except (_NotPlainError, RecursionError):
        return copy.deepcopy(value, _to_leave_alone(value))


class _NotPlainError(Exception):
    """A value holds more than JSON can."""


def _plain_copy(value: Any) -> Any:
    """Copy what most tables hold, several times faster than `copy.deepcopy` does."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is list or kind is tuple:
        return kind(map(_plain_copy, value))
    if kind is dict:
        return {_plain_copy(key): _plain_copy(item) for key, item in value.items()}
    raise _NotPlainError


def _to_leave_alone(value: Any) -> dict[int, Any]:
    """Return the libraries' objects within a value, by their identities."""
    found = {}
    seen = set()
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, dict | list | tuple | set | frozenset | deque) or _is_record(item):
            waiting += [part for part in gc.get_referents(item) if type(part) not in _SCALARS]
        elif not isinstance(item, bytearray | np.ndarray) and not type(item).__module__.startswith("pandas"):
            found[id(item)] = item
    return found


def _is_record(item: object) -> bool:
    """Return whether an object only holds data, or is of the user's own class and extends no library's."""
    kind = type(item)
    if hasattr(kind, "__del__"):  # a copy would close what the original still needs
        return False
    bases = [base for base in kind.__mro__ if base not in (object, ABC, Generic)]
    return kind is SimpleNamespace or (bool(bases) and all(is_users(base.__module__) for base in bases))
