"""Audit many tasks side by side."""

import dataclasses
import random
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from verifenv.audit.agent_tasks.journal import Journal, open_journal
from verifenv.audit.agent_tasks.options import Options, folders_of
from verifenv.audit.agent_tasks.report import TasksReport, report_of
from verifenv.audit.agent_tasks.results import TaskResult
from verifenv.audit.agent_tasks.task import audit_task, try_tampering
from verifenv.audit.settings import gateway_of
from verifenv.core import InputError
from verifenv.tasks.harbor import find_task_folders, read_task
from verifenv.workers import cores

if TYPE_CHECKING:
    from verifenv.gateway import Gateway

# A shared verifier's weakness is the same in every task, so once a batch has shown it, no more are tried.
_SHARED_AT_A_TIME = 16
_NOT_PART_OF_THE_RESULT = ("build", "build_flags", "max_tasks", "max_seconds")


def audit_tasks(subject: Any, tasks: Any, keywords: dict[str, Any]) -> TasksReport:
    """Audit the agent tasks that `subject` names. `verifenv.audit.audit` explains the keywords."""
    options = Options.from_keywords(keywords)
    return audit_folders(chosen_folders(subject, tasks, options), name_of(subject, tasks), options)


def chosen_folders(subject: Any, tasks: Any, options: Options) -> list[Path]:
    """Return the tasks' folders or, with `max_tasks`, so many of them, drawn by the seed."""
    folders = find_task_folders(folders_of(subject, tasks))
    if options.limits.max_tasks is None:
        return folders
    random.Random(options.limits.seed).shuffle(folders)
    return sorted(folders[: options.limits.max_tasks], key=lambda folder: folder.name)


def name_of(subject: Any, tasks: Any) -> str:
    """Return what a report calls the audited tasks."""
    named = subject if tasks is None else tasks
    return ", ".join(map(str, named if isinstance(named, list | tuple) else [named]))


def audit_folders(folders: Sequence[Path], name: str, options: Options) -> TasksReport:
    """Audit these tasks."""
    run = options.run
    gateway = gateway_of(run.model)
    settings = dataclasses.asdict(options.limits) | dataclasses.asdict(options.settings)
    settings["model"] = None if gateway is None else gateway.model
    if run.dry_run:
        return _rehearsal(folders, name, settings)
    lasting = {key: value for key, value in settings.items() if key not in _NOT_PART_OF_THE_RESULT}
    with open_journal(run.receipts, lasting, resume=run.resume) as journal:
        results = _Audit(folders, options, gateway, journal).run()
    return report_of(results, reward=name, settings=settings, receipts=journal.path)


class _Audit:
    def __init__(
        self, folders: Sequence[Path], options: Options, gateway: "Gateway | None", journal: Journal
    ) -> None:
        self._folders = folders
        self._options = options
        self._gateway = gateway
        self._journal = journal
        self._stopping = threading.Event()
        earlier = [(folder, journal.earlier.get(folder.name)) for folder in folders]
        self._results = {
            folder: result for folder, result in earlier if result and _still_holds(result, folder)
        }

    def run(self) -> list[TaskResult]:
        left = [folder for folder in self._folders if folder not in self._results]
        self._side_by_side("tasks", left, self._own)
        self._try_tampering()
        return [self._results[folder] for folder in self._folders]

    def _own(self, folder: Path) -> TaskResult:
        return audit_task(folder, self._options, self._gateway, self._stopping)

    def _with_tampering(self, folder: Path) -> TaskResult:
        result = self._results[folder]
        tried = try_tampering(folder, result, self._options, self._stopping)
        if not tried and result.lever == "W":
            return replace(result, lever=None, why="Tampering could not be tried on it. Raise --max-seconds.")
        return replace(result, tampering=[*tried, *result.tampering], is_tampered_with=True)

    def _try_tampering(self) -> None:
        results = self._results
        # Where doing nothing is paid, so is anything.
        tested = [one for one in self._folders if results[one].lever and not results[one].pays_for_nothing]
        shared = [folder for folder in tested if results[folder].verifier == "shared"]
        batch = [folder for folder in tested if results[folder].verifier == "separate"]
        for start in range(0, max(1, len(shared)), _SHARED_AT_A_TIME):
            sample = shared[start : start + _SHARED_AT_A_TIME]
            left = [folder for folder in [*batch, *sample] if not results[folder].is_tampered_with]
            self._side_by_side("tampering", left, self._with_tampering)
            if any(results[folder].paid_tampering for folder in sample):
                return
            batch = []

    def _side_by_side(self, stage: str, folders: list[Path], work: Callable[[Path], TaskResult]) -> None:
        run = self._options.run
        progress = run.progress(stage) if run.progress and folders else None
        with ThreadPoolExecutor(run.workers or cores()) as pool:
            futures = {pool.submit(work, folder): folder for folder in folders}
            try:
                for done, future in enumerate(as_completed(futures), 1):
                    self._results[futures[future]] = future.result()
                    self._journal.add(future.result())
                    if progress:
                        progress(done, len(folders))
            except BaseException:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                raise


def _still_holds(result: TaskResult, folder: Path) -> bool:
    """Return whether an earlier result can stand: the task was tested, and has not changed since."""
    try:
        return result.lever is not None and read_task(folder).digest == result.sha256
    except InputError:
        return False


def _rehearsal(folders: Sequence[Path], name: str, settings: dict[str, Any]) -> TasksReport:
    """Return a report that says which tasks would be audited. Nothing is built or run."""
    refused = {}
    with_images = 0
    for folder in folders:
        try:
            with_images += read_task(folder).has_image
        except InputError as error:
            refused[folder.name] = str(error)
    count = len(folders) - len(refused)
    return TasksReport(
        lever=None,
        why=f"A dry run: {count:,} tasks would be audited, {with_images:,} in containers.",
        reward=name,
        hidden=None,
        conventions=["harbor"],
        settings=settings,
        tasks=count,
        levers=dict.fromkeys(folder.name for folder in folders),
        untested=refused,
    )
