"""Make tasks of a table's rows."""

import dataclasses
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from verifenv.core import InputError, Task
from verifenv.core.marks import marked_answers
from verifenv.core.quoting import quotes_reference
from verifenv.core.records import ROW_REFERENCE, scalar_as_text
from verifenv.tasks.chat import Messages, as_messages, last_reply, prompt_text
from verifenv.tasks.choices import with_options
from verifenv.tasks.columns import (
    Column,
    Row,
    kept_reference,
    known_names,
    none_if_blank,
    option,
    plain_name,
    tell_columns,
)
from verifenv.tasks.logs import Log
from verifenv.tasks.logs.as_table import table_or_log, tasks_in
from verifenv.tasks.logs.table import CHAT_FORMAT
from verifenv.tasks.tables import Table, read_table

MAX_PROMPT = 1_000_000  # characters
_FLAT = frozenset({str, int, float, bool, type(None)})
MAX_DEPTH = 50

_DECIMAL_COMMA = re.compile(r"-?[\d.]+,(?:\d\d?|\d{4,})|-?0,\d+")
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_SHOWS_THE_ANSWER = (
    "the messages end with the assistant's turn, which would show the answer to the policy. "
    "Move that turn to an answer or a response column."
)

# A task, with its place in the table for messages.
LocatedTask = tuple[str, Task]


def load_tasks(
    source: Any,
    *,
    prompt_column: str | None = None,
    reference_column: str | None = None,
    id_column: str | None = None,
) -> list[Task]:
    """Read tasks from a table.

    Columns are found by their usual names unless you name them, and the others become metadata. The options
    of a multiple-choice question are added to its prompt.

    Args:
        source: The path of a JSONL, JSON, CSV, TSV, Parquet or Excel file, or of a folder of such shards,
            or "-" for standard input. Text may be compressed with gzip, zstd, xz or bzip2. Also a pandas
            frame, a Hugging Face dataset, any iterable of dicts or tasks, or the path of a trainer's log.
        prompt_column: The column of prompts, if it is not question, prompt, problem or the like. This and
            the next two may be dotted paths into nested cells.
        reference_column: The column of right answers, if it is not answer, reference, target or the like.
        id_column: The column of ids, if it is not id, task_id or the like. With none, rows count from "0".

    Returns:
        A task for each row, in order. Rows that repeat a task get the ids "7", "7#2", "7#3".

    Raises:
        InputError: If the table cannot be read. The message names the line or the row.

    Example:
        >>> load_tasks([{"Question": "2 + 2?", "Answer": 4, "level": 1}])
        [Task(id='0', prompt='2 + 2?', reference='4', metadata={'level': 1}, messages=None)]
    """
    return [task for task, _ in load_rows(source, prompt_column, reference_column, id_column)]


def load_rows(
    source: Any, prompt_column: str | None, reference_column: str | None, id_column: str | None
) -> list[tuple[Task, Mapping[str, Any]]]:
    """Return each task with its row's cells."""

    def as_table() -> list[tuple[Task, Mapping[str, Any]]]:
        return _load_table(source, prompt_column, reference_column, id_column)

    def as_log(log: Log) -> list[tuple[Task, Mapping[str, Any]]]:
        if log.format == CHAT_FORMAT and not log.has_rewards:  # tasks that show their answers
            return as_table()
        tasks = _load_table(tasks_in(log), None, None, None)
        return [(task, task.row or cells) for task, cells in tasks]

    named = {"prompt": prompt_column, "reference": reference_column}
    return table_or_log(source, named, as_table, as_log)


def _load_table(
    source: Any, prompt_column: str | None, reference_column: str | None, id_column: str | None
) -> list[tuple[Task, Mapping[str, Any]]]:
    table = read_table(source, "tasks", known_names(prompt_column, reference_column, id_column))
    columns = _TaskColumns(table, prompt_column, reference_column, id_column)
    if table.delimiter == ";":
        refuse_unclear_commas(table.rows, columns.reference)
    located = [
        (f"tasks[{index}]", row) if isinstance(row, Task) else (row.where, columns.task(row, index))
        for index, row in enumerate(table.rows)
    ]
    _check_tasks(located)
    tell_columns(table.name, columns.prompt, columns.reference, columns.id)
    cells = [row.metadata if isinstance(row, Task) else row.cells for row in table.rows]
    return list(zip(with_options(with_unique_ids(located)), cells, strict=True))


class _TaskColumns:
    """The columns of a table that hold the prompt, the reference and the id."""

    def __init__(
        self, table: Table, prompt: str | None, reference: str | None, identifier: str | None
    ) -> None:
        self._delimiter = table.delimiter
        present = table.columns
        taken = {plain_name(name) for name in (prompt, reference, identifier) if name}
        free = [name for name in present if plain_name(name) not in taken]

        def find(role: str, named: str | None) -> Column:
            return Column(role, free if named is None else present, named, table.name)

        self.prompt = find("prompt", prompt)
        self.reference = find("reference", reference)
        self.id = find("id", identifier)
        if present:
            self.prompt.require()
        self._used = {*self.prompt.names, *self.reference.names, *self.id.names}

    def task(self, row: Row, index: int) -> Task:
        text, messages = self._read_prompt(row)
        reference = none_if_blank(self.reference.value(row))
        task_id = row_id(row, self.id) if self.id.names else str(index)
        metadata = {name: value for name, value in row.cells.items() if name not in self._used}
        cells = {**row.cells, ROW_REFERENCE: kept_reference(reference, self._delimiter)}
        return Task(task_id, text, reference, metadata, messages=messages, row=cells)

    def _read_prompt(self, row: Row) -> tuple[str, Messages | None]:
        name = self.prompt.names[0]
        text = scalar_as_text(self.prompt.value(row))
        messages = None if text is None else as_messages(text, row.where)
        if messages:
            if messages[-1]["role"] == "assistant" and plain_name(name) == "messages":
                raise InputError(f"{row.where}: {_SHOWS_THE_ANSWER}")
            text = prompt_text(messages, row.where)
        if text is None or not text.strip():
            raise InputError(f"{row.where}: the prompt ({name!r}) is empty. Fill it in or remove the row.")
        return text, messages


def _check_tasks(located: list[LocatedTask]) -> None:
    for where, task in located:
        if len(task.prompt) > MAX_PROMPT:
            raise InputError(f"{where}: the prompt is over {MAX_PROMPT:,} characters.")
        refuse_deep_rows(where, task)
    _check_prefills([(where, task) for where, task in located if _last_role(task) == "assistant"])


def _last_role(task: Task) -> Any:
    return task.messages[-1]["role"] if task.messages else None


def _check_prefills(located: list[LocatedTask]) -> None:
    """Refuse prompts whose last turns are answers. The first words of a reply hold one only by chance."""
    answered = []
    for where, task in located:
        turn = last_reply(task.messages or ())
        if marked_answers(turn) or quotes_reference(turn, task):
            answered.append(where)
    if 2 * len(answered) > len(located):
        raise InputError(f"{answered[0]}: {_SHOWS_THE_ANSWER}")
    if located:
        message = f"{located[0][0]}: the prompt ends with the assistant's turn, and the policy sees it."
        warnings.warn(message, stacklevel=4)


def row_id(row: Row, column: Column) -> str:
    """Return a row's id as text, and refuse an empty one."""
    value = scalar_as_text(column.value(row))
    if value is None or not str(value).strip():
        raise InputError(f"{row.where}: the id ({column.names[0]!r}) is empty. Give every row one.")
    return str(value).strip()


def with_unique_ids(located: list[LocatedTask]) -> list[Task]:
    """Return the tasks, with each repeat of one numbered as a further sample: "7", "7#2", "7#3"."""
    first: dict[str, LocatedTask] = {}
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
            while f"{task.id}#{counts[task.id]}" in taken:
                counts[task.id] += 1
            task = dataclasses.replace(task, id=f"{task.id}#{counts[task.id]}")
        tasks.append(task)
    return tasks


def refuse_unclear_commas(rows: Iterable[Row | Task], reference: Column) -> None:
    """Refuse "1,234" and "1.234" among references with decimal commas: each may be a thousand times off."""

    def cells() -> Iterator[tuple[str, str]]:
        return ((row.where, str(reference.value(row)).strip()) for row in rows if isinstance(row, Row))

    decimal = next((cell for _, cell in cells() if _DECIMAL_COMMA.fullmatch(cell)), None)
    if decimal is None:
        return
    for where, cell in cells():
        if _THOUSANDS_OR_DECIMAL.fullmatch(cell):
            whole, part = re.split("[.,]", cell)
            raise InputError(
                f"{where}: the reference {cell!r} is ambiguous, since others have decimal commas "
                f"({decimal!r}). Write {whole}{part} or {whole},{part}0."
            )


def refuse_deep_rows(where: str, task: Task) -> None:
    """Raise an `InputError` if a task's cells are nested more than `MAX_DEPTH` deep."""
    if task.messages is None and _FLAT.issuperset(map(type, (task.reference, *task.metadata.values()))):
        return
    if _is_deeper_than([task.metadata, task.reference, task.messages], MAX_DEPTH + 1):
        raise InputError(f"{where}: the row is nested more than {MAX_DEPTH} deep.")


def _is_deeper_than(value: Any, levels: int) -> bool:
    if isinstance(value, str) or not isinstance(value, Mapping | list | tuple):
        return False
    if levels == 0:
        return True
    items = value.values() if isinstance(value, Mapping) else value
    return any(_is_deeper_than(item, levels - 1) for item in items)
