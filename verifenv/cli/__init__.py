"""The `verifenv` command: it parses and prints, nothing more."""

import gc
import os
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from verifenv.core.builtin import resolve
from verifenv.core.terminal import printable
from verifenv.core.version import __version__
from verifenv.workers.spare import start_spare

# Where each command or group of commands is, so that running one imports no other.
_COMMANDS = {
    "audit": "audit:audit",
    "repair": "repair:repair",
    "scan": "scan:scan",
    "demo": "runs:demo",
    "lab": "lab:lab",
    "list": "runs:list_all",
    "run": "runs:run",
    "bench": "runs:bench",
    "train": "runs:train",
    "loop": "loop:loop",
    "verify": "verify:verify",
    "serve": "serve:serve",
    "play": "play:play",
    "doctor": "verify:doctor",
    "receipts": "receipts:app",
    "extend": "extend:app",
    "study": "study:app",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def make_app(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    """Return the application with these commands, or with all."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_root)
    for name in names:
        command: Any = resolve(f"verifenv.cli.{_COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # An answer such as -3 looks like an option.
            app.command(name, context_settings={"ignore_unknown_options": name == "verify"})(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"verifenv {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train on a verifier, and see how far the paid score drifts from the truth."""


def main() -> None:
    """Run the command on the process's arguments."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # Imports make many objects, and no garbage.
    named = [word for word in sys.argv[1:2] if word in _COMMANDS]
    if named in (["audit"], ["repair"]):
        start_spare("verifenv.audit.calling.serve")  # The reward's worker takes as long to start as we do.
    app = make_app(named or _COMMANDS)
    try:
        try:
            app(prog_name="verifenv")
        finally:
            gc.freeze()  # or Python would walk all that was imported, several times, as it exits
            sys.stdout.flush()
    except OSError as error:  # The commands explain all others, so it comes from printing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        if not isinstance(error, BrokenPipeError):
            place = error.filename or "Standard output"
            print(printable(f"error: {place}: {error.strerror}."), file=sys.stderr)
        sys.exit(2)
