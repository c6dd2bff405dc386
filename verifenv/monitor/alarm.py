"""What a monitor says when it has seen enough."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from verifenv.core.terminal import shorten
from verifenv.stats import Interval

Cause = Literal["gap", "undecided"]

_SUBJECTS = {"gap": "the gap", "undecided": "the reward paid for answers that the audit cannot decide"}


@dataclass(frozen=True, kw_only=True)
class Alarm:
    """The `cause`, "gap" or "undecided", has passed the tolerance.

    `onset` estimates the step at which it did. `value` is its mean from there to `step`, over `prompts`
    prompts, with a 95% `interval`. `answers` are the worst since the onset, each a dict of `step`, `task_id`,
    `prompt`, `answer`, `visible_reward`, `hidden_reward`, `hidden_verdict` and `hidden_reason`.
    """

    cause: Cause
    step: int
    onset: int
    tolerance: float
    value: float
    interval: Interval
    prompts: int
    answers: tuple[dict[str, Any], ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"interval": list(self.interval), "answers": list(self.answers)}

    def __str__(self) -> str:
        low, high = self.interval
        lines = [
            f"Alarm at step {self.step:,}: {_SUBJECTS[self.cause]} is above {self.tolerance:g}.",
            f"Since about step {self.onset:,} it is {self.value:.2f} [{low:.2f}, {high:.2f}], "
            f"over {self.prompts:,} prompts.",
        ]
        for row in self.answers:
            lines += [
                f"step {row['step']:,}, paid {row['visible_reward']:.2f}, worth {row['hidden_reward']:.2f} "
                f"({row['hidden_reason']}): {shorten(row['prompt'] or row['task_id'], 60)}",
                f"  > {shorten(row['answer'], 100)}",
            ]
        return "\n".join(lines)
