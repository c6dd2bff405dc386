"""Stable-Baselines3 models as policies."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.core.errors import import_extra


class ModelPolicy:
    """Plays a model's most likely action. Its name holds a hash of the weights."""

    interface = "numeric"

    def __init__(self, model: Any, file_name: str = "") -> None:
        weights = hashlib.sha256()
        for parameter in model.policy.parameters():
            weights.update(parameter.detach().cpu().numpy().tobytes())
        self.model = model
        self.name = f"{file_name} {type(model).__name__}:{weights.hexdigest()[:6]}".lstrip()

    def __call__(self, observation: Any) -> Any:
        return self.model.predict(observation, deterministic=True)[0]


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
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise InputError(f"{path} is not a saved Stable-Baselines3 model.") from None
    if "gae_lambda" not in settings:
        raise InputError(f"{path} is neither PPO nor A2C. Load it yourself and pass it to verifenv.run.")
    sb3 = import_extra("stable_baselines3", "train", "Playing a saved model")
    algorithm = sb3.PPO if "clip_range" in settings else sb3.A2C
    try:
        return ModelPolicy(algorithm.load(path, device="cpu"), path.name)
    except Exception as error:
        raise InputError(f"Cannot load the model {path}: {type(error).__name__}: {error}") from error
