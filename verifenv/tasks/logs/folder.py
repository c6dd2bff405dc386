"""Find a log's files in a folder, which may be a trainer's or ours and hold much else."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from verifenv.receipts.folder import RECEIPTS
from verifenv.tasks.columns import column_names
from verifenv.tasks.files import Source, find_sources, natural_order
from verifenv.tasks.logs import atif, inspect, receipts, trl
from verifenv.tasks.logs.cells import step_in_name
from verifenv.tasks.logs.layout import may_hold_responses
from verifenv.tasks.logs.records import Records
from verifenv.tasks.logs.rollout import Damage, Notes
from verifenv.tasks.logs.table import SAMPLE, header_names

TABLE = re.compile(r".*\.(jsonl?|ndjson|csv|tsv|parquet|eval)(\.(gz|zst|xz|bz2))?", re.I)

_INDEXES = ("logs", "listing", "eval-set")  # Inspect's
_ROLLOUTS = re.compile(r"(train\w*[-_])?rollouts?([-_](data|dir|logs?))*")
_MOST_SERIES = 32


def files_in(folder: Path, named: Mapping[str, str], notes: Notes) -> Sequence[Source]:
    """Return the log's files, in order. `named` has the columns that the user chose."""
    if any((folder / trl.FOLDER).glob("completions_*.parquet")):
        for file in _receipts_among(_tables_in(folder))[:1]:
            notes.add(f"TRL's completions were read. For the run's references, name {file.name} instead.")
        return find_sources(folder / trl.FOLDER)
    if (folder / RECEIPTS).is_dir():
        return find_sources(folder / RECEIPTS)
    tables = _tables_in(folder)
    evaluations = [file for file in tables if file.suffix in (inspect.SUFFIX, ".json")]
    found = list(filter(inspect.is_inspect, evaluations)) or _receipts_among(tables)
    if not found:
        series = _series_with_responses(tables, named)
        if not series:
            return _in_inner_folders(folder, named, notes) or find_sources(folder)
        if len(series) > 1 or len(series[0]) == len(tables):
            return find_sources(folder)
        found = series[0]  # The others are metrics, settings and the like.
    _note_the_others(tables, found, notes)
    return found


def _receipts_among(tables: Sequence[Source]) -> list[Source]:
    return [file for file in tables if file.suffix == ".jsonl" and receipts.is_receipts(file)]


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"), key=lambda path: natural_order(path.name))


def _tables_in(folder: Path) -> list[Source]:
    return [
        Source(path, str(path)) for path in _entries(folder) if TABLE.fullmatch(path.name) and path.is_file()
    ]


def _note_the_others(tables: Sequence[Source], found: Sequence[Source], notes: Notes) -> None:
    read = set(found)
    others = [file.path.name for file in tables if file not in read and file.stem not in _INDEXES]
    if others:
        notes.add(f"These files are of another kind, and were not read: {', '.join(others[:5])}.")


def _series_with_responses(tables: Sequence[Source], named: Mapping[str, str]) -> list[list[Source]]:
    """A series is the files whose names differ only in numbers."""
    by_name = defaultdict(list)
    for file in tables:
        by_name[re.sub(r"\d+", "0", file.stem)].append(file)
    series = list(by_name.values())
    if len(series) > _MOST_SERIES:
        return series
    return [files for files in series if _may_be_a_log(files, named)]


def _may_be_a_log(files: Sequence[Source], named: Mapping[str, str]) -> bool:
    """Files that are empty or damaged may be one, so that their damage is told."""
    known = header_names(named) | atif.KNOWN
    records = (record for file in files for record in Records(file, known).read(Damage()))
    rows = [cells for _, cells in islice(records, SAMPLE)]
    return not rows or atif.is_atif(rows[0]) or may_hold_responses(column_names(rows), named)


def _in_inner_folders(folder: Path, named: Mapping[str, str], notes: Notes) -> list[Source]:
    """Return the log in a run's one folder of rollouts, or in its folders for each step."""
    inner = [path for path in _entries(folder) if path.is_dir()]
    rollouts = [path for path in inner if _ROLLOUTS.fullmatch(path.name)]
    if len(rollouts) == 1:
        notes.add(f"Only {rollouts[0]} was read.")
        return list(files_in(rollouts[0], named, notes))
    steps = [path for path in inner if step_in_name(path.name) is not None]
    logs = [_series_with_responses(_tables_in(path), named) for path in steps]
    if any(len(series) > 1 for series in logs):  # such as training and validation
        return []
    return [file for series in logs for files in series for file in files]
