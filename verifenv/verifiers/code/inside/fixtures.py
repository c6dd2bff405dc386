"""The fixtures that pytest has built in. Each yields its value, and tidies up afterwards."""

import contextlib
import io
import os
import warnings
from collections import namedtuple
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from .discovery import UnusableError

_Captured = namedtuple("_Captured", "out err")
_UNSET = object()


class _Partial:
    """A fixture with only the usual methods."""

    def __getattr__(self, name: str) -> Any:
        raise UnusableError(f"They use a fixture's {name}, which is not provided.")


class _Capture(_Partial):
    def __init__(self, *streams: io.StringIO) -> None:
        self._streams = streams

    def readouterr(self) -> _Captured:
        texts = [stream.getvalue() for stream in self._streams]
        for stream in self._streams:
            stream.seek(0)
            stream.truncate()
        return _Captured(*texts)


def _capsys() -> Iterator[_Capture]:
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        yield _Capture(out, err)


class _MonkeyPatch(_Partial):
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._enter = stack.enter_context
        self._patch = import_module("unittest.mock").patch
        self.undo = stack.close

    def setattr(self, target: Any, name: Any, value: Any = _UNSET, raising: bool = True) -> None:
        if value is _UNSET:
            self._enter(self._patch(target, name, create=not raising))
        else:
            self._enter(self._patch.object(target, name, value, create=not raising))

    def setitem(self, mapping: Any, name: Any, value: Any) -> None:
        self._enter(self._patch.dict(mapping, {name: value}))

    def delitem(self, mapping: Any, name: Any, raising: bool = True) -> None:
        self._enter(self._patch.dict(mapping))
        if raising or name in mapping:
            del mapping[name]

    def setenv(self, name: str, value: Any) -> None:
        self.setitem(os.environ, name, str(value))

    def delenv(self, name: str, raising: bool = True) -> None:
        self.delitem(os.environ, name, raising)

    def chdir(self, path: Any) -> None:
        self._enter(contextlib.chdir(path))

    def context(self) -> Any:
        return contextlib.contextmanager(_monkeypatch)()


def _monkeypatch() -> Iterator[_MonkeyPatch]:
    with contextlib.ExitStack() as stack:
        yield _MonkeyPatch(stack)


def _tmp_path() -> Iterator[Any]:
    yield import_module("pathlib").Path(import_module("tempfile").mkdtemp())


class _Log(_Partial):
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.records: list[Any] = []
        self.clear = self.records.clear
        self._stack = stack
        self._logger = import_module("logging").getLogger
        handler = import_module("logging").Handler()
        handler.emit = self._keep
        self._logger().addHandler(handler)
        stack.callback(self._logger().removeHandler, handler)

    def _keep(self, record: Any) -> None:
        record.message = record.getMessage()
        self.records.append(record)

    @property
    def messages(self) -> list[str]:
        return [record.message for record in self.records]

    @property
    def record_tuples(self) -> list[tuple[str, int, str]]:
        return [(record.name, record.levelno, record.message) for record in self.records]

    @property
    def text(self) -> str:
        return "".join(f"{record.levelname:8} {record.name} {record.message}\n" for record in self.records)

    @contextlib.contextmanager
    def at_level(self, level: Any, logger: str | None = None) -> Iterator[None]:
        before = self._logger(logger).level
        self._logger(logger).setLevel(level)
        try:
            yield
        finally:
            self._logger(logger).setLevel(before)

    def set_level(self, level: Any, logger: str | None = None) -> None:
        self._stack.enter_context(self.at_level(level, logger))


def _caplog() -> Iterator[_Log]:
    with contextlib.ExitStack() as stack:
        yield _Log(stack)


def _recwarn() -> Iterator[Any]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield caught


BUILT_IN: dict[str, Callable[[], Iterator[Any]]] = {
    "capsys": _capsys,
    "capfd": _capsys,
    "monkeypatch": _monkeypatch,
    "tmp_path": _tmp_path,
    "caplog": _caplog,
    "recwarn": _recwarn,
}
