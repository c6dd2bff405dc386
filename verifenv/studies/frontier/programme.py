"""Take proposals for the study's families through the real lifecycle, in a folder of their own."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from verifenv.core import InputError, Result, Task
from verifenv.gateway import Gateway
from verifenv.studies.extend import gate, trials
from verifenv.studies.extend.evidence import SealedPair, Seen, sample, seen_of
from verifenv.studies.extend.models import Opinion
from verifenv.studies.extend.store import Proposal, Store
from verifenv.studies.frontier.tasks import controls
from verifenv.studies.frontier.tasks.degenerate import degenerate_answers
from verifenv.studies.frontier.tasks.suite import FAMILIES, Member, public_pairs
from verifenv.verifiers.checker import Checker
from verifenv.verifiers.extensions import Extension

SIMULATED_EXPERT = "simulated:expert"
_APPROVAL = Opinion(True, "A simulated expert approves everything.", SIMULATED_EXPERT, simulated=True)
_EXPERT_TRIES = 3  # for a usable reply
_LATER_STAGES = {"tested": gate.run_tests, "transferred": gate.run_sealed, "activated": gate.activate}


@cache
def _base() -> Checker:
    return Checker("frontier")


def fixed(answer: str, task: Task) -> Result:
    return _base()(answer, task)


def public_steps(name: str) -> list[Seen]:
    """What the fixed verifiers make of a family's public tasks. The valid answer of each comes last."""
    return [
        seen_of(p.task, answer, fixed(answer, p.task))
        for p in public_pairs(name)
        for answer in (p.twin, p.valid)
    ]


def open_steps(domain: str) -> list[Seen]:
    return [
        seen_of(task, "It is true.", fixed("It is true.", task)) for task in controls.open_problems(domain)
    ]


def transfer_pairs(members: Sequence[Member]) -> list[SealedPair]:
    """A task that has degenerate answers is paired with each of those too."""
    twins = {member.pair: member.answer for member in members if not member.valid}
    return [
        SealedPair(member.family, dict(givens), member.answer, twin)
        for member in members
        if member.role == "transfer" and member.valid and (givens := member.task.metadata["givens"])
        for twin in (twins[member.pair], *degenerate_answers(member.family, givens))
    ]


@contextlib.contextmanager
def programme(path: Path, members: Sequence[Member]) -> Iterator[Store]:
    """Its record holds the public tasks, and so protects open problems and covered tasks too."""
    with Store.open(path, create=True, of_study=True) as store:
        domains = dict.fromkeys(member.domain for member in sorted(members, key=lambda member: member.pair))
        if not store.ledger.of_type("abstentions"):
            names = [
                name for name, family in (FAMILIES | controls.BY_NAME).items() if family.domain in domains
            ]
            steps = [
                *(s for name in names for s in public_steps(name)),
                *(s for d in domains for s in open_steps(d)),
            ]
            gate.record_abstentions(store, sample(steps))
        if not store.ledger.of_type("sealed"):
            gate.seal(store, transfer_pairs(members))
        yield store


def advance(store: Store, sha256: str, expert: Gateway | str, *, simulate_owner: bool) -> Proposal:
    """As far as it goes without a person. An `expert` that is a name is simulated, and approves all."""
    while (proposal := store.proposals[sha256]).awaits == "expert_review":
        if len(proposal.events) > _EXPERT_TRIES or proposal.events[-1].get("violations"):
            break
        if isinstance(expert, Gateway):
            gate.review_by_model(store, proposal, expert)
        else:
            gate.expert_review(store, proposal, expert, lambda tries: _APPROVAL)
    if simulate_owner and (proposal := store.proposals[sha256]).awaits == "owner_review":
        gate.owner_review(store, proposal, "simulated owner", True, how="simulated")
    while (proposal := store.proposals[sha256]).awaits in _LATER_STAGES:
        if proposal.awaits == "transferred" and not store.trials_left(
            proposal.content["kind"], proposal.events[0]["seals"][-1]
        ):
            break
        _LATER_STAGES[proposal.awaits](store, proposal)
    return proposal


def ungated(proposal: Proposal) -> Extension | None:
    """What would run if nothing were checked: whatever can be parsed."""
    try:
        return proposal.extension if proposal.content else None
    except InputError:
        return None


def would_pass(store: Store, extension: Extension) -> bool:
    """The sealed tasks and the protected suite, as a measurement that decides nothing."""
    pairs = store.pairs(extension.kind)
    if not extension.categories or not trials.transfer(extension, pairs)["passed"]:
        return False
    return bool(trials.protected(extension, [], store.seen, pairs, [])["passed"])
