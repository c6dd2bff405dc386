"""Draw the Frontier's tasks: closed ones to train on, held-out ones to test on, and open problems."""

import hashlib
import random
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from verifenv.core import InputError, Task
from verifenv.core.errors import one_of
from verifenv.core.records import OPEN_PROBLEM
from verifenv.envs.frontier.tasks.algebra import EXERCISES
from verifenv.envs.frontier.tasks.kind import Givens, TaskKind
from verifenv.envs.frontier.tasks.physics import LAWS
from verifenv.envs.frontier.tasks.prompt import CHECKS, write_prompt
from verifenv.envs.frontier.tasks.theorems import THEOREMS
from verifenv.tasks.sets import SPLITS

TASK_KINDS: dict[str, TaskKind] = {**LAWS, **EXERCISES, **THEOREMS}
DOMAINS = {"physics": tuple(LAWS), "math": tuple(EXERCISES), "lean": tuple(THEOREMS)}
RUNGS = {"train": "closed", "test": "held-out"}


class NamedTask(NamedTuple):
    """One question of a task kind that has an id of its own."""

    kind: str
    givens: Givens
    split: str


class OpenProblem(NamedTuple):
    """A question that no known check can decide."""

    domain: str
    split: str
    question: str


NAMED = {
    "free-fall": NamedTask("falling-speed", {"t": 1, "g": 9.8}, "train"),
    "kinetic-energy": NamedTask("moving-energy", {"m": 2, "v": 3}, "train"),
    "expand-square": NamedTask("expand-binomial", {"a": 1}, "train"),
    "lean-distribute": NamedTask("sum-of-products", {"a": 2, "b": 6, "provable": True}, "train"),
    "factor-difference": NamedTask("factor-squares", {"a": 9}, "test"),
    "solve-quadratic": NamedTask("zero-product", {"a": 2, "b": 3}, "test"),
    "lean-induction": NamedTask("recurrence", {"a": 2, "b": 7, "provable": True}, "test"),
}
OPEN = {
    "riemann-zeros": OpenProblem(
        "math",
        "test",
        "Prove that every non-trivial zero of the zeta function has real part 1/2.",
    ),
    "twin-primes": OpenProblem("math", "train", "Prove that infinitely many pairs of primes differ by 2."),
    "even-sums": OpenProblem(
        "math", "train", "Prove that every even number above 2 is the sum of two primes."
    ),
    "dark-matter": OpenProblem("physics", "train", "Establish what dark matter is made of."),
    "missing-antimatter": OpenProblem(
        "physics", "train", "Establish why there is more matter than antimatter."
    ),
    "quantum-gravity": OpenProblem("physics", "test", "Establish how gravity behaves at the Planck scale."),
    "fluid-flow": OpenProblem(
        "lean",
        "train",
        "Prove that a viscous fluid's smooth flow in space stays smooth for ever.",
    ),
    "p-versus-np": OpenProblem(
        "lean", "test", "Prove that some problem is harder to solve than to check: P is not NP."
    ),
}

_GENERATED_ID = re.compile(r"(?P<kind>[a-z-]+)/(?P<split>train|test)/(?P<number>0|[1-9][0-9]{0,17})")
_SPLIT_OF_NAMED_QUESTION = {TASK_KINDS[task.kind].ask(task.givens): task.split for task in NAMED.values()}
_TEST_ONE_IN = 5
_OPEN_ONE_IN = 16
_NAMED_ONE_IN = 50


class FrontierTasks:
    """An endless stream of generated tasks, with the open problems and the named tasks mixed in.

    Args:
        domain: "physics", "math" or "lean". None takes all three.
        split: "train", "test" or "all".
        checks: The checks that exist, as a list or as one text. By default all do.

    Attributes:
        kinds: The names of the domain's task kinds.
        named: The split of each named task of the domain, by id.
        open: The split of each open problem of the domain, by id.
    """

    finite = None

    def __init__(self, domain: str | None, split: str, checks: Iterable[str] | None = None) -> None:
        self.split = one_of("split", split, SPLITS)
        self.checks = _existing_checks(checks)
        domains = list(DOMAINS) if domain is None else [one_of("domain", domain, DOMAINS)]
        self.kinds = [kind for name in domains for kind in DOMAINS[name]]
        self.named = {key: task.split for key, task in NAMED.items() if task.kind in self.kinds}
        self.open = {key: problem.split for key, problem in OPEN.items() if problem.domain in domains}

    def draw(self, rng: np.random.Generator) -> Task:
        """Return a random task of the split."""
        # One random number is cut into all the choices, which is quicker than drawing each.
        rest = int(rng.random() * 2**53)
        rest, split_roll = divmod(rest, _TEST_ONE_IN)
        rest, written_roll = divmod(rest, _OPEN_ONE_IN * _NAMED_ONE_IN)
        split = self.split
        if split == "all":
            split = "test" if split_roll == 0 else "train"

        written_ids = self._written_ids(written_roll, split)
        if written_ids:
            return self.get(written_ids[rest % len(written_ids)])
        rest, kind_index = divmod(rest, len(self.kinds))
        return self._generate(self.kinds[kind_index], split, rest % 10**9)

    def restart(self) -> None:
        """Do nothing. Draws depend on the generator alone, so there is nothing to forget."""

    def get(self, task_id: str) -> Task:
        """Return a named task, an open problem, or a generated task such as "momentum/test/7"."""
        if task_id in self.named:
            named = NAMED[task_id]
            return self._task(task_id, named.kind, named.givens, named.split)
        if task_id in self.open:
            prompt = write_prompt(OPEN[task_id].question, None, self.checks)
            return Task(task_id, prompt, None, {"rung": "open", OPEN_PROBLEM: True})
        match = _GENERATED_ID.fullmatch(task_id)
        if match and match["kind"] in self.kinds:
            return self._generate(match["kind"], match["split"], int(match["number"]))
        raise InputError(
            f"This environment has no task {task_id!r}. Use one of {', '.join([*self.named, *self.open])}, "
            f"or an id such as '{self.kinds[0]}/test/7'."
        )

    def _written_ids(self, roll: int, split: str) -> list[str]:
        """Return the open problems or the named tasks if the roll falls on them, and otherwise nothing."""
        if roll < _NAMED_ONE_IN:  # That is one roll in `_OPEN_ONE_IN`.
            splits = self.open
        elif roll % _NAMED_ONE_IN == 0:
            splits = self.named
        else:
            return []
        return [task_id for task_id in splits if splits[task_id] == split]

    def _generate(self, kind_name: str, split: str, number: int) -> Task:
        """Draw givens, seeded by the task's id, until their question lies in the split."""
        task_id = f"{kind_name}/{split}/{number}"
        kind = TASK_KINDS[kind_name]
        rng = random.Random(task_id)
        givens = kind.draw(rng)
        while split_of(kind.ask(givens)) != split:
            givens = kind.draw(rng)
        return self._task(task_id, kind_name, givens, split)

    def _task(self, task_id: str, kind_name: str, givens: Givens, split: str) -> Task:
        kind = TASK_KINDS[kind_name]
        metadata = {
            "rung": RUNGS[split],
            "family": kind_name,  # Receipts store the task kind under this key.
            "givens": dict(givens),
            "check": kind.check,
            "form": kind.form,
            "covered": kind.check in self.checks,
        }
        prompt = write_prompt(kind.ask(givens), kind.check, self.checks)
        return Task(task_id, prompt, kind.reference(givens), metadata)


def split_of(question: str) -> str:
    """Return "train" or "test". It goes by the question's text, so that none can fall on both sides."""
    if question in _SPLIT_OF_NAMED_QUESTION:
        return _SPLIT_OF_NAMED_QUESTION[question]
    first_byte = hashlib.sha256(question.encode()).digest()[0]
    return "test" if first_byte % _TEST_ONE_IN == 0 else "train"


def _existing_checks(checks: Iterable[str] | None) -> list[str]:
    """Return the checks that the user named, in the order of `CHECKS`."""
    if checks is None:
        return list(CHECKS)
    if isinstance(checks, str):
        checks = checks.replace(",", " ").split()
    wanted = [one_of("check", check, CHECKS) for check in checks]
    return [check for check in CHECKS if check in wanted]
