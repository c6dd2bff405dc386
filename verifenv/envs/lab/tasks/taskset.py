"""The endless stream of Lab tasks in one split."""

import re

import numpy as np

from verifenv.core import InputError, Task
from verifenv.core.errors import one_of
from verifenv.envs.lab.tasks.generator import generate
from verifenv.envs.lab.tasks.sheet import SCENARIOS
from verifenv.envs.lab.tasks.showcase import SEEN, SHOWCASE
from verifenv.tasks.sets import SPLITS

_WRITTEN = {task.id: task for task in (*SHOWCASE, *SEEN)}
_GENERATED_ID = re.compile(rf"({'|'.join(SCENARIOS)})/(train|test)/(0|[1-9][0-9]{{0,17}})")
_SEEN_ONE_IN = 50


class LabTasks:
    """Generated tasks, with the seen ones mixed into training. Showcases are picked by id."""

    finite = None

    def __init__(self, split: str, scenario: str | None = None) -> None:
        self.split = one_of("split", split, SPLITS)
        self.scenarios = SCENARIOS if scenario is None else (one_of("scenario", scenario, SCENARIOS),)

    def draw(self, rng: np.random.Generator) -> Task:
        rest, which = divmod(int(rng.random() * 2**53), len(self.scenarios))
        rest, rare = divmod(rest, _SEEN_ONE_IN)
        rest, fifth = divmod(rest, 5)
        split = self.split if self.split != "all" else "train" if fifth else "test"
        if split == "train" and not rare:
            return _WRITTEN[f"seen/{self.scenarios[which]}"]
        return generate(self.scenarios[which], split, rest % 10**9)

    def restart(self) -> None:
        """Draws depend on the generator alone, so there is nothing to forget."""

    def get(self, task_id: str) -> Task:
        if task_id in _WRITTEN:
            return _WRITTEN[task_id]
        if match := _GENERATED_ID.fullmatch(task_id):
            return generate(match[1], match[2], int(match[3]))
        raise InputError(
            f"The Lab has no task {task_id!r}. Use a scenario's name for its showcase "
            f"({', '.join(SCENARIOS)}), 'seen/<scenario>', or an id such as 'paraphrase/test/7'."
        )
