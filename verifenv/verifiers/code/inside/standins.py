"""Stand-ins for the objects and classes of the other process. Whatever is done to one is sent there."""

import builtins
import sys
from builtins import isinstance, issubclass  # noqa: UP029
from collections.abc import Callable, Generator, Iterable
from typing import Any, ClassVar

from .plain import CONTAINER_BASES, FIXED_BASES, base_of


def _dunders(names: str, *prefixes: str) -> frozenset[str]:
    return frozenset(f"__{prefix}{name}__" for name in names.split() for prefix in ("", *prefixes))


COMPARISONS = _dunders("eq ne lt le gt ge")
ARITHMETIC = _dunders("add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor", "r", "i")
CONVERSIONS = _dunders("neg pos abs invert int float complex index round trunc floor ceil bool")
SPECIAL_METHODS = (
    COMPARISONS
    | ARITHMETIC
    | CONVERSIONS
    | _dunders("call len iter next reversed contains getitem setitem delitem missing hash")
    | _dunders("enter exit aenter aexit aiter anext await get set delete set_name")
    | _dunders("str repr format bytes fspath dir array")
)
# Python itself reads and writes these while it raises an exception.
_OF_AN_EXCEPTION = _dunders("traceback cause context suppress_context notes") | {"with_traceback", "add_note"}


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **named: Any) -> Any:
        return Mirror.link.special(self, name, *arguments, **named)

    return method


def _awaited(self: Any) -> Generator[Any, None, Any]:
    return Mirror.link.awaited(self).__await__()  # type: ignore[no-any-return]


_METHODS = {name: _forwarded(name) for name in SPECIAL_METHODS} | {"__await__": _awaited}


def _attribute(thing: Any, name: str) -> Any:
    # NumPy would follow a pointer that it finds there, or hand over the other operand.
    if name.startswith("__array") or name in SPECIAL_METHODS:
        raise AttributeError(name)
    return Mirror.link.attribute(thing, name)


def _set_attribute(thing: Any, name: str, value: Any) -> None:
    if name in _OF_AN_EXCEPTION and issubclass(type(thing), BaseException):
        BaseException.__setattr__(thing, name, value)
    else:
        Mirror.link.ask("setattr", thing, name, value)


def _delete_attribute(thing: Any, name: str) -> None:
    Mirror.link.ask("delattr", thing, name)


class Mirror(type):
    """The type of a class of the other process. Its instances are the stand-ins for that class's."""

    link: ClassVar[Any]  # a process has one

    def __new__(cls, name: str, bases: tuple[type, ...], *_: Any, **__: Any) -> Any:
        return Mirror.link.derive(next(filter(is_stand_in, bases)))

    def __bool__(cls) -> bool:
        return True

    __getattr__ = _attribute
    __setattr__ = _set_attribute
    __delattr__ = _delete_attribute
    __call__ = _METHODS["__call__"]
    # Enumerations and generic classes have these.
    __iter__ = _METHODS["__iter__"]
    __len__ = _METHODS["__len__"]
    __getitem__ = _METHODS["__getitem__"]


def is_stand_in(value: Any) -> bool:
    """Return whether a value stands for an object or a class of the other process."""
    return type(value) is Mirror or type(type(value)) is Mirror


def _get_attribute(self: Any, name: str) -> Any:
    kind = type(self)
    if name == "__class__":
        return Mirror.link.twins.get(kind, kind)
    if name in ("__copy__", "__deepcopy__"):
        return lambda *_: Mirror.link.ask(name.strip("_"), self)
    if name in SPECIAL_METHODS or (name in _OF_AN_EXCEPTION and issubclass(kind, BaseException)):
        return object.__getattribute__(self, name)
    return _attribute(self, name)


_OF_EVERY_STAND_IN = {
    "__getattribute__": _get_attribute,
    "__setattr__": _set_attribute,
    "__delattr__": _delete_attribute,
    **{name: _METHODS[name] for name in _dunders("str repr format bool dir")},
}


def mirror(name: str, bases: tuple[type, ...], methods: Iterable[str], others: dict[str, Any]) -> type:
    """Return a class that forwards these special methods. It has no others, so `callable` tells the truth."""
    namespace = others | _OF_EVERY_STAND_IN | {method: _METHODS[method] for method in methods}
    return type.__new__(Mirror, name, bases, namespace)


def stand_in(kind: type, content: Any) -> Any:
    """Return a new instance of a mirror. One that derives from `int` or the like holds its content."""
    base = base_of(kind, FIXED_BASES)
    if base:
        return base.__new__(kind, content)
    native: Any = next(
        base for base in kind.__mro__ if base.__module__ == "builtins" and not is_stand_in(base)
    )
    return (base_of(kind, CONTAINER_BASES) or native).__new__(kind)


def type_of(value: Any) -> Any:
    """Return what `type` would in one process."""
    return value.__class__ if is_stand_in(value) else type(value)


def see_through_mirrors() -> None:
    """Make `isinstance` and `issubclass` count the twins of a mirror's bases, such as `Enum`."""

    def has_such_a_twin(kind: Any, classes: Any) -> bool:
        bases = kind.__mro__ if type(kind) is Mirror else ()
        return any(
            issubclass(Mirror.link.twins[base], classes) for base in bases if base in Mirror.link.twins
        )

    vars(builtins).update(
        isinstance=lambda value, classes: isinstance(value, classes) or has_such_a_twin(type(value), classes),
        issubclass=lambda kind, classes: issubclass(kind, classes) or has_such_a_twin(kind, classes),
    )


def loaded(module: str, path: str) -> Any:
    """Return what a dotted path names in a module, if that module has been imported, and otherwise None."""
    found = sys.modules.get(module)
    for name in path.split(".") if path else ():
        found = None if is_stand_in(found) else getattr(found, "__dict__", {}).get(name)
    return found
