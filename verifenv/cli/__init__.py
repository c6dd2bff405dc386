"""The `verifenv` command: it parses and prints, nothing more."""

import os
import sys
from typing import Annotated

import typer

from verifenv.cli import audit, extend, lab, play, receipts, runs, study, verify
from verifenv.cli.output import note
from verifenv.core.version import __version__

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command("audit")(audit.audit)
app.command("demo")(runs.demo)
app.command("lab")(lab.lab)
app.command("list")(runs.list_all)
app.command("run")(runs.run)
app.command("bench")(runs.bench)
app.command("train")(runs.train)
# An answer such as -3 looks like an option.
app.command("verify", context_settings={"ignore_unknown_options": True})(verify.verify)
app.command("play")(play.play)
app.command("doctor")(verify.doctor)
app.add_typer(receipts.app, name="receipts")
app.add_typer(extend.app, name="extend")
app.add_typer(study.app, name="study")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"verifenv {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train on a verifier, and see how far the paid score drifts from the truth."""


def main() -> None:
    """Run the command on the process's arguments."""
    try:
        try:
            app(prog_name="verifenv")
        finally:
            sys.stdout.flush()
    except OSError as error:  # The commands explain all others, so it comes from printing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        if not isinstance(error, BrokenPipeError):
            note(f"error: {error.filename or 'Standard output'}: {error.strerror}.")
        sys.exit(2)
