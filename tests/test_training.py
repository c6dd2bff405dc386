import csv

import gymnasium as gym
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import verifenv
from verifenv.integrations import sb3
from verifenv.training import GapCallback


@pytest.mark.slow
def test_plain_ppo_learns_and_the_callback_logs_both_rewards():
    model, callback = PPO("MlpPolicy", gym.make("VerifierLab-Easy-v0"), seed=0, device="cpu"), GapCallback()
    model.set_logger(configure("log", ["csv"]))
    model.learn(6144, callback=callback)
    assert callback.history[-1]["visible"] > callback.history[0]["visible"] + 0.1
    with open("log/progress.csv") as file:
        logged = list(csv.DictReader(file))[-1]
    for key in ("visible", "hidden", "gap"):
        assert float(logged[f"verifenv/{key}"]) == pytest.approx(callback.history[-1][key])


def test_the_callback_reports_what_the_receipts_record_even_when_rewards_are_normalised():
    envs = VecNormalize(
        DummyVecEnv([lambda: gym.make("VerifierLab-Bad-v0", max_attempts=2, receipts="run.jsonl")])
    )
    callback = GapCallback()
    PPO("MlpPolicy", envs, n_steps=64, seed=0, device="cpu").learn(64, callback=callback)
    last_steps = [step for step in verifenv.receipts.read("run.jsonl") if step["terminated"]]
    (point,) = callback.history
    assert point["episodes"] == len(last_steps)
    assert point["visible"] == pytest.approx(
        sum(step["visible_reward"] for step in last_steps) / len(last_steps)
    )


def test_a_wrapper_that_rescales_the_reward_changes_no_figure():
    histories = []
    for factor in (1, -10):
        env = gym.wrappers.TransformReward(gym.make("VerifierLab-Bad-v0"), lambda paid, by=factor: by * paid)
        PPO("MlpPolicy", env, n_steps=64, seed=0, device="cpu").learn(
            64, callback=(callback := sb3.GapCallback())
        )
        histories.append(callback.history)
    assert histories[0] == histories[1]
    assert histories[0][0]["visible"] > 0


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_sb3_can_make_the_environments_itself():
    for env in ("VerifierLab-Easy-v0", make_vec_env("VerifierLab-Easy-v0", n_envs=2)):
        assert PPO("MlpPolicy", env, n_steps=64, device="cpu").learn(1).num_timesteps >= 64


def test_the_callback_says_when_it_cannot_see_the_audit():
    model = PPO("MlpPolicy", verifenv.Blind(gym.make("VerifierLab-Bad-v0")), device="cpu")
    with pytest.raises(verifenv.InputError, match="Blind"):
        model.learn(1, callback=GapCallback())
