"""The paths that the viewer was given, and the runs in them by name."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

from verifenv.core import InputError, ReceiptError
from verifenv.core.terminal import printable
from verifenv.web.viewer.damage import Check
from verifenv.web.viewer.finding import MAX_FILES, Entry, Finder, Look
from verifenv.web.viewer.latest import Latest
from verifenv.web.viewer.ledgers import Events
from verifenv.web.viewer.logs import Rollouts
from verifenv.web.viewer.receipts import Receipts
from verifenv.web.viewer.scans import SavedScan
from verifenv.web.viewer.source import Document, GoneError, Source

_ONE_FILE: dict[str, Callable[[Path], Source]] = {"receipts": Receipts, "ledger": Events, "scan": SavedScan}
_KEPT_OPEN = 8
_MOST_PROBLEMS = 20  # of a folder's, which are listed


class _Given:
    """One path, which is looked at again whenever the page asks."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        self.path = Path(os.path.abspath(path))
        self.check = Check(self.path) if path.is_dir() else None
        finder = Finder(self.path)
        self.last = finder.look()
        if not self.last.entries and not path.is_dir():
            raise InputError(" ".join([f"{path} holds no receipts, scan or log.", *self.last.refusals]))
        self._latest = Latest(finder.look)

    def look(self) -> Look:
        result = self._latest.get(time.monotonic())
        self.last = self.last if result is None else result.value
        return self.last


class Runs:
    """The runs that were given. Only the few that were last looked at are read and followed.

    A run's name is its path, from the working folder if it lies in there. No other run has a say in it.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._home = Path.cwd()
        self._given = [_Given(path.expanduser()) for path in dict.fromkeys(paths)]
        self._lock = threading.Lock()
        self._open: dict[tuple[Path, str], Source] = {}
        self._list([given.last for given in self._given])
        if self._left_out:
            raise InputError(f"That is over {MAX_FILES:,} files. Name fewer.")

    def __len__(self) -> int:
        return len(self._entries)

    def _short(self, path: Path) -> Path:
        is_inside = path.is_relative_to(self._home) and path != self._home
        return path.relative_to(self._home) if is_inside else path

    def _name(self, path: Path) -> str:
        return printable(self._short(path).as_posix()).replace("\n", r"\n")

    def _list(self, looks: Sequence[Look]) -> None:
        entries = {self._name(entry.path): entry for look in looks for entry in look.entries}
        self._entries = dict(itertools.islice(entries.items(), MAX_FILES))
        self._left_out = len(entries) - len(self._entries)

    def listing(self) -> Document:
        """Look again. Return each run's `name` and `label`, and what the check finds in each folder."""
        self._list([given.look() for given in self._given])
        entries = self._entries
        runs = [
            {"name": name, "label": label, "kind": entries[name].kind}
            for name, label in zip(entries, _labels(list(entries)), strict=True)
        ]
        folders = [self._folder(given, given.check) for given in self._given if given.check]
        return {
            "is_watching": bool(self._given),
            "runs": runs,
            "left_out": self._left_out,
            "folders": folders,
        }

    def _folder(self, given: _Given, check: Check) -> Document:
        look = given.last
        found = check.found(look.stamp)
        logs = {entry.path for entry in look.entries if entry.kind == "log"}

        def listed(problems: list[ReceiptError]) -> Document:
            # The check takes any JSON Lines for receipts, a trainer's too.
            ours = [
                one
                for one in problems
                if logs.isdisjoint([Path(one.path), *Path(one.path).parents]) or not one.line
            ]
            shown = [
                ReceiptError(self._name(Path(one.path)), one.line, one.problem)
                for one in ours[:_MOST_PROBLEMS]
            ]
            return {"count": len(ours), "first": list(map(str, shown))}

        return {
            "name": self._name(given.path),
            "is_checked": found.is_current,
            "damage": listed(found.damage),
            "unfinished": listed(found.unfinished),
            "refused": {"count": len(look.refusals), "first": look.refusals[:_MOST_PROBLEMS]},
        }

    def open(self, name: str) -> tuple[str, Source]:
        """Return the run of this name, or the only one whose path ends so, with its full name."""
        entries = self._entries
        ending = PurePath(name).parts
        fitting = (
            [name]
            if name in entries
            else [
                other
                for other, entry in entries.items()
                if ending and entry.path.parts[-len(ending) :] == ending
            ]
        )
        if len(fitting) > 1:
            raise GoneError(f"Several runs are named {name}. Choose one.")
        if not fitting or not entries[fitting[0]].path.exists():
            raise GoneError(
                f"There is no run {name} here. It is gone, or the viewer was started on other files."
            )
        entry = entries[fitting[0]]
        with self._lock:
            source = self._open.pop((entry.path, entry.kind), None) or self._source(fitting[0], entry)
            self._open[entry.path, entry.kind] = source
            if len(self._open) > _KEPT_OPEN:
                del self._open[next(iter(self._open))]
        source.refresh()
        return fitting[0], source

    def _source(self, name: str, entry: Entry) -> Source:
        path = self._short(entry.path)  # Messages name it.
        if entry.kind == "log":
            return Rollouts(path, lambda: self._entries.get(name, entry).stamp)
        return _ONE_FILE[entry.kind](path)

    def follow(self, stop: threading.Event) -> None:
        """Read on in large files until `stop` is set, in turns, so that none keeps another waiting."""
        while not stop.is_set():
            with self._lock:
                behind = [source for source in self._open.values() if source.is_reading]
            has_more = [source.refresh() for source in behind]
            if not any(has_more):
                stop.wait(0.05)


def _labels(names: list[str]) -> list[str]:
    """Return the names without the folders that they all begin with."""
    paths = [PurePath(name) for name in names]
    folders = paths[0].parents if paths else ()
    shared = next((one for one in folders if all(one in path.parents for path in paths)), None)
    return names if shared is None else [path.relative_to(shared).as_posix() for path in paths]
