"""Hash the user's code, so that a run is not resumed after an edit."""

import gc
import hashlib
import inspect
import re
from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from verifenv.core.loading import is_users
from verifenv.workers.bundle import files_of


def source_digest(functions: Iterable[object]) -> dict[str, str]:
    """Return a header's entries for some functions or specs. There are none unless one is the user's own.

    `code` is of their files, with the user's files that those import. `functions` is of the callables
    themselves, since a script or a notebook cannot be hashed whole: `resume=True` is added to it.
    """
    functions = list(functions)
    files = [hashlib.sha256(code).digest() for code in files_of(functions)]
    seen: set[int] = set()
    pieces = [ascii(piece).encode() for function in functions for piece in _pieces(function, seen)]
    found = {"code": files, "functions": pieces}.items()
    return {key: hashlib.sha256(b"".join(parts)).hexdigest() for key, parts in found if parts}


def _pieces(value: Any, seen: set[int]) -> Iterator[object]:
    """Yield the instructions of the user's functions that a value leads to, and their settings."""
    if isinstance(value, float | re.Pattern):  # A whole number or a flag may be a counter, or a switch.
        yield value
    elif id(value) not in seen and callable(value):
        seen.add(id(value))
        yield from _pieces_of_callable(value, seen)


def _pieces_of_callable(value: Any, seen: set[int]) -> Iterator[object]:
    kind = value if inspect.isclass(value) else type(value)
    used: list[Any] = [getattr(value, "__wrapped__", None)]
    if isinstance(value, partial):
        used += [value.func, *value.args, *value.keywords.values()]
    elif isinstance(value, MethodType):
        used += [value.__func__, type(value.__self__)]
    elif isinstance(value, FunctionType) and is_users(value.__module__ or "__main__"):
        yield from _instructions(value.__code__)
        used += _used_by(value)
    elif is_users(kind.__module__):
        used += vars(kind).values()
    for other in used:
        yield from _pieces(other, seen)


def _instructions(code: CodeType) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
        else:
            yield sorted(map(ascii, constant)) if isinstance(constant, frozenset) else constant


def _used_by(function: FunctionType) -> list[Any]:
    """Return a function's defaults, and what it takes from its closure and its module."""
    used = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        used += gc.get_referents(cell)  # none if the cell is empty
    return used + [function.__globals__.get(name) for name in _names(function.__code__)]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
