"""Read the responses and their tasks out of a call. This is the reverse of `rewards.conventions`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from verifenv.core import Task
from verifenv.core.records import ROW_REFERENCE
from verifenv.guards.returns import is_column
from verifenv.rewards import CONVENTIONS, MiscallError
from verifenv.rewards.conventions import Binding
from verifenv.rewards.rollout import MISSING
from verifenv.rewards.signature import MODELS_TURN, PROMPT_NAMES, Signature, names_a_reference
from verifenv.tasks.chat import words_of
from verifenv.tasks.turns import rollout_text

Cells = dict[str | int, Any]
"""A call's values for one response, by their parameters' names and by their positions."""

_RESPONSES = ("completions", "solution_str", "solution_strs")  # as trainers that call by keyword name it
_RECORDS = ("extra_info", "extra_infos")  # verl's, which may hold the question
_WITH_THE_PROMPT = ("verl-chatml", "verl-dialogue")
_MODELS_TURN = re.compile("|".join(map(re.escape, MODELS_TURN)))


class Call(NamedTuple):
    """The arguments that a reward was called with."""

    positional: tuple[Any, ...]
    keywords: dict[str, Any]

    def split(self, count: int) -> list["Call"]:
        """Return a call for each of a batch's `count` responses. A call with only one cannot be split."""
        return [self._only(place, count) for place in range(count)] if count > 1 else []

    def _only(self, place: int, count: int) -> "Call":
        def kept(value: Any) -> Any:
            return value[place : place + 1] if is_column(value, count) else value

        return Call(
            tuple(map(kept, self.positional)), {name: kept(one) for name, one in self.keywords.items()}
        )


class CallReader:
    """Finds each response and its task among a function's arguments.

    Args:
        function: The reward.
        convention: One of `CONVENTIONS`.
        reference_column: The data set's column of references, for a function that is given every column.
    """

    def __init__(self, function: Callable[..., Any], convention: str, reference_column: str | None) -> None:
        signature = Signature(function)
        way = CONVENTIONS[convention]
        self.is_batched = way.is_batched
        self._convention = convention
        self._positional = signature.positional
        named = Binding(signature, convention, "").reference_parameter
        # Where each may be, the likeliest first.
        self._responses: list[str | int] = [*_RESPONSES, 0]
        self._references: list[str | int | None] = [reference_column, "ground_truth", "ground_truths", named]
        if way.by_role and signature.names:
            self._responses = [signature.response()]
            self._references = [named, reference_column]
        elif len(way.by_position) > 1:
            self._references = [len(way.by_position) - 1, named, reference_column]

    def read(self, call: Call) -> list[tuple[str, Task]]:
        """Return each response with its task. A task's reference is `MISSING` if the call has none."""
        arguments = self._by_name_and_position(call)
        key = next((key for key in self._responses if key in arguments), None)
        if key is None:
            raise MiscallError(f"This call of a {self._convention!r} reward holds no response.")
        if not self.is_batched:
            return [self._pair(arguments, key)]
        count = len(arguments[key])
        columns = {name: cells for name, cells in arguments.items() if is_column(cells, count)}
        return [
            self._pair({name: cells[place] for name, cells in columns.items()}, key) for place in range(count)
        ]

    def _by_name_and_position(self, call: Call) -> Cells:
        named = dict(zip(self._positional, call.positional, strict=False)) | call.keywords
        placed = {place: named[name] for place, name in enumerate(self._positional) if name in named}
        return dict([*named.items(), *placed.items(), *enumerate(call.positional)])

    def _pair(self, row: Cells, key: str | int) -> tuple[str, Task]:
        if self._convention.startswith("easyr1"):  # it passes one record
            row, key = dict(row[key]), "response"
        response = rollout_text("" if row[key] is None else row[key], "A response")
        given = [value for value in row.values() if isinstance(value, Task)]
        task = given[0] if given else self._task(row, key)
        if self._convention == "openrlhf":
            return response.removeprefix(task.prompt), task
        if self._convention in _WITH_THE_PROMPT:
            return _MODELS_TURN.split(response, maxsplit=1)[-1], task
        return response, task

    def _task(self, row: Cells, response_key: str | int) -> Task:
        # A function may call its response `answer`.
        taken = self._positional[0] if response_key == 0 and self._positional else response_key
        cells = {name: value for name, value in row.items() if isinstance(name, str) and name != taken}
        keys = [*self._references, *filter(names_a_reference, cells)]
        reference = next((row[key] for key in keys if key is not None and key in row), MISSING)
        for name in _RECORDS:
            if isinstance(cells.get(name), Mapping):
                cells = {**cells[name], **cells}
        if self._convention == "reasoning-gym" and isinstance(reference, Mapping):
            cells = {**reference.get("metadata", {}), **reference}
            reference = reference.get("answer")
        prompts = (
            [row.get(1)] if self._convention == "openrlhf" else [cells.get(name) for name in PROMPT_NAMES]
        )
        prompt = next((prompt for prompt in prompts if isinstance(prompt, str | list) and prompt), "")
        reference = reference.tolist() if hasattr(reference, "tolist") else reference
        text = prompt if isinstance(prompt, str) else words_of(prompt)
        return Task("", text, reference, cells, row={ROW_REFERENCE: reference})
