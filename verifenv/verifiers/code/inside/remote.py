"""The solution as the tests see it: every call goes to the other process, and plain data comes back."""

import builtins
import json
import os
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

from .plain import Channel

_MUTABLE = (list, dict, set, bytearray, deque)


def conclude(reason: str, about: str = "") -> NoReturn:
    """Report the result and end the process. A test might catch an exception."""
    os.write(3, json.dumps([reason, about]).encode())
    os._exit(0)


class Solution:
    """The other process, which holds the solution.

    Attributes:
        was_used: Whether the tests have used it.
        lacks: The names that were asked of it, and that it does not define.
        raised: The exceptions that came from it.
    """

    def __init__(self) -> None:
        self.was_used = False
        self.lacks: set[str] = set()
        self.raised: list[BaseException] = []
        self._objects: dict[int, Remote] = {}
        self._errors: dict[str, type[Exception]] = {}
        self._channel = Channel(self._refer, self._resolve)

    def load(self, names: list[str]) -> dict[str, Any]:
        """Run the solution, and return what it defines of `names`."""
        try:
            found, errors = self._ask("loaded", (dict, dict), names)
        except (SyntaxError, UnicodeError):
            conclude("compile_error")
        except Exception as error:
            conclude("raised_exception", type(error).__name__)
        for name in set(names) & set(errors):
            found[name] = self._errors[name] = type(name, (_error_type(errors[name]),), {})
        self.lacks = set(names) - set(found)
        return {name: found[name] for name in names if name in found}

    def apply(self, operation: str, /, *arguments: Any, **named: Any) -> Any:
        """Apply an operation in the solution's process, and copy back its changes to the arguments."""
        self.was_used = True
        kinds = (object, dict, int | None, bool)
        result, changed, same, is_coroutine = self._ask("returned", kinds, operation, [*arguments], named)
        for place, value in enumerate([*arguments, *named.values()]):
            if place in changed:
                _overwrite(value, changed[place])
            if place == same and isinstance(value, _MUTABLE):
                result = value
        return _as_coroutine(result) if is_coroutine else result

    def _ask(self, expected: str, kinds: tuple[Any, ...], *message: Any) -> list[Any]:
        try:
            self._channel.send(*message)
            kind, *parts = self._channel.receive()
        except (EOFError, ConnectionError):
            conclude("exited_early")
        except MemoryError:
            conclude("memory_limit")
        except Exception:
            conclude("not_plain_data")
        if kind == "raised":
            expected = "raised"
            kinds = (str, list, str)
        if kind != expected or len(parts) != len(kinds) or not all(map(isinstance, parts, kinds)):
            conclude("not_plain_data")
        if kind == "raised":
            raise self._rebuilt(*parts, iterating=message[0] == "next")
        return parts

    def _rebuilt(self, built_in: str, names: list[Any], text: str, *, iterating: bool) -> BaseException:
        if built_in == "MemoryError":
            conclude("memory_limit")
        if built_in == "StopIteration" and iterating:
            return StopIteration()
        kind = next((own for name, own in self._errors.items() if name in names), _error_type(built_in))
        error = kind.__new__(kind, text)
        self.raised.append(error)
        return error

    def _refer(self, value: Any) -> int | str:
        if type(value) is Remote:
            return next(number for number, known in self._objects.items() if known is value)
        name = getattr(value, "__name__", "")
        if getattr(builtins, name, None) is value:
            return str(name)
        conclude("invalid_tests", f"They pass a {type(value).__name__}, and only plain data can be passed.")

    def _resolve(self, number: int) -> "Remote":
        return self._objects.setdefault(number, Remote(self.apply))


def _forward(operation: str) -> Callable[..., Any]:
    return lambda self, /, *arguments, **named: self._Remote__apply(operation, self, *arguments, **named)


def _refuse(*_: object) -> NoReturn:
    conclude("not_plain_data")


class Remote:
    """A function or an object that stays with the solution. It has no say in what it is equal to."""

    __slots__ = ("__apply",)

    def __init__(self, apply: Callable[..., Any]) -> None:
        object.__setattr__(self, "_Remote__apply", apply)

    __call__, __iter__, __next__, __len__ = map(_forward, ("call", "iter", "next", "len"))
    __getitem__, __setitem__, __delitem__ = map(_forward, ("getitem", "setitem", "delitem"))
    __setattr__, __str__, __repr__ = map(_forward, ("setattr", "str", "repr"))
    __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = object.__hash__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)  # or it could speak NumPy's protocols, for one
        return self.__apply("getattr", self, name)

    def __bool__(self) -> bool:
        """Ask the solution, which gains no more by this than by returning a bool."""
        truth = self.__apply("truth", self)
        return truth if type(truth) is bool else _refuse()

    def __instancecheck__(self, instance: object) -> bool:
        return type(instance) is Remote and self.__apply("isinstance", instance, self) is True

    def __eq__(self, other: object) -> bool:
        if other is self or other is None:
            return other is self
        if type(other) is Remote:
            conclude("invalid_tests", "They compare two objects of the solution's, which would judge itself.")
        _refuse()


def _error_type(name: object) -> type[Exception]:
    kind = getattr(builtins, name, None) if isinstance(name, str) else None
    # These would end a test's loop early, and in silence.
    quiet = (StopIteration, StopAsyncIteration, ExceptionGroup)
    is_error = isinstance(kind, type) and issubclass(kind, Exception) and not issubclass(kind, quiet)
    return kind if is_error else RuntimeError  # type: ignore[return-value]


def _overwrite(target: Any, content: Any) -> None:
    if type(target).__module__ == "numpy":
        target[...] = content
    elif isinstance(target, tuple) and type(content) is tuple:
        for inner, new in zip(target, content, strict=False):
            _overwrite(inner, new)
    elif isinstance(target, _MUTABLE):
        target.clear()
        if isinstance(target, dict | set):
            target.update(content)
        else:
            target.extend(content)


async def _as_coroutine(result: Any) -> Any:
    return result
