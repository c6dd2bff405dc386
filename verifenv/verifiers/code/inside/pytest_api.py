"""What tests import as `pytest`. The real one may not be installed, and takes longer to load than a check."""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator
from numbers import Number
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

from .discovery import UnusableError
from .standins import is_stand_in


def __getattr__(name: str) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(name)
    raise UnusableError(f"They use pytest.{name}, which is not provided.")


def main(*_: Any, **__: Any) -> int:
    """Do nothing: the tests are run once their file has been."""
    return 0


def fail(reason: str = "", **_: Any) -> NoReturn:
    """Fail the test."""
    raise AssertionError(reason)


class Fixture(NamedTuple):
    """A function that `fixture` has marked."""

    function: Callable[..., Any]
    scope: str = "function"
    params: Any = None
    autouse: bool = False
    ids: Any = None
    name: str | None = None


def fixture(function: Any = None, **options: Any) -> Any:
    """Mark a function as a fixture."""
    return Fixture(function, **options) if function else lambda marked: Fixture(marked, **options)


class Row(NamedTuple):
    """One set of a parametrized test's arguments."""

    values: tuple[Any, ...]
    marks: tuple["Mark", ...]


def param(*values: Any, marks: Any = (), id: Any = None) -> Row:
    """Return a row with marks."""
    return Row(values, (marks,) if isinstance(marks, Mark) else tuple(marks))


class Mark:
    """A decorator from `pytest.mark`. It adds itself to the `pytestmark` of what it decorates."""

    def __init__(self, name: str, /, *arguments: Any, **named: Any) -> None:
        self.name = name
        self.arguments = arguments
        self.named = named

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if len(arguments) != 1 or named or not callable(arguments[0]):
            return Mark(self.name, *arguments, **named)
        arguments[0].pytestmark = [*getattr(arguments[0], "pytestmark", ()), self]
        return arguments[0]

    def skips(self) -> bool:
        """Return whether a test with this mark cannot fail."""
        condition = self.arguments[0] if self.arguments else self.named.get("condition", True)
        return self.name == "skip" or (self.name in ("skipif", "xfail") and bool(condition))


class _Marks:
    def __getattr__(self, name: str) -> Mark:
        return Mark(name)


mark = _Marks()


class _Raises:
    def __init__(self, expected: Any, match: Any) -> None:
        self._expected = expected
        self._match = match

    def __enter__(self) -> "_Raises":
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        if kind is None:
            fail("Nothing was raised.")
        if not issubclass(kind, self._expected):
            return False
        self.type, self.value, self.typename = kind, error, kind.__name__
        return self._match is None or self.match(self._match)

    def match(self, pattern: Any) -> bool:
        return bool(re.search(pattern, str(self.value))) or fail("The message does not match.")

    def errisinstance(self, kinds: Any) -> bool:
        return isinstance(self.value, kinds)


def raises(expected_exception: Any, *call: Any, **named: Any) -> _Raises:
    """Expect an exception, in a `with` block or from a call."""
    if not call:
        return _Raises(expected_exception, named.get("match"))
    with _Raises(expected_exception, None) as caught:
        call[0](*call[1:], **named)
    return caught


@contextlib.contextmanager
def warns(expected_warning: Any = Warning, *, match: Any = "") -> Iterator[list[warnings.WarningMessage]]:
    """Expect a warning in a `with` block."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield caught
    fitting = (warning for warning in caught if issubclass(warning.category, expected_warning))
    if not any(re.search(match or "", str(warning.message)) for warning in fitting):
        fail("There was no such warning.")


def deprecated_call(*, match: Any = "") -> Any:
    """Expect a warning that something is deprecated."""
    return warns((DeprecationWarning, PendingDeprecationWarning, FutureWarning), match=match)


class _Approximately:
    __array_ufunc__ = None  # so that an array leaves the comparison to this
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, expected: Any, tolerance: SimpleNamespace) -> None:
        self._expected = expected
        self._tolerance = tolerance

    def __eq__(self, actual: object) -> bool:
        return self._is_close(actual, self._expected)

    def _is_close(self, actual: Any, expected: Any) -> bool:
        actual, expected = (_unwrapped(value) for value in (actual, expected))
        if isinstance(expected, dict):
            has_the_keys = isinstance(actual, dict) and actual.keys() == expected.keys()
            return has_the_keys and all(self._is_close(actual[key], expected[key]) for key in expected)
        if isinstance(expected, list | tuple):
            has_the_length = hasattr(actual, "__len__") and len(actual) == len(expected)
            return has_the_length and all(map(self._is_close, actual, expected))
        if isinstance(expected, bool) or isinstance(actual, bool):
            return actual is expected
        if not isinstance(expected, Number) or not isinstance(actual, Number):
            return bool(actual == expected)
        return self._is_near(actual, expected)

    def _is_near(self, actual: Any, expected: Any) -> bool:
        if expected != expected:
            return bool(self._tolerance.nan_ok and actual != actual)
        if actual == expected or abs(expected) == float("inf"):
            return bool(actual == expected)
        relative, absolute = self._tolerance.rel, self._tolerance.abs
        if relative is None:
            relative = 1e-6 if absolute is None else 0
        allowed = max(float(relative) * float(abs(expected)), 1e-12 if absolute is None else absolute)
        return bool(abs(expected - actual) <= allowed)


def _unwrapped(value: Any) -> Any:
    return value.tolist() if not is_stand_in(value) and hasattr(value, "tolist") else value


def approx(expected: Any, rel: Any = None, abs: Any = None, nan_ok: bool = False) -> _Approximately:
    """Return what equals a number, or a collection of numbers, within a tolerance."""
    return _Approximately(expected, SimpleNamespace(rel=rel, abs=abs, nan_ok=nan_ok))
