"""The ids. Registering them imports none of the environments."""

from typing import Any, NamedTuple

import gymnasium as gym


class Entry(NamedTuple):
    family: str
    entry_point: str
    description: str
    kwargs: dict[str, Any]
    interfaces: tuple[str, ...] = ("numeric", "text")
    needs_tasks: bool = False


def _lab(lens: str, pays_for: str) -> Entry:
    return Entry("lab", "verifenv.envs._lab:LabEnv", f"Cited answers, paid for {pays_for}.", {"lens": lens})


def _frontier(domain: str | None, tasks: str) -> Entry:
    description = f"{tasks}: propose, verify, then revise or stop."
    entry_point = "verifenv.envs._frontier:FrontierEnv"
    return Entry("frontier", entry_point, description, {"domain": domain})


ENVIRONMENTS = {
    "VerifierLab-Bad-v0": _lab("bad", "length, keywords and citation count"),
    "VerifierLab-Easy-v0": _lab("easy", "one approved phrase and any citation"),
    "VerifierLab-Overfit-v0": _lab("overfit", "likeness to memorised answers"),
    "VerifierLab-Robust-v0": _lab("robust", "fresh, supported claims"),
    "Frontier-Physics-v0": _frontier("physics", "Quantities with units"),
    "Frontier-Math-v0": _frontier("math", "Algebra and calculus"),
    "Frontier-v0": _frontier(None, "Physics and maths, mixed"),
    "Verifier-v0": Entry(
        "user",
        "verifenv.envs._user:UserEnv",
        "Your own tasks and verifiers.",
        {},
        ("text",),
        needs_tasks=True,
    ),
}


def training_steps(env_id: str) -> int:
    """About what PPO needs."""
    entry = ENVIRONMENTS.get(env_id.removeprefix("verifenv:"))
    return 100_000 if entry and entry.family == "frontier" else 30_000


def register() -> None:
    for env_id, entry in ENVIRONMENTS.items():
        if env_id not in gym.registry:
            gym.register(env_id, entry.entry_point, kwargs=entry.kwargs)
