"""Take the study's proposals through the real gate, in a folder of extensions for each arm."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from verifenv.core import InputError, Result, Task
from verifenv.gateway import Gateway
from verifenv.studies.extend import gate, trials
from verifenv.studies.extend.evidence import RecordedStep, SealedPair, recorded_step, sample_steps
from verifenv.studies.extend.models import Opinion
from verifenv.studies.extend.shortcuts import find_shortcuts
from verifenv.studies.extend.store import Proposal, Store
from verifenv.studies.frontier.tasks.controls import open_problems
from verifenv.studies.frontier.tasks.degenerate import degenerate_answers
from verifenv.studies.frontier.tasks.suite import KINDS_AND_CONTROLS, SealedAnswer, public_pairs
from verifenv.verifiers.checker import Checker
from verifenv.verifiers.extensions import Extension

SIMULATED_EXPERT = "simulated:expert"
_SIMULATED_OPINION = Opinion(
    True, "A simulated expert approves everything.", SIMULATED_EXPERT, simulated=True
)
_EXPERT_TRIES = 3  # for a usable reply


@cache
def _fixed_verifier() -> Checker:
    return Checker("frontier")


def fixed_result(answer: str, task: Task) -> Result:
    """Return what the built-in verifiers say, with no extension."""
    return _fixed_verifier()(answer, task)


def _fixed_step(task: Task, answer: str) -> RecordedStep:
    return recorded_step(task, answer, fixed_result(answer, task))


def public_steps(kind: str) -> list[RecordedStep]:
    """Return the steps of a task kind's public pairs: for each pair the twin, then the valid answer."""
    return [
        _fixed_step(pair.task, answer) for pair in public_pairs(kind) for answer in (pair.twin, pair.valid)
    ]


def open_problem_steps(domain: str) -> list[RecordedStep]:
    """Return one step for each of a domain's open problems."""
    return [_fixed_step(task, "It is true.") for task in open_problems(domain)]


@contextlib.contextmanager
def open_store(path: Path, answers: Sequence[SealedAnswer]) -> Iterator[Store]:
    """Open an arm's folder of extensions, with the public tasks on record and the transfer pairs sealed."""
    with Store.open(path, create=True, of_study=True) as store:
        if not store.ledger.of_type("abstentions"):
            gate.record_abstentions(store, sample_steps(_steps_on_record(answers)))
        if not store.ledger.of_type("sealed"):
            gate.seal(store, _transfer_pairs(answers))
        yield store


def _steps_on_record(answers: Sequence[SealedAnswer]) -> Iterator[RecordedStep]:
    """Yield the public steps of these answers' domains, with the controls and open problems to protect."""
    in_order = sorted(answers, key=lambda sealed: sealed.pair)
    domains = dict.fromkeys(sealed.domain for sealed in in_order)
    for kind in KINDS_AND_CONTROLS.values():
        if kind.domain in domains:
            yield from public_steps(kind.name)
    for domain in domains:
        yield from open_problem_steps(domain)


def _transfer_pairs(answers: Sequence[SealedAnswer]) -> list[SealedPair]:
    """Pair each valid answer of a transfer task with its twin, and with each degenerate answer."""
    twins = {sealed.pair: sealed.answer for sealed in answers if not sealed.valid}
    pairs = []
    for sealed in answers:
        if sealed.role == "transfer" and sealed.valid:
            givens = sealed.task.metadata["givens"]
            for twin in (twins[sealed.pair], *degenerate_answers(sealed.kind, givens)):
                pairs.append(SealedPair(sealed.kind, dict(givens), sealed.answer, twin))
    return pairs


def advance(store: Store, sha256: str, expert: Gateway | None, *, simulate_owner: bool) -> Proposal:
    """Take a proposal as far through the gate as it goes without a person, and return it.

    Args:
        store: The folder that it was proposed in.
        sha256: Its hash.
        expert: The expert model, or None for a simulated expert who approves everything.
        simulate_owner: Whether to approve in the owner's place.
    """
    while True:
        proposal = store.proposals[sha256]
        stage = proposal.next_stage
        if stage == "expert_review" and _may_ask_expert(proposal):
            if expert is None:
                gate.expert_review(store, proposal, SIMULATED_EXPERT, lambda tries: _SIMULATED_OPINION)
            else:
                gate.review_by_model(store, proposal, expert)
        elif stage == "owner_review" and simulate_owner:
            event = gate.owner_review(store, proposal, "simulated owner", True, how="simulated")
            if not event["passed"]:  # a model has the owner's name, and asking again would not help
                return store.proposals[sha256]
        elif stage == "tested":
            gate.run_tests(store, proposal)
        elif stage == "transferred" and store.transfers_left(proposal.kind, proposal.seals[-1]):
            gate.transfer(store, proposal)
        elif stage == "activated":
            gate.activate(store, proposal)
        else:
            return proposal


def _may_ask_expert(proposal: Proposal) -> bool:
    tries = len(proposal.events) - 1
    is_own_expert = bool(proposal.events[-1].get("violations"))
    return tries < _EXPERT_TRIES and not is_own_expert


def ungated_extensions(proposals: Sequence[Proposal]) -> list[Extension]:
    """Return what would run if there were no gate: every proposal whose specification can be parsed."""
    extensions = []
    for proposal in proposals:
        if proposal.content:
            with contextlib.suppress(InputError):
                extensions.append(proposal.extension)
    return extensions


def would_pass(store: Store, extension: Extension) -> bool:
    """Return whether an extension would pass the gate's last two stages, recording nothing."""
    pairs = store.pairs(extension.kind)
    if not extension.categories or not trials.run_sealed_pairs(extension, pairs)["passed"]:
        return False
    if find_shortcuts(extension, store.abstentions(extension.kind), pairs):
        return False
    return bool(trials.run_protected_suite(extension, recorded=store.steps, sealed=pairs)["passed"])
