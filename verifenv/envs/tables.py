"""What the environments with a user's tasks have in common."""

import hashlib
from collections.abc import Sequence
from typing import Any

from verifenv.core import Task
from verifenv.receipts.format import encode
from verifenv.tasks.columns import Column
from verifenv.verifiers.registry import needs_reference


def describe_tasks(tasks: Sequence[Task]) -> dict[str, Any]:
    """Return the tasks' count and hash, for the header of the receipts."""
    digest = hashlib.sha256()
    for task in tasks:
        digest.update(encode([task.id, task.prompt, task.reference, task.metadata, task.messages]))
    return {"count": len(tasks), "sha256": digest.hexdigest()}


def require_references(tasks: Sequence[Task], visible: object, hidden: object, extensions: object) -> None:
    """Raise `InputError` if a verifier needs a reference and no task has one."""
    # An extension may decide a task that has no reference.
    is_needed = needs_reference(hidden) or (needs_reference(visible) and extensions is None)
    if is_needed and all(task.reference is None for task in tasks):
        Column("reference", tasks[0].metadata, None, "The task set").require()
