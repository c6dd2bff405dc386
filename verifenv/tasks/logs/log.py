"""Tell a log's format, and read it."""

import logging
import os
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from verifenv.core import InputError
from verifenv.tasks.columns import Column, cell_at
from verifenv.tasks.files import STANDARD_INPUT, find_sources, source_name
from verifenv.tasks.logs import atif, harbor, inspect, receipts, trl, verl
from verifenv.tasks.logs.cells import as_step
from verifenv.tasks.logs.folder import files_in
from verifenv.tasks.logs.layout import chosen_columns
from verifenv.tasks.logs.receipts import ReceiptsReader
from verifenv.tasks.logs.records import Records
from verifenv.tasks.logs.rollout import Damage, Notes, Reader, Rollout
from verifenv.tasks.logs.table import TableReader, header_names

_REFERENCES_WITHIN = 10_000  # rollouts
_log = logging.getLogger("verifenv.tasks.columns")


class Log:
    """The rollouts in a trainer's log. They can be read any number of times, and are never held together.

    Args:
        path: A file or a folder, or "-" for standard input.
        columns: The columns with unusual names, by role: step, prompt, response, reward, reference or group.

    Attributes:
        name: What messages call the log.
        format: "verl", "TRL", "Inspect", "OpenAI messages", "Harbor", "ATIF", "receipts" or "table".
        has_rewards: Whether the log has rewards at all.
        has_probes: Whether it holds an audit's receipts, whose answers no policy wrote.
        notes: Sentences on the choices that were made in reading it.
        damage: What the latest reading passed over.
        layout: The columns that were chosen, if the format is a kind of table.
    """

    def __init__(self, path: str | os.PathLike[str], columns: Mapping[str, str | None] | None = None) -> None:
        self.name = source_name(path)
        self.notes = Notes()
        self.damage = Damage()
        self._named = chosen_columns(columns)
        self._reader = _reader(path, self._named, self.notes)
        self._has_told = False
        self.format = self._reader.format
        self.has_rewards = self._reader.has_rewards
        self.has_probes = isinstance(self._reader, ReceiptsReader) and self._reader.has_probes
        self.layout = self._reader.layout if isinstance(self._reader, TableReader) else None

    def __iter__(self) -> Iterator[Rollout]:
        damage = self.damage = Damage()
        rollouts = self._reader.rollouts(damage)
        first = next(rollouts, None)
        if first is None:
            raise InputError(" ".join([f"{self.name} holds no rollout that can be read.", *damage.first[:1]]))
        if self.layout is None and self._named:
            return self._with_named(first, chain([first], rollouts))
        if self.layout is not None and not self._has_told:
            _log.debug("Columns of %s: %s.", self.name, self.layout.describe())
            self._has_told = True
        return chain([first], rollouts)

    def _with_named(self, first: Rollout, rollouts: Iterator[Rollout]) -> Iterator[Rollout]:
        """Take the columns that the user named from the metadata, in a format that is no table."""
        fixed = {"prompt", "response", "id"} | ({"reward"} if self.format == "receipts" else set())
        for role in fixed.intersection(self._named):
            raise InputError(
                f"{self.name} is {self.format}, which has its own {role}. Leave out --{role}-column."
            )
        names = {
            role: Column(role, first.cells, name, self.name).names[0]
            for role, name in self._named.items()
            if role != "reward"
        }
        for rollout in rollouts:
            cells = {role: cell_at(rollout.cells, name) for role, name in names.items()}
            rollout.reference = cells.get("reference", rollout.reference)
            rollout.group = str(cells.get("group", rollout.group))
            try:
                rollout.step = as_step(cells.get("step", rollout.step))
            except ValueError as error:
                self.damage.add(f"{rollout.where}: {error}")
                continue
            yield rollout

    def has_references(self) -> bool:
        """Return whether any of the first rollouts has a reference."""
        return any(rollout.reference is not None for rollout in islice(self, _REFERENCES_WITHIN))

    def is_damaged(self) -> bool:
        """Read up to the first damage, and return whether there is any."""
        damage = Damage()
        return any(damage.count for _ in self._reader.rollouts(damage)) or damage.count > 0


def _reader(given: str | os.PathLike[str], named: Mapping[str, str], notes: Notes) -> Reader:
    reward = named.get("reward")
    path = Path(given).expanduser()
    is_on_disk = os.fspath(given) not in ("", STANDARD_INPUT) and os.path.exists(path)
    trials = harbor.find_trials(path) if is_on_disk else []
    if trials:
        return harbor.HarborReader(trials, reward, notes)
    sources = files_in(path, named, notes) if is_on_disk and path.is_dir() else find_sources(given)
    if inspect.is_inspect(sources[0]):
        return inspect.InspectReader(sources, reward, notes)
    if receipts.is_receipts(sources[0]):
        return receipts.ReceiptsReader(sources, notes)
    known = header_names(named) | atif.KNOWN
    first_rows = ((source, cells) for source in sources for _, cells in Records(source, known).read(Damage()))
    source, cells = next(first_rows, (sources[0], {}))
    if atif.is_atif(cells):
        return atif.AtifReader(sources, reward)
    if verl.is_verl(cells, source.stem):
        return verl.VerlReader(sources, named, notes)
    if trl.is_trl(cells, source.stem):
        return trl.TrlReader(sources, named, notes)
    return TableReader(sources, named, notes)
