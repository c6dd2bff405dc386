"""A table of answers to check, each with its task. Unlike a task set, it needs no prompts."""

from collections.abc import Mapping
from typing import Any

from verifenv.core import InputError, Task
from verifenv.core.records import scalar_as_text
from verifenv.tasks._chat import as_messages, prompt_text
from verifenv.tasks._columns import Column, Row, plain_name
from verifenv.tasks._load import known_names, refuse_deep_rows, refuse_unclear_commas, row_id
from verifenv.tasks._responses import response_text
from verifenv.tasks._tables import read_table


def load_answers(
    source: Any, named: Mapping[str, str | None], *, reference: str | None, needs_reference: bool
) -> list[tuple[str, Task]]:
    """`named` gives columns by role, and `reference` stands for every row's."""
    table = read_table(source, "answers", known_names(*named.values()))
    present = table.columns
    response = Column("response", present, named.get("response"), table.name)
    # "answer" usually is the reference. Beside a reference, and with no response, it is the one to check.
    others = [name for name in present if plain_name(name) != "answer"]
    has_other = reference is not None or Column("reference", others, None, "").names or named.get("reference")
    if not response.names and has_other and others != present:
        response = Column("response", present, "answer", table.name)
    response.require()
    free = [name for name in present if name not in response.names]
    truth, prompt, identifier = (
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
    used = {*response.names, *truth.names, *prompt.names, *identifier.names}
    answers = []
    for index, row in enumerate(row for row in table.rows if isinstance(row, Row)):
        task = Task(
            row_id(row, identifier) if identifier.names else str(index),
            _prompt(row, prompt),
            truth.value(row) if reference is None else reference,
            {name: value for name, value in row.cells.items() if name not in used},
        )
        refuse_deep_rows(row.where, task)
        answers.append((response_text(row, response) or "", task))
    return answers


def _prompt(row: Row, column: Column) -> str:
    text = scalar_as_text(column.value(row))
    messages = None if text is None else as_messages(text, row.where)
    return prompt_text(messages, row.where) if messages else text or ""
