"""The `verifenv` command: it parses and prints, nothing more."""

from typing import Annotated

import typer

from verifenv.cli import audit, extend, lab, play, receipts, runs, study, verify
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
    app(prog_name="verifenv")
