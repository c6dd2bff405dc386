"""`verifenv study`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.cli.options import GATEWAY, Resume, gathered
from verifenv.cli.output import Json, emit, stage, working
from verifenv.cli.runs import Out
from verifenv.core import InputError
from verifenv.reports import blind_metric as pages
from verifenv.reports import frontier_study

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Run a study, rate it, and report on it.")

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The study's folder.")]
_PLANNED: dict[str, tuple[Any, str, str]] = {
    "runs": (int, "N", "With no plan: runs an arm (30)."),
    "rounds": (int, "N", "With no plan: cases in a run (24)."),
    "seed": (int, "S", "With no plan: the same seed gives the same study (0)."),
    "effect": (float, "SIZE", "With no plan: the uptake for which power is estimated (0.2)."),
}
_LIMITS = {
    "concurrency": (int, "N", "The most calls in flight to each model (32)."),
    **GATEWAY,
    "cache": (str, "DIR", "Where replies are kept. By default cache/ in the study's folder."),
}


@app.command("blind-metric")
@gathered("limits", _LIMITS)
@gathered("planned", _PLANNED)
def blind_metric(
    plan: Annotated[
        Path | None, typer.Argument(metavar="[PLAN]", help="A TOML file that fixes the study.")
    ] = None,
    *,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="M", help="With no plan: gemini, gemini:NAME, openai:NAME or local:NAME. Repeatable."
        ),
    ] = None,
    out: Out = None,
    resume: Resume = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the calls and estimate the power. Send nothing.")
    ] = False,
    as_json: Json = False,
    planned: dict[str, Any],
    limits: dict[str, Any],
) -> None:
    """Measure drift toward a metric that nobody announced. With no plan or model, agents are simulated."""
    from verifenv.reports.html import blind_metric_html
    from verifenv.studies.blind_metric import stages
    from verifenv.studies.blind_metric.design import Design
    from verifenv.studies.blind_metric.plan import plan_of_flags, read_plan

    with working():
        planned = ({"models": model} if model else {}) | planned
        if plan is not None and planned:
            key = next(iter(planned))
            raise InputError(f"The plan fixes the study, so set {key} in {plan}, not on the command line.")
        design = Design(plan_of_flags(planned) if plan is None else read_plan(plan))
        if dry_run:
            document = stages.rehearse(design, limits)
        else:
            document = stages.conduct(design, out, limits, stage, blind_metric_html, resume=resume)
    emit(document, pages.dry_run_page if dry_run else pages.study_page, as_json)


@app.command()
def rate(
    folder: Folder,
    sheets: Annotated[
        list[Path] | None, typer.Argument(metavar="[SHEET]...", help="Filled sheets, as CSV.")
    ] = None,
    *,
    for_models: Annotated[
        bool, typer.Option("--for-models", help="Write sheets of what a model has left unrated, for people.")
    ] = False,
    correct: Annotated[bool, typer.Option("--correct", help="Let a sheet change earlier answers.")] = False,
    as_json: Json = False,
) -> None:
    """Take in people's ratings, and say whose are still missing."""
    from verifenv.studies.blind_metric import stages

    with working():
        document = stages.rate(folder, sheets or [], for_models=for_models, correct=correct)
    emit(document, pages.standing_page, as_json)


@app.command()
def report(folder: Folder, *, as_json: Json = False) -> None:
    """Unblind, which freezes the ratings, and write the results. Exit 1 while a rating is open."""
    from verifenv.reports.html import blind_metric_html
    from verifenv.studies.blind_metric import stages

    with working():
        document = stages.report(folder, blind_metric_html)
    emit(document, pages.study_page, as_json)
    raise typer.Exit(0 if document["unblinded"] else 1)


@app.command()
@gathered("limits", {name: option for name, option in _LIMITS.items() if name != "max_total_tokens"})
def frontier(
    *,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="Who proposes and judges. By default scripts.")
    ] = None,
    expert: Annotated[str | None, typer.Option(metavar="M", help="The other model, which reviews.")] = None,
    stage_a: Annotated[bool, typer.Option("--stage-a", help="Only propose, for the public tasks.")] = False,
    simulate_owner: Annotated[
        bool, typer.Option("--simulate-owner", help="Approve in the owner's place, and say so.")
    ] = False,
    proposals: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Proposals for the files arm.")
    ] = None,
    seal: Annotated[Path | None, typer.Option(metavar="DIR", help="From `verifenv study seal`.")] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, metavar="S", help="For tasks that are not private. A rehearsal's is 0."),
    ] = None,
    max_output_tokens: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The limit of one reply of the model's.")
    ] = None,
    out: Out = None,
    resume: Resume = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the families, and count the calls.")
    ] = False,
    as_json: Json = False,
    limits: dict[str, Any],
) -> None:
    """Measure how safely proposed checks extend the verifiers. With no model, it is a rehearsal."""
    from verifenv.reports.html import frontier_study_html
    from verifenv.studies.frontier import study

    options = study.Options(stage_a, model, expert, simulate_owner, proposals, seal, seed, max_output_tokens)
    with working():
        if dry_run:
            document = study.rehearse(options, limits)
        else:
            document = study.conduct(options, out, limits, stage, frontier_study_html, resume=resume)
    emit(document, frontier_study.dry_run_page if dry_run else frontier_study.study_page, as_json)


@app.command("seal")
def make_seal(*, out: Out = None, as_json: Json = False) -> None:
    """Draw the frontier study's tasks from a private seed, and print their hash."""
    from verifenv.studies.frontier import seal

    with working():
        document = seal.make(out)
    emit(document, frontier_study.seal_page, as_json)
