"""Work out what is to be audited: one or more functions, a data set of reasoning-gym, or an environment."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from verifenv.audit.calling.conventions import CONVENTIONS
from verifenv.audit.calling.records import REASONING_GYM
from verifenv.audit.calling.worker import Worker
from verifenv.audit.environment import ENVIRONMENT_IDS
from verifenv.core import InputError
from verifenv.core.errors import one_of, unknown
from verifenv.verifiers.registry import BUILT_IN, built_in


def as_list(reward: Any) -> list[Any]:
    rewards = list(reward) if isinstance(reward, list | tuple) else [reward]
    if not rewards:
        raise InputError("The list of rewards is empty.")
    for one in rewards:
        if isinstance(one, str) and ":" not in one and not built_in(one):
            if one.endswith(".py"):
                raise InputError(f"Name the function too, as in {one}:reward.")
            also = ", file.py:function or reasoning-gym:NAME"
            raise unknown("reward", one, [*BUILT_IN, *ENVIRONMENT_IDS], also=also)
        if not (isinstance(one, str) or callable(getattr(one, "score_answer", one))):
            raise InputError(f"A reward is a function or the name of one, got {one!r:.60}.")
    return rewards


def checked_weights(weights: Sequence[float] | None, count: int) -> list[float]:
    if weights is None:
        return [1.0] * count
    given = list(weights) if hasattr(weights, "__len__") else [weights]
    if len(given) != count or not all(isinstance(w, Real) and math.isfinite(w) for w in given):
        raise InputError(f"weights must be a number for each of the {count} rewards, got {weights!r}.")
    return [float(weight) for weight in given]  # type: ignore[arg-type]


def fix_conventions(worker: Worker, convention: str | Sequence[str] | None) -> None:
    """Whether TRL's completions are chats is still found out, unless "trl-chat" says so."""
    if convention is not None:
        count = len(worker.description.conventions)
        names = [convention] * count if isinstance(convention, str) else list(convention)
        if len(names) != count:
            raise InputError(f"convention must be one name, or one for each of the {count} rewards.")
        options = [
            (one_of("convention", name, CONVENTIONS), *["trl-chat"] * (name == "trl")) for name in names
        ]
        worker.description = worker.description._replace(conventions=options)


def brings_tasks(rewards: Sequence[Any]) -> bool:
    return isinstance(rewards[0], str) and rewards[0].startswith(REASONING_GYM)
