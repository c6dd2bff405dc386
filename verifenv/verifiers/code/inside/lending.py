"""What the solution may do with an object of the tests'. None may lead it to the tests themselves."""

import sys
import types
from typing import Any

from .plain import PLAIN_TYPES, is_library_type, type_name

_LABELS = frozenset(
    {"__match_args__", "__name__", "__qualname__", "__doc__", "__module__", "__annotations__"}
)
_STRUCTURE = frozenset({"__code__", "__defaults__", "__kwdefaults__", "__wrapped__", "__dataclass_fields__"})
_INSIDES = ("__", "gi_", "cr_", "ag_", "tb_", "f_")
NEVER_LENT = (types.FrameType, types.TracebackType)
# No public method of these packages' classes opens a file by its name, or looks up an attribute by its name.
_HARMLESS = frozenset(
    "builtins _io io _csv csv random _random queue _queue threading _thread enum abc typing types re "
    "collections itertools".split()
)
_HARMLESS_TYPES = PLAIN_TYPES | {
    "numpy.Generator",
    "numpy.RandomState",
    "argparse.Namespace",
    "tempfile._TemporaryFileWrapper",
}


def _is_mock(thing: Any) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(type(thing), mock.NonCallableMock)


def _is_open(thing: Any) -> bool:
    """Return whether an object's classes are all the tests' own, or harmless."""
    names = (type_name(kind) for kind in type(thing).__mro__ if is_library_type(kind))
    return all(name.partition(".")[0] in _HARMLESS or name in _HARMLESS_TYPES for name in names)


def may_read(thing: Any, name: str) -> bool | None:
    """Return whether the solution may read an attribute. None is a no that may fail a right solution."""
    if name in _LABELS:
        return True
    if name in _STRUCTURE:
        return None if hasattr(thing, name) else False
    if _is_mock(thing):  # only its children, and not what records or sets up its calls
        is_child = not name.startswith(("_", "assert", "method_calls"))
        is_set_by_tests = name.startswith("__") and name in vars(thing)
        return (is_child or is_set_by_tests) and not hasattr(type(thing), name)
    is_own = not is_library_type(thing if isinstance(thing, type) else type(thing))
    if name == "__dict__":
        return is_own and not isinstance(thing, type) and _is_open(thing)
    if name.startswith("__" if is_own else _INSIDES):
        return False
    is_public = is_own or not name.startswith("_")
    return (is_public and _is_open(thing)) or (None if hasattr(thing, name) else False)


def may_write(thing: Any, name: str, is_plain: bool) -> bool | None:
    """Return, as `may_read` does, whether it may set an attribute. A method may be one that checks."""
    if name.startswith("__"):
        return name in _LABELS
    if _is_mock(thing):
        return may_read(thing, name) and (is_plain or None)
    is_method = callable(getattr(thing if isinstance(thing, type) else type(thing), name, None))
    return (_is_open(thing) and not is_method) or None
