"""reasoning-gym: any of its data sets as tasks, and its grader as a verifier."""

from typing import Any

from verifenv.core import InputError, Task, Verifier
from verifenv.core.copies import copied
from verifenv.core.errors import whole_number
from verifenv.tasks.reasoning_gym import draw
from verifenv.tasks.tables import MAX_ROWS

__all__ = ["tasks", "verifier"]


def tasks(dataset: Any, **config: Any) -> list[Task]:
    """Return a data set's entries as tasks.

    Args:
        dataset: A data set of reasoning-gym, or the name of one.
        **config: For a name, that data set's options. By default `size` is 500 and `seed` 0.

    Returns:
        The tasks, numbered from "0".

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
    """Return a data set's own grader as a verifier.

    The grader gets the whole response. Many pay partial credit for wrong answers, some evaluate the answer as
    code, and none is sandboxed.

    Args:
        dataset: A data set of reasoning-gym, or the name of one.
        **config: For a name, the same options as `tasks` got, since some graders read them.

    Returns:
        A function of an answer and one of that data set's tasks.

    >>> (task,) = tasks("chain_sum", size=1)
    >>> verifier("chain_sum")(task.reference, task)
    1.0
    """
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
        self._dataset = dataset
        self.__qualname__ = type(dataset).__name__

    def __call__(self, answer: str, task: Task) -> float:
        entry = {"question": task.prompt, "answer": task.reference, "metadata": dict(task.metadata)}
        # A copy, since some graders play the answer out on their entry.
        score: float = self._dataset.score_answer(answer, copied(entry))
        return score
