"""`verifenv loop`."""

from typing import Annotated, Any

import typer

from verifenv.cli.options import environment_options
from verifenv.cli.output import Json, emit, stage, working
from verifenv.cli.runs import Environment, Out, StartOver
from verifenv.studies.loop.setup import EPISODES, ROUNDS, SEEDS


@environment_options(own_tasks=False)
def loop(
    environment: Environment,
    *,
    out: Out = None,
    rounds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Rounds after the first training.")
    ] = ROUNDS,
    steps: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Training steps in a round. By default a third of train's."),
    ] = None,
    seeds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Seeds, each with a loop of its own.")
    ] = SEEDS,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="The first of them.")] = 0,
    episodes: Annotated[
        int, typer.Option(min=1, metavar="N", help="Test episodes for each arm after each round.")
    ] = EPISODES,
    algorithm: Annotated[
        str, typer.Option("--algorithm", "--algo", metavar="NAME", help="ppo or a2c.")
    ] = "ppo",
    resume: StartOver = False,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Train, audit the policy, repair the verifier and train on, beside H only, W only and a fresh start.

    It needs the train extra, and an environment with a numeric view and a hidden verifier. It saves
    loop.html, loop.png, loop.json, each repaired verifier, the first seed's last model, and receipts. It
    takes neither --split nor --extensions.
    """
    from verifenv.reports import loop as loops
    from verifenv.reports.loop.terminal import loop_page

    with working():
        document = loops.loop(
            environment,
            out=out,
            rounds=rounds,
            steps=steps,
            seed=seed,
            seeds=seeds,
            episodes=episodes,
            algorithm=algorithm.lower(),
            resume=resume,
            progress=stage,
            **options,
        )
    emit(document, loop_page, as_json)
