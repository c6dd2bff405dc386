"""Agent tasks as an environment's tasks, and the way back from what receipts keep of one."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from verifenv.core import InputError, Task
from verifenv.envs.workspace.settings import Settings
from verifenv.envs.workspace.stock import KINDS, stock_folder
from verifenv.envs.workspace.system import System
from verifenv.tasks.harbor import AgentTask, find_task_folders, read_task
from verifenv.tasks.harbor.folder import FOLDER_KEY, Folders
from verifenv.tasks.sets import FiniteTasks

# Receipts are data, so they can turn on neither a build nor a network.
_RECORDED = ("base_image", "command_timeout", "memory_mb", "disk_mb", "scale")


class WorkspaceTasks(FiniteTasks):
    """The tasks of a folder, or the built-in ones.

    Args:
        source: One or more folders, or None for built-in tasks.
        stock: Which of those: "flawed" or "sound".
        split: As for any finite set.
        settings: How the tasks are run.

    Attributes:
        systems: What starts each task's machines, by its id.
    """

    def __init__(self, source: Folders | None, stock: str, split: str, settings: Settings) -> None:
        tasks = _read_all(find_task_folders(stock_folder(stock) if source is None else source))
        self.systems = {task.name: System(task, settings) for task in tasks}
        given, usual = dataclasses.asdict(settings), dataclasses.asdict(Settings())
        unusual = {name: given[name] for name in _RECORDED if given[name] != usual[name]}
        records = [{"built_in": stock} if source is None else _whence(task, source) for task in tasks]
        pairs = zip(tasks, records, strict=True)
        super().__init__(
            [Task(task.name, task.instruction, None, one | unusual) for task, one in pairs], split
        )


def system_of(task: Task) -> System:
    """Return the system of a task from what it records. Raise `InputError` if the folder is not as it was."""
    metadata = task.metadata
    if metadata.get("built_in") in KINDS:
        folder = stock_folder(metadata["built_in"]) / Path(task.id).name
    elif isinstance(metadata.get(FOLDER_KEY), str):
        folder = Path(metadata[FOLDER_KEY]).expanduser()
    else:
        raise InputError("This is no agent task. Play one in Workspace-v0.")
    if not (folder / "task.toml").is_file():
        raise InputError(f"There is no task at {folder}. If it has moved, replay with --tasks FOLDER.")
    found = read_task(folder.resolve())
    # A built-in task may be corrected in a later version, and its replay then says what differs.
    if "built_in" not in metadata and found.digest != metadata.get("sha256"):
        raise InputError(f"The task at {folder} has changed since it was played.")
    return System(found, Settings(**{name: metadata[name] for name in _RECORDED if name in metadata}))


def _read_all(folders: list[Path]) -> list[AgentTask]:
    tasks = []
    problems = []
    for folder in folders:
        try:
            tasks.append(read_task(folder))
        except InputError as error:
            problems.append(f"The task {folder.name} cannot be played. {error}")
    if len(problems) > 1:
        raise InputError(f"{problems[0]} Nor can {len(problems) - 1} more, which `verifenv audit` lists.")
    if problems:
        raise InputError(problems[0])
    return tasks


def _whence(task: AgentTask, source: Folders) -> dict[str, Any]:
    """Return where a task lies, with no more of its path than the user gave, and its hash."""
    roots = source if isinstance(source, list | tuple) else [source]
    if any(Path(str(root)).expanduser().is_absolute() for root in roots):
        is_at_home = task.folder.is_relative_to(Path.home())
        folder = str(Path("~", task.folder.relative_to(Path.home())) if is_at_home else task.folder)
    else:
        folder = os.path.relpath(task.folder)
    return {FOLDER_KEY: folder, "sha256": task.digest}
