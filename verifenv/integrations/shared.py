"""What the adapters share: a trainer's row as a task, a call from async code, rates of abstention."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from verifenv.core import Result, Task
from verifenv.tasks.chat import words_of
from verifenv.tasks.columns import Column, Row
from verifenv.verifiers.checker import Checker

_QUICK_ANSWER = 20_000  # characters


def short_name(checker: Checker) -> str:
    """For a logger's keys.

    >>> short_name(Checker("quantity(tolerance=0.05)"))
    'quantity'
    """
    name = checker.name.partition("(")[0] if checker.built_in else re.split("[:.]", checker.name)[-1]
    return re.sub(r"\W+", "_", name).strip("_") or "reward"


def _prompt_of(prompt: Any) -> tuple[str, Sequence[Mapping[str, Any]] | None]:
    """Its text, as a task from a file has it, and its messages if it is a chat."""
    if prompt is None or isinstance(prompt, str):
        return prompt or "", None
    return words_of(prompt), prompt


class Columns:
    """Finds the reference and the id among a trainer's columns, by the names that a file may use."""

    def __init__(self, present: Iterable[str], reference_column: str | None, is_needed: bool) -> None:
        present = list(present)
        self._reference = Column("reference", present, reference_column, "The data set")
        self._id = Column("id", present, None, "The data set").names[:1]
        if is_needed:
            self._reference.require()
        self._sole = self._reference.names[0] if len(self._reference.names) == 1 else ""
        self._others = [name for name in present if name not in (*self._reference.names, *self._id)]

    def task(self, prompt: Any, cells: Mapping[str, Any], number: int | None = None) -> Task:
        text, messages = _prompt_of(prompt)
        if type(reference := cells.get(self._sole)) is not str:
            reference = self._reference.value(Row("The data set", cells))
        task_id = cells[self._id[0]] if self._id else None
        task_id = number if task_id is None else task_id
        metadata = {name: cells[name] for name in self._others}
        return Task("" if task_id is None else str(task_id), text, reference, metadata, messages=messages)


columns_for = lru_cache(maxsize=64)(Columns)


def is_quick(checker: Checker, answer: str) -> bool:
    """Whether the check is one of ours that takes less time than a trip to another thread."""
    return checker.needs_reference and not checker.is_sandboxed and len(answer) < _QUICK_ANSWER


async def on_a_thread(checker: Checker, answer: str, task: Task) -> Result:
    import anyio.to_thread

    return await anyio.to_thread.run_sync(checker, answer, task)


class Abstentions:
    """Rates by reason. Loggers average what they are given, so a reason once seen is given every time."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._zeros = {prefix: 0.0}

    def rates(self, results: Sequence[Result]) -> dict[str, float]:
        rates = self._zeros.copy()
        if reasons := [result.reason for result in results if result.category]:
            rates[self._prefix] = len(reasons) / len(results)
            for reason, count in Counter(reasons).items():
                key = f"{self._prefix}/{reason}"
                rates[key], self._zeros[key] = count / len(results), 0.0
        return rates
