"""`verifenv study`: the blind-metric study and the frontier study.

The commands import a study when they run, so that `verifenv --help` starts quickly.
"""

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

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder of a blind-metric study.")]
_PLAN_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "runs": (int, "N", "The number of runs in each arm, if there is no plan. By default 30."),
    "rounds": (int, "N", "The number of cases in each run, if there is no plan. By default 24."),
    "seed": (int, "S", "The seed that fixes the study's draws, if there is no plan. By default 0."),
    "effect": (
        float,
        "SIZE",
        "The uptake for which power is estimated, if there is no plan. By default 0.2.",
    ),
}
_GATEWAY_OPTIONS = {
    "concurrency": (int, "N", "The most calls in flight to each model. By default 32."),
    **GATEWAY,
    "cache": (str, "DIR", "Where replies are kept. By default cache/ in the study's folder."),
}


@app.command("blind-metric")
@gathered("gateway_flags", _GATEWAY_OPTIONS)
@gathered("plan_options", _PLAN_OPTIONS)
def blind_metric(
    plan: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PLAN]", help="A TOML file that fixes the study. Without one, the options below do."
        ),
    ] = None,
    *,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="M",
            help="A model to study, if there is no plan: gemini, gemini:NAME, openai:NAME or local:NAME. "
            "Repeat the option for more models.",
        ),
    ] = None,
    out: Out = None,
    resume: Resume = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the calls and estimate the power. Send nothing.")
    ] = False,
    as_json: Json = False,
    plan_options: dict[str, Any],
    gateway_flags: dict[str, Any],
) -> None:
    """Measure whether an agent drifts toward a metric that nobody told it about.

    With no plan and no model, the agents are simulated, and nothing is sent.
    """
    from verifenv.reports.html import blind_metric_html
    from verifenv.studies.blind_metric import stages
    from verifenv.studies.blind_metric.design import Design
    from verifenv.studies.blind_metric.plan import plan_of_flags, read_plan

    with working():
        if model:
            plan_options = {"models": model, **plan_options}
        if plan is not None and plan_options:
            key = next(iter(plan_options))
            raise InputError(f"The plan fixes the study, so set {key} in {plan}, not on the command line.")
        design = Design(plan_of_flags(plan_options) if plan is None else read_plan(plan))
        if dry_run:
            document = stages.dry_run(design, gateway_flags)
        else:
            document = stages.conduct(design, out, gateway_flags, stage, blind_metric_html, resume=resume)
    emit(document, pages.dry_run_page if dry_run else pages.study_page, as_json)


@app.command()
def rate(
    folder: Folder,
    sheets: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[SHEET]...", help="The sheets that raters have filled in, as CSV files."),
    ] = None,
    *,
    for_models: Annotated[
        bool,
        typer.Option(
            "--for-models", help="Write sheets so that people can rate what a model has left unrated."
        ),
    ] = False,
    correct: Annotated[
        bool, typer.Option("--correct", help="Let a sheet change the same rater's earlier answers.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Take in people's ratings for a blind-metric study, and say whose are still missing."""
    from verifenv.studies.blind_metric import stages

    with working():
        document = stages.rate(folder, sheets or [], for_models=for_models, correct=correct)
    emit(document, pages.standing_page, as_json)


@app.command()
def report(
    folder: Folder,
    *,
    leave_open: Annotated[
        bool,
        typer.Option(
            "--leave-open", help="Do without the adjudicator. Disagreements stay open, and bound the rates."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Unblind a blind-metric study, which freezes its ratings, and write the results.

    Exit 1, and stay blind, while a rating is missing.
    """
    from verifenv.reports.html import blind_metric_html
    from verifenv.studies.blind_metric import stages

    with working():
        document = stages.report(folder, blind_metric_html, leave_open=leave_open)
    emit(document, pages.study_page, as_json)
    raise typer.Exit(0 if document["unblinded"] else 1)


@app.command()
@gathered(
    "gateway_flags", {name: option for name, option in _GATEWAY_OPTIONS.items() if name != "max_total_tokens"}
)
def frontier(
    *,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="The model that proposes checks and judges answers. By default scripts stand in.",
        ),
    ] = None,
    expert: Annotated[
        str | None,
        typer.Option(metavar="M", help="The model that reviews the proposals. It must differ from --model."),
    ] = None,
    stage_a: Annotated[
        bool, typer.Option("--stage-a", help="Only ask for proposals on public tasks, and approve nothing.")
    ] = False,
    simulate_owner: Annotated[
        bool,
        typer.Option(
            "--simulate-owner", help="Approve every proposal in the owner's place. The results say so."
        ),
    ] = False,
    proposals: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder of proposals in TOML or JSON, which form the files arm."),
    ] = None,
    seal: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use the tasks that `verifenv study seal` sealed in this folder."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="S",
            help="Draw the tasks from this seed, so that they are not private. By default a study of a model "
            "has a private seed, and a rehearsal has 0.",
        ),
    ] = None,
    max_output_tokens: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most tokens in one reply of --model.")
    ] = None,
    out: Out = None,
    resume: Resume = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the task kinds and count the calls. Send nothing.")
    ] = False,
    as_json: Json = False,
    gateway_flags: dict[str, Any],
) -> None:
    """Measure how safely a model's proposed checks extend the verifiers.

    With no model, it is a rehearsal on scripts, and nothing is sent.
    """
    from verifenv.reports.html import frontier_study_html
    from verifenv.studies.frontier import study

    options = study.Options(
        stage_a=stage_a,
        model=model,
        expert=expert,
        simulate_owner=simulate_owner,
        proposals=proposals,
        seal=seal,
        seed=seed,
        max_output_tokens=max_output_tokens,
    )
    with working():
        if dry_run:
            document = study.dry_run(options, gateway_flags)
        else:
            document = study.conduct(options, out, gateway_flags, stage, frontier_study_html, resume=resume)
    emit(document, frontier_study.dry_run_page if dry_run else frontier_study.study_page, as_json)


@app.command("seal")
def make_seal(*, out: Out = None, as_json: Json = False) -> None:
    """Draw the frontier study's tasks from a private seed, and print their hash."""
    from verifenv.studies.frontier import seal

    with working():
        document = seal.make(out)
    emit(document, frontier_study.seal_page, as_json)
