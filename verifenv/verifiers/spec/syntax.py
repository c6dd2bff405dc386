"""Read a specification. It has no loops, no branches and no functions of its own, so it always ends."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.core.errors import one_of, unknown
from verifenv.verifiers.spec.reading import literal
from verifenv.verifiers.spec.terms import NAME, check_template

MAX_LENGTH = 4_000  # characters
MAX_LINES = 40
MAX_DEPTH = 30
VALUE_TYPES = ("number", "quantity", "change", "formula", "list", "quantities", "matrix")
GIVEN_TYPES = (*VALUE_TYPES, "term")
ANSWER_TYPES = (*VALUE_TYPES, "term", "proof")
TACTICS = ("omega", "decide", "simp", "grind")
# Each function, with its number of arguments.
FUNCTIONS = {
    **dict.fromkeys(("sqrt", "exp", "ln", "sin", "cos", "tan", "abs"), 1),
    **dict.fromkeys(("sum", "length", "transpose", "det", "identity"), 1),
    **dict.fromkeys(("derivative", "mod", "gcd"), 2),
    "at": 3,
}
PREDICATES = ("integer", "unitless", "smooth")
COMPARISONS = ("==", "!=", "<=", ">=", "<", ">")
_NEXT_TOKEN = re.compile(
    rf'\s*(\d{{1,30}}(?:\.\d{{1,30}})?(?:[eE][-+]?\d\d?)?(?![\d.])|{NAME}|"[^"]*"|[=!<>]=|\*\*|\S)', re.A
)
_DECLARATION = re.compile(rf"(given\s+{NAME}(?:\s*,\s*{NAME})*|answer)\s*:\s*(\w+)(?:\s*\(([\w\s,]+)\))?")
_RESERVED = {"answer", "pi", "within", *FUNCTIONS, *PREDICATES}

# ("number", Fraction), ("quantity" or "change", text), ("name", name), or (operation, *operands)
Expression = tuple[Any, ...]


class OverBudgetError(InputError):
    """The specification is beyond a limit of size."""


class Let(NamedTuple):
    """A step that gives a value a name."""

    name: str
    value: Expression


class Require(NamedTuple):
    """A step that the answer must satisfy."""

    test: str  # a comparison or a predicate
    sides: tuple[Expression, ...]
    within: Expression | None = None
    relative: bool = False


class Prove(NamedTuple):
    """A step that Lean must prove."""

    template: str
    tactic: str | None  # None: the answer is the proof


class Specification(NamedTuple):
    """What a task gives, the type of its answer, and the steps that check the answer."""

    givens: tuple[tuple[str, str], ...]  # names and types
    variables: tuple[str, ...]
    answer: str
    steps: tuple[Let | Require | Prove, ...]
    items: tuple[str, ...]  # the names of the answer's, if it is a list


def names_in(expression: Expression) -> set[str]:
    """Return the names that an expression uses."""
    if expression[0] == "name":
        return {expression[1]}
    if expression[0] in ("number", "quantity", "change"):
        return set()
    return {name for part in expression[1:] for name in names_in(part)}


def statements(text: str) -> list[tuple[int, str]]:
    """Return the lines that are not empty, with their numbers and without comments."""
    lines = (line.partition("#")[0].strip() for line in re.split(r"\r\n|\r|\n", text))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def parse(text: str) -> Specification:
    """Read a specification. Raise `InputError`, with the line's number, if it is not valid."""
    lines = statements(text[:MAX_LENGTH])
    if len(text) > MAX_LENGTH or len(lines) > MAX_LINES:
        raise OverBudgetError(
            f"A specification has at most {MAX_LENGTH:,} characters and {MAX_LINES} statements."
        )
    builder = _Builder()
    for number, line in lines:
        try:
            builder.add(line)
        except InputError as error:
            raise type(error)(f"Line {number} of the specification: {error}") from None
    return builder.finished()


class _Builder:
    """Collects a specification line by line."""

    def __init__(self) -> None:
        self.types: dict[str, str] = {}  # of every name so far
        self.givens: list[tuple[str, str]] = []
        self.items: tuple[str, ...] = ()
        self.steps: list[Let | Require | Prove] = []

    def add(self, line: str) -> None:
        keyword, rest = re.fullmatch(r"(\w*)\s*(.*)", line, re.S).groups()  # type: ignore[union-attr]
        one_of("statement", keyword, ("given", "variable", "answer", "let", "require", "prove"))
        if keyword in ("given", "answer"):
            self._declare(line)
        elif keyword == "variable":
            for name in map(str.strip, rest.split(",")):
                if not re.fullmatch("[A-Za-z]", name) or name in "ei":
                    raise InputError(f"A variable is one letter other than e and i, got {name!r:.40}.")
                self._name(name, "variable")
        elif keyword == "prove":
            self.steps.append(self._prove(rest))
        elif keyword == "require":
            self.steps.append(_Parser(rest, self.types).requirement())
        else:
            self._let(rest)

    def _let(self, rest: str) -> None:
        match = re.fullmatch(rf"({NAME})\s*=(.*)", rest)
        if match is None:
            raise InputError("Write it as: let NAME = EXPRESSION.")
        self.steps.append(Let(match[1], _Parser(match[2], self.types).whole()))
        self._name(match[1], "let")

    def _declare(self, line: str) -> None:
        match = _DECLARATION.fullmatch(line)
        if match is None:
            raise InputError("Write it as: given NAME: TYPE, or answer: TYPE.")
        subject, kind, items = match.groups("")
        if items and (subject != "answer" or kind not in ("list", "quantities")):
            raise InputError("Only the answer's list or quantities can have named items.")
        if subject != "answer":
            for name in map(str.strip, subject.removeprefix("given").split(",")):
                self._name(name, one_of("type", kind, GIVEN_TYPES))
                self.givens.append((name, kind))
        elif "answer" in self.types:
            raise InputError("The answer's type is stated twice.")
        else:
            self.types["answer"] = one_of("type", kind, ANSWER_TYPES)
            self.items = tuple(items.replace(",", " ").split())

    def _name(self, name: str, kind: str) -> None:
        if name in self.types or name in _RESERVED:
            raise InputError(f"The name {name!r} is taken.")
        self.types[name] = kind

    def _prove(self, rest: str) -> Prove:
        template, tactic = re.fullmatch(r"(.*?)(?:\s+by\s+(\w+))?", rest, re.S).groups()  # type: ignore[union-attr]
        if (tactic is None) != (self.types.get("answer") == "proof"):
            raise InputError(
                f"With `answer: proof`, name no tactic. Otherwise end in: by {', '.join(TACTICS)}."
            )
        check_template(template, [name for name, kind in self.types.items() if kind in ("term", "number")])
        return Prove(template, one_of("tactic", tactic, TACTICS) if tactic else None)

    def finished(self) -> Specification:
        if "answer" not in self.types:
            raise InputError("The specification must state the answer's type, as in: answer: formula.")
        proofs = [step for step in self.steps if isinstance(step, Prove)]
        if not proofs and not any(isinstance(step, Require) for step in self.steps):
            raise InputError("The specification must require or prove something.")
        if self.types["answer"] == "proof" and len(proofs) != 1:
            raise InputError("A proof proves one statement, so there must be exactly one `prove`.")
        variables = tuple(name for name, kind in self.types.items() if kind == "variable")
        return Specification(
            tuple(self.givens), variables, self.types["answer"], tuple(self.steps), self.items
        )


class _Parser:
    """Reads the expressions of one line, by recursive descent."""

    def __init__(self, text: str, types: dict[str, str]) -> None:
        # The next token is the last.
        self._tokens = ["^" if token == "**" else token for token in _NEXT_TOKEN.findall(text)][::-1]
        self._types = types
        self._depth = 0
        self._quantity = "quantity"  # what text in quotes is read as

    def whole(self) -> Expression:
        expression = self._sum()
        self._expect("")
        return expression

    def requirement(self) -> Require:
        predicate = self._take(*PREDICATES)
        if predicate:
            self._expect("(")
            found = Require(predicate, (self._sum(),))
            self._expect(")")
        else:
            left = self._sum()
            test = self._take(*COMPARISONS)
            if not test:
                raise InputError(f"Expected one of {' '.join(COMPARISONS)}, found {self._found()}.")
            found = Require(test, (left, self._sum()))
            if test in ("==", "!=") and self._take("within"):
                self._quantity = "change"  # so that 1 °C is not 274 K
                found = found._replace(within=self._sum(), relative=bool(self._take("%")))
        self._expect("")
        return found

    def _sum(self) -> Expression:
        return self._chain(("+", "-"), lambda: self._chain(("*", "/"), self._signed))

    def _chain(self, operators: tuple[str, ...], operand: Callable[[], Expression]) -> Expression:
        depth = self._depth
        left = operand()
        while self._tokens and self._tokens[-1] in operators:
            operator = self._tokens.pop()
            self._deeper()
            left = (operator, left, operand())
        self._depth = depth
        return left

    def _signed(self) -> Expression:
        self._deeper()
        if self._take("-"):
            value: Expression = ("negative", self._signed())
        else:
            value = self._atom()
            while self._take("["):
                self._deeper()
                value = ("index", value, self._sum())
                self._expect("]")
            if self._take("^"):
                value = ("^", value, self._signed())
        self._depth -= 1
        return value

    def _atom(self) -> Expression:
        found = self._found()
        token = self._tokens.pop() if self._tokens else ""
        if token == "(":
            inner = self._sum()
            self._expect(")")
            return inner
        if token == "[":
            return ("list", *self._arguments("]"))
        if re.fullmatch(r"\d.*", token, re.A):
            return ("number", Fraction(token))
        if len(token) > 1 and token[0] == '"':
            literal(token[1:-1])  # which raises if it is no quantity
            return (self._quantity, token[1:-1])
        if not re.fullmatch(NAME, token):
            raise InputError(f"Expected a value, found {found}.")
        return self._call(token) if self._take("(") else self._known(token)

    def _call(self, name: str) -> Expression:
        wanted = FUNCTIONS[one_of("function", name, FUNCTIONS)]
        arguments = self._arguments(")")
        if len(arguments) != wanted:
            raise InputError(f"{name} takes {wanted}, not {len(arguments)}, arguments.")
        if name in ("derivative", "at") and (
            arguments[1][0] != "name" or self._types.get(arguments[1][1]) != "variable"
        ):
            raise InputError(f"The second argument of {name} is a variable. Declare it first: variable x.")
        return (name, *arguments)

    def _known(self, name: str) -> Expression:
        if name != "pi" and name not in self._types:
            raise unknown("name", name, [*self._types, "pi"], also=", or declare it above this line")
        if self._types.get(name) in ("term", "proof"):
            raise InputError(f"{name} is Lean, which only `prove` can use.")
        return ("name", name)

    def _arguments(self, closing: str) -> list[Expression]:
        arguments = [self._sum()]
        while self._take(","):
            arguments.append(self._sum())
        self._expect(closing)
        return arguments

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise OverBudgetError(f"It is nested or chained more than {MAX_DEPTH} deep. Split it with let.")

    def _take(self, *wanted: str) -> str:
        return str(self._tokens.pop()) if self._tokens and self._tokens[-1] in wanted else ""

    def _expect(self, wanted: str) -> None:
        if self._take(wanted) != wanted or (not wanted and self._tokens):
            expected = repr(wanted) if wanted else "the end of the line"
            raise InputError(f"Expected {expected}, found {self._found()}.")

    def _found(self) -> str:
        return repr(self._tokens[-1][:40]) if self._tokens else "the end of the line"
