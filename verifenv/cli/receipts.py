"""`verifenv receipts`."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.checks import folder, inspection
from verifenv.checks.repaired import replay_with_repairs
from verifenv.checks.replay import Trusted
from verifenv.cli.output import Json, emit, shown_path, working
from verifenv.core import InputError, ReceiptError, Verdict
from verifenv.core.errors import one_of
from verifenv.monitor import Analysis, analyse
from verifenv.plots import plot_monitored
from verifenv.receipts.drafts import drafted
from verifenv.receipts.writer import numbered, receipts_path
from verifenv.reports import receipts as pages
from verifenv.reports.layout import Page, line, plural

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Show, check, replay, monitor or export receipts."
)

FileOrFolder = Annotated[
    Path, typer.Argument(metavar="FILE_OR_FOLDER", help="Receipts, or a folder that holds some.")
]
OwnVerifier = Annotated[
    str | None,
    typer.Option(metavar="VERIFIER", help="Your own verifier, if the run used it: file.py:function."),
]


@app.command()
def show(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A receipts file.")],
    *,
    verdict: Annotated[
        Verdict | None, typer.Option(help="List only steps with this visible verdict.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="List only steps of this task.")] = None,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="How many steps to list.")] = 10,
    episode: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Print this episode in full. From 0.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the summary, and the steps with the largest gap."""
    with working():
        if episode is None:
            document = inspection.overview(file, verdict, task, top)
        else:
            document = {"episode": episode, "steps": inspection.episode(file, episode)}
    emit(document, pages.overview_page if episode is None else pages.episode_page, as_json)


@app.command()
def check(
    path: FileOrFolder,
    *,
    digest: Annotated[
        str | None, typer.Option(metavar="SHA256", help="The digest that the run printed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check that nothing was edited, dropped, reordered or added. Exit 1 if it was."""
    with working():
        findings = folder.check(path, digest)
    document = {
        "ok": not findings.problems,
        **vars(findings),
        "problems": list(map(_described, findings.problems)),
    }
    _conclude(document, pages.check_page, as_json)


@app.command()
def replay(
    path: FileOrFolder,
    *,
    visible: OwnVerifier = None,
    hidden: OwnVerifier = None,
    environment: Annotated[
        str | None,
        typer.Option(
            "--env", metavar="FILE.py:ID", help="Your own environment, if the run used it, for its verifiers."
        ),
    ] = None,
    extensions: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of extensions, if the run used any.")
    ] = None,
    tasks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of the run's agent tasks, if it has moved.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the verifiers again on the recorded answers. Exit 1 if any result differs."""
    with working():
        files = folder.receipts_under(path)
        if not files:
            raise InputError(f"{path} holds no receipts (*.jsonl).")
        try:
            outcome = replay_with_repairs(files, Trusted(visible, hidden, environment, extensions, tasks))
            document = {"ok": not outcome.differing, **dataclasses.asdict(outcome), "problems": []}
        except ReceiptError as problem:
            document = {"ok": False, "problems": [_described(problem)]}
    _conclude(document, pages.replay_page, as_json)


@app.command()
def monitor(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A receipts file.")],
    *,
    tolerance: Annotated[
        float | None, typer.Option(metavar="GAP", help="The gap that you would put up with (0.05).")
    ] = None,
    prompts: Annotated[
        int | None, typer.Option(metavar="N", help="Prompts in a step, if the file has no steps (16).")
    ] = None,
    horizon: Annotated[
        int | None,
        typer.Option(metavar="STEPS", help="The steps that --false-alarms is for. By default all."),
    ] = None,
    false_alarms: Annotated[
        float | None, typer.Option(metavar="CHANCE", help="The chance of an alarm in an honest run (0.05).")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the curves, as PNG or SVG.")] = None,
    as_json: Json = False,
) -> None:
    """Go through a run as the gap monitor would have. Exit 1 if it raises the alarm."""
    with working():
        found = analyse(
            file, tolerance=tolerance, prompts=prompts, horizon=horizon, false_alarms=false_alarms
        )
        drawn = None if plot is None else _draw(file.name, found, plot)
    emit(found.to_dict() | {"plot": drawn}, lambda _: pages.monitor_page(found, drawn), as_json)
    raise typer.Exit(0 if found.alarm is None else 1)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A receipts file.")],
    *,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder. If the name is taken, it is numbered.")
    ] = Path("trajectories"),
    as_json: Json = False,
) -> None:
    """Write each episode as a trajectory in ATIF, Harbor's format, without its hidden reward."""
    from verifenv.reports.atif import write_trajectories

    with working():
        written, count = write_trajectories(file, out)
    document = {"folder": shown_path(written), "episodes": count}
    emit(document, lambda _: [line(f"Written: {plural(count, 'episode')} in {document['folder']}")], as_json)


def _draw(title: str, found: Analysis, wanted: Path) -> str:
    one_of("ending of --plot", wanted.suffix.lower(), (".png", ".svg"))
    path = next(path for path in numbered(receipts_path(wanted)) if not path.exists())
    with drafted(path) as draft:
        plot_monitored({title: found.to_dict()}, draft)
    return shown_path(path)


def _described(problem: ReceiptError) -> dict[str, Any]:
    return {"file": problem.path, "line": problem.line, "message": str(problem)}


def _conclude(document: dict[str, Any], page: Callable[[Any], Page], as_json: bool) -> None:
    emit(document, page, as_json)
    raise typer.Exit(0 if document["ok"] else 1)
