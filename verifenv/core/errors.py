"""Errors, and the checks of arguments that raise them."""

import difflib
import importlib
from collections.abc import Collection
from numbers import Integral, Real
from types import ModuleType


class VerifenvError(Exception):
    """Base of the errors that verifenv raises on purpose."""


class InputError(VerifenvError, ValueError):
    """An argument or a file cannot be used. The message names the cause and the cure."""


class MissingExtraError(VerifenvError, ImportError):
    """An optional dependency is not installed."""


class ModelError(VerifenvError):
    """A language model cannot be used, or no longer: a bad key or name, a dead server, a cap."""


class ReceiptError(VerifenvError, ValueError):
    """A receipts file or a results folder does not hold what it should."""

    def __init__(self, path: object, line: int | None, problem: str) -> None:
        super().__init__(str(path), line, problem)
        self.path, self.line, self.problem = str(path), line, problem

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.problem}"


class VerifierWarning(UserWarning):
    """A verifier crashed, timed out or returned something that is no score."""


class GapWarning(UserWarning):
    """A gap monitor has raised its alarm."""


def unknown(what: str, value: object, known: Collection[str], *, also: str = "") -> InputError:
    """The error for a name that is not one of `known`."""
    close = difflib.get_close_matches(str(value), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {what} {value!r}.{hint} Choose from {', '.join(known)}{also}.")


def one_of(what: str, value: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise unknown(what, value, known)
    return value


def whole_number(name: str, value: object, *, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, got {value!r}.")
    return int(value)


def number_between(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}.")
    return float(value)


def check_training_seed(seed: object) -> None:
    if whole_number("seed", seed, least=0) >= 2**32:
        raise InputError(f"Stable-Baselines3 needs a seed below 2**32, got {seed}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f'In a clone of verifenv, run: pip install ".[{extra}]"'
        ) from error
