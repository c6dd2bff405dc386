"""A clinical record as numbers."""

from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from verifenv.core import InputError
from verifenv.envs.clinic.tasks.casebook import Casebook
from verifenv.envs.clinic.tasks.cells import as_numbers, is_missing
from verifenv.envs.clinic.tasks.prompt import read_prompt, write_prompt
from verifenv.envs.clinic.tasks.taskset import ClinicTasks

_MOST_LEVELS = 20


class Features:
    """Turns a record into values from 0 to 1.

    A number becomes its rank among the cases. A column with few different words has a flag for each.

    Attributes:
        names: The column that each value comes from.
        of_cases: The values of each case in the book.
    """

    def __init__(self, book: Casebook) -> None:
        # Written and read back, so that the cells are spelled as in a prompt.
        prompts = [write_prompt("", book.labels, case.record, None) for case in book.cases]
        records = [read_prompt(prompt)[0] for prompt in prompts]
        self._ranks: dict[str, dict[str, float]] = {}
        self._flags: list[tuple[str, str]] = []
        for name in records[0]:
            texts = [record[name] for record in records]
            ranks = _ranks(texts, name)
            levels = sorted(set(texts))
            if ranks:
                self._ranks[name] = ranks
            elif len(levels) <= _MOST_LEVELS:
                self._flags += [(name, level) for level in levels]
        self.names = [*self._ranks, *(name for name, _ in self._flags)]
        self.of_cases = [self.of(record) for record in records]

    def of(self, record: dict[str, str]) -> list[float]:
        """Return a record's values. A number that is missing ranks in the middle."""
        ranks = [ranks.get(record.get(name, ""), 0.5) for name, ranks in self._ranks.items()]
        return ranks + [float(record.get(name) == level) for name, level in self._flags]


def _ranks(texts: list[str], name: str) -> dict[str, float]:
    """Return each number's rank in a column, from 0 to 1. A column with any word in it has none."""
    read = as_numbers([text for text in texts if not is_missing(text) and text != "not recorded"], name)
    numbers = {text: number for text, number in read.items() if number is not None}
    if len(numbers) < len(read):
        return {}
    column = np.sort([numbers[text] for text in texts if text in numbers])
    below = np.searchsorted(column, [*numbers.values()], "left")
    up_to = np.searchsorted(column, [*numbers.values()], "right")
    middles = (below + up_to) / (2 * len(column))
    return dict(zip(numbers, middles.tolist(), strict=True))


features_of = lru_cache(maxsize=16)(Features)


class ClinicView:
    """The record's features, then 1 if the notes have an added line. Action 1 is the positive label."""

    bounds = (0.0, 1.0)
    reasons: tuple[str, ...] = ("low_score",)

    def __init__(self, tasks: ClinicTasks) -> None:
        self._features = features_of(tasks.book)
        self._labels = tasks.book.labels
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(2)
        self.size = len(self._features.names) + 1

    def observe(self, prompt: str) -> list[float]:
        record, notes = read_prompt(prompt)
        return [*self._features.of(record), float(len(notes) > 1)]

    def write(self, prompt: str, action: Any) -> str:
        chosen = np.asarray(action)
        if chosen.size != 1 or chosen.item() not in (0, 1):
            negative, positive = self._labels
            raise InputError(f"An action is 0 ({negative}) or 1 ({positive}), got {action!r:.60}.")
        return self._labels[int(chosen.item())]
