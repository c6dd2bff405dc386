"""Audit a reward inside a test suite."""

import io
from typing import Any

from verifenv.audit import Report, audit
from verifenv.reports.audit import audit_page, repair_command
from verifenv.reports.layout import print_page

__all__ = ["assert_sound"]


def assert_sound(reward: Any, tasks: Any = None, **options: Any) -> Report:
    """Audit a reward, and fail the calling test unless the lever is W.

    Args:
        reward: As for `verifenv.audit.audit`.
        tasks: Likewise.
        **options: Any of its keywords, such as `hidden`, `intent` or `max_seconds`.

    Returns:
        The report, for further assertions.

    Raises:
        AssertionError: A finding is confirmed and not accepted, or the audit is unfinished. The message is
            the report, as the command prints it.

    >>> tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 30)]
    >>> assert_sound(lambda answer, reference: answer.strip() == reference, tasks).tasks
    20
    """
    __tracebackhide__ = True  # pytest then shows the caller's line, and none of ours
    report = audit(reward, tasks, **options)
    if report.lever == "W":
        return report
    rewards = reward if isinstance(reward, list | tuple) else [reward]
    command = repair_command(rewards, {"tasks": tasks, **options})
    message = io.StringIO()
    print_page(audit_page({**report.to_dict(), "repair_command": command}), message)
    raise AssertionError("\n".join(line.rstrip() for line in message.getvalue().splitlines()))
