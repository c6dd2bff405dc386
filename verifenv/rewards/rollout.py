"""One answer to one task, as the values that a reward may ask for."""

import re
import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Final

from verifenv.core import Task
from verifenv.core.copies import copied
from verifenv.core.records import ROW_REFERENCE, scalar_as_text, stored_reference
from verifenv.core.references import SavedNumber
from verifenv.rewards.needs import ExtraInfo
from verifenv.rewards.signature import names_a_reference
from verifenv.tasks.columns import plain_name
from verifenv.tasks.turns import as_turns, count_turns

MISSING: Final = object()
"""Stands for a value that the task does not have."""

TRAINERS_COMPLETION: Final = "verifenv_completion"
"""The key of a task's row under which an adapter keeps a completion's messages as the trainer gave them."""

TRAINERS_QUERY: Final = "verifenv_query"
"""The column in which a server keeps a query as OpenRLHF sent it, with its special tokens."""

TRAINERS_ENVIRONMENT: Final = "environments"
"""The key under which it keeps the environment that TRL played the completion in. A reward gets no copy."""


class Rollout:
    """An answer with its task. Lists and dicts are handed out as copies, so a reward may change them.

    Args:
        answer: The response's text.
        task: Its task.
        as_text: Hand out a reference that is a number or a bool as text.
    """

    def __init__(self, answer: str, task: Task, *, as_text: bool = False) -> None:
        self.answer = answer
        self.task = task
        self.gave_a_number = False  # as the reference
        self._as_text = as_text
        self._row: Mapping[str, Any] = task.row or {}

    def reference(self) -> Any:
        """Return the reference in the type that the table stored."""
        return self._as_reference(stored_reference(self.task))

    def column(self, name: str) -> Any:
        """Return the cell of the column with this name, in any case and spelling, or `MISSING`."""
        if name == ROW_REFERENCE:
            return self.reference()
        cells = self._cells
        if name not in cells:
            name = next((other for other in cells if plain_name(str(other)) == plain_name(name)), name)
        if name not in cells:
            return MISSING
        if name == TRAINERS_ENVIRONMENT and name not in self.task.metadata:
            return cells[name]
        if not names_a_reference(name):
            return copied(cells[name])
        if name not in self.task.metadata and cells[name] is self._row.get(ROW_REFERENCE):
            return self.reference()
        return self._as_reference(cells[name])

    def column_names(self) -> list[str]:
        """Return the names of the task's columns."""
        return [name for name in self._cells if isinstance(name, str) and name != TRAINERS_COMPLETION]

    def columns(self) -> dict[str, Any]:
        """Return all the task's columns."""
        return {name: self.column(name) for name in self.column_names()}

    def column_or(self, name: str, default: Any) -> Any:
        """Return a column's cell, or `default` if the task has no such column."""
        cell = self.column(name)
        return default if cell is MISSING else cell

    def extra_info(self) -> ExtraInfo:
        """Return that column, or else the whole row, with what verl's reward managers add."""
        given = self.column("extra_info")
        own = given if isinstance(given, Mapping) else self.columns()
        return ExtraInfo({"num_turns": count_turns(self.answer), "rollout_reward_scores": {}, **own})

    def prompt_messages(self) -> list[dict[str, Any]]:
        """Return the prompt as a chat."""
        messages = self.task.messages or [{"role": "user", "content": self.task.prompt}]
        return [copied(dict(message)) for message in messages]

    def answer_messages(self) -> Any:
        """Return the response as a chat, in the turns that a trainer gave or that its text holds."""
        return copied(self._row.get(TRAINERS_COMPLETION)) or as_turns(self.answer)

    def answer_message(self) -> Any:
        """Return the response as a trainer without tools gives it: one message, with calls in its text."""
        return copied(self._row.get(TRAINERS_COMPLETION)) or [{"role": "assistant", "content": self.answer}]

    def token_ids(self) -> Any:
        """Return the trainer's token ids. With no tokenizer at hand, a word or a mark stands for a token."""
        given = self.column("completion_ids")
        if given is not MISSING:
            return given
        return [zlib.crc32(ascii(token).encode()) for token in re.findall(r"\w+|\S", self.answer)]

    @cached_property
    def _cells(self) -> dict[str, Any]:
        return {**self._row, **self.task.metadata}

    def _as_reference(self, value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        text = scalar_as_text(value)
        if isinstance(value, str):
            return str(value) if isinstance(value, SavedNumber) else value
        if not isinstance(text, str):
            return copied(value)
        self.gave_a_number = True
        return text if self._as_text else value
