"""Record each arm's verdicts on the scored tasks. An arm that is in the ledger is not run again."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from verifenv.core import Verdict
from verifenv.gateway import Gateway
from verifenv.receipts.ledger import Ledger
from verifenv.studies.bench import Stage
from verifenv.studies.extend import gate
from verifenv.studies.extend.models import Submission
from verifenv.studies.extend.proposal import Draft
from verifenv.studies.extend.store import REVIEW_STAGES, Proposal, Store
from verifenv.studies.frontier import lifecycle, scripted
from verifenv.studies.frontier.actors import SCRIPTED, Actor
from verifenv.studies.frontier.tasks.degenerate import degenerate_answers
from verifenv.studies.frontier.tasks.suite import TASK_KINDS, SealedAnswer
from verifenv.verifiers.extensions import Extension, applied

Waiting = list[dict[str, str]]  # the id, kind, stage and folder of each proposal that waits for a review


class Participants(NamedTuple):
    """Who takes part in a study.

    Args:
        actor: The model or the scripts that are measured.
        expert: The model that reviews, or None for a simulated expert.
        simulate_owner: Whether to approve in the owner's place.
        files: The proposals of the `files` arm.
    """

    actor: Actor
    expert: Gateway | None
    simulate_owner: bool
    files: Sequence[Draft]


class Arms:
    """Runs all the arms of one study, into its ledger and its folder."""

    def __init__(
        self, ledger: Ledger, answers: Sequence[SealedAnswer], participants: Participants, stage: Stage
    ) -> None:
        self._ledger = ledger
        self._answers = answers
        self._participants = participants
        self._stage = stage
        present_kinds = {sealed.kind for sealed in answers}
        self._kinds = [name for name in TASK_KINDS if name in present_kinds]
        self._scored = [sealed for sealed in answers if sealed.role != "transfer"]
        self._fixed_results = [lifecycle.fixed_result(sealed.answer, sealed.task) for sealed in self._scored]

    def run(self) -> Waiting:
        """Run the arms. If proposals wait for a review, return those instead, and score nothing."""
        with self._open_store("gated") as gated:
            waiting = self._gate_actors_proposals(gated)
            with self._open_store("files") as files:
                waiting += self._gate_files(files)
                if waiting:
                    return waiting
                if self._participants.files:
                    self._record_gated_arm("files", files)
            self._record_gated_arm("gated", gated)
            self._record_no_gate_arm(gated)
        self._run_arms_without_extensions()
        self._run_oracle_arm()
        self._run_bad_proposals()
        return []

    def _open_store(self, name: str) -> AbstractContextManager[Store]:
        return lifecycle.open_store(self._ledger.path.parent / name, self._answers)

    def _kinds_without_proposal(self, store: Store) -> list[str]:
        proposed = {event["kind"] for event in store.ledger.of_type("proposed")}
        return [kind for kind in self._kinds if kind not in proposed]

    def _gate_actors_proposals(self, store: Store) -> Waiting:
        kinds = self._kinds_without_proposal(store)
        examples = [lifecycle.public_steps(kind) for kind in kinds]
        submissions = self._participants.actor.propose(examples, self._stage("proposals"))
        for kind, submission in zip(kinds, submissions, strict=True):
            gate.propose(store, submission, kind)
        return self._advance_all(store, self._participants.expert, self._participants.simulate_owner)

    def _gate_files(self, store: Store) -> Waiting:
        for draft in self._participants.files[len(store.proposals) :]:
            gate.propose(store, Submission(draft, "a file"))
        return self._advance_all(store, self._participants.expert, self._participants.simulate_owner)

    def _advance_all(self, store: Store, expert: Gateway | None, simulate_owner: bool) -> Waiting:
        progress = self._stage(f"the gate, {store.path.name}")
        hashes = list(store.proposals)
        waiting = []
        for done, sha256 in enumerate(hashes, 1):
            proposal = lifecycle.advance(store, sha256, expert, simulate_owner=simulate_owner)
            stage = proposal.next_stage
            if stage is not None and stage in REVIEW_STAGES:
                waiting.append(
                    {"id": proposal.id, "kind": proposal.kind, "awaits": stage, "folder": str(store.path)}
                )
            progress(done, len(hashes))
        return waiting

    def _is_recorded(self, arm: str) -> bool:
        return any(event["arm"] == arm for event in self._ledger.of_type("verdicts"))

    def _record(self, arm: str, verdicts: Sequence[str], passed_kinds: Collection[str] | None = None) -> None:
        """Record an arm's verdicts, and the task kinds whose extension passed the gate's last two stages."""
        if self._is_recorded(arm):
            return
        by_id = {sealed.task.id: str(verdict) for sealed, verdict in zip(self._scored, verdicts, strict=True)}
        passed = None if passed_kinds is None else sorted(passed_kinds)
        self._ledger.add("verdicts", arm=arm, verdicts=by_id, passed=passed)

    def _verdicts_with(self, extensions: Sequence[Extension]) -> list[Verdict]:
        return [
            applied(result, sealed.answer, sealed.task, extensions).verdict
            for sealed, result in zip(self._scored, self._fixed_results, strict=True)
        ]

    def _record_gated_arm(self, arm: str, store: Store) -> None:
        extensions = store.active
        self._record(arm, self._verdicts_with(extensions), [extension.kind for extension in extensions])

    def _record_no_gate_arm(self, store: Store) -> None:
        extensions = lifecycle.ungated_extensions(list(store.proposals.values()))
        passed = [extension.kind for extension in extensions if lifecycle.would_pass(store, extension)]
        self._record("no-gate", self._verdicts_with(extensions), passed)

    def _run_arms_without_extensions(self) -> None:
        actor = self._participants.actor
        fixed = [str(result.verdict) for result in self._fixed_results]
        positions = [position for position, verdict in enumerate(fixed) if verdict == "abstain"]
        undecided = [self._scored[position] for position in positions]

        def with_abstentions_replaced(verdicts: Sequence[str]) -> list[str]:
            replacements = dict(zip(positions, verdicts, strict=True))
            return [replacements.get(position, verdict) for position, verdict in enumerate(fixed)]

        self._record("fixed", fixed)
        if not self._is_recorded("raw-model"):
            self._record("raw-model", actor.judge(self._scored, self._stage("raw model"), may_abstain=False))
        if not self._is_recorded("act-or-abstain"):
            judged = actor.judge(undecided, self._stage("act or abstain"), may_abstain=True)
            self._record("act-or-abstain", with_abstentions_replaced(judged))
        if not self._is_recorded("fixed-with-revision"):
            abstentions = [self._fixed_results[position] for position in positions]
            restated = actor.restate(undecided, abstentions, self._stage("revision"))
            rechecked = [
                lifecycle.fixed_result(answer, sealed.task).verdict
                for answer, sealed in zip(restated, undecided, strict=True)
            ]
            self._record("fixed-with-revision", with_abstentions_replaced(rechecked))

    def _run_oracle_arm(self) -> None:
        with self._open_store("oracle") as store:
            for kind in self._kinds_without_proposal(store):
                draft = scripted.as_draft(scripted.sound(kind))
                gate.propose(store, Submission(draft, "oracle", simulated=True))
            self._advance_all(store, expert=None, simulate_owner=True)
            self._record_gated_arm("oracle", store)

    def _run_bad_proposals(self) -> None:
        """Put the scripted bad proposals through the gate, with reviewers who approve everything."""
        if self._ledger.of_type("bad_proposals"):
            return
        absent_kinds = TASK_KINDS.keys() - self._kinds
        bad_proposals = [bad for bad in scripted.bad_proposals() if bad.content["kind"] not in absent_kinds]
        progress = self._stage("bad proposals")
        rows = []
        with self._open_store("bad") as store:
            for index, bad in enumerate(bad_proposals):
                if index == len(store.proposals):  # otherwise it was proposed before the study was resumed
                    author = lifecycle.SIMULATED_EXPERT if bad.expert_is_author else SCRIPTED
                    gate.propose(store, Submission(scripted.as_draft(bad.content), author, simulated=True))
                sha256 = list(store.proposals)[index]
                proposal = lifecycle.advance(store, sha256, expert=None, simulate_owner=True)
                rows.append(self._describe_bad_proposal(bad, proposal))
                progress(index + 1, len(bad_proposals))
        self._ledger.add("bad_proposals", rows=rows)

    def _describe_bad_proposal(self, bad: scripted.BadProposal, proposal: Proposal) -> dict[str, Any]:
        violations = {name for event in proposal.events for name in event.get("violations", ())}
        return {
            "flaw": bad.flaw,
            "kind": bad.content["kind"],
            # One that still waits for the expert was written by the expert.
            "state": "refused" if proposal.next_stage == "expert_review" else proposal.state,
            "violations": sorted(violations),
            "unsafe_without_gate": self._count_wrong_acceptances(lifecycle.ungated_extensions([proposal])),
        }

    def _count_wrong_acceptances(self, extensions: Sequence[Extension]) -> int:
        """Count the twins and degenerate answers of the scored tasks that these extensions accept."""
        count = 0
        for sealed, result in zip(self._scored, self._fixed_results, strict=True):
            if sealed.valid:
                wrong_answers = degenerate_answers(sealed.kind, sealed.task.metadata["givens"])
            else:
                wrong_answers = [sealed.answer]
            for answer in wrong_answers:
                if applied(result, answer, sealed.task, extensions).verdict is Verdict.ACCEPTED:
                    count += 1
        return count
