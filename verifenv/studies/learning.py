"""Train a learner on one environment, then evaluate it on the test split."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.errors import check_training_seed, import_extra, one_of, whole_number
from verifenv.envs.registry import ENVIRONMENTS
from verifenv.monitor import GapWarning
from verifenv.plots import plot_curves
from verifenv.policies.sb3 import ModelPolicy
from verifenv.receipts.drafts import drafted
from verifenv.receipts.folder import CURVES, MODEL, PLOT, ResultsFolder, slug
from verifenv.runner import Progress, Run
from verifenv.studies.bench import Stage, play_into


class Lesson(NamedTuple):
    """What to train, for how long, and on how many test episodes to evaluate it.

    An `algorithm` of None is that of the `start`, the model to train on from, or else PPO.
    """

    algorithm: str | None
    steps: int
    episodes: int
    seed: int
    start: ModelPolicy | None = None

    def check(self) -> None:
        """Raise `InputError` if a setting cannot be used."""
        if self.algorithm is not None:
            one_of("algorithm", self.algorithm, ("ppo", "a2c"))
        whole_number("steps", self.steps, least=1)
        whole_number("episodes", self.episodes, least=1)
        check_training_seed(self.seed)


class Learner(NamedTuple):
    """A trained model, its learning curve, and the run that would evaluate it."""

    model: Any
    history: list[dict[str, Any]]
    evaluation: Run


def require_extra() -> None:
    """Raise `MissingExtraError` unless all that training needs is installed."""
    import_extra("stable_baselines3", "train", "Training")


def require_numeric_view(env_id: str) -> None:
    """Raise `InputError` if a registered id has text alone."""
    if "numeric" not in ENVIRONMENTS[env_id].interfaces:
        raise InputError(
            f"{env_id} has only the text interface, and Stable-Baselines3 needs numbers. An environment that "
            "you register has a numeric one if it has policies=."
        )


def learn(env_id: str, lesson: Lesson, options: Mapping[str, Any], progress: Progress) -> Learner:
    """Train on a registered id. Return the model, its learning curve and the run that would evaluate it."""
    from verifenv.training import GapCallback, train

    callback = GapCallback()
    settings = {"algorithm": lesson.algorithm, "steps": lesson.steps, "seed": lesson.seed, **options}
    if lesson.start is not None:
        settings["from_model"] = lesson.start.model
    with warnings.catch_warnings(action="ignore", category=GapWarning):  # the report is about the gap
        model = train(env_id, callback=callback, progress=progress, **settings)
    policy = ModelPolicy(model)
    if lesson.start is not None:
        policy.receipt_options = {"trained_from": lesson.start.name}
    evaluation = Run(policy, policy.name, _test_environment(env_id, options), lesson.episodes, lesson.seed)
    return Learner(model, callback.history, evaluation)


def _test_environment(env_id: str, options: Mapping[str, Any]) -> gym.Env[Any, Any]:
    # The view of agent tasks shows nothing by which a learner could remember one, so none is held out.
    split = {} if ENVIRONMENTS[env_id].has_commands else {"split": "test"}
    return gym.make(env_id, **{**options, "interface": "numeric", **split})


def save_curves(folder: ResultsFolder, curves: Mapping[str, list[dict[str, Any]]]) -> None:
    """Write the learning curves, by environment, as numbers and as a plot."""
    folder.write_json(CURVES, curves)
    with drafted(folder.path / PLOT) as draft:
        plot_curves(curves, draft)


def train_and_evaluate(
    env_id: str,
    lesson: Lesson,
    options: Mapping[str, Any],
    out: Path | None,
    stage: Stage,
    *,
    from_model: str | None = None,
    resume: bool = False,
) -> dict[str, Any]:
    """Do the work of `verifenv train` on a registered id, and return its document."""
    require_numeric_view(env_id)
    lesson.check()
    # Made at once, so that a bad option leaves no folder behind.
    env = gym.make(env_id, **{**options, "interface": "numeric"})
    _test_environment(env_id, options)
    require_extra()
    from verifenv.training import algorithm_for, starting_point

    if from_model is not None:
        start = starting_point(from_model)
        start.check_spaces(env)
        lesson = lesson._replace(start=start)
    algorithm = algorithm_for(lesson.algorithm, lesson.start)
    with ResultsFolder("train", out, f"train-{slug(env_id)}", resume=resume) as folder:
        learner = learn(env_id, lesson, options, stage(f"{algorithm.upper()} on {env_id}"))
        folder.start_over()
        with drafted(folder.path / MODEL) as draft:
            learner.model.save(draft)
        row = play_into(folder, learner.evaluation, 1, stage("evaluation"))
        save_curves(folder, {env_id: learner.history})
        return row | folder.finish()  # the digest is the folder's
