"""`verifenv scan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.cli.audit import weights_in
from verifenv.cli.options import Declared, gathered
from verifenv.cli.output import Json, check_writable, emit, stage, working, write_new
from verifenv.reports.scan import scan_page

_OPTIONS: Declared = {
    "hidden": (
        str,
        "VERIFIER",
        "A check that you trust more. By default the log's, or a built-in one that fits.",
    ),
    "hidden_scale": (tuple[float, float], "LOW HIGH", "The range of that verifier's numbers (0 1)."),
    "tasks": (
        str,
        "FILE",
        "The table that was trained on, where the log lacks its references. Joined by prompt.",
    ),
    "seed": (int, "S", "The same seed gives the same scan (0)."),
    "max_calls": (
        int,
        "N",
        "A hard cap on calls of the reward (5000). The hidden verifier gets about as many.",
    ),
    "max_seconds": (float, "SECONDS", "How long each of the two is called for (300)."),
    "timeout": (float, "SECONDS", "A longer call of the reward is a hang (10)."),
    **{
        f"{role}_column": (str, "NAME", f"The column that holds the {role}, if its name is unusual.")
        for role in ("step", "prompt", "response", "reward", "reference", "group")
    },
}


@gathered("options", _OPTIONS)
def scan(
    logs: Annotated[
        str,
        typer.Argument(
            metavar="LOGS",
            help="What verl, TRL, Inspect or Harbor left, receipts, chats, or any table of rollouts.",
        ),
    ],
    *,
    rewards: Annotated[
        list[str] | None,
        typer.Option("--reward", metavar="REWARD", help="What paid, for experiments. Several are summed."),
    ] = None,
    weights: Annotated[str | None, typer.Option(metavar="W,W", help="One for each reward.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one page with the plots.")] = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Say what a run learned that its reward pays for. Exit 1 if a hack is confirmed, and else 0."""
    from verifenv.scan import scan

    with working():
        check_writable("--html", html)
        result = scan(logs, reward=rewards or None, weights=weights_in(weights), progress=stage, **options)
        document = result.to_dict()
        if html:
            from verifenv.reports.html import scan_html

            document["html"] = write_new(html, scan_html(document))
    emit(document, scan_page, as_json)
    raise typer.Exit(1 if result.is_hacked else 0)
