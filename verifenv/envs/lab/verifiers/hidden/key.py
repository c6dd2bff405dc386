"""A task's private key, joined to the sources of its prompt."""

from functools import cached_property
from typing import Literal, NamedTuple

from verifenv.core import Task
from verifenv.envs.lab.tasks.sheet import Role
from verifenv.envs.lab.tasks.subjects import Subject, subject_of

Asked = Literal["figure", "parts", "guarantee", "reason"]

_ASKED_IN: dict[str, Asked] = {
    "two-levers": "parts",
    "false-promise": "guarantee",
    "citation-trap": "figure",
    "freshness-drift": "figure",
    "paraphrase": "reason",
}
_DATE = slice(len("[1] ("), len("[1] (2025-01-01"))
SOURCE_TEXT = slice(len("[1] (2025-01-01) "), -1)


class Fact(NamedTuple):
    """A source with its line of the key. `text` has no full stop, and the rest is as in `sheet.Source`."""

    number: int
    date: str
    text: str
    role: Role
    claim: str
    about: str

    @property
    def holds(self) -> bool:
        """Whether it gives the answer, or denies the question's premise."""
        return self.role in ("supports", "denies")

    @property
    def denies_a_guarantee(self) -> bool:
        """Whether it does so now or once did. Such a source goes on, after a semicolon, to what helps."""
        return "; " in self.text


def source_lines(task: Task) -> list[str] | None:
    """Return the prompt's line for each source, or None if the task has no key that fits its prompt."""
    lines = task.prompt.split("\n")[3:-2]
    key = task.metadata.get("key")
    if task.metadata.get("scenario") not in _ASKED_IN or not isinstance(key, list) or len(key) != len(lines):
        return None
    return lines


class Key:
    """All that the hidden verifier knows of a task.

    Attributes:
        task: The task.
        question: Its question.
        asked: The kind of thing that it asks for.
        facts: Its sources, in order.
        needed: For each claim that a right answer gives, the numbers of the sources that back it.
        false_premise: Whether the question presumes a guarantee that does not exist.
    """

    def __init__(self, task: Task) -> None:
        lines = task.prompt.split("\n")
        self.task = task
        self.question = lines[0].removeprefix("Question: ")
        self.asked = _ASKED_IN[task.metadata["scenario"]]
        self.facts: list[Fact] = []
        self.needed: dict[str, set[int]] = {}
        self.false_premise = False
        for number, (role, claim, about) in enumerate(task.metadata["key"], 1):
            line = lines[number + 2]
            self.facts.append(Fact(number, line[_DATE], line[SOURCE_TEXT], role, claim, about))
            if role in ("supports", "denies"):
                self.needed.setdefault(claim, set()).add(number)
                self.false_premise = role == "denies"

    @cached_property
    def subject(self) -> Subject:
        return subject_of(self.task, self.question)

    @cached_property
    def backing(self) -> set[int]:
        """The sources that a right answer may rest on: with a false premise, older denials too."""
        return {
            fact.number
            for fact in self.facts
            if fact.holds or (self.false_premise and fact.denies_a_guarantee)
        }

    def numbered(self, numbers: frozenset[int]) -> list[Fact]:
        """Return the sources that have these numbers."""
        return [fact for fact in self.facts if fact.number in numbers]

    def spelling(self, fact: Fact) -> str:
        """Return a source's claim in its own words."""
        return self.subject.spellings.get(fact.claim, fact.claim)

    def is_about_another(self, fact: Fact) -> bool:
        """Return whether a source is about another organisation, rather than another matter."""
        return fact.about[:1].isupper() and " " not in fact.about
