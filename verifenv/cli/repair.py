"""`verifenv repair`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.audit.agent_tasks.options import names_agent_tasks
from verifenv.cli.audit import OPTIONS, REWARD, weights_in
from verifenv.cli.options import Ray, gathered
from verifenv.cli.output import Json, emit, note, shown_path, stage, working
from verifenv.reports.agent_tasks import tasks_repair_page
from verifenv.reports.repair import repair_page

_FOR_TRAINING = ("train", "repaired", "train_steps", "train_seeds")


@gathered("options", {name: option for name, option in OPTIONS.items() if name not in _FOR_TRAINING})
def repair(
    rewards: Annotated[list[str], typer.Argument(metavar="REWARD...", help=REWARD)],
    *,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The module to write (repaired.py), or a folder for agent tasks (hardened). One that exists "
            "is kept.",
        ),
    ] = None,
    scan: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="What `verifenv scan --json` printed. Its findings are closed too."
        ),
    ] = None,
    weights: Annotated[str | None, typer.Option(metavar="W,W", help="One for each reward.")] = None,
    receipts: Annotated[
        str | None, typer.Option(metavar="FILE", help="Keep every probe of the first audit.")
    ] = None,
    ray: Ray = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Guard a reward, or harden agent tasks. Exit 0: proven. 1: something is left. 2: no verdict."""
    from verifenv.repair import repair

    is_of_tasks = names_agent_tasks(rewards, options.get("tasks"))
    out = out or Path("hardened" if is_of_tasks else "repaired.py")
    with working():
        result = repair(
            rewards[0] if len(rewards) == 1 else rewards,
            out=out,
            scan=scan,
            weights=weights_in(weights),
            receipts=receipts,
            ray=ray,
            progress=stage,
            **options,
        )
    document = result.to_dict()
    if result.path:
        written = Path(result.path)
        document["path"] = shown_path(written)
        if written.name != out.name:
            note(f"{out.name} exists and was kept. The new one is {written.name}.")
    emit(document, tasks_repair_page if is_of_tasks else repair_page, as_json)
    raise typer.Exit(0 if options.get("dry_run") else result.exit_code)
