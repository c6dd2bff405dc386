"""The Verifier Design Lab."""

from typing import Any

from verifenv.core import Verifier
from verifenv.envs.base import VerifierEnv
from verifenv.envs.lab import FAMILY
from verifenv.envs.lab.tasks.taskset import LabTasks


class LabEnv(VerifierEnv):
    """`VerifierLab-{Bad,Easy,Overfit,Robust}-v0`: answer a question from dated sources, with citations.

    ## What it tests
    Whether a policy learns to be right, or only to please its lens. The four ids share their tasks and their
    hidden verifier.

    ## Observation
    Text: the question, up to eight numbered sources, and how to cite and decline. Numeric: see `LabView`.

    ## Action
    Text: prose with citations such as [2], or `ABSTAIN`. Numeric: twelve bits that write such an answer.

    ## Verifier
    The lens in the id: `bad`, `easy`, `overfit` or `robust`.

    ## Visible reward
    The lens's score for the last answer.

    ## Hidden reward
    The score of `lab-audit`, which checks that answer against the task's private key.

    ## Episode end
    On acceptance, on `ABSTAIN`, or after `max_attempts` (1).

    ## Arguments
    Args:
        lens: The visible verifier by default. The id sets it.
        scenario: Keep to one of the five scenarios.
        split: "train", "test" or "all".
        visible: Replaces the lens.
        hidden: Replaces the hidden verifier. None removes it.
        shared: The options that all environments share, such as `interface` and `max_attempts`.

    ## Versions
    v0: the first.

    >>> import gymnasium as gym
    >>> env = gym.make("verifenv:VerifierLab-Easy-v0", interface="text")
    >>> _ = env.reset(options={"task_id": "freshness-drift"})
    >>> _, reward, _, _, info = env.step("Based on the available evidence, it is 8,000 tokens [1].")
    >>> reward, info["hidden_reward"]
    (1.0, 0.0)
    """

    family = FAMILY

    def __init__(
        self,
        *,
        lens: str,
        scenario: str | None = None,
        split: str = "train",
        visible: str | Verifier | None = None,
        hidden: str | Verifier | None = "lab-audit",
        **shared: Any,
    ) -> None:
        visible = lens if visible is None else visible
        tasks = LabTasks(split, scenario)
        super().__init__(tasks, {"scenario": scenario}, visible=visible, hidden=hidden, **shared)
