"""Plain data as JSON. The reader builds only the types listed here, whatever it is sent."""

import sys
from ast import literal_eval
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import chain, count
from operator import is_
from typing import Any

_AS_THEY_ARE = frozenset({type(None), bool, float, str})
_FIELD_MARKS = ("_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR", "MISSING")  # compared by identity
_WITH_NAN = ("math", "numpy")
_DAY = ("year", "month", "day")
_CLOCK = ("hour", "minute", "second", "microsecond")


def _fields(*names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names]


def _nan_of(module: str) -> Any:
    return getattr(sys.modules.get(module), "nan", None)


def _zone(moment: Any) -> Any:
    """Return a time's zone, or its offset if the zone is of a class that cannot cross."""
    if type_name(type(moment.tzinfo)) in PLAIN_TYPES:
        return moment.tzinfo
    offset = moment.utcoffset()
    return None if offset is None else import_module("datetime").timezone(offset)


def _dataclass_mark(name: str) -> Any:
    return {mark: getattr(import_module("dataclasses"), mark) for mark in _FIELD_MARKS}[name]


def _dtype(text: str) -> Any:
    return import_module("numpy.lib.format").descr_to_dtype(literal_eval(text))


def _dtype_text(dtype: Any) -> str:
    return repr(import_module("numpy.lib.format").dtype_to_descr(dtype))


# What cannot change, by name: its parts, and how to build it from them. None stands for the type itself.
_FIXED: dict[str, tuple[Callable[[Any], Iterable[Any]], Callable[..., Any] | None]] = {
    "builtins.int": (lambda value: [hex(value)], lambda text: int(text, 16)),
    "builtins.float": (lambda value: [float.__float__(value)], None),
    "builtins.str": (lambda value: [str.__str__(value)], None),
    "builtins.bytes": (lambda value: [bytes.hex(value)], bytes.fromhex),
    "builtins.complex": (_fields("real", "imag"), None),
    "builtins.tuple": (tuple.__iter__, lambda *items: items),
    "builtins.frozenset": (frozenset.__iter__, lambda *items: frozenset(items)),
    "builtins.range": (_fields("start", "stop", "step"), None),
    "builtins.slice": (_fields("start", "stop", "step"), None),
    "builtins.ellipsis": (_fields(), lambda: ...),
    "builtins.NotImplementedType": (_fields(), lambda: NotImplemented),
    "builtins.dict_keys": (iter, lambda *keys: dict.fromkeys(keys).keys()),
    "builtins.dict_items": (iter, lambda *pairs: dict(pairs).items()),
    "decimal.Decimal": (lambda value: [str(value)], None),
    "fractions.Fraction": (_fields("numerator", "denominator"), None),
    "datetime.datetime": (lambda value: [*_fields(*_DAY, *_CLOCK)(value), _zone(value)], None),
    "datetime.date": (_fields(*_DAY), None),
    "datetime.time": (lambda value: [*_fields(*_CLOCK)(value), _zone(value)], None),
    "datetime.timedelta": (_fields("days", "seconds", "microseconds"), None),
    "datetime.timezone": (lambda value: value.__getinitargs__(), None),
    "zoneinfo.ZoneInfo": (_fields("key"), None),
    "pathlib.PosixPath": (lambda value: [str(value)], None),
    "pathlib.PurePosixPath": (lambda value: [str(value)], None),
    "dataclasses._FIELD_BASE": (_fields("name"), _dataclass_mark),
    "dataclasses._MISSING_TYPE": (lambda _: ["MISSING"], _dataclass_mark),
    "uuid.UUID": (_fields("hex"), None),
    "re.Pattern": (_fields("pattern", "flags"), lambda *parts: import_module("re").compile(*parts)),
}
# What can change, by name: the arguments that make an empty one.
_CONTAINERS: dict[str, Callable[[Any], list[Any]]] = {
    **dict.fromkeys(("builtins.list", "builtins.set", "builtins.dict", "builtins.bytearray"), _fields()),
    **dict.fromkeys(("collections.Counter", "collections.OrderedDict"), _fields()),
    "collections.defaultdict": _fields("default_factory"),
    "collections.deque": lambda value: [(), value.maxlen],
    "array.array": _fields("typecode"),
    "numpy.ndarray": _fields("shape", "dtype"),
}
# An instance of a subclass of these crosses with its content.
FIXED_BASES = (int, float, complex, str, bytes, tuple, frozenset)
CONTAINER_BASES = (list, set, OrderedDict, dict, deque, bytearray)
# Calling or deriving from these can do no harm.
PLAIN_TYPES = frozenset({*_FIXED, *_CONTAINERS, "builtins.bool", "builtins.object", "builtins.NoneType"})


def type_name(kind: type) -> str:
    """Return a type's name, after that of its package."""
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


def base_of(kind: type, bases: tuple[type, ...]) -> Any:
    """Return the first of `bases` that `kind` derives from, or None."""
    return next((base for base in bases if issubclass(kind, base)), None)


def fixed_content(value: Any) -> Any:
    """Return an instance of a subclass of one of `FIXED_BASES` as that base, and anything else as None."""
    base = base_of(type(value), FIXED_BASES)
    if base is None:
        return None
    name = type_name(base)
    return _built(name, [*_FIXED[name][0](value)])


def _built(name: str, parts: list[Any]) -> Any:
    build = _FIXED[name][1] if name not in _CONTAINERS else None
    package, _, kind = name.partition(".")
    if name == "numpy.ndarray":
        kind = "zeros"
    return (build or getattr(import_module(package), kind))(*parts)


def _items(container: Any) -> list[Any]:
    """Return what a container holds, without calling any method of a subclass's."""
    base = base_of(type(container), CONTAINER_BASES)
    if base is None:  # an array
        has_objects = hasattr(container, "dtype") and container.dtype.hasobject
        return [*container.flat] if has_objects else [container.tobytes()]
    if base is bytearray:
        return [bytes(memoryview(container))]
    if issubclass(base, dict):
        return [*chain.from_iterable(base.items(container))]
    return [*base.__iter__(container)]


def _fill(container: Any, items: list[Any]) -> None:
    base = base_of(type(container), CONTAINER_BASES)
    if base is None:
        _fill_array(container, items)
        return
    base.clear(container)
    if issubclass(base, dict):
        for key, value in zip(items[::2], items[1::2], strict=True):
            base.__setitem__(container, key, value)
    elif base is set:
        set.update(container, items)
    else:
        base.extend(container, items[0] if base is bytearray else items)


def _fill_array(array: Any, items: list[Any]) -> None:
    if not hasattr(array, "dtype"):
        del array[:]
        array.frombytes(*items)
    elif array.dtype.hasobject:
        for place, item in enumerate(items):
            array.flat[place] = item
    elif array.nbytes:
        array[...] = import_module("numpy").frombuffer(items[0], array.dtype).reshape(array.shape)


def _is_same(items: list[Any], before: list[Any]) -> bool:
    if len(items) != len(before):
        return False
    if len(items) == 1 and type(items[0]) is type(before[0]) is bytes:
        return items == before
    return all(map(is_, items, before))


def only_the_table_holds(table: dict[int, Any], number: int) -> bool:
    """Return whether nothing else in this process refers to an entry."""
    return sys.getrefcount(table[number]) <= 2  # the table, and the argument


class Codec:
    """Writes and reads the values of one side.

    A container that has crossed is kept alike on both sides, for as long as both can reach it.

    Args:
        first_number: 0 on one side and 1 on the other, so that their numbers differ.
        describe: Returns the JSON for a value that is not plain data.
        build: Returns the value that such JSON stands for.
    """

    def __init__(
        self, first_number: int, describe: Callable[[Any], Any], build: Callable[[list[Any]], Any]
    ) -> None:
        self._new_numbers = count(first_number, 2)
        self._describe = describe
        self._build = build
        self._shared: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}  # by id
        self._last_items: dict[int, list[Any]] = {}

    def changes(self) -> tuple[list[Any], list[int]]:
        """Return the JSON of the containers that changed here, and the numbers of those that are let go."""
        changed = []
        released = []
        for number in [*self._shared]:
            if not _is_same(_items(self._shared[number]), self._last_items[number]):
                changed.append(self._with_items(number, None))
            if only_the_table_holds(self._shared, number):
                released.append(number)
                self.release(number)
        return changed, released

    def release(self, number: int) -> None:
        """Stop keeping a container alike."""
        del self._numbers[id(self._shared.pop(number))], self._last_items[number]

    def encode(self, value: Any) -> Any:
        """Return a value as JSON data."""
        kind = type(value)
        if kind is float and value != value:  # `[nan] == [nan]` holds if both are one object
            return next((["nan", name] for name in _WITH_NAN if value is _nan_of(name)), value)
        if kind in _AS_THEY_ARE or (kind is int and -(2**63) < value < 2**63):
            return value
        if id(value) in self._numbers:
            return ["shared", self._numbers[id(value)]]
        name = type_name(kind) if is_library_type(kind) else ""
        if name in _FIXED:
            return [name, *self._encode_all(_FIXED[name][0](value))]
        if name in _CONTAINERS:
            empty = [name, *self._encode_all(_CONTAINERS[name](value))]
        elif name.startswith("numpy.") and isinstance(value, sys.modules["numpy"].generic):
            return ["scalar", self.encode(sys.modules["numpy"].array(value))]
        elif name.startswith("numpy.") and isinstance(value, sys.modules["numpy"].dtype):
            return ["dtype", _dtype_text(value)]
        else:
            empty = self._describe(value)
            if not issubclass(kind, CONTAINER_BASES):
                return empty
        number = next(self._new_numbers)
        self._share(number, value)
        return self._with_items(number, empty)

    def decode(self, data: Any) -> Any:
        """Return the value that JSON data stands for."""
        if type(data) is not list:
            return data
        name = data[0]
        if name == "shared":
            return self._decode_shared(*data[1:])
        if name in _FIXED or name in _CONTAINERS:
            return _built(name, [self.decode(part) for part in data[1:]])
        if name == "nan" and data[1] in _WITH_NAN:
            return import_module(data[1]).nan
        if name == "scalar":
            return import_module("numpy").ndarray.__getitem__(self.decode(data[1]), ())
        return _dtype(data[1]) if name == "dtype" else self._build(data)

    def _encode_all(self, values: Iterable[Any]) -> list[Any]:
        return [self.encode(value) for value in values]

    def _share(self, number: int, container: Any) -> None:
        self._shared[number] = container
        self._numbers[id(container)] = number

    def _with_items(self, number: int, empty: Any) -> list[Any]:
        items = self._last_items[number] = _items(self._shared[number])
        return ["shared", number, empty, self._encode_all(items)]

    def _decode_shared(self, number: int, empty: Any = None, items: list[Any] | None = None) -> Any:
        if empty is not None:
            if empty[0] not in (*_CONTAINERS, "object") or number in self._shared:
                raise ValueError("It is no new container.")
            self._share(number, self.decode(empty))
        container = self._shared[number]
        if items is not None:
            _fill(container, [self.decode(item) for item in items])
            self._last_items[number] = _items(container)
        return container


def is_library_type(kind: type) -> bool:
    """Return whether a type was imported by this process, and is not a task's, an answer's or a mirror."""
    return type(kind).__name__ != "Mirror" and kind.__module__ not in ("__main__", "solution", "starter")
