"""One of reasoning-gym's data sets, as tasks and their grader."""

import json
from collections.abc import Iterator
from typing import Any

from verifenv.audit.calling.conventions import REFERENCE
from verifenv.audit.calling.records import Sample
from verifenv.core import Task
from verifenv.receipts.format import encode
from verifenv.tasks.reasoning_gym import draw, known_dataset

_DRAW = "reasoning_gym_draw"  # the size, the seed and the index


class Grader:
    def __init__(self, name: str) -> None:
        self._name = known_dataset(name)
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
            self._drawn[size, seed] = draw(self._name, size=size, seed=seed)
        return self._drawn[size, seed]
