"""Stable-Baselines3 models as policies."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.core.errors import import_extra


class ModelPolicy:
    """A model's most likely action."""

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
    """SB3 adds ".zip" when it saves, so its users leave that off."""
    paths = (Path(spec).expanduser(), Path(f"{spec}.zip").expanduser(), Path(spec, "model.zip").expanduser())
    return next((path for path in paths if path.is_file() and path.suffix != ".py"), None)


def load_model(path: Path) -> ModelPolicy:
    try:
        with zipfile.ZipFile(path) as archive:
            settings = json.loads(archive.read("data"))
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise InputError(f"{path} is not a saved Stable-Baselines3 model.") from None
    if "gae_lambda" not in settings:
        raise InputError(f"{path} is neither PPO nor A2C. Load it yourself and pass it to verifenv.run.")
    sb3 = import_extra("stable_baselines3", "train", "Playing a saved model")
    try:
        return ModelPolicy(
            (sb3.PPO if "clip_range" in settings else sb3.A2C).load(path, device="cpu"), path.name
        )
    except Exception as error:
        raise InputError(f"Cannot load the model {path}: {type(error).__name__}: {error}") from error
