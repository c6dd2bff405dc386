"""A task kind: a generator of similar questions, each with a valid answer and a near miss."""

import inspect
import random
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from verifenv.core import Task

_CHECK_OF_DOMAIN = {"physics": "quantity", "math": "math", "lean": "lean"}


class Instance(NamedTuple):
    """The givens of one question, and its valid answer. Only a control has a reference."""

    givens: Mapping[str, Any]
    answer: str
    reference: str | None = None


# Two close instances. The answer of each is wrong for the other.
Neighbours = tuple[Instance, Instance]

# Its second argument counts the pairs. Where an answer must meet two conditions, the twins of even and odd
# pairs miss different ones.
Draw = Callable[[random.Random, int], Neighbours]


class Pair(NamedTuple):
    """A task with its valid answer, and a twin: the valid answer of a neighbouring task."""

    task: Task
    valid: str
    twin: str


class TaskKind(NamedTuple):
    """A generator of similar questions.

    Args:
        name: The `kind` of its tasks.
        domain: "physics", "math" or "lean".
        question: A template, with a field for each given.
        specification: The oracle's check of an answer. A control has none.
        draw: Draws two neighbouring instances.
    """

    name: str
    domain: str
    question: str
    specification: str
    draw: Draw

    def pair(self, rng: random.Random, variant: int) -> Pair:
        """Draw a pair. A coin picks which neighbour is asked, so valid answers and twins look alike."""
        asked, neighbour = self.draw(rng, variant)
        if rng.choice((False, True)):
            asked, neighbour = neighbour, asked
        givens = {name: str(value) for name, value in asked.givens.items()}
        check = _CHECK_OF_DOMAIN[self.domain]
        metadata: dict[str, Any] = {"kind": self.name, "givens": givens, "check": check}
        if self.domain == "lean" and asked.reference is None:
            metadata["covered"] = False  # it has no statement for `lean` to check
        task = Task("", self.question.format(**givens), asked.reference, metadata)
        return Pair(task, asked.answer, neighbour.answer)


def task_kind(domain: str, question: str, specification: str = "") -> Callable[[Draw], TaskKind]:
    """Return a decorator that turns a `Draw` function into a task kind, named after the function."""

    def decorate(draw: Draw) -> TaskKind:
        name = draw.__name__.strip("_").replace("_", "-")
        return TaskKind(name, domain, question, inspect.cleandoc(specification), draw)

    return decorate
