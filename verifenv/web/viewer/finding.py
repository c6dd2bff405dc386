"""Find the runs in a file or a folder: receipts, ledgers, saved scans and trainers' logs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from verifenv.core import InputError
from verifenv.receipts import folder, ledger
from verifenv.receipts.format import FORMAT
from verifenv.tasks.logs import Log
from verifenv.web.viewer.latest import stamp_of

Kind = Literal["receipts", "ledger", "scan", "log"]

MAX_FILES = 5_000
_MOST_TRIED = 200  # files and folders that one look opens, to see whether they are logs
_OURS = (".jsonl", ".json")
_TABLE = re.compile(r".*\.(jsonl?|ndjson|csv|tsv|parquet|eval)(\.(gz|zst|xz|bz2))?", re.I)
_SEPARATE_RUNS = re.compile(r"run|seed|exp|trial", re.I)  # run1.jsonl and run2.jsonl are not one log's steps
_HARBOR_RESULT = "result.json"
_SCAN = re.compile(rb'"format"\s*:\s*"scan"')


class Entry(NamedTuple):
    """A run, and what changes whenever its files do."""

    path: Path
    kind: Kind
    stamp: object


class Look(NamedTuple):
    """The runs at a path, and what changes whenever any file there does."""

    entries: list[Entry]
    stamp: object


class Finder:
    """Looks at one path again and again, and opens only the files that are new or have changed.

    Attributes:
        why_no_log: What the latest file that was no log was refused for.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.why_no_log = ""
        self._kinds: dict[Path, tuple[object, Kind | None]] = {}
        self._logs: dict[Path, tuple[object, bool]] = {}
        self._tries_left = 0

    def look(self) -> Look:
        """Return the runs that are there now, with the ledgers after the others."""
        self._tries_left = _MOST_TRIED
        if not self.path.is_dir():
            return self._look_at_file()
        entries: list[Entry] = []
        stamps = []
        results: list[Path] = []  # Our own results folders hold tables, and no logs.
        for parent, children, names in os.walk(self.path):
            here = Path(parent)
            children[:] = sorted(name for name in children if not name.startswith("."))
            files = {here / name: stamp_of(here / name) for name in sorted(names) if not name.startswith(".")}
            stamps.append(hash(tuple(files.items())))
            own = list(self._own(files))
            entries += own
            if any(entry.kind == "ledger" and entry.path.name == ledger.LEDGER for entry in own) or (
                folder.MANIFEST in names and folder.RECEIPTS in children
            ):
                results.append(here)
            if not any(map(here.is_relative_to, results)):
                taken = {entry.path for entry in own}
                entries += self._logs_in(
                    here, children, {file: files[file] for file in files if file not in taken}, bool(own)
                )
        return Look(sorted(entries, key=lambda entry: entry.kind == "ledger"), hash(tuple(stamps)))

    def _look_at_file(self) -> Look:
        stamp = stamp_of(self.path)
        if stamp is None:
            return Look([], None)
        kind = self._kind(self.path, stamp)
        if kind is None and self._is_log(self.path, stamp):
            kind = "log"
        return Look([] if kind is None else [Entry(self.path, kind, stamp)], stamp)

    def _own(self, files: dict[Path, tuple[int, int, int] | None]) -> Iterator[Entry]:
        for file, stamp in files.items():
            kind = self._kind(file, stamp) if file.suffix in _OURS else None
            if kind:
                yield Entry(file, kind, stamp)

    def _kind(self, file: Path, stamp: object) -> Kind | None:
        known_at, kind = self._kinds.get(file, ((), None))
        if known_at != stamp:
            kind = _kind_of(file)
            self._kinds[file] = stamp, kind
        return kind

    def _logs_in(
        self,
        here: Path,
        children: list[str],
        files: dict[Path, tuple[int, int, int] | None],
        has_others: bool,
    ) -> list[Entry]:
        """Return the folder itself if it is one log, and otherwise each of its tables that is."""
        results = [here / _HARBOR_RESULT, *(here / child / _HARBOR_RESULT for child in children)]
        job_stamp = tuple(filter(None, map(stamp_of, results)))
        if job_stamp and self._is_log(here, job_stamp, wanted="Harbor"):
            children.clear()
            return [Entry(here, "log", job_stamp)]
        tables = {file: stamp for file, stamp in files.items() if _TABLE.fullmatch(file.name)}
        series = defaultdict(list)
        for file in tables:
            series[re.sub(r"\d+", "0", file.name)].append(file)
        numbered = [name for name in series if "0" in name and not _SEPARATE_RUNS.search(name)]
        stamp = tuple(tables.values())
        if (
            len(numbered) == 1
            and not has_others
            and not numbered[0].endswith(".eval")
            and self._is_log(here, stamp)
        ):
            return [Entry(here, "log", stamp)]
        return [Entry(file, "log", stamp) for file, stamp in tables.items() if self._is_log(file, stamp)]

    def _is_log(self, path: Path, stamp: object, wanted: str = "") -> bool:
        """Return whether the loaders read it. A table of answers with no reward must be named to be shown."""
        known_at, is_log = self._logs.get(path, ((), False))
        if is_log or known_at == stamp or not self._tries_left:
            return is_log
        self._tries_left -= 1
        try:
            log = Log(path)
            iter(log)
            is_log = (log.has_rewards or path == self.path) and wanted in ("", log.format)
        except InputError as error:
            self.why_no_log = str(error)
        self._logs[path] = stamp, is_log
        return is_log


def _kind_of(file: Path) -> Kind | None:
    """Tell our own files by their start. Receipts that have lost their header are receipts still."""
    if not file.is_file():
        return None
    if ledger.is_ledger(file):
        return "ledger"
    try:
        with file.open("rb") as opened:
            start = opened.read(80)
    except OSError:
        return None
    if FORMAT.encode() in start or start.startswith(b'{"type":"step","episode":'):
        return "receipts"
    return "scan" if _SCAN.search(start.replace(b"\0", b"")) else None  # PowerShell saves UTF-16
