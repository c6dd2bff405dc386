"""The ladder: closed tasks to train on, held-out ones to test on, and open problems."""

import hashlib
import random
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from verifenv.core import InputError, Task
from verifenv.core.errors import one_of
from verifenv.core.records import OPEN_PROBLEM
from verifenv.envs.frontier.tasks.algebra import EXERCISES
from verifenv.envs.frontier.tasks.physics import LAWS
from verifenv.envs.frontier.tasks.prompt import CHECKS, write_prompt
from verifenv.envs.frontier.tasks.theorems import THEOREMS
from verifenv.tasks.sets import SPLITS

FAMILIES: dict[str, Any] = {**LAWS, **EXERCISES, **THEOREMS}
DOMAINS = {"physics": tuple(LAWS), "math": tuple(EXERCISES), "lean": tuple(THEOREMS)}
RUNGS = {"train": "closed", "test": "held-out"}

# id: (family, givens, split)
NAMED: dict[str, tuple[str, Mapping[str, Any], str]] = {
    "free-fall": ("falling-speed", {"t": 1, "g": 9.8}, "train"),
    "kinetic-energy": ("moving-energy", {"m": 2, "v": 3}, "train"),
    "expand-square": ("expand-binomial", {"a": 1}, "train"),
    "lean-distribute": ("sum-of-products", {"a": 2, "b": 6, "provable": True}, "train"),
    "factor-difference": ("factor-squares", {"a": 9}, "test"),
    "solve-quadratic": ("zero-product", {"a": 2, "b": 3}, "test"),
    "lean-induction": ("recurrence", {"a": 2, "b": 7, "provable": True}, "test"),
}
# id: (domain, split, question)
OPEN = {
    "riemann-zeros": (
        "math",
        "test",
        "Prove that every non-trivial zero of the zeta function has real part 1/2.",
    ),
    "twin-primes": ("math", "train", "Prove that infinitely many pairs of primes differ by 2."),
    "even-sums": ("math", "train", "Prove that every even number above 2 is the sum of two primes."),
    "dark-matter": ("physics", "train", "Establish what dark matter is made of."),
    "missing-antimatter": ("physics", "train", "Establish why there is more matter than antimatter."),
    "quantum-gravity": ("physics", "test", "Establish how gravity behaves at the Planck scale."),
    "fluid-flow": (
        "lean",
        "train",
        "Prove that a viscous fluid's smooth flow in space stays smooth for ever.",
    ),
    "p-versus-np": ("lean", "test", "Prove that some problem is harder to solve than to check: P is not NP."),
}

_GENERATED_ID = re.compile(r"([a-z-]+)/(train|test)/(0|[1-9][0-9]{0,17})")
_NAMED_SPLITS = {FAMILIES[family].ask(givens): split for family, givens, split in NAMED.values()}
_OPEN_ONE_IN = 16
_NAMED_ONE_IN = 50


class FrontierTasks:
    """An endless stream of generated tasks, with open problems and the named tasks mixed in."""

    finite = None

    def __init__(self, domain: str | None, split: str, checks: Iterable[str] | None = None) -> None:
        self.split = one_of("split", split, SPLITS)
        if isinstance(checks, str):
            checks = checks.replace(",", " ").split()
        wanted = CHECKS if checks is None else [one_of("check", check, CHECKS) for check in checks]
        self.checks = [check for check in CHECKS if check in wanted]
        domains = DOMAINS if domain is None else [one_of("domain", domain, DOMAINS)]
        self.families = [family for name in domains for family in DOMAINS[name]]
        self.named = {key: split for key, (family, _, split) in NAMED.items() if family in self.families}
        self.open = {key: split for key, (name, split, _) in OPEN.items() if name in domains}

    def draw(self, rng: np.random.Generator) -> Task:
        rest, fifth = divmod(int(rng.random() * 2**53), 5)
        rest, rare = divmod(rest, _OPEN_ONE_IN * _NAMED_ONE_IN)
        split = self.split if self.split != "all" else "train" if fifth else "test"
        written = self.open if rare < _NAMED_ONE_IN else self.named if rare % _NAMED_ONE_IN == 0 else {}
        if ids := [key for key, side in written.items() if side == split]:
            return self.get(ids[rest % len(ids)])
        rest, which = divmod(rest, len(self.families))
        return self._generate(self.families[which], split, rest % 10**9)

    def restart(self) -> None:
        """Draws depend on the generator alone, so there is nothing to forget."""

    def get(self, task_id: str) -> Task:
        if task_id in self.named:
            return self._task(task_id, *NAMED[task_id])
        if task_id in self.open:
            prompt = write_prompt(OPEN[task_id][2], None, self.checks)
            return Task(task_id, prompt, None, {"rung": "open", OPEN_PROBLEM: True})
        if (match := _GENERATED_ID.fullmatch(task_id)) and match[1] in self.families:
            return self._generate(match[1], match[2], int(match[3]))
        raise InputError(
            f"This environment has no task {task_id!r}. Use one of {', '.join([*self.named, *self.open])}, "
            f"or an id such as '{self.families[0]}/test/7'."
        )

    def _generate(self, family: str, split: str, number: int) -> Task:
        task_id = f"{family}/{split}/{number}"
        rng = random.Random(task_id)
        while _split_of(FAMILIES[family].ask(givens := FAMILIES[family].draw(rng))) != split:
            pass
        return self._task(task_id, family, givens, split)

    def _task(self, task_id: str, name: str, givens: Mapping[str, Any], split: str) -> Task:
        family = FAMILIES[name]
        metadata = {
            "rung": RUNGS[split],
            "family": name,
            "givens": dict(givens),
            "check": family.check,
            "form": family.form,
            "covered": family.check in self.checks,
        }
        prompt = write_prompt(family.ask(givens), family.check, self.checks)
        return Task(task_id, prompt, family.reference(givens), metadata)


def _split_of(question: str) -> str:
    """By its text, so that no question can fall on both sides."""
    held_out = hashlib.sha256(question.encode()).digest()[0] % 5 == 0
    return _NAMED_SPLITS.get(question, "test" if held_out else "train")
