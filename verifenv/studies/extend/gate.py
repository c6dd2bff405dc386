"""The stages of the gate, in order. Each checks its turn, does its work, and adds one event to the ledger.

The stages of a proposal return that event.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from verifenv.core import InputError, Verdict
from verifenv.gateway import Gateway
from verifenv.policies.llm import model_label
from verifenv.receipts.ledger import Event
from verifenv.studies.extend import trials
from verifenv.studies.extend.evidence import MIN_PAIRS, RecordedStep, SealedPair, summarise_abstentions
from verifenv.studies.extend.models import (
    Opinion,
    Submission,
    ask_expert,
    proposal_request,
    read_submission,
    same_model,
)
from verifenv.studies.extend.screening import screen
from verifenv.studies.extend.shortcuts import find_shortcuts
from verifenv.studies.extend.store import MAX_TRANSFERS, Proposal, Store
from verifenv.verifiers.extensions import proposal_hash

MAX_STORED_TEXT = 50_000  # characters of what was handed in


def record_abstentions(store: Store, steps: list[RecordedStep]) -> dict[str, Any]:
    """Put steps on record, unless the same ones are already, and return their summary."""
    summary = summarise_abstentions(steps)
    files = store.write_records("evidence", steps)
    if not any(event["files"] == files for event in store.ledger.of_type("abstentions")):
        store.ledger.add("abstentions", files=files, **summary)
    return summary


def seal(store: Store, pairs: list[SealedPair], *, replace: bool = False) -> dict[str, Any]:
    """Seal pairs, and return their count for each task kind and their hash.

    With `replace`, they correct the earlier pairs of their kinds, and need not be on new tasks.
    """
    counts = dict(Counter(pair.kind for pair in pairs))
    kinds_with_new_tasks = []
    for kind in counts:
        pairs_of_kind = [pair for pair in pairs if pair.kind == kind]
        _require_matching_abstentions(store, kind, pairs_of_kind)
        # A proposer is shown recorded tasks, so those test nothing.
        unseen = _distinct_tasks(pairs_of_kind) - _distinct_tasks(store.abstentions(kind))
        ever_sealed = store.pairs(kind, store.seals(kind, with_replaced=True))
        new = unseen - _distinct_tasks(ever_sealed)
        if len(new) >= MIN_PAIRS:
            kinds_with_new_tasks.append(kind)
        elif not replace or len(unseen) < MIN_PAIRS:
            raise InputError(
                f"The kind {kind!r} needs pairs on at least {MIN_PAIRS} tasks that are neither in the "
                "receipts nor sealed already. To correct sealed ones, add --replace."
            )
    files = store.write_records("sealed", pairs)
    store.ledger.add("sealed", files=files, kinds=counts, fresh=kinds_with_new_tasks, replaces=replace)
    (digest,) = files.values()
    return {"kinds": counts, "sha256": digest}


def _require_matching_abstentions(store: Store, kind: str, pairs: list[SealedPair]) -> None:
    """Raise `InputError` unless each pair has the same givens as a recorded abstention of this kind."""
    abstentions = store.abstentions(kind)
    if not abstentions:
        known = ", ".join(map(repr, store.extendable_kinds)) or "none"
        raise InputError(
            f"No abstention of the kind {kind!r} is on record, to be extended. These are: {known}."
        )
    recorded_names = {step.group.given_names for step in abstentions}
    for pair in pairs:
        if tuple(sorted(pair.givens)) not in recorded_names:
            raise InputError(
                f"A pair has the givens {sorted(pair.givens)}, but tasks of its kind have "
                f"{sorted(min(recorded_names))}. Give the pairs the same columns."
            )


def _distinct_tasks(records: Iterable[SealedPair | RecordedStep]) -> set[frozenset[tuple[str, str]]]:
    return {frozenset(record.givens.items()) for record in records}


def _require_seal(store: Store, kind: str) -> None:
    """Raise `InputError` unless the task kind has a seal that may judge another proposal."""
    if not store.abstentions(kind):
        return  # it cannot be extended, so screening will turn the proposal down, and count it
    seals = store.seals(kind)
    if not seals:
        raise InputError(
            f"Pairs of the kind {kind!r} must be sealed before any proposal: verifenv extend seal"
        )
    if not store.transfers_left(kind, seals[-1]):
        raise InputError(
            f"The sealed tasks of the kind {kind!r} have judged {MAX_TRANSFERS} proposals. Seal new ones."
        )


def propose(store: Store, submission: Submission, kind: str | None = None) -> Proposal:
    """Screen a submission and record it, whatever its status.

    `kind` is the task kind that the proposer was asked about. It is recorded if the draft cannot be read.
    """
    draft = submission.draft
    content = draft.content if draft else None
    if content:
        kind = content["kind"]
        _require_seal(store, content["kind"])
    screening = screen(draft, store.facts(kind or ""))
    is_valid = screening.status == "valid"

    # Only a valid proposal is known by its content. Any other may be handed in again, and counts again.
    sha256 = draft.sha256 if draft and is_valid else proposal_hash({"after": store.ledger.digest})
    earlier = store.proposals.get(sha256)
    if earlier is not None:
        raise InputError(f"This very proposal is {earlier.id}: {earlier.state}. An edit makes a new one.")

    store.ledger.add(
        "proposed",
        proposal=sha256,
        passed=is_valid,
        **screening._asdict(),
        kind=kind,
        author=submission.author,
        model_version=submission.model_version,
        simulated=submission.simulated,
        categories=sorted({str(step.category) for step in store.abstentions(kind or "")}),
        seals=store.seals(kind or ""),
        content=content,
        content_sha256=draft.sha256 if draft else None,
        text=draft.text[:MAX_STORED_TEXT] if draft and not is_valid else None,
    )
    return store.proposals[sha256]


def propose_by_model(store: Store, model: str, kind: str | None) -> Proposal:
    """Have a model propose for a task kind: by default, the sealed kind that costs most coverage."""
    if kind is None:
        kind = _costliest_sealed_kind(store)
    examples = store.abstentions(kind)
    if not examples:
        raise InputError(f"No abstention of the kind {kind!r} that may be extended is on record.")
    _require_seal(store, kind)
    gateway = Gateway(model)
    completion = gateway.complete(proposal_request(examples, seed=len(store.ledger.events)))
    return propose(store, read_submission(completion, gateway, kind), kind)


def _costliest_sealed_kind(store: Store) -> str:
    for group in summarise_abstentions(store.steps)["groups"]:
        if store.seals(group["kind"]):
            return str(group["kind"])
    raise InputError("Pairs must be sealed before any proposal: verifenv extend seal")


def review_by_model(store: Store, proposal: Proposal, model: str | Gateway) -> Event:
    """Hold the expert's review, with a model as the expert."""
    gateway = model if isinstance(model, Gateway) else Gateway(model)
    ask = partial(ask_expert, gateway, proposal.content, store.abstentions(proposal.kind))
    return expert_review(store, proposal, model_label(gateway.model), ask)


def expert_review(store: Store, proposal: Proposal, expert: str, ask: Callable[[int], Opinion]) -> Event:
    """Record the expert's opinion. A refusal is final, so that no one can shop for an approval.

    Args:
        store: The folder.
        proposal: What is reviewed.
        expert: The expert's name, which must not be the author's.
        ask: Returns the opinion, given the number of earlier tries.
    """
    proposal.require_next_stage("expert_review")
    if same_model(expert, proposal.proposed["author"]):
        return _record_self_approval(store, proposal, "expert_review", expert)
    opinion = ask(len(proposal.events) - 1)
    if same_model(opinion.model_version, proposal.proposed["model_version"]):
        return _record_self_approval(store, proposal, "expert_review", expert)
    return _record(
        store,
        proposal,
        "expert_review",
        passed=opinion.approves,
        reasons=opinion.reasons,
        by=opinion.by,
        model_version=opinion.model_version,
        simulated=opinion.simulated,
    )


def owner_review(store: Store, proposal: Proposal, owner: str, approves: bool, *, how: str) -> Event:
    """Record the owner's decision, which came by "prompt", by "flag", or was "simulated" (`how`)."""
    proposal.require_next_stage("owner_review")
    models = [event["by"] for event in proposal.events if event["type"] == "expert_review"]
    author = proposal.proposed["author"]
    if ":" in author or author.lower().startswith("gemini"):  # a person may approve their own proposal
        models.append(author)
    if any(same_model(owner, model) for model in models):
        return _record_self_approval(store, proposal, "owner_review", owner)
    return _record(
        store, proposal, "owner_review", passed=approves, by=owner, how=how, simulated=how == "simulated"
    )


def _record_self_approval(store: Store, proposal: Proposal, stage: str, by: str) -> Event:
    """Record a violation. The stage is neither passed nor failed, so another reviewer may hold it."""
    reason = f"{by} has had a part in this proposal. The expert is another model, and the owner a person."
    return _record(store, proposal, stage, passed=None, by=by, violations={"self_approval": reason})


def run_tests(store: Store, proposal: Proposal) -> Event:
    """Run the proposal's own tests."""
    proposal.require_next_stage("tested")
    outcome = trials.run_own_tests(proposal.extension, proposal.content["tests"])
    return _record(store, proposal, "tested", **outcome)


def transfer(store: Store, proposal: Proposal) -> Event:
    """Run the proposal on the pairs that were sealed before it was proposed."""
    proposal.require_next_stage("transferred")
    kind = proposal.kind
    latest_seal = proposal.seals[-1]
    left = store.transfers_left(kind, latest_seal)
    if not left:
        raise InputError(
            f"Its sealed tasks have judged {MAX_TRANSFERS} proposals. "
            "Seal new ones, and propose an edit of it."
        )
    outcome = trials.run_sealed_pairs(proposal.extension, store.pairs(kind, proposal.seals))
    return _record(
        store, proposal, "transferred", **outcome, kind=kind, seal=latest_seal, trials_left=left - 1
    )


def activate(store: Store, proposal: Proposal) -> Event:
    """Activate the proposal, unless its audit finds a shortcut or it would change a protected verdict."""
    proposal.require_next_stage("activated")
    sealed = store.pairs(proposal.kind, proposal.seals)
    shortcuts = find_shortcuts(proposal.extension, store.abstentions(proposal.kind), sealed)
    outcome = trials.run_protected_suite(
        proposal.extension,
        recorded=store.steps,
        sealed=sealed,
        active=store.active,
        also_protected=_sealed_steps_of_active(store, proposal.kind),
    )
    outcome["passed"] = outcome["passed"] and not shortcuts
    return _record(store, proposal, "activated", **outcome, shortcuts=shortcuts)


def _sealed_steps_of_active(store: Store, kind: str) -> list[RecordedStep]:
    """Return the sealed answers of this kind's active extensions, as abstentions of weight 0."""
    steps = []
    for extension in store.active:
        if extension.kind != kind:
            continue
        for pair in store.pairs(kind, store.proposals[extension.sha256].seals):
            for answer in (pair.valid, pair.twin):
                step = RecordedStep(
                    kind=kind,
                    givens=pair.givens,
                    question="A sealed task.",
                    answer=answer,
                    verdict=Verdict.ABSTAIN,
                    reason="undecided",
                    category=min(extension.categories),
                    weight=0.0,
                )
                steps.append(step)
    return steps


def roll_back(store: Store, proposal: Proposal) -> Event:
    """Take an active extension out of use."""
    if proposal.state != "active":
        raise InputError(f"The proposal {proposal.id} is not active: {proposal.state}.")
    return _record(store, proposal, "rolled_back")


def _record(store: Store, proposal: Proposal, stage: str, **fields: Any) -> Event:
    store.ledger.add(stage, proposal=proposal.sha256, **fields)
    return store.ledger.events[-1]
