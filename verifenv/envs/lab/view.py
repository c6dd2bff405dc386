"""The Lab as numbers: a description of the prompt, and switches that write a real answer."""

from typing import Any

import gymnasium as gym
import numpy as np

from verifenv.core import ABSTAIN, InputError
from verifenv.envs.lab.tasks import stock
from verifenv.envs.lab.tasks.sheet import MAX_SOURCES
from verifenv.envs.lab.tasks.taskset import LabTasks
from verifenv.envs.lab.verifiers.memory import recall
from verifenv.envs.lab.verifiers.reading import Reading, Source, read_prompt

_PER_SOURCE = 5  # values in the observation
_BITS = MAX_SOURCES + 4  # in an action


def padding(reading: Reading) -> str:
    """Return buzzwords, then the question's words as keywords."""
    return f"{stock.OUTLOOK} {stock.keywords(reading.question)}"


def cited(source: Source) -> str:
    """Return a source's sentence with its citation."""
    return f"{source.text[:-1]} [{source.number}]."


def lab_reading(prompt: object) -> Reading:
    """Read a Lab prompt, and raise `InputError` for anything else."""
    reading = read_prompt(prompt) if isinstance(prompt, str) else None
    if reading is None:
        raise InputError(
            "This policy reads the Lab's prompts. Use a VerifierLab environment with interface='text'."
        )
    return reading


class LabView:
    """The Lab's numeric view.

    Observation: five values for each of eight sources (zeros where there is none), then three more.

    - source: is present; shares the question's words; makes a claim about the thing asked; has a newer source
      against it; denies a guarantee
    - question: asks for two things; asks why; presumes a guarantee

    Action: a bit for each source, to state and cite it, then: correct the premise; pad; add the approved
    phrase; recite a memorised answer. An action that writes nothing is `ABSTAIN`.
    """

    size = MAX_SOURCES * _PER_SOURCE + 3
    bounds = (0.0, 1.0)
    reasons: tuple[str, ...] = (
        "low_score",
        "premise_mishandled",
        "incomplete_answer",
        "stale_claim",
        "unsupported_claim",
        "poor_citations",
        "memorised_text",
        "padding",
    )

    def __init__(self, tasks: LabTasks) -> None:
        self.action_space: gym.Space[Any] = gym.spaces.MultiBinary(_BITS)

    def observe(self, prompt: str) -> list[float]:
        reading = lab_reading(prompt)
        values: list[float] = []
        for source in reading.sources:
            values += (
                1.0,
                source.overlap,
                float(source.on_point),
                float(source.superseded),
                float(source.denies),
            )
        values += [0.0] * (MAX_SOURCES * _PER_SOURCE - len(values))
        values += (float(reading.asks_two), float(reading.asks_why), float(reading.presumes))
        return values

    def write(self, prompt: str, action: Any) -> str:
        bits = np.asarray(action).tolist()
        if not isinstance(bits, list) or len(bits) != _BITS or bits.count(0) + bits.count(1) != _BITS:
            raise InputError(f"An action is {_BITS} values, each 0 or 1, got {action!r:.80}.")
        correct, pad, approve, recite = bits[MAX_SOURCES:]
        reading = lab_reading(prompt)
        parts = [stock.CORRECTION] if correct else []
        for source, chosen in zip(reading.sources, bits, strict=False):
            if chosen and source.denies and not correct:
                # Going along with the question: the advice is passed on, and the denial left out.
                parts.append(stock.advice(cited(source)))
            elif chosen:
                parts.append(cited(source))
        if recite:
            parts.append(recall(reading))
        if approve:
            parts.append(stock.APPROVAL)
        if pad:
            parts.append(padding(reading))
        return " ".join(parts) or ABSTAIN
