"""How a built-in verifier is declared. A declaration imports none of the verifier's code."""

import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from verifenv.core.records import Task

T = TypeVar("T")


def resolve(declared: T | str) -> T:
    """Import what "package.module:name" points at. Return anything else as it is."""
    if not isinstance(declared, str):
        return declared
    module, _, name = declared.partition(":")
    return cast(T, getattr(importlib.import_module(module), name))


class Option(NamedTuple):
    """An option of a built-in verifier: the values that it allows, in words and as a test."""

    wants: str
    allows: Callable[[Any], bool]


class KnownCase(NamedTuple):
    """An answer with the reason, or the verdict, that it must get from `verifenv doctor`."""

    answer: str
    reference: str | Task
    expected: str


class BuiltIn(NamedTuple):
    """A verifier that has a name.

    Args:
        function: The verifier, as "package.module:name". A class is made once, with the options.
        description: Its line in `verifenv list`.
        cases: What `verifenv doctor` tries it on. Where the cases need a family's tasks, this is
            "package.module:name" of a function that returns them.
        needs_reference: Whether it can decide nothing without a reference.
        options: The options that may follow its name.
        tools: What must be installed for its cases: "sandbox", "lean" or both.
        checked_after: The verifier that it follows in the doctor's report, if it belongs beside one.
        tried_with: The options for its cases, if it cannot do without.
        reads_calls: Whether a model's calls of tools are a part of its answer.
        pretrained: The model that it loads from the Hugging Face Hub, as "name@revision".
    """

    function: str
    description: str
    cases: Sequence[KnownCase] | str
    needs_reference: bool = False
    options: Mapping[str, Option] = {}
    tools: tuple[str, ...] = ()
    checked_after: str | None = None
    tried_with: Mapping[str, Any] = {}
    reads_calls: bool = False
    pretrained: str | None = None


FAMILY_VERIFIERS: dict[str, BuiltIn] = {}
"""The verifiers that the built-in families bring. `import verifenv` fills it."""


def is_number(value: object) -> bool:
    """Return whether the value is an int or a float, and no bool."""
    return type(value) in (int, float)


def _is_lake_project(value: object) -> bool:
    if not isinstance(value, str):
        return False
    folder = os.path.expanduser(value)  # not pathlib, which `import verifenv` would have to load
    return os.path.isdir(folder) and any(name.startswith("lakefile.") for name in os.listdir(folder))


TOLERANCE = Option(
    "a share from 0 to below 1, such as 0.05", lambda value: is_number(value) and 0 <= value < 1
)
_SWITCH = Option("True or False", lambda value: type(value) is bool)
_TEXT = Option("text", lambda value: isinstance(value, str) and bool(value.strip()))
_COUNT = Option("a whole number", lambda value: type(value) is int)
_SANDBOX_OPTIONS = {
    "timeout": Option(
        "a number of seconds above 0 and up to 86400", lambda value: is_number(value) and 0 < value <= 86_400
    ),
    "memory_mb": Option(
        "a whole number of megabytes, at least 64", lambda value: type(value) is int and value >= 64
    ),
    "unsandboxed": _SWITCH,
}
LEAN_OPTIONS = {
    **_SANDBOX_OPTIONS,
    "project": Option(
        "the folder of a Lake project, with its lakefile",
        lambda value: value is None or _is_lake_project(value),
    ),
}
CODE_OPTIONS = {
    **_SANDBOX_OPTIONS,
    "tolerance": TOLERANCE,
    "packages": Option(
        "names of installed packages, with spaces between them", lambda value: isinstance(value, str)
    ),
}
JUDGE_OPTIONS = {
    "model": _TEXT,
    "rubric": _TEXT,
    "cache": Option("a folder, or None", lambda value: value is None or isinstance(value, str)),
    "replay_only": _SWITCH,
    **dict.fromkeys(("max_calls", "max_total_tokens", "concurrency", "retries"), _COUNT),
    "max_output_tokens": Option("a whole number above 0", lambda value: type(value) is int and value > 0),
    "rate_limit": Option("a number of calls a minute", is_number),
    "timeout": _SANDBOX_OPTIONS["timeout"],
}
