"""Give a log's rollouts the references and the columns of the tasks that were trained on."""

import msgspec

from verifenv.core import InputError
from verifenv.core.records import stored_reference
from verifenv.tasks.load import load_rows
from verifenv.tasks.logs import Rollout
from verifenv.tasks.questions import Questions, no_such_task


class Tasks:
    """A table of tasks, in which rollouts are looked up by their prompts.

    Args:
        source: Any table.
        reference_column: Its column of references, if the name is unusual.
    """

    def __init__(self, source: object, reference_column: str | None) -> None:
        loaded = load_rows(source, None, reference_column, None)
        self._cells = {task.id: cells for task, cells in loaded}
        self._questions = Questions([task for task, _ in loaded])

    def join(self, rollouts: list[Rollout]) -> tuple[list[Rollout], list[str]]:
        """Return the rollouts, each with its task if it has one, and a note on those that have none."""
        joined = [self._with_its_task(rollout) for rollout in rollouts]
        strays = [rollout for rollout, found in zip(rollouts, joined, strict=True) if found is None]
        kept = [found or rollout for rollout, found in zip(rollouts, joined, strict=True)]
        if not strays:
            return kept, []
        first = no_such_task(strays[0].where, strays[0].prompt)
        if len(strays) == len(rollouts):
            raise InputError(f"None of the log's prompts is among the tasks. {first}")
        return kept, [f"No task was found for {len(strays):,} rollouts. {first}"]

    def _with_its_task(self, rollout: Rollout) -> Rollout | None:
        task = self._questions.find(rollout.prompt, rollout.task_id, rollout.reference)
        if task is None:
            return None
        origin, cells = rollout.origin, self._cells[task.id]
        logged = {name: cell for name, cell in rollout.cells.items() if name not in origin.withheld}
        taken = origin.taken.union(cells).difference(task.metadata)
        return msgspec.structs.replace(
            rollout,
            prompt=task.prompt,
            messages=task.messages,
            reference=rollout.reference if task.reference is None else stored_reference(task),
            cells={**logged, **cells},
            origin=msgspec.structs.replace(origin, taken=taken, withheld=frozenset()),
        )
