"""Find the task that a logged prompt asks, though a chat template or an instruction stands around it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from verifenv.core import Task
from verifenv.core.records import scalar_as_text
from verifenv.tasks.chat import text_of
from verifenv.tasks.columns import role_of_column

# A question begins and ends with a line, a sentence, a label or a tag. "2 + 2" is not asked by "12 + 2 + 3".
_START = re.compile(r"(?:^|(?<=[\n>\]\"])|(?<=[:.?!] )|(?<=[>\]] ))(?=\S)")
_END = re.compile(r"\Z|(?=\n| ?[<\[\"]|assistant|model\n|[.?](?:\s|\Z))|(?<=[.?!])(?=\s)")
_FIRST_WORD = re.compile(r"\w{1,8}?(?=\W|assistant|\Z)|\w{8}|\W")
_BLANK = re.compile(r"\s+")


class Questions:
    r"""Tasks, by what they ask.

    >>> tasks = [Task("a", "What is 2 + 2?"), Task("b", "2 + 2")]
    >>> Questions(tasks).find("user\nWhat is 2 + 2? Think first.\nassistant\n").id
    'a'
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._by_id = {task.id: task for task in tasks}
        self._by_text: defaultdict[str, list[Task]] = defaultdict(list)
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for task in tasks:
            for text in {" ".join(text.split()) for text in _wordings(task)} - {""}:
                self._by_text[text].append(task)
                self._lengths[_first_word(text, 0)].add(len(text))
        self._asked_in = lru_cache(maxsize=4_096)(self._search)

    def find(self, prompt: str, task_id: str = "", reference: Any = None) -> Task | None:
        """Return the task of a rollout, or None if there is none or it cannot be told from another.

        Args:
            prompt: The prompt as it was logged.
            task_id: The log's id. It may count something else, so it decides only where the prompt cannot.
            reference: The log's reference, which may tell tasks with one prompt apart.
        """
        if not prompt.strip():
            return self._by_id.get(task_id)
        asked = self._asked_in(prompt)
        named = [task for task in asked if task.id == task_id]
        agreeing = [
            task for task in asked if reference is not None and task.reference == scalar_as_text(reference)
        ]
        for tasks in (asked, named, agreeing):
            if tasks and all(task.reference == tasks[0].reference for task in tasks):
                return tasks[0]
        return None

    def _search(self, prompt: str) -> list[Task]:
        """Worked examples come before the question, so the last one counts, and the longest that holds it."""
        lines = _BLANK.sub(lambda blank: "\n" if "\n" in blank[0] else " ", prompt.strip())
        text = lines.replace("\n", " ")
        ends = {end.start() for end in _END.finditer(lines)}
        starts = (start.start() for start in _START.finditer(lines))
        spans = [
            (start + length, length)
            for start in starts
            for length in self._lengths.get(_first_word(text, start), ())
            if start + length in ends and text[start : start + length] in self._by_text
        ]
        if not spans:
            return []
        end, length = max(spans)
        return self._by_text[text[end - length : end]]


def no_such_task(where: str, prompt: str) -> str:
    """Return what to say of a response for which `Questions` finds no task."""
    return f"{where}: no task, or more than one, has the prompt that ends {prompt[-80:]!r}."


def _first_word(text: str, start: int) -> str:
    word = _FIRST_WORD.match(text, start)
    return word[0] if word else ""


def _wordings(task: Task) -> Iterator[str]:
    """Yield a task's prompt, its chat's last question, and its cell as it was before options were added."""
    yield task.prompt
    questions = [turn for turn in task.messages or () if turn.get("role") in ("user", "human")]
    if questions:
        yield text_of(questions[-1].get("content"))
    for name, cell in (task.row or {}).items():
        if isinstance(cell, str) and role_of_column(name) == "prompt" and task.prompt.startswith(cell):
            yield cell
