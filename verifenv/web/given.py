"""The receipts files that the viewer was given."""

import itertools
import threading
import warnings
from collections.abc import Sequence
from pathlib import Path

from verifenv.checks.folder import receipts_under
from verifenv.core import InputError, ReceiptError
from verifenv.receipts.ledger import is_ledger
from verifenv.receipts.reader import Lines
from verifenv.web.index import Index

MAX_FILES = 5_000
_INDEXES_KEPT = 8


class Runs:
    """The files that were given. Only the few that were last looked at are read and followed."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._lock = threading.Lock()
        self._open: dict[int, Index] = {}

    def __getitem__(self, place: int) -> Index:
        if place >= len(self.paths):
            raise InputError(f"There is no run {place}.")
        with self._lock:
            index = self._open.pop(place, None)
            if index is None:
                index = Index(self.paths[place])
                index.advance()
            self._open[place] = index
            if len(self._open) > _INDEXES_KEPT:
                del self._open[next(iter(self._open))]
        return index

    def follow(self, stop: threading.Event) -> None:
        """Read on in the open files until `stop` is set, in turns, so that none keeps another waiting."""
        while not stop.is_set():
            with self._lock:
                indexes = list(self._open.values())
            advanced = [index.advance() for index in indexes]
            if not any(advanced):
                stop.wait(0.25)

    def names(self) -> list[str]:
        """Return the files' names, with as many folders as tell them apart."""
        parts = [path.parts for path in self.paths]
        depth = next(n for n in itertools.count(1) if len({path[-n:] for path in parts}) == len(parts))
        return ["/".join(path[-depth:]) for path in parts]


def find_runs(paths: Sequence[Path]) -> Runs:
    """Return the receipts files among these files and in these folders."""
    found: dict[Path, None] = {}
    for path in map(Path.expanduser, paths):
        inside = [file for file in receipts_under(path) if not (path.is_dir() and is_ledger(file))]
        if len(found) + len(inside) > MAX_FILES:
            raise InputError(f"That is over {MAX_FILES:,} files. Name fewer.")
        usable = [file.resolve() for file in inside if _is_receipts(file, named=file == path)]
        if not usable:
            raise InputError(f"{path} holds no receipts (*.jsonl).")
        found |= dict.fromkeys(usable)
    return Runs([*found])


def _is_receipts(file: Path, *, named: bool) -> bool:
    try:
        return bool(Lines(file).header())
    except ReceiptError as error:
        if named:
            raise
        warnings.warn(f"Skipped {error}", stacklevel=2)
        return False
