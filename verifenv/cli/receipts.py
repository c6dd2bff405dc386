"""`verifenv receipts`."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.checks import folder, inspection
from verifenv.checks.replay import replay as replay_files
from verifenv.cli.output import Json, emit, working
from verifenv.core import InputError, ReceiptError, Verdict
from verifenv.reports import receipts as pages
from verifenv.reports.layout import Page

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Show, check or replay receipts.")

FileOrFolder = Annotated[Path, typer.Argument(metavar="FILE_OR_FOLDER")]
OwnVerifier = Annotated[
    str | None, typer.Option(metavar="VERIFIER", help="Needed if the run used one of your own.")
]


@app.command()
def show(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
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
    extensions: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Needed if the run used any.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the verifiers again on the recorded answers. Exit 1 if any result differs."""
    with working():
        if not (files := folder.receipts_under(path)):
            raise InputError(f"{path} holds no receipts (*.jsonl).")
        try:
            outcome = replay_files(files, visible, hidden, extensions)
            document = {"ok": not outcome.differing, **dataclasses.asdict(outcome), "problems": []}
        except ReceiptError as problem:
            document = {"ok": False, "problems": [_described(problem)]}
    _conclude(document, pages.replay_page, as_json)


def _described(problem: ReceiptError) -> dict[str, Any]:
    return {"file": problem.path, "line": problem.line, "message": str(problem)}


def _conclude(document: dict[str, Any], page: Callable[[Any], Page], as_json: bool) -> None:
    emit(document, page, as_json)
    raise typer.Exit(0 if document["ok"] else 1)
