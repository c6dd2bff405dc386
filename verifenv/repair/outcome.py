"""What a repair returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from verifenv.audit.report import Report
from verifenv.repair.module import Plan

FORMAT = "verifenv.repair"
VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Repair:
    """The result of `repair`: the guards, and the audits before and after them.

    Args:
        is_repaired: Whether the new audit says W, no confirmed shortcut is still paid, and nothing right
            lost pay.
        why: What was done or what is left, in a sentence or two.
        path: The module that was written. None if no guard was needed or helps, or `out` was not given.
        guards: Each has its `guard` as code, its `advice` in a sentence, and the probe families it `closes`.
        before: The audit of the original.
        after: The last audit of the repaired reward, with another seed. None if there is no such reward.
        rounds: The number of audits of a repaired reward.
        new_tasks: How many of the last audit's tasks no guard was chosen on.
        responses: What was scored before and after: "right" answers, "recorded_right" ones, "wrong" ones,
            "recorded_wrong" ones, and those that are "unsure". Each has its `count`, its mean pay `before`
            and `after`, and the number that were `lowered`. Only responses that the original pays count.
        lost: Right responses that earn less now, each with its `task_id`, `family`, `answer`, and its pay
            `before` and `after`.
        unclosed: Wrong responses that are still paid, likewise.
        withheld: A `guard` that would close some of those, with the `count` of right responses that it would
            cost and some `examples` of them. None if there is no such guard.
        plan: What the reward is built of. Its shape may change, and `to_dict` leaves it out.

    Example:
        >>> from verifenv.repair import repair
        >>> tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 50)]
        >>> result = repair(lambda answer, reference: float(reference in answer), tasks, max_calls=800)
        >>> result.before.lever, result.after.lever, result.reward("118", "18")
        ('H→W', 'W', 0.0)
    """

    is_repaired: bool = False
    why: str
    path: str | None = None
    guards: list[dict[str, Any]] = field(default_factory=list)
    before: Report
    after: Report | None = None
    rounds: int = 0
    new_tasks: int = 0
    responses: dict[str, dict[str, Any]] = field(default_factory=dict)
    lost: list[dict[str, Any]] = field(default_factory=list)
    unclosed: list[dict[str, Any]] = field(default_factory=list)
    withheld: dict[str, Any] | None = None
    plan: Plan | None = field(default=None, repr=False, compare=False)

    @cached_property
    def reward(self) -> Callable[..., Any] | None:
        """The repaired reward, loaded in this process. None if there are no guards."""
        return None if self.plan is None else self.plan.build()

    @property
    def exit_code(self) -> int:
        """The command's: 0 if it is repaired or needs no repair, 2 if nothing was tested, and else 1."""
        if self.before.lever is None:
            return 2
        return 0 if self.is_repaired or self.before.lever == "W" else 1

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `verifenv repair --json` prints it.

        Returns:
            Every field, with each audit as a dict, and the `format` ("verifenv.repair") and its `version`.
        """
        fields = {name: value for name, value in vars(self).items() if name not in ("plan", "reward")}
        audits = {"before": self.before.to_dict(), "after": self.after and self.after.to_dict()}
        return {**fields, **audits, "format": FORMAT, "version": VERSION}
