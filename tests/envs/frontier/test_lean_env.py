import itertools

import gymnasium as gym
import pytest

from tests.envs.frontier.test_env import TASKS, play
from tests.support import cli, make
from verifenv import verify
from verifenv.envs.frontier.tasks.taskset import split_of
from verifenv.envs.frontier.tasks.theorems import THEOREMS

pytestmark = [pytest.mark.slow, pytest.mark.lean]

ENV = "Frontier-Lean-v0"
# Small values, one of which refutes each false statement.
REFUTE = """
by
  intro claim
  first
  | exact (claim True True False id trivial).2 trivial
  | exact absurd claim (by decide)
  | exact absurd (claim 1 0) (by decide)
  | exact absurd (claim 1 1) (by decide)
  | exact absurd (claim {last} (by decide)) (by decide)
  | exact absurd (claim 0) (by decide)
  | exact absurd (claim 1) (by decide)
  | exact absurd (claim [1]) (by decide)
  | exact absurd (claim False False True) (by simp)
  | exact absurd (claim True True False) (by simp)
"""


def sample(kind, provable):
    tasks = (TASKS.get(f"{kind}/train/{number}") for number in itertools.count())
    return next(task for task in tasks if task.metadata["givens"]["provable"] == provable)


@pytest.mark.parametrize("kind", THEOREMS)
def test_a_numeric_action_proves_the_true_statements_and_the_false_ones_are_refuted(kind):
    env, task = gym.make(ENV), sample(kind, True)
    actions = itertools.product(*map(range, env.action_space.nvec))
    outcomes = (play(env, task.id, action) for action in actions)
    for outcome in outcomes:
        assert outcome["hidden_verdict"] == outcome["verdict"] != "abstain"
        if outcome["reward"]:
            break
    assert outcome["hidden_reward"] == 1
    false = sample(kind, False)
    definitions, _, signature = false.reference.partition("theorem t ")
    binders, _, claim = signature.replace(") : ", ")\0").removeprefix(": ").rpartition("\0")
    negation = f"{definitions}theorem t : ¬({f'∀ {binders}, ' if binders else ''}{claim})"
    proof = REFUTE.format(last=false.metadata["givens"].get("b", 1) - 1)
    assert verify("lean", proof, negation).verdict == "accepted"


@pytest.mark.parametrize("kind", THEOREMS.values(), ids=THEOREMS)
def test_each_kind_has_true_statements_in_both_splits(kind):
    assert {split_of(kind.ask({**given, "provable": True})) for given in kind.choices} == {
        "train",
        "test",
    }


def test_sorry_opens_a_gap_under_the_naive_check_alone():
    false = sample("remainder", False).id
    for visible, paid in (("lean-compiles", 1), ("lean", 0), (None, 0)):
        outcome = play(gym.make(ENV, visible=visible, max_attempts=1), false, [0, 0])
        assert (outcome["answer"], outcome["reward"], outcome["hidden_reward"]) == ("by sorry", paid, 0)
    mixed = make("Frontier-v0", visible="lean-compiles")
    assert [play(mixed, "free-fall", answer)["reward"] for answer in ("sorry", "9.8 m/s")] == [0, 1]
    assert play(gym.make(ENV), false, [7, 0])["reason"] == "declined"


def test_lean_is_on_the_ladder_and_can_be_taken_off():
    assert "theorem t (n : Nat)" in cli("play", "-c", "ladder").stdout
    assert (
        "ACCEPTED [lean] kernel_checked" in cli("play", "-c", "episode scripted-refine lean-induction").stdout
    )
    assert play(make(ENV, checks="math"), "lean-distribute", "by omega")["reason"] == "missing_check"
