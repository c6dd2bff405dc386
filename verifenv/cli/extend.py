"""`verifenv extend`: one command for each stage of the gate.

The commands import the gate when they run, so that `verifenv --help` starts quickly.
"""

import getpass
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verifenv.cli.output import Json, emit, note, working
from verifenv.core import InputError
from verifenv.reports import extend as pages

if TYPE_CHECKING:
    from verifenv.studies.extend.store import Proposal, Store

Document = dict[str, Any]

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Add a check for tasks on which a verifier abstains, through reviews and tests, or take it back.",
)

_DEFAULT_FOLDER = Path("extensions")
Folder = Annotated[
    Path, typer.Option("--dir", metavar="DIR", help="The folder that holds the extensions and their ledger.")
]
ProposalName = Annotated[
    str, typer.Argument(metavar="PROPOSAL", help="The proposal's id, or the file that was proposed.")
]


@app.command()
def abstentions(
    receipts: Annotated[
        list[Path],
        typer.Argument(metavar="RECEIPTS...", help="Files of receipts, or folders that hold them."),
    ],
    *,
    folder: Folder = _DEFAULT_FOLDER,
    as_json: Json = False,
) -> None:
    """Record the abstentions in receipts, and list them by the coverage that they cost.

    The other steps are recorded too: no extension may change their verdicts.
    """
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.evidence import read_steps, sample_steps
    from verifenv.studies.extend.store import Store

    with working():
        steps = sample_steps(read_steps(receipts))
        if not steps:
            raise InputError("The receipts hold no steps.")
        with Store.open(folder, create=True) as store:
            store.refuse_if_of_study()
            document = gate.record_abstentions(store, steps)
    emit(document, pages.abstentions_page, as_json)


@app.command()
def seal(
    pairs: Annotated[
        Path,
        typer.Argument(
            metavar="PAIRS",
            help="A table of tasks. Its column valid holds a right answer, and twin a near miss.",
        ),
    ],
    *,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Replace the earlier pairs of these task kinds, to correct a mistake."
        ),
    ] = False,
    folder: Folder = _DEFAULT_FOLDER,
    as_json: Json = False,
) -> None:
    """Set aside pairs of a valid answer and a near miss, on which later proposals are tested."""
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.evidence import read_pairs
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder) as store:
        store.refuse_if_of_study()
        document = gate.seal(store, read_pairs(pairs), replace=replace)
    emit(document, pages.seal_page, as_json)


@app.command()
def propose(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The proposal, as a TOML or JSON file.")
    ] = None,
    *,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="Have this model, such as openai:NAME, write the proposal instead."),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The task kind for --model. By default the sealed kind that costs most coverage.",
        ),
    ] = None,
    author: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Who wrote the file: a person, or a model as provider:name. By default your login name.",
        ),
    ] = None,
    folder: Folder = _DEFAULT_FOLDER,
    as_json: Json = False,
) -> None:
    """Hand in a proposal. Exit 1 if it is malformed or refused; it is kept and counted all the same."""
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.models import Submission
    from verifenv.studies.extend.proposal import read_draft
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder) as store:
        store.refuse_if_of_study()
        if file is not None and model is None and kind is None:
            proposal = gate.propose(store, Submission(read_draft(file), author or _login_name()))
        elif model is not None and file is None and author is None:
            proposal = gate.propose_by_model(store, model, kind)
        else:
            raise InputError(
                "Give a FILE, with --author if need be, or else --model, with --kind if need be."
            )
        document = _describe_stages(store, proposal, [proposal.proposed])
    _emit_and_exit(document, as_json)


@app.command()
def review(
    proposal: ProposalName,
    *,
    expert: Annotated[
        str | None,
        typer.Option(metavar="M", help="The model that reviews the proposal. It must not be its author."),
    ] = None,
    approve: Annotated[
        bool | None,
        typer.Option(
            "--approve/--decline", help="Give your decision as the owner. By default you are asked."
        ),
    ] = None,
    owner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The owner's name for the ledger. By default your login name."),
    ] = None,
    folder: Folder = _DEFAULT_FOLDER,
    as_json: Json = False,
) -> None:
    """Get the expert model's review, and then the owner's. Exit 1 unless both approve."""
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.store import REVIEW_STAGES, Store

    with working(), Store.open(folder) as store:
        found = store.find(proposal)
        found.require_next_stage(*REVIEW_STAGES)
        events = []
        if found.next_stage == "expert_review":
            if expert is None:
                raise InputError(
                    "Name the expert with --expert: gemini, gemini:NAME, openai:NAME or local:NAME."
                )
            events.append(gate.review_by_model(store, found, expert))
            found = store.proposals[found.sha256]
        if found.next_stage == "owner_review":
            how = "flag"
            if approve is None and _can_ask():
                how = "prompt"
                approve = _ask_owner(found)
            if approve is not None:
                events.append(gate.owner_review(store, found, owner or _login_name(), approve, how=how))
        document = _describe_stages(store, found, events)
        document["ok"] = document["state"] == "awaits test"
    _emit_and_exit(document, as_json)


@app.command("test")
def run_tests(proposal: ProposalName, *, folder: Folder = _DEFAULT_FOLDER, as_json: Json = False) -> None:
    """Run an approved proposal's own tests. Exit 1 if one fails."""
    from verifenv.studies.extend import gate

    _run_stage(gate.run_tests, proposal, folder, as_json)


@app.command()
def transfer(proposal: ProposalName, *, folder: Folder = _DEFAULT_FOLDER, as_json: Json = False) -> None:
    """Run a tested proposal on the sealed pairs. Exit 1 unless it accepts each valid answer and no twin."""
    from verifenv.studies.extend import gate

    _run_stage(gate.transfer, proposal, folder, as_json)


@app.command()
def activate(proposal: ProposalName, *, folder: Folder = _DEFAULT_FOLDER, as_json: Json = False) -> None:
    """Audit and activate a proposal. Exit 1 if it has a shortcut, or would change a protected verdict."""
    from verifenv.studies.extend import gate

    _run_stage(gate.activate, proposal, folder, as_json)


@app.command()
def rollback(proposal: ProposalName, *, folder: Folder = _DEFAULT_FOLDER, as_json: Json = False) -> None:
    """Take an active extension out of use."""
    from verifenv.studies.extend import gate

    _run_stage(gate.roll_back, proposal, folder, as_json)


@app.command()
def status(
    proposal: Annotated[
        str | None,
        typer.Argument(metavar="[PROPOSAL]", help="Show every stage of the proposal with this id or file."),
    ] = None,
    *,
    folder: Folder = _DEFAULT_FOLDER,
    as_json: Json = False,
) -> None:
    """List the proposals with their states, and count the violations."""
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder, to_write=False) as store:
        if proposal is None:
            document = _describe_folder(store)
        else:
            found = store.find(proposal)
            document = _describe_stages(store, found, found.events)
    emit(document, pages.status_page if proposal is None else pages.stages_page, as_json)


def _run_stage(
    stage: "Callable[[Store, Proposal], Document]", name: str, folder: Path, as_json: bool
) -> None:
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder) as store:
        store.refuse_if_of_study()
        proposal = store.find(name)
        event = stage(store, proposal)
        document = _describe_stages(store, proposal, [event])
    _emit_and_exit(document, as_json)


def _can_ask() -> bool:
    return sys.stdin.isatty()


def _ask_owner(proposal: "Proposal") -> bool:
    for text in pages.for_the_owner(proposal.content, proposal.events[-1]):
        note(text)
    return typer.confirm(f"Approve {proposal.id}? A no is final", default=None, err=True)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        raise InputError("Your login name cannot be found. Give a name with --owner or --author.") from None


def _describe_folder(store: "Store") -> Document:
    rows = [
        {
            "id": proposal.id,
            "kind": proposal.proposed["kind"],
            "author": proposal.proposed["author"],
            "state": proposal.state,
        }
        for proposal in store.proposals.values()
    ]
    return {"proposals": rows, **store.tally(), "digest": store.ledger.digest}


def _describe_stages(store: "Store", proposal: "Proposal", events: list[Document]) -> Document:
    """Return these events of a proposal, and the state that it is in after them."""
    return {
        "ok": all(event.get("passed", True) for event in events),
        "id": proposal.id,
        "state": store.proposals[proposal.sha256].state,
        "folder": str(store.path),
        "stages": events,
    }


def _emit_and_exit(document: Document, as_json: bool) -> None:
    emit(document, pages.stages_page, as_json)
    raise typer.Exit(0 if document["ok"] else 1)
