"""Equations and inequalities as wholes, and the names that values are given."""

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.regions import MIRRORED
from verifenv.verifiers.math.tree import (
    VALUES,
    ZERO,
    Node,
    children,
    difference,
    substituted,
    variables,
    walk,
)


def named(node: Node) -> tuple[Node | None, Node]:
    """Part "x = 3" or "f(n) = n^2" into its name and its value. Anything else has no name."""
    if node[0] == "rel" and node[1] in (("=",), ("in",), ("~",)):
        for name, value in (node[2:], node[:1:-1]):
            is_label = is_name(name) or (value[0] in ("matrix", "set") and _is_in_capitals(name))
            if is_label and (name[0] != "sym" or name[1] not in variables(value)):
                return (name, value) if name is node[2] or name[0] == "sym" else (None, node)
    return None, node


def is_asked_for(node: Node) -> bool:
    """Whether "m + n = 18" names what a contest asks for. With an x, a y or a 0, it is a curve."""
    letters = variables(node[2]) if node[1] == ("=",) else set()
    return len(letters) > 1 and letters.isdisjoint("xyz") and node[3] != ZERO and not variables(node[3])


def are_rivals(name: Node, other: Node) -> bool:
    """x = 3 is not y = 3, and f(2) = 3 is not f(5) = 3. But y = 2x is f(x) = 2x, and x_1 = 3 is x = 3."""
    if name == other or {name[0], other[0]} & {"bracket", "matrix"}:
        return False
    if name[0] != other[0]:
        return "call" in (name[0], other[0]) and "sym" in (name[0], other[0])
    if name[0] == "sym":
        return all(a[1] != b[1].partition("_")[0] for a, b in ((name, other), (other, name)))
    if name[0] == "apply":
        marks = [
            (f[1].count("'"), f[1].startswith("f_f1")) for f in (name, other)
        ]  # f', and f^-1 as `idioms` has it
        differs = marks[0] != marks[1]
        return differs or (name[2:] != other[2:] and name[2][0] == other[2][0] == "num")
    return bool(name[0] == "call")


def is_name(node: Node) -> bool:
    """x, f(x), (x, y), AB, |AB|, sin A, A^-1 or dy/dx."""
    kind, parts = node[0], children(node)
    if kind in ("bracket", "matrix"):
        return all(part[0] in ("sym", "apply") for part in parts)
    if kind == "call":
        return len(parts) == 1 and parts[0][0] in ("sym", "mul") and is_name(parts[0])
    if kind == "pow":
        return parts[0][0] in ("sym", "apply") and parts[1][0] == "neg"
    if kind == "mul":
        letters = [part[1] for part in walk(node) if part[0] == "sym"]
        plain = all(part[0] in ("sym", "mul", "inv") for part in walk(node))
        derivative = letters.count("d") == 2 and len(letters) == 4
        return plain and (derivative or all(name.isupper() or name[0] in "∠mD" for name in letters))
    return kind in ("sym", "apply")


def _is_in_capitals(node: Node) -> bool:
    """A + B, or A ∩ B: an operation on matrices or sets that were given names."""
    return any(name[0].isupper() for name in variables(node))


def same_relation(answer: Node, reference: Node, decider: Decider) -> Result:
    """Two sides and one sign each. Terms may move, and both sides may be scaled."""
    if any(len(node) != 4 or not VALUES.issuperset(s[0] for s in node[2:]) for node in (answer, reference)):
        return rejected("shape_mismatch")
    (sign, given), (wanted_sign, wanted) = _against_zero(answer), _against_zero(reference)
    if sign != wanted_sign:
        return rejected("shape_mismatch" if "=" in (sign, wanted_sign) else "value_mismatch")
    if decider.same(ZERO, wanted).verdict == "accepted":  # an identity, whose two sides are the point of it
        sides = [decider.same(side, reference[2]) for side in answer[2:]]
        return next((side for side in sides if side.verdict != "accepted"), sides[0])
    if decider.same(ZERO, given).verdict == "accepted":
        return rejected("shape_mismatch")
    if sign in ("<", "<="):
        facing = decider.same(("call", "sign", given), ("call", "sign", wanted))
        if facing.verdict != "accepted":
            return facing
    if (moved := decider.same(given, wanted)).verdict == "accepted":
        return moved
    # f is a constant multiple of g exactly when f(p) g(q) = f(q) g(p) for all p and q.
    elsewhere: dict[Node, Node] = {
        ("sym", name): ("sym", f"{name} elsewhere") for name in variables(given) | variables(wanted)
    }
    result = decider.same(
        ("mul", given, substituted(wanted, elsewhere)), ("mul", substituted(given, elsewhere), wanted)
    )
    if result.verdict != "rejected" or (_is_polynomial(given) and _is_polynomial(wanted)):
        return result
    if sign != "=":
        return abstain("undecided")
    for solved, other in ((reference, given), (answer, wanted)):
        name, value = named(solved)
        if name is not None and name[0] == "sym":
            on_the_curve = substituted(other, {name: value})
            if (off := decider.same(ZERO, on_the_curve)).verdict == "rejected":
                return off
    return decider.ask_sympy("equivalent", given, wanted)


def _against_zero(relation: Node) -> tuple[str, Node]:
    sign, left, right = relation[1][0].replace("~", "="), relation[2], relation[3]
    return (MIRRORED[sign], difference(right, left)) if sign[0] == ">" else (sign, difference(left, right))


def _is_polynomial(node: Node) -> bool:
    if node[0] in ("add", "mul", "neg"):
        return all(map(_is_polynomial, children(node)))
    if node[0] == "pow" and node[2][0] == "num" and isinstance(node[2][1], int):
        return _is_polynomial(node[1])
    return node[0] == "sym" or not variables(node)
