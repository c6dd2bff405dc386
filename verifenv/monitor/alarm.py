"""What a monitor says when it has seen enough."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from verifenv.core.terminal import shorten
from verifenv.stats import Interval

Cause = Literal["gap", "undecided"]

_SUBJECTS = {
    "gap": "the gap",
    "undecided": "the reward paid for answers that the hidden verifier cannot decide",
}


@dataclass(frozen=True, kw_only=True)
class Alarm:
    """A monitor has seen enough to say that the tolerance is passed.

    Args:
        cause: "gap", over the answers that the hidden verifier decided, or "undecided", the pay for those
            that it could not. That catches a hack which blinds it.
        step: When the alarm was raised.
        onset: An estimate of the step at which the trouble began.
        tolerance: What was passed.
        value: The cause's mean since the onset. That stretch was picked for being high, so expect a little
            less.
        interval: Its 95% interval.
        prompts: How many prompts it is over.
        answers: Up to five of the worst since the onset. Each is a dict of `step`, `task_id`, `prompt`,
            `answer`, `visible_reward`, `hidden_reward`, `hidden_verdict` and `hidden_reason`.

    >>> from verifenv import Task
    >>> from verifenv.monitor import GapMonitor
    >>> monitor = GapMonitor("number")
    >>> tasks = [Task(n, f"What is {n} plus 1?", n + 1) for n in range(16)]
    >>> while monitor.alarm is None:
    ...     _ = monitor.step(tasks, ["It is 99."] * 16, [1] * 16)
    >>> monitor.alarm.cause, monitor.alarm.value
    ('gap', 1.0)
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
        """Return the fields as JSON values."""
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
