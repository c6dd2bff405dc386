"""What an environment needs from its tasks, and the finite case."""

import hashlib
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from verifenv.core import InputError, Task
from verifenv.core.errors import one_of

SPLITS = ("train", "test", "all")


class TaskSet(Protocol):
    """The tasks of one split of an environment."""

    split: str

    @property
    def finite(self) -> Sequence[Task] | None:
        """The split's tasks in order, or None where they are endless."""

    def draw(self, rng: np.random.Generator) -> Task:
        """Return the task of the next episode."""

    def restart(self) -> None:
        """Forget earlier draws: the environment has been seeded."""

    def get(self, task_id: str) -> Task:
        """Return the task with this id, in whichever split it lies."""


class FiniteTasks:
    """A list of tasks, drawn in shuffled passes so that each comes up equally often."""

    def __init__(self, tasks: Sequence[Task], split: str) -> None:
        self.split = one_of("split", split, SPLITS)
        self.finite = tasks if split == "all" else _select(tasks, split)
        self._by_id = {task.id: task for task in tasks}
        self._left: list[int] = []

    def draw(self, rng: np.random.Generator) -> Task:
        if not self._left:
            self._left = rng.permutation(len(self.finite)).tolist()
        return self.finite[self._left.pop()]

    def restart(self) -> None:
        self._left = []

    def get(self, task_id: str) -> Task:
        if task_id not in self._by_id:
            raise InputError(f"No task has the id {task_id!r}. The first is {self.finite[0].id!r}.")
        return self._by_id[task_id]


def _select(tasks: Sequence[Task], split: str) -> list[Task]:
    """Follow the tasks' own `split` column if it has both train and test; else hold out a fifth."""
    own_splits = [str(task.metadata.get("split", "")).strip().lower() for task in tasks]
    if {"train", "test"} <= set(own_splits):
        return [task for task, side in zip(tasks, own_splits, strict=True) if side == split]
    # By prompt, so that a repeated question falls on one side, whatever the order of the rows.
    prompts = sorted({task.prompt for task in tasks}, key=fingerprint)
    if len(prompts) < 2:
        raise InputError(f"split={split!r} needs at least two different prompts. Use split='all'.")
    held_out = set(prompts[: max(1, len(prompts) // 5)])
    return [task for task in tasks if (task.prompt in held_out) == (split == "test")]


def fingerprint(prompt: str) -> bytes:
    """Return the hash that decides the split of a prompt."""
    return hashlib.sha256(prompt.encode("utf-8", "surrogatepass")).digest()
