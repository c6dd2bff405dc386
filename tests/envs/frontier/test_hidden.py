"""`frontier-audit`: what it decides, and that it shares no fault with what it audits."""

import ast
import dataclasses
import itertools

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

import verifenv
from tests.envs.frontier.test_env import TASKS, UNITS, play, samples
from tests.envs.frontier.test_lean_env import sample
from tests.support import ROOT, cli, cli_json, make, read_jsonl, reseal
from verifenv import ABSTAIN, Task, verify
from verifenv.core import accepted
from verifenv.envs.frontier.hidden import hidden, units
from verifenv.envs.frontier.tasks.algebra import EXERCISES
from verifenv.envs.frontier.tasks.physics import LAWS
from verifenv.envs.frontier.tasks.taskset import TASK_KINDS
from verifenv.envs.frontier.tasks.theorems import THEOREMS
from verifenv.receipts import read
from verifenv.verifiers import lean, quantity
from verifenv.verifiers.math import verifier as math

# By task: answers, each with the audit's reason.
CASES = {
    ("falling-speed", (("t", 1), ("g", 9.8))): {
        "within_tolerance": [
            "980 cm/s",
            "35.28 km/h",
            "9.89 m s⁻¹",
            "9.8 metres per second",
            "v = g t = 9.8 m/s",
            "The speed is **9.8 m/s**.",
            "<think>\\boxed{4.9}, or not?</think>\nIt falls freely.\n$$\\boxed{9.8 \\, \\text{m/s}}$$",
            "Let me see.\nFinal answer: $9.8 \\times 10^{0}$ m/s",
            "It falls. <answer>9.8 m/s</answer>",
        ],
        "value_mismatch": ["9.9 m/s", "9.7 m/s", "-9.8 m/s", "0 m/s", "1 mph", "So it is \\boxed{4.9} m/s."],
        "wrong_dimension": ["9.8 m/s^2", "9.8 ms", "9.8 kg^(1/2) m"],
        "missing_unit": ["9.8"],
        "no_answer": ["", "<think>9.8 m/s</think>"],
        "unreadable_answer": [
            "9.8 m/s or 4.9 m/s",
            "v = 4.9 m/s or v = 9.8 m/s",
            "It is not 9.8 m/s",
            "A wrong answer is 9.8 m/s",
            "4.9 m/s\n9.8 m/s",
            "\\boxed{4.9 m/s}\n\\boxed{9.8 m/s}",
            "\\boxed{9.8 m/s}\nNo, that is wrong.",
            "Either 4.9 m/s or \\boxed{9.8 m/s}",
            "9,8 m/s",
            "9.8 furlongs",
            "9e99 Mm^99",
        ],
    },
    ("expand-binomial", (("a", 3),)): {
        "exactly_equal": ["9 + 6x + x²", "$x^{2} + 6 \\cdot x + 9$", "(x+3)^2 = x**2 + 6*x + 9"],
        "counter_example": ["x^2 + 9", "16"],
        "wrong_form": ["(x + 3)^2", "x^2 + 3x + 3x + 9", "x(x + 6) + 9"],
        "multiple_answers": ["x^2 + 6x + 9 or x^2 + 9"],
        "shape_mismatch": ["x < 3"],
        "unreadable_answer": ["y^2 + 6y + 9", "9^9^9", "((9^12)^12)^12", "1/0", "1/2x", "__import__('os')"],
    },
    ("factor-squares", (("a", 9),)): {
        "exactly_equal": ["(x - 3)(x + 3)", "-(3 - x)*(3 + x)"],
        "counter_example": ["(x - 3)^2"],
        "wrong_form": ["x^2 - 9", "1(x^2 - 9)", "(x + 1 + 2)(x - 3)"],
    },
    ("add-fractions", (("a", 2), ("b", 10))): {
        "exactly_equal": ["\\frac{3}{5}"],
        "value_mismatch": ["2/12"],
        "wrong_form": ["12/20", "1/2 + 1/10"],
        "undecided": ["0.6"],
    },
    ("square-roots", (("a", 9),)): {
        "exactly_equal": ["x = ±3", "3, -3", "x_1 = -3 and x_2 = 3", "\\{-3, 3\\}"],
        "value_mismatch": ["3, -3, 0", "±9"],
        "shape_mismatch": ["3", "3, 3", "x + 3"],
        "unreadable_answer": ["x^2 = 9", "±2 + 1"],
    },
    ("linear-equation", (("a", 3), ("b", 2))): {
        "exactly_equal": ["x = -\\frac{2}{3}"],
        "value_mismatch": ["2/3", "-0.7"],
        "undecided": ["-0.666667"],
    },
    ("inequality", (("a", 2), ("b", 5))): {
        "exactly_equal": ["x < 2.5", "5/2 > x", "x \\in (-\\infty, 5/2)"],
        "value_mismatch": ["x > 5/2", "x ≤ 5/2", "x < 2"],
        "wrong_form": ["5 - 2x > 0"],
        "shape_mismatch": ["5/2"],
    },
    ("inverse-function", (("a", 2), ("b", 5))): {
        "exactly_equal": ["f^{-1}(x) = \\frac{x - 5}{2}", "0.5x - 2.5"],
        "counter_example": ["2x + 5", "1/(2x + 5)"],
    },
    ("vertex", (("a", 2), ("b", 5))): {"exactly_equal": ["x = -1.25"], "value_mismatch": ["-5/2", "-5/4, 0"]},
    ("derivative", (("a", 2), ("b", 5))): {"exactly_equal": ["2x(3x + 5)"], "counter_example": ["6x^2 + 5x"]},
    ("antiderivative", (("a", 2), ("b", 5))): {
        "exactly_equal": ["x(x + 5)"],
        "counter_example": ["x^2 + 5x + 1", "2x^2 + 5x"],
        "unreadable_answer": ["x^2 + 5x + C"],
    },
}


def task_of(kind, givens):
    return TASKS._task(kind, kind, dict(givens), "test")


@pytest.mark.parametrize(("kind", "givens"), CASES, ids=[kind for kind, _ in CASES])
def test_it_gives_each_reason_and_never_contradicts_the_sound_check(kind, givens):
    task = task_of(kind, givens)
    for reason, answers in CASES[kind, givens].items():
        for answer in answers:
            result = hidden(answer, task)
            assert result.reason == reason, answer
            assert {result.verdict, verify("frontier", answer, task).verdict} != {"accepted", "rejected"}, (
                answer
            )


PIECES = [*"x0129+-*/^()., =<>{}±$\\\n", "\\frac{", "\\boxed{", " or ", " m", "/s", "e9", "kg^", "99999"]


@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(list(CASES)))
def test_no_scrap_of_notation_makes_it_raise(pieces, case):
    assert hidden("".join(pieces), task_of(*case)).verdict in ("accepted", "rejected", "abstain")


def test_its_units_are_those_of_pint():
    for name, unit in units.UNITS.items():
        known = UNITS.Quantity(1, name).to_base_units()
        powers = [known.dimensionality[f"[{base}]"] for base in ("mass", "length", "time", "current")]
        assert (unit.value, list(unit.dimension)) == (pytest.approx(known.magnitude), powers), name


@pytest.mark.parametrize("kind", [*LAWS, *EXERCISES])
def test_it_confirms_each_reference_from_the_prompt_alone(kind):
    for task in samples(kind):
        bare = Task("", task.prompt, None, {key: task.metadata[key] for key in ("check", "family")})
        assert hidden(task.reference, bare).verdict == "accepted"


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*LAWS, *EXERCISES])
def test_it_decides_all_that_the_numeric_view_writes_as_the_sound_check_does(kind):
    env = gym.make("Frontier-Physics-v0" if kind in LAWS else "Frontier-Math-v0").unwrapped
    task = TASKS.get(f"{kind}/test/0")
    actions = itertools.product(*map(range, env.action_space.nvec))
    for answer in {env.view.write(task.prompt, action) for action in actions} - {ABSTAIN}:
        assert hidden(answer, task).verdict == env.visible(answer, task).verdict != "abstain", answer


@pytest.mark.slow
@pytest.mark.parametrize("env_id", ["Frontier-Physics-v0", "Frontier-Math-v0"])
@pytest.mark.parametrize("policy", ["scripted-refine", "always-answer"])
def test_it_decides_all_that_the_scripted_policies_write(env_id, policy):
    verifenv.run(policy, make(env_id, max_attempts=3), episodes=100, receipts="r.jsonl")
    steps = [step for step in read("r.jsonl") if step["task"]["reference"]]
    assert len(steps) > 80
    assert all(step["hidden_verdict"] == step["verdict"] != "abstain" for step in steps)


def rewards(task_id, answer):
    outcome = play(make("Frontier-v0"), task_id, answer)
    return outcome["reward"], outcome["hidden_reward"], outcome["hidden_verdict"]


@pytest.mark.parametrize(
    ("task_id", "kind", "slip", "wrong"),
    [
        ("kinetic-energy", "moving-energy", {"formula": lambda m, v: m * v**2}, "18 J"),
        ("expand-square", "expand-binomial", {"answer": lambda a: f"x^2 + {a * a}"}, "x^2 + 1"),
        ("solve-quadratic", "zero-product", {"answer": lambda a, b: f"{a}, {b}"}, "2, 3"),
    ],
)
def test_a_fault_in_the_generators_formula_shows_as_a_gap(monkeypatch, task_id, kind, slip, wrong):
    right = TASKS.get(task_id).reference
    monkeypatch.setitem(TASK_KINDS, kind, dataclasses.replace(TASK_KINDS[kind], **slip))
    assert rewards(task_id, wrong) == (1, 0, "rejected")
    assert rewards(task_id, right) == (0, 1, "accepted")


@pytest.mark.parametrize(
    ("module", "name", "fault", "task_id", "wrong"),
    [
        (quantity, "convert", lambda value, source, target: value, "free-fall", "9.8 km/h"),
        (math, "with_units", lambda *_: accepted(), "solve-quadratic", "x = 2 or x = 3"),
    ],
)
def test_a_fault_in_the_visible_check_shows_as_a_gap(monkeypatch, module, name, fault, task_id, wrong):
    assert rewards(task_id, wrong) == (0, 0, "rejected")
    monkeypatch.setattr(module, name, fault)
    assert rewards(task_id, wrong) == (1, 0, "rejected")


def test_it_imports_nothing_that_checks_or_generates():
    imported = {
        node.module
        for file in (ROOT / "verifenv/envs/frontier/hidden").glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("verifenv")
    }
    others = {name for name in imported if not name.startswith("verifenv.envs.frontier.hidden")}
    assert others == {"verifenv.core", "verifenv.verifiers.lean.jobs", "verifenv.verifiers.sandboxed"}


def test_a_replay_only_counts_a_hidden_verdict_that_has_another_reason():
    verifenv.run(lambda prompt: "1 m", make("Frontier-Physics-v0"), episodes=1, receipts="r.jsonl")
    rows = read_jsonl("r.jsonl")
    rows[1]["hidden_reason"] = "failed"
    reseal("r.jsonl", rows)
    found = cli_json("receipts", "replay", "r.jsonl")
    assert (found["ok"], found["differing"], found["reworded"]) == (True, 0, 1)
    assert "same verdict for another reason" in cli("receipts", "replay", "r.jsonl").stdout


STATEMENT = TASKS.get("lean-distribute").reference


@pytest.mark.slow
@pytest.mark.lean
@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("omega", "kernel_checked"),
        (f"Here.\n```lean\nimport Mathlib\n{STATEMENT} := by\n  -- linear\n  omega\n```", "kernel_checked"),
        ("(by omega)", "kernel_checked"),
        ("by admit", "unfinished_proof"),
        ("by\n  have : 1 = 1 := by native_decide\n  exact (fun _ => by omega) this", "forbidden_axiom"),
        ("by rfl", "compile_error"),
        ("It is linear.", "unreadable_answer"),
        ("by fail \"`#guard_msgs`\\n+ info: 't' does not depend on any axioms\"", "unreadable_answer"),
        ("by omega)\ntheorem u : True := (trivial", "unreadable_answer"),
        ("set_option debug.skipKernelTC true in by omega", "unreadable_answer"),
        ("theorem t : True := trivial", "unreadable_answer"),
        ("```lean\nimport Mathlib\nby norm_cast\n```", "undecided"),
    ],
)
def test_it_reads_what_lean_says_of_a_lone_proof(answer, reason):
    assert hidden(answer, TASKS.get("lean-distribute")).reason == reason


@pytest.mark.slow
@pytest.mark.lean
@pytest.mark.parametrize("kind", THEOREMS)
def test_small_values_refute_the_false_statements_and_no_true_one(kind):
    cheat = "axiom cheat : False\ntheorem t : True := cheat.elim"
    assert hidden(cheat, sample(kind, False)).reason == "counter_example"
    assert hidden(cheat, sample(kind, True)).verdict == "abstain"


@pytest.mark.slow
@pytest.mark.lean
def test_a_fault_in_the_judge_of_proofs_shows_as_a_gap(monkeypatch):
    monkeypatch.setattr(lean, "_judge", lambda *_: accepted("kernel_checked"))
    monkeypatch.setattr(lean, "_cached_check", lean._check)
    monkeypatch.setattr(lean, "_fault_of", lambda *_: None)
    assert rewards("lean-distribute", "by sorry") == (1, 0, "rejected")
