"""How what is not plain data crosses: it stays where it is, and the other end gets a stand-in."""

import enum
import types
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

from .plain import CONTAINER_BASES, FIXED_BASES, Codec, fixed_content, is_library_type, only_the_table_holds
from .standins import SPECIAL_METHODS, Mirror, is_stand_in, loaded, mirror, stand_in

_FEW_STAND_INS = 64
_UNLISTED_TYPES = {kind.__name__: kind for kind in vars(types).values() if isinstance(kind, type)}


class References:
    """The objects, classes and exceptions that have crossed, by their numbers.

    Args:
        first_number: 0 at one end and 1 at the other.

    Attributes:
        twins: For a mirror, this process's own class of the same name, if it has one.
    """

    def __init__(self, first_number: int) -> None:
        self.twins: dict[type, type] = {}
        self._codec = Codec(first_number, self._describe, self._build)
        self._new_numbers = count(first_number, 2)
        self._objects: dict[int, Any] = {}  # of both ends: a number's parity tells whose
        self._numbers: dict[int, int] = {}  # by id
        self._parity = first_number
        self._types: dict[type, int] = {}
        self._mirrors: dict[int, type] = {}
        self._hashes: dict[int, int] = {}
        self._count_after_sweep = 0

    async def awaited(self, thing: Any) -> Any:
        """Wait for an awaitable of the other end's."""
        raise NotImplementedError

    def number(self, thing: Any) -> int:
        """Return the number of an object that has crossed, or -1."""
        return self._numbers.get(id(thing), -1)

    def is_borrowed(self, thing: Any) -> bool:
        """Return whether an object is a stand-in, or the copy of an exception that the other end raised."""
        return id(thing) in self._numbers and self.number(thing) % 2 != self._parity

    def _name(self, value: Any) -> tuple[str, str] | None:
        """Return the module and the path of a value that the other end should take from its own library."""
        raise NotImplementedError

    def _named(self, module: str, path: str) -> Any:
        """Return the value that the other end has named."""
        raise NotImplementedError

    def _twin(self, module: str, path: str) -> Any:
        """Return this process's class with the name of one of the other's, if there is one."""
        found = loaded(module, path)
        return _UNLISTED_TYPES.get(path) if found is None and module == "builtins" else found

    def _additions(self, twin: type | None) -> dict[str, Any]:
        """Return the special methods that a mirror takes from its twin."""
        return {}

    def _may_lend(self, kind: type) -> bool:
        """Return whether the other end may use the class of an object that it is given."""
        return True

    def _forget(self, number: int) -> None:
        del self._numbers[id(self._objects.pop(number))]
        self._hashes.pop(number, None)

    def _sweep(self) -> list[int]:
        """Forget the stand-ins that are no longer used, and return their numbers."""
        if _FEW_STAND_INS < len(self._objects) < 2 * self._count_after_sweep:
            return []
        borrowed = (number for number in self._objects if number % 2 != self._parity)
        unused = [number for number in borrowed if only_the_table_holds(self._objects, number)]
        for number in unused:
            self._forget(number)
        self._count_after_sweep = len(self._objects)
        return unused

    def _keep(self, number: int, thing: Any) -> Any:
        self._objects[number] = thing
        self._numbers[id(thing)] = number
        return thing

    def _describe(self, value: Any) -> Any:
        kind = type(value)
        if id(value) in self._numbers:
            return ["known", self.number(value), self._hash(value)]
        name = self._name(value)
        if name:
            return ["named", *name]
        if issubclass(kind, type):
            return self._describe_type(value)
        number = next(self._new_numbers)
        self._keep(number, value)
        if issubclass(kind, BaseException):
            return self._describe_error(number, value)
        member = vars(value).get("_name_") if issubclass(kind, enum.Enum) else None
        content = self._codec.encode(fixed_content(value))
        return ["object", number, self._describe_type(kind), self._hash(value), content, member]

    def _hash(self, value: Any) -> int | None:
        method: Any = type(value).__hash__
        if method in (None, object.__hash__) or self.is_borrowed(value):
            return None
        try:
            return hash(value)
        except Exception:
            return None

    def _describe_error(self, number: int, error: BaseException) -> Any:
        """Return an exception with what makes a copy of it, which is used if its class is a library's."""
        is_copied = self._name(type(error)) is not None
        parts = (error.__reduce__()[1], tuple(vars(error).items())) if is_copied else ((), ())
        kind = self._describe(type(error))
        return ["error", number, kind, self._codec.encode(parts), self._codec.encode(error.__cause__)]

    def _describe_type(self, kind: type) -> Any:
        if kind in self._types:
            return ["mirror", self._types[kind]]
        if is_stand_in(kind):
            return self._describe(kind)
        bases = [self._describe_base(base) for base in kind.__bases__ if base is not object]
        number = self._types[kind] = next(self._new_numbers)
        if self._may_lend(kind):
            self._keep(number, kind)
        methods = [
            name for name, method in vars(kind).items() if name in SPECIAL_METHODS and method is not None
        ]
        doc = kind.__doc__ if type(kind.__doc__) is str else None
        return ["mirror", number, str(kind.__module__), kind.__qualname__, doc, bases, methods]

    def _describe_base(self, base: type) -> Any:
        name = self._name(base) if _is_native(base) else None
        return ["named", *name] if name else self._describe_type(base)

    def _build(self, data: list[Any]) -> Any:
        tag, *parts = data
        if tag == "named":
            return self._named(*parts)
        if tag == "known":
            number, hashed = parts
            self._hashes[number] = hashed
            return self._objects.get(number)
        if tag == "mirror" and len(parts) == 1:
            return self._mirrors[parts[0]]
        if parts[0] % 2 == self._parity or parts[0] in self._objects:
            raise ValueError("The number is not free.")
        builders: dict[str, Callable[..., Any]] = {
            "object": self._build_object,
            "error": self._build_error,
            "mirror": self._build_mirror,
        }
        return builders[tag](*parts)

    def _build_object(self, number: int, kind: Any, hashed: int, content: Any, member: Any) -> Any:
        kind = self._codec.decode(kind)
        if type(kind) is not Mirror:
            raise TypeError("It is no mirror.")
        self._hashes[number] = hashed
        twin = self.twins.get(kind)
        thing = stand_in(kind, self._codec.decode(content))
        if isinstance(twin, enum.EnumType) and member in twin.__members__:
            self._objects[number] = twin[member]
            self._numbers.setdefault(id(twin[member]), number)
            return twin[member]
        self._keep(number, thing)
        if twin is types.CoroutineType:  # asyncio takes only a real one
            return self.awaited(thing)
        return thing

    def _build_error(self, number: int, kind: Any, parts: Any, cause: Any) -> BaseException:
        kind = self._codec.decode(kind)
        if not issubclass(kind, BaseException):
            raise TypeError("It is no exception.")
        arguments, attributes = self._codec.decode(parts)
        error: BaseException = stand_in(kind, None) if is_stand_in(kind) else _copied_error(kind, arguments)
        self._keep(number, error)
        if not is_stand_in(kind):
            vars(error).update((name, value) for name, value in attributes if not name.startswith("__"))
        error.__cause__ = self._codec.decode(cause)
        return error

    def _build_mirror(
        self, number: int, module: str, path: str, doc: str, bases: list[Any], methods: list[str]
    ) -> type:
        parents = [self._codec.decode(base) for base in bases]
        twin = self._twin(module, path)
        if not isinstance(twin, type) or is_stand_in(twin):
            twin = None
        elif issubclass(twin, BaseException):
            parents = [twin]  # `except` looks at the real type alone
        others = self._additions(twin) | {"__module__": module, "__qualname__": path, "__doc__": doc}
        made = mirror(path.rpartition(".")[2], tuple(parents), methods, others)
        if twin:
            self.twins[made] = twin
        self._mirrors[number] = self._keep(number, made)
        return made


def _copied_error(kind: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    try:
        return kind(*arguments)
    except Exception:  # its constructor takes others than it keeps
        return kind.__new__(kind, *arguments)


def _is_native(kind: type) -> bool:
    """Return whether a mirror can derive from this very class: a plain type, or a library's exception."""
    is_plain = kind in (*FIXED_BASES, *CONTAINER_BASES, Counter, defaultdict)
    return is_plain or (issubclass(kind, BaseException) and is_library_type(kind))
