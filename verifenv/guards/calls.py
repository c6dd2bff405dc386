"""Read the responses and their tasks out of a call. This is the reverse of `rewards.conventions`."""

from collections.abc import Callable, Mapping
from typing import Any

from verifenv.core import Task
from verifenv.core.records import ROW_REFERENCE
from verifenv.guards.returns import is_column
from verifenv.rewards import CONVENTIONS, MiscallError
from verifenv.rewards.conventions import Binding
from verifenv.rewards.rollout import MISSING
from verifenv.rewards.signature import PROMPT_NAMES, Signature, names_a_reference
from verifenv.tasks.chat import words_of
from verifenv.tasks.turns import rollout_text

Arguments = dict[str | int, Any]
"""A call's values by their parameters' names, and those that may go by position under that too."""

_RESPONSES = ("completions", "solution_str", "solution_strs")  # as the trainers that call by keyword name it
_RECORDS = ("extra_info", "extra_infos")  # verl's, which may hold the question


class CallReader:
    """Finds each response and its task among a function's arguments.

    Args:
        function: The reward.
        convention: One of `CONVENTIONS`.
        reference_column: The data set's column of references, for a function that is given every column.
    """

    def __init__(self, function: Callable[..., Any], convention: str, reference_column: str | None) -> None:
        signature = Signature(function)
        self._positional = signature.positional
        self._convention = convention
        way = CONVENTIONS[convention]
        self.is_batched = way.is_batched
        named = Binding(signature, convention, "").reference_parameter
        self._responses: list[str | int] = [*_RESPONSES, 0]
        self._references: list[str | int | None] = ["ground_truth", "ground_truths", named, reference_column]
        if way.by_role and signature.names:
            self._responses = [signature.response()]
            self._references = [named, reference_column]
        elif way.by_name:
            self._references.insert(0, reference_column)
        else:
            self._references = [len(way.by_position) - 1, named, reference_column]

    def read(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> list[tuple[str, Task]]:
        """Return each response with its task. A task's reference is `MISSING` if the call has none."""
        arguments = self._arguments(positional, keywords)
        key = next((key for key in self._responses if key in arguments), None)
        if key is None:
            raise MiscallError(f"This call of a {self._convention!r} reward holds no response.")
        if not self.is_batched:
            return [self._pair(arguments, key)]
        count = len(arguments[key])
        columns = {name: cells for name, cells in arguments.items() if is_column(cells, count)}
        rows = [{name: cells[place] for name, cells in columns.items()} for place in range(count)]
        return [self._pair(row, key) for row in rows]

    def _arguments(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Arguments:
        arguments: Arguments = dict(zip(self._positional, positional, strict=False))
        arguments.update(keywords.items())
        arguments.update(
            {place: arguments[name] for place, name in enumerate(self._positional) if name in arguments}
        )
        arguments.update(enumerate(positional))
        return arguments

    def _pair(self, row: Arguments, key: str | int) -> tuple[str, Task]:
        response = row[key]
        if not isinstance(response, str):
            response = "" if response is None else rollout_text(response, "A response")
        task = next((value for value in row.values() if isinstance(value, Task)), None) or self._task(
            row, key
        )
        if self._convention == "openrlhf":  # it passes the prompt and the response as one text
            response = response.removeprefix(task.prompt)
        return response, task

    def _task(self, row: Arguments, response_key: str | int) -> Task:
        # A plain function may call its response `answer`.
        taken = self._positional[0] if response_key == 0 and self._positional else response_key
        cells = {name: value for name, value in row.items() if isinstance(name, str) and name != taken}
        usual = [name for name in cells if names_a_reference(name)]
        found = [row[key] for key in (*self._references, *usual) if key is not None and key in row]
        reference = found[0] if found else MISSING
        for name in _RECORDS:
            cells = {**cells[name], **cells} if isinstance(cells.get(name), Mapping) else cells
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
