"""A log's rollouts as answers to check, each with its task."""

from collections.abc import Iterator, Sequence

from verifenv.core import InputError, Task
from verifenv.tasks.chat import answer_text
from verifenv.tasks.columns import option
from verifenv.tasks.load import refuse_deep_rows
from verifenv.tasks.logs.as_table import with_warning
from verifenv.tasks.logs.log import Log
from verifenv.tasks.logs.rollout import Rollout
from verifenv.tasks.questions import Questions, no_such_task


class LogAnswers:
    """The pairs in a trainer's log. `tasks.answers.Answers` describes the arguments."""

    def __init__(
        self,
        log: Log,
        tasks: Sequence[Task] | None,
        reference: str | None,
        needs_reference: bool,
        with_calls: bool,
    ) -> None:
        self._log = log
        self._questions = None if tasks is None else Questions(tasks)
        self._shared_reference = reference
        self._with_calls = with_calls
        has_references = log.has_references()
        if reference is not None and has_references:
            raise InputError(f"{log.name} has references of its own. Leave out --reference.")
        if needs_reference and not has_references and reference is None and tasks is None:
            raise InputError(
                f"{log.name} has no reference column. Name one with {option('reference')}, or give "
                "verifenv verify the run's tasks with --tasks."
            )

    def __iter__(self) -> Iterator[tuple[str, Task]]:
        for index, rollout in enumerate(with_warning(self._log)):
            task = self._task(rollout, index)
            refuse_deep_rows(rollout.where, task)
            # What an agent did lies in its calls, while a chat ends with its answer.
            if rollout.turns and self._log.format not in ("Harbor", "ATIF"):
                yield answer_text(rollout.turns, rollout.where, with_calls=self._with_calls), task
            else:
                yield rollout.response, task

    def _task(self, rollout: Rollout, index: int) -> Task:
        if self._questions is not None:
            task = self._questions.find(rollout.prompt, rollout.task_id, rollout.reference)
            if task is None:
                raise InputError(no_such_task(rollout.where, rollout.prompt))
            return task
        rollout.task_id = rollout.task_id or str(index)
        if self._shared_reference is not None:
            rollout.reference = self._shared_reference
        return rollout.as_task()
