"""Run a loop and show it. `words` says what was found, for the `terminal`, the `plot` and the page."""

import os
from pathlib import Path
from typing import Any

from verifenv.receipts.drafts import drafted, write_whole
from verifenv.reports.html import render
from verifenv.reports.loop import plot, words
from verifenv.studies.bench import Stage
from verifenv.studies.loop.results import PAGE, PLOT
from verifenv.studies.loop.setup import EPISODES, ROUNDS, SEEDS, set_up
from verifenv.studies.loop.study import run_loop


def loop(
    environment: str,
    *,
    out: str | os.PathLike[str] | None = None,
    rounds: int = ROUNDS,
    steps: int | None = None,
    seed: int = 0,
    seeds: int = SEEDS,
    episodes: int = EPISODES,
    algorithm: str = "ppo",
    resume: bool = False,
    progress: Stage | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train, audit what the policy does, repair the verifier, and train on, round after round.

    Beside the loop run three arms on the same seeds: H only, W only, and a fresh start after each repair.
    It needs the `train` extra.

    Args:
        environment: An id with a numeric view and a hidden verifier, or your own as "file.py:Id".
        out: The results folder, by default a new one in runs/. One that holds results is refused.
        rounds: How many rounds follow the first training.
        steps: The steps of the first training, and of each round. By default a third of those of `train`.
        seed: The first seed.
        seeds: How many seeds, each with a loop of its own. One gives no interval.
        episodes: The test episodes on which each arm is measured after each round.
        algorithm: "ppo" or "a2c".
        resume: Start again in the folder in which a loop was stopped.
        progress: Called with each stage's name. It returns the function to call with the work done and its
            total.
        options: For `gymnasium.make`, such as `visible`.

    Returns:
        What the folder's loop.json holds, with the `findings` in words, the `folder` and its `digest`.

    Raises:
        InputError: The environment has text alone or no hidden verifier, or an argument cannot be used.

    >>> findings = loop("VerifierLab-Easy-v0", out="results")["findings"]  # doctest: +SKIP
    >>> loop("CodeTests-v0")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    verifenv.core.errors.InputError: CodeTests-v0 has only the text interface...
    """
    setup = set_up(
        environment,
        options,
        algorithm=algorithm,
        rounds=rounds,
        steps=steps,
        seed=seed,
        seeds=seeds,
        episodes=episodes,
    )
    folder = None if out is None else Path(out)
    results = run_loop(
        setup, folder, progress or (lambda name: lambda done, total: None), show, resume=resume
    )
    return results | {"findings": words.findings(results)}


def show(results: dict[str, Any], folder: Path) -> None:
    """Write the plot and the page of a loop's results."""
    with drafted(folder / PLOT) as draft:
        plot.save(results, draft)
    write_whole(folder / PAGE, render("loop.html", results=results, words=words, plot=plot).encode())
