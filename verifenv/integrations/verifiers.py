"""The `verifiers` library: any verifier as a task's reward. See docs/verifiers-library.md."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from verifenv.core import Verifier
from verifenv.core.errors import import_extra
from verifenv.integrations._shared import Abstentions, check_async, columns_for, short_name
from verifenv.verifiers._checker import make_checker

if not TYPE_CHECKING:
    import_extra("verifiers.v1", "verifiers", "The reward for the verifiers library")

import verifiers.v1 as vf

__all__ = ["reward"]

_NO_COLUMNS = frozenset(vf.TaskData.model_fields) - {"id"}


def reward(
    verifier: str | Verifier = "math",
    *,
    reference_column: str | None = None,
    weight: float = 1.0,
    name: str | None = None,
    **options: Any,
) -> Callable[[Any, Any], Awaitable[float]]:
    """A reward to assign in the body of a `vf.Task`. It judges the last reply.

    Args:
        reference_column: The field of the task's data that holds the reference. By default it is found by
            its usual names. Your other fields are `task.metadata`.
        name: Under which it is recorded. By default the verifier's. A task's rewards need different names.
        options: Those of `verifenv.verify`.
    """
    checker = make_checker(verifier, **options)
    name = name or short_name(checker)
    abstentions, is_needed = Abstentions(f"{name}/abstain"), checker.needs_reference

    async def judge(self: Any, trace: Any) -> float:
        data = self.data
        cells = {key: value for key, value in vars(data).items() if key not in _NO_COLUMNS}
        cells |= data.model_extra or {}
        task = columns_for(tuple(cells), reference_column, is_needed).task(data.prompt_text, cells, data.idx)
        result = await check_async(checker, trace.last_reply, task)
        trace.record_metrics(abstentions.rates([result]))
        return result.score

    judge.__name__ = name
    marked: Callable[[Any, Any], Awaitable[float]] = vf.reward(judge, weight=weight)
    return marked
