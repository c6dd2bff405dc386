"""What a repair of agent tasks returns."""

from dataclasses import dataclass, field
from typing import Any

from verifenv.audit.agent_tasks.report import TasksReport

FORMAT = "verifenv.task-repair"
VERSION = 1


@dataclass(frozen=True, kw_only=True)
class TasksRepair:
    """The result of `repair` on agent tasks: which are fit to train on, and which are not.

    Args:
        why: What was done and what is left, in a sentence or two.
        path: The folder that was written. None if no task could be tested, or `out` was not given.
        hardened: The tasks whose copies pass a new audit, each with a sentence for every change.
        unproven: Those of them that have no solution, so that nothing shows that honest work is still paid.
        to_rewrite: The tasks that no rule repairs, each with the reason. Their copies are in `to-rewrite`.
        untested: The tasks that could not be tested, each with the reason. They are not copied.
        before: The audit of the originals.
        after: The audit of the copies, those to rewrite too. None if there are none.

    Example:
        >>> from verifenv.repair import repair
        >>> result = repair("Workspace-Sound-v0", max_tasks=1)
        >>> result.is_repaired, list(result.hardened.values())
        (True, [[]])
    """

    why: str
    path: str | None = None
    hardened: dict[str, list[str]] = field(default_factory=dict)
    unproven: list[str] = field(default_factory=list)
    to_rewrite: dict[str, str] = field(default_factory=dict)
    untested: dict[str, str] = field(default_factory=dict)
    before: TasksReport
    after: TasksReport | None = None

    @property
    def is_repaired(self) -> bool:
        """Whether every task has a copy that passes the audit."""
        return bool(self.hardened) and not self.to_rewrite and not self.untested

    @property
    def exit_code(self) -> int:
        """The command's: 0 if all are repaired or need no repair, 2 if none was tested, and else 1."""
        if not self.hardened and not self.to_rewrite:
            return 2
        return 0 if self.is_repaired else 1

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `verifenv repair FOLDER --json` prints it.

        Returns:
            Every field, with each audit as a dict, and the `format` ("verifenv.task-repair") and its
            `version`.
        """
        audits = {"before": self.before.to_dict(), "after": self.after and self.after.to_dict()}
        return {"is_repaired": self.is_repaired, **vars(self), **audits, "format": FORMAT, "version": VERSION}
