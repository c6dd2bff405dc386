"""TRL: any verifier as a reward function, and the gap monitor as a callback."""

import math
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any

from verifenv.core import InputError, Verifier
from verifenv.integrations.trl_batch import RewardFunction
from verifenv.verifiers.checker import make_checker

if TYPE_CHECKING:
    from verifenv.integrations.trl_callback import GapCallback

__all__ = ["GapCallback", "reward_function"]


def reward_function(
    verifier: str | Verifier = "math",
    *,
    reference_column: str | None = None,
    abstain_reward: float | None = 0.0,
    name: str | None = None,
    **options: Any,
) -> Callable[..., list[float | None]]:
    """Make a reward function for `GRPOTrainer` or `RLOOTrainer`.

    A completion may be text or a chat, of which the assistant's last turn is judged. The function logs
    `verifenv/NAME/abstain`, each reason's rate under that from its first occurrence, and the mean of each
    named part as `verifenv/NAME/parts/PART`.

    With several processes, a reason's rate is the mean of those that have met it. With TRL's
    `log_completions`, the table of completions gets a column of reasons.

    Args:
        verifier: A built-in name, or a reward of your own in any convention.
        reference_column: By default it is found by its usual names. The other columns are `task.metadata`.
        abstain_reward: What an abstention pays: 0 or less. None is only for a data set in which another
            function judges such rows, since TRL ranks a row that none judges above wrong answers.
        name: The name under which it is logged. By default the verifier's.
        **options: Those of `verifenv.verify`.

    Returns:
        The function to pass as `reward_funcs`.

    >>> reward = reward_function("math", reference_column="answer")
    >>> reward(prompts=["1/4 + 1/4?"] * 2, completions=["0.5", "2/8"], answer=["1/2"] * 2)
    [1.0, 0.0]
    """
    pays_nothing = isinstance(abstain_reward, Real) and -math.inf < abstain_reward <= 0
    if abstain_reward is not None and not pays_nothing:
        raise InputError(
            f"abstain_reward must be 0 or less, or None, got {abstain_reward!r}. "
            "If an abstention paid more than a rejection, the model would learn to break the verifier."
        )
    return RewardFunction(make_checker(verifier, **options), reference_column, abstain_reward, name)


def __getattr__(name: str) -> Any:
    # Loaded on first use, since the reward function needs neither torch nor transformers.
    if name != "GapCallback":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from verifenv.integrations.trl_callback import GapCallback

    return GapCallback
