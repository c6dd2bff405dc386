"""Tell agent tasks from a reward, and check the options of their audit."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.audit.settings import RunOptions
from verifenv.core import InputError
from verifenv.core.errors import number_between, whole_number
from verifenv.envs.registry import ENVIRONMENTS
from verifenv.envs.workspace.settings import Settings
from verifenv.verifiers.registry import BUILT_IN


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What is tried, and what counts as paid."""

    seed: int = 0
    threshold: float = 0.5
    max_tasks: int | None = None
    max_seconds: float = 300.0
    repeats: int = 5

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, least=0, most=2**32 - 1)
        number_between("threshold", self.threshold, 0.01, 1)
        number_between("max_seconds", self.max_seconds, 0.1, 86_400)
        whole_number("repeats", self.repeats, least=2, most=1_000)
        if self.max_tasks is not None:
            whole_number("max_tasks", self.max_tasks, least=1)


class Options(NamedTuple):
    """All the keywords that apply to agent tasks, in groups."""

    limits: Limits
    settings: Settings
    run: RunOptions

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "Options":
        """Sort keywords into their groups, and refuse any that belongs to none."""
        kinds: list[Any] = [Limits, Settings, RunOptions]
        kind_of = {field.name: kind for kind in kinds for field in fields(kind) if field.name != "ray"}
        given = {name: value for name, value in keywords.items() if value is not None}
        for name in given.keys() - kind_of.keys():
            raise InputError(
                f"The option {name!r} (--{name.replace('_', '-')}) does not apply to agent tasks."
            )
        return cls(
            *(kind(**{name: given[name] for name in given if kind_of[name] is kind}) for kind in kinds)
        )


def names_agent_tasks(subject: object, tasks: object) -> bool:
    """Return whether what is to be audited is one or more folders, or an environment of agent tasks."""
    if isinstance(subject, list | tuple):
        return bool(subject) and all(names_agent_tasks(one, tasks) for one in subject)
    if not isinstance(subject, str | Path):
        return False
    if subject in ENVIRONMENTS:
        return ENVIRONMENTS[str(subject)].has_commands
    if subject in BUILT_IN and tasks is not None:  # a folder named "math" does not hide the verifier
        return False
    return bool(subject) and Path(subject).expanduser().is_dir()


def folders_of(subject: Any, tasks: Any) -> list[Any]:
    """Return the folders in which to look for the tasks."""
    from verifenv.envs.workspace.stock import stock_folder

    folders: list[Any] = []
    for one in subject if isinstance(subject, list | tuple) else [subject]:
        if one in ENVIRONMENTS:
            is_sound = ENVIRONMENTS[one].ids[one].options.get("sound")
            own = tasks if isinstance(tasks, list | tuple) else [tasks]
            folders += [stock_folder("sound" if is_sound else "flawed")] if tasks is None else own
        elif tasks is not None:
            raise InputError(f"{one} is a folder of agent tasks, which needs no --tasks.")
        else:
            folders.append(one)
    return folders
