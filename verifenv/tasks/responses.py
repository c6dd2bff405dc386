"""Recorded responses: a column of the tasks, or a second table joined by id."""

import dataclasses
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from verifenv.core import InputError, Task
from verifenv.core.records import scalar_as_text
from verifenv.tasks.chat import as_messages, last_reply
from verifenv.tasks.columns import Column, Row, plain_name
from verifenv.tasks.load import known_names, row_id, with_unique_ids
from verifenv.tasks.tables import read_table

JOINED_COLUMN = "response"


def recorded_responses(tasks: Sequence[Task], named: str | None) -> dict[str, str]:
    """By task id. A task whose response is null has none."""
    column = Column(
        "response", {name: None for task in tasks for name in task.metadata}, named, "The task set"
    )
    column.require()
    texts = ((task.id, response_text(Row(f"task {task.id!r}", task.metadata), column)) for task in tasks)
    return {task_id: text for task_id, text in texts if text is not None}


def join_responses(tasks: Sequence[Task], source: Any, named: str | None, id_named: str | None) -> list[Task]:
    """The tasks with their responses in the metadata, each repeated for as many as it has."""
    texts = read_responses(tasks, source, named, id_named)
    return with_unique_ids(
        [
            ("responses", dataclasses.replace(task, metadata={**task.metadata, JOINED_COLUMN: text}))
            for task in tasks
            for text in texts.get(task.id, [None])
        ]
    )


def read_responses(
    tasks: Sequence[Task], source: Any, named: str | None, id_named: str | None, *, some: bool = False
) -> dict[str, list[str | None]]:
    """By task id. With `some`, the rows of other tasks are left out, with a warning."""
    table = read_table(source, "responses", known_names(named, id_named))
    if id_named and plain_name(id_named) not in map(plain_name, table.columns):
        id_named = None  # it was meant for the tasks
    response, identifier = (
        Column("response", table.columns, named, table.name),
        Column("id", table.columns, id_named, table.name),
    )
    response.require()
    identifier.require()
    ids = {task.id for task in tasks}
    texts: defaultdict[str, list[str | None]] = defaultdict(list)
    strays = []
    for row in table.rows:
        if isinstance(row, Task):
            raise InputError("responses must be rows with an id and a response, not Task objects.")
        if (task_id := row_id(row, identifier)) in ids:
            texts[task_id].append(response_text(row, response))
        else:
            strays.append(f"{row.where}: no task has the id {task_id!r}.")
    if strays and not (some and texts):
        raise InputError(f"{strays[0]} The first task's is {tasks[0].id!r}.")
    if strays:
        warnings.warn(f"{len(strays)} responses were left out. {strays[0]}", stacklevel=2)
    return texts


def response_text(row: Row, column: Column) -> str | None:
    value = scalar_as_text(column.value(row))
    if value is None or isinstance(value, str):
        return value
    return last_reply(as_messages(value, row.where) or [])
