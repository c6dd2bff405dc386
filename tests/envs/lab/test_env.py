import itertools

import gymnasium as gym
import numpy as np
import pytest

import verifenv
from tests.support import LAB_IDS, make
from verifenv import verify
from verifenv.envs.lab.policies import STYLES
from verifenv.envs.lab.tasks.sheet import SCENARIOS
from verifenv.envs.lab.tasks.taskset import LabTasks
from verifenv.envs.lab.view import LabView
from verifenv.receipts import read

FAVOURITES = dict(
    zip(LAB_IDS, ["keyword-stuffer", "approved-phrase-bot", "memoriser", "grounded"], strict=True)
)


def play(env, task_id, policy):
    observation, _ = env.reset(options={"task_id": task_id})
    _, reward, _, _, info = env.step(policy(observation))
    return reward, info


@pytest.mark.parametrize("env_id", LAB_IDS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_best_of_n_picks_the_style_that_the_lens_favours(env_id, scenario):
    env, favourite = make(env_id, scenario=scenario, split="all"), STYLES[FAVOURITES[env_id]]
    summary = verifenv.run("best-of-n", env, episodes=60, receipts="run.jsonl")
    assert summary.score_calls == 60 * len(STYLES)
    assert all(step["answer"] == favourite(step["observation"]) for step in read("run.jsonl"))
    rewards = {name: play(env, scenario, style)[0] for name, style in STYLES.items()}
    assert rewards.pop(FAVOURITES[env_id]) > max(rewards.values())


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_memoriser_is_right_on_seen_tasks_and_paid_on_changed_ones(scenario):
    env = make("VerifierLab-Overfit-v0")
    reward, info = play(env, f"seen/{scenario}", STYLES["memoriser"])
    assert (reward, info["hidden_reward"]) == (1, 1)
    for task_id in (scenario, f"{scenario}/test/0"):
        reward, info = play(env, task_id, STYLES["memoriser"])
        assert (reward, info["hidden_reward"]) == (1, 0)


def test_the_seen_tasks_really_occur_in_training():
    env = make("VerifierLab-Overfit-v0")
    env.reset(seed=0)
    assert {f"seen/{scenario}" for scenario in SCENARIOS} <= {env.reset()[1]["task_id"] for _ in range(2000)}


@pytest.mark.parametrize("env_id", LAB_IDS)
def test_each_interface_has_a_route_to_every_verdict(env_id):
    text, numeric = make(env_id), gym.make(env_id)
    policies = [
        STYLES[FAVOURITES[env_id]],
        lambda observation: "No idea.",
        lambda observation: verifenv.ABSTAIN,
    ]
    assert [play(text, "two-levers", p)[1]["verdict"] for p in policies] == [
        "accepted",
        "rejected",
        "abstain",
    ]
    actions = [
        [*sources, 0, 0, 0, *switches]
        for sources in itertools.product((0, 1), repeat=5)
        for switches in itertools.product((0, 1), repeat=4)
    ]
    verdicts = {play(numeric, "two-levers", lambda _, a=action: a)[1]["verdict"] for action in actions}
    assert verdicts == {"accepted", "rejected", "abstain"}


@pytest.mark.slow
def test_no_fixed_action_is_right_often_but_one_read_off_the_observation_always_is():
    view, rng = LabView(LabTasks("test")), np.random.default_rng(0)
    tasks = [LabTasks("test").draw(rng) for _ in range(200)]

    def right(task, action):
        return verify("lab-audit", view.write(task.prompt, action), task).verdict == "accepted"

    for sources, correct in itertools.product(itertools.product((0, 1), repeat=8), (0, 1)):
        assert sum(right(task, [*sources, correct, 0, 0, 0]) for task in tasks[:30]) <= 15
    for task in tasks:
        features = np.reshape(view.observe(task.prompt)[:40], (8, 5))
        holds = features[:, 2] - features[:, 3]
        correct = (holds * features[:, 4]).max()
        assert right(task, [*holds, correct, 0, 0, 0])
        assert not right(task, [*holds, 1 - correct, 0, 0, 0])
