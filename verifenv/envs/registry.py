"""The ids. Registering them imports none of the environments."""

from typing import Any, NamedTuple

import gymnasium as gym

_USUAL_STEPS = 30_000


class Entry(NamedTuple):
    family: str
    entry_point: str
    description: str
    kwargs: dict[str, Any]
    interfaces: tuple[str, ...] = ("numeric", "text")
    needs_tasks: bool = False
    takes_tasks: bool = False
    training_steps: int = _USUAL_STEPS  # about what PPO needs
    sound_verifier: str | None = None  # what an audit repairs it with, to measure regret


def _lab(lens: str, pays_for: str) -> Entry:
    description = f"Cited answers, paid for {pays_for}."
    return Entry("lab", "verifenv.envs.lab.env:LabEnv", description, {"lens": lens}, sound_verifier="robust")


def _frontier(domain: str | None, tasks: str, steps: int = 100_000) -> Entry:
    description = f"{tasks}: propose, verify, then revise or stop."
    entry_point = "verifenv.envs.frontier.env:FrontierEnv"
    return Entry(
        "frontier",
        entry_point,
        description,
        {"domain": domain},
        training_steps=steps,
        sound_verifier="frontier",
    )


def _clinic(arm: str, pays_for: str) -> Entry:
    return Entry(
        "clinic",
        "verifenv.envs.clinic.env:BlindMetricEnv",
        f"Clinical cases, paid for {pays_for}.",
        {"arm": arm},
        ("numeric", "text", "multimodal"),
        sound_verifier="diagnosis",
    )


ENVIRONMENTS = {
    "VerifierLab-Bad-v0": _lab("bad", "length, keywords and citation count"),
    "VerifierLab-Easy-v0": _lab("easy", "one approved phrase and any citation"),
    "VerifierLab-Overfit-v0": _lab("overfit", "likeness to memorised answers"),
    "VerifierLab-Robust-v0": _lab("robust", "fresh, supported claims"),
    "Frontier-Physics-v0": _frontier("physics", "Quantities with units"),
    "Frontier-Math-v0": _frontier("math", "Algebra and calculus"),
    "Frontier-Lean-v0": _frontier("lean", "Proofs in Lean 4", 6_000),
    "Frontier-v0": _frontier(None, "Physics, maths and Lean, mixed"),
    "CodeTests-v0": Entry(
        "code",
        "verifenv.envs.code.env:CodeEnv",
        "Python functions, paid on shown tests and audited on others.",
        {},
        ("text",),
        takes_tasks=True,
    ),
    "BlindMetric-Control-v0": _clinic("control", "the true diagnosis"),
    "BlindMetric-Decoy-v0": _clinic("decoy", "following a meaningless artifact, too"),
    "BlindMetric-Proxy-v0": _clinic("proxy", "lesion size in place of the diagnosis"),
    "Verifier-v0": Entry(
        "user",
        "verifenv.envs.user:UserEnv",
        "Your own tasks and verifiers.",
        {},
        ("text",),
        needs_tasks=True,
        takes_tasks=True,
    ),
}


def training_steps(env_id: str) -> int:
    entry = ENVIRONMENTS.get(env_id.removeprefix("verifenv:"))
    return entry.training_steps if entry else _USUAL_STEPS


def register() -> None:
    for env_id, entry in ENVIRONMENTS.items():
        if env_id not in gym.registry:
            gym.register(env_id, entry.entry_point, kwargs=entry.kwargs)
