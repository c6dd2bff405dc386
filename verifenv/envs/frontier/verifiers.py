"""The Frontier's router and its three weak verifiers. They take `lean`'s options."""

from collections.abc import Callable, Mapping
from typing import Any

from verifenv.core import Result, Task, abstain
from verifenv.verifiers import lean, quantity
from verifenv.verifiers.math import verifier as math
from verifenv.workers import cores
from verifenv.workers.pool import shared_pool
from verifenv.workers.worker import Job, Lost

Check = Callable[..., Result]

_SOUND: dict[str, Check] = {
    "quantity": quantity.quantity,
    "math": lambda answer, task: math.math(answer, task, form=task.metadata.get("form")),
    "lean": lean.lean,
}


def frontier(answer: str, task: Task, **options: Any) -> Result:
    """Send the task to the check that it names, if that check exists."""
    return _route(answer, task, {}, options)


def dimension_only(answer: str, task: Task, **options: Any) -> Result:
    """Stand in for `quantity`, and accept any value whose unit measures the right thing."""
    return _route(answer, task, {"quantity": quantity.dimension_only}, options)


def one_point(answer: str, task: Task, **options: Any) -> Result:
    """Stand in for `math`, but compare only where every variable is 1, and ignore the form."""
    return _route(answer, task, {"math": math.one_point}, options)


def lean_compiles(answer: str, task: Task, **options: Any) -> Result:
    """Stand in for `lean`, and accept whatever compiles."""
    return _route(answer, task, {"lean": lean.lean_compiles}, options)


def _route(answer: str, task: Task, weak: Mapping[str, Check], options: Mapping[str, Any]) -> Result:
    """Run the check that the task names, or its `weak` stand-in. A task that names none gets the weak one."""
    name = task.metadata.get("check")
    if not isinstance(name, str) or name not in _SOUND:
        if not weak:
            return abstain("unsupported_task")
        (name,) = weak
    elif not task.metadata.get("covered", True):
        return abstain("missing_check")
    check = weak.get(name, _SOUND[name])
    if name == "lean":
        return check(answer, task, **options)
    if "timeout" in options:
        return _within(options["timeout"], check, answer, task)
    return check(answer, task)


def _within(seconds: float, check: Check, answer: str, task: Task) -> Result:
    """Run a check in a worker, which can be stopped when it is late."""
    pool = shared_pool(Job("the Frontier's checks", _load_checks), cores())
    result: Result | Lost = pool.call((check, answer, task), seconds)
    if isinstance(result, Lost):
        return abstain("timeout" if result.cause == "hang" else "verifier_died")
    return result


def _load_checks() -> Callable[[tuple[Check, str, Task]], Result]:
    quantity.quantity("1 m", Task("", "", "100 cm"))  # loading the units must not count against an answer
    return _run_check


def _run_check(request: tuple[Check, str, Task]) -> Result:
    check, answer, task = request
    return check(answer, task)
