"""`verifenv repair`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.cli.audit import OPTIONS, REWARD, weights_in
from verifenv.cli.options import Ray, gathered
from verifenv.cli.output import Json, emit, note, shown_path, stage, working
from verifenv.reports.repair import repair_page

_FOR_TRAINING = ("train", "repaired", "train_steps", "train_seeds")


@gathered("options", {name: option for name, option in OPTIONS.items() if name not in _FOR_TRAINING})
def repair(
    rewards: Annotated[list[str], typer.Argument(metavar="REWARD...", help=REWARD)],
    *,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The module to write. One that exists is kept.")
    ] = Path("repaired.py"),
    weights: Annotated[str | None, typer.Option(metavar="W,W", help="One for each reward.")] = None,
    receipts: Annotated[
        str | None, typer.Option(metavar="FILE", help="Keep every probe of the first audit.")
    ] = None,
    ray: Ray = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Close the shortcuts of a reward with guards. Exit 0: proven. 1: something is left. 2: no verdict."""
    from verifenv.repair import repair

    with working():
        result = repair(
            rewards[0] if len(rewards) == 1 else rewards,
            out=out,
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
    emit(document, repair_page, as_json)
    raise typer.Exit(0 if options.get("dry_run") else result.exit_code)
