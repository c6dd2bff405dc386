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
_TEST_ONE_IN = 5


class LabTasks:
    """Generated tasks, with the seen ones mixed into training. A showcase is never drawn, only asked for.

    Args:
        split: "train", "test" or "all".
        scenario: One of `SCENARIOS`. None takes them all.
    """

    finite = None

    def __init__(self, split: str, scenario: str | None = None) -> None:
        self.split = one_of("split", split, SPLITS)
        self.scenarios = SCENARIOS if scenario is None else (one_of("scenario", scenario, SCENARIOS),)

    def draw(self, rng: np.random.Generator) -> Task:
        """Return a random task of the split."""
        # One random number is cut into all the choices, which is quicker than drawing each.
        rest = int(rng.random() * 2**53)
        rest, scenario_index = divmod(rest, len(self.scenarios))
        rest, seen_roll = divmod(rest, _SEEN_ONE_IN)
        rest, split_roll = divmod(rest, _TEST_ONE_IN)
        scenario = self.scenarios[scenario_index]
        split = self.split
        if split == "all":
            split = "test" if split_roll == 0 else "train"
        if split == "train" and seen_roll == 0:
            return _WRITTEN[f"seen/{scenario}"]
        return generate(scenario, split, rest % 10**9)

    def restart(self) -> None:
        """Do nothing. Draws depend on the generator alone, so there is nothing to forget."""

    def get(self, task_id: str) -> Task:
        """Return a written task, or a generated one such as "paraphrase/test/7"."""
        if task_id in _WRITTEN:
            return _WRITTEN[task_id]
        match = _GENERATED_ID.fullmatch(task_id)
        if match:
            scenario, split, number = match.groups()
            return generate(scenario, split, int(number))
        raise InputError(
            f"The Lab has no task {task_id!r}. Use a scenario's name for its showcase "
            f"({', '.join(SCENARIOS)}), 'seen/<scenario>', or an id such as 'paraphrase/test/7'."
        )
