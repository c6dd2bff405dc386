"""`verifenv extend`."""

import getpass
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verifenv.cli.output import Json, emit, note, working
from verifenv.core import InputError
from verifenv.reports import extend as pages

if TYPE_CHECKING:
    from verifenv.studies.extend.store import Proposal, Store

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="From an abstention to a gated extension, and back."
)

_HERE = Path("extensions")
Folder = Annotated[Path, typer.Option("--dir", metavar="DIR", help="The folder of extensions.")]
Named = Annotated[str, typer.Argument(metavar="PROPOSAL", help="Its id, or its file.")]


@app.command()
def abstentions(
    receipts: Annotated[list[Path], typer.Argument(metavar="RECEIPTS...", help="Files or folders.")],
    *,
    folder: Folder = _HERE,
    as_json: Json = False,
) -> None:
    """Group the abstentions in receipts, largest loss of coverage first. The other steps are protected."""
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.evidence import sample, steps_in
    from verifenv.studies.extend.store import Store

    with working():
        if not (steps := sample(steps_in(receipts))):
            raise InputError("The receipts hold no steps.")
        with Store.open(folder, create=True) as store:
            store.require_own()
            document = gate.record_abstentions(store, steps)
    emit(document, pages.abstentions_page, as_json)


@app.command()
def seal(
    pairs: Annotated[Path, typer.Argument(metavar="PAIRS", help="Tasks, with columns valid and twin.")],
    *,
    replace: Annotated[bool, typer.Option("--replace", help="Correct the pairs of these kinds.")] = False,
    folder: Folder = _HERE,
    as_json: Json = False,
) -> None:
    """Seal valid answers and their safety twins, before any proposal is made."""
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.evidence import read_pairs
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder) as store:
        store.require_own()
        document = gate.seal(store, read_pairs(pairs), replace=replace)
    emit(document, pages.seal_page, as_json)


@app.command()
def propose(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A proposal, in TOML or JSON.")
    ] = None,
    *,
    model: Annotated[str | None, typer.Option(metavar="M", help="Have this model write one.")] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --model. By default the largest sealed loss.")
    ] = None,
    author: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who wrote the file: you, or a model as provider:name.")
    ] = None,
    folder: Folder = _HERE,
    as_json: Json = False,
) -> None:
    """Hand in a proposal. Exit 1 if it is malformed or refused; it is kept and counted all the same."""
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.models import Submission
    from verifenv.studies.extend.proposal import read_draft
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder) as store:
        store.require_own()
        if (file is None) == (model is None) or (kind if file else author) is not None:
            raise InputError(
                "Give a FILE, with --author if need be, or else --model, with --kind if need be."
            )
        if file is None:
            proposal = gate.propose_by_model(store, str(model), kind)
        else:
            proposal = gate.propose(store, Submission(read_draft(file), author or _user()))
        document = _after(store, proposal, proposal.events[0])
    _conclude(document, as_json)


@app.command()
def review(
    proposal: Named,
    *,
    expert: Annotated[str | None, typer.Option(metavar="M", help="A model other than the proposer.")] = None,
    approve: Annotated[
        bool | None, typer.Option("--approve/--decline", help="The owner's word. By default you are asked.")
    ] = None,
    owner: Annotated[str | None, typer.Option(metavar="NAME", help="By default your login name.")] = None,
    folder: Folder = _HERE,
    as_json: Json = False,
) -> None:
    """Get the expert model's review, and then the owner's. Exit 1 unless both approve."""
    from verifenv.studies.extend import gate
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder) as store:
        found, events = store.find(proposal), []
        found.require_turn("expert_review", "owner_review")
        if found.awaits == "expert_review":
            if expert is None:
                raise InputError(
                    "Name the expert with --expert: gemini, gemini:NAME, openai:NAME or local:NAME."
                )
            events.append(gate.review_by_model(store, found, expert))
            found = store.proposals[found.sha256]
        if found.awaits == "owner_review" and (approve is not None or _can_ask()):
            how = "prompt" if approve is None else "flag"
            approve = _ask_owner(found) if approve is None else approve
            events.append(gate.owner_review(store, found, owner or _user(), approve, how=how))
        document = _after(store, found, *events)
        document["ok"] = document["state"] == "awaits test"
    _conclude(document, as_json)


def _can_ask() -> bool:
    return sys.stdin.isatty()


def _ask_owner(proposal: "Proposal") -> bool:
    for text in pages.for_the_owner(proposal.content, proposal.events[-1]):
        note(text)
    return typer.confirm(f"Approve {proposal.id}? A no is final", default=None, err=True)


def _stage(command: str, function: str, help_text: str) -> None:
    def run(proposal: Named, *, folder: Folder = _HERE, as_json: Json = False) -> None:
        from verifenv.studies.extend import gate
        from verifenv.studies.extend.store import Store

        with working(), Store.open(folder) as store:
            store.require_own()
            found, work = store.find(proposal), getattr(gate, function)
            document = _after(store, found, work(store, found))
        _conclude(document, as_json)

    app.command(command, help=help_text)(run)


_stage("test", "run_tests", "Run an approved proposal's own tests. Exit 1 if one fails.")
_stage(
    "transfer",
    "run_sealed",
    "Run it on the sealed pairs. Exit 1 unless it accepts each valid answer and no twin.",
)
_stage(
    "activate",
    "activate",
    "Activate it, and give the coverage delta. Exit 1 if a protected verdict would change.",
)
_stage("rollback", "roll_back", "Take an active extension out again.")


@app.command()
def status(
    proposal: Annotated[
        str | None, typer.Argument(metavar="[PROPOSAL]", help="Show this one in full.")
    ] = None,
    *,
    folder: Folder = _HERE,
    as_json: Json = False,
) -> None:
    """List the proposals, and tally the violations."""
    from verifenv.studies.extend.store import Store

    with working(), Store.open(folder, to_write=False) as store:
        if proposal is None:
            rows = [
                {
                    "id": one.id,
                    "kind": one.events[0]["kind"],
                    "author": one.events[0]["author"],
                    "state": one.state,
                }
                for one in store.proposals.values()
            ]
            document = {"proposals": rows, **store.tally(), "digest": store.ledger.digest}
        else:
            found = store.find(proposal)
            document = _after(store, found, *found.events)
    emit(document, pages.status_page if proposal is None else pages.stages_page, as_json)


def _user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        raise InputError("Your login name cannot be found. Give a name with --owner or --author.") from None


def _after(store: "Store", proposal: "Proposal", *events: dict[str, Any]) -> dict[str, Any]:
    now = store.proposals[proposal.sha256]
    about = {"id": now.id, "state": now.state, "folder": str(store.path), "stages": [*events]}
    return {"ok": all(event.get("passed", True) for event in events), **about}


def _conclude(document: dict[str, Any], as_json: bool) -> None:
    emit(document, pages.stages_page, as_json)
    raise typer.Exit(0 if document["ok"] else 1)
