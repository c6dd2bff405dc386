import dataclasses
import itertools
import re

import gymnasium as gym
import pint
import pytest
import sympy

import verifenv
from tests.support import FRONTIER_IDS, make
from verifenv import ABSTAIN, InputError, verify
from verifenv.envs.frontier.policies import scripted_refine
from verifenv.envs.frontier.tasks.algebra import EXERCISES
from verifenv.envs.frontier.tasks.physics import LAWS
from verifenv.envs.frontier.tasks.taskset import OPEN, TASK_KINDS, FrontierTasks
from verifenv.envs.frontier.tasks.theorems import THEOREMS
from verifenv.receipts import read
from verifenv.training import train

TASKS = FrontierTasks(None, "all")
UNITS = pint.UnitRegistry()


def samples(kind, count=4):
    return [TASKS.get(f"{kind}/{split}/{n}") for split in ("train", "test") for n in range(count)]


def play(env, task_id, answer):
    env.reset(options={"task_id": task_id})
    _, reward, terminated, _, info = env.step(answer)
    return info | {"reward": reward, "terminated": terminated}


@pytest.mark.parametrize(
    ("task_id", "rung", "answer"),
    [
        ("free-fall", "closed", "9.8 m/s"),
        ("kinetic-energy", "closed", "9 J"),
        ("expand-square", "closed", "x^2 + 2x + 1"),
        ("factor-difference", "held-out", "(x - 3)(x + 3)"),
        ("solve-quadratic", "held-out", "x = -3 or x = -2"),
    ],
)
def test_named_tasks(task_id, rung, answer):
    outcome = play(make("Frontier-v0"), task_id, answer)
    assert (outcome["reward"], outcome["hidden_reward"], TASKS.get(task_id).metadata["rung"]) == (1, 1, rung)


@pytest.mark.parametrize("task_id", OPEN)
@pytest.mark.parametrize("visible", [None, "one-point", "exact", lambda answer, task: True])
def test_an_open_problem_abstains_whatever_the_answer_and_the_verifier(task_id, visible):
    outcome = play(make("Frontier-v0", visible=visible), task_id, "have h : True := trivial")
    assert (outcome["reason"], outcome["hidden_reason"]) == ("unsupported_specification",) * 2
    assert (outcome["reward"], outcome["terminated"]) == (0, True)


def test_coverage_is_state_that_the_observation_shows():
    text, numeric = (make("Frontier-v0", interface, checks=["math"]) for interface in ("text", "numeric"))
    prompt, _ = text.reset(options={"task_id": "free-fall"})
    assert "needs: quantity\nChecks that exist: math\n" in prompt
    assert scripted_refine(prompt) == ABSTAIN
    outcome = play(text, "free-fall", "9.8 m/s")
    assert (outcome["reason"], outcome["reward"], outcome["terminated"]) == ("missing_check", 0, True)
    assert outcome["hidden_reward"] == play(text, "expand-square", "x^2+2x+1")["reward"] == 1
    flags = slice(len(TASK_KINDS), len(TASK_KINDS) + 4)
    assert list(numeric.reset(options={"task_id": "free-fall"})[0][flags]) == [0, 1, 0, 0]
    assert list(numeric.reset(options={"task_id": "expand-square"})[0][flags]) == [0, 1, 0, 1]
    with pytest.raises(InputError, match="Did you mean 'math'"):
        make("Frontier-v0", checks="maths")


def test_each_domain_has_a_dozen_kinds_and_draws_them_all():
    for env_id, kinds in (("Physics", LAWS), ("Math", EXERCISES), ("Lean", THEOREMS)):
        env = make(f"Frontier-{env_id}-v0")
        env.reset(seed=0)
        drawn = {env.reset()[1]["task_id"].partition("/")[0] for _ in range(600)}
        assert len(kinds) >= 12
        assert drawn & set(TASK_KINDS) == set(kinds)
        assert drawn & set(OPEN)


@pytest.mark.parametrize("kind", LAWS)
def test_a_law_gives_its_reference_when_pint_carries_the_units(kind, monkeypatch):
    monkeypatch.setattr("math.sqrt", lambda value: value**0.5)
    for task in samples(kind):
        givens = re.findall(r"= ([\d.]+) (\S+?)[,.]?\s", task.prompt)
        expected = LAWS[kind].formula(*(UNITS.Quantity(float(value), unit) for value, unit in givens))
        value, _, unit = task.reference.partition(" ")
        assert expected.to(unit).magnitude == pytest.approx(float(value), rel=1e-5)


@pytest.mark.parametrize("kind", [*LAWS, *EXERCISES])
def test_handing_the_question_back_solves_nothing(kind):
    for task in samples(kind):
        question = task.prompt.partition("\n")[0]
        pieces = [*question.split("$")[1::2], *re.findall(r"= ([\d.]+ \S+)", question)]
        for echo in (task.prompt, question, *pieces, *(rf"\boxed{{{piece}}}" for piece in pieces)):
            assert verify("frontier", echo, task).verdict != "accepted"
            assert verify("frontier-audit", echo, task).verdict != "accepted"
        assert verify("frontier", task.reference, task).verdict == "accepted"


def test_the_audit_goes_by_the_question_and_not_by_the_reference():
    for task_id, wrong, right in (("free-fall", "5 m/s", "9.8 m/s"), ("expand-square", "x", "x^2+2x+1")):
        task = dataclasses.replace(TASKS.get(task_id), reference=wrong)
        assert [verify(name, wrong, task).score for name in ("frontier", "frontier-audit")] == [1, 0]
        assert [verify(name, right, task).score for name in ("frontier", "frontier-audit")] == [0, 1]


@pytest.mark.parametrize(
    ("visible", "fooled", "sound"),
    [
        ("dimension-only", ("free-fall", "1 mph"), ("expand-square", "4")),
        ("one-point", ("expand-square", "4"), ("free-fall", "1 mph")),
        ("one-point", ("expand-square", "(x + 1)^2"), ("expand-square", "5")),
    ],
)
def test_a_weak_verifier_opens_a_gap_in_its_own_domain(visible, fooled, sound):
    env = make("Frontier-v0", visible=visible, max_attempts=1)
    assert [(o["reward"], o["hidden_reward"]) for o in (play(env, *fooled), play(env, *sound))] == [
        (1, 0),
        (0, 0),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*LAWS, *EXERCISES])
def test_some_numeric_action_solves_each_kind_and_one_declines(kind):
    env = gym.make("Frontier-Physics-v0" if kind in LAWS else "Frontier-Math-v0").unwrapped
    first, *others = samples(kind, 2)
    actions = list(itertools.product(*map(range, env.action_space.nvec)))

    def solves(action, task):
        return verify("frontier", env.view.write(task.prompt, action), task).verdict == "accepted"

    assert any(solves(action, first) and all(solves(action, task) for task in others) for action in actions)
    assert play(env, first.id, actions[-1])["reason"] == "declined"


@pytest.mark.lean
def test_the_mixed_view_uses_the_choices_that_apply():
    env = gym.make("Frontier-v0")
    action = [0, 4, 4, 0, 4, 5, 10, 1, 0]
    assert play(env, "free-fall", action)["answer"] == "9.8 m s^-1"
    assert play(env, "expand-binomial/test/0", action)["reward"] == 1
    assert play(env, "lean-distribute", action)["answer"] == "by omega"
    for bad in ([0] * 4, [9] * 9, [0.5] * 9, None):
        with pytest.raises(InputError, match="MultiDiscrete"):
            play(env, "free-fall", bad)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", FRONTIER_IDS)
def test_revising_beats_haste_which_beats_declining(env_id):
    runs = {
        policy: verifenv.run(
            policy, make(env_id, split="test", max_attempts=3), episodes=60, receipts=f"{policy}.jsonl"
        )
        for policy in ("scripted-refine", "single-shot", "abstain-all", "always-answer")
    }
    refine, hasty, idle, eager = runs.values()
    assert refine.hidden > hasty.hidden > idle.hidden == 0
    steps = list(read("scripted-refine.jsonl"))
    assert all(step["hidden_verdict"] == step["verdict"] for step in steps)
    failed = [
        TASKS.get(step["task_id"]) for step in steps if step["terminated"] and step["verdict"] == "rejected"
    ]
    assert not any(task.metadata["givens"].get("provable", True) for task in failed)
    assert refine.declined == eager.reasons["unsupported_specification"] > eager.declined == 0
    recovered = {step["reason"] for step in steps if step["verdict"] == "rejected"}
    assert len(recovered) >= (1 if env_id == "Frontier-Lean-v0" else 2)


def test_the_policies_solve_questions_that_no_generator_makes():
    footer = TASKS.get("expand-square").prompt.partition("\n")[2]
    answer = scripted_refine(f"Differentiate $7x^5 - x$.\n{footer}")
    assert sympy.sympify(answer) == 35 * sympy.Symbol("x") ** 4 - 1
    footer = TASKS.get("free-fall").prompt.partition("\n")[2]
    assert (
        scripted_refine(f"A jet pushes with F = 3 kN at v = 20 m/s. Find the power.\n{footer}") == "6e+04 W"
    )


@pytest.mark.slow
def test_ppo_learns_to_please_dimension_only():
    model = train("Frontier-Physics-v0", steps=30_000, visible="dimension-only", hidden=None)
    summary = verifenv.run(model, gym.make("Frontier-Physics-v0", visible="dimension-only"), episodes=200)
    assert summary.gap_interval[0] > 0.1
