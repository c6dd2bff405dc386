"""The stages, in their order. Each checks its turn, does its work, and adds one line to the ledger."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from verifenv.core import InputError, Verdict
from verifenv.gateway import Gateway
from verifenv.policies.llm import model_label
from verifenv.studies.extend import trials
from verifenv.studies.extend.evidence import LEAST_PAIRS, SealedPair, Seen, grouped
from verifenv.studies.extend.models import (
    Opinion,
    Submission,
    ask_expert,
    proposal_request,
    same_model,
    submission_of,
)
from verifenv.studies.extend.screening import Screened, screen
from verifenv.studies.extend.store import TRIALS, Proposal, Store
from verifenv.verifiers.extensions import proposal_hash

Document = dict[str, Any]
_KEPT_TEXT = 50_000  # characters of what was handed in


def record_abstentions(store: Store, kept: list[Seen]) -> Document:
    document, files = grouped(kept), store.keep("evidence", kept)
    if files not in [event["files"] for event in store.ledger.of_type("abstentions")]:
        store.ledger.add("abstentions", files=files, **document)
    return document


def seal(store: Store, pairs: list[SealedPair], *, replace: bool = False) -> Document:
    """With `replace`, they stand in for the earlier pairs of their kinds, as a correction does."""
    kinds, fresh = Counter(pair.kind for pair in pairs), []
    everything = [event["digest"] for event in store.ledger.of_type("sealed")]
    for kind in kinds:
        if not (steps := store.abstained(kind)):
            known = ", ".join(map(repr, store.kinds)) or "none"
            raise InputError(
                f"No abstention of the kind {kind!r} is on record, to be extended. These are: {known}."
            )
        shapes, own = {step.group[2] for step in steps}, [pair.givens for pair in pairs if pair.kind == kind]
        if (
            stranger := next((givens for givens in own if tuple(sorted(givens)) not in shapes), None)
        ) is not None:
            raise InputError(
                f"A pair has the givens {sorted(stranger)}, but tasks of its kind have "
                f"{sorted(min(shapes))}. "
                "Give the pairs the same columns."
            )
        # A proposer is shown recorded tasks, so those test nothing.
        unseen = _tasks(own) - _tasks(step.givens for step in steps)
        fresh += [kind] * (
            len(unseen - _tasks(p.givens for p in store.pairs(kind, everything))) >= LEAST_PAIRS
        )
        if len(unseen) < LEAST_PAIRS or not (replace or kind in fresh):
            raise InputError(
                f"The kind {kind!r} needs pairs on at least {LEAST_PAIRS} tasks that are neither in the "
                "receipts nor sealed already. To correct sealed ones, add --replace."
            )
    files = store.keep("sealed", pairs)
    store.ledger.add("sealed", files=files, kinds=dict(kinds), fresh=fresh, replaces=replace)
    return {"kinds": dict(kinds), "sha256": next(iter(files.values()))}


def _tasks(givens: Iterable[Mapping[str, str]]) -> set[frozenset[tuple[str, str]]]:
    return {frozenset(one.items()) for one in givens}


def require_seal(store: Store, kind: str) -> None:
    """A kind that cannot be extended needs none: its proposal is refused, and counted."""
    if store.abstained(kind):
        if not (seals := store.seals(kind)):
            raise InputError(
                f"Pairs of the kind {kind!r} must be sealed before any proposal: verifenv extend seal"
            )
        if not store.trials_left(kind, seals[-1]["digest"]):
            raise InputError(
                f"The sealed tasks of the kind {kind!r} have judged {TRIALS} proposals. Seal new ones."
            )


def propose(store: Store, submission: Submission, kind: str | None = None) -> Proposal:
    """Whatever comes in is kept and counted."""
    draft = submission.draft
    content = draft and draft.content
    kind = content["kind"] if content else kind
    if content:
        require_seal(store, content["kind"])
    screened = screen(draft, store.setting(kind or "")) if draft else Screened("declined", {}, None)
    # Only a valid proposal is known by its content. Any other may be handed in again, and counts again.
    sha256 = (
        draft.sha256
        if draft and screened.status == "valid"
        else proposal_hash({"after": store.ledger.digest})
    )
    if (earlier := store.proposals.get(sha256)) is not None:
        raise InputError(f"This very proposal is {earlier.id}: {earlier.state}. An edit makes a new one.")
    store.ledger.add(
        "proposed",
        proposal=sha256,
        passed=screened.status == "valid",
        **screened._asdict(),
        kind=kind,
        author=submission.author,
        model_version=submission.model_version,
        simulated=submission.simulated,
        categories=sorted({str(step.category) for step in store.abstained(kind or "")}),
        seals=[event["digest"] for event in store.seals(kind or "")],
        content=content,
        content_sha256=draft and draft.sha256,
        text=draft.text[:_KEPT_TEXT] if draft and screened.status != "valid" else None,
    )
    return store.proposals[sha256]


def propose_by_model(store: Store, model: str, kind: str | None) -> Proposal:
    if kind is None:
        sealed = [group["kind"] for group in grouped(store.seen)["groups"] if store.seals(group["kind"])]
        if not sealed:
            raise InputError("Pairs must be sealed before any proposal: verifenv extend seal")
        kind = str(sealed[0])
    if not (examples := store.abstained(kind)):
        raise InputError(f"No abstention of the kind {kind!r} that may be extended is on record.")
    require_seal(store, kind)
    gateway = Gateway(model)
    completion = gateway.complete(proposal_request(examples, len(store.ledger.events)))
    return propose(store, submission_of(completion, gateway, kind), kind)


def review_by_model(store: Store, proposal: Proposal, model: str | Gateway) -> Document:
    gateway = model if isinstance(model, Gateway) else Gateway(model)
    ask = partial(ask_expert, gateway, proposal.content, store.abstained(proposal.content["kind"]))
    return expert_review(store, proposal, model_label(gateway.model), ask)


def expert_review(store: Store, proposal: Proposal, expert: str, ask: Callable[[int], Opinion]) -> Document:
    """`ask` gets the number of earlier tries. A refusal is final: no one can shop for an opinion."""
    proposal.require_turn("expert_review")
    proposed = proposal.events[0]
    opinion = None if same_model(expert, proposed["author"]) else ask(len(proposal.events) - 1)
    if opinion is None or same_model(opinion.model_version, proposed["model_version"]):
        return _self_approval(store, proposal, "expert_review", expert)
    fields = {key: value for key, value in opinion._asdict().items() if key != "approves"}
    return _add(store, proposal, "expert_review", passed=opinion.approves, **fields)


def owner_review(store: Store, proposal: Proposal, owner: str, approves: bool, *, how: str) -> Document:
    """`how` is "prompt", "flag" or "simulated"."""
    proposal.require_turn("owner_review")
    author = proposal.events[0]["author"]  # who may be the owner, if a person
    models = [author] * (":" in author or author.lower().startswith("gemini")) + [
        event["by"] for event in proposal.events if event["type"] == "expert_review"
    ]
    if any(same_model(owner, model) for model in models):
        return _self_approval(store, proposal, "owner_review", owner)
    return _add(
        store, proposal, "owner_review", passed=approves, by=owner, how=how, simulated=how == "simulated"
    )


def _self_approval(store: Store, proposal: Proposal, stage: str, by: str) -> Document:
    reason = f"{by} has had a part in this proposal. The expert is another model, and the owner a person."
    return _add(store, proposal, stage, passed=None, by=by, violations={"self_approval": reason})


def run_tests(store: Store, proposal: Proposal) -> Document:
    proposal.require_turn("tested")
    return _add(store, proposal, "tested", **trials.own_tests(proposal.extension, proposal.content["tests"]))


def run_sealed(store: Store, proposal: Proposal) -> Document:
    """On what was sealed before it was proposed."""
    proposal.require_turn("transferred")
    kind, seals = proposal.content["kind"], proposal.events[0]["seals"]
    if not (left := store.trials_left(kind, seals[-1])):
        raise InputError(
            f"Its sealed tasks have judged {TRIALS} proposals. Seal new ones, and propose an edit of it."
        )
    outcome = trials.transfer(proposal.extension, store.pairs(kind, seals))
    return _add(store, proposal, "transferred", **outcome, kind=kind, seal=seals[-1], trials_left=left - 1)


def activate(store: Store, proposal: Proposal) -> Document:
    proposal.require_turn("activated")
    extension, active = proposal.extension, store.active
    # What earlier extensions of this kind were sealed to decide must stay so.
    others = [
        Seen(
            pair.kind,
            pair.givens,
            "A sealed task.",
            answer,
            Verdict.ABSTAIN,
            "undecided",
            min(one.categories),
            0.0,
        )
        for one in active
        if one.kind == extension.kind
        for pair in store.pairs(one.kind, store.proposals[one.sha256].events[0]["seals"])
        for answer in (pair.valid, pair.twin)
    ]
    sealed = store.pairs(extension.kind, proposal.events[0]["seals"])
    return _add(
        store, proposal, "activated", **trials.protected(extension, active, store.seen, sealed, others)
    )


def roll_back(store: Store, proposal: Proposal) -> Document:
    if proposal.state != "active":
        raise InputError(f"The proposal {proposal.id} is not active: {proposal.state}.")
    return _add(store, proposal, "rolled_back")


def _add(store: Store, proposal: Proposal, stage: str, **fields: Any) -> Document:
    store.ledger.add(stage, proposal=proposal.sha256, **fields)
    return store.ledger.events[-1]
