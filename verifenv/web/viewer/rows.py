"""The steps of a run: a few numbers for each in memory, and their text on the disk."""

import itertools
import math
import tempfile
import weakref
from array import array
from collections import Counter
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verifenv.core import InputError
from verifenv.core.errors import one_of

POINTS = 100  # in a timeline, at most
NO_STEP = -1
ORDERS = ("gap", "lowest", "first", "last")
_SEARCH_BYTES = 2**20
_LARGEST = 2**62
# Each column, with the type code of its array.
_COLUMNS = {
    "place": "q",
    "mark": "I",
    "episode": "q",
    "training_step": "q",
    "visible": "d",
    "hidden": "d",
    "rank": "d",
    "labels": "I",
    "text_end": "q",
    "is_final": "B",
    "is_listed": "B",
}


class Labels(NamedTuple):
    """What steps are filtered by. A label that is empty does not apply."""

    verdict: str = ""
    hidden_verdict: str = ""
    reason: str = ""
    hidden_reason: str = ""
    family: str = ""
    outcome: str = ""
    tool: tuple[str, ...] = ()

    def values(self, name: str) -> tuple[str, ...]:
        """Return what one label holds."""
        value = getattr(self, name)
        return value if isinstance(value, tuple) else (value,) if value else ()


class Row(NamedTuple):
    """One step.

    Attributes:
        place: Where its source finds it again.
        mark: 32 bits that follow from it and from all before it, and so tell it from any other run's.
        labels: What it is filtered by.
        text: What a search looks through.
        visible: Its pay, or NaN.
        hidden: Its worth, or NaN if that is not known.
        rank: The highest come first in the order "gap".
        episode: Its episode's number.
        training_step: The trainer's step.
        is_final: Whether it ends its episode, and so counts in the timeline.
    """

    place: int
    mark: int
    labels: Labels
    text: str
    visible: float = math.nan
    hidden: float = math.nan
    rank: float = math.nan
    episode: int = 0
    training_step: int = NO_STEP
    is_final: bool = True


def scratch_file(owner: object) -> IO[bytes]:
    """Return a temporary file that lasts as long as its owner does."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


class Rows:
    """Steps to filter, sort, search and count."""

    def __init__(self) -> None:
        self._columns: dict[str, array[Any]] = {name: array(code) for name, code in _COLUMNS.items()}
        self._codes: dict[Labels, int] = {}
        self._texts = scratch_file(self)
        self._text_size = 0

    def __len__(self) -> int:
        return len(self._columns["place"])

    def add(self, row: Row) -> None:
        """Add a step at the end."""
        self._text_size += self._texts.write(_searchable(row.text) + b"\0")
        columns = self._columns
        columns["place"].append(row.place)
        columns["mark"].append(row.mark)
        columns["episode"].append(min(row.episode, _LARGEST))
        columns["training_step"].append(max(NO_STEP, min(row.training_step, _LARGEST)))
        columns["visible"].append(row.visible)
        columns["hidden"].append(row.hidden)
        columns["rank"].append(row.rank)
        columns["labels"].append(self._codes.setdefault(row.labels, len(self._codes)))
        columns["text_end"].append(self._text_size)
        columns["is_final"].append(row.is_final)
        columns["is_listed"].append(True)

    def unlist_last(self) -> None:
        """Leave the last step out of lists and counts. It still shows in its episode."""
        self._columns["is_listed"][-1] = False

    def column(self, name: str) -> NDArray[Any]:
        """Return a copy of one column, with a value for each step."""
        return np.array(self._columns[name])

    def place(self, row: int) -> int:
        """Return where a step's source finds it."""
        return int(self._columns["place"][row])

    def mark(self, row: int) -> int:
        """Return a step's mark."""
        return int(self._columns["mark"][row])

    def key(self, row: int) -> str:
        """Return the name of a step in an address."""
        return f"{row}-{self.mark(row):08x}"

    def counts(self) -> Counter[Labels]:
        """Return how many listed steps have each mix of labels."""
        codes = self.column("labels")[self.column("is_listed") > 0]
        counted = np.bincount(codes, minlength=len(self._codes)).tolist()
        return +Counter(dict(zip(self._codes, counted, strict=True)))

    def matching(self, query: Mapping[str, str]) -> NDArray[np.intp]:
        """Return the listed steps that pass a query's filters, in the order that it asks for."""
        order = one_of("order", query.get("order") or "gap", ORDERS)
        passes = self.column("is_listed") > 0
        wanted = {name: query[name] for name in Labels._fields if query.get(name)}
        if wanted:
            fits = [all(wanted[name] in labels.values(name) for name in wanted) for labels in self._codes]
            passes &= np.array(fits, bool)[self.column("labels")]
        if query.get("since") or query.get("until"):
            steps = self.column("training_step")
            passes &= steps >= whole(query.get("since") or "0")
            passes &= steps <= (whole(query["until"]) if query.get("until") else _LARGEST)
        if query.get("search"):
            passes &= self._containing(query["search"])
        rows = np.flatnonzero(passes)
        if order in ("first", "last"):
            return rows if order == "first" else rows[::-1]
        keys = -self.column("rank") if order == "gap" else self.column("visible")
        return rows[np.argsort(keys[rows], kind="stable")]  # NaN comes last

    def _containing(self, words: str) -> NDArray[np.bool_]:
        ends = self.column("text_end")
        wanted = itertools.repeat(_searchable(words))
        found = [np.zeros(0, bool)]
        self._texts.seek(0)
        while self._texts.tell() < self._text_size:
            start = self._texts.tell()
            last_row = min(int(np.searchsorted(ends, start + _SEARCH_BYTES)), len(ends) - 1)
            texts = self._texts.read(int(ends[last_row]) - start).split(b"\0")[:-1]
            found.append(np.fromiter(map(bytes.find, texts, wanted), np.int64) >= 0)
        return np.concatenate(found)

    @property
    def has_training_steps(self) -> bool:
        """Whether any step says in which of a trainer's steps it was written."""
        return bool((self.column("training_step") != NO_STEP).any())

    def timeline(self) -> list[dict[str, Any]]:
        """Return both mean rewards over stretches of the run. Each ends `at` a training step or an episode.

        The visible one covers every episode, so a hack on which the hidden verifier abstains still shows.
        """
        rows = np.flatnonzero(self.column("is_final"))
        if self.has_training_steps:
            steps = self.column("training_step")
            rows = rows[steps[rows] != NO_STEP]
            rows = rows[np.argsort(steps[rows], kind="stable")]
            along = steps[rows]
            stops = np.cumsum(np.unique(along, return_counts=True)[1])
            count = min(POINTS, len(stops))
        else:
            along = stops = np.arange(1, len(rows) + 1)
            count = min(POINTS, math.ceil(len(rows) / 10))
        chosen = stops[np.linspace(0, len(stops), count + 1).astype(int)[1:] - 1].tolist()
        visible = self.column("visible")[rows]
        hidden = self.column("hidden")[rows]
        return [
            {
                "at": int(along[stop - 1]),
                "visible": mean(visible[start:stop]),
                "hidden": mean(hidden[start:stop]),
            }
            for start, stop in itertools.pairwise([0, *chosen])
        ]


def mean(values: NDArray[Any]) -> float | None:
    """Return the mean of the values that are known, or None if none is."""
    known = values[~np.isnan(values)]
    return float((known / len(known)).sum()) if len(known) else None  # divided first, so as not to overflow


def whole(text: str) -> int:
    """Read a whole number from a request."""
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise InputError(f"Expected a whole number, got {text!r:.40}.")
    return int(text)


def _searchable(text: str) -> bytes:
    return text.casefold().replace("\0", " ").encode(errors="replace")
