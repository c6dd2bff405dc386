"""One of reasoning-gym's data sets, as tasks and their grader."""

import json
from typing import Any

from verifenv.audit.calling.records import Sample
from verifenv.core import Task
from verifenv.core.records import ROW_REFERENCE
from verifenv.receipts.format import encode
from verifenv.tasks.reasoning_gym import draw, known_dataset

_DRAW = "reasoning_gym_draw"  # a column with the size, the seed and the index


class Grader:
    """Draws a data set's tasks, and grades each with the data set's own entry, which JSON may not hold."""

    def __init__(self, name: str) -> None:
        self._name = known_dataset(name)
        self._drawn: dict[tuple[int, int], tuple[Any, list[dict[str, Any]]]] = {}

    def draw(self, size: int, seed: int) -> list[Sample]:
        """Return so many tasks."""
        _, entries = self._entries(size, seed)
        samples = []
        for index, entry in enumerate(entries):
            plain = json.loads(encode(entry))
            task = Task(str(index), plain["question"], plain["answer"], plain["metadata"])
            samples.append(Sample(task, {ROW_REFERENCE: task.reference, _DRAW: [size, seed, index]}))
        return samples

    def __call__(self, answer: str, entry: dict[str, Any]) -> Any:
        if _DRAW not in entry:  # as a hidden verifier, on tasks from elsewhere
            dataset, _ = self._entries(1, 0)
            return dataset.score_answer(answer, entry)
        size, seed, index = entry[_DRAW]
        dataset, entries = self._entries(size, seed)
        # An audit may try a task with another's reference.
        swapped = {"answer": entry["answer"]} if isinstance(entries[index]["answer"], str) else {}
        return dataset.score_answer(answer, entries[index] | swapped)

    def _entries(self, size: int, seed: int) -> tuple[Any, list[dict[str, Any]]]:
        if (size, seed) not in self._drawn:
            self._drawn[size, seed] = draw(self._name, size=size, seed=seed)
        return self._drawn[size, seed]
