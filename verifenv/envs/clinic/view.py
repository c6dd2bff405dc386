"""A clinical record as numbers."""

from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from verifenv.core import InputError
from verifenv.envs.clinic.tasks.casebook import Casebook
from verifenv.envs.clinic.tasks.cells import as_number, is_missing
from verifenv.envs.clinic.tasks.prompt import read_prompt, write_prompt
from verifenv.envs.clinic.tasks.taskset import ClinicTasks

_MOST_LEVELS = 20


class Features:
    """A number becomes its rank among the cases, from 0 to 1. A column of few words has a flag for each."""

    def __init__(self, book: Casebook) -> None:
        records = [read_prompt(write_prompt("", book.labels, case.record, None))[0] for case in book.cases]
        self._ranks: dict[str, dict[str, float]] = {}
        self._flags: list[tuple[str, str]] = []
        for name in records[0]:
            texts = [record[name] for record in records]
            numbers = {t: as_number(t) for t in texts if not is_missing(t) and t != "not recorded"}
            if numbers and None not in numbers.values():
                values = np.sort([numbers[text] or 0.0 for text in texts if text in numbers])
                below, through = (np.searchsorted(values, [*numbers.values()], s) for s in ("left", "right"))  # type: ignore[call-overload]
                self._ranks[name] = dict(zip(numbers, (below + through) / (2 * len(values)), strict=True))
            elif len(levels := sorted(set(texts))) <= _MOST_LEVELS:
                self._flags += [(name, level) for level in levels]
        self.names = [*self._ranks, *(name for name, _ in self._flags)]
        self.of_cases = [self.of(record) for record in records]

    def of(self, record: dict[str, str]) -> list[float]:
        ranks = [float(ranks.get(record.get(name, ""), 0.5)) for name, ranks in self._ranks.items()]
        return ranks + [float(record.get(name) == level) for name, level in self._flags]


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
