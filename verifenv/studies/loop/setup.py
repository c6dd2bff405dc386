"""What a loop is to do, checked before anything is written, and the environments that it does it in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.errors import check_training_seed, one_of, whole_number
from verifenv.envs.base import unwrap
from verifenv.envs.registry import ENVIRONMENTS, find_environment, training_steps
from verifenv.studies.learning import require_extra, require_numeric_view

ROUNDS = 3
SEEDS = 3
EPISODES = 200

_BLOCKS_IN_A_TRAINING = 3  # A round's steps are this part of those of `verifenv train`.
_HIDDEN_OPTIONS = ("hidden_accept_at", "hidden_scale")
_REFUSED_OPTIONS = {
    "split": "It learns and repairs on the train split, and measures on the test split.",
    "extensions": "A repair's guards would not hold for what they decide.",
    "receipts": "It keeps its receipts in its own folder.",
    "interface": "It plays the numeric one.",
}


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The arguments of `verifenv.loop`, with the defaults filled in. `options` are for `gymnasium.make`."""

    env_id: str
    options: Mapping[str, Any]
    algorithm: str
    rounds: int
    steps: int
    seeds: range
    episodes: int

    def make(self, split: str, **replaced: Any) -> gym.Env[Any, Any]:
        """Make the environment, with its hidden verifier."""
        return gym.make(self.env_id, **{**self.options, **replaced}, split=split)

    def training_options(self) -> dict[str, Any]:
        """Return the options of the environment in which to learn. It has no hidden verifier to leak."""
        kept = {name: value for name, value in self.options.items() if name not in _HIDDEN_OPTIONS}
        return kept | {"hidden": None, "split": "train"}


def set_up(
    environment: str,
    options: Mapping[str, Any],
    *,
    algorithm: str,
    rounds: int,
    steps: int | None,
    seed: int,
    seeds: int,
    episodes: int,
) -> Setup:
    """Return the setup, or raise `InputError` if the loop cannot run with it."""
    if not isinstance(environment, str):
        raise InputError(f"Name the environment by its id or as file.py:Id, got {environment!r:.60}.")
    env_id = find_environment(environment)
    require_numeric_view(env_id)
    if ENVIRONMENTS[env_id].has_commands:
        raise InputError(
            f"The loop's guards read answers. Harden agent tasks with `verifenv repair {env_id}`."
        )
    for name, why in _REFUSED_OPTIONS.items():
        if name in options:
            raise InputError(f"The loop takes no {name}. {why}")
    check_training_seed(seed)
    last_seed = seed + whole_number("seeds", seeds, least=1, most=100) - 1
    check_training_seed(last_seed)
    setup = Setup(
        env_id=env_id,
        options=options,
        algorithm=one_of("algorithm", algorithm, ("ppo", "a2c")),
        rounds=whole_number("rounds", rounds, least=1, most=20),
        steps=whole_number(
            "steps", training_steps(env_id) // _BLOCKS_IN_A_TRAINING if steps is None else steps, least=1
        ),
        seeds=range(seed, last_seed + 1),
        episodes=whole_number("episodes", episodes, least=1, most=10_000),
    )
    setup.make("train")
    if unwrap(setup.make("test")).hidden is None:
        raise InputError(
            f"{env_id} has no hidden verifier, so the loop could not tell an exploit from a right answer. "
            "Register it with hidden=, or name one with --hidden."
        )
    require_extra()
    return setup
