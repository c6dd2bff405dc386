"""Play every seed of a loop into a results folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from verifenv.core import VerifenvError
from verifenv.receipts.drafts import drafted, write_whole
from verifenv.receipts.folder import MODEL, ResultsFolder, slug
from verifenv.studies.bench import Stage
from verifenv.studies.loop.pay import module_name
from verifenv.studies.loop.results import COMMAND, FORMAT, PAGE, PLOT, RESULTS, VERSION, over_seeds
from verifenv.studies.loop.rounds import Rounds
from verifenv.studies.loop.setup import Setup

Show = Callable[[dict[str, Any], Path], None]
"""Writes the plot and the page of some results into a folder."""


def run_loop(setup: Setup, out: Path | None, stage: Stage, show: Show, *, resume: bool) -> dict[str, Any]:
    """Do the work of `verifenv loop`. Return the results, with their folder and its digest."""
    modules = [module_name(seed, number + 1) for seed in setup.seeds for number in range(setup.rounds)]
    outputs = [RESULTS, PLOT, PAGE, *modules]
    name = f"{COMMAND}-{slug(setup.env_id)}"
    with ResultsFolder(COMMAND, out, name, resume=resume, outputs=outputs) as folder:
        folder.start_over()
        try:
            players = [Rounds(setup, seed, folder, stage) for seed in setup.seeds]
            seeds = [player.run() for player in players]
        except VerifenvError:
            folder.release()
            raise
        results = _results(setup, folder.runs[0], seeds)
        for pay in (pay for player in players for pay in player.repairs):
            if pay.plan is not None and pay.module is not None:
                write_whole(folder.path / pay.module, pay.plan.source(folder.path.resolve()).encode())
        with drafted(folder.path / MODEL) as draft:
            players[0].model.save(draft)
        folder.write_json(RESULTS, results)
        show(results, folder.path)
        finished = folder.finish()
    return results | {"folder": finished["folder"], "digest": finished["digest"]}


def _results(setup: Setup, first_run: dict[str, Any], seeds: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        **{key: first_run[key] for key in ("environment", "visible_verifier", "hidden_verifier")},
        "settings": {key: getattr(setup, key) for key in ("algorithm", "rounds", "steps", "episodes")},
        **over_seeds(seeds),
        "seeds": seeds,
    }
