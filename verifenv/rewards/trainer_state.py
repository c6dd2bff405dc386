"""The `trainer_state` that a TRL function gets outside a trainer."""

import copy
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from verifenv.rewards.code_reading import strings_in, variables_of

_AT_THE_START = {"global_step": 0, "max_steps": 1_000, "epoch": 0.0, "num_train_epochs": 1}
_FOR_A_STAND_IN = {"num_input_tokens_seen": 0, "is_local_process_zero": True, "is_world_process_zero": True}


def reads_state(function: Callable[..., Any]) -> bool:
    """Return whether a function, or a helper of its, names the state."""
    texts = strings_in(function, depth=4, across_modules=True)
    return "trainer_state" in variables_of(function) or "trainer_state" in texts


def first_state(function: Callable[..., Any]) -> Any:
    """Return the state before the first step. transformers takes seconds to import, so few get its class."""
    if reads_state(function):
        try:
            from transformers import TrainerState
        except ImportError:
            pass
        else:
            return with_fields(TrainerState(), _AT_THE_START)
    return SimpleNamespace(**_AT_THE_START, **_FOR_A_STAND_IN, log_history=[])


def with_fields(state: Any, fields: Mapping[str, Any]) -> Any:
    """Return a copy of a state, with some fields changed."""
    changed = copy.copy(state)
    vars(changed).update(fields)
    return changed
