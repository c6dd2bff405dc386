"""TRL's `completions/completions_00012.parquet`: a column for each reward function, and no total."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby, islice, takewhile
from typing import Any

import numpy as np

from verifenv.tasks.columns import role_of_column
from verifenv.tasks.files import Source
from verifenv.tasks.logs.advantages import Batches, find_weights
from verifenv.tasks.logs.cells import as_reward, total_name
from verifenv.tasks.logs.records import Record, Records
from verifenv.tasks.logs.rollout import Damage, Notes
from verifenv.tasks.logs.table import TableReader

FOLDER = "completions"
TOTAL = "total reward"

_COLUMNS = {"step": "step", "prompt": "prompt", "response": "completion"}
_FILE_NAME = re.compile(r"completions_\d+")
_INDEX = re.compile(r"|index|__index_level_\d+__|Unnamed: \d+")  # which pandas adds when it saves a table
_SAMPLED_FILES = 24
_SAMPLED_ROWS = 4_096  # of each
_MOST_REUSES = 8

Cells = Mapping[str, Any]


def is_trl(columns: Collection[str], stem: str) -> bool:
    """Return whether a file with these columns and this name is TRL's."""
    if "prompt" not in columns or "completion" not in columns:
        return False
    last = [name for name in columns if not _INDEX.fullmatch(name)][-1]
    return last == "advantage" or _FILE_NAME.fullmatch(stem) is not None


class TrlReader(TableReader):
    """Adds the reward functions up as the trainer did, and reads a batch once if it was logged again."""

    format = "TRL"

    def __init__(self, sources: Sequence[Source], named: Mapping[str, str], notes: Notes) -> None:
        spread = sources[:: math.ceil(len(sources) / _SAMPLED_FILES)]
        # One file may hold the batches of many steps.
        batches = [
            list(batch)
            for rows in map(_first_rows, spread)
            for _, batch in groupby(rows, lambda cells: cells.get("step"))
        ]
        functions = _possible_rewards([cells for rows in batches for cells in rows])
        is_as_left = _FILE_NAME.fullmatch(sources[0].stem) is not None
        self._weights: dict[str, float] = {}
        if "reward" not in named and functions:
            self._weights = _weights(functions, batches, notes, may_have_total=not is_as_left)
            functions = list(self._weights)
            is_one = list(self._weights.values()) == [1]
            named = {**named, "reward": functions[0] if is_one else TOTAL}
        self._no_roles = frozenset(functions)
        super().__init__(_without_repeats(sources, notes), named, notes)

    def _columns(self, present: frozenset[str]) -> Mapping[str, str]:
        return {role: name for role, name in _COLUMNS.items() if name in present} | dict(self._named)

    def _records(self, file: Records, damage: Damage) -> Iterator[Record]:
        records = file.read(damage)
        return map(self._with_total, records) if self._named.get("reward") == TOTAL else records

    def _with_total(self, record: Record) -> Record:
        """A function that returned None adds nothing. If all did, the rollout has no reward."""
        number, cells = record
        total = None
        for name, weight in self._weights.items():
            value = _as_number(cells.get(name))
            if isinstance(value, float | int) and value == value:
                total = (total or 0.0) + weight * value
        return number, {**cells, TOTAL: total}


def _first_rows(source: Source) -> list[Cells]:
    records = Records(source, set())
    rows = [cells for _, cells in islice(records.read(Damage()), _SAMPLED_ROWS)]
    if not records.delimiter:
        return rows
    return [
        {name: cell if name in _COLUMNS.values() else _as_number(cell) for name, cell in cells.items()}
        for cells in rows
    ]


def _as_number(cell: Any) -> Any:
    """Return the number that CSV holds as text, None for an empty cell, and any other cell as it is."""
    try:
        return as_reward(cell, ";") if isinstance(cell, str) else cell
    except ValueError:
        return cell


def _possible_rewards(rows: Sequence[Cells]) -> list[str]:
    """Return the columns of numbers that come before any other. What a function logged may be among them."""

    def holds(kinds: tuple[type, ...], name: str) -> bool:
        return all(type(cells.get(name)) in (*kinds, type(None)) for cells in rows)

    names = [name for name in (rows[0] if rows else ()) if not _INDEX.fullmatch(name)]
    others = [name for name in names if name not in (*_COLUMNS.values(), "advantage")]
    floats = list(takewhile(lambda name: holds((float,), name), others))
    return floats or [name for name in others if holds((float, int), name)]


def _weights(
    functions: list[str], batches: list[list[Cells]], notes: Notes, *, may_have_total: bool
) -> dict[str, float]:
    sample = _as_arrays(functions, batches)
    found = find_weights(sample) if sample.advantages.any() else None
    total = total_name(functions)
    if found is None and may_have_total and total:  # Another trainer's table, with columns like TRL's.
        return {total: 1.0}
    weights = dict(zip(functions, found or [1.0] * len(functions), strict=True))
    for place, name in reversed(list(enumerate(functions))):
        # Advantages say nothing of a number that all rollouts of a prompt share, as they do its reference.
        is_shared = not (
            np.diff(np.nan_to_num(sample.values[:, place])) * (np.diff(sample.groups) == 0)
        ).any()
        if place and is_shared and role_of_column(name) in ("reference", "id"):
            weights[name] = 0.0
    weights = {name: weight for name, weight in weights.items() if weight} or {functions[0]: 1.0}
    terms = " + ".join(name if weight == 1 else f"{weight:g} * {name}" for name, weight in weights.items())
    if found is None and len(functions) > 1:
        notes.add(
            f"The reward is taken to be {terms}, TRL's default, though the logged advantages do not bear "
            "that out. To take one column, name it with --reward-column."
        )
    elif len(functions) > 1 or terms != functions[0]:
        notes.add(f"The reward is {terms}, which gives the logged advantages.")
    return weights


def _as_arrays(functions: list[str], batches: list[list[Cells]]) -> Batches:
    """A group is the neighbours with one prompt. Two such groups in a row are cut to the usual size."""
    rows, groups, places = [], [], []
    count = 0
    for place, batch in enumerate(batches):
        runs = [list(run) for _, run in groupby(batch, lambda cells: cells.get("prompt"))]
        size = min(map(len, runs))
        for run in runs:
            is_several = size > 1 and len(run) % size == 0
            groups += [count + (index // size if is_several else 0) for index in range(len(run))]
            count = groups[-1] + 1
        rows += batch
        places += [place] * len(batch)
    values = np.array([[cells.get(name) for name in functions] for cells in rows], dtype=float)
    values[np.isinf(values)] = np.nan
    logged = [cells.get("advantage") for cells in rows]
    advantages = np.array(
        [cell if isinstance(cell, float) and math.isfinite(cell) else 0.0 for cell in logged]
    )
    return Batches(values, advantages, np.array(groups), np.array(places))


def _without_repeats(sources: Sequence[Source], notes: Notes) -> Sequence[Source]:
    """Leave out the files that repeat the one before, in a run that takes several steps on each batch."""

    def batch_in(source: Source) -> list[Any]:
        return [(cells.get("prompt"), cells.get("completion")) for cells in _first_rows(source)]

    first_runs = islice(groupby(sources[: 3 * _MOST_REUSES], batch_in), 3)
    lengths = [len(list(run)) for _, run in first_runs]
    if len(lengths) < 3 or lengths[1] == 1:
        return sources
    notes.add("TRL logged each batch at several steps. It was read once, at the first.")
    return [next(run) for _, run in groupby(sources, batch_in)]
