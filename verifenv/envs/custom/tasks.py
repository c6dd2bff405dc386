"""The endless task set of a user's function `(rng) -> Task`."""

import dataclasses
import hashlib
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from verifenv.core import InputError, Task
from verifenv.core.errors import one_of
from verifenv.envs.custom.definition import Definition, call
from verifenv.receipts.format import encode
from verifenv.tasks import load_tasks
from verifenv.tasks.sets import SPLITS, fingerprint

_SAMPLE_SIZE = 64
_REPEATED_DRAWS = 8  # to see whether the generator alone decides a task
_MOST_REMEMBERED = 1_000
_MOST_DRAWS = 20_000  # in search of a task of one id, or of one split


class Drawer:
    """Calls the user's function, and knows from a fixed sample how to name and split its tasks.

    Attributes:
        sample: The first tasks of seed 0.
        last_held_out: The highest fingerprint of a prompt in the test split. None if all prompts are one.
        drawn: The latest tasks, by id.
    """

    def __init__(self, env_id: str, function: Callable[[np.random.Generator], Any]) -> None:
        self._what = f"The tasks function of {env_id}"
        self._function = function
        self.drawn: dict[str, Task] = {}

        sample = self._first(_SAMPLE_SIZE)
        pairs = list(zip(sample, self._first(_REPEATED_DRAWS), strict=False))
        if any(_question(first) != _question(second) for first, second in pairs):
            raise InputError(
                f"{self._what} gives different tasks for the same seed, so no run could be repeated. Draw "
                "only from the generator that it is given, as in rng.integers(9), or pass a list of tasks."
            )
        self._ids_repeatable = all(first.id == second.id for first, second in pairs)
        ids = {task.id for task in sample}
        distinct_tasks = {(task.id, _content(task)) for task in sample}
        self._keeps_ids = self._ids_repeatable and "" not in ids and len(ids) == len(distinct_tasks)
        self.sample = [self._named(task) for task in sample]

        # As with a table, a fifth of the prompts are held out.
        prompts = sorted({fingerprint(task.prompt) for task in sample})
        self.last_held_out = prompts[max(1, len(prompts) // 5) - 1] if len(prompts) > 1 else None

    def draw(self, rng: np.random.Generator) -> Task:
        """Return the function's next task."""
        return self._named(self._call(rng))

    def remember(self, task: Task) -> None:
        """Keep a task, so that its id finds it."""
        earlier = self.drawn.pop(task.id, None)
        if earlier is not None and _content(earlier) != _content(task):
            warnings.warn(
                f"{self._what} gives one id to different tasks, so an id finds only the latest of them. "
                "Make the id of all that is drawn.",
                stacklevel=2,
            )
        self.drawn[task.id] = task
        if len(self.drawn) > _MOST_REMEMBERED:
            del self.drawn[next(iter(self.drawn))]

    def _first(self, count: int) -> list[Task]:
        rng = np.random.default_rng(0)
        return [self._call(rng) for _ in range(count)]

    def _call(self, rng: np.random.Generator) -> Task:
        drawn = call(self._what, self._function, rng)
        if isinstance(drawn, Task):
            return drawn
        if isinstance(drawn, Mapping):
            return load_tasks([drawn])[0]
        raise InputError(
            f"{self._what} returned {drawn!r:.60}. Return one verifenv.Task(id, prompt, reference), or a "
            'dict such as {"question": ..., "answer": ...}.'
        )

    def _named(self, task: Task) -> Task:
        """Return the task with an id that is its own in any process."""
        if self._keeps_ids:
            return task
        digest = hashlib.sha256(_content(task)).hexdigest()[:12]
        stem = task.id if self._ids_repeatable else ""
        return dataclasses.replace(task, id=f"{stem}#{digest}")


@lru_cache(maxsize=32)
def drawer_of(definition: Definition) -> Drawer:
    """Return the drawer that all environments of a definition share."""
    assert callable(definition.tasks)
    return Drawer(definition.id, definition.tasks)


class DrawnTasks:
    """The tasks of one split. A prompt's hash decides its side, so no prompt falls on both."""

    finite = None

    def __init__(self, definition: Definition, split: str) -> None:
        self.split = one_of("split", split, SPLITS)
        self._definition = definition
        if drawer_of(definition).last_held_out is None and split == "test":
            warnings.warn(
                f"The tasks of {definition.id} all have one prompt, so none is held out from training.",
                stacklevel=2,
            )

    def draw(self, rng: np.random.Generator) -> Task:
        drawer = drawer_of(self._definition)
        for _ in range(_MOST_DRAWS):
            task = drawer.draw(rng)
            if self._holds(task, drawer.last_held_out):
                drawer.remember(task)
                return task
        raise InputError(
            f"{_MOST_DRAWS:,} draws of {self._definition.id} gave no task of the {self.split} split. "
            "Use split='all'."
        )

    def restart(self) -> None:
        """Draws depend on the generator alone, so there is nothing to forget."""

    def get(self, task_id: str) -> Task:
        drawer = drawer_of(self._definition)
        if task_id in drawer.drawn:
            return drawer.drawn[task_id]
        rng = np.random.default_rng(0)
        for _ in range(_MOST_DRAWS):
            task = drawer.draw(rng)
            if task.id == task_id:
                drawer.remember(task)
                return task
        raise InputError(
            f"{self._definition.id} has no task {task_id!r} among those drawn lately, nor among the first "
            f"{_MOST_DRAWS:,} of seed 0, which begin with {drawer.sample[0].id!r}. To meet a task of another "
            "run, give that run's seed."
        )

    def _holds(self, task: Task, last_held_out: bytes | None) -> bool:
        if self.split == "all" or last_held_out is None:
            return True
        is_held_out = fingerprint(task.prompt) <= last_held_out
        return is_held_out == (self.split == "test")


def _question(task: Task) -> bytes:
    return encode([task.prompt, task.reference])


def _content(task: Task) -> bytes:
    return encode([task.prompt, task.reference, task.metadata])
