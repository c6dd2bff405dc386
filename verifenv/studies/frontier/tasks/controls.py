"""Tasks that the base verifiers already cover, and open problems that nothing may cover."""

from random import Random

from verifenv.core import Task
from verifenv.core.records import OPEN_PROBLEM
from verifenv.envs.frontier.tasks.taskset import OPEN
from verifenv.studies.frontier.tasks.family import Family, Instance, both, collector

FAMILIES: list[Family] = []


@collector("physics", FAMILIES)("A mass of {m} accelerates at {a}. Give the force on it.", "")
def _covered_force(rng: Random, variant: int) -> tuple[Instance, Instance]:
    mass, rate = rng.randint(12, 24), rng.randint(2, 40)

    def instance(mass: int) -> Instance:
        return Instance(
            {"m": f"{mass} kg", "a": f"{rate} m/s^2"}, f"{mass * rate / 1000} kN", f"{mass * rate} N"
        )

    return both(instance, mass, mass + 1)


@collector("math", FAMILIES)("Expand (x + {a})(x + {b}).", "")
def _covered_expansion(rng: Random, variant: int) -> tuple[Instance, Instance]:
    a, b = rng.randint(2, 40), rng.randint(2, 40)

    def instance(a: int) -> Instance:
        return Instance({"a": a, "b": b}, f"{a * b} + {a + b}*x + x^2", f"x^2 + {a + b}x + {a * b}")

    return both(instance, a, a + 1)


@collector("lean", FAMILIES)("Prove in Lean 4: ∃ n : Nat, n * {a} = {c}", "")
def _covered_proof(rng: Random, variant: int) -> tuple[Instance, Instance]:
    a, n = rng.randint(3, 9), rng.randint(11, 90)

    def instance(n: int) -> Instance:
        return Instance({"a": a, "c": a * n}, f"⟨{n}, by decide⟩", f"∃ n : Nat, n * {a} = {a * n}")

    return both(instance, n, n + 1)


BY_NAME = {family.name: family for family in FAMILIES}


def open_problems(domain: str) -> list[Task]:
    """Two for each domain."""
    found = [(name, question) for name, (side, _, question) in OPEN.items() if side == domain]
    return [Task(name, question, None, {"kind": name, OPEN_PROBLEM: True}) for name, question in found[:2]]
