"""Recorded responses: a column of the tasks, or a second table joined by id or by prompt."""

import dataclasses
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from verifenv.core import InputError, Task
from verifenv.core.records import scalar_as_text
from verifenv.tasks.chat import answer_text, parsed_cell, prompt_words
from verifenv.tasks.columns import (
    Column,
    Row,
    column_names,
    known_names,
    names_several_responses,
    option,
    plain_name,
    role_of_column,
    tell_columns,
)
from verifenv.tasks.load import row_id, with_unique_ids
from verifenv.tasks.logs import Log
from verifenv.tasks.logs.as_table import table_or_log, with_warning
from verifenv.tasks.questions import Questions, no_such_task
from verifenv.tasks.tables import Table, read_table
from verifenv.tasks.turns import rollout_text

JOINED_COLUMN = "response"

AsText = Callable[[Any, str], str]
"""Writes a response that may be a chat as text. It is also told the response's place, for an error."""

_Texts = dict[str, list[str | None]]


class _Joined(NamedTuple):
    """A row's responses and their task or, if it has none, what to say."""

    task_id: str | None
    texts: list[str | None]
    problem: str = ""


def recorded_responses(
    tasks: Sequence[Task], named: str | None, *, with_calls: bool = False
) -> tuple[list[Task], dict[str, str]]:
    """Read the responses in a column of the tasks' own table.

    Args:
        tasks: Tasks that hold the column in their metadata.
        named: The column, if the user chose one.
        with_calls: As for `answer_text`.

    Returns:
        The tasks, each repeated for as many responses as its cell lists, and the responses by task id.
        A task whose response is null has none.
    """
    column = Column("response", column_names(task.metadata for task in tasks), named, "The task set")
    column.require()
    located, texts = [], []
    for task in tasks:
        row = Row(f"task {task.id!r}", task.metadata)
        for text in response_texts(row, column, partial(answer_text, with_calls=with_calls)):
            located.append((row.where, task))
            texts.append(text)
    if named != JOINED_COLUMN:
        tell_columns("the task set", column)
    samples = with_unique_ids(located)
    return samples, {task.id: text for task, text in zip(samples, texts, strict=True) if text is not None}


def join_responses(
    tasks: Sequence[Task], source: Any, named: str | None, id_named: str | None, *, with_calls: bool = False
) -> list[Task]:
    """Return the tasks with their responses in the metadata, each repeated for as many as it has."""
    texts = read_responses(
        tasks, source, named, id_named, as_text=partial(answer_text, with_calls=with_calls)
    )
    located = []
    for task in tasks:
        for text in texts.get(task.id, [None]):
            sample = dataclasses.replace(task, metadata={**task.metadata, JOINED_COLUMN: text})
            located.append(("responses", sample))
    return with_unique_ids(located)


def read_responses(
    tasks: Sequence[Task],
    source: Any,
    named: str | None,
    id_named: str | None,
    *,
    some: bool = False,
    as_text: AsText = rollout_text,
) -> dict[str, list[str | None]]:
    """Return the responses in a second table or a trainer's log, by task id.

    They are joined by id or, where they have none, by their prompts.

    Args:
        tasks: The tasks that they belong to.
        source: The table.
        named: Its column of responses, if the user chose one.
        id_named: The column of ids that the user chose, for this table or for the tasks.
        some: Leave out the rows of other tasks with a warning, in place of an error.
        as_text: By default a chat keeps all its turns.
    """

    def as_table() -> _Texts:
        table = read_table(source, "responses", known_names(named, id_named))
        return _by_task(_in_table(tasks, table, named, id_named, as_text), some)

    def as_log(log: Log) -> _Texts:
        return _by_task(_in_log(tasks, log, as_text), some)

    return table_or_log(source, {"response": named}, as_table, as_log)


def _by_task(joined: Iterable[_Joined], some: bool) -> _Texts:
    texts: defaultdict[str, list[str | None]] = defaultdict(list)
    strays = []
    for task_id, responses, problem in joined:
        if task_id is None:
            strays.append(problem)
        else:
            texts[task_id] += responses
    if strays and not (some and texts):
        raise InputError(strays[0])
    if strays:
        warnings.warn(f"{len(strays)} responses were left out. {strays[0]}", stacklevel=2)
    return texts


def _in_table(
    tasks: Sequence[Task], table: Table, named: str | None, id_named: str | None, as_text: AsText
) -> Iterator[_Joined]:
    present = table.columns
    if id_named and plain_name(id_named) not in map(plain_name, present):
        id_named = None  # It was meant for the tasks.
    response = Column("response", present, named, table.name)
    ids = {task.id for task in tasks}
    identifier = Column("id", present, id_named or _joining_column(table, ids), table.name)
    prompt = Column("prompt", [name for name in present if name not in response.candidates], None, table.name)
    response.require()
    questions = Questions(tasks) if prompt.candidates and not identifier.candidates else None
    if questions is None:
        identifier.require()
    for row in table.rows:
        if isinstance(row, Task):
            raise InputError("responses must be rows with an id and a response, not Task objects.")
        if questions is None:
            task_id = row_id(row, identifier)
            found = task_id if task_id in ids else None
            problem = f"{row.where}: no task has the id {task_id!r}. The first task's is {tasks[0].id!r}."
        else:
            asked = prompt_words(prompt.value(row), row.where)
            task = questions.find(asked)
            found = None if task is None else task.id
            problem = no_such_task(row.where, asked)
        yield _Joined(found, [] if found is None else response_texts(row, response, as_text), problem)
    tell_columns(table.name, response, identifier, prompt)


def _in_log(tasks: Sequence[Task], log: Log, as_text: AsText) -> Iterator[_Joined]:
    questions = Questions(tasks)
    for rollout in with_warning(log):
        task = questions.find(rollout.prompt, rollout.task_id, rollout.reference)
        if task is None:
            yield _Joined(None, [], no_such_task(rollout.where, rollout.prompt))
        elif rollout.turns and as_text is not rollout_text:
            yield _Joined(task.id, [as_text(rollout.turns, rollout.where)])
        else:
            yield _Joined(task.id, [rollout.response])


def _joining_column(table: Table, task_ids: set[str]) -> str | None:
    """Return the one of several columns of ids that holds the tasks' ids. Another may count the responses."""
    rows = [row for row in table.rows if isinstance(row, Row)]
    fitting: dict[tuple[str, ...], str] = {}
    for name in table.columns:
        if role_of_column(name) == "id":
            ids = tuple(str(scalar_as_text(row.cells.get(name))).strip() for row in rows)
            if task_ids.issuperset(ids):
                fitting.setdefault(ids, name)
    names = list(fitting.values())
    if len(names) > 1:
        raise InputError(
            f"{table.name}: both {names[0]!r} and {names[1]!r} could be the task's id, and they differ. "
            f"Choose one with {option('id')}."
        )
    return names[0] if names else None


def response_texts(row: Row, column: Column, as_text: AsText) -> list[str | None]:
    """Return the one or more responses in a row's cell. None stands for a missing one.

    A list of messages is one chat, and so one response. Any other list holds several.
    """
    cell = column.value(row)
    if type(cell) is str and cell.startswith("[") and any(map(names_several_responses, column.candidates)):
        cell = parsed_cell(cell)  # CSV and spreadsheets hold a list as text
    if type(cell) is str:
        return [cell]
    if not isinstance(cell, list | tuple) or any(isinstance(item, Mapping) for item in cell):
        return [_as_text(cell, row.where, as_text)]
    return [_as_text(item, row.where, as_text) for item in cell] or [None]


def response_text(row: Row, column: Column) -> str | None:
    """Return the first response in a row's cell, with all its turns, or None if it has none."""
    return response_texts(row, column, rollout_text)[0]


def _as_text(response: Any, where: str, as_text: AsText) -> str | None:
    value = scalar_as_text(response)
    return None if value is None else as_text(value, where)
