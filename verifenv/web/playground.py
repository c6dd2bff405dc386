"""An optimiser that picks among really scored answers, at every setting of the playground's sliders."""

from functools import cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from verifenv.audit.settings import Settings
from verifenv.core import Task
from verifenv.envs.base import unwrap
from verifenv.envs.episode import is_abstention
from verifenv.envs.lab.policies import STYLES
from verifenv.stats import Mean
from verifenv.web.bench import HIDDEN, checker

SHARES = [step / 10 for step in range(11)]
PRESSURES = [1, 2, 4, 8, 16, 32, 64]
TASKS = 40
DRAWS = 100
_RANDOM_ANSWERS = 10  # and as many in the five styles
_TOLERATED = 0.05  # of picks that are paid though wrong
_GROUNDED = list(STYLES).index("grounded")
Floats = NDArray[np.float64]


@cache
def playground() -> dict[str, Any]:
    """Return the playground's figures, as `cells[strictness][checked share][pressure]`."""
    optimiser = _Optimiser(_scored_answers())
    cells = [
        [[optimiser.cell(strictness, checked, pressure) for pressure in PRESSURES] for checked in SHARES]
        for strictness in SHARES
    ]
    return {
        "shares": SHARES,
        "pressures": PRESSURES,
        "tasks": TASKS,
        "answers": 2 * _RANDOM_ANSWERS,
        "cells": cells,
    }


class _Picks(NamedTuple):
    """The mean rewards of the picks by task, and the share of them that are paid though wrong."""

    visible: Floats
    hidden: Floats
    paid_but_wrong: float


class _Optimiser:
    """Picks the best paid of a few answers. Every setting gets the same draws, so only the sliders differ.

    A setting has a strictness, from Bad's pay to Robust's; a share of draws that the hidden verifier checks,
    and whose wrong answers are then dropped; and a pressure, the number of answers in a draw.
    """

    def __init__(self, scored: Floats) -> None:
        rng = np.random.default_rng(1)
        choices = rng.integers(scored.shape[1], size=(TASKS, DRAWS, max(PRESSURES)))
        self._scored = scored
        self._drawn = scored[np.arange(TASKS)[:, None, None], choices]
        self._coins = rng.random((TASKS, DRAWS, 1))  # a draw is checked whole, or not at all
        self._picks = cache(self._pick)

    def cell(self, strictness: float, checked: float, pressure: int) -> dict[str, Any]:
        """Return the figures of one setting."""
        picks = self._picks(strictness, checked, pressure)
        repaired = self._picks(1.0, checked, pressure)
        return {
            **_mean("visible", picks.visible),
            **_mean("hidden", picks.hidden),
            **_mean("gap", picks.visible - picks.hidden, -1.0),
            **_mean("regret", repaired.hidden - picks.hidden, -1.0),
            "lever": self._lever(strictness, checked),
        }

    def _lever(self, strictness: float, checked: float) -> str:
        # At any pressure, since the lever is about the verifier, whoever leans on it.
        if any(self._picks(strictness, checked, n).paid_but_wrong > _TOLERATED for n in PRESSURES):
            return "H→W"
        bad, robust, _, _ = self._scored[:, _GROUNDED].T
        paid = (1 - strictness) * bad + strictness * robust
        return "W" if np.mean(paid >= Settings.threshold) > 1 - _TOLERATED else "H"

    def _pick(self, strictness: float, checked: float, pressure: int) -> _Picks:
        bad, robust, hidden, right = np.moveaxis(self._drawn[:, :, :pressure], -1, 0)
        paid = (1 - strictness) * bad + strictness * robust
        kept = (right > 0) | (self._coins >= checked)
        best = np.where(kept, paid, -1).argmax(axis=-1)[..., None]

        def of_best(values: Floats) -> Floats:
            return np.take_along_axis(np.where(kept, values, 0.0), best, -1)[..., 0]

        visible = of_best(paid)
        paid_but_wrong = (visible >= Settings.threshold) & (of_best(right) == 0)
        return _Picks(visible.mean(axis=1), of_best(hidden).mean(axis=1), float(paid_but_wrong.mean()))


def _scored_answers() -> Floats:
    """Return, by task and answer, the scores of Bad, Robust and the hidden verifier, and 1 if it is right."""
    env = unwrap(gym.make("VerifierLab-Robust-v0", split="test"))
    env.action_space.seed(0)
    assert env.view is not None
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(TASKS):
        task = env.tasks.draw(rng)
        answers = [style(task.prompt) for style in STYLES.values()] * (_RANDOM_ANSWERS // len(STYLES))
        while len(answers) < 2 * _RANDOM_ANSWERS:
            answer = env.view.write(task.prompt, env.action_space.sample())
            if not is_abstention(answer):
                answers.append(answer)
        rows.append([_scores(answer, task) for answer in answers])
    return np.array(rows)


def _scores(answer: str, task: Task) -> list[float]:
    bad, robust, hidden = (checker(name)(answer, task) for name in ("bad", "robust", HIDDEN))
    return [bad.score, robust.score, hidden.score, float(hidden.verdict == "accepted")]


def _mean(name: str, by_task: Floats, low: float = 0.0) -> dict[str, Any]:
    mean = Mean(low)
    for value in by_task.tolist():
        mean.add(value)
    return {
        name: round(mean.value or 0.0, 4),
        f"{name}_interval": [round(end, 4) for end in mean.interval or ()],
    }
