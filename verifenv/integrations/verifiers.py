"""The `verifiers` library: any verifier as a task's reward. See docs/verifiers-library.md."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from verifenv.core import Verifier
from verifenv.core.errors import import_extra
from verifenv.integrations._shared import Abstentions, columns_for, is_quick, on_a_thread, short_name
from verifenv.verifiers._checker import make_checker

if not TYPE_CHECKING:
    import_extra("verifiers.v1", "verifiers", "The reward for the verifiers library")

import verifiers.v1 as vf

__all__ = ["reward"]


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
        data, answer = self.data, trace.last_reply
        cells = {key: getattr(data, key) for key in _own_fields(data.__class__)} | (data.model_extra or {})
        task = columns_for(tuple(cells), reference_column, is_needed).task(data.prompt_text, cells, data.idx)
        result = (
            checker(answer, task) if is_quick(checker, answer) else await on_a_thread(checker, answer, task)
        )
        trace.record_metrics(abstentions.rates([result]))
        return result.score

    judge.__name__ = name
    marked: Callable[[Any, Any], Awaitable[float]] = vf.reward(judge, weight=weight)
    return marked


@lru_cache(maxsize=64)
def _own_fields(data_type: Any) -> list[str]:
    return ["id", *(key for key in data_type.model_fields if key not in vf.TaskData.model_fields)]
