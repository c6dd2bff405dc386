"""Find the runs in a file or a folder: receipts, ledgers, saved scans and trainers' logs."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from verifenv.core import InputError
from verifenv.receipts import folder, ledger
from verifenv.receipts.format import FORMAT
from verifenv.scan.report import FORMAT as SCAN_FORMAT
from verifenv.tasks.logs import Log
from verifenv.tasks.logs.cells import step_in_name
from verifenv.tasks.logs.folder import TABLE
from verifenv.tasks.logs.harbor import find_trials
from verifenv.web.viewer.latest import stamp_of

Kind = Literal["receipts", "ledger", "scan", "log"]

MAX_FILES = 5_000
_MOST_TRIED = 200  # files and folders that one look opens, to see whether they are logs
_OURS = (".jsonl", ".json")
# A file that is one step or one shard of a log. run1.jsonl and run2.jsonl are two logs.
_PIECE = re.compile(
    r"^\d+\.|"
    r"(step|iter(ation)?|epoch|ckpt|checkpoint|completion|rollout|episode|part|shard|rank)s?[-_ =]?\d",
    re.I,
)
_HARBOR_RESULT = "result.json"
_SCAN = re.compile(rb'"format"\s*:\s*"%b"' % re.escape(SCAN_FORMAT.encode()))


Files = dict[Path, object]  # with the stamp of each


class Entry(NamedTuple):
    """A run, and what changes whenever its files do."""

    path: Path
    kind: Kind
    stamp: object


class Look(NamedTuple):
    """The runs at a path, why its other tables are none, and what changes whenever any file there does."""

    entries: list[Entry]
    refusals: list[str]
    stamp: object


class Finder:
    """Looks at one path again and again, and opens only the files that are new or have changed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._kinds: dict[Path, tuple[object, Kind | None]] = {}
        self._logs: set[Path] = set()
        self._refused: dict[Path, tuple[object, str]] = {}
        self._refusals: list[str] = []
        self._tries_left = 0

    def look(self) -> Look:
        """Return the runs that are there now, with the ledgers after the others."""
        self._tries_left = _MOST_TRIED
        self._refusals = []
        if not self.path.is_dir():
            return self._look_at_file()
        entries: list[Entry] = []
        stamps = []
        results: list[Path] = []  # Our own results folders hold tables, and no logs.
        for parent, children, names in os.walk(self.path):
            here = Path(parent)
            children[:] = sorted(name for name in children if not name.startswith("."))
            files: Files = {here / name: stamp_of(here / name) for name in sorted(names) if name[0] != "."}
            stamps.append(hash(tuple(files.items())))
            for entry in self._own(files):
                entries.append(entry)
                del files[entry.path]
            if _holds_results(here):
                results.append(here)
            if not any(map(here.is_relative_to, results)):
                entries += (
                    self._harbor_job(here, children)
                    or self._logs_among(here, files)
                    or self._log_in_steps(here, children)
                )
        entries.sort(key=lambda entry: entry.kind == "ledger")
        return Look(entries, self._refusals, hash(tuple(stamps)))

    def _look_at_file(self) -> Look:
        stamp = stamp_of(self.path)
        if stamp is None:
            return Look([], [], None)
        kind = self._kind(self.path, stamp)
        if kind is None and self._is_log(self.path, stamp):
            kind = "log"
        return Look([] if kind is None else [Entry(self.path, kind, stamp)], self._refusals, stamp)

    def _own(self, files: Files) -> list[Entry]:
        kinds = {file: self._kind(file, stamp) for file, stamp in files.items() if file.suffix in _OURS}
        return [Entry(file, kind, files[file]) for file, kind in kinds.items() if kind]

    def _kind(self, file: Path, stamp: object) -> Kind | None:
        known_at, kind = self._kinds.get(file, ((), None))
        if known_at != stamp:
            kind = _kind_of(file)
            self._kinds[file] = stamp, kind
        return kind

    def _harbor_job(self, here: Path, children: list[str]) -> list[Entry]:
        """Return the folder if it is a job or a trial of Harbor's, and keep the walk out of its trials."""
        results = [here / _HARBOR_RESULT, *(here / child / _HARBOR_RESULT for child in children)]
        stamp = tuple(filter(None, map(stamp_of, results)))
        try:
            trials = set(find_trials(here)) if stamp else set()
        except InputError:  # A trial has just been removed.
            return []
        if not any(here in (trial, trial.parent) for trial in trials):
            return []
        children[:] = [child for child in children if trials.isdisjoint([here, here / child])]
        return [Entry(here, "log", stamp)]

    def _logs_among(self, here: Path, files: Files) -> list[Entry]:
        """Return the folder itself if it is one log, and otherwise each of its tables that is."""
        tables = {file: stamp for file, stamp in files.items() if TABLE.fullmatch(file.name)}
        stamp = tuple(tables.values())
        if any(_PIECE.search(file.name) and file.suffix != ".eval" for file in tables) and self._is_log(
            here, stamp
        ):
            return [Entry(here, "log", stamp)]
        return [Entry(file, "log", stamp) for file, stamp in tables.items() if self._is_log(file, stamp)]

    def _log_in_steps(self, here: Path, children: list[str]) -> list[Entry]:
        """Return the folder if it is a log with a folder for each step, and keep the walk out of those."""
        if not children or any(step_in_name(child) is None for child in children):
            return []
        files: Files = {
            file: stamp_of(file) for file in sorted(here.glob("[!.]*/[!.]*")) if TABLE.fullmatch(file.name)
        }
        stamp = tuple(files.values())
        if not files or self._own(files) or not self._is_log(here, stamp):
            return []
        children.clear()
        return [Entry(here, "log", stamp)]

    def _is_log(self, path: Path, stamp: object) -> bool:
        """Return whether the loaders read it. Once they have, it stays listed, and shows any later error."""
        if path in self._logs:
            return True
        refused_at, refusal = self._refused.get(path, ((), ""))
        if refused_at != stamp:
            if not self._tries_left:
                return False
            self._tries_left -= 1
            refusal = _refusal(path, needs_rewards=path != self.path)
            self._refused[path] = stamp, refusal
        if refusal:
            self._refusals.append(refusal)
        else:
            self._logs.add(path)
        return not refusal


def _holds_results(here: Path) -> bool:
    has_summary = (here / folder.MANIFEST).exists() and (here / folder.RECEIPTS).is_dir()
    return has_summary or ledger.is_ledger(here / ledger.LEDGER)


def _refusal(path: Path, *, needs_rewards: bool) -> str:
    """Return why a file or a folder is not shown as a log, or "" if it is."""
    try:
        log = Log(path)
        iter(log)
    except InputError as error:
        return str(error)
    if log.format == "receipts" and path.is_dir():
        return f"{path} holds receipts too, so its tables are read one by one."
    if needs_rewards and not log.has_rewards:
        return f"{path} has no rewards. To see it all the same, name it on the command line."
    return ""


def _kind_of(file: Path) -> Kind | None:
    """Tell our own files by their start. Receipts that have lost their header are receipts still."""
    if not file.is_file():
        return None
    if ledger.is_ledger(file):
        return "ledger"
    try:
        with file.open("rb") as opened:
            start = opened.read(128)
    except OSError:
        return None
    if FORMAT.encode() in start or start.startswith(b'{"type":"step","episode":'):
        return "receipts"
    return "scan" if _SCAN.search(start.replace(b"\0", b"")) else None  # PowerShell saves UTF-16
