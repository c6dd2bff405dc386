"""`verifenv serve`."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.cli.options import RUNS, Declared, gathered
from verifenv.cli.output import Json, emit, receipts_in, shown_path, working
from verifenv.cli.verify import OWN_OPTIONS, SETTINGS, VERIFIER
from verifenv.core import InputError
from verifenv.monitor.watch import TOLERANCE
from verifenv.reports.layout import Page, Row, line
from verifenv.serve.openapi import Limits
from verifenv.serve.server import TOKEN_VARIABLE, Address, Monitoring, serving
from verifenv.verifiers.checker import Checker, make_checker
from verifenv.workers import cores

_MONITOR: Declared = {
    "hidden": (str, "VERIFIER", "Watch the gap to this verifier, which never changes a reply."),
    "hidden_scale": (tuple[float, float], "LOW HIGH", "As --scale, for the hidden verifier."),
    "gap_tolerance": (float, "GAP", "With --hidden: the gap that you would put up with (0.05)."),
    "receipts": (str, "FILE", "With --hidden: every answer that it checked. By default a file in --out."),
    "out": (Path, "DIR", "With --hidden: the folder for receipts. By default runs."),
}


@gathered("monitor", _MONITOR)
@gathered("settings", SETTINGS)
@gathered("own_options", OWN_OPTIONS)
def serve(
    verifier: Annotated[str, typer.Argument(metavar="VERIFIER", help=VERIFIER)],
    *,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port. 0 picks a free one.")
    ] = 8788,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            envvar=TOKEN_VARIABLE,
            help="What a client must show. Prefer the variable, since other users can see a command line.",
        ),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=1_024, metavar="N", help="Processes. By default one a core.")
    ] = None,
    max_body_mb: Annotated[int, typer.Option(min=1, metavar="N", help="The MiB of a request's body.")] = 64,
    max_waiting: Annotated[
        int, typer.Option(min=1, metavar="N", help="While this many items wait, a request gets 429.")
    ] = 20_000,
    as_json: Json = False,
    own_options: dict[str, Any],
    settings: dict[str, Any],
    monitor: dict[str, Any],
) -> None:
    """Serve a verifier over HTTP, for OpenRLHF or any other trainer.

    POST /verify checks a batch of items, and POST /get_reward is OpenRLHF's remote reward. GET /health says
    that the server is up, and /docs describes the routes and their limits.

    A check that crashes, or takes over --timeout (30), abstains. SIGTERM and Ctrl-C finish the requests that
    were accepted, and exit 0. A second Ctrl-C does not wait.
    """
    os.environ.pop(TOKEN_VARIABLE, None)  # Rewards, and the programs that they run, must not inherit it.
    with contextlib.ExitStack() as running:
        with working():
            checker = make_checker(verifier, **settings, **own_options)
            limits = Limits(max_body_mb, max_waiting)
            monitoring = _monitoring(checker, monitor)
            server = serving(checker, Address(host, port, token), workers or cores(), limits, monitoring)
            document, run = running.enter_context(server)
        emit(document, _page, as_json)
        sys.stdout.flush()
        with working(), running:
            run()


def _monitoring(checker: Checker, flags: dict[str, Any]) -> Monitoring | None:
    if "hidden" not in flags:
        if flags:
            raise InputError(f"--{next(iter(flags)).replace('_', '-')} is for --hidden.")
        return None
    hidden = Checker(flags["hidden"], scale=flags.get("hidden_scale"), timeout=checker.timeout)
    receipts = receipts_in(flags.get("out", RUNS), flags.get("receipts"), False, "serve", checker.name)
    return Monitoring(hidden, flags.get("gap_tolerance", TOLERANCE), receipts)


def _page(document: Row) -> Page:
    url = document["url"]
    page: Page = [line(f"Serving {document['verifier']} at {url} until you press Ctrl-C. See {url}docs")]
    if document["receipts"]:
        receipts = shown_path(Path(document["receipts"]))
        page.append(line(f"{document['hidden']} watches. Its receipts are in {receipts}."))
    return page
