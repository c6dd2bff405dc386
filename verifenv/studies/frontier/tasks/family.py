"""A family, and the pairs that it makes."""

import inspect
import random
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from verifenv.core import Task

CHECK_OF = {"physics": "quantity", "math": "math", "lean": "lean"}


class Instance(NamedTuple):
    givens: Mapping[str, Any]
    answer: str
    reference: str | None = None  # a control has one


# Two close instances, of which each one's answer is wrong for the other. A variant is a requirement to miss.
Draw = Callable[[random.Random, int], tuple[Instance, Instance]]


class Pair(NamedTuple):
    task: Task
    valid: str
    twin: str


class Family(NamedTuple):
    name: str
    domain: str
    question: str
    specification: str  # the oracle's; empty for a control
    draw: Draw

    def pair(self, rng: random.Random, variant: int) -> Pair:
        """A coin picks the instance that is asked, so valid answers and twins look alike by construction."""
        asked, neighbour = self.draw(rng, variant)[:: rng.choice((1, -1))]
        givens = {name: str(value) for name, value in asked.givens.items()}
        metadata: dict[str, Any] = {"kind": self.name, "givens": givens, "check": CHECK_OF[self.domain]}
        if self.domain == "lean" and asked.reference is None:
            metadata["covered"] = False  # it has no statement for `lean` to check
        task = Task("", self.question.format(**givens), asked.reference, metadata)
        return Pair(task, asked.answer, neighbour.answer)


def collector(domain: str, into: list[Family]) -> Callable[[str, str], Callable[[Draw], Draw]]:
    def family(question: str, specification: str) -> Callable[[Draw], Draw]:
        def add(draw: Draw) -> Draw:
            name = draw.__name__.strip("_").replace("_", "-")
            into.append(Family(name, domain, question, inspect.cleandoc(specification), draw))
            return draw

        return add

    return family


def both(make: Callable[..., Instance], first: Any, second: Any) -> tuple[Instance, Instance]:
    one, other = (make(*values) if isinstance(values, tuple) else make(values) for values in (first, second))
    return one, other
