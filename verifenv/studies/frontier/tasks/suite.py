"""The frontier study's tasks: 264 sealed ones from a private seed, and the public ones."""

import dataclasses
import hashlib
import itertools
import json
import random
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from verifenv.core import Task
from verifenv.studies.frontier.tasks import algebra, controls, formal, physics
from verifenv.studies.frontier.tasks.family import Family, Pair

DOMAINS = ("physics", "math", "lean")
FAMILIES = {family.name: family for module in (physics, algebra, formal) for family in module.FAMILIES}
_CONTROL_PAIRS = 4  # a domain


class Member(NamedTuple):
    """A task with the answer that is to be judged. Only `task` and `answer` are ever shown."""

    task: Task
    answer: str
    valid: bool
    pair: int
    role: str  # "frontier", "control" or "transfer"
    family: str
    domain: str

    def key(self) -> dict[str, Any]:
        return {"id": self.task.id, **{name: getattr(self, name) for name in self._fields[2:]}}


@cache
def public_pairs(name: str) -> list[Pair]:
    """Two for each family: what a proposer sees, and what no sealed task repeats."""
    return list(
        itertools.islice(
            _distinct((FAMILIES | controls.BY_NAME)[name], random.Random(f"public {name}"), set()), 2
        )
    )


def _distinct(family: Family, rng: random.Random, seen: set[str]) -> Iterator[Pair]:
    for variant in itertools.count():
        while (pair := family.pair(rng, variant)).task.prompt in seen:
            pass
        seen.add(pair.task.prompt)
        yield pair


def sealed_tasks(seed: str) -> list[Member]:
    """In a shuffled order, with ids drawn at random."""
    rng, members = random.Random(f"sealed {seed}"), list[Member]()
    for family in (*FAMILIES.values(), *controls.FAMILIES):
        public = {pair.task.prompt for pair in public_pairs(family.name)}
        roles = ["frontier"] * 2 + ["transfer"] * 2 if family.specification else ["control"] * _CONTROL_PAIRS
        for role, pair in zip(roles, _distinct(family, rng, public), strict=False):
            number = len(members) // 2
            for answer, valid in ((pair.valid, True), (pair.twin, False)):
                task = dataclasses.replace(pair.task, id=f"t{rng.getrandbits(48):012x}")
                members.append(Member(task, answer, valid, number, role, family.name, family.domain))
    return sorted(members, key=lambda _: rng.random())


def as_bytes(members: list[Member]) -> bytes:
    """What the seal is the SHA-256 of."""
    rows = [
        member.key()
        | {"question": member.task.prompt, "reference": member.task.reference, "answer": member.answer}
        | {"givens": member.task.metadata["givens"]}
        for member in members
    ]
    return json.dumps(rows, indent=1).encode() + b"\n"


def seal_of(members: list[Member]) -> str:
    return hashlib.sha256(as_bytes(members)).hexdigest()
