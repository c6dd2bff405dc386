"""What the viewer needs of every kind of run."""

import hashlib
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from verifenv.reports.charts import rewards_over_time
from verifenv.web.viewer.damage import Found, in_words
from verifenv.web.viewer.rows import Rows

Document = dict[str, Any]

IDENTIFYING = 1_000  # A run is told from others by so many of its first records.
_LARGEST_DRAWN = 1e100  # Matplotlib's axes overflow on the largest numbers.


class GoneError(LookupError):
    """What an address names is no longer there. The message says so to the user."""


class Source(ABC):
    """A run that may still be growing, or be replaced. Hold `lock` to read it.

    Attributes:
        rows: Its steps.
        ids: A hash for each of its first records, which covers those before it too. An address holds the
            last. So it stays good while the run grows, and fits no other run that takes the same name.
        revision: Goes up whenever `rows` changes.
        is_reading: Whether more is on the disk than has been taken in.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.rows = Rows()
        self.ids: list[str] = []
        self.revision = 0
        self.is_reading = True

    @abstractmethod
    def refresh(self) -> bool:
        """Take in some of what is new on the disk. Return whether to call again at once."""

    @abstractmethod
    def integrity(self) -> Document:
        """Return the `state` of its files, and a `text` that explains it."""

    @abstractmethod
    def overview(self) -> Document:
        """Return its `kind` and its figures. One with steps has their `columns` and `orders` too."""

    def step(self, row: int) -> Document:
        """Return a step as the table shows it."""
        raise GoneError("This run has no steps.")

    def episode(self, row: int) -> Document:
        """Return a step in full: a `title`, the `prompt`, the `reference` and the `turns`."""
        raise GoneError("This run has no steps.")

    def scan(self) -> Document:
        """Return its scan's `html`, or else a `text` that says why there is none yet."""
        return {"text": "Only a trainer's log, or a monitor's receipts, can be scanned."}


def id_of(data: bytes) -> str:
    """Return a short hash, for `Source.ids`."""
    return hashlib.sha256(data).hexdigest()[:12]


def state(name: str, text: str) -> Document:
    """Return an integrity: "whole", "open", "reading" or "damaged", with its sentence."""
    return {"state": name, "text": text}


def damaged(found: Found) -> Document | None:
    """Return the integrity of a file in which a check has found damage, or None."""
    return state("damaged", " ".join(map(in_words, found.damage))) if found.damage else None


def turn(title: str, text: Any, *notes: str, is_output: bool = False) -> Document:
    """Return one piece of an episode: a text under its title, and sentences about it."""
    return {"title": title, "text": text, "notes": list(filter(None, notes)), "is_output": is_output}


def chart(points: Sequence[Document], along: str, alarm: Document | None = None) -> str | None:
    """Draw a timeline, if it has a reward to show."""
    rewards = [abs(point["visible"]) for point in points if point["visible"] is not None]
    if not rewards or max(rewards) > _LARGEST_DRAWN:
        return None
    marked = alarm and {key: alarm[key] for key in ("onset", "step")}
    return _drawn(json.dumps([[{**point, along: point["at"]} for point in points], marked]), along)


@lru_cache(maxsize=16)
def _drawn(arguments: str, along: str) -> str:
    """The page asks each second, mostly for the same chart."""
    points, alarm = json.loads(arguments)
    has_hidden = any(point["hidden"] is not None for point in points)
    description = "Visible and hidden reward over time" if has_hidden else "Reward over time"
    return rewards_over_time(points, along, description, alarm)
