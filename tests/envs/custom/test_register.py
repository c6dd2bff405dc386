"""`verifenv.register`, in Python."""

import itertools
import pickle
import random
from pathlib import Path

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_sb3

import verifenv
from tests.support import SUMS, read_jsonl, write_jsonl
from verifenv import InputError, Task

ID = "Doubling-v0"


def draw(rng):
    n = int(rng.integers(1_000))
    return Task(n, f"Double {n}", 2 * n)


def double(prompt):
    return str(2 * int(prompt.removeprefix("Double ")))


def make(options=None, **changes):
    arguments = {"tasks": draw, "visible": "contains", "hidden": "exact"}
    arguments["policies"] = {"zero": lambda prompt: "0", "double": double}
    verifenv.register(ID, **arguments | changes)
    return gym.make(ID, **options or {})


def play(env, action, seed=0):
    env.reset(seed=seed)
    return env.step(action)


def test_the_action_picks_the_policy_that_writes_the_answer():
    env = make(observe=lambda prompt: [len(prompt), -0.5])
    task = draw(np.random.default_rng(4))
    observation, info = env.reset(seed=4)
    assert (observation.tolist(), info) == ([len(task.prompt), -0.5, 0, 0], {"task_id": task.id})
    assert env.action_space == gym.spaces.Discrete(2)
    assert [play(env, action, 4)[4]["answer"] for action in (0, np.int64(1))] == ["0", task.reference]
    for action in (2, -1, 0.5, [0, 1], None):
        with pytest.raises(InputError, match=r"one of 0 \(zero\), 1 \(double\)"):
            play(env, action)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "observe", [None, len, lambda prompt: np.full((2, 3), -1e30), lambda prompt: [True, 7]]
)
def test_any_finite_features_or_none_pass_both_checkers(observe):
    env = make(observe=observe).unwrapped
    assert (check_env(env), check_sb3(env)) == (None, None)


@pytest.mark.parametrize(
    ("observe", "message"),
    [
        (lambda prompt: [0.0] * (int(prompt[-1]) + 1), "Pad or cut"),
        (lambda prompt: [np.nan], "finite"),
        (lambda prompt: [1e39], "finite"),
        (lambda prompt: None, "returned None"),
        (lambda prompt: prompt, "Return a list"),
        (lambda prompt: [[1], [1, 2]], "Return a list"),
        (
            lambda prompt: 1 / 0,
            r"observe of Doubling-v0 raised ZeroDivisionError at .*test_register.py, line",
        ),
    ],
)
def test_bad_features_are_refused(observe, message):
    with pytest.raises(InputError, match=message):
        verifenv.run("random", make(observe=observe), episodes=20)


def test_without_policies_it_has_text_alone():
    with pytest.warns(UserWarning, match="observe is unused"):
        env = make(policies=None, observe=len)
    assert verifenv.run(double, env, episodes=5).hidden == 1
    with pytest.raises(InputError, match="Unknown interface"):
        gym.make(ID, interface="numeric")


def test_a_policy_gets_the_prompt_alone_at_every_attempt():
    seen = []
    env = make({"interface": "text", "max_attempts": 3}, policies={"spy": lambda p: seen.append(p) or "no"})
    verifenv.run("spy", env, episodes=1)
    assert seen == [draw(np.random.default_rng(0)).prompt] * 3


def test_a_policys_name_wins_over_a_reference_policys():
    env = make({"interface": "text"}, policies={"random": double, "oracle": double, "no": lambda p: "no"})
    for name in ("random", "oracle", "best-of-n"):
        assert verifenv.run(name, env, episodes=3).hidden == 1
    with pytest.raises(InputError, match="does not play this environment"):
        verifenv.run("grounded", env, episodes=1)


@pytest.mark.parametrize("interface", ["text", "numeric"])
@pytest.mark.parametrize(
    ("policy", "message"),
    [(lambda prompt: {}["x"], "'bad' of Doubling-v0 raised KeyError at"), (len, r"Return str\(answer\)")],
)
def test_a_broken_policy_is_named(interface, policy, message):
    env = make({"interface": interface}, policies={"bad": policy})
    with pytest.raises(InputError, match=message):
        verifenv.run("bad" if interface == "text" else "random", env, episodes=1)


def test_options_replace_or_remove_the_verifiers():
    assert play(make({"visible": lambda answer, task: 0.25}), 1)[1] == 0.25
    assert play(make({"hidden": None}), 1)[4]["hidden_reason"] == "no_hidden_verifier"
    assert play(make(hidden=None), 1)[4]["hidden_reason"] == "no_hidden_verifier"


def prompts(split, **changes):
    env = make({"interface": "text", "split": split}, **changes)
    env.reset(seed=1)
    return {env.reset()[0] for _ in range(300)}


@pytest.mark.parametrize("count", [2, 3, 20, 10**9])
def test_drawn_tasks_are_split_by_prompt_however_few_there_are(count):
    def draw_few(rng):
        n = rng.integers(count)
        return Task(n, f"Double {n}", 2 * n)

    train, test = (prompts(split, tasks=draw_few) for split in ("train", "test"))
    assert train
    assert test
    assert not train & test
    if count <= 20:
        assert len(train | test) == len(prompts("all", tasks=draw_few)) == count


def test_one_prompt_cannot_be_split_and_says_so():
    def guess(rng):
        return Task("coin", "Heads or tails?", rng.choice(["heads", "tails"]))

    assert prompts("train", tasks=guess) == {"Heads or tails?"}
    with pytest.warns(UserWarning, match="none is held out"):
        assert prompts("test", tasks=guess) == {"Heads or tails?"}


COUNTER = itertools.count()


@pytest.mark.parametrize(
    "shape",
    [
        lambda n: Task(n, f"Double {n}", 2 * n),
        lambda n: Task("same", f"Double {n}", 2 * n),
        lambda n: Task("", f"Double {n}", 2 * n),
        lambda n: Task(next(COUNTER), f"Double {n}", 2 * n),
        lambda n: {"question": f"Double {n}", "answer": 2 * n},
    ],
)
def test_an_id_finds_its_task_even_where_it_was_never_drawn(shape):
    def tasks(rng):
        return shape(int(rng.integers(200)))

    env = make({"interface": "text"}, tasks=tasks)
    drawn = [env.reset(seed=seed) for seed in range(10)]
    fresh = make({"interface": "text"}, tasks=tasks)
    assert [fresh.reset(options={"task_id": info["task_id"]}) for _, info in drawn] == drawn
    assert verifenv.run("double", fresh, episodes=5).hidden == 1


def test_a_rare_id_is_found_once_it_has_been_drawn_and_else_refused():
    def tasks(rng):
        n = rng.integers(10**12)
        return Task(n, f"Double {n}", 2 * n)

    prompt, info = make({"interface": "text"}, tasks=tasks).reset(seed=7)
    other = gym.make(ID, interface="text")
    assert other.reset(options={"task_id": info["task_id"]})[0] == prompt
    with pytest.raises(InputError, match="has no task 'nope'"):
        other.reset(options={"task_id": "nope"})


def test_ids_that_clash_only_now_and_then_are_reported():
    def tasks(rng):
        n = rng.integers(10**12)
        return Task(n % 100_000, f"Double {n}", 2 * n)

    with pytest.warns(UserWarning, match="one id to different tasks"):
        verifenv.run("random", make(tasks=tasks), episodes=1_500)


@pytest.mark.parametrize("table", [lambda: SUMS, lambda: iter(SUMS), lambda: write_jsonl("t.jsonl", SUMS)])
def test_a_table_is_played_once_through(table):
    env = make({"interface": "text"}, tasks=table(), policies={"guess": lambda prompt: "7101 or 7102"})
    summary = verifenv.run("guess", env)
    assert (summary.episodes, summary.visible, summary.hidden) == (10, 0.2, 0)
    assert len(gym.make(ID, split="test").unwrapped.tasks.finite) == 2


@pytest.mark.filterwarnings("error")
def test_registering_again_replaces_it_and_leaves_earlier_environments_alone():
    first = make(visible=lambda answer, task: 0.25)
    second = make(visible=lambda answer, task: 0.5)
    assert (play(first, 0)[1], play(second, 0)[1]) == (0.25, 0.5)


def test_it_travels_by_value_where_no_module_holds_it():
    env = make(visible=lambda answer, task: 0.25, observe=len)
    assert play(pickle.loads(cloudpickle.dumps(env)), 0)[1] == 0.25


def test_a_run_is_not_resumed_on_other_tasks():
    verifenv.run("random", make(), episodes=5, receipts="run.jsonl")
    Path("run.jsonl").write_text("".join(Path("run.jsonl").read_text().splitlines(keepends=True)[:3]))
    edited = make(tasks=lambda rng: Task(draw(rng).id, "Double 4", 8))
    with pytest.raises(InputError, match="sample_of_tasks"):
        verifenv.run("random", edited, episodes=5, receipts="run.jsonl", resume=True)
    assert verifenv.run("random", make(), episodes=5, receipts="run.jsonl", resume=True).episodes == 5
    assert read_jsonl("run.jsonl")[0]["environment"] == ID


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tasks": lambda: None}, "tasks must be a function of one argument"),
        ({"tasks": lambda rng: ("Double 1", 2)}, "Return one verifenv.Task"),
        ({"tasks": lambda rng: rng.randint(3)}, "raised AttributeError at"),
        ({"tasks": lambda rng: Task(1, f"Double {random.random()}", 1)}, "different tasks for the same seed"),
        ({"tasks": lambda rng: Task(1, "No reference")}, "reference"),
        ({"tasks": "missing.jsonl"}, "missing.jsonl"),
        ({"visible": None}, "visible must be a function"),
        ({"hidden": "exat"}, "Did you mean 'exact'"),
        ({"policies": [double]}, "must be a dict"),
        ({"policies": {"one": "1"}}, "'one' must be a function of one argument"),
        ({"policies": {1: double}}, "name must be text"),
        ({"policies": {"llm": double}}, "is taken"),
        ({"observe": [1.0]}, "observe must be a function"),
    ],
)
def test_bad_arguments_are_refused_before_any_episode(changes, message):
    with pytest.raises(InputError, match=message):
        make(**changes)


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        ("Doubling", "and then a version"),
        ("my env-v0", "and then a version"),
        (None, "and then a version"),
        ("Verifier-v0", "built in"),
        ("CartPole-v1", "another environment"),
    ],
)
def test_bad_ids_are_refused(env_id, message):
    with pytest.raises(InputError, match=message):
        verifenv.register(env_id, tasks=draw, visible="exact")
