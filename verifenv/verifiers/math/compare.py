"""Match the structure of an answer with the reference's, down to pairs of expressions."""

from collections.abc import Iterable, Sequence

from verifenv.core import Result, abstain, accepted, rejected
from verifenv.verifiers.math import conventions, regions
from verifenv.verifiers.math.arithmetic import TooFineError, UndefinedError
from verifenv.verifiers.math.coordinates import coordinates, is_ordered, items
from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.relations import are_rivals, is_asked_for, is_name, named, same_relation
from verifenv.verifiers.math.tree import (
    VALUES,
    ZERO,
    Node,
    children,
    difference,
    number,
    quotient,
    rebuilt,
    variables,
)

_WEAKEST_FIRST = ("equal_when_rounded", "numerically_equal", "symbolically_equal", "exactly_equal")
_DIGITS_OF_A_REPEAT = 2  # "1/3, or 0.33" is one answer said twice
_OTHER_SHAPE = rejected("shape_mismatch")


class Comparison(Decider):
    def __init__(self, digits: int | None) -> None:
        super().__init__()
        self._digits = digits

    def one_of(self, nodes: Sequence[Node]) -> Node | None:
        """The answer that all of them give, in its exact form, or None if they differ."""
        kept = nodes[0]
        for node in dict.fromkeys(nodes[1:]):
            agrees = self.match(node, kept).verdict == "accepted"
            if self._is_rounded(kept, node):
                kept = node
            elif not agrees and not self._is_rounded(node, kept):
                return None
        return kept

    def settled(self, node: Node) -> Node | None:
        """Reduce a chain such as "x = 2/6 = 1/3 ≈ 0.33" to its result. None if it contradicts itself."""
        if node[0] in ("options", "list"):
            each = [self.settled(item) for item in children(node)]
            if len(kept := [item for item in each if item is not None]) < len(each):
                return None
            if node[0] == "options":
                return self.one_of(kept)
            formula = named(kept[0])[1]
            if (
                formula[0] in VALUES
                and variables(formula)
                and all(i[:2] == ("rel", ("!=",)) for i in kept[1:])
            ):
                return kept[0]  # "x + 1, x ≠ 1" only adds where the formula holds
            return (
                "list",
                node[1],
                *(p for item in kept for p in (item[2:] if item[0] == "list" else [item])),
            )
        if node[0] != "rel" or not {"=", "~"}.issuperset(node[1]):
            return node
        sides = children(node)
        if len(sides) == 2 and variables(node):
            return node
        if len(sides) > 2 and all(side[0] == "sym" for side in sides[:-1]):
            return ("list", "and", *(("rel", ("=",), side, sides[-1]) for side in sides[:-1]))
        # Earlier sides with other letters are the formula that the numbers went into.
        letters = variables(sides[-1])
        values = [side for side in sides[is_name(sides[0]) :] if variables(side) == letters]
        value = self.one_of(values[::-1])
        return ("rel", ("=",), sides[0], value) if value and is_name(sides[0]) else value

    def match(self, answer: Node, reference: Node) -> Result:
        if answer == reference:
            return accepted("exactly_equal")
        self.budget.spend(2)
        if answer[0] in VALUES and reference[0] in VALUES:
            return self._values(answer, reference)
        if reference[0] in ("word", "choice"):
            return rejected("text_mismatch")
        is_region = regions.is_region(answer) or regions.is_region(reference)
        if is_region and (result := self._regions(answer, reference)):
            return result
        if "list" in (answer[0], reference[0]) or answer[0] == reference[0] == "set":
            return self._collections(answer, reference)
        if "rel" in (answer[0], reference[0]):
            return self._relations(answer, reference)
        if "set" in (answer[0], reference[0]):
            return self._collections(answer, reference)
        return self._arrays(answer, reference)

    def _is_rounded(self, decimal: Node, other: Node) -> bool:
        decimal, other = named(decimal)[1], named(other)[1]
        return other[0] in VALUES and self.rounds(decimal, other, _DIGITS_OF_A_REPEAT)

    def _values(self, answer: Node, reference: Node) -> Result:
        result = self.same(answer, reference)
        if result.verdict != "rejected":
            return result
        if self._digits and any(
            self.rounds(a, b, self._digits) for a, b in ((answer, reference), (reference, answer))
        ):
            return accepted("equal_when_rounded")
        if renamed := conventions.with_the_same_constant(answer, reference):
            return self.same(renamed, reference)
        # Data sets write 25% as 25 or 0.25, and 30° as 30 or π/6.
        given, wanted = conventions.unmarked(answer), conventions.unmarked(reference)
        if (given is None) != (wanted is None):
            bare = self._values(given or answer, wanted or reference)
            return bare if bare.verdict == "accepted" else result
        return result

    def _regions(self, answer: Node, reference: Node) -> Result | None:
        if answer[0] == reference[0] == "rel" and len(variables(reference)) > 1 and len(reference) == 4:
            return None
        names: tuple[set[str], set[str]] = (set(), set())
        try:
            wanted = regions.as_region(reference, names[1])
        except regions.NoRegionError:
            return None
        if len(names[1]) > 1:
            return None
        try:
            given = regions.as_region(answer, names[0])
            if len(names[0] | names[1]) > 1:
                return _OTHER_SHAPE
            if regions.has_parameters(given) or regions.has_parameters(wanted):
                result = self._arrays(given, wanted)
                return abstain("undecided") if "minus" in {given[0]} ^ {wanted[0]} else result
            result = regions.same_region(given, wanted, self)
            rounded = self._arrays(given, wanted) if result.reason == "value_mismatch" else result
            return rounded if rounded.reason == "equal_when_rounded" else result
        except regions.NoRegionError:
            # "2x + 1 > 5" is the question, where "x > 2" is the answer.
            return rejected("wrong_form") if answer[0] == "rel" and len(answer) == 4 else _OTHER_SHAPE
        except UndefinedError:
            return _OTHER_SHAPE
        except TooFineError:
            return abstain("undecided")

    def _relations(self, answer: Node, reference: Node) -> Result:
        (name, value), (wanted_name, wanted) = named(answer), named(reference)
        if answer[0] != "rel":
            return self.match(answer, wanted) if wanted_name else _OTHER_SHAPE
        if reference[0] != "rel":
            if name or is_asked_for(answer):
                return self.match(value if name else answer[3], reference)
            is_identity = answer[1] == ("=",) and self.match(*answer[2:]).verdict == "accepted"
            return self.match(answer[3], reference) if is_identity else _OTHER_SHAPE
        if name and wanted_name:
            if name[0] == wanted_name[0] == "bracket" and sorted(name[2:]) == sorted(wanted_name[2:]):
                by_name = dict(zip(name[2:], children(value), strict=False))
                if value[0] == "bracket" and len(value) == len(name):
                    value = rebuilt(value, [by_name[part] for part in wanted_name[2:]])
            if not are_rivals(name, wanted_name):
                return self.match(value, wanted)
            if not variables(value) | variables(wanted):
                return _OTHER_SHAPE
        elif wanted_name and not variables(wanted):
            # "x - 2 = 0" is the line x = 2, but "2x + 3 = 7" is the question.
            moved = answer[1] == ("=",) and answer[3] == ZERO and {answer[2][0], wanted[0]} <= VALUES
            result = self.same(answer[2], difference(wanted_name, wanted)) if moved else _OTHER_SHAPE
            return result if result.verdict == "accepted" else rejected("wrong_form")
        if len(answer) == len(reference) > 4:
            return self._chains(answer, reference)
        return same_relation(answer, reference, self)

    def _chains(self, answer: Node, reference: Node) -> Result:
        if answer[1] == reference[1]:
            return self._in_order(answer[2:], reference[2:])
        mirrored = tuple(regions.MIRRORED.get(sign) for sign in reversed(answer[1]))
        return self._in_order(answer[:1:-1], reference[2:]) if mirrored == reference[1] else _OTHER_SHAPE

    def _collections(self, answer: Node, reference: Node) -> Result:
        for side, other in ((answer, reference), (reference, answer)):
            if side[0] == "rel" and (value := named(side)[1])[0] == "set" and other[0] == "list":
                return self.match(*((value, other) if side is answer else (other, value)))
        given, wanted = items(answer), items(reference)
        if is_ordered(answer, reference):
            ours, theirs = coordinates(answer, reference), coordinates(reference, answer)
            if len(ours) == len(theirs):
                return self._in_order(ours, theirs)
        elif answer[0] == "list" and (single := self.one_of(given)) is not None:
            repeats = len(wanted) == len(given) and self.one_of(wanted) is not None
            if not repeats:
                return self.match(single, reference)
        if answer[0] == "set" and len(given) > len(wanted):
            given = [a for i, a in enumerate(given) if all(self.one_of([b, a]) is None for b in given[:i])]
        if len(given) != len(wanted):
            return rejected("multiple_answers") if len(wanted) == 1 < len(given) else _OTHER_SHAPE
        return self._in_any_order(given, wanted)

    def _arrays(self, answer: Node, reference: Node) -> Result:
        kinds, given, wanted = {answer[0], reference[0]}, children(answer), children(reference)
        if "based" in kinds:
            # The digits count, with or without their base. The same value in another base is no conversion.
            digits = [number(node[1]) if node[0] == "based" else node for node in (answer, reference)]
            return self.match(*digits) if len(kinds) == 2 else rejected("value_mismatch")
        if "ratio" in kinds:
            return self._ratios(answer, reference)
        if len(given) != len(wanted) or not VALUES.isdisjoint(kinds):
            return _OTHER_SHAPE
        if kinds <= {"union", "any"} or kinds <= {"meet", "all"} or kinds == {"set"}:
            return self._in_any_order(given, wanted)
        if kinds == {"bracket"}:
            fits = answer[1] == reference[1] or len(given) > 2 or {answer[1], reference[1]} == {"()", "⟨⟩"}
        elif kinds == {"bracket", "matrix"}:
            bracket, matrix = sorted((answer, reference), key=lambda node: node[0])
            fits = matrix[1] in (1, len(given)) and bracket[1] in ("()", "[]", "⟨⟩")
        else:
            fits = len(kinds) == 1 and (answer[0] != "matrix" or answer[1] == reference[1])
        return self._in_order(given, wanted) if fits else _OTHER_SHAPE

    def _ratios(self, answer: Node, reference: Node) -> Result:
        if answer[0] == reference[0] and (conventions.is_time(answer) or conventions.is_time(reference)):
            return self._in_order(answer[1:], reference[1:])
        given, wanted = (
            [quotient(term, node[-1]) for term in node[1:-1]] if node[0] == "ratio" else [node]
            for node in (answer, reference)
        )
        return self._in_order(given, wanted)

    def _in_order(self, given: Sequence[Node], wanted: Sequence[Node]) -> Result:
        if len(given) != len(wanted):
            return _OTHER_SHAPE
        return _all(map(self.match, given, wanted))

    def _in_any_order(self, given: Sequence[Node], wanted: Sequence[Node]) -> Result:
        left, results = list(wanted), []
        for item in sorted(given, key=lambda item: item not in wanted):
            tried = []
            for candidate in [item] if item in left else left:
                tried.append(self.match(item, candidate))
                if tried[-1].verdict == "accepted":
                    left.remove(candidate)
                    results.append(tried[-1])
                    break
            else:
                mismatch = tried[0] if len(wanted) == 1 else rejected("value_mismatch")
                return next((result for result in tried if result.verdict == "abstain"), mismatch)
        return _all(results)


def _all(results: Iterable[Result]) -> Result:
    """One rejection decides. Otherwise the whole is as certain as its least certain part."""
    seen = []
    for result in results:
        if result.verdict == "rejected":
            return result
        seen.append(result)
    undecided = [result for result in seen if result.verdict == "abstain"]
    weakest = min(
        (r.reason for r in seen if r not in undecided), key=_WEAKEST_FIRST.index, default="exactly_equal"
    )
    return undecided[0] if undecided else accepted(weakest)
