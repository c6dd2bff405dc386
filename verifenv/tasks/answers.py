"""A table of answers to check, each with its task. Unlike a task set, it needs no prompts."""

import dataclasses
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from verifenv.core import InputError, Task
from verifenv.core.records import ROW_REFERENCE, scalar_as_text
from verifenv.tasks.chat import answer_text, prompt_words
from verifenv.tasks.columns import (
    Column,
    Row,
    column_names,
    kept_reference,
    known_names,
    plain_name,
    tell_columns,
)
from verifenv.tasks.load import refuse_deep_rows, refuse_unclear_commas
from verifenv.tasks.logs import Log
from verifenv.tasks.logs.answers import LogAnswers
from verifenv.tasks.logs.as_table import table_or_log, trainers_log
from verifenv.tasks.logs.table import CHAT_FORMAT
from verifenv.tasks.responses import response_texts
from verifenv.tasks.tables import TableFile

_COLUMNS_WITHIN = 10_000  # rows of each shard


class Answers:
    """Pairs of an answer and its task, from a table or a log of any length. They can be read again.

    A cell that lists several responses gives a pair for each, with the ids "7", "7#2", "7#3".

    Args:
        path: A file, a folder of shards, a trainer's log, or "-" for standard input.
        named: The columns that the user chose, by role.
        reference: The reference of every row, for a table that has none of its own.
        needs_reference: Whether to refuse a table that has no references.
        with_calls: Whether a message's calls of tools are a part of its answer.
        tasks: The tasks that the responses answer, which are found by their prompts.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        named: Mapping[str, str | None],
        *,
        reference: str | None,
        needs_reference: bool,
        with_calls: bool = False,
        tasks: Sequence[Task] | None = None,
    ) -> None:
        def as_table() -> Iterable[tuple[str, Task]]:
            return _TableAnswers(path, named, reference, needs_reference, with_calls)

        def as_log(log: Log) -> Iterable[tuple[str, Task]]:
            return LogAnswers(log, tasks, reference, needs_reference, with_calls)

        def is_damaged(log: Log) -> bool:
            return log.is_damaged() and not _is_whole(as_table)  # An odd reward or step spoils no answer.

        log = trainers_log(path, named) if tasks is None else Log(path, named)
        if log is None:
            self._pairs = as_table()
        elif tasks is not None or log.format not in ("table", CHAT_FORMAT) or is_damaged(log):
            self._pairs = as_log(log)
        else:
            self._pairs = table_or_log(path, named, as_table, as_log)

    def __iter__(self) -> Iterator[tuple[str, Task]]:
        return iter(self._pairs)


def _is_whole(as_table: Callable[[], Iterable[object]]) -> bool:
    """Return whether a table can be read to its end."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Reading it again gives them.
            deque(as_table(), maxlen=0)
    except InputError:
        return False
    return True


class _TableAnswers:
    """The pairs in a table."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        named: Mapping[str, str | None],
        reference: str | None,
        needs_reference: bool,
        with_calls: bool,
    ) -> None:
        table = TableFile(path, known_names(*named.values()))
        by_shard = {
            shard.name: column_names(row.cells for row in islice(shard.rows(), _COLUMNS_WITHIN))
            for shard in table.shards
        }
        present = column_names(by_shard.values())
        if not present:
            raise InputError(f"{table.name} holds no rows.")
        self._table = table
        self._as_text = partial(answer_text, with_calls=with_calls)
        self._shared_reference = reference
        self._response = _response_column(present, named, reference is not None, table.name)
        free = [name for name in present if name not in self._response.candidates]

        def find(role: str) -> Column:
            return Column(role, present if named.get(role) else free, named.get(role), table.name)

        self._reference = find("reference")
        self._prompt = find("prompt")
        self._id = find("id")
        self._responses = self._response.names or self._response.candidates
        self._used = {*self._responses, *self._reference.names, *self._prompt.names, *self._id.names}
        if reference is not None and self._reference.names:
            own = self._reference.names[0]
            raise InputError(f"{table.name} has references of its own, in {own!r}. Leave out --reference.")
        _require_in_each_shard(self._response, by_shard)
        if reference is None and needs_reference:
            _require_in_each_shard(self._reference, by_shard)
        if table.delimiter == ";":
            refuse_unclear_commas(table, self._reference)

    def __iter__(self) -> Iterator[tuple[str, Task]]:
        for index, row in enumerate(self._table):
            task = self._task(row, index)
            refuse_deep_rows(row.where, task)
            texts = response_texts(row, self._response, self._as_text)
            for number, text in enumerate(texts, 1):
                sample = task if number == 1 else dataclasses.replace(task, id=f"{task.id}#{number}")
                yield text or "", sample
        tell_columns(self._table.name, self._response, self._reference, self._prompt, self._id)

    def _task(self, row: Row, index: int) -> Task:
        reference = self._shared_reference
        if reference is None:
            reference = self._reference.value(row)
        metadata = {name: value for name, value in row.cells.items() if name not in self._used}
        cells = {**row.cells}
        for name in self._responses:
            cells.pop(name, None)
        cells[ROW_REFERENCE] = kept_reference(reference, self._table.delimiter)
        return Task(
            self._task_id(row, index),
            prompt_words(self._prompt.value(row), row.where),
            reference,
            metadata,
            row=cells,
        )

    def _task_id(self, row: Row, index: int) -> str:
        if not self._id.names:
            return str(index)
        value = scalar_as_text(self._id.value(row))
        text = "" if value is None else str(value).strip()
        return text or f"#{index}"


def _response_column(
    present: list[str], named: Mapping[str, str | None], has_shared_reference: bool, table: str
) -> Column:
    response = Column("response", present, named.get("response"), table)
    # "answer" usually is the reference, as it is beside a solution. With no response, and beside another
    # reference, it is the one to check.
    others = [name for name in present if plain_name(name) not in ("answer", "solution")]
    has_reference = (
        has_shared_reference or named.get("reference") or Column("reference", others, None, "").names
    )
    if not response.candidates and has_reference and "answer" in map(plain_name, present):
        return Column("response", present, "answer", table)
    return response


def _require_in_each_shard(column: Column, by_shard: Mapping[str, list[str]]) -> None:
    """Refuse a shard that lacks the column, whose cells would all pass for empty ones."""
    column.require()
    for shard, present in by_shard.items():
        has_it = any(name in present or name.partition(".")[0] in present for name in column.candidates)
        if present and not has_it:
            raise InputError(
                f"{shard} has no column {column.candidates[0]!r}, which other shards have. "
                "Rename its column, or move it out of the folder."
            )
