"""Hash the user's code, so that a run is not resumed after an edit."""

import dis
import gc
import hashlib
import inspect
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from verifenv.core.loading import is_users
from verifenv.workers.bundle import files_of

_ASSIGNS = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_LONGEST_TABLE = 1_000  # items. A longer one is data.


def source_digest(verifiers: Iterable[object], players: Iterable[object] = ()) -> dict[str, str]:
    """Return a header's entries for some functions or specs. There are none unless one is the user's own.

    `code` is of their files, with the user's files that those import. `functions` is of the callables
    themselves, since a script or a notebook cannot be hashed whole: `resume=True` is added to it.

    Args:
        verifiers: Their settings count too.
        players: Only their instructions count, since a policy's state changes as it plays.
    """
    verifiers, players = list(verifiers), list(players)
    files = [hashlib.sha256(code).digest() for code in files_of([*verifiers, *players])]
    pieces = list(_pieces(verifiers, set()))
    pieces += [piece for piece in _pieces(players, set()) if isinstance(piece, CodeType)]
    found = {"code": files, "functions": list(map(_as_bytes, pieces))}
    return {key: hashlib.sha256(b"".join(parts)).hexdigest() for key, parts in found.items() if parts}


def _pieces(functions: Iterable[object], seen: set[int]) -> Iterator[object]:
    """Yield the code of the user's functions that these lead to, and the settings that it uses."""
    for function in functions:
        if not callable(function) or id(function) in seen:
            continue
        seen.add(id(function))
        used = _used_by(function)
        yield from filter(_is_setting, used)
        for table in used:
            if isinstance(table, dict | list | tuple) and len(table) <= _LONGEST_TABLE:
                items = list(table.values() if isinstance(table, dict) else table)
                # A list or a whole number in it may be a log or a count.
                yield from (item for item in items if isinstance(item, float) and type(table) is not list)
                yield from _pieces(items, seen)
        yield from _pieces(used, seen)


def _is_setting(value: object) -> bool:
    """Text other than one word may be a key, an address or a temporary folder, which change freely."""
    is_word = isinstance(value, str) and value.isidentifier() and len(value) <= 20
    return is_word or isinstance(value, CodeType | int | float | re.Pattern)


def _used_by(function: Any) -> list[Any]:
    """Return what a callable is made of, without the variables that it assigns to as it works."""
    if isinstance(function, partial):
        return [function.func, *function.args, *function.keywords.values()]
    if isinstance(function, MethodType):
        return [function.__func__, *_attributes(function.__self__)]
    if not isinstance(function, FunctionType):
        return [getattr(function, "__wrapped__", None), *_attributes(function)]
    if not is_users(function.__globals__.get("__name__", "__main__")):
        return [getattr(function, "__wrapped__", None)]  # a library's decorator
    code = function.__code__
    names, assigned = _names(code)
    variables = {name: function.__globals__.get(name) for name in names}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        variables[name] = next(iter(gc.get_referents(cell)), None)  # a cell may be empty
    used = [value for name, value in variables.items() if name not in assigned]
    for module in [value for value in used if isinstance(value, ModuleType) and is_users(value.__name__)]:
        used += [vars(module).get(name) for name in names if name not in assigned]
    return [code, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values(), *used]


def _attributes(owner: Any) -> list[Any]:
    """Return those of a class of the user's, or of an instance of one, that no method changes later."""
    kind = owner if inspect.isclass(owner) else type(owner)
    members: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        members |= vars(base) if is_users(base.__module__) else {}
    if members and owner is not kind:
        members |= getattr(owner, "__dict__", {})
    methods = [one for name, one in members.items() if isinstance(one, FunctionType) and name != "__init__"]
    assigned = {name for method in methods for name in _names(method.__code__)[1]}
    kept = [one for name, one in members.items() if name not in assigned and name != "__module__"]
    return [one.__func__ if isinstance(one, staticmethod | classmethod) else one for one in kept]


@lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[list[str], set[str]]:
    """Return the globals and attributes that some code names, and the variables that it assigns to."""
    names = list(code.co_names)
    assigned = {step.argval for step in dis.get_instructions(code) if step.opname in _ASSIGNS}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += _names(inner)[0]
            assigned |= _names(inner)[1]
    return names, assigned


def _as_bytes(piece: object) -> bytes:
    """Return the same bytes in any process, and wherever in its file the code stands."""
    if isinstance(piece, CodeType):
        return b"".join([piece.co_code, *map(_as_bytes, (piece.co_names, *piece.co_consts))])
    return ascii(sorted(map(ascii, piece)) if isinstance(piece, frozenset) else piece).encode()
