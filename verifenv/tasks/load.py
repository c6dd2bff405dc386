"""Make tasks of rows."""

import dataclasses
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from verifenv.core import InputError, Task
from verifenv.core.records import scalar_as_text
from verifenv.tasks.chat import as_messages, prompt_text
from verifenv.tasks.columns import Column, Row, option, plain_name, usual_names
from verifenv.tasks.tables import read_table

MAX_PROMPT = 1_000_000  # characters
MAX_DEPTH = 50


def load_tasks(
    source: Any,
    *,
    prompt_column: str | None = None,
    reference_column: str | None = None,
    id_column: str | None = None,
) -> list[Task]:
    """Read tasks from a JSONL, JSON, CSV, TSV or Parquet file, or from any iterable of dicts or `Task`s.

    Columns are found by their usual names unless you name them, and the others become metadata. Without
    an id column, tasks are numbered from "0".

    >>> load_tasks([{"Question": "2 + 2?", "Answer": 4, "level": 1}])
    [Task(id='0', prompt='2 + 2?', reference='4', metadata={'level': 1}, messages=None)]
    """
    return [task for task, _, _ in load_rows(source, prompt_column, reference_column, id_column)]


def load_rows(
    source: Any, prompt_column: str | None, reference_column: str | None, id_column: str | None
) -> list[tuple[Task, Mapping[str, Any], Any]]:
    """Each task with its row's cells, and its reference in the type that the table gave it."""
    table = read_table(source, "tasks", known_names(prompt_column, reference_column, id_column))
    present = table.columns
    taken = {plain_name(name) for name in (prompt_column, reference_column, id_column) if name}
    free = [name for name in present if plain_name(name) not in taken]
    prompt, reference, identifier = (
        Column(role, free if named is None else present, named, table.name)
        for role, named in (("prompt", prompt_column), ("reference", reference_column), ("id", id_column))
    )
    if present:
        prompt.require()
    if table.delimiter == ";":
        refuse_unclear_commas(table.rows, reference)
    located = [
        (f"tasks[{index}]", row)
        if isinstance(row, Task)
        else (row.where, _task(row, index, prompt, reference, identifier))
        for index, row in enumerate(table.rows)
    ]
    for where, task in located:
        if len(task.prompt) > MAX_PROMPT:
            raise InputError(f"{where}: the prompt is over {MAX_PROMPT:,} characters.")
        refuse_deep_rows(where, task)
    if where := next((at for at, t in located if t.messages and t.messages[-1]["role"] == "assistant"), ""):
        warnings.warn(
            f"{where}: the prompt ends with the assistant's turn, and the policy sees it.", stacklevel=2
        )
    return [
        (task, task.metadata, task.reference)
        if isinstance(row, Task)
        else (task, row.cells, None if task.reference is None else reference.value(row))
        for task, row in zip(with_unique_ids(located), table.rows, strict=True)
    ]


def known_names(*named: str | None) -> set[str]:
    return usual_names() | {plain_name(name) for name in named if name}


def row_id(row: Row, column: Column) -> str:
    value = scalar_as_text(column.value(row))
    if value is None or not str(value).strip():
        raise InputError(f"{row.where}: the id ({column.names[0]!r}) is empty. Give every row one.")
    return str(value).strip()


def with_unique_ids(located: list[tuple[str, Task]]) -> list[Task]:
    """Rows that repeat a task are further samples of it: "7", "7#2", "7#3"."""
    first: dict[str, tuple[str, Task]] = {}
    counts: Counter[str] = Counter()
    taken = {task.id for _, task in located}
    tasks = []
    for where, task in located:
        earlier, original = first.setdefault(task.id, (where, task))
        if (task.prompt, task.reference) != (original.prompt, original.reference):
            raise InputError(
                f"{where}: the id {task.id!r} already belongs to a different task ({earlier}). "
                f"Make the ids unique, or choose another column with {option('id')}."
            )
        counts[task.id] += 1
        if counts[task.id] > 1:
            while (sample_id := f"{task.id}#{counts[task.id]}") in taken:
                counts[task.id] += 1
            task = dataclasses.replace(task, id=sample_id)
        tasks.append(task)
    return tasks


def _task(row: Row, index: int, prompt: Column, reference: Column, identifier: Column) -> Task:
    text = scalar_as_text(prompt.value(row))
    messages = None if text is None else as_messages(text, row.where)
    if messages:
        if messages[-1]["role"] == "assistant" and plain_name(prompt.names[0]) == "messages":
            raise InputError(
                f"{row.where}: the messages end with the assistant's turn, which would show the answer to "
                "the policy. Move that turn to an answer or a response column."
            )
        text = prompt_text(messages, row.where)
    if text is None or not text.strip():
        raise InputError(
            f"{row.where}: the prompt ({prompt.names[0]!r}) is empty. Fill it in or remove the row."
        )
    truth = none_if_blank(reference.value(row))
    used = {*prompt.names, *reference.names, *identifier.names}
    return Task(
        row_id(row, identifier) if identifier.names else str(index),
        text,
        truth,
        {name: value for name, value in row.cells.items() if name not in used},
        messages=messages,
        row={**row.cells, "reference": truth},
    )


def none_if_blank(cell: Any) -> Any:
    """Return None for a cell that holds only white space, and any other cell as it is."""
    if isinstance(cell, str) and not cell.strip():
        return None
    return cell


def refuse_unclear_commas(rows: Iterable[Row | Task], reference: Column) -> None:
    """Among decimal commas, "1,234" and "1.234" may each be a thousand times off."""

    def cells() -> Iterator[tuple[str, str]]:
        return ((row.where, str(reference.value(row)).strip()) for row in rows if isinstance(row, Row))

    decimal = next(
        (cell for _, cell in cells() if re.fullmatch(r"-?[\d.]+,(?:\d\d?|\d{4,})|-?0,\d+", cell)), None
    )
    for where, cell in cells() if decimal else ():
        if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell):
            whole, part = re.split("[.,]", cell)
            raise InputError(
                f"{where}: the reference {cell!r} is ambiguous, since others have decimal commas "
                f"({decimal!r}). Write {whole}{part} or {whole},{part}0."
            )


def refuse_deep_rows(where: str, task: Task) -> None:
    if _too_deep([task.metadata, task.reference, task.messages], MAX_DEPTH + 1):
        raise InputError(f"{where}: the row is nested more than {MAX_DEPTH} deep.")


def _too_deep(value: Any, room: int) -> bool:
    if isinstance(value, str) or not isinstance(value, Mapping | list | tuple):
        return False
    return not room or any(
        _too_deep(item, room - 1) for item in (value.values() if isinstance(value, Mapping) else value)
    )
