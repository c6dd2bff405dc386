"""What the logs of evaluations share: whole JSON documents, named scores, and a series of runs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from verifenv.core import InputError
from verifenv.tasks.files import MAX_FILE, Source
from verifenv.tasks.logs.cells import step_in_name, total_name
from verifenv.tasks.logs.rollout import Notes

T = TypeVar("T")


def decoded(data: bytes, kind: type[T], where: str) -> T:
    """Return JSON as this type, or raise an `InputError` that names the place and the cause."""
    try:
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:  # perhaps NaN or a byte-order mark
            return msgspec.convert(json.loads(data), kind)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: this is cut off, or does not follow the format ({error}).") from None


def read_document(source: Source, kind: type[T]) -> T:
    """Return a whole JSON file as this type."""
    with source.open(MAX_FILE) as file:
        return decoded(file.read(), kind, source.name)


class ScoreChoice:
    """Chooses one of several named scores as the reward, and keeps to it.

    Args:
        named: The user's choice, if any.
        notes: Where a choice of our own is noted.
    """

    def __init__(self, named: str | None, notes: Notes) -> None:
        self._named = named
        self._notes = notes
        self._chosen: dict[str, str] = {}

    def of(self, scores: Mapping[str, Any], kind: str, where: str) -> Any:
        """Return the reward among the scores of a `kind` of task, or None if that one is missing."""
        if scores and kind not in self._chosen:
            self._chosen[kind] = self._choose(list(scores), where)
        return scores.get(self._chosen.get(kind, ""))

    def _choose(self, names: list[str], where: str) -> str:
        if self._named is None:
            first = [name for name in names if name.partition(".")[0] == names[0].partition(".")[0]]
            chosen = total_name(names) or total_name(first, within=".") or names[0]
            if len(names) > 1:
                listed = ", ".join(names[:10])
                self._notes.add(f"Of the scores {listed}, the reward is {chosen}. See --reward-column.")
            return chosen
        fitting = [name for name in names if self._named in (name, *name.split(".", 1))]
        if len(fitting) != 1:
            raise InputError(
                f"{where}: {self._named!r}, given as reward_column= (--reward-column), must name one of the "
                f"scores: {', '.join(names[:20])}."
            )
        return fitting[0]


def steps_of_runs(names: Sequence[Sequence[str]], what: str, notes: Notes) -> list[int | None]:
    """Return a step for each of several runs on the same tasks, which are given oldest first.

    Args:
        names: Each run's names, such as its model's, in which a step may stand.
        what: What the note calls the runs.
        notes: Where the choice is noted.
    """
    steps = [next((step for step in map(step_in_name, run) if step is not None), None) for run in names]
    if None not in steps or len(names) == 1:
        return steps
    notes.add(f"The {len(names)} {what} name no step, so they count as steps from 1, the oldest first.")
    return list(range(1, len(names) + 1))
