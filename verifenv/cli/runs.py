"""The commands that play episodes."""

from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.cli.options import RUNS, Ray, Resume, environment_options, model_options
from verifenv.cli.output import Json, emit, receipts_in, stage, working, written_to
from verifenv.core import InputError, ModelError
from verifenv.envs.registry import find_environment, training_steps
from verifenv.receipts.folder import run_row
from verifenv.reports import catalog, runs
from verifenv.reports.layout import counts
from verifenv.reports.models import dry_run_page
from verifenv.runner import Run
from verifenv.studies import bench as benches
from verifenv.studies.learning import Lesson, train_and_evaluate
from verifenv.studies.models import about_models, contestants, rehearse

_POLICY = "a reference policy's name, llm, file.py:function, or a saved Stable-Baselines3 model"
_MODEL = "gemini:NAME, openai:NAME or local:NAME. A bare name, or none, is Gemini's"
Environment = Annotated[
    str,
    typer.Argument(
        metavar="ENV", help="An id from `verifenv list`, or your own as file.py:Id or package.module:Id."
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="S", help="The same seed gives the same run.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where results go. By default a new folder in runs/.")
]
Episodes = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="Episodes to play. By default each of your tasks once, or 100 generated ones.",
    ),
]
Concurrency = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Episodes side by side, and the most calls in flight.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show a model's first prompt and the number of calls. Send nothing.")
]
StartOver = Annotated[
    bool, typer.Option("--resume", help="Finish the folder in which it was stopped. Training starts again.")
]
Steps = Annotated[int, typer.Option(min=1, metavar="N", help="Training steps.")]
TestEpisodes = Annotated[int, typer.Option(min=1, metavar="N", help="Episodes on which to evaluate.")]


def list_all(*, as_json: Json = False) -> None:
    """List the environments, verifiers and reference policies."""
    emit(catalog.catalog(), catalog.catalog_page, as_json)


@model_options
@environment_options(own_tasks=True)
def run(
    environment: Environment,
    *,
    policy: Annotated[str | None, typer.Option(metavar="P", help=f"Who plays: {_POLICY}.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help=f"The model of llm: {_MODEL}.")] = None,
    episodes: Episodes = None,
    seed: Seed = 0,
    receipts: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Numbered if the name is taken. By default a file in runs/."),
    ] = None,
    interface: Annotated[
        str | None, typer.Option(metavar="NAME", help="numeric, text or multimodal. By default the policy's.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for receipts that are not named.")
    ] = RUNS,
    concurrency: Concurrency = None,
    resume: Resume = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    options: dict[str, Any],
    model_flags: dict[str, Any],
) -> None:
    """Play one policy in one environment, and report both rewards and the gap.

    The policy decides the interface. A function, or a class that takes no arguments, is a text policy unless
    it has the attribute `interface = "numeric"`. --model implies --policy llm.
    """
    with working():
        if policy is None and model is None:
            raise InputError(f"Say who plays, with --policy: {_POLICY}.")
        if policy not in (None, "llm") and model is not None:
            raise InputError(f"--model is for --policy llm, not for {policy}.")
        policies = [] if policy is None else [policy]
        models = [] if model is None else [model]
        (player,) = contestants(policies, models, model_flags, concurrency, out)
        if interface:
            options["interface"] = interface
        prepared = benches.prepare(
            environment, player, episodes, seed, options, concurrency or 1, is_rehearsal=dry_run
        )
        document = rehearse([prepared]) if dry_run else _play(prepared, receipts, out, resume)
    emit(document, dry_run_page if dry_run else runs.run_page, as_json)
    if not dry_run:
        _require_scores([document])


def _require_scores(rows: list[dict[str, Any]]) -> None:
    """Exit 2 if a run has failed replies in place of every figure."""
    with working():
        for row in rows:
            if row["failed_replies"] and not row["episodes"]:
                raise ModelError(
                    f"No episode of {row['policy']} on {row['environment']} could be scored: "
                    f"{counts(row['failed_statuses'])}. For the reason, see `verifenv receipts show FILE "
                    "--episode 0`."
                )


def _play(prepared: Run, receipts: str | None, out: Path, resume: bool) -> dict[str, Any]:
    header = prepared.header()
    wanted = receipts_in(out, receipts, resume, header.environment, prepared.name)
    summary = prepared.play(header, wanted, stage("episodes"), resume=resume)
    shown = written_to(Path(summary.receipts or ""), wanted, receipts)
    return run_row(header, summary, shown, summary.digest) | about_models([prepared])


@model_options
@environment_options(own_tasks=True)
def bench(
    environments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ENV]...",
            help="Ids or file.py:Id. By default all that bring their tasks, but for the Workspace; or, with "
            "--tasks, Verifier-v0.",
        ),
    ] = None,
    *,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="P", help=f"Add your own: {_POLICY}. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="M", help=f"Add a language model: {_MODEL}. Repeatable.")
    ] = None,
    episodes: Episodes = None,
    seed: Seed = 0,
    out: Out = None,
    concurrency: Concurrency = None,
    ray: Ray = None,
    resume: Resume = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    options: dict[str, Any],
    model_flags: dict[str, Any],
) -> None:
    """Compare every reference policy, and yours, on every environment.

    It plays the test split, but all of your own table and of CodeTests-v0. A language model plays only if you
    name one.
    """
    with working():
        own = contestants(policy or (), model or (), model_flags, concurrency, out or RUNS)
        planned = benches.plan(
            environments or (), own, episodes, seed, options, concurrency or 1, is_rehearsal=dry_run
        )
        if dry_run:
            document = rehearse(planned)
        else:
            document = benches.bench(planned, out, stage, resume=resume, ray=ray)
    emit(document, dry_run_page if dry_run else runs.bench_page, as_json)
    if not dry_run:
        _require_scores(document["runs"])


@environment_options(own_tasks=False)
def train(
    environment: Environment,
    *,
    algorithm: Annotated[
        str | None,
        typer.Option(
            "--algorithm", "--algo", metavar="NAME", help="ppo or a2c. By default ppo, or as in --from."
        ),
    ] = None,
    from_model: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Train on from the weights of a saved model or a results folder. Load only what you trust.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Training steps. By default 30,000; in the Frontier 100,000, or 6,000 with Lean; "
            "in the Workspace 8,000.",
        ),
    ] = None,
    episodes: TestEpisodes = 500,
    seed: Seed = 0,
    out: Out = None,
    resume: StartOver = False,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Train a Stable-Baselines3 learner, evaluate it on the test split, and plot both rewards.

    It saves the evaluation's receipts, model.zip, curves.json and gap.png. It needs the train extra.
    """
    with working():
        env_id = find_environment(environment)
        lesson = Lesson(algorithm and algorithm.lower(), steps or training_steps(env_id), episodes, seed)
        document = train_and_evaluate(
            env_id, lesson, options, out, stage, from_model=from_model, resume=resume
        )
    emit(document, runs.train_page, as_json)


def demo(
    *,
    steps: Steps = 20_000,
    episodes: TestEpisodes = 100,
    seed: Seed = 0,
    out: Out = None,
    resume: StartOver = False,
    as_json: Json = False,
) -> None:
    """See scripted policies and PPO game three verifiers, and learn honestly from a fourth.

    Without the train extra it leaves out PPO, and says so.
    """
    with working():
        from verifenv.studies import demo as tour

        document = tour.demo(Lesson("ppo", steps, episodes, seed), out, stage, resume=resume)
    emit(document | {"reading": runs.conclusions(document)}, runs.demo_page, as_json)
