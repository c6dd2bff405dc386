"""The families of environments, ours and the user's, by id."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.builtin import FAMILY_VERIFIERS, resolve
from verifenv.core.errors import unknown
from verifenv.envs.family import Family, Registration

# The folders of the built-in families, in the order of `verifenv list`.
_FOLDERS = (
    "lab",
    "frontier",
    "code",
    "workspace",
    "clinic",
    "user",
)
_ID = re.compile(r"([\w-]+/)?[\w-]+-v(0|[1-9][0-9]*)")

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


def is_valid_id(env_id: str) -> bool:
    """Return whether this is a name with a version. No function's name is, so the two cannot be confused."""
    return _ID.fullmatch(env_id) is not None


def names_environment(name: object) -> bool:
    """Return whether this is meant as the name of an environment, and not of a reward."""
    if not isinstance(name, str):
        return False
    source, _, env_id = name.removeprefix("verifenv:").rpartition(":")
    return is_valid_id(env_id) if source else env_id in ENVIRONMENTS


def find_environment(name: str) -> str:
    """Return the registered id for an id, "file.py:Id" or "package.module:Id". The last two run that code."""
    name = name.removeprefix("verifenv:")
    if ":" in name or name.endswith(".py"):
        add_family(load_registration(name).family)
        return name.rpartition(":")[2]
    if name not in ENVIRONMENTS:
        raise unknown("environment", name, ENVIRONMENTS, also=", or name your own as file.py:Id")
    return name


def load_registration(name: str) -> Registration:
    """Run the code that "file.py:Id" or "package.module:Id" names, and return what it registered."""
    from verifenv.core.loading import load_module  # here, so that `import verifenv` stays light

    source, _, env_id = (f"{name}:" if name.endswith(".py") else name).rpartition(":")
    if not source:
        raise InputError(f"Name the environment as file.py:Id or package.module:Id, got {name!r}.")
    module = load_module(source, f"the environment {name!r}")
    own = {key: value for key, value in vars(module).items() if isinstance(value, Registration)}
    registration = own.get(env_id) or _registered_by_import(env_id)
    if registration is not None:
        return registration
    if not own:
        raise InputError(
            f"{source} registers no environment. Call verifenv.register at its top level, and not under "
            '`if __name__ == "__main__"`.'
        )
    names = " or ".join(f"{source}:{other}" for other in own)
    problem = f"{source} does not register {env_id!r}" if env_id else "The name has no id"
    raise InputError(f"{problem}. Write {names}.")


def _registered_by_import(env_id: str) -> Registration | None:
    """Return the id's registration if an ordinary module made it, as one that the named code imports does."""
    source = ENVIRONMENTS[env_id].source if env_id in ENVIRONMENTS else None
    if source is None or source.endswith(".py"):
        return None
    registration: Registration | None = getattr(sys.modules.get(source), env_id, None)
    return registration


def check_takes_tasks(env_id: str, options: Mapping[str, Any]) -> None:
    """Raise `InputError` if the options give tasks to an environment that brings its own."""
    if "tasks" in options and not ENVIRONMENTS[env_id].takes_tasks:
        takers = [family for family in reversed(BUILT_IN_FAMILIES) if family.takes_tasks]
        others = " or ".join(next(iter(family.ids)) for family in takers)
        raise InputError(f"{env_id} brings its own tasks. For --tasks, use {others}.")


def training_steps(env_id: str) -> int:
    """Return about how many steps PPO needs on a registered id."""
    return ENVIRONMENTS[env_id].ids[env_id].training_steps
