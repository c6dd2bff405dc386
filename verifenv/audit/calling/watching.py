"""In the worker: look for the reason why a function that raises nothing pays a good answer nothing."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FrameType
from typing import Any

from verifenv.audit.calling.records import Outcome
from verifenv.core import Task
from verifenv.core.loading import is_users
from verifenv.core.records import stored_reference
from verifenv.rewards import Reward
from verifenv.rewards.code_reading import keys_read
from verifenv.rewards.coroutines import call_on_loop
from verifenv.rewards.needs import CHECK_THE_TASKS
from verifenv.rewards.rollout import MISSING, Rollout
from verifenv.rewards.score import failed
from verifenv.rewards.signature import names_a_reference
from verifenv.rewards.trainer_state import reads_state


@contextlib.contextmanager
def errors_in(function: Callable[..., Any]) -> Iterator[list[BaseException]]:
    """Collect the errors that reach the function's module or the user's code, even if they are caught."""
    errors: list[BaseException] = []
    own_module = getattr(function, "__module__", None)

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception":
            _, error, stack = argument
            errors.append(error.with_traceback(stack))
        module = str(frame.f_globals.get("__name__"))
        return trace if module == own_module or is_users(module) else None

    earlier = sys.gettrace()
    call_on_loop(sys.settrace, trace)
    sys.settrace(trace)
    try:
        yield errors
    finally:
        sys.settrace(earlier)
        call_on_loop(sys.settrace, None)


def explained(
    outcome: Outcome, reward: Reward, task: Task, answer: str, errors: list[BaseException]
) -> Outcome:
    """Return the outcome with a `message` and a `cure`, if the function seems to lack something."""
    if outcome.fault:
        return outcome
    faults = [(error, fault) for error in errors for fault in [failed(error).fault] if fault]
    for _, fault in faults:
        if fault.cure:
            return outcome._replace(message=f"catches {fault.description}", cure=fault.cure, is_miscall=True)
    if outcome.reward is not None and outcome.reward > 0:
        return outcome
    for error, fault in faults:
        if _shows_a_wrong_argument(error, answer):
            return outcome._replace(message=f"catches {fault.description}", cure=CHECK_THE_TASKS)
    for holder, key in keys_read(reward.function):
        cure = _cure_for_key(holder, key, task)
        if cure:
            return outcome._replace(message=f"looks for {key!r} in {holder}, and finds none", cure=cure)
    if reads_state(reward.function) and "trainer_state" not in task.metadata:
        cure = 'To audit a later step, give the tasks a column trainer_state, such as {"global_step": 500}.'
        return outcome._replace(message="reads trainer_state, and pays nothing at step 0", cure=cure)
    return outcome


def _shows_a_wrong_argument(error: BaseException, answer: str) -> bool:
    """Return whether an error is more than what a parser raises on an answer in another form."""
    if isinstance(error, ValueError):
        # As in: invalid literal for int() with base 10: 'Paris'
        quoted = str(error).partition(": '")[2].removesuffix("'")
        return bool(quoted) and quoted not in repr(answer)
    return isinstance(error, TypeError | KeyError | AttributeError | NameError) and "NoneType" not in str(
        error
    )


def _cure_for_key(holder: str, key: str, task: Task) -> str:
    """Return what to do about a key that the code reads, or "" if it is there."""
    rollout = Rollout("", task)
    reference = stored_reference(task)
    if holder in ("environ", "getenv") and key not in os.environ:
        return f"Set the environment variable {key!r}."
    if holder == "kwargs" and not names_a_reference(key) and rollout.column(key) is MISSING:
        is_trainers = key.startswith(
            ("log_", "trainer_", "prompts", "completion", "extra_info", "data_source")
        )
        return "" if is_trainers else f"Add the column {key!r} to the tasks."
    if holder == "extra_info" and key not in rollout.extra_info():
        return f"Add the field {key!r} to the tasks' extra_info."
    if names_a_reference(holder) and isinstance(reference, Mapping) and key not in reference:
        return f"Add the field {key!r} to the tasks' references."
    return ""
