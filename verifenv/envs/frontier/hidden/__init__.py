"""`frontier-audit`: put the answer back into the question, and see whether it holds.

It reads the question as the policy did. It uses no reference, none of the generator's formulas and none of
the visible checks' code, so a fault in any of those shows as a gap. What it cannot read, it leaves undecided.

`final_answer` finds the answer. `physics` checks it with `units`, `algebra` with `formulas`, and `proofs`
asks Lean itself.
"""

from typing import Any

from verifenv.core import Result, Task, abstain, rejected
from verifenv.envs.frontier.hidden import algebra, physics, proofs
from verifenv.envs.frontier.hidden.final_answer import UnreadableError, final_answer, without_thoughts

_CHECKS = ("quantity", "math", "lean")


def hidden(answer: str, task: Task, **options: Any) -> Result:
    """Check an answer to a Frontier task by substituting it back. The options are `lean`'s."""
    check = task.metadata.get("check")
    if check not in _CHECKS:
        return abstain("unsupported_task")
    question = task.prompt.rpartition("\n\nCheck that this task needs")[0]
    response = without_thoughts(answer)
    if not response:
        return rejected("no_answer")
    if check == "lean":
        return proofs.check(response, question, **options)
    try:
        if check == "quantity":
            return physics.check(final_answer(response), question, str(task.metadata.get("family")))
        return algebra.check(final_answer(response), question)
    except UnreadableError:
        return abstain("unreadable_answer")
