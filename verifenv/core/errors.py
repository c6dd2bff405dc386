"""Errors, and the checks of arguments that raise them."""

import difflib
import importlib
from collections.abc import Collection
from numbers import Integral, Real
from types import ModuleType


class VerifenvError(Exception):
    """The base of all errors that verifenv raises on purpose."""


class InputError(VerifenvError, ValueError):
    """An argument or a file cannot be used. The message names the cause and the cure.

    >>> import verifenv
    >>> verifenv.verify("exact", 18, "18")
    Traceback (most recent call last):
    verifenv.core.errors.InputError: The answer must be text, got int. Pass str(answer).
    """


class MissingExtraError(VerifenvError, ImportError):
    """An optional dependency is not installed."""


class ModelError(VerifenvError):
    """A language model cannot be used, or no longer: a bad key or name, a dead server, a cap."""


class ReceiptError(VerifenvError, ValueError):
    """A receipts file or a results folder does not hold what it should.

    Args:
        path: The file or the folder.
        line: The line's number, if the problem is in one.
        problem: What is wrong.

    >>> str(ReceiptError("run.jsonl", 3, "it is damaged."))
    'run.jsonl, line 3: it is damaged.'
    """

    def __init__(self, path: object, line: int | None, problem: str) -> None:
        super().__init__(str(path), line, problem)
        self.path = str(path)
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        place = f"{self.path}, line {self.line}" if self.line else self.path
        return f"{place}: {self.problem}"


class VerifierWarning(UserWarning):
    """A verifier crashed, timed out or returned something that is no score."""


class GapWarning(UserWarning):
    """A gap monitor has raised its alarm."""


def unknown(what: str, value: object, known: Collection[str], *, also: str = "") -> InputError:
    """Return the error for a name that is not one of `known`. `also` continues the list of choices."""
    close = difflib.get_close_matches(str(value), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {what} {value!r}.{hint} Choose from {', '.join(known)}{also}.")


def one_of(what: str, value: str, known: Collection[str]) -> str:
    """Return the value, which must be one of `known`."""
    if not isinstance(value, str) or value not in known:
        raise unknown(what, value, known)
    return value


def whole_number(name: str, value: object, *, least: int, most: int | None = None) -> int:
    """Return the argument called `name`, which must be a whole number in this range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, got {value!r}.")
    return int(value)


def number_between(name: str, value: object, low: float, high: float) -> float:
    """Return the argument called `name`, which must be a number in this range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}.")
    return float(value)


def check_training_seed(seed: object) -> None:
    """Refuse a seed that Stable-Baselines3 cannot take."""
    if whole_number("seed", seed, least=0) >= 2**32:
        raise InputError(f"Stable-Baselines3 needs a seed below 2**32, got {seed}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional module, or say that `purpose` needs it and how to install its `extra`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f'In a clone of verifenv, run: pip install ".[{extra}]"'
        ) from error
