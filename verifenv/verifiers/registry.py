"""The built-in verifiers by name: those that suit any task, then those that the families bring."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, cast

from verifenv.core import InputError, Task, Verifier
from verifenv.core.builtin import (
    CODE_OPTIONS,
    FAMILY_VERIFIERS,
    JUDGE_OPTIONS,
    LEAN_OPTIONS,
    TOLERANCE,
    BuiltIn,
    KnownCase,
    Option,
    resolve,
)
from verifenv.core.loading import names_code
from verifenv.core.names import is_chain, links_of, map_links
from verifenv.verifiers.options import check, join, split

_FORMS = ("number", "expanded", "factored")
_DIGITS = Option(
    "a whole number from 1 to 100, or None",
    lambda value: value is None or (type(value) is int and 1 <= value <= 100),
)
_FORM = Option(f"one of {', '.join(_FORMS)}", lambda value: value is None or value in _FORMS)
_NUMBERS = Option("from_0, from_1 or text", lambda value: value in (None, "from_0", "from_1", "text"))
_PRIME = Task("", "Which is a prime? (A) 6 (B) 7 (C) 8", "B")
_EXPECT = Option("value, calls or schema", lambda value: value in (None, "value", "calls", "schema"))
_CALL = '{"name": "add", "arguments": {"a": 1, "b": 2}}'
_THEOREM = "theorem t (a b : Nat) : a + b = b + a"
_ADDITION = Task("", "", "assert add(1, 2) == 3")

BUILT_IN = {
    "exact": BuiltIn(
        "verifenv.verifiers.text.literal:exact",
        "The answer is the reference, apart from outer spaces.",
        cases=[KnownCase(" Paris ", "Paris", "passed"), KnownCase("paris", "Paris", "text_mismatch")],
        needs_reference=True,
    ),
    "contains": BuiltIn(
        "verifenv.verifiers.text.literal:contains",
        "The reference occurs somewhere in the answer. Weak.",
        cases=[KnownCase("It is 180.", "18", "passed"), KnownCase("It is 81.", "18", "text_mismatch")],
        needs_reference=True,
    ),
    "number": BuiltIn(
        "verifenv.verifiers.number:number",
        "The response's one final number equals the reference.",
        cases=[
            KnownCase("So the answer is $1,800.", "1800", "passed"),
            KnownCase("18 or 19", "18", "multiple_answers"),
        ],
        needs_reference=True,
    ),
    "math": BuiltIn(
        "verifenv.verifiers.math.verifier:math",
        "The final answer equals the reference, in any notation.",
        cases=[
            KnownCase(r"\boxed{0.75}", r"\frac{3}{4}", "exactly_equal"),
            KnownCase("(x + 1)^2", "x^2 + 2x + 1", "numerically_equal"),
            KnownCase(r"\sqrt{x^2}", "x", "counter_example"),
            KnownCase("xy = 1", r"y = \frac{1}{x}", "symbolically_equal"),
            KnownCase("9^{9^{9^9}}", "1", "formula_too_large"),
        ],
        needs_reference=True,
        options={"digits": _DIGITS, "form": _FORM},
    ),
    "quantity": BuiltIn(
        "verifenv.verifiers.quantity:quantity",
        "The dimension is right, and the value within 1%.",
        cases=[
            KnownCase("980 cm/s", "9.8 m/s", "within_tolerance"),
            KnownCase("37 °C", "310.15 K", "within_tolerance"),
            KnownCase("8.9 m/s", "9.8 m/s", "value_mismatch"),
            KnownCase("9.8 m", "9.8 m/s", "wrong_dimension"),
            KnownCase("9.8", "9.8 m/s", "missing_unit"),
        ],
        needs_reference=True,
        options={"tolerance": TOLERANCE},
    ),
    "choice": BuiltIn(
        "verifenv.verifiers.choice.verifier:choice",
        "The response chooses the right option, by its label or its text.",
        cases=[
            KnownCase(r"So \boxed{7}. Answer: B", _PRIME, "passed"),
            KnownCase("It is 7.", _PRIME, "passed"),
            KnownCase("Here B is a prime. The answer is (A).", _PRIME, "text_mismatch"),
            KnownCase("A or B", _PRIME, "multiple_answers"),
        ],
        needs_reference=True,
        options={"numbers": _NUMBERS},
    ),
    "text": BuiltIn(
        "verifenv.verifiers.text:text",
        "The short answer is one of the reference's spellings.",
        cases=[
            KnownCase("It was written by emile zola.", "Émile Zola", "passed"),
            KnownCase("On the 4th of July, 1776.", "July 4, 1776", "passed"),
            KnownCase("Paris or Lyon", "Paris", "multiple_answers"),
            KnownCase("an automobile", "car", "undecided"),
        ],
        needs_reference=True,
    ),
    "json": BuiltIn(
        "verifenv.verifiers.json:json",
        "The expected JSON value or tool calls, or a value that fits a schema.",
        cases=[
            KnownCase("[add(b=2, a=1)]", _CALL, "passed"),
            KnownCase(f"<tool_call>{_CALL}</tool_call>" * 2, _CALL, "call_mismatch"),
            KnownCase('{"a": true}', '{"a": 1}', "value_mismatch"),
            KnownCase("[1, 2.5]", '{"type": "array", "items": {"type": "integer"}}', "schema_mismatch"),
        ],
        needs_reference=True,
        options={"expect": _EXPECT},
        reads_calls=True,
    ),
    "judge": BuiltIn(
        "verifenv.verifiers.judge:Judge",
        "A language model grades the answer, by the reference or a rubric.",
        cases=[KnownCase("Solution:", "18", "no_answer"), KnownCase("18", "", "no_reference")],
        options=JUDGE_OPTIONS,
        tried_with={"model": "openai:none", "max_calls": 0, "cache": None},
    ),
    "lean": BuiltIn(
        "verifenv.verifiers.lean:lean",
        "Lean's kernel checks a proof of the statement.",
        cases=[
            KnownCase("by omega", _THEOREM, "kernel_checked"),
            KnownCase("by sorry", _THEOREM, "unfinished_proof"),
            KnownCase("theorem t : True := trivial", _THEOREM, "other_statement"),
        ],
        options=LEAN_OPTIONS,
        tools=("sandbox", "lean"),
    ),
    "code": BuiltIn(
        "verifenv.verifiers.code:code",
        "A Python program passes tests that it cannot reach.",
        cases=[
            KnownCase("def add(a, b): return a + b", _ADDITION, "tests_passed"),
            KnownCase("add = max", _ADDITION, "test_failed"),
            KnownCase("raise SystemExit", _ADDITION, "exited_early"),
        ],
        options=CODE_OPTIONS,
        tools=("sandbox",),
    ),
    **FAMILY_VERIFIERS,
}


def built_in(verifier: object) -> BuiltIn | None:
    """Return the built-in verifier that a name, with or without options, stands for."""
    return BUILT_IN.get(split(verifier)[0]) if isinstance(verifier, str) else None


def is_built_in(verifier: object) -> bool:
    """Return whether this is a built-in verifier, or a chain of nothing else."""
    return all(map(built_in, links_of(verifier)))


def needs_reference(verifier: object) -> bool:
    """Return whether this is, or holds, a built-in verifier that can decide nothing without a reference."""
    return any(entry.needs_reference for entry in _entries(verifier))


def reads_calls(verifier: object) -> bool:
    """Return whether this is, or holds, a built-in verifier that reads calls of tools."""
    return any(entry.reads_calls for entry in _entries(verifier))


def pretrained_model(verifier: object) -> str | None:
    """Return the model, with its revision, that this verifier or one in its chain loads."""
    return next((entry.pretrained for entry in _entries(verifier) if entry.pretrained), None)


def offers(verifier: object, option: str) -> bool:
    """Return whether this is, or holds, a built-in verifier that has the option."""
    return any(option in entry.options for entry in _entries(verifier))


def with_options(verifier: str | Verifier, options: Mapping[str, Any]) -> str | Verifier:
    """Return the verifier with the options written into its name. In a chain, each link takes its own."""
    if not options:
        return verifier
    if is_chain(verifier):
        for key in options:
            if not offers(verifier, key):
                raise InputError(f"No verifier of this first_of has the option {key!r}.")
        return _with_own_options(verifier, options)
    if not isinstance(verifier, str) or names_code(verifier):
        raise InputError(f"Only built-in verifiers take options, but {next(iter(options))!r} was given.")
    return join(verifier, options)


def with_offered(verifier: str | Verifier, options: Mapping[str, Any]) -> str | Verifier:
    """Return the verifier with those of the options that are set and that it offers."""
    offered = {key: value for key, value in options.items() if value and offers(verifier, key)}
    return with_options(verifier, offered)


def _with_own_options(chain: str | Verifier, options: Mapping[str, Any]) -> str | Verifier:
    def change(link: Any) -> str | Verifier:
        return with_options(link, {key: value for key, value in options.items() if offers(link, key)})

    changed: str | Verifier = map_links(change, chain)
    return changed


def _entries(verifier: object) -> list[BuiltIn]:
    return [entry for entry in map(built_in, links_of(verifier)) if entry is not None]


@lru_cache(maxsize=256)
def load(spec: str) -> Verifier:
    """Import the built-in verifier of this name, and bind the options that follow the name."""
    name, options = split(spec)
    entry = BUILT_IN[name]
    check(name, options, entry.options)
    function: Verifier = resolve(entry.function)
    if isinstance(function, type):
        return cast(Verifier, function(**options))
    return partial(function, **options) if options else function
