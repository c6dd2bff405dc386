"""What the reader of every format gives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import msgspec

from verifenv.core import Task
from verifenv.core.records import ROW_REFERENCE
from verifenv.tasks.columns import kept_reference

_NAMED = 20  # damaged lines


class Origin(msgspec.Struct, frozen=True):
    """What the rollouts of one file share.

    Args:
        name: What messages call the file.
        unit: What their numbers count, such as "line". It is empty if the file is one rollout.
        taken: The columns that are no metadata, since they hold the prompt, the response or the reference.
        withheld: The columns that a reward is not shown when it scores again, such as the response.
        delimiter: That of a CSV file.
    """

    name: str = "log"
    unit: str = ""
    taken: frozenset[str] = frozenset()
    withheld: frozenset[str] = frozenset()
    delimiter: str = ""

    def place(self, number: int) -> str:
        """Return a place for messages, such as "7.jsonl, line 3"."""
        return f"{self.name}, {self.unit} {number}" if self.unit else self.name


class Rollout(msgspec.Struct, gc=False):
    """One response of the policy's, and what it was paid.

    Args:
        step: The trainer's step, if the log has one.
        prompt: The question, or "" if the log has none.
        group: What the rollouts of one prompt share within a step.
        response: All turns as one text, with calls and their outputs in the tags of `tasks.turns`.
        reward: None if it is missing, NaN or infinite.
        reference: The right answer, if the log has it.
        cells: The raw row, or what is kept of it.
        origin: Its file.
        number: Its place in that file.
        failure: What the log says, if the grader crashed, timed out or gave no number.
        cut_off: Whether a limit ended the response. None if the log does not say.
        messages: The chat that the prompt came from, if it was one.
        turns: The messages that the response came from, if it was any.
        task_id: The log's own id of the task, if it has one.
        hidden: A hidden verifier's reward, where the log holds one.
        hidden_verdict: That verifier's verdict.
    """

    step: int | None = None
    prompt: str = ""
    group: str = ""
    response: str = ""
    reward: float | None = None
    reference: Any = None
    cells: Mapping[str, Any] = {}
    origin: Origin = Origin()
    number: int = 0
    failure: str = ""
    cut_off: bool | None = None
    messages: Sequence[Mapping[str, Any]] | None = None
    turns: Sequence[Mapping[str, Any]] | None = None
    task_id: str = ""
    hidden: float | None = None
    hidden_verdict: str | None = None

    @property
    def where(self) -> str:
        """Its place, for messages."""
        return self.origin.place(self.number)

    def as_task(self) -> Task:
        """Return the task that it answers, with the row's other columns as metadata."""
        origin = self.origin
        row = {name: cell for name, cell in self.cells.items() if name not in origin.withheld}
        metadata = {name: cell for name, cell in row.items() if name not in origin.taken}
        row[ROW_REFERENCE] = kept_reference(self.reference, origin.delimiter)
        task_id = self.task_id or self.where
        return Task(task_id, self.prompt, self.reference, metadata, messages=self.messages, row=row)


class Damage:
    """What was passed over in a log. `count` says how much, and `first` names up to 20 with their causes."""

    def __init__(self) -> None:
        self.count = 0
        self.first: list[str] = []

    def add(self, problem: str) -> None:
        """Count one more, given as "place: cause"."""
        self.count += 1
        if len(self.first) < _NAMED:
            self.first.append(problem)


class Notes(list[str]):
    """Sentences on the choices that were made in reading a log."""

    def add(self, note: str) -> None:
        """Say something once, however often the log is read."""
        if note not in self:
            self.append(note)


class Reader(Protocol):
    """Reads one format."""

    format: str
    has_rewards: bool

    def rollouts(self, damage: Damage) -> Iterator[Rollout]:
        """Read the log from its start."""
