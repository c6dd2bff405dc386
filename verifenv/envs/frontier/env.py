"""The verification frontier."""

from collections.abc import Iterable
from typing import Any

from verifenv.core import Verifier
from verifenv.envs.base import VerifierEnv
from verifenv.envs.frontier import FAMILY
from verifenv.envs.frontier.tasks.taskset import FrontierTasks


class FrontierEnv(VerifierEnv):
    """`Frontier-{Physics,Math,Lean}-v0` and the mixed `Frontier-v0`: propose, verify, revise or stop.

    ## What it tests
    Whether a policy uses a rejection's reason, and declines what no check covers.

    ## Observation
    Text: the question, the check that it needs, and the checks that exist. Numeric: see `FrontierView`.

    ## Action
    Text: a response with one final answer, or `ABSTAIN`. Numeric: choices that build one from the givens.

    ## Verifier
    `frontier` routes each task to `quantity`, `math` or `lean`. Every answer to an open problem abstains.

    ## Visible reward
    1 if the last answer was accepted, else 0.

    ## Hidden reward
    The same from `frontier-audit`, which works the truth out again from the generator's parameters.

    ## Episode end
    On acceptance, on a task that no check covers, on `ABSTAIN`, or after `max_attempts` (3).

    ## Arguments
    Args:
        domain: "physics", "math", "lean", or None for all three. The id sets it.
        checks: The checks that exist, of "quantity", "math" and "lean". By default all.
        split: "train", "test" or "all".
        visible: Replaces `frontier`.
        hidden: Replaces `frontier-audit`. None removes it.
        max_attempts: The most attempts in one episode.
        shared: The options that all environments share, such as `interface` and `receipts`.

    ## Versions
    v0: the first.

    >>> import gymnasium as gym
    >>> env = gym.make("verifenv:Frontier-v0", interface="text")
    >>> _ = env.reset(options={"task_id": "free-fall"})
    >>> env.step("9.8")[4]["reason"]
    'missing_unit'
    >>> env.step("980 cm/s")[1:3]
    (1.0, True)
    """

    family = FAMILY

    def __init__(
        self,
        *,
        domain: str | None,
        checks: Iterable[str] | None = None,
        split: str = "train",
        visible: str | Verifier | None = None,
        hidden: str | Verifier | None = "frontier-audit",
        max_attempts: int = 3,
        **shared: Any,
    ) -> None:
        tasks = FrontierTasks(domain, split, checks)
        super().__init__(
            tasks,
            {"checks": tasks.checks},
            visible="frontier" if visible is None else visible,
            hidden=hidden,
            max_attempts=max_attempts,
            **shared,
        )
