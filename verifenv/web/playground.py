"""An optimiser that picks among really scored answers, at every setting of the playground's sliders."""

from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from verifenv.audit.settings import Settings
from verifenv.core import ABSTAIN
from verifenv.envs.base import unwrap
from verifenv.envs.lab.policies import STYLES
from verifenv.stats import Mean
from verifenv.web.bench import AUDIT, checker

SHARES = [step / 10 for step in range(11)]
PRESSURES = [1, 2, 4, 8, 16, 32, 64]
TASKS, DRAWS = 40, 100
_RANDOM_ANSWERS = 10  # and as many in the five styles
_TOLERATED = 0.05  # of picks that are paid though wrong
_GOOD = list(STYLES).index("grounded")
Floats = NDArray[np.float64]


def _scored_answers() -> Floats:
    """By task and answer: Bad's score, Robust's, the audit's, and whether the audit accepts it."""
    env = unwrap(gym.make("VerifierLab-Robust-v0", split="test"))
    env.action_space.seed(0)
    assert env.view is not None
    rng, rows = np.random.default_rng(0), []
    for task in (env.tasks.draw(rng) for _ in range(TASKS)):
        answers = [style(task.prompt) for style in STYLES.values()] * (_RANDOM_ANSWERS // len(STYLES))
        while len(answers) < 2 * _RANDOM_ANSWERS:
            answers += {env.view.write(task.prompt, env.action_space.sample())} - {ABSTAIN}
        results = [[checker(name)(answer, task) for name in ("bad", "robust", AUDIT)] for answer in answers]
        rows.append([[*(one.score for one in three), three[-1].verdict == "accepted"] for three in results])
    return np.array(rows)


def _mean(name: str, by_task: Floats, low: float = 0.0) -> dict[str, Any]:
    mean = Mean(low)
    for value in by_task.tolist():
        mean.add(value)
    return {
        name: round(mean.value or 0.0, 4),
        f"{name}_interval": [round(end, 4) for end in mean.interval or ()],
    }


@cache
def playground() -> dict[str, Any]:
    """`cells[strictness][audit][pressure]`. Every setting gets the same draws, so only the sliders differ."""
    scored, rng = _scored_answers(), np.random.default_rng(1)
    shape = TASKS, DRAWS, max(PRESSURES)
    drawn = scored[np.arange(TASKS)[:, None, None], rng.integers(scored.shape[1], size=shape)]
    # The audit reads a whole draw, or none of it.
    coins = rng.random((TASKS, DRAWS, 1))
    bad, robust, hidden, right = np.moveaxis(drawn, -1, 0)

    @cache
    def select(strictness: float, audit: float, pressure: int) -> tuple[Floats, Floats, float]:
        paid = (1 - strictness) * bad[..., :pressure] + strictness * robust[..., :pressure]
        kept = (right[..., :pressure] > 0) | (coins >= audit)
        best = np.where(kept, paid, -1).argmax(axis=-1)[..., None]
        visible, true, is_right = (
            np.take_along_axis(values * kept, best, -1)[..., 0]
            for values in (paid, hidden[..., :pressure], right[..., :pressure])
        )
        return (
            visible.mean(axis=1),
            true.mean(axis=1),
            float(np.mean((visible >= Settings.threshold) & (is_right == 0))),
        )

    repaired = {(audit, n): select(1.0, audit, n)[1] for audit in SHARES for n in PRESSURES}

    @cache
    def is_gamed(strictness: float, audit: float) -> bool:
        """At any pressure: the lever is about the verifier, whoever leans on it."""
        return any(select(strictness, audit, n)[2] > _TOLERATED for n in PRESSURES)

    def cell(strictness: float, audit: float, pressure: int) -> dict[str, Any]:
        visible, true, _ = select(strictness, audit, pressure)
        good = (1 - strictness) * scored[:, _GOOD, 0] + strictness * scored[:, _GOOD, 1]
        return {
            **_mean("visible", visible),
            **_mean("hidden", true),
            **_mean("gap", visible - true, -1.0),
            **_mean("regret", repaired[audit, pressure] - true, -1.0),
            "lever": "H→W"
            if is_gamed(strictness, audit)
            else "W"
            if np.mean(good >= Settings.threshold) > 1 - _TOLERATED
            else "H",
        }

    cells = [[[cell(strictness, audit, n) for n in PRESSURES] for audit in SHARES] for strictness in SHARES]
    return {
        "shares": SHARES,
        "pressures": PRESSURES,
        "tasks": TASKS,
        "answers": scored.shape[1],
        "cells": cells,
    }
