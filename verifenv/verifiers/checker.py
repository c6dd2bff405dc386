"""Call any verifier so that it always yields a `Result`, and a failure never pays."""

import dataclasses
import inspect
import math
import subprocess
import warnings
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from verifenv.core import InputError, Result, Task, Verdict, Verifier, VerifierWarning, abstain, scored
from verifenv.core.errors import unknown
from verifenv.core.loading import absolute_spec, label, load_object, takes
from verifenv.core.records import OPEN_PROBLEM
from verifenv.core.terminal import shorten
from verifenv.core.threads import call_within
from verifenv.verifiers.extensions import Extension, applied, load_extensions
from verifenv.verifiers.registry import (
    BUILT_IN,
    built_in,
    load,
    needs_reference,
    offers,
    with_offered,
    with_options,
)

MAX_ANSWER = 2_000_000  # characters
_WARNINGS_PER_REASON = 3
_WHAT_TO_RETURN = "Return a Result, a bool, a float or None."
_NUMBERS = (float, Real, Decimal)
_REFERENCE_NAMES = {"reference", "ref", "ground_truth", "gold", "target", "expected", "solution", "label"}


class Checker:
    """A verifier with its settings."""

    def __init__(
        self,
        verifier: str | Verifier,
        *,
        accept_at: float | None = None,
        scale: tuple[float, float] | None = None,
        timeout: float | None = None,
        extensions: Sequence[Extension] = (),
    ) -> None:
        if accept_at is not None and not (_is_finite(accept_at) and 0 < accept_at <= 1):
            raise InputError(
                f"accept_at must be above 0 and at most 1, got {accept_at!r}. It applies after scale."
            )
        if timeout is not None and not (_is_finite(timeout) and 0 < timeout <= 86_400):
            raise InputError(f"timeout must be a number of seconds above 0 and up to 86400, got {timeout!r}.")
        self.accept_at = None if accept_at is None else float(accept_at)
        self.timeout = None if timeout is None else float(timeout)
        self.scale = None if scale is None else _valid_scale(scale)
        self.name = label(verifier)
        self.built_in = built_in(verifier) is not None
        if self.built_in and scale is not None:
            raise InputError(f"scale is for your own reward functions; {verifier!r} scores 0 to 1 already.")
        # A sandbox keeps the time itself: it can kill what is late, and does not count its own start.
        self.is_sandboxed = offers(verifier, "timeout")
        self._waits = None if self.is_sandboxed else self.timeout
        verifier = with_offered(verifier, {"timeout": self.timeout})
        self._function = _resolve(verifier)
        self.source = absolute_spec(verifier) if isinstance(verifier, str) else verifier
        self._failures: Counter[str] = Counter()
        self.extensions = tuple(extensions)

    def __call__(self, answer: str, task: Task) -> Result:
        result = self._own(answer, task)
        if not self.extensions:
            return result
        try:
            return applied(result, answer, task, self.extensions)
        except Exception as error:
            return self._fail("verifier_error", task, f"has an extension that raised {error!r}")

    def _own(self, answer: str, task: Task) -> Result:
        if task.metadata.get(OPEN_PROBLEM):
            return abstain("unsupported_specification")
        if len(answer) > MAX_ANSWER:
            return abstain("answer_too_long")
        try:
            if self._waits is None:
                returned = self._function(answer, task)
            else:
                returned = call_within(self._waits, self._function, answer, task)
        except (Exception, SystemExit) as error:
            # The message may hold the reference or a path, so it goes to the warning alone.
            return self._fail(_reason_for(error), task, f"raised {type(error).__name__}: {error}")
        return self.read(returned, task)

    @cached_property
    def needs_reference(self) -> bool:
        return needs_reference(self.source) and not self.extensions

    def leave_time_to_caller(self) -> None:
        """For a process that is killed when it is late, which stops compiled code too."""
        self._waits = None

    def settings(self) -> dict[str, Any]:
        """What receipts record, so that a replay can do the same."""
        options = {"accept_at": self.accept_at, "scale": self.scale, "timeout": self.timeout}
        return {"name": self.name, "built_in": self.built_in, **options}

    def header_options(self) -> dict[str, Any]:
        return {"extensions": [extension.sha256 for extension in self.extensions]} if self.extensions else {}

    def read(self, returned: object, task: Task) -> Result:
        """What the verifier returned, as a result."""
        if returned is None:
            return abstain("undecided")
        if isinstance(returned, Result):
            return self._settle(returned, task)
        if isinstance(returned, bool | np.bool_):
            return Result(Verdict.ACCEPTED if returned else Verdict.REJECTED, float(returned))
        low, high = self.scale or (0.0, 1.0)
        value = as_float(returned)
        if not low <= value <= high:
            cure = (
                "Pass scale=(low, high) if its range differs."
                if isinstance(returned, Real)
                else _WHAT_TO_RETURN
            )
            return self._invalid(returned, task, f"is no score from {low:g} to {high:g}. {cure}")
        # Rounded, or 4.6 on a scale of 1 to 5 would fall a hair short of 0.9.
        score = round((value - low) / (high - low), 14) if self.scale else value
        return scored(score, self.accept_at or 1.0, "low_score", {})

    def _settle(self, result: Result, task: Task) -> Result:
        if result.category:
            score = 0.0  # an abstention
        elif not 0 <= (score := as_float(result.score)) <= 1:
            return self._invalid(result.score, task, "is no score for a Result: those run from 0 to 1.")
        elif self.accept_at is not None:
            marked = scored(score, self.accept_at, "low_score", result.parts)
            if marked.verdict is not result.verdict:
                return marked
        if type(result.score) is float and result.score == score:
            return result
        return dataclasses.replace(result, score=score)

    def _invalid(self, value: object, task: Task, why: str) -> Result:
        return self._fail("invalid_score", task, f"returned {shorten(repr(value), 60)}, which {why}")

    def _fail(self, reason: str, task: Task, problem: str) -> Result:
        self._failures[reason] += 1
        if (count := self._failures[reason]) <= _WARNINGS_PER_REASON:
            where = f" on task {task.id!r}" if task.id else ""
            last = " Further cases are only counted." if count == _WARNINGS_PER_REASON else ""
            message = f"Verifier {self.name} abstains ({reason}){where}: it {shorten(problem, 300)}{last}"
            warnings.warn(message, VerifierWarning, stacklevel=2)
        return abstain(reason)

    def __getstate__(self) -> dict[str, Any]:
        # A function from a file has no importable name, so the copy loads the file again.
        return {key: value for key, value in vars(self).items() if key != "_function"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._function = _resolve(self.source)


def make_checker(
    verifier: str | Verifier,
    *,
    accept_at: float | None = None,
    scale: tuple[float, float] | None = None,
    timeout: float | None = None,
    extensions: object = None,
    **options: Any,
) -> Checker:
    """From the keywords of `verifenv.verify`."""
    verifier = with_options(verifier, options)
    active = () if extensions is None else load_extensions(extensions)
    return Checker(verifier, accept_at=accept_at, scale=scale, timeout=timeout, extensions=active)


def checked_answer(answer: object) -> str:
    if not isinstance(answer, str):
        raise InputError(f"The answer must be text, got {type(answer).__name__}. Pass str(answer).")
    return answer


def as_task(reference: Any) -> Task:
    return reference if isinstance(reference, Task) else Task("", "", reference)


def _resolve(verifier: str | Verifier) -> Verifier:
    if isinstance(verifier, str) and ":" not in verifier:
        if built_in(verifier) is None:
            raise unknown("verifier", verifier, BUILT_IN, also=", or name your own as file.py:function")
        return load(verifier)
    function: Verifier = load_object(verifier, "verifier") if isinstance(verifier, str) else verifier
    if not callable(function):
        raise InputError(f"A verifier is a name or a function (answer, task), got {verifier!r}.")
    _check_signature(function, label(verifier))
    return function


def _check_signature(function: Verifier, name: str) -> None:
    if any(map(inspect.iscoroutinefunction, (function, type(function).__call__))):
        raise InputError(f"Verifier {name} is async. Wrap it: lambda a, t: asyncio.run(f(a, t)).")
    if _is_for_trl(function):
        raise InputError(
            f"Verifier {name} is a reward function for TRL, but must take (answer, task). Name the verifier "
            "inside it, or wrap it: lambda a, t: f(completions=[a], answer=[t.reference])[0]."
        )
    if not takes(function, 2):
        raise InputError(
            f"Verifier {name} must take (answer, task), but takes {inspect.signature(function)}."
        )
    names = list(inspect.signature(function).parameters)[:2] if inspect.isfunction(function) else [""]
    if names[-1] in _REFERENCE_NAMES:
        # Comparing an answer with a Task would reject everything without a sound.
        warnings.warn(
            f"Verifier {name} calls its second argument {names[-1]!r}, but it is given the whole Task. "
            "Name it task and read task.reference.",
            VerifierWarning,
            stacklevel=2,
        )


def _is_for_trl(function: Verifier) -> bool:
    try:
        return "completions" in inspect.signature(function).parameters
    except ValueError:  # some compiled functions have no signature
        return False


def _reason_for(error: BaseException) -> str:
    if isinstance(error, TimeoutError | subprocess.TimeoutExpired):
        return "timeout"
    return "missing_verifier" if isinstance(error, ImportError | FileNotFoundError) else "verifier_error"


def as_float(value: Any) -> float:
    """The number in a Python, NumPy or torch scalar; NaN for anything else."""
    if isinstance(value, _NUMBERS) or getattr(value, "ndim", None) == 0:
        try:
            return float(value)
        except (OverflowError, TypeError, ValueError):
            pass
    return math.nan


def _is_finite(value: object) -> bool:
    return math.isfinite(as_float(value))


def _valid_scale(scale: Any) -> tuple[float, float]:
    if isinstance(scale, tuple | list) and len(scale) == 2:
        low, high = map(as_float, scale)
        if 0 < high - low < math.inf:
            return low, high
    raise InputError(f"scale must be (low, high) with low below high, such as (-1, 1), got {scale!r}.")
