"""Sets of real numbers, however they are written: intervals, unions, inequalities, exclusions."""

from collections.abc import Sequence
from functools import cmp_to_key, reduce
from operator import and_, or_

from verifenv.core import Result, accepted, rejected
from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.tree import INFINITY, REALS, VALUES, Node, children, variables

INEQUALITIES = frozenset({"<", "<=", ">", ">=", "!="})
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!=", "=": "="}
_BELOW = ("neg", INFINITY)


class NoRegionError(Exception):
    """The node is something else, such as a point in the plane."""


def is_region(node: Node) -> bool:
    """Whether it can be nothing else. (1, 2) might be a point."""
    if node[0] == "list":
        return any(map(is_region, children(node)))
    if node[0] == "rel":
        return INEQUALITIES.issuperset(node[1]) or (node[1] == ("in",) and is_region(node[3]))
    return node[0] in ("union", "meet", "minus") or node == REALS


def as_region(node: Node, names: set[str]) -> Node:
    """In terms of intervals and sets alone. The variable that an inequality is about is added to `names`."""
    kind, parts = node[0], children(node)
    if kind == "bracket" and len(parts) == 2 and node[1] != "⟨⟩" and all(p[0] in VALUES for p in parts):
        return node
    if kind == "set" and all(part[0] in VALUES for part in parts):
        return node
    if kind in ("union", "meet", "minus"):
        return (kind, *(as_region(part, names) for part in parts))
    if kind == "list":
        if parts[0][:2] == ("rel", ("!=",)):  # x ≠ 1, 2
            parts = [(*parts[0][:3], part) if part[0] in VALUES else part for part in parts]
        narrows = node[1] == "and" and all(p[0] == "rel" and p[1] != ("=",) for p in parts)
        return ("all" if narrows else "any", *(as_region(part, names) for part in parts))
    if kind == "rel":
        return _solutions(node[1], parts, names)
    if kind not in VALUES:
        raise NoRegionError
    return REALS if node == ("sym", "R") else ("set", node)


def _solutions(operators: Sequence[str], sides: Sequence[Node], names: set[str]) -> Node:
    if len(sides) == 2 and not _is_name(sides[0]) and operators[0] in MIRRORED:
        operators, sides = [MIRRORED[operators[0]]], sides[::-1]
    if operators[0] in (">", ">=") and len(sides) == 3:
        operators, sides = [MIRRORED.get(operator, "") for operator in reversed(operators)], sides[::-1]
    subject = sides[len(sides) - 2]
    if len(sides) > 3 or not _is_name(subject) or (operators[0] != "in" and sides[-1][0] not in VALUES):
        raise NoRegionError
    names.add(subject[1] if subject[0] == "sym" else "y")
    ends = ["[]" if "=" in operator else "()" for operator in operators]
    if len(sides) == 3:
        if not {"<", "<="}.issuperset(operators) or sides[0][0] not in VALUES:
            raise NoRegionError
        return ("bracket", ends[0][0] + ends[1][1], sides[0], sides[2])
    operator, bound = operators[0], sides[1]
    if operator == "in":
        return as_region(bound, names)
    if operator in ("=", "!=", "~"):
        return ("minus", REALS, ("set", bound)) if operator == "!=" else ("set", bound)
    if operator[0] == "<":
        return ("bracket", "(" + ends[0][1], _BELOW, bound)
    return ("bracket", ends[0][0] + ")", bound, INFINITY)


def _is_name(node: Node) -> bool:
    return node[0] in ("sym", "apply")


def same_region(answer: Node, reference: Node, decider: Decider) -> Result:
    """Sort all the ends, and see whether each end, and each stretch between two, is in both or in neither."""
    line = _Line([*_ends(answer), *_ends(reference)], decider)
    given, wanted = line.members(answer), line.members(reference)
    if answer[0] in ("all", "any") and line.has_idle_piece(answer):
        return rejected("multiple_answers")  # "x > 2 or x > 3" is two guesses, not one set
    return accepted("exactly_equal") if given == wanted else rejected("value_mismatch")


def has_parameters(region: Node) -> bool:
    return any(variables(end) for end in _ends(region))


def _ends(region: Node) -> list[Node]:
    if region[0] in ("bracket", "set"):
        return [end for end in children(region) if end not in (INFINITY, _BELOW)]
    return [end for part in children(region) for end in _ends(part)]


class _Line:
    """Bit 2i + 1 of a region's mask is the i-th end, and bit 2i the stretch below it."""

    def __init__(self, ends: Sequence[Node], decider: Decider) -> None:
        ordered = sorted(dict.fromkeys(ends), key=cmp_to_key(decider.sign))
        bit = -1
        self._bit: dict[Node, int] = {_BELOW: bit}
        for index, end in enumerate(ordered):
            bit += 2 if not index or decider.sign(end, ordered[index - 1]) else 0
            self._bit[end] = bit
        self._bit[INFINITY] = bit + 2

    def members(self, region: Node) -> int:
        kind, parts = region[0], children(region)
        if kind == "set":
            if INFINITY in parts or _BELOW in parts:
                raise NoRegionError
            return reduce(or_, (1 << self._bit[part] for part in parts), 0)
        if kind == "bracket":
            low = self._bit[parts[0]] + (region[1][0] == "(" or parts[0] == _BELOW)
            high = self._bit[parts[1]] - (region[1][1] == ")" or parts[1] == INFINITY)
            if low > high:
                raise NoRegionError
            return (1 << high + 1) - (1 << low)
        return _combined(kind, [self.members(part) for part in parts])

    def has_idle_piece(self, region: Node) -> bool:
        masks = list(dict.fromkeys(self.members(part) for part in children(region)))
        everything = self.members(REALS)
        masks = [mask for mask in masks if mask != everything or region[0] == "any"]  # "x ∈ ℝ, x ≠ 1"
        if len(masks) < 2:
            return False
        if region[0] == "any" or not reduce(and_, masks):
            return sum(masks) != reduce(or_, masks)  # they overlap
        return any(reduce(and_, masks[:i] + masks[i + 1 :]) == reduce(and_, masks) for i in range(len(masks)))


def _combined(kind: str, masks: Sequence[int]) -> int:
    if kind == "minus":
        return masks[0] & ~reduce(or_, masks[1:])
    common = reduce(and_, masks)
    # "x < 1, x > 3" means either, and "x > 1, x < 3" both.
    return common if kind == "meet" or (kind == "all" and common) else reduce(or_, masks)
