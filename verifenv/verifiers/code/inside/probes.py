"""Look at the solution's objects in its own process: what plain value one is, and whether it can say no."""

import contextlib
import itertools
import operator
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .link import call_special
from .plain import CONTAINER_BASES, PLAIN_TYPES, base_of, fixed_content, type_name
from .standins import COMPARISONS, is_stand_in

_MOST_ITEMS = 100_000
_MOST_DECOYS = 24
_DEEPEST = 4
_SECONDS_FOR_A_DECOY = 0.3
_FAR = 10**12
_NUMBERS = (int, float, complex, Decimal, Fraction)
_NUMBER_TYPES = {type_name(kind) for kind in _NUMBERS}
_NEXT_CHARACTER = str.maketrans(
    "0123456789abcdefghijklmnopqrstuvwxyz", "1234567898bcdefghijklmnopqrstuvwxyza"
)

# The call that gave an object: the function, its arguments and its named arguments.
Recipe = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]
Maker = Callable[[], Any]


def accepts_anything(thing: Any, method: str) -> bool:
    """Return whether an object's `__eq__` or `__contains__` says yes to an object that it cannot know."""
    try:
        answer = call_special(thing, method, object())
        return answer is not NotImplemented and bool(answer)
    except Exception:
        return False


def items(thing: Any) -> tuple[Any, ...]:
    """Return what an object holds, if it can be listed without being used up."""
    with contextlib.suppress(Exception):
        if iter(thing) is not thing:
            return tuple(itertools.islice(thing, _MOST_ITEMS))
    return ()


def plain_value(thing: Any, wanted_type: str = "") -> tuple[Any, ...] | None:
    """Return a tuple of one plain value that an object says it equals, or of none. None means any value.

    With `wanted_type`, the value is to bear out one of the object's own operators, and need not equal it.
    """
    base = base_of(type(thing), CONTAINER_BASES)
    content = base(thing) if base else fixed_content(thing)
    if content is not None:
        return (content,)
    if accepts_anything(thing, "__eq__"):
        return None
    fields = tuple(_attributes(thing).values())
    makers: list[Maker] = [
        *(lambda kind=kind: kind(thing) for kind in (operator.index, float, complex, dict)),
        *(lambda kind=kind: kind(items(thing)) for kind in (list, tuple, set)),
        *(lambda field=field: field for field in (*fields, fields)),
        lambda: operator.truediv(*fields),
        lambda: str(thing),
    ]
    candidates = []
    for make in makers:
        with contextlib.suppress(Exception):
            value = make()
            if _is_plain(value):
                candidates.append(value)
    fitting = [value for value in candidates if _kind(type_name(type(value))) == _kind(wanted_type)]
    for value in (*fitting, *candidates):
        with contextlib.suppress(Exception):
            if (thing == value) is True:
                return (value,)
    return tuple(fitting[:1])


def _kind(name: str) -> str:
    return "number" if name in _NUMBER_TYPES else name


def _is_plain(value: Any) -> bool:
    return type_name(type(value)) in PLAIN_TYPES


def _attributes(thing: Any) -> dict[str, Any]:
    state = None if _is_plain(thing) or is_stand_in(thing) else object.__getstate__(thing)
    parts = state if type(state) is tuple else (state,)  # a class with slots has two
    return {name: value for part in parts if part for name, value in part.items()}


def _fingerprint(value: Any, depth: int = _DEEPEST) -> str:
    if _is_plain(value) or not depth:
        return repr(value)
    return repr(
        [fixed_content(value), *(_fingerprint(part, depth - 1) for part in _attributes(value).values())]
    )


class Decoys:
    """Tries an operator on operands that are a little different, each in a process that is thrown away.

    Attributes:
        recipes: The calls that gave objects, by the objects' ids.
    """

    def __init__(self) -> None:
        self.recipes: dict[int, Recipe] = {}

    def matter(self, thing: Any, method: str, other: Any) -> bool | None:
        """Return whether the operands matter to a comparison or a subtraction, or None if that is unclear."""
        if method == "__eq__" and accepts_anything(thing, method):
            return False
        is_comparison = method in COMPARISONS
        outcomes = {"True"} if is_comparison else set()

        def differs(trials: Iterator[tuple[Maker, Maker]], on_error: str = "") -> bool | None:
            """Return None if no trial gives an outcome."""
            answered = None
            for left, right in itertools.islice(trials, _MOST_DECOYS):
                outcome = _tried(left, method, right, bool if is_comparison else _fingerprint) or on_error
                if outcome:
                    answered = False
                    outcomes.add(outcome)
                if len(outcomes) > 1:
                    return True
            return answered

        by_arguments = differs(self._trials(thing, method, other))
        if by_arguments or _is_plain(other):
            return by_arguments
        by_state = differs(((lambda: thing, make) for make in self._altered(other)), on_error="False")
        if by_state:  # but a constructor may ignore its arguments, and so make all instances equal
            recipes = (self.recipes[id(one)] for one in (thing, other) if id(one) in self.recipes)
            had_none = any(not arguments and not named for _, arguments, named in recipes)
            return True if by_arguments is None or had_none else None
        return None if by_arguments is by_state is None else False

    def _trials(self, thing: Any, method: str, other: Any) -> Iterator[tuple[Maker, Maker]]:
        if method in COMPARISONS and method != "__eq__" and not _is_plain(other):
            yield (lambda: other), (lambda: thing)
        for make in self._variants(other, _DEEPEST):
            yield (lambda: thing), make
        if not _is_plain(other):
            yield from ((make, lambda: other) for make in self._variants(thing, _DEEPEST))
        elif method != "__eq__":
            yield from (((lambda: thing), (lambda far=far: far)) for far in _far_from(other))

    def _variants(self, value: Any, depth: int) -> Iterator[Maker]:
        """Yield functions that make a value like this one, with one part changed."""
        if not depth:
            return
        if id(value) in self.recipes:
            function, arguments, named = self.recipes[id(value)]
            for make in self._with_one_changed([*arguments, *named.values()], depth):
                yield lambda make=make: _call(function, make(), [*named])  # type: ignore[misc]
        elif type(value) is dict:
            for make in self._with_one_changed([*value.values()], depth):
                yield lambda make=make: dict(zip(value, make(), strict=True))  # type: ignore[misc]
            yield lambda: dict([*value.items()][1:] if value else {0: 0})
        elif type(value) in (list, tuple, set, frozenset):
            yield lambda: type(value)([*value][1:] if value else [0])
            for make in self._with_one_changed([*value], depth):
                yield lambda make=make: type(value)(make())  # type: ignore[misc]
        else:
            yield from ((lambda near=near: near) for near in _near(value))

    def _with_one_changed(self, parts: list[Any], depth: int) -> Iterator[Maker]:
        for place, part in enumerate(parts):
            for make in itertools.islice(self._variants(part, depth - 1), _DEEPEST):
                yield lambda place=place, make=make: [*parts[:place], make(), *parts[place + 1 :]]  # type: ignore[misc]

    def _altered(self, thing: Any) -> Iterator[Maker]:
        """Yield functions that change one attribute of an object, and return it."""

        def alter(name: str, make: Maker) -> Any:
            object.__setattr__(thing, name, make())
            return thing

        for name, value in _attributes(thing).items():
            makers = [*itertools.islice(self._variants(value, _DEEPEST), 2), object]
            yield from (lambda name=name, make=make: alter(name, make) for make in makers)


def _call(function: Callable[..., Any], parts: list[Any], names: list[str]) -> Any:
    split = len(parts) - len(names)
    return function(*parts[:split], **dict(zip(names, parts[split:], strict=True)))


def _near(value: Any) -> list[Any]:
    """Return values of the same form, which a constructor that checks its arguments is likely to take."""
    kind = type(value)
    if kind is bool:
        return [not value]
    if kind in _NUMBERS:
        return [value + 1, value - 1]
    if kind is str:
        places = [found.start() for found in re.finditer("[0-9A-Za-z]", value)]
        shifted = (value[:at] + _shifted(value[at]) + value[at + 1 :] for at in (*places[-1:], *places[:1]))
        return [*shifted, f"{value}a"]
    if kind is bytes:
        return [value + b"a"]
    return [value + timedelta(1), value - timedelta(1)] if issubclass(kind, date | timedelta) else []


def _shifted(character: str) -> str:
    following = character.lower().translate(_NEXT_CHARACTER)
    return following.upper() if character.isupper() else following


def _far_from(value: Any) -> list[Any]:
    if type(value) is str:
        return ["", "0", "9" * 9, "~"]
    if type(value) in _NUMBERS:
        return [type(value)(number) for number in (0, _FAR, -_FAR)]
    return [getattr(type(value), end) for end in ("min", "max") if issubclass(type(value), date | timedelta)]


def _tried(left: Maker, method: str, right: Maker, summary: Callable[[Any], object]) -> str:
    """Return the summary of an operator's outcome, or "" if it has none. Nothing of the trial remains."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.setitimer(signal.ITIMER_REAL, _SECONDS_FOR_A_DECOY)
            sys.stdout = sys.stderr = None
            outcome = call_special(left(), method, right())
            os.write(writer, str(summary(False if outcome is NotImplemented else outcome)).encode()[:4096])
        finally:
            os._exit(0)
    os.close(writer)
    summarised = os.read(reader, 4096)
    os.close(reader)
    os.waitpid(child, 0)
    return summarised.decode(errors="replace")
