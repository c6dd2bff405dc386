"""Let a trainer's log stand where a table of tasks or of responses is taken."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from verifenv.core import InputError, Task
from verifenv.tasks.columns import plain_name
from verifenv.tasks.files import STANDARD_INPUT, WORKBOOK_SUFFIXES
from verifenv.tasks.logs import trl
from verifenv.tasks.logs.log import Log
from verifenv.tasks.logs.rollout import Rollout

T = TypeVar("T")
Named = Mapping[str, str | None]


def trainers_log(source: Any, named: Named) -> Log | None:
    """Return the log at a path, or None for anything else, such as a table that no trainer wrote."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        return None
    path = os.path.expanduser(source)
    can_be_read_twice = path == STANDARD_INPUT or os.path.isfile(path) or os.path.isdir(path)
    if not can_be_read_twice or path.lower().endswith(WORKBOOK_SUFFIXES):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # Reading it as a table gives them.
            log = Log(source, named)
    except InputError:
        return None
    if log.format != "table":
        return log
    layout = log.layout
    is_paid = layout and layout.reward and (layout.step or "reward" in plain_name(layout.reward))
    return log if is_paid else None


def table_or_log(source: Any, named: Named, as_table: Callable[[], T], as_log: Callable[[Log], T]) -> T:
    """Read a source as a table or, where it cannot be one, as a trainer's log."""
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source))
    log = trainers_log(source, named) if is_folder else None
    if log is not None and (log.layout is None or Path(source, trl.FOLDER).expanduser().is_dir()):
        return as_log(log)
    try:
        return as_table()
    except InputError:
        log = log or trainers_log(source, named)
        if log is None:
            raise
    return as_log(log)


def with_warning(log: Log) -> Iterator[Rollout]:
    """Yield a log's rollouts, and then warn of any damage."""
    yield from log
    if log.damage.count:
        warnings.warn(
            f"Damaged lines were passed over: {log.damage.count:,}. {' '.join(log.damage.first[:3])}",
            stacklevel=2,
        )


def tasks_in(log: Log) -> Iterator[Task]:
    """Yield a task for each rollout that has a prompt, with its response and its step in the metadata."""
    ids: dict[tuple[str, str], str] = {}
    for rollout in with_warning(log):
        if not rollout.prompt.strip():
            continue
        task = rollout.as_task()
        task_id = ids.setdefault((task.prompt, repr(task.reference)), str(len(ids)))
        step = {} if rollout.step is None else {"step": rollout.step}
        metadata = {**task.metadata, **step, "response": rollout.response}
        yield dataclasses.replace(task, id=task_id, metadata=metadata)
    if not ids:
        raise InputError(f"{log.name} holds no prompts, so it has no tasks.")
