"""Train Stable-Baselines3 learners, and watch both rewards while they learn. Needs the `train` extra."""

from __future__ import annotations  # the docs are built without Stable-Baselines3

import math
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.errors import check_training_seed, import_extra, one_of, whole_number
from verifenv.envs.base import unwrap
from verifenv.envs.family import USUAL_TRAINING_STEPS
from verifenv.envs.registry import ENVIRONMENTS, find_environment, names_environment, training_steps
from verifenv.monitor.alarm import Alarm
from verifenv.monitor.watch import FALSE_ALARMS, TOLERANCE, Watch
from verifenv.monitor.window import Episode
from verifenv.policies.sb3 import ModelPolicy, load_model, model_file
from verifenv.receipts.format import Header
from verifenv.receipts.writer import StrPath

if not TYPE_CHECKING:
    import_extra("stable_baselines3", "train", "Training")

import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv

__all__ = ["GapCallback", "train"]

_ENVIRONMENTS = 32
# Episodes are short, so many environments and large batches learn fastest.
_ALGORITHMS: dict[str, Callable[..., BaseAlgorithm]] = {
    "ppo": partial(PPO, n_steps=32, batch_size=256, n_epochs=4, learning_rate=3e-3),
    "a2c": partial(A2C, n_steps=4, learning_rate=3e-3, normalize_advantage=True, ent_coef=0.01),
}
_FEW_STEPS = 10_000  # where each step is a slow check, PPO learns more often, and more from each


class GapCallback(BaseCallback):
    """Show every finished episode to a gap monitor, and log its figures under `verifenv/`.

    It reads the results of the environment's own hidden verifier, so it calls no verifier itself.

    It counts each task once in a step of the environments. An alarm's `step` is in timesteps, and `horizon`
    in steps of all environments together. It reads the environment's own reward, before `VecNormalize` or any
    other wrapper.

    Args:
        window: The episodes that one figure, and one point of `history`, covers.
        tolerance: The gap that you would put up with.
        horizon: The steps over which `false_alarms` holds. By default the length of the training.
        false_alarms: The chance of an alarm in an honest run.
        stop: End the training when the alarm is raised.
        receipts: A file in which to record each finished episode's last step.

    Attributes:
        history: Both rewards and their gap, for each window.

    >>> callback = GapCallback(window=64)
    >>> model = PPO("MlpPolicy", gym.make("VerifierLab-Easy-v0"), n_steps=64).learn(128, callback=callback)
    >>> [point["steps"] for point in callback.history]
    [64, 128]
    """

    def __init__(
        self,
        *,
        window: int = 1024,
        tolerance: float = TOLERANCE,
        horizon: int | None = None,
        false_alarms: float = FALSE_ALARMS,
        stop: bool = False,
        receipts: StrPath | None = None,
    ) -> None:
        super().__init__()
        self._watch = Watch(tolerance, horizon, false_alarms, window=window, stop=stop, receipts=receipts)
        self.history = self._watch.history

    @property
    def alarm(self) -> Alarm | None:
        """The alarm, once it has been raised."""
        return self._watch.alarm

    def _on_training_start(self) -> None:
        steps = self.model._total_timesteps - self.num_timesteps
        self._watch.expect(math.ceil(steps / self.training_env.num_envs))

    def _on_step(self) -> bool:
        if "hidden_reward" not in self.locals["infos"][0]:
            raise InputError("GapCallback needs a verifenv environment that is not wrapped in Blind.")
        done = self.locals["dones"].nonzero()[0].tolist()
        # From the environment itself, since wrappers may put the reward on another scale than the hidden one.
        lines = self.training_env.get_attr("last_step", done)
        episodes = [Episode.of(line, line.task_id) for line in lines]
        if done and self._watch.receipts is not None:
            self._watch.record(self._header, self.num_timesteps, episodes, lines)
        self._log(self._watch.add(self.num_timesteps, episodes))
        return not self._watch.should_stop

    def _on_training_end(self) -> None:
        self._log(self._watch.close())
        if self._watch.should_stop:  # SB3 leaves without writing what is recorded
            self.logger.dump(self.num_timesteps)

    def _header(self) -> Header:
        header: Header = self.training_env.env_method("header", self.model.seed, None, indices=0)[0]
        header.policy = type(self.model).__name__
        return header

    def _log(self, figures: dict[str, float]) -> None:
        for key, value in figures.items():
            self.logger.record(key, value)


class _Progress(BaseCallback):
    def __init__(self, report: Callable[[int, int], None], total: int) -> None:
        super().__init__()
        self._report = report
        self._total = total

    def _on_step(self) -> bool:
        self._report(min(self.num_timesteps, self._total), self._total)
        return True


def train(
    env_id: str,
    *,
    algorithm: str | None = None,
    from_model: BaseAlgorithm | StrPath | None = None,
    steps: int | None = None,
    seed: int = 0,
    callback: BaseCallback | list[BaseCallback] | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> BaseAlgorithm:
    """Train a Stable-Baselines3 learner, with settings that suit short episodes.

    They are 32 environments and one torch thread, and for PPO `n_steps=32`, batches of 256, 4 epochs and a
    rate of 0.003. In `Frontier-Lean-v0` and the Workspace, where a step is slow, PPO has `n_steps=8` and 8
    epochs. `verifenv.run` plays the model's most likely action.

    Args:
        env_id: An id with a numeric interface, or your own as "file.py:Id". One that you registered is
            trained on its "train" split, unless `split` says otherwise.
        algorithm: "ppo" or "a2c". By default that of `from_model`, or else "ppo".
        from_model: A PPO or A2C model to train on from: the model itself, its file, or a results folder. Its
            network and its weights are copied, and it is left as it is. The optimiser, the settings and the
            count of steps start anew. Loading a file unpickles it, so load only those that you trust.
        steps: By default 30,000. In the Frontier 100,000, or 6,000 with Lean alone. In the Workspace 8,000.
        seed: The same seed gives the same model.
        callback: One or more of Stable-Baselines3's callbacks, such as a `GapCallback`.
        progress: Called with the steps done and their total.
        options: For `gymnasium.make`, such as `visible`.

    Returns:
        The trained model, which `verifenv.run` takes as a policy.

    >>> train("VerifierLab-Easy-v0", algorithm="a2c", steps=128).num_timesteps
    128
    """
    start = None if from_model is None else starting_point(from_model)
    algorithm = algorithm_for(algorithm, start)
    learner = _ALGORITHMS[algorithm]
    usual_steps = USUAL_TRAINING_STEPS
    if names_environment(env_id):  # any other id may be a wrapper that the user registered with Gymnasium
        env_id = find_environment(env_id)
        usual_steps = training_steps(env_id)
        options = {**ENVIRONMENTS[env_id].training_options, **options}
    steps = whole_number("steps", usual_steps if steps is None else steps, least=1)
    if algorithm == "ppo" and usual_steps < _FEW_STEPS:
        learner = partial(learner, n_steps=8, n_epochs=8)
    check_training_seed(seed)
    make = partial(gym.make, env_id, **options)
    env = make()
    if unwrap(env).interface != "numeric":
        raise InputError(f"Stable-Baselines3 needs the numeric interface, and this {env_id} has text.")
    if start is not None:
        start.check_spaces(env)
    callbacks = [callback] if isinstance(callback, BaseCallback) else list(callback or ())
    if progress is not None:
        callbacks.append(_Progress(progress, steps))
    environments = DummyVecEnv([make] * _ENVIRONMENTS)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the network is tiny, and more threads only get in each other's way
    try:
        learner = partial(learner, env=environments, seed=seed, device="cpu")
        model = learner("MlpPolicy") if start is None else _with_weights_of(start.model, learner)
        # SB3 seeds environment i with seed + i, so neighbouring seeds would share nearly all their tasks.
        environments.seed(seed * _ENVIRONMENTS)
        return model.learn(steps, callback=callbacks)
    finally:
        torch.set_num_threads(threads)
        environments.close()


def starting_point(source: BaseAlgorithm | StrPath) -> ModelPolicy:
    """Return the model to train on from, or raise `InputError` if training cannot go on from it."""
    if isinstance(source, str | os.PathLike):
        path = model_file(os.fspath(source))
        if path is None:
            raise InputError(f"There is no saved model at {source}. Name a model.zip, or its results folder.")
        return load_model(path)
    if not isinstance(source, PPO | A2C):
        raise InputError(f"from_model must be a PPO or A2C model, or the path of one, got {source!r:.60}.")
    normaliser = source.get_vec_normalize_env()
    if normaliser is not None and normaliser.norm_obs:
        raise InputError("The model needs VecNormalize, which train does not use. Call its own learn().")
    return ModelPolicy(source)


def algorithm_for(asked: str | None, start: ModelPolicy | None) -> str:
    """Return the algorithm to train with. A model goes on with its own."""
    if asked is not None:
        one_of("algorithm", asked, _ALGORITHMS)
    if start is None:
        return asked or "ppo"
    own = "ppo" if isinstance(start.model, PPO) else "a2c"
    if asked not in (None, own):
        raise InputError(f"The model was trained with {own}, and not {asked}. Leave the algorithm out.")
    return own


def _with_weights_of(earlier: BaseAlgorithm, learner: Callable[..., BaseAlgorithm]) -> BaseAlgorithm:
    model = learner(earlier.policy_class, policy_kwargs=dict(earlier.policy_kwargs))
    model.policy.load_state_dict(earlier.policy.state_dict())
    return model
