"""What one process would give the tests and the program alike: patched names, seeds, the environment."""

import sys
from collections.abc import Callable
from importlib import import_module
from os import chdir, environ, getcwd
from random import getstate, setstate
from typing import Any, NamedTuple

from .standins import loaded

STREAMS = ("stdin", "stdout", "stderr")
_ABSENT = object()


class Patches:
    """Watches attributes of modules and of their classes. A place is a module, a path in it and a name."""

    def __init__(self) -> None:
        self._originals: dict[tuple[str, str, str], Any] = {}
        self._last: dict[tuple[str, str, str], Any] = {}
        self._owners: dict[tuple[str, str, str], Any] = {}

    def watch(self, module: str, path: str, name: str) -> None:
        """Start to watch a place, before anything is put there."""
        place = module, path, name
        if place not in self._owners:
            owner = self._owners[place] = loaded(module, path)
            self._originals[place] = self._last[place] = vars(owner).get(name, _ABSENT)

    def changes(self) -> tuple[Any, ...]:
        """Return each place that changed, and its value in a tuple. That is empty once it is restored."""
        found = []
        for place, owner in self._owners.items():
            value = vars(owner).get(place[2], _ABSENT)
            if value is not self._last[place]:
                self._last[place] = value
                is_restored = value is self._originals[place] or value is _ABSENT
                found.append((place, () if is_restored else (value,)))
        return tuple(found)

    def adopt(self, place: tuple[str, str, str], values: tuple[Any, ...]) -> None:
        """Make one of the other process's changes here."""
        import_module(place[0])
        self.watch(*place)
        value = self._last[place] = values[0] if values else self._originals[place]
        if value is not _ABSENT:
            setattr(self._owners[place], place[2], value)
        elif place[2] in vars(self._owners[place]):
            delattr(self._owners[place], place[2])


class _Setting(NamedTuple):
    words: tuple[str, ...]  # tests without any of these cannot depend on it
    read: Callable[[], Any]
    write: Callable[[Any], object]


def _numpy_state() -> Any:
    if "numpy.random" not in sys.modules:
        return None
    kind, keys, *rest = sys.modules["numpy.random"].get_state()
    return kind, keys.tobytes(), *rest


def _set_numpy_state(state: Any) -> None:
    numpy = import_module("numpy")
    numpy.random.set_state((state[0], numpy.frombuffer(state[1], numpy.uint32), *state[2:]))


def _set_environment(variables: Any) -> None:
    environ.clear()
    environ.update(variables)


def _set_path(folders: Any) -> None:
    sys.path[:] = folders


def _folder() -> str | None:
    try:
        return getcwd()
    except OSError:  # it has been removed
        return None


def _precision() -> Any:
    context = import_module("decimal").getcontext()
    return context.prec, context.rounding


def _set_precision(precision: Any) -> None:
    context = import_module("decimal").getcontext()
    context.prec, context.rounding = precision


_SETTINGS = {
    "random": _Setting(("seed", "setstate"), getstate, setstate),
    "numpy.random": _Setting(("seed", "set_state"), _numpy_state, _set_numpy_state),
    "environment": _Setting(("env",), lambda: tuple(environ.items()), _set_environment),
    "folder": _Setting(("chdir", "cwd"), _folder, chdir),
    "precision": _Setting(("getcontext", "localcontext"), _precision, _set_precision),
    "path": _Setting(("sys.path",), lambda: tuple(sys.path), _set_path),
    "recursion": _Setting(("setrecursionlimit",), sys.getrecursionlimit, sys.setrecursionlimit),
}


def settings_in(tests: str) -> list[str]:
    """Return the names of the settings that these tests may depend on."""
    return [name for name, setting in _SETTINGS.items() if any(word in tests for word in setting.words)]


class Settings:
    """Watches the named settings of this process."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._last = {name: _SETTINGS[name].read() for name in names}

    def changes(self) -> tuple[tuple[str, Any], ...]:
        """Return the name and the value of each that has changed."""
        before = self._last
        self._last = {name: _SETTINGS[name].read() for name in before}
        return tuple((name, now) for name, now in self._last.items() if now not in (None, before[name]))

    def resend(self, name: str) -> None:
        """Count a setting as changed. A seed that is set twice leaves the same state, here."""
        self._last[name] = None

    def adopt(self, name: str, value: Any) -> None:
        """Take the other process's value."""
        if name in self._last:
            _SETTINGS[name].write(value)
            self._last[name] = _SETTINGS[name].read()


def forward_warnings(warn: Callable[[str, type], None]) -> None:
    """Hand each warning of this process to the tests, whose filters then decide."""
    warnings: Any = import_module("warnings")
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, category, *_: warn(str(message), category)


def forward_logs(log: Callable[[str, int, str, bool], None]) -> None:
    """Hand each log record of this process to the tests, with whether its logger here lets it through."""
    logger = import_module("logging").Logger
    handle = logger.handle

    def forward(self: Any, record: Any) -> None:
        is_enabled = record.levelno >= self.getEffectiveLevel()
        log(self.name, record.levelno, record.getMessage(), is_enabled)
        if is_enabled:
            handle(self, record)

    logger.isEnabledFor = lambda self, level: level > self.manager.disable
    logger.handle = forward
