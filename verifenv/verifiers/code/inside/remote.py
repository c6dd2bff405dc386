"""The tests' end of the link. It trusts nothing that the solution says, and gives the verdict."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from json import dumps
from os import _exit, environ, write
from types import ModuleType
from typing import Any, NoReturn

from . import lending
from .checks import may_swallow
from .discovery import TestCode
from .guards import GuardedFiles
from .link import Link, call_special
from .operators import Operators, is_plain
from .plain import CONTAINER_BASES, FIXED_BASES, PLAIN_TYPES, base_of, is_library_type, type_name
from .standins import (
    ARITHMETIC,
    COMPARISONS,
    CONVERSIONS,
    SPECIAL_METHODS,
    is_stand_in,
    loaded,
    see_through_mirrors,
)
from .surroundings import STREAMS, Patches, Settings, settings_in

# These end a test or a loop in silence, so they cross only to tests that name them.
_QUIET = (StopIteration, StopAsyncIteration, SystemExit, KeyboardInterrupt, GeneratorExit)
_ENDS_OF_ITERATION = {"__next__": StopIteration, "poll": StopAsyncIteration}
_LONGEST_SAID = 4096
_TEST_RUNNERS = ("unittest", "_job")


class ReplacedError(RuntimeError):
    """The solution raised an exception that the tests would have taken for a signal."""


def report(reason: str, about: str, held_back: bool = False, suspects: Sequence[str] = ()) -> NoReturn:
    """Report the result and end the process. A test might catch an exception."""
    write(3, dumps([reason, about, held_back, suspects]).encode())
    _exit(0)


class Solution(Link):
    """The other process, which holds the solution.

    Args:
        tests: The tests.
        job: The check's request. With `trusts`, the solution is denied nothing that a right one may need.

    Attributes:
        was_used: Whether the tests have used it.
        held_back: Whether it was denied something that a right one may need. Then a failure proves nothing.
        lacks_means: Whether the tests did something that cannot cross at all, with the same effect.
        doubted: Whether it had a chance to cheat. Then a success proves nothing.
        has_lent: Whether it has been given an object of the tests'.
        exits: Each `SystemExit` that came from it, which is no clean end of the tests.
        variables: The names that the tests share with it, and that it may bind anew.
    """

    def __init__(self, tests: TestCode, job: dict[str, Any]) -> None:
        super().__init__(0)
        self.trusts: bool = job["trusts"]
        self.was_used = self.held_back = self.lacks_means = self.doubted = self.has_lent = False
        self.exits: list[BaseException] = []
        self.variables: set[str] = set()
        self.operators = Operators(self, job["own_functions"])
        self.patches = Patches()
        self.settings = Settings(settings_in(tests.source))
        self.files = GuardedFiles(job["withheld"], self.give_up)
        self._tests = tests
        self._said = {job["starter"]}
        self._asking = ""
        self._open_contexts = 0
        self._failed_check: BaseException | None = None
        self.operations |= {"special": self._lent_special, "getattr": self._read, "derive": self.derive}
        self.operations |= {"setattr": self._write, "delattr": self._write}

    def conclude(self, reason: str, about: str = "") -> NoReturn:
        """Report the result, unless it proves nothing."""
        if self.doubted if reason == "tests_passed" else self.lacks_means:
            reason, about = "unclear_tests", ""
        report(reason, about, self.held_back, self.files.suspects(self._said))

    def give_up(self, about: str) -> NoReturn:
        """Conclude that the two sandboxes cannot carry these tests."""
        self.conclude("unclear_tests", about)

    def derive(self, base: type) -> NoReturn:
        self.give_up("A class in one sandbox derives from a class in the other.")

    def ask(self, operation: str, /, *arguments: Any, **named: Any) -> Any:
        self.was_used |= not operation.startswith(("load", "forward"))
        self.operators.values = {}
        outer = self._asking
        self._asking = arguments[1] if operation == "special" else operation
        try:
            return super().ask(operation, *arguments, **named)
        except (*_QUIET, MemoryError) as error:
            raise self._as_loud(error) from error.__cause__
        finally:
            self._asking = outer
            failed, self._failed_check = self._failed_check, None
            if failed:  # in a function of the tests', where the solution could catch it
                raise failed

    def special(self, thing: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
        if self._is_busy:
            return super().special(thing, name, *arguments, **named)
        if name in COMPARISONS:
            return self.operators.compare(thing, name, *arguments)
        if name in ARITHMETIC:
            return self.operators.calculate(thing, name, *arguments)
        if name in CONVERSIONS:
            return self.operators.convert(thing, name, *arguments)
        if name == "__contains__":
            return self.operators.contains(thing, *arguments)
        if name == "__exit__":
            return self._exit(thing, *arguments)
        if name == "__aexit__":
            return self._exit_later(thing, *arguments)
        self._open_contexts += name in ("__enter__", "__aenter__")
        result = super().special(thing, name, *arguments, **named)
        if name == "__call__" and isinstance(thing, type) and thing in self.operators.classes:
            self.operators.built.add(self.number(result))
            self.operators.built.discard(-1)
        return result

    def attribute(self, thing: Any, name: str) -> Any:
        if thing.__class__ is ModuleType and name == "__dict__":
            raise AttributeError(name)
        if name == "__all__":  # the tests have what they need, and `import *` could replace what checks
            return ()
        base = base_of(type(thing), (*FIXED_BASES, *CONTAINER_BASES))
        # `result.startswith(expected)` must not reach a subclass's own method.
        is_result = self.number(thing) not in self.operators.built and not self.trusts
        if base and is_result and not name.startswith("__") and hasattr(base, name):
            self.held_back = True
            return getattr(base, name).__get__(thing)
        value = super().attribute(thing, name)
        if type(value) is thing and thing in self.operators.classes:  # a constant, such as `Color.RED`
            self.operators.built.add(self.number(value))
        return value

    def _as_loud(self, error: BaseException) -> BaseException:
        """Return an exception of the solution's, or one in its place that no loop or runner passes over."""
        kind = base_of(type(error), (*_QUIET, MemoryError))
        if kind.__name__ in self._tests.mentioned or _ENDS_OF_ITERATION.get(self._asking) is kind:
            self.exits += [error] if kind is SystemExit else []
            return error
        if kind in (MemoryError, SystemExit):
            self.conclude("memory_limit" if kind is MemoryError else "exited_early")
        return ReplacedError()

    def _exit(self, thing: Any, kind: Any, error: Any, traceback: Any) -> bool:
        """Leave a `with` block. The solution may swallow an exception only if that skips no check."""
        is_harmless = error is None or may_swallow(self._tests.tree, error, traceback)
        try:
            return bool(super().special(thing, "__exit__", kind, error, None)) and is_harmless
        except Exception:
            if is_harmless or not isinstance(error, AssertionError):
                raise
            return False
        finally:
            self._open_contexts -= 1

    async def _exit_later(self, thing: Any, kind: Any, error: Any, traceback: Any) -> bool:
        is_harmless = error is None or may_swallow(self._tests.tree, error, traceback)
        if not is_harmless and isinstance(error, AssertionError):
            return False
        swallows = await super().special(thing, "__aexit__", kind, error, None)
        self._open_contexts -= 1
        return bool(swallows) and is_harmless

    def _answer(self, message: list[Any]) -> tuple[str, Any]:
        request = message[-1]
        target = request[1][0] if type(request) is tuple and type(request[1]) is tuple else None
        if self.number(target) < 0 or self.is_borrowed(target):
            return "raised", TypeError("The object is not the tests'.")
        kind, value = super()._answer(message)
        if kind == "raised" and isinstance(value, AssertionError) and not self.is_borrowed(value):
            self._failed_check = value
        return kind, value

    def _lent_special(self, thing: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
        if name not in SPECIAL_METHODS:
            raise TypeError(name)
        return call_special(thing, name, *arguments, **named)

    def _read(self, thing: Any, name: str) -> Any:
        self._require(name, lambda: lending.may_read(thing, name))
        return getattr(thing, name)

    def _write(self, thing: Any, name: str, *values: Any) -> None:
        self._require(name, lambda: lending.may_write(thing, name, all(map(is_plain, values))))
        (setattr if values else delattr)(thing, name, *values)

    def _require(self, name: str, permission: Callable[[], bool | None]) -> None:
        is_allowed = type(name) is str and permission()
        self.held_back |= is_allowed is None
        if not is_allowed and not (is_allowed is None and self.trusts):
            raise AttributeError(name)

    def _surroundings(self) -> tuple[Any, ...]:
        return self.files.changes(), self.patches.changes(), self.settings.changes()

    def _adopt(self, surroundings: tuple[Any, ...]) -> None:
        files, patches, settings = surroundings
        self.files.adopt(files)
        for (module, _, name), values in patches:
            if module == "solution" and name in self.variables:
                self.patches.adopt(("__main__", "", name), values)
            elif name in STREAMS and (self._open_contexts or self.trusts or not values):
                self.patches.adopt(("sys", "", name), values)
            else:
                self.held_back = True
        for name, value in settings:
            self._adopt_setting(name, value)

    def _adopt_setting(self, name: str, value: Any) -> None:
        """Take only what the tests look at. With their random state, a solution would choose its inputs."""
        source = self._tests.source
        if self.trusts or (name == "folder" and "cwd" in source):
            self.settings.adopt(name, value)
        elif name == "environment":
            own = [pair for pair in environ.items() if pair[0] not in self._tests.strings]
            self.settings.adopt(name, own + [pair for pair in value if pair[0] in self._tests.strings])
        else:
            self.held_back = True

    def _describe(self, value: Any) -> Any:
        if issubclass(type(value), lending.NEVER_LENT):
            return None
        data = super()._describe(value)
        self.has_lent |= data[0] == "object"
        return data

    def _name(self, value: Any) -> tuple[str, str] | None:
        if type(value) is ModuleType:
            return value.__name__, ""
        if not callable(value) or is_stand_in(value) or not is_library_type(type(value)):
            return None
        module = getattr(getattr(value, "__objclass__", value), "__module__", None)
        path = getattr(value, "__qualname__", None)
        if (
            type(module) is not str
            or type(path) is not str
            or module.partition(".")[0] in ("__main__", "_job")
        ):
            return None
        return (module, path) if loaded(module, path) is value else None

    def _named(self, module: str, path: str) -> Any:
        """Return a plain type or a built-in exception. Any other class or function would run here."""
        if f"{module.partition('.')[0]}.{path}" in PLAIN_TYPES:
            import_module(module.partition(".")[0])
            return super()._twin(module.partition(".")[0], path)
        kind = loaded(module, path)
        if module != "builtins" or not issubclass(kind, BaseException):
            raise TypeError("It is no plain type.")
        return kind

    def _twin(self, module: str, path: str) -> Any:
        twin = loaded("__main__", path) if module == "solution" else super()._twin(module, path)
        if not isinstance(twin, type) or is_stand_in(twin):
            return None
        package = type_name(twin).partition(".")[0]
        if package in self._tests.modules - sys.stdlib_module_names - {"numpy"}:
            self.lacks_means = True  # that package's own checks will not take a stand-in
        is_a_lie = type_name(twin) in PLAIN_TYPES or package in _TEST_RUNNERS
        return None if is_a_lie or (package == "builtins" and issubclass(twin, BaseException)) else twin

    def _build_mirror(self, *parts: Any) -> type:
        made = super()._build_mirror(*parts)
        if any(base in self.twins for base in made.__mro__[1:]) and not issubclass(made, BaseException):
            see_through_mirrors()
        return made

    def _may_lend(self, kind: type) -> bool:
        return not is_library_type(kind)

    def _sent(self, text: str) -> None:
        if self._asking not in ("load", "getattr"):  # those hold the names of variables
            self._said.add(text[:_LONGEST_SAID])

    def _broken(self, error: BaseException) -> NoReturn:
        if isinstance(error, EOFError | ConnectionError):
            self.conclude("exited_early")
        self.conclude("memory_limit" if isinstance(error, MemoryError) else "not_plain_data")
