"""What Gymnasium and Stable-Baselines3 expect, for every registered id."""

import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as check_sb3

import verifenv
from tests.support import IDS, NUMERIC_IDS, VARIANTS, cli_json, make, own_tasks, sample
from verifenv.envs.registry import ENVIRONMENTS
from verifenv.receipts import read

every_variant = pytest.mark.parametrize(("env_id", "interface"), VARIANTS)
SAME_STEP = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
ODD_TEXTS = ["", "naïve 中文 🙂 \x00 \u2028 \r\n", "lone \ud83d surrogate", " trailing \x00"]


@pytest.mark.slow
@every_variant
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("max_attempts", [1, 3])
def test_passes_gymnasiums_checker(env_id, interface, max_attempts):
    assert check_env(make(env_id, interface, max_attempts=max_attempts).unwrapped) is None


@pytest.mark.parametrize("env_id", NUMERIC_IDS)
@pytest.mark.filterwarnings("error")
def test_passes_sb3s_checker(env_id):
    assert check_sb3(gym.make(env_id).unwrapped) is None


@every_variant
def test_info_has_the_same_keys_and_types_whatever_happens(env_id, interface):
    env = make(env_id, interface)
    for action in (sample(env), verifenv.ABSTAIN):
        env.reset(seed=0)
        _, reward, terminated, truncated, info = env.step(action)
        assert (type(reward), terminated, truncated) == (float, True, False)
        texts = ["verdict", "reason", "hidden_verdict", "hidden_reason", "task_id", "answer"]
        assert {key: type(value) for key, value in info.items()} == {
            **dict.fromkeys(texts, str),
            "hidden_reward": float,
        }


@pytest.mark.slow
@every_variant
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_carries_on_alike_in_its_own_file(env_id, interface, clone):
    env = make(env_id, interface, max_attempts=2, visible="exact", receipts="run.jsonl")
    env.reset(seed=1)
    action = np.ones(env.action_space.shape, int) if interface == "numeric" else "wrong"
    env.step(action)
    twin = clone(env)
    assert data_equivalence(env.step(action), twin.step(action), exact=True)
    assert data_equivalence(env.reset(), twin.reset(), exact=True)
    env.close()
    twin.close()
    assert [len(list(read(name))) for name in ("run.jsonl", "run-2.jsonl")] == [2, 1]
    assert cli_json("receipts", "check", ".")["files"] == 2


ONE_OF_EACH_FAMILY = {ENVIRONMENTS[env_id].name: env_id for env_id in IDS}.values()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "mode", "extra"),
    [
        *((env_id, mode, {}) for env_id in IDS for mode in ("sync", "async")),
        *((env_id, "async", {"shared_memory": False}) for env_id in IDS),
        *((env_id, "async", {"context": "spawn"}) for env_id in ONE_OF_EACH_FAMILY),  # slow to start
    ],
)
def test_vector_environments_carry_any_text(env_id, mode, extra):
    options = {**own_tasks(env_id), "interface": "text", "max_attempts": 2, "receipts": "runs/"}
    envs = gym.make_vec(
        f"verifenv:{env_id}", len(ODD_TEXTS), mode, vector_kwargs=SAME_STEP | extra, **options
    )
    prompts, _ = envs.reset(seed=5)
    assert prompts == tuple(make(env_id).reset(seed=5 + index)[0] for index in range(len(ODD_TEXTS)))
    observations, *_ = envs.step(tuple(ODD_TEXTS))
    assert all(f"was:\n{text}\n\n" in seen for text, seen in zip(ODD_TEXTS, observations, strict=True))
    *_, info = envs.step(tuple(ODD_TEXTS))
    assert list(info["final_info"]["answer"]) == ODD_TEXTS
    envs.close()
    recorded = sorted([step["answer"] for step in read(path)] for path in Path("runs").iterdir())
    assert recorded == sorted([text, text] for text in ODD_TEXTS)
    assert cli_json("receipts", "check", "runs")["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("env_id", NUMERIC_IDS)
def test_numeric_vector_environments_agree(env_id):
    outcomes = []
    for mode in ("sync", "async"):
        envs = gym.make_vec(env_id, 3, mode, vector_kwargs=SAME_STEP)
        envs.reset(seed=0)
        envs.action_space.seed(0)
        outcomes.append([envs.step(sample(envs))[:2] for _ in range(5)])
        envs.close()
    assert data_equivalence(*outcomes, exact=True)


@every_variant
def test_renders_the_episode_and_blind_hides_the_audit(env_id, interface):
    env = verifenv.Blind(make(env_id, interface, render_mode="ansi"))
    _, start = env.reset(seed=0)
    *_, info = env.step(sample(env))
    assert set(info) == {"verdict", "reason", "task_id", "answer"}
    assert all(part in env.render() for part in (start["task_id"], info["answer"], info["reason"]))
    assert isinstance(env.spec.make(), verifenv.Blind)


@pytest.mark.parametrize("env_id", IDS)
def test_splits_share_no_task(env_id):
    def prompts(split):
        env = make(env_id, split=split)
        env.reset(seed=0)
        return {env.reset()[0] for _ in range(300)}

    train, test = prompts("train"), prompts("test")
    assert train
    assert test
    assert not train & test


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interface": "audio"}, "Unknown interface"),
        ({"split": "dev"}, "Unknown split"),
        ({"max_attempts": 0}, "max_attempts must"),
        ({"max_attempt": 2}, "Did you mean 'max_attempts'"),
        ({"visible": "numbr"}, "Did you mean 'number'"),
        ({"hidden": None, "hidden_scale": (0, 5)}, "need a hidden verifier"),
        ({"receipts": "taken/run.jsonl"}, "not a writable folder"),
    ],
)
def test_bad_settings_fail_at_once(env_id, options, message):
    Path("taken").touch()
    with pytest.raises(verifenv.InputError, match=message):
        make(env_id, **options)
