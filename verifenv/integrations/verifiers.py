"""The `verifiers` library: any verifier as a task's reward. See docs/verifiers-library.md."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from inspect import signature
from types import MethodType
from typing import TYPE_CHECKING, Any

from verifenv.core import Verifier
from verifenv.core.errors import import_extra
from verifenv.integrations.shared import Abstentions, columns_for, is_quick, on_a_thread, short_name
from verifenv.verifiers.checker import Checker, make_checker

if not TYPE_CHECKING:
    import_extra("verifiers.v1", "verifiers", "The reward for the verifiers library")

import verifiers.v1 as vf

__all__ = ["reward"]


def reward(
    verifier: str | Verifier = "math",
    *,
    reference_column: str | None = None,
    weight: float = 1.0,
    **options: Any,
) -> Callable[[Any, Any], Awaitable[float]]:
    """A reward for the last reply. Assign it in the body of a `vf.Task`, which records it under that name.

    Args:
        reference_column: The field of the task's data that holds the reference. By default it is found by
            its usual names. Your other fields are `task.metadata`.
        options: Those of `verifenv.verify`.
    """
    judge = _Judge(make_checker(verifier, **options), reference_column)
    marked: Callable[[Any, Any], Awaitable[float]] = vf.reward(judge, weight=weight)
    return marked


class _Judge:
    """A method that learns its name. The library keeps only the last of two rewards with one name."""

    def __init__(self, checker: Checker, reference_column: str | None) -> None:
        self._checker, self._column = checker, reference_column
        self.__signature__ = signature(self.__call__)  # the library reads it, and Python finds none here
        self.__set_name__(None, short_name(checker))

    def __set_name__(self, owner: object, name: str) -> None:
        self.__name__, self._abstentions = name, Abstentions(f"{name}/abstain")

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    async def __call__(self, instance: Any, trace: Any) -> float:
        data, answer, checker = instance.data, trace.last_reply, self._checker
        cells = {key: getattr(data, key) for key in _own_fields(data.__class__)} | (data.model_extra or {})
        columns = columns_for(tuple(cells), self._column, checker.needs_reference)
        task = columns.task(data.prompt_text, cells, data.idx)
        result = (
            checker(answer, task) if is_quick(checker, answer) else await on_a_thread(checker, answer, task)
        )
        trace.record_metrics(self._abstentions.rates([result]))
        return result.score


@lru_cache(maxsize=64)
def _own_fields(data_type: Any) -> list[str]:
    return ["id", *(key for key in data_type.model_fields if key not in vf.TaskData.model_fields)]
