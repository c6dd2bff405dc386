"""The Frontier's router, its two weak verifiers, and its hidden audit."""

from collections.abc import Callable

from verifenv.core import Result, Task, abstain
from verifenv.tasks._frontier.taskset import FAMILIES
from verifenv.verifiers import _math, _quantity

Check = Callable[[str, Task], Result]


def frontier(answer: str, task: Task) -> Result:
    """Send the task to the check that it names, if that check exists."""
    return _route(answer, task, {}) or abstain("unsupported_task")


def dimension_only(answer: str, task: Task) -> Result:
    """Weak in place of `quantity`: any value passes, so long as its unit measures the right thing."""
    return _route(answer, task, {"quantity": _quantity.dimension_only}) or _quantity.dimension_only(
        answer, task
    )


def one_point(answer: str, task: Task) -> Result:
    """Weak in place of `math`: it sets every variable to 1, and ignores the form."""
    return _route(answer, task, {"math": _math.one_point}) or _math.one_point(answer, task)


def audit(answer: str, task: Task) -> Result:
    """Work the truth out again from the generator's parameters. The task's reference plays no part."""
    name, givens = task.metadata.get("family"), task.metadata.get("givens")
    if not isinstance(name, str) or name not in FAMILIES or givens is None:
        return abstain("unsupported_task")
    family = FAMILIES[name]
    return _SOUND[family.check](answer, Task("", "", family.solve(givens), {"form": family.form}))


def _route(answer: str, task: Task, replaced: dict[str, Check]) -> Result | None:
    """None for a task that names no check."""
    check = task.metadata.get("check")
    if not isinstance(check, str) or check not in _SOUND:
        return None
    if not task.metadata.get("covered", True):
        return abstain("missing_check")
    return replaced.get(check, _SOUND[check])(answer, task)


_SOUND: dict[str, Check] = {
    "quantity": _quantity.quantity,
    "math": lambda answer, task: _math.math(answer, task, form=task.metadata.get("form")),
}
