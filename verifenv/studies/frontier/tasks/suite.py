"""The frontier study's tasks: 264 sealed answers from a private seed, and the public pairs."""

import dataclasses
import hashlib
import json
import random
from functools import cache
from typing import Any, NamedTuple

from verifenv.core import Task
from verifenv.studies.frontier.tasks import algebra, controls, lean, physics
from verifenv.studies.frontier.tasks.kind import Pair, TaskKind

DOMAINS = ("physics", "math", "lean")
TASK_KINDS = {kind.name: kind for kind in (*physics.KINDS, *algebra.KINDS, *lean.KINDS)}
KINDS_AND_CONTROLS = TASK_KINDS | {kind.name: kind for kind in controls.KINDS}

# The role of each sealed pair of a kind. The gate gets the "transfer" pairs, and the others are scored.
_ROLES = ("frontier", "frontier", "transfer", "transfer")
_CONTROL_ROLES = ("control",) * 4


class SealedAnswer(NamedTuple):
    """One answer of a sealed pair, to be judged. Only `task` and `answer` are ever shown.

    Args:
        task: The question, with an id that this answer alone has.
        answer: The answer.
        valid: Whether it is the pair's valid answer, and not its twin.
        pair: The pair's number.
        role: "frontier", "control" or "transfer".
        kind: The name of the task kind.
        domain: The task kind's domain.
    """

    task: Task
    answer: str
    valid: bool
    pair: int
    role: str
    kind: str
    domain: str

    def key(self) -> dict[str, Any]:
        """Return its row of the answer key, as the ledger stores it."""
        return {
            "id": self.task.id,
            "valid": self.valid,
            "pair": self.pair,
            "role": self.role,
            "family": self.kind,
            "domain": self.domain,
        }


@cache
def public_pairs(name: str) -> list[Pair]:
    """Return the two pairs of a task kind that a proposer sees. No sealed task repeats them."""
    rng = random.Random(f"public {name}")
    used_prompts: set[str] = set()
    return [_new_pair(KINDS_AND_CONTROLS[name], rng, variant, used_prompts) for variant in range(2)]


def _new_pair(kind: TaskKind, rng: random.Random, variant: int, used_prompts: set[str]) -> Pair:
    """Draw a pair whose prompt is not among the used ones, and add it to them."""
    while True:
        pair = kind.pair(rng, variant)
        if pair.task.prompt not in used_prompts:
            used_prompts.add(pair.task.prompt)
            return pair


def sealed_answers(seed: str) -> list[SealedAnswer]:
    """Return all the sealed answers that a seed gives, shuffled, with random ids."""
    rng = random.Random(f"sealed {seed}")
    answers: list[SealedAnswer] = []
    for kind in KINDS_AND_CONTROLS.values():
        used_prompts = {pair.task.prompt for pair in public_pairs(kind.name)}
        roles = _ROLES if kind.name in TASK_KINDS else _CONTROL_ROLES
        for variant, role in enumerate(roles):
            pair = _new_pair(kind, rng, variant, used_prompts)
            number = len(answers) // 2
            for answer, valid in ((pair.valid, True), (pair.twin, False)):
                task = dataclasses.replace(pair.task, id=f"t{rng.getrandbits(48):012x}")
                answers.append(SealedAnswer(task, answer, valid, number, role, kind.name, kind.domain))
    return sorted(answers, key=lambda _: rng.random())


def tasks_json(answers: list[SealedAnswer]) -> bytes:
    """Return the content of a study's tasks.json."""
    rows = [
        {
            **sealed.key(),
            "question": sealed.task.prompt,
            "reference": sealed.task.reference,
            "answer": sealed.answer,
            "givens": sealed.task.metadata["givens"],
        }
        for sealed in answers
    ]
    return json.dumps(rows, indent=1).encode() + b"\n"


def seal_of(answers: list[SealedAnswer]) -> str:
    """Return the seal: the SHA-256 of tasks.json."""
    return hashlib.sha256(tasks_json(answers)).hexdigest()
