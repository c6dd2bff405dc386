"""Keep each task's result as it comes, in a ledger, so that a killed audit can be resumed."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from verifenv.audit.agent_tasks.results import TaskResult
from verifenv.core import InputError
from verifenv.receipts.format import encode, own_versions
from verifenv.receipts.ledger import Ledger, is_ledger
from verifenv.receipts.writer import StrPath, numbered, receipts_path

KIND = "task-audit"
VERSION = 1


class Journal:
    """The results so far. A later line about a task replaces an earlier one."""

    def __init__(self, ledger: Ledger | None) -> None:
        self._ledger = ledger
        events = [] if ledger is None else ledger.of_type("task")
        results = [msgspec.convert(event["result"], TaskResult) for event in events]
        self.earlier = {result.name: result for result in results}
        self.path = None if ledger is None else str(ledger.path)

    def add(self, result: TaskResult) -> None:
        """Write a task's result to the disk."""
        if self._ledger is not None:
            self._ledger.add("task", result=result)


@contextlib.contextmanager
def open_journal(receipts: StrPath | None, settings: dict[str, Any], *, resume: bool) -> Iterator[Journal]:
    """Begin a journal under the next free name or, with `resume`, go on with the latest."""
    if receipts is None:
        yield Journal(None)
        return
    taken: list[Path] = []
    for free in numbered(receipts_path(receipts)):
        if not free.exists():
            break
        taken.append(free)
    path = taken[-1] if resume and taken else free
    if path.exists() and path.stat().st_size and not is_ledger(path):
        raise InputError(f"Cannot resume {path}: it is no audit of agent tasks.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with Ledger.held(path) as ledger:
        if ledger.events:
            _check_same(path, ledger.events[0], json.loads(encode(settings)))
        else:
            ledger.begin(KIND, kind_version=VERSION, settings=settings, versions=own_versions())
        yield Journal(ledger)


def _check_same(path: Path, header: dict[str, Any], settings: dict[str, Any]) -> None:
    if (header.get("kind"), header.get("kind_version")) != (KIND, VERSION):
        raise InputError(f"Cannot resume {path}: it is no audit of agent tasks that this version can read.")
    for name, value in settings.items():
        if header["settings"].get(name) != value:
            raise InputError(
                f"Cannot resume {path}: its {name} was {header['settings'].get(name)!r}, not {value!r}."
            )
