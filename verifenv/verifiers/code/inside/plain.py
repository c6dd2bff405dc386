"""Plain data as lines of JSON. The reader builds only the types listed here, whatever it is sent."""

import json
from collections import Counter, OrderedDict, deque, namedtuple
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

_DESCRIPTOR = 4
_MAX_LINE_BYTES = 64 * 2**20
_AS_THEY_ARE = frozenset({type(None), bool, float, str})
_COLLECTIONS: dict[str, type] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_MAPPINGS: dict[str, type] = {kind.__name__: kind for kind in (Counter, OrderedDict, dict)}
# By name: the type, its parts, and how to build it from them.
_OTHERS: dict[str, tuple[type, Callable[[Any], Any], Callable[..., Any]]] = {
    "int": (int, lambda value: [hex(value)], lambda text: int(text, 16)),
    "float": (float, lambda value: [float(value)], float),
    "str": (str, lambda value: [str.__str__(value)[:]], str),
    "bytes": (bytes, lambda value: [value.hex()], bytes.fromhex),
    "bytearray": (bytearray, lambda value: [value.hex()], bytearray.fromhex),
    "complex": (complex, lambda value: [value.real, value.imag], complex),
    "range": (range, lambda value: [value.start, value.stop, value.step], range),
    "Decimal": (Decimal, lambda value: [str(value)], Decimal),
    "Fraction": (Fraction, lambda value: [value.numerator, value.denominator], Fraction),
    "datetime": (datetime, lambda value: [datetime.isoformat(value)], datetime.fromisoformat),
    "date": (date, lambda value: [date.isoformat(value)], date.fromisoformat),
    "timedelta": (timedelta, lambda value: [value.days, value.seconds, value.microseconds], timedelta),
}
_MUTABLE = (list, dict, set, deque)


class Channel:
    """One end of the connection between the judge and the solution.

    Args:
        refer: Returns a reference to an object that is not plain data.
        resolve: Returns the object that a reference stands for.
    """

    def __init__(self, refer: Callable[[Any], Any], resolve: Callable[[Any], Any]) -> None:
        self._refer = refer
        self._resolve = resolve
        self._met: dict[int, tuple[int, Any]] = {}
        self._built: list[Any] = []
        self._reader = open(_DESCRIPTOR, "rb", closefd=False)  # noqa: SIM115
        self._writer = open(_DESCRIPTOR, "wb", closefd=False)  # noqa: SIM115

    def send(self, *parts: Any) -> None:
        self._writer.write(json.dumps([*map(self.encode, parts)]).encode() + b"\n")
        self._writer.flush()

    def receive(self) -> list[Any]:
        line = self._reader.readline(_MAX_LINE_BYTES)
        if not line:
            raise EOFError
        return [*map(self._decode_whole, json.loads(line))]

    def encode(self, value: Any) -> Any:
        self._met = {}
        return self._encode(value)

    def _encode(self, value: Any) -> Any:
        """Return a value as JSON data. A list that occurs twice stays one, so that shared rows show."""
        if not issubclass(type(value), _MUTABLE):
            return self._described(value)
        if id(value) in self._met:
            return ["again", self._met[id(value)][0]]
        data = self._described(value)
        self._met[id(value)] = len(self._met), value
        return data

    def _described(self, value: Any) -> Any:
        """Return a value's type and parts. A subclass loses its methods, and so any `__eq__` of its own."""
        kind = type(value)
        if kind in _AS_THEY_ARE or (kind is int and -(2**63) < value < 2**63):
            return value
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return ["namedtuple", " ".join(kind._fields), *map(self._encode, value)]
        for name, base in _COLLECTIONS.items():
            if issubclass(kind, base):
                return [name, *map(self._encode, value)]
        for name, base in _MAPPINGS.items():
            if issubclass(kind, base):
                return [name, *(self._encode(part) for pair in value.items() for part in pair)]
        for name, (base, parts, _) in _OTHERS.items():
            if issubclass(kind, base):
                return [name, *map(self._encode, parts(value))]
        if kind.__module__ == "numpy" and hasattr(value, "tolist") and value.dtype.kind in "biufcUS":
            if kind.__name__ == "ndarray":
                return ["ndarray", value.dtype.name, self._encode(value.shape), self._encode(value.tolist())]
            return self._encode(value.item())
        return ["object", self._refer(value)]

    def _decode_whole(self, data: Any) -> Any:
        self._built = []
        return self._decode(data)

    def _decode(self, data: Any) -> Any:
        if type(data) is not list:
            return data
        if data[0] == "again":
            return self._built[data[1]]
        value = self._build(data[0], [*map(self._decode, data[1:])])
        if data[0] != "object" and isinstance(value, _MUTABLE):
            self._built.append(value)
        return value

    def _build(self, name: str, parts: list[Any]) -> Any:
        if name in _COLLECTIONS:
            return _COLLECTIONS[name](parts)
        if name in _MAPPINGS:
            return _MAPPINGS[name](dict(zip(parts[::2], parts[1::2], strict=True)))
        if name == "namedtuple":
            return namedtuple("Row", parts[0], rename=True)(*parts[1:])
        if name == "ndarray":
            return _array(*parts)
        return self._resolve(*parts) if name == "object" else _OTHERS[name][2](*parts)


def _array(kind: str, shape: tuple[int, ...], values: Any) -> Any:
    import numpy

    if kind.rstrip("0123456789") in ("bool", "int", "uint", "float", "complex"):
        return numpy.array(values, kind).reshape(shape)
    return numpy.array(values, bytes if kind.startswith("bytes") else str).reshape(shape)
