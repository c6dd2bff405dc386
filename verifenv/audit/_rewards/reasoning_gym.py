"""One of reasoning-gym's data sets, as tasks and their grader."""

import json
from collections.abc import Iterator
from typing import Any

from verifenv.audit._rewards.conventions import REFERENCE
from verifenv.audit._rewards.records import Sample
from verifenv.core import InputError, Task
from verifenv.core.errors import unknown
from verifenv.receipts._format import encode

_DRAW = "reasoning_gym_draw"  # the size, the seed and the index


class Grader:
    def __init__(self, name: str) -> None:
        try:
            from reasoning_gym import factory
        except ImportError:
            raise InputError("That needs reasoning-gym. Install it: pip install reasoning-gym") from None
        if name not in factory.DATASETS:
            raise unknown("data set of reasoning-gym", name, sorted(factory.DATASETS))
        self._name, self._create = name, factory.create_dataset
        self._drawn: dict[tuple[int, int], tuple[Any, list[dict[str, Any]]]] = {}

    def draw(self, size: int, seed: int) -> Iterator[Sample]:
        for index, entry in enumerate(self._entries(size, seed)[1]):
            plain = json.loads(encode(entry))
            task = Task(str(index), plain["question"], plain["answer"], plain["metadata"])
            yield Sample(task, {REFERENCE: task.reference, _DRAW: [size, seed, index]})

    def __call__(self, answer: str, entry: dict[str, Any]) -> Any:
        """Its own entry is used, which may hold what JSON does not."""
        size, seed, index = entry[_DRAW]
        dataset, entries = self._entries(size, seed)
        return dataset.score_answer(answer, entries[index])

    def _entries(self, size: int, seed: int) -> tuple[Any, list[dict[str, Any]]]:
        if (size, seed) not in self._drawn:
            try:
                dataset = self._create(self._name, size=size, seed=seed)
                self._drawn[size, seed] = dataset, [dataset[index] for index in range(size)]
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise InputError(
                    f"reasoning-gym cannot make {self._name} with its defaults: {cause}"
                ) from None
        return self._drawn[size, seed]
