"""The language of extensions, and the 30 families' own specifications."""

import json
import random

import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st

from verifenv import InputError
from verifenv.studies.frontier.tasks.degenerate import degenerate_answers
from verifenv.studies.frontier.tasks.suite import TASK_KINDS, public_pairs
from verifenv.verifiers import verify
from verifenv.verifiers.math.sympy_worker import expression
from verifenv.verifiers.spec import decide
from verifenv.verifiers.spec.calculus import derivative
from verifenv.verifiers.spec.reading import read_as
from verifenv.verifiers.spec.syntax import OverBudgetError, parse

every_family = pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.lean] * (f.domain == "lean")) for n, f in TASK_KINDS.items()]
)


def run(lines, answer, **givens):
    return decide(parse(lines.replace("; ", "\n")), answer, givens)


@pytest.mark.slow
@every_family
def test_each_family_is_beyond_the_verifiers_and_within_its_specification_on_fresh_seeds(name):
    family = TASK_KINDS[name]
    for seed in range(2 if family.domain == "lean" else 24):
        task, valid, twin = family.pair(random.Random(f"fresh {seed}"), seed)
        assert verify("frontier", valid, task).category in ("missing_executable_spec", "missing_verifier")
        results = [
            decide(parse(family.specification), text, task.metadata["givens"]) for text in (valid, twin)
        ]
        assert [result.verdict == "accepted" for result in results] == [True, False], (task, results)


@pytest.mark.slow
@every_family
def test_no_oracle_accepts_a_degenerate_answer(name):
    givens = public_pairs(name)[0].task.metadata["givens"]
    answers = [*degenerate_answers(name, givens), "", "0"]
    assert "accepted" not in [run(TASK_KINDS[name].specification, text, **givens).verdict for text in answers]


def test_a_change_of_temperature_is_a_step():
    lines = "given a, b: quantity; answer: change; require answer == a - b"
    assert [run(lines, text, a="50 °C", b="20 °C").score for text in ("30 °C", "30 K", "-243.15 °C")] == [
        1,
        1,
        0,
    ]


def test_no_two_families_share_a_specification_but_for_its_names():
    def outline(part):
        is_name = isinstance(part, tuple) and part[:1] == ("name",)
        return (
            part[1] == "answer" if is_name else tuple(map(outline, part)) if isinstance(part, tuple) else part
        )

    assert len({outline(parse(family.specification).steps) for family in TASK_KINDS.values()}) == 30


LEVER, DECAY = {"load": "5 kg", "arm": "1 m"}, {"A": "238", "Z": "92", "alphas": "1", "betas": "2"}
COLLISION = {"m1": "2 kg", "m2": "1000 g", "u1": "3 m/s", "u2": "0 m/s"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "givens", "answer", "reason"),
    [
        ("elastic-collision", COLLISION, "So v1 = 100 cm/s and v2 = 4 m/s.", "requirements_met"),
        ("elastic-collision", COLLISION, "3 m/s, 0 m/s", "requirement_failed"),
        ("elastic-collision", COLLISION, "1 m, 4 m", "wrong_dimension"),
        ("elastic-collision", COLLISION, "1 m/s or 4 m/s", "multiple_answers"),
        ("elastic-collision", COLLISION, "1 m/s", "shape_mismatch"),
        ("elastic-collision", COLLISION, "3.01 m/s, -0.02 m/s", "requirement_failed"),
        ("elastic-collision", COLLISION, "v_2 = 4 m/s\nv_1 = 1 m/s", "requirements_met"),
        ("elastic-collision", COLLISION, "v2 = 1 m/s, v1 = 4 m/s", "requirement_failed"),
        ("elastic-collision", COLLISION, r"$v_1=1\,\mathrm{m/s}$, $v_2=4\,\mathrm{m/s}$", "requirements_met"),
        ("elastic-collision", COLLISION, r"\boxed{1 m/s} and \boxed{4 m/s}", "requirements_met"),
        ("lever-balance", LEVER, r"\boxed{2.5\,\text{kg},\ 2\,\text{m}}", "requirements_met"),
        ("lever-balance", LEVER, "10 kg at 0.5 m", "requirements_met"),
        ("lever-balance", LEVER, "1 kg,500 cm", "requirements_met"),
        ("lever-balance", LEVER, "5 kg, 1 m", "requirement_failed"),  # the givens, handed back
        ("lever-balance", LEVER, "5 kg" + ", 1 m" * 64, "formula_too_large"),
        ("nuclear-decay", DECAY, "Z = 92, A = 234", "requirements_met"),
        ("nuclear-decay", DECAY, "Z = 234, A = 92", "requirement_failed"),
        ("nuclear-decay", DECAY, "p = 234, q = 92", "ambiguous_answer"),
        ("recurrence", {"first": "50", "r": "3", "s": "40"}, "-20 + 70*floor(1/(1 + n^2))", "undecided"),
        ("tangent-line", {"f": "x^3", "a": "1"}, "3x - 1 + sqrt((x-2)^2)/(x-2)", "undecided"),
        ("tangent-line", {"f": "x^3", "a": "1"}, "y' = 3x - 2", "unreadable_answer"),
        ("tangent-line", {"f": "x^3", "a": "1"}, "y - 1 = 3(x - 1)", "unreadable_answer"),
        ("parametrisation", {"curve": "x^2 + y^2 - 1"}, "(cosh(t), i sinh(t))", "unreadable_answer"),
        ("parametrisation", {"curve": "x^2 + y^2 - 1"}, "y(t) = sin(t), x(t) = cos(t)", "requirements_met"),
        ("two-squares", {"n": "10144"}, "12,100", "requirements_met"),
        ("lever-balance", {"load": "2 kg", "arm": "1 m"}, "-1 kg, -2 m", "requirement_failed"),
        ("antiderivative", {"f": "1/x"}, r"So $\boxed{\ln|x| + C}$.", "requirements_met"),
        ("antiderivative", {"f": "2x"}, "F(x) = x^2 + 1", "requirements_met"),
        ("antiderivative", {"f": "2x"}, "x^2 or x^3", "multiple_answers"),
        ("antiderivative", {"f": "2x"}, "x^2 + floor(x)", "unreadable_answer"),
        ("antiderivative", {"f": "2x"}, "x^2 + 1/0", "undecided"),
        ("antiderivative", {"f": "2x"}, "x^2 + t", "unreadable_answer"),
        ("antiderivative", {"f": "2x +* 1"}, "x^2", "unreadable_givens"),
        ("wave-equation", {"c": "2"}, "x + t", "requirement_failed"),
        ("wave-equation", {"c": "2"}, "(x + 2t)^3", "requirements_met"),
        ("constant-of-motion", {"a": "-x"}, "7", "requirement_failed"),
        ("eigenvector", {"A": "[[2, 0], [0, 3]]", "value": "2"}, "(0, 0)", "requirement_failed"),
        ("eigenvector", {"A": "[[2, 0], [0, 3]]", "value": "2"}, "(1/0, 0)", "requirement_failed"),
        (
            "matrix-inverse",
            {"A": "[[2, 0], [0, 4]]"},
            r"\begin{pmatrix} 0.5 & 0 \\ 0 & \frac14 \end{pmatrix}",
            "requirements_met",
        ),
        ("matrix-inverse", {"A": "[[2, 0], [0, 4]]"}, "[[0.5], [0]]", "shape_mismatch"),
        ("two-squares", {"n": "25"}, "(sqrt(20), sqrt(5))", "requirement_failed"),
        ("two-squares", {"n": "25"}, "3 and 4", "requirements_met"),
        ("congruences", {"remainders": "(1, 2)", "moduli": "(3, 5)"}, "7.5", "requirement_failed"),
        ("parametrisation", {"curve": "x^2 + y^2 - 1"}, "(1, 0)", "requirement_failed"),
    ],
)
def test_other_right_answers_and_cheats(name, givens, answer, reason):
    assert run(TASK_KINDS[name].specification, answer, **givens).reason == reason


@pytest.mark.lean
@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("left-inverse", "n"),
        ("formalisation", "True) ∨ (True"),
        ("formalisation", "by exact True"),
        ("formalisation", "sorry"),
        ("formalisation", "n = n -- "),
        ("loop-invariant", "True"),
        ("loop-invariant", "False"),
        ("termination", "0"),
        ("existence", "by sorry"),
        ("existence", "theorem claim : True := trivial"),
    ],
)
def test_cheats_in_lean(name, answer):
    result = run(TASK_KINDS[name].specification, answer, **public_pairs(name)[0].task.metadata["givens"])
    assert result.verdict != "accepted"
    assert "∀" not in result.detail + result.reason  # the statement stays private


@pytest.mark.parametrize(
    ("requirement", "holds"),
    [
        ("-2^2 + 2^-1 * 2 ** 3 == 0", True),
        ("8 / 4 / 2 - 1 - 1 == -1", True),
        ("det([[1, 2, 3], [0, 4, 5], [1, 0, 6]]) == 22", True),
        ("[1, 2] * [[1, 2], [3, 4]] == [7, 10]", True),
        ("transpose([[1, 2], [3, 4]])[1] == [1, 3]", True),
        ("gcd(12, [18, 8]) == [6, 4]", True),
        ('sqrt("4 m^2") == "200 cm"', True),
        ('sin("30 degrees") == 0.5 within 0.001', True),
        ('"0 °C" > "273 K"', True),
        ("exp(ln(2)) * cos(pi) == -abs(2)", True),
        ("101 == 100 within 1%", True),
        ("101.1 == 100 within 1%", False),
        ("[1, 2] < 2", False),
        ("[1, 2] != [1, 3]", True),
        ("integer(sqrt(2)^2 + 1/2)", False),
        ("integer([sqrt(2)^2, 2*cos(0)])", True),
        ('"250 °C" == "50 °C" within "1 °C"', False),
        ('"50.9 °C" == "50 °C" within "1 °C"', True),
        ("1/0 != 1", False),
        ("sqrt(2) == 1.414213562373095048801688724", False),
    ],
)
def test_expressions(requirement, holds):
    assert run(f"answer: number; require {requirement}", "1").verdict == ("accepted" if holds else "rejected")


def formulas(inner):
    return st.one_of(
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/"), inner),
        st.builds("{}({})".format, st.sampled_from(["sin", "cos", "tan", "exp", "arctan", "tanh"]), inner),
        st.builds("({0})^{1}".format, inner, st.sampled_from(["2", "(-1)", "3"])),
        st.builds(
            str.format, st.sampled_from(["ln(1 + ({})^2)", "(2 + ({})^2)^x", "sqrt(3 + ({})^2)"]), inner
        ),
    )


@pytest.mark.slow
@given(st.recursive(st.sampled_from(["x", "2x", "(x + 3)"]), formulas, max_leaves=3))
def test_derivatives_agree_with_sympy(text):
    def as_sympy(node):
        return expression(sympy, json.loads(json.dumps(node, default=lambda value: value.as_integer_ratio())))

    node, x = read_as("formula", text, "x").node, sympy.Symbol("x", real=True)
    ours, theirs = (f.subs(x, 0.37) for f in (as_sympy(derivative(node, "x")), as_sympy(node).diff(x)))
    assume(as_sympy(node).subs(x, 0.37).is_finite and theirs.is_finite and abs(theirs) < 1e12)
    assert complex(ours) == pytest.approx(complex(theirs), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import os", "Unknown statement 'import'"),
        ("answer: number; require __import__(1) == 1", "Line 2.*Unknown function"),
        ("answer: number; require answer.real == 1", r"found '\.'"),
        ("answer: number; require answer == reference", "Unknown name 'reference'"),
        ("answer: number; require answer = 1", "Expected one of =="),
        ("answer: number; require 2 answer == 1", "found 'answer'"),
        ("answer: number; require derivative(answer, 1) == 1", "is a variable"),
        ('answer: number; require answer == "3 zorks"', "is a quantity"),
        ("answer: number; let a = a", "Unknown name 'a'"),
        ("answer: number", "must require or prove"),
        ("require 1 == 1", "state the answer's type"),
        ("answer: proof; prove True by decide", "name no tactic"),
        ("answer: term; prove {answer} by native_decide", "Unknown tactic"),
        ("answer: term; prove (by trivial) by decide", "outside the vocabulary"),
        ("answer: term; prove True := sorry by decide", "outside the vocabulary"),
        ("answer: term; prove {id} by decide", "must be declared"),
    ],
)
def test_what_is_outside_the_language_is_named(text, message):
    with pytest.raises(InputError, match=message):
        run(text, "1")


@pytest.mark.parametrize(
    "lines", ["(" * 500 + "1", "-" * 500 + "1", "1+" * 500 + "1", "1\n" * 50, "1" + " " * 4000 + "1"]
)
def test_a_specification_beyond_its_size_is_refused(lines):
    with pytest.raises(OverBudgetError):
        parse(f"answer: number\nrequire {lines} == 1")


@pytest.mark.parametrize(
    "lines",
    [
        "require 9^9^9^9 > answer",
        "let a = answer; "
        + "".join(
            f"let {b} = {a} * {a}; " for a, b in zip("abcdfghjklmnopqr", "bcdfghjklmnopqrs", strict=True)
        )
        + "require s > 0",
        "let a = identity(8); require [a, a] == 0",
        "require det(identity(8)) == 1",
        "require mod(2^100002, 100003) == 1",
        "variable x; require " + "derivative(" * 12 + "tan(exp(x^2))" + ", x)" * 12 + " == 0",
    ],
)
def test_work_that_would_explode_abstains(lines):
    assert run(f"answer: number; {lines}", "3").reason == "formula_too_large"


WORDS = (
    'answer x f A ( ) [ ] , + - * / ^ 0 1 2.5 pi sum( det( at( derivative( mod( identity( transpose( "1 m"'
).split()


@given(
    st.lists(st.sampled_from(WORDS), max_size=7),
    st.sampled_from(["==", "<", "!="]),
    st.sampled_from(WORDS[:4]),
)
def test_any_text_is_refused_or_decided_and_never_crashes(words, test, other):
    left = " ".join(words) + ")" * sum(word.endswith("(") for word in words)
    try:
        result = run(
            f"variable x; given f: formula; given A: matrix; answer: list; require {left} {test} {other}",
            "(1, x)",
            f="x^2",
            A="[[1, 2], [3, 4]]",
        )
    except InputError as error:
        assert "specification" in str(error)  # noqa: PT017
    else:
        assert result.score == (result.verdict == "accepted")
