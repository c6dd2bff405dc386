"""The families of environments, ours and the user's, by id."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.builtin import FAMILY_VERIFIERS, resolve
from verifenv.core.errors import one_of
from verifenv.envs.family import Family

# The folders of the built-in families, in the order of `verifenv list`.
_FOLDERS = (
    "lab",
    "frontier",
    "code",
    "clinic",
    "user",
)

BUILT_IN_FAMILIES: list[Family] = [resolve(f"verifenv.envs.{folder}:FAMILY") for folder in _FOLDERS]
BUILT_IN_IDS = [env_id for family in BUILT_IN_FAMILIES for env_id in family.ids]
ENVIRONMENTS: dict[str, Family] = {}
"""The family of each registered id."""


def add_family(family: Family) -> None:
    """Register a family's ids, here and with Gymnasium, and its verifiers. An earlier id is replaced."""
    FAMILY_VERIFIERS.update(family.verifiers)
    for env_id, variant in family.ids.items():
        ENVIRONMENTS[env_id] = family
        gym.registry.pop(env_id, None)  # or Gymnasium would warn
        gym.register(env_id, family.env, kwargs=dict(variant.options))


def add_built_in_families() -> None:
    """Register the built-in families."""
    for family in BUILT_IN_FAMILIES:
        add_family(family)


def names_environment(name: object) -> bool:
    """Return whether this is meant as the name of an environment, and not of a reward."""
    return isinstance(name, str) and name.removeprefix("verifenv:") in ENVIRONMENTS


def find_environment(name: str) -> str:
    """Return the registered id that a name stands for."""
    return one_of("environment", name.removeprefix("verifenv:"), ENVIRONMENTS)


def check_takes_tasks(env_id: str, options: Mapping[str, Any]) -> None:
    """Raise `InputError` if the options give tasks to an environment that brings its own."""
    if "tasks" in options and not ENVIRONMENTS[env_id].takes_tasks:
        others = " or ".join(name for name in reversed(BUILT_IN_IDS) if ENVIRONMENTS[name].takes_tasks)
        raise InputError(f"{env_id} brings its own tasks. For --tasks, use {others}.")


def training_steps(env_id: str) -> int:
    """Return about how many steps PPO needs on a registered id."""
    return ENVIRONMENTS[env_id].ids[env_id].training_steps
