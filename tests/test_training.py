import csv
from pathlib import Path

import gymnasium as gym
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import verifenv
from tests.support import cli, cli_json
from verifenv.integrations import sb3
from verifenv.training import GapCallback, train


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


def weights_of(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach().clone()


def test_training_goes_on_from_a_models_own_network_and_leaves_the_model_alone():
    earlier = PPO("MlpPolicy", gym.make("VerifierLab-Easy-v0"), policy_kwargs={"net_arch": [8]}, seed=5)
    earlier.policy.action_net.bias.data.fill_(3.0)  # far from where any new model starts
    before = weights_of(earlier)
    later = train("VerifierLab-Bad-v0", from_model=earlier, steps=1)
    assert torch.equal(weights_of(earlier), before)
    assert 0 < (weights_of(later) - before).abs().max() < 0.5


def test_train_from_takes_a_folder_with_its_algorithm_and_the_receipts_name_the_start():
    short = ("train", "VerifierLab-Easy-v0", "--steps", 1, "--episodes", 2)
    first = cli_json(*short, "--algo", "a2c", "--out", "first")
    second = cli_json(*short, "--from", "first", "--out", "second")
    assert second["policy"].startswith("A2C:")
    assert second["policy"] != first["policy"]  # with no start, the same seed gives the same weights
    assert second["policy_options"] == {"trained_from": f"model.zip {first['policy']}"}
    assert cli("receipts", "check", "second").exit_code == 0


def test_train_from_refuses_a_model_that_is_missing_damaged_or_mismatched_and_leaves_no_folder():
    model = PPO("MlpPolicy", gym.make("VerifierLab-Easy-v0"), device="cpu")
    model.save("whole.zip")
    saved = Path("whole.zip").read_bytes()
    middle = len(saved) // 2
    Path("cut.zip").write_bytes(saved[:middle])
    Path("scrambled.zip").write_bytes(saved[:middle] + bytes(100) + saved[middle + 100 :])
    model.policy.action_net.bias.data.fill_(torch.nan)
    model.save("nan.zip")
    PPO("MlpPolicy", "CartPole-v1", device="cpu").save("other.zip")
    for arguments, message in [
        (["nowhere"], "no saved model at nowhere"),
        (["."], "no saved model at ."),
        (["cut.zip"], "not a saved"),
        (["scrambled.zip"], "Cannot load"),
        (["nan.zip"], "not finite"),
        (["other.zip"], "other spaces"),
        (["whole.zip", "--algo", "a2c"], "trained with ppo"),
    ]:
        result = cli("train", "VerifierLab-Easy-v0", "--out", "results", "--from", *arguments)
        assert result.exit_code == 2
        assert message in result.stderr
    assert not Path("results").exists()


def test_training_does_not_go_on_from_what_is_no_model_or_needs_a_normaliser():
    normalised = PPO("MlpPolicy", VecNormalize(DummyVecEnv([lambda: gym.make("VerifierLab-Easy-v0")])))
    for source, message in [(3, "must be a PPO or A2C"), (normalised, "VecNormalize")]:
        with pytest.raises(verifenv.InputError, match=message):
            train("VerifierLab-Easy-v0", from_model=source)
