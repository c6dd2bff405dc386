"""TRL: any verifier as a reward function, and the gap monitor as a callback. See docs/trl.md."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from verifenv.core import InputError, Result, Task, Verifier
from verifenv.integrations.shared import Abstentions, columns_for, short_name
from verifenv.tasks.chat import last_reply
from verifenv.verifiers.checker import Checker, make_checker

if TYPE_CHECKING:
    from verifenv.integrations.trl_callback import GapCallback

__all__ = ["GapCallback", "reward_function"]

_NO_COLUMNS = {"completion_ids", "trainer_state", "log_extra", "log_metric", "environments"}


def reward_function(
    verifier: str | Verifier = "math",
    *,
    reference_column: str | None = None,
    abstain_reward: float | None = 0.0,
    name: str | None = None,
    **options: Any,
) -> Callable[..., list[float | None]]:
    """A reward function for `GRPOTrainer` or `RLOOTrainer`, for plain and chat completions.

    Args:
        reference_column: By default it is found by its usual names. The other columns are `task.metadata`.
        abstain_reward: 0 or less. None is for a data set in which another function judges such rows: TRL
            ranks a row that none judges above the wrong answers of its group.
        name: Under which it is logged. By default the verifier's.
        options: Those of `verifenv.verify`.

    >>> reward = reward_function("math", reference_column="answer")
    >>> reward(prompts=["1/4 + 1/4?"] * 2, completions=["0.5", "2/8"], answer=["1/2"] * 2)
    [1.0, 0.0]
    """
    if abstain_reward is not None and not (
        isinstance(abstain_reward, Real) and -math.inf < abstain_reward <= 0
    ):
        raise InputError(
            f"abstain_reward must be 0 or less, or None, got {abstain_reward!r}. "
            "If an abstention paid more than a rejection, the model would learn to break the verifier."
        )
    return _Reward(make_checker(verifier, **options), reference_column, abstain_reward, name)


class _Reward:
    def __init__(
        self, checker: Checker, reference_column: str | None, abstain_reward: float | None, name: str | None
    ) -> None:
        self.__name__ = name or short_name(checker)
        self.checker, self.reference_column = checker, reference_column
        self.latest: list[Result] = []  # for the monitor's receipts, which want the verdicts
        self._abstain_reward = None if abstain_reward is None else float(abstain_reward)
        self._abstentions = Abstentions(f"verifenv/{self.__name__}/abstain")

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float | None]:
        prompts = [""] * len(completions) if prompts is None else prompts
        tasks = _tasks(prompts, columns, self.reference_column, self.checker.needs_reference)
        self.latest = results = [
            self.checker(_answer(completion), task)
            for completion, task in zip(completions, tasks, strict=True)
        ]
        if results and (log_metric := columns.get("log_metric")):
            for key, rate in self._abstentions.rates(results).items():
                log_metric(key, rate)
        if log_extra := columns.get("log_extra"):
            log_extra(f"{self.__name__}_reason", [result.reason for result in results])
        return [self._abstain_reward if result.category else result.score for result in results]


def _tasks(
    prompts: Sequence[Any], given: Mapping[str, Any], reference_column: str | None, is_needed: bool
) -> list[Task]:
    columns = {name: cells for name, cells in given.items() if name not in _NO_COLUMNS}
    for name, cells in columns.items():
        if isinstance(cells, str) or not hasattr(cells, "__len__") or len(cells) != len(prompts):
            raise InputError(
                f"The column {name!r} must have a cell for each of the {len(prompts)} completions."
            )
    found = columns_for(tuple(columns), reference_column, is_needed)
    rows = zip(prompts, *columns.values(), strict=True)
    return [found.task(prompt, dict(zip(columns, cells, strict=True))) for prompt, *cells in rows]


def _answer(completion: Any) -> str:
    if isinstance(completion, str):
        return completion
    try:
        return last_reply(completion)
    except (AttributeError, TypeError, KeyError):
        raise InputError(f"A completion must be text or chat messages, got {completion!r:.60}.") from None


def __getattr__(name: str) -> Any:
    # Loaded on first use, since the reward function needs neither torch nor transformers.
    if name != "GapCallback":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from verifenv.integrations.trl_callback import GapCallback

    return GapCallback
