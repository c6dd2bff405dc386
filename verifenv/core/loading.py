"""Import the object that "package.module:name" or "file.py:name" points at."""

import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from verifenv.core.errors import InputError

_FILE_MODULE = "_verifenv_file_"
_relocated: dict[str, str] = {}


def load_object(spec: str, what: str) -> Any:
    source, _, name = spec.rpartition(":")
    if not source or not name:
        raise InputError(f"Name the {what} as file.py:function or package.module:function, got {spec!r}.")
    source = _relocated.get(source, source)
    if source.endswith(".py") and not Path(source).expanduser().is_file():
        raise InputError(f"Cannot load the {what} {spec!r}: there is no file {source}.")
    try:
        module = _import_file(source) if source.endswith(".py") else _import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load the {what} {spec!r}: {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [key for key, value in vars(module).items() if _defined_in(value, module) and key[0] != "_"]
        raise InputError(
            f"Cannot load the {what} {spec!r}: {source} has no {name!r}. "
            f"It defines: {', '.join(own) or 'no function'}."
        ) from None


def relocate(source: str, copy: str) -> None:
    """On another machine, specs that name the file `source` mean this copy of it."""
    _relocated[source] = copy


def absolute_spec(spec: str) -> str:
    """The same spec, usable from any working directory."""
    source, _, name = spec.rpartition(":")
    return f"{Path(source).expanduser().resolve()}:{name}" if source.endswith(".py") else spec


def label(target: object) -> str:
    """A name for receipts: it holds no folder and no memory address."""
    if isinstance(target, str):
        source, _, name = target.rpartition(":")
        return f"{Path(source).name}:{name}" if source.endswith(".py") else target
    while isinstance(target, partial):
        target = target.func
    named = target if hasattr(target, "__qualname__") else type(target)
    module = str(getattr(named, "__module__", ""))
    if module.startswith(_FILE_MODULE):
        module = Path(sys.modules[module].__file__ or "").name
    return f"{module}:{getattr(named, '__qualname__', '')}"


def takes(function: Callable[..., object], count: int) -> bool:
    """Whether it can be called with so many positional arguments, as far as can be told."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # some compiled functions have no signature
        pass
    return True


def _defined_in(value: object, module: ModuleType) -> bool:
    return callable(value) and getattr(value, "__module__", None) == module.__name__


def also_search(folder: str) -> None:
    # For good, since a function may import its neighbours only when it is called. Last, to shadow nothing.
    if folder not in sys.path:
        sys.path.append(folder)


def _import_module(name: str) -> ModuleType:
    also_search(os.getcwd())  # an installed command, unlike `python`, does not look there
    return importlib.import_module(name)


def _import_file(source: str) -> ModuleType:
    path = Path(source).expanduser().resolve()
    code = path.read_bytes()
    # Named by place and content: two rewards.py do not collide, and an edited file is read again.
    name = _FILE_MODULE + hashlib.sha256(os.fsencode(path) + code).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            also_search(str(path.parent))
            exec(compile(code, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
