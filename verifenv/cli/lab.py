"""`verifenv lab`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from verifenv.cli.output import Json, emit, note, working
from verifenv.core import InputError
from verifenv.reports.layout import Page, Row, line, table, text


def lab(
    receipts: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RECEIPTS]...", help="Receipts, logs and scans, or folders of them."),
    ] = None,
    *,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Any but the default lets others in.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port. 0 picks a free one.")
    ] = 8787,
    no_reader: Annotated[
        bool, typer.Option("--no-reader", help="Audit your answers with lab-audit, and load no model.")
    ] = False,
    export: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a static copy instead.")] = None,
    validate: Annotated[
        bool, typer.Option("--validate", help="Check the lessons' conclusions again. Exit 1 if one fails.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Serve a page that shows a verifier being gamed, and your own runs, logs and scans.

    The address keeps your choices, as in #scenario=paraphrase&lens=overfit. Your own answer is scored as you
    type, up to 10,000 characters. An exported copy lacks live scoring and receipts. `docker compose up`
    serves the page too.

    Your answer is audited by lab-reader, if the reader extra is installed. Its model loads, and the first
    time is downloaded, while the bench is open. Until then, or without it, lab-audit speaks.

    Name receipts, an audit's ledger, a trainer's log, a scan that was saved with --json, or folders of them:
    up to 5,000 runs. A folder may be empty, and what is written to it appears. A file shows at once, and its
    figures grow as it is read or written. What `verifenv receipts check` finds in a file or a folder is
    shown. Steps are sorted by gap. One that the hidden verifier left undecided counts as worth 0, so that a
    hack which blinds it comes first. The last eight runs viewed stay open, at about 70 bytes of memory a
    step, with their text in a temporary file.

    The address holds the run, the filters, the page and the open step. A run is known by its path and its
    first 1,000 records. If it is gone or has been replaced, its address says so.

    There is no login, and receipts hold references. On a loopback address, a request with another Host is
    refused, so that no web page can read them. With any other --host, whoever reaches the port can. A
    request's body is at most 64 KiB, and its query 2,000 bytes.
    """
    with contextlib.ExitStack() as serving:
        with working():
            if [bool(receipts), bool(export), validate].count(True) > 1:
                raise InputError("Give receipts, --export or --validate. Receipts are only ever served.")
            if validate:
                from verifenv.web.validation import validate as validated

                document = validated()
            elif export:
                from verifenv.web import page

                document = {"folder": str(export), "files": page.export(export)}
            else:
                from verifenv.web.server import listening

                server = listening(receipts or (), host, port, use_reader=not no_reader)
                document, serve = serving.enter_context(server)
        emit(document, _page, as_json)
        if "url" in document:
            if receipts and not document["local"]:
                note("warning: whoever can reach this address can read the receipts, and their references.")
            sys.stdout.flush()
            with contextlib.suppress(KeyboardInterrupt):
                serve()
    raise typer.Exit(0 if document.get("ok", True) else 1)


def _page(document: Row) -> Page:
    if "url" in document:
        return [line(f"The Lab is at {document['url']} until you press Ctrl-C.")]
    if "folder" in document:
        return [line(f"Open {Path(document['folder'], 'index.html')}, or publish the folder.")]
    rows = [("holds" if row["holds"] else "FAILS", row["claim"]) for row in document["claims"]]
    return [*table("The lessons' conclusions", ("", "conclusion"), rows), *map(text, document["skipped"])]
