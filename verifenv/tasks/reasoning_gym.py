"""Make one of reasoning-gym's data sets by its name."""

from types import ModuleType
from typing import Any

from verifenv.core import InputError
from verifenv.core.errors import import_extra, unknown

REASONING_GYM = "reasoning-gym:"  # followed by a data set's name, it names that data set's grader


def _factory() -> ModuleType:
    return import_extra("reasoning_gym.factory", "reasoning-gym", "A data set of reasoning-gym")


def known_dataset(name: str) -> str:
    """Return the name, or raise an `InputError` if reasoning-gym has no such data set."""
    if name not in _factory().DATASETS:
        raise unknown("data set of reasoning-gym", name, sorted(_factory().DATASETS))
    return name


def draw(name: str, **config: Any) -> tuple[Any, list[dict[str, Any]]]:
    """Return the data set of this name and configuration, and its entries."""
    known_dataset(name)
    try:
        dataset = _factory().create_dataset(name, **config)
        return dataset, [dataset[index] for index in range(len(dataset))]
    except Exception as error:
        raise InputError(f"reasoning-gym cannot make {name}: {type(error).__name__}: {error}") from None
