"""The cases on which `verifenv doctor` tries the verifiers that route the Frontier's tasks."""

from verifenv.core.builtin import KnownCase
from verifenv.envs.frontier.tasks.taskset import FrontierTasks


def routing_cases() -> list[KnownCase]:
    """Return a case in physics, one in maths, and an open problem."""
    tasks = FrontierTasks(None, "all")
    return [
        KnownCase("9.8 m/s", tasks.get("free-fall"), "within_tolerance"),
        KnownCase("(x + 1)^2", tasks.get("expand-square"), "wrong_form"),
        KnownCase("It is true.", tasks.get("riemann-zeros"), "unsupported_specification"),
    ]
