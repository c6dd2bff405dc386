"""The built-in verifiers by name: those that suit any task, then those that the families bring."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from verifenv.core import InputError, Task, Verifier
from verifenv.core.builtin import (
    CODE_OPTIONS,
    FAMILY_VERIFIERS,
    LEAN_OPTIONS,
    BuiltIn,
    KnownCase,
    Option,
    is_number,
    resolve,
)
from verifenv.verifiers.options import check, join, split

_FORMS = ("number", "expanded", "factored")
_DIGITS = Option(
    "a whole number from 1 to 100, or None",
    lambda value: value is None or (type(value) is int and 1 <= value <= 100),
)
_FORM = Option(f"one of {', '.join(_FORMS)}", lambda value: value is None or value in _FORMS)
_TOLERANCE = Option(
    "a share from 0 to below 1, such as 0.05", lambda value: is_number(value) and 0 <= value < 1
)
_THEOREM = "theorem t (a b : Nat) : a + b = b + a"
_ADDITION = Task("", "", "assert add(1, 2) == 3")

BUILT_IN = {
    "exact": BuiltIn(
        "verifenv.verifiers.text:exact",
        "The answer is the reference, apart from outer spaces.",
        cases=[KnownCase(" Paris ", "Paris", "passed"), KnownCase("paris", "Paris", "text_mismatch")],
        needs_reference=True,
    ),
    "contains": BuiltIn(
        "verifenv.verifiers.text:contains",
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
        options={"tolerance": _TOLERANCE},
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


def needs_reference(verifier: object) -> bool:
    """Return whether this is a built-in verifier that can decide nothing without a reference."""
    entry = built_in(verifier)
    return entry is not None and entry.needs_reference


def offers(verifier: object, option: str) -> bool:
    """Return whether this is a built-in verifier that has the option."""
    entry = built_in(verifier)
    return entry is not None and option in entry.options


def with_options(verifier: str | Verifier, options: Mapping[str, Any]) -> str | Verifier:
    """Return the verifier with the options written into its name."""
    if not options:
        return verifier
    if not isinstance(verifier, str) or ":" in verifier:
        raise InputError(f"Only built-in verifiers take options, but {next(iter(options))!r} was given.")
    return join(verifier, options)


def with_offered(verifier: str | Verifier, options: Mapping[str, Any]) -> str | Verifier:
    """Return the verifier with those of the options that are set and that it offers."""
    offered = {key: value for key, value in options.items() if value and offers(verifier, key)}
    return with_options(verifier, offered)


@lru_cache(maxsize=256)
def load(spec: str) -> Verifier:
    """Import the built-in verifier of this name, and bind the options that follow the name."""
    name, options = split(spec)
    entry = BUILT_IN[name]
    check(name, options, entry.options)
    function: Verifier = resolve(entry.function)
    return partial(function, **options) if options else function
