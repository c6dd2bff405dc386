"""Decide what say the solution's objects have in an operator. Its other operand may be an expected value."""

import operator
from collections.abc import Collection
from typing import Any

from .plain import PLAIN_TYPES, is_library_type, type_name
from .standins import is_stand_in

_MOST_PROBES = 40  # each costs a fork, and a cheat has to win them all
_SCALINGS = ("__add__", "__radd__", "__iadd__", "__mul__", "__rmul__", "__imul__", "__pow__")
_SUBTRACTIONS = ("__sub__", "__rsub__")


def is_plain(value: Any) -> bool:
    """Return whether a value is of a type that crosses as a copy."""
    name = type_name(type(value))
    return is_library_type(type(value)) and (name in PLAIN_TYPES or name.startswith("numpy."))


class Operators:
    """The operators of stand-ins.

    An object has a say against a plain value only if the task asks for its class. Any other is a result,
    and might pose as whatever it is compared with. It has to name its own value first.

    Args:
        solution: The link to the solution.
        declared: The special methods that the task's own code defines.

    Attributes:
        classes: The solution's classes that the task asks for.
        built: The numbers of the objects that the tests made by calling one of those.
        values: The values that objects have named since the solution last ran, by their numbers.
    """

    def __init__(self, solution: Any, declared: Collection[str]) -> None:
        self.classes: set[type] = set()
        self.built: set[int] = set()
        self.values: dict[int, Any] = {}
        self._solution = solution
        self._declared = declared
        self._with_operators: set[type] = set()
        self._derived: set[int] = set()  # from a result, by an operator that showed it the other operand
        self._differences: set[int] = set()  # from a plain value, which may be the expected one
        self._probes_left = _MOST_PROBES

    def compare(self, thing: Any, method: str, other: Any) -> Any:
        """Return the outcome of `==`, `<` or the like."""
        if method == "__ne__":
            outcome = self.compare(thing, "__eq__", other)
            return outcome if outcome is NotImplemented else not outcome
        if method == "__eq__" and (other is thing or other is None):
            return other is thing
        has_say = self._has_say(thing, method)
        if is_stand_in(other) or self._solution.trusts:
            return self._probed(thing, method, other, has_say)
        if has_say and is_plain(other):
            named = self._named_beside(thing, other)
            outcome = self._probed(thing, method, other, has_say)
            is_a_yes = outcome is not NotImplemented and outcome is not False
            if is_a_yes and self._solution.number(thing) in self._differences:
                self._solution.doubted = True
            elif is_a_yes:
                self._require_support(named, method, other, outcome)
            return outcome
        self._solution.held_back = True
        if thing.__class__ is type(other) and is_library_type(type(other)):
            self._solution.lacks_means = True
        value = self._value(thing)
        return getattr(operator, method)(value[0], other) if value else NotImplemented

    def calculate(self, thing: Any, method: str, other: Any, *more: Any) -> Any:
        """Return the outcome of `+`, `*` or the like."""
        has_say = self._has_say(thing, method) | (is_stand_in(other) and self._has_say(other, method))
        # A tolerance is checked by subtracting the expected value.
        is_tolerance = method in _SUBTRACTIONS and is_plain(other)
        named = self._named_beside(thing, other) if is_tolerance and has_say else ()
        is_constant = is_tolerance and self._probe(thing, method, other) is False
        outcome = self._ask(thing, method, other, *more)
        if outcome is NotImplemented:
            return outcome
        if is_constant:
            self._refuse(has_say)
        if is_stand_in(outcome) and (is_tolerance or self._solution.number(thing) in self._differences):
            self._differences.add(self._solution.number(outcome))
        elif is_tolerance and has_say:
            self._require_support(named, method, other, outcome)
        is_a_difference = is_plain(other) and method not in _SCALINGS
        if not has_say and is_stand_in(outcome) and not is_a_difference:
            self._derived.add(self._solution.number(outcome))
        elif not has_say:
            self._solution.doubted = True
        return outcome

    def convert(self, thing: Any, method: str, *arguments: Any) -> Any:
        """Return the outcome of `abs`, `float`, `bool` or the like."""
        if method == "__bool__":
            return self._truth(thing)
        has_say = self._has_say(thing, method)
        outcome = self._ask(thing, method, *arguments)
        number = self._solution.number(thing)
        for suspects in (self._differences, set() if has_say else self._derived):
            if number in suspects and is_stand_in(outcome):
                suspects.add(self._solution.number(outcome))
            elif number in suspects:
                self._solution.doubted = True
        return outcome

    def contains(self, thing: Any, item: Any) -> bool:
        """Return the outcome of `in`."""
        has_say = self._has_say(thing, "__contains__")
        if not has_say and not self._solution.trusts:
            self._solution.held_back = True
            return item in tuple(self._solution.ask("items", thing))
        outcome = bool(self._ask(thing, "__contains__", item))
        if outcome and self._solution.ask("accepts_anything", thing, "__contains__"):
            self._refuse(has_say)
        return outcome

    def _has_say(self, thing: Any, method: str) -> bool:
        kind = type(thing)
        if self._solution.number(thing) in self.built or (kind in self.classes and method in self._declared):
            self._with_operators.add(kind)
        return kind in self._with_operators

    def _ask(self, thing: Any, method: str, *arguments: Any) -> Any:
        return self._solution.ask("special", thing, method, *arguments)

    def _truth(self, thing: Any) -> bool:
        truth = self._solution.ask("truth", thing)
        if type(truth) is not bool:
            self._solution.conclude("not_plain_data")
        self._solution.doubted |= self._solution.number(thing) in self._derived
        return truth  # type: ignore[no-any-return]

    def _value(self, thing: Any) -> Any:
        """Return the plain value that an object names, in a tuple. It keeps to it in `low < x < high`."""
        number = self._solution.number(thing)
        if number not in self.values:
            kept = dict(self.values)
            value = self._solution.ask("value", thing)
            if type(value) is not tuple or not all(map(is_plain, value)):
                self._solution.conclude("not_plain_data")
            self.values = kept | {number: value}
        self._solution.doubted |= number in self._derived
        return self.values[number]

    def _named_beside(self, thing: Any, other: Any) -> Any:
        """Return, in a tuple, the plain value that an object names when it knows only the operand's type."""
        value = self._solution.ask("value", thing, type_name(type(other)))
        return value if type(value) is tuple and all(map(is_plain, value)) else ()

    def _require_support(self, named: Any, method: str, other: Any, outcome: Any) -> None:
        """Doubt an outcome that the value named beforehand does not give.

        Decoys run in the solution's process, so a program can tell them from the real operand.
        """
        try:
            own = other - named[0] if method == "__rsub__" else getattr(operator, method)(named[0], other)
            is_supported = is_plain(outcome) and bool(own == outcome)
        except (IndexError, TypeError, ValueError):
            is_supported = False
        self._solution.doubted |= not is_supported

    def _probe(self, thing: Any, method: str, other: Any) -> Any:
        self._probes_left -= 1
        return self._probes_left < 0 or self._solution.ask("operands_matter", thing, method, other)

    def _probed(self, thing: Any, method: str, other: Any, has_say: bool) -> Any:
        """Let an object compare. Its yes counts only if it says no to a decoy, which it meets first."""
        can_say_no = self._probe(thing, method, other)
        outcome = self._ask(thing, method, other)
        if can_say_no is True or outcome is NotImplemented or (is_plain(outcome) and outcome is False):
            return outcome
        if can_say_no is False:
            self._refuse(has_say and method != "__eq__" and not is_stand_in(other))
        self._solution.doubted = True
        return outcome

    def _refuse(self, may_be_right: bool) -> None:
        """Deal with an operator that ignores its operand, as a right infinity or universal set does too."""
        if not may_be_right:
            self._solution.conclude("not_plain_data")
        self._solution.doubted = True
