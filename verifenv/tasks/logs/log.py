"""Tell a log's format, and read it."""

import os
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

from verifenv.core import InputError, Task
from verifenv.receipts.folder import RECEIPTS
from verifenv.tasks.files import find_sources, source_name
from verifenv.tasks.logs.layout import chosen_columns
from verifenv.tasks.logs.receipts import ReceiptsReader, is_receipts
from verifenv.tasks.logs.records import Records
from verifenv.tasks.logs.rollout import Damage, Notes, Reader, Rollout
from verifenv.tasks.logs.table import TableReader
from verifenv.tasks.logs.verl import VerlReader, is_verl


class Log:
    """The rollouts in a trainer's log. They can be read any number of times, and are never held together.

    Args:
        path: A file or a folder, or "-" for standard input.
        columns: The columns with unusual names, by role: step, prompt, response, reward, reference or group.

    Attributes:
        name: What messages call the log.
        format: "verl", "TRL", "Inspect", "OpenAI messages", "Harbor", "ATIF", "receipts" or "table".
        has_rewards: Whether the log has rewards at all.
        notes: Sentences on the choices that were made in reading it.
        damage: What the latest reading passed over.
    """

    def __init__(self, path: str | os.PathLike[str], columns: Mapping[str, str | None] | None = None) -> None:
        self.name = source_name(path)
        self.notes = Notes()
        self.damage = Damage()
        self._reader = _reader(path, chosen_columns(columns), self.notes)
        self.format = self._reader.format
        self.has_rewards = self._reader.has_rewards

    def __iter__(self) -> Iterator[Rollout]:
        damage = self.damage = Damage()
        rollouts = self._reader.rollouts(damage)
        first = next(rollouts, None)
        if first is None:
            raise InputError(" ".join([f"{self.name} holds no rollout that can be read.", *damage.first[:1]]))
        return chain([first], rollouts)

    @staticmethod
    def task(rollout: Rollout) -> Task:
        """Return the task that a rollout answers, so that a reward in any convention can score it again."""
        return rollout.as_task()


def _reader(path: str | os.PathLike[str], named: Mapping[str, str], notes: Notes) -> Reader:
    if Path(path, RECEIPTS).expanduser().is_dir():
        path = Path(path, RECEIPTS)
    sources = find_sources(path)
    if is_receipts(sources[0]):
        return ReceiptsReader(sources, notes)
    _, cells = next(Records(sources[0], set()).read(Damage()), (0, {}))
    if is_verl(cells, sources[0].stem):
        return VerlReader(sources, named, notes)
    return TableReader(sources, named, notes)
