"""The solution's process. It holds no test and no expected value, and nothing that it says is trusted."""

import atexit
import builtins
import contextlib
import importlib
import json
import operator
import os
import random
import site
import sys
from collections.abc import Callable
from types import CoroutineType, ModuleType
from typing import Any

from .plain import Channel
from .program import last_function, sources, warm_up

_OFTEN_IMPORTED = "bisect copy dataclasses functools hashlib heapq itertools math string typing"
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(builtins, name) for name in ("getattr", "setattr", "iter", "next", "len", "str", "repr")
    },
    **{name: getattr(operator, name) for name in ("call", "getitem", "setitem", "delitem")},
    "isinstance": isinstance,
    "truth": lambda value: None if value == object() else bool(value),
}


def prepare() -> None:
    """Load what most solutions need, once, before the worker forks its jobs."""
    site.setquit()  # `exit` and `quit`
    for name in _OFTEN_IMPORTED.split():
        importlib.import_module(name)
    warm_up()


def main(request: bytes) -> int:
    """Run the solution as a script, or serve the calls of the tests. Return the exit status."""
    job = json.loads(request)
    random.seed(1)
    if not job["serves"]:
        os.close(4)
        return run_as_script(sources(job["response"], job["blocks"], "", ()), "solution.py")
    with contextlib.suppress(EOFError):
        _Server().serve(job)
    return 0


def run_as_script(
    files: list[str], path: str, after: Callable[[dict[str, Any]], object] | None = None
) -> int:
    """Run the files as `python FILE` would, and return the exit status. The report names what was raised."""
    sys.argv[:] = [path]
    # The worker's own streams still believe in its socket and its log.
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115
    status = 0
    try:
        namespace = _load(files, "__main__", path)
        if after:
            after(namespace)
    except SystemExit as stop:
        if stop.code is not None:
            status = stop.code if isinstance(stop.code, int) else 1
    except BaseException as error:
        os.write(3, f"{_built_in_name(error)}\n".encode())
        sys.excepthook(type(error), error, None)
        status = 1
    _shut_down()
    return status


def _shut_down() -> None:
    """Do what Python does when a script ends."""
    threading = sys.modules.get("threading")  # imported by the worker, it would slow every fork
    if threading:
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.__stdout__):
        with contextlib.suppress(ValueError, AttributeError):  # it has been closed
            stream.flush()  # type: ignore[union-attr]
    sys.modules["__main__"].__dict__.clear()  # which flushes the streams that the program opened itself


def _load(files: list[str], name: str, path: str) -> dict[str, Any]:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    for code in [compile(source, path, "exec", dont_inherit=True) for source in files]:
        exec(code, vars(module))
    return vars(module)


def _built_in_name(error: BaseException | type) -> str:
    kind = error if isinstance(error, type) else type(error)
    return next(base.__name__ for base in kind.__mro__ if base.__module__ == "builtins")


class _Server:
    """Answers the judge's requests. Objects that are not plain data stay here, and are known by number."""

    def __init__(self) -> None:
        self._objects: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        self._channel = Channel(self._refer, self._resolve)

    def serve(self, job: dict[str, Any]) -> None:
        self._answer(self._load, job, *self._channel.receive())
        while True:
            self._answer(self._apply, *self._channel.receive())

    def _answer(self, action: Callable[..., tuple[Any, ...]], *arguments: Any) -> None:
        try:
            reply = action(*arguments)
        except SystemExit:
            raise
        except BaseException as error:
            names = [base.__name__ for base in type(error).__mro__]
            reply = "raised", _built_in_name(error), names, str(error)
        try:
            self._channel.send(*reply)
        except RecursionError:  # it contains itself
            self._channel.send("not plain")

    def _load(self, job: dict[str, Any], names: list[str]) -> tuple[Any, ...]:
        """Run the solution, and return what it defines of `names`. The name "" asks for the last function."""
        files = sources(job["response"], job["blocks"], job["starter"], names)
        namespace = _load(files, "solution", "solution.py")
        own = {name: name or last_function(files[-1]) or "" for name in names}
        found = {name: namespace[key] for name, key in own.items() if key in namespace}
        errors = {n: v for n, v in found.items() if isinstance(v, type) and issubclass(v, Exception)}
        return "loaded", found, {name: _built_in_name(kind) for name, kind in errors.items()}

    def _apply(self, operation: str, arguments: list[Any], named: dict[str, Any]) -> tuple[Any, ...]:
        given = [*arguments, *named.values()]
        before = [*map(self._channel.encode, given)]
        result = _OPERATIONS[operation](*arguments, **named)
        is_coroutine = isinstance(result, CoroutineType)
        if is_coroutine:
            result = importlib.import_module("asyncio").run(result)
        changed = {i: value for i, value in enumerate(given) if self._channel.encode(value) != before[i]}
        same = next((i for i, value in enumerate(given) if value is result), None)
        return "returned", result, changed, same, is_coroutine

    def _refer(self, value: Any) -> int:
        number = self._numbers.setdefault(id(value), len(self._numbers))
        self._objects[number] = value
        return number

    def _resolve(self, reference: int | str) -> Any:
        return getattr(builtins, reference) if isinstance(reference, str) else self._objects[reference]
