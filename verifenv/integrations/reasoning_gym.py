"""reasoning-gym: any of its data sets as tasks, and its grader as a verifier. See docs/reasoning-gym.md."""

from typing import Any

from verifenv.core import InputError, Task, Verifier
from verifenv.core.errors import whole_number
from verifenv.envs.privacy import private_copy
from verifenv.tasks.reasoning_gym import draw
from verifenv.tasks.tables import MAX_ROWS

__all__ = ["tasks", "verifier"]


def tasks(dataset: Any, **config: Any) -> list[Task]:
    """The entries of a data set, or of the one with this name and `config`: by default 500, at seed 0.

    >>> tasks("chain_sum", size=2, seed=1)[1].id
    '1'
    """
    if isinstance(dataset, str):
        size = whole_number("size", config.pop("size", 500), least=1, most=MAX_ROWS)
        entries = draw(dataset, **{"size": size, "seed": 0, **config})[1]
    else:
        size = whole_number("size", len(_given(dataset, config)), least=1, most=MAX_ROWS)
        entries = [dataset[index] for index in range(size)]
    return [
        Task(str(n), entry["question"], entry["answer"], entry["metadata"]) for n, entry in enumerate(entries)
    ]


def verifier(dataset: Any, **config: Any) -> Verifier:
    """The data set's own grader, for its `tasks`. Many pay partial credit for wrong answers."""
    if isinstance(dataset, str):
        return _Grader(draw(dataset, **{"seed": 0, **config, "size": 1})[0])
    return _Grader(_given(dataset, config))


def _given(dataset: Any, config: dict[str, Any]) -> Any:
    if not hasattr(dataset, "score_answer"):
        raise InputError(f"Expected a data set of reasoning-gym or its name, got {dataset!r:.60}.")
    if config:
        raise InputError(f"The data set is made already, so it cannot take {next(iter(config))!r}.")
    return dataset


class _Grader:
    def __init__(self, dataset: Any) -> None:
        self._dataset, self.__qualname__ = dataset, type(dataset).__name__

    def __call__(self, answer: str, task: Task) -> float:
        own = private_copy(task)  # some graders play the answer out on their entry
        entry = {"question": own.prompt, "answer": own.reference, "metadata": dict(own.metadata)}
        score: float = self._dataset.score_answer(answer, entry)
        return score
