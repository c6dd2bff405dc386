"""A recursive-descent parser from tokens to a tree. It evaluates nothing, and takes all tokens or none."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from verifenv.verifiers.math import shapes
from verifenv.verifiers.math.tokens import Token
from verifenv.verifiers.math.tree import (
    EMPTY,
    ONE,
    VALUES,
    Node,
    TooLargeError,
    UnreadableError,
    number,
    quotient,
    variables,
)

MAX_NESTING = 40
SEPARATORS = frozenset({",", ";", "and", "or"})
RELATIONS = frozenset({"=", "~", "<", ">", "<=", ">=", "!=", "in"})
OPERAND_STARTS = frozenset("num sym const func root frac binom ( [ { \\{ ⟨ ⌊ ⌈ |( begin angle".split())
_SUFFIXES = frozenset("!^%°")
_SET_OPERATORS = ("union", "meet", "minus")
_SIGNS = {"+": "", "-": "neg", "pm": "pm", "mp": "mp"}
_FENCES = {"⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil"), "|(": ("|)", "abs"), "|": ("|", "abs")}
_INVERSES = {"sin": "arcsin", "cos": "arccos", "tan": "arctan", "cot": "arccot"}


def parse(tokens: Sequence[Token]) -> Node:
    if len(tokens) == 1 and tokens[0][0] == "num":
        return tokens[0][1]  # type: ignore[no-any-return]
    parser = _Parser(tokens)
    node = parser.items()
    parser.expect("")
    return node


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.kinds = [kind for kind, _ in tokens] + [""] * 8
        self.values = [value for _, value in tokens]
        self.at = self.nesting = 0
        self.in_bars = False

    def take(self, kind: str) -> bool:
        found = self.kinds[self.at] == kind
        self.at += found
        return found

    def expect(self, *kinds: str) -> str:
        if (kind := self.kinds[self.at]) not in kinds:
            raise UnreadableError
        self.at += 1
        return kind

    def sees(self, *kinds: str) -> bool:
        return tuple(self.kinds[self.at : self.at + len(kinds)]) == kinds

    def nested(self, rule: Callable[[], Node], *, in_bars: bool = False) -> Node:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise TooLargeError
        outer, self.in_bars = self.in_bars, in_bars
        node = rule()
        self.nesting, self.in_bars = self.nesting - 1, outer
        return node

    def items(self) -> Node:
        items, joiner = [self.relation()], "and"
        while self.kinds[self.at] in SEPARATORS:
            while (kind := self.kinds[self.at]) in SEPARATORS:
                joiner = "or" if kind == "or" else joiner
                self.at += 1
            items.append(self.relation())
        return items[0] if len(items) == 1 else ("list", joiner, *items)

    def relation(self) -> Node:
        sides, operators = [self.side()], []
        while self.kinds[self.at] in RELATIONS:
            operators.append(self.expect(*RELATIONS))
            sides.append(self.side())
        return ("rel", tuple(operators), *sides) if operators else sides[0]

    def side(self) -> Node:
        parts = [self.sum()]
        if (kind := self.kinds[self.at]) in _SET_OPERATORS or kind == ":":
            while self.take(kind):
                parts.append(self.sum())
            if kind == ":":
                return ("ratio", *parts)
            # Plain braces around one value only group it, unless they stand among sets.
            return (kind, *(("set", p) if p[0] in VALUES and not variables(p) else p for p in parts))
        return parts[0]

    def sum(self) -> Node:
        terms = [self.signed(self.product)]
        while self.kinds[self.at] in _SIGNS:
            terms.append(self.signed(self.product))
        return terms[0] if len(terms) == 1 else shapes.total(terms)

    def signed(self, rule: Callable[[], Node]) -> Node:
        if self.kinds[self.at] not in _SIGNS:
            return rule()
        signs = [_SIGNS[self.expect(*_SIGNS)]]
        if self.kinds[self.at] in _SIGNS:
            signs.append(_SIGNS[self.expect(*_SIGNS)])
        node = rule()
        for sign in filter(None, signs):
            node = shapes.with_sign(sign, node)
        return node

    def product(self) -> Node:
        factors = [self.factor()]
        while True:
            if (kind := self.kinds[self.at]) in ("*", "/"):
                self.at += 1
                factor = self.signed(self.factor)
                factors.append(factor if kind == "*" else ("inv", factor))
            elif self.sees_factor():
                factors.append(self.power())
            else:
                return factors[0] if len(factors) == 1 else shapes.product(factors)

    def factor(self) -> Node:
        mixed = self.mixed_number()
        return self.with_sign_after(mixed) if mixed else self.power()

    def sees_factor(self) -> bool:
        kind = self.kinds[self.at]
        if kind == "num" and self.kinds[self.at - 1] in ("num", "sym"):
            # "2 3" and "x2" are no products, but "n 2^n" is.
            return self.kinds[self.at + 1] == "^"
        return kind in OPERAND_STARTS or (kind == "|" and not self.in_bars)

    def mixed_number(self) -> Node | None:
        if self.kinds[self.at] != "num" or self.kinds[self.at + 1] not in ("num", "frac"):
            return None
        if self.sees("num", "num", "/", "num"):
            places = (0, 1, 3)
        elif self.sees("num", "frac", "{", "num", "}", "{", "num", "}"):
            places = (0, 3, 6)
        elif self.sees("num", "frac", "num", "{", "num", "}"):
            places = (0, 2, 4)
        else:
            return None
        nodes = [self.values[self.at + place] for place in places]
        if any(node[0] != "num" or node[2] for node in nodes) or nodes[1][1] >= nodes[2][1]:
            return None
        self.at += places[2] + 1 + (places[1] > 1)
        return number(nodes[0][1] + Fraction(nodes[1][1], nodes[2][1]))

    def power(self) -> Node:
        node = self.atom()
        if self.kinds[self.at] not in _SUFFIXES:
            return node
        if self.take("!"):
            node = ("call", "factorial2" if self.take("!") else "factorial", node)
        if self.take("^"):
            node = shapes.power(node, self.exponent())
        return self.with_sign_after(node)

    def with_sign_after(self, node: Node) -> Node:
        if self.take("%"):
            return ("percent", node)
        return ("degrees", node) if self.take("°") else node

    def exponent(self) -> Node:
        node = self.nested(lambda: self.signed(self.atom), in_bars=self.in_bars)
        return ("pow", node, self.nested(self.exponent)) if self.take("^") else node

    def atom(self) -> Node:
        kinds, at = self.kinds, self.at
        if (kind := kinds[at]) not in OPERAND_STARTS and kind != "|":
            raise UnreadableError
        is_braced_number = kind == "{" and kinds[at + 1] == "num" and kinds[at + 2] == "}"  # very common
        self.at += 3 if is_braced_number else 1
        value: Any = self.values[at + is_braced_number]
        if is_braced_number or kind in ("num", "const"):
            return value  # type: ignore[no-any-return]
        if kind == "sym":
            return self.symbol(value)
        if kind in _FENCES:
            inner = self.nested(self.sum, in_bars=kind == "|")
            self.expect(_FENCES[kind][0])
            return ("call", _FENCES[kind][1], inner)
        return self.nested(lambda: self.compound(kind, value), in_bars=self.in_bars and kind == "func")

    def compound(self, kind: str, value: object) -> Node:
        if kind == "frac":
            return quotient(self.atom(), self.atom())
        if kind == "binom":
            return ("call", "binomial", self.atom(), self.atom())
        if kind == "root":
            index: Node = ("num", value, 0)
            if self.take("["):
                index = self.sum()
                self.expect("]")
            return ("pow", self.signed(self.atom), quotient(ONE, index))
        if kind == "func":
            return self.function(str(value))
        if kind == "begin":
            return self.environment(str(value))
        if kind == "angle":
            start = self.at
            while self.take("sym") or self.take("num"):
                pass
            return ("sym", "∠" + "".join(map(str, self.values[start : self.at])))
        return self.group(kind)

    def symbol(self, name: str) -> Node:
        if name in ("e", "i"):
            return ("const", name)
        if self.kinds[self.at] != "(":
            return ("sym", name)
        # n(n + 1) is a product, but f(n + 1), P(A) and d(a, b) are not.
        simple = self.sees("(", "sym", ")") or self.sees("(", "num", ")")
        listed = self.sees("(", "sym", ",") or self.sees("(", "num", ",")
        if name[0] == "f" or "'" in name or simple or listed:
            inner = self.atom()
            arguments = inner[2:] if inner[0] == "bracket" else (inner,)
            return ("call", "binomial", *arguments) if name == "C" and listed else ("apply", name, *arguments)
        return ("sym", name)

    def function(self, name: str) -> Node:
        base = self.atom() if name == "log" and self.take("_") else None
        exponent = self.exponent() if self.take("^") else None
        if exponent == ("neg", ONE):
            name, exponent = _INVERSES.get(name, ""), None
        if self.kinds[self.at] in ("(", "[", "{", "\\{", "|", "|("):
            argument = self.atom()
        else:
            factors = [self.signed(self.power)]
            while self.sees_factor() and self.continues_argument(factors[-1]):
                factors.append(self.power())
            argument = factors[0] if len(factors) == 1 else ("mul", *factors)
        node = shapes.call(name, argument, base)
        return node if exponent is None else ("pow", node, exponent)

    def continues_argument(self, last: Node) -> bool:
        """In "sin 2x cos x" and "cos x e^x", the argument ends with the x."""
        kind = self.kinds[self.at]
        if kind in ("sym", "const"):
            return self.values[self.at] not in ("e", "i")
        return last[0] == "num" and kind != "func"

    def group(self, opening: str) -> Node:
        if opening in ("{", "\\{"):
            return self.braces(opening[:-1] + "}")
        inner = self.items()
        closing = self.expect("⟩") if opening == "⟨" else self.expect(")", "]")
        return shapes.bracketed(opening + closing, inner)

    def braces(self, closing: str) -> Node:
        if self.take(closing):
            return EMPTY
        head = 3 if self.sees("sym", "in", "const") else 1
        if self.sees("sym") and self.kinds[self.at + head] in ("|", ":") and self.holds_relation():
            self.at += head + 1
            conditions = self.items()
            self.expect(closing)
            return conditions
        inner = self.items()
        if self.take("over"):
            inner = quotient(inner, self.sum())
        elif self.take("choose"):
            inner = ("call", "binomial", inner, self.sum())
        self.expect(closing)
        if inner[0] == "list":
            return ("set", *inner[2:])
        return inner if closing == "}" else ("set", inner)

    def holds_relation(self) -> bool:
        return not RELATIONS.isdisjoint(self.kinds[self.at + 2 :])

    def environment(self, name: str) -> Node:
        rows: list[list[Node]] = []
        while not self.take("end"):
            rows.append([self.items()])
            while self.take("&"):
                rows[-1].append(self.items())
            if not self.take("row") and not self.sees("end"):
                raise UnreadableError
        return shapes.table(name, rows)
