"""Stable-Baselines3 models as policies."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from verifenv.core import InputError
from verifenv.core.errors import import_extra


class ModelPolicy:
    """Plays a model's most likely action, on observations as it was trained on them.

    Its name holds a hash of the weights, and of the statistics of any `VecNormalize`.
    """

    interface = "numeric"
    receipt_options: dict[str, Any] | None = None

    def __init__(self, model: Any, file_name: str = "") -> None:
        self.model = model
        self._normaliser = _normaliser_of(model)
        numbers = [parameter.detach().cpu().numpy() for parameter in model.policy.parameters()]
        if self._normaliser is not None:
            numbers += [self._normaliser.obs_rms.mean, self._normaliser.obs_rms.var]
        digest = hashlib.sha256(b"".join(array.tobytes() for array in numbers))
        self.name = f"{file_name} {type(model).__name__}:{digest.hexdigest()[:6]}".lstrip()

    def __call__(self, observation: Any) -> Any:
        if self._normaliser is not None:
            observation = self._normaliser.normalize_obs(observation)  # this leaves its statistics alone
        return self.model.predict(observation, deterministic=True)[0]

    def check_spaces(self, env: gym.Env[Any, Any]) -> None:
        """Raise `InputError` unless the model was trained on the environment's observations and actions."""
        own = self.model.observation_space, self.model.action_space
        wanted = env.observation_space, env.action_space
        if own != wanted:
            raise InputError(
                f"The model was trained on other spaces: {_described(*own)}. This environment has "
                f"{_described(*wanted)}."
            )


def _described(observations: gym.Space[Any], actions: gym.Space[Any]) -> str:
    return f"observations {observations!s:.80} and actions {actions!s:.80}"


def _normaliser_of(model: Any) -> Any:
    """Return the `VecNormalize` that a model's observations go through, or None if they go through none."""
    normaliser = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    if normaliser is not None and not normaliser.norm_obs:
        return None
    has_statistics = normaliser is not None and normaliser.obs_rms.count >= 1
    if not has_statistics and _was_normalised(model):
        raise InputError(
            "The model was trained under VecNormalize, whose statistics are not saved with it. Load it as in "
            'PPO.load("model.zip", env=VecNormalize.load("statistics.pkl", vec_env)), and pass that model.'
        )
    return normaliser


def _was_normalised(model: Any) -> bool:
    """Tell from the last observations, which Stable-Baselines3 saves with a model, how it was trained."""
    seen = getattr(model, "_last_obs", None)
    raw = getattr(model, "_last_original_obs", None)
    has_negatives = seen is not None and bool(np.any(seen < 0))  # what is normalised is centred on 0
    if seen is not None and np.all(getattr(model.observation_space, "low", -1) >= 0):
        return has_negatives
    if raw is None:
        return False
    # An on-policy learner keeps a raw observation only under VecNormalize. The others always do.
    return hasattr(model, "gae_lambda") or (has_negatives and bool(np.all(raw >= 0)))


def model_file(spec: str) -> Path | None:
    """Return the saved model that a name stands for: a file, with or without ".zip", or a results folder."""
    for candidate in (Path(spec), Path(f"{spec}.zip"), Path(spec, "model.zip")):
        path = candidate.expanduser()
        if path.is_file() and path.suffix != ".py":
            return path
    return None


def load_model(path: Path) -> ModelPolicy:
    """Load a saved PPO or A2C model. This unpickles it."""
    try:
        with zipfile.ZipFile(path) as archive:
            settings = json.loads(archive.read("data"))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
        raise InputError(f"{path} is not a saved Stable-Baselines3 model.") from None
    if not isinstance(settings, dict) or "gae_lambda" not in settings:
        raise InputError(f"{path} is neither PPO nor A2C. Load it yourself and pass it to verifenv.run.")
    sb3 = import_extra("stable_baselines3", "train", "Playing a saved model")
    algorithm = sb3.PPO if "clip_range" in settings else sb3.A2C
    try:
        model = algorithm.load(path, device="cpu")
    except Exception as error:
        raise InputError(f"Cannot load the model {path}: {type(error).__name__}: {error}") from error
    if not all(parameter.isfinite().all() for parameter in model.policy.parameters()):
        raise InputError(f"The model {path} is damaged: some of its weights are not finite.")
    return ModelPolicy(model, path.name)
