"""The solution's end of the link."""

import sys
from collections.abc import Callable
from importlib import import_module
from os import _exit, write
from types import FunctionType
from typing import Any, NoReturn

from . import probes
from .files import Files
from .link import Link, call_special
from .plain import PLAIN_TYPES, is_library_type, type_name
from .standins import COMPARISONS, loaded
from .surroundings import STREAMS, Patches, Settings, forward_logs, forward_warnings

_ORDER = COMPARISONS - {"__eq__", "__ne__"}


class Server(Link):
    """Answers the requests of the tests.

    Args:
        run: Runs the solution as the module `solution`, given what the tests want of it and offer it.
    """

    def __init__(self, run: Callable[..., tuple[dict[str, Any], list[str]]]) -> None:
        super().__init__(1)
        self._run = run
        self._files = Files()
        self._patches = Patches()
        self._settings = Settings([])
        self._decoys = probes.Decoys()
        self.operations |= {
            "load": self._load,
            "special": self._special,
            "value": probes.plain_value,
            "truth": lambda thing: None if probes.accepts_anything(thing, "__eq__") else bool(thing),
            "items": probes.items,
            "accepts_anything": probes.accepts_anything,
            "operands_matter": self._decoys.matter,
            "forward_logs": forward_logs,
            "forward_warnings": forward_warnings,
            "has_threads": lambda: len(sys._current_frames()) > 1,
        }

    def serve(self) -> NoReturn:
        """Answer until the tests end. While an answer is worked out, any thread may ask."""
        self._lock.acquire()
        while True:
            message = self._receive()
            self._lock.release()
            reply = self._answer(message)
            self._lock.acquire()
            self._send(*reply)
            del reply

    def derive(self, base: type) -> Any:
        return self.ask("derive", base)

    def _load(self, names: list[str], settings: list[str], *offer: Any) -> Any:
        found, wanted = self._run(names, *offer)
        for name in (*found, *wanted):
            self._patches.watch("solution", "", name)
        for name in STREAMS:
            self._patches.watch("sys", "", name)
        self._settings = Settings(settings)
        return sys.modules["solution"], tuple(found.items()), tuple(wanted)

    def _special(self, thing: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
        result = call_special(thing, name, *arguments, **named)
        is_new = type_name(type(result)) not in PLAIN_TYPES and self.number(result) < 0
        if is_new and _compares(type(result)):
            if name == "__call__":
                self._decoys.recipes[id(result)] = thing, arguments, named
            else:
                self._decoys.recipes[id(result)] = _method(name), (thing, *arguments), named
        return result

    def _forget(self, number: int) -> None:
        self._decoys.recipes.pop(id(self._objects[number]), None)
        super()._forget(number)

    def _surroundings(self) -> tuple[Any, ...]:
        return self._files.changes(), self._patches.changes(), self._settings.changes()

    def _adopt(self, surroundings: tuple[Any, ...]) -> None:
        files, patches, settings = surroundings
        self._files.adopt(files)
        for (module, path, name), values in patches:
            self._patches.adopt(("solution" if module == "__main__" else module, path, name), values)
        for name, value in settings:
            self._settings.adopt(name, value)

    def _name(self, value: Any) -> tuple[str, str] | None:
        if not issubclass(type(value), type) or not is_library_type(value):
            return None
        is_built_in_error = value.__module__ == "builtins" and issubclass(value, BaseException)
        is_plain = type_name(value) in PLAIN_TYPES
        return (value.__module__, value.__name__) if is_built_in_error or is_plain else None

    def _named(self, module: str, path: str) -> Any:
        import_module(module)
        return loaded(module, path)

    def _twin(self, module: str, path: str) -> Any:
        if module in ("__main__", "starter"):
            return loaded("solution", path) or loaded("builtins", path)
        return super()._twin(module, path)

    def _additions(self, twin: type | None) -> dict[str, Any]:
        """A solution may give the task's class an order, to keep its instances in a heap."""
        own = vars(twin).items() if twin and not is_library_type(twin) else ()
        return {name: value for name, value in own if name in _ORDER and type(value) is FunctionType}

    def _broken(self, error: BaseException) -> NoReturn:
        if isinstance(error, MemoryError | RecursionError):  # the message is too large or too deep
            write(3, b"MemoryError")
        _exit(0)


def _compares(kind: type) -> bool:
    return any(getattr(kind, name) is not getattr(object, name) for name in COMPARISONS)


def _method(name: str) -> Callable[..., Any]:
    return lambda thing, *arguments, **named: call_special(thing, name, *arguments, **named)
