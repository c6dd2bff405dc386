"""A table of answers to check, each with its task. Unlike a task set, it needs no prompts."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice

from verifenv.core import InputError, Task
from verifenv.core.records import scalar_as_text
from verifenv.tasks.chat import as_messages, words_of
from verifenv.tasks.columns import Column, Row, plain_name
from verifenv.tasks.load import known_names, none_if_blank, refuse_deep_rows, refuse_unclear_commas
from verifenv.tasks.responses import response_text
from verifenv.tasks.tables import TableFile

_COLUMNS_WITHIN = 10_000  # rows


class Answers:
    """It has any length, and can be read any number of times.

    `named` gives columns by role, and `reference` stands for every row's.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        named: Mapping[str, str | None],
        *,
        reference: str | None,
        needs_reference: bool,
    ) -> None:
        self._table = table = TableFile(path, known_names(*named.values()))
        present = list({name: None for row in islice(table, _COLUMNS_WITHIN) for name in row.cells})
        if not present:
            raise InputError(f"{table.name} holds no rows.")
        response = Column("response", present, named.get("response"), table.name)
        # "answer" usually is the reference. Beside a reference, and with no response, it is the one to check.
        others = [name for name in present if plain_name(name) != "answer"]
        has_other = (
            reference is not None or Column("reference", others, None, "").names or named.get("reference")
        )
        if not response.names and has_other and others != present:
            response = Column("response", present, "answer", table.name)
        response.require()
        free = [name for name in present if name not in response.names]
        truth, self._prompt, self._id = (
            Column(role, present if named.get(role) else free, named.get(role), table.name)
            for role in ("reference", "prompt", "id")
        )
        if reference is not None and truth.names:
            raise InputError(
                f"{table.name} has references of its own, in {truth.names[0]!r}. Leave out --reference."
            )
        if reference is None and needs_reference:
            truth.require()
        if table.delimiter == ";":
            refuse_unclear_commas(table, truth)
        self._response, self._truth, self._reference = response, truth, reference

    def __iter__(self) -> Iterator[tuple[str, Task]]:
        used = {*self._response.names, *self._truth.names, *self._prompt.names, *self._id.names}
        for index, row in enumerate(self._table):
            reference = self._truth.value(row) if self._reference is None else self._reference
            cells = {name: value for name, value in row.cells.items() if name not in self._response.names}
            cells["reference"] = none_if_blank(reference)
            task = Task(
                _id(row, self._id, index),
                _prompt(row, self._prompt),
                reference,
                {name: value for name, value in row.cells.items() if name not in used},
                row=cells,
            )
            refuse_deep_rows(row.where, task)
            yield response_text(row, self._response) or "", task


def _id(row: Row, column: Column, index: int) -> str:
    if not column.names:
        return str(index)
    value = scalar_as_text(column.value(row))
    return ("" if value is None else str(value).strip()) or f"#{index}"


def _prompt(row: Row, column: Column) -> str:
    text = scalar_as_text(column.value(row))
    messages = None if text is None else as_messages(text, row.where)
    return words_of(messages) if messages else text or ""
