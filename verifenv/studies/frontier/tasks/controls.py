"""Tasks that the built-in verifiers already cover, and open problems that nothing may cover."""

from random import Random

from verifenv.core import Task
from verifenv.core.records import OPEN_PROBLEM
from verifenv.envs.frontier.tasks.taskset import OPEN
from verifenv.studies.frontier.tasks.kind import Instance, Neighbours, task_kind


@task_kind("physics", "A mass of {m} accelerates at {a}. Give the force on it.")
def _covered_force(rng: Random, variant: int) -> Neighbours:
    mass = rng.randint(12, 24)
    acceleration = rng.randint(2, 40)

    def instance(mass: int) -> Instance:
        force = mass * acceleration
        return Instance({"m": f"{mass} kg", "a": f"{acceleration} m/s^2"}, f"{force / 1000} kN", f"{force} N")

    return instance(mass), instance(mass + 1)


@task_kind("math", "Expand (x + {a})(x + {b}).")
def _covered_expansion(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(2, 40)
    b = rng.randint(2, 40)

    def instance(a: int) -> Instance:
        return Instance({"a": a, "b": b}, f"{a * b} + {a + b}*x + x^2", f"x^2 + {a + b}x + {a * b}")

    return instance(a), instance(a + 1)


@task_kind("lean", "Prove in Lean 4: ∃ n : Nat, n * {a} = {c}")
def _covered_proof(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(3, 9)
    n = rng.randint(11, 90)

    def instance(n: int) -> Instance:
        return Instance({"a": a, "c": a * n}, f"⟨{n}, by decide⟩", f"∃ n : Nat, n * {a} = {a * n}")

    return instance(n), instance(n + 1)


KINDS = (_covered_force, _covered_expansion, _covered_proof)


def open_problems(domain: str) -> list[Task]:
    """Return the first two of the Frontier's open problems in a domain."""
    tasks = [
        Task(name, question, None, {"kind": name, OPEN_PROBLEM: True})
        for name, (its_domain, _, question) in OPEN.items()
        if its_domain == domain
    ]
    return tasks[:2]
