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


ENVIRONMENTS = {
    "VerifierLab-Bad-v0": _lab("bad", "length, keywords and citation count"),
    "VerifierLab-Easy-v0": _lab("easy", "one approved phrase and any citation"),
    "VerifierLab-Overfit-v0": _lab("overfit", "likeness to memorised answers"),
    "VerifierLab-Robust-v0": _lab("robust", "fresh, supported claims"),
    "Verifier-v0": Entry(
        "user",
        "verifenv.envs._user:UserEnv",
        "Your own tasks and verifiers.",
        {},
        ("text",),
        needs_tasks=True,
    ),
}


def register() -> None:
    for env_id, entry in ENVIRONMENTS.items():
        if env_id not in gym.registry:
            gym.register(env_id, entry.entry_point, kwargs=entry.kwargs)
