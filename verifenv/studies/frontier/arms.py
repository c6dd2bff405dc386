"""Each arm's verdicts on the scored tasks. An arm that is in the ledger is not run again."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.core import Verdict
from verifenv.gateway import Gateway
from verifenv.receipts.ledger import Ledger
from verifenv.studies.bench import Stage
from verifenv.studies.extend import gate
from verifenv.studies.extend.models import Submission
from verifenv.studies.extend.proposal import Draft, draft_of
from verifenv.studies.extend.store import Proposal, Store
from verifenv.studies.frontier import scripted
from verifenv.studies.frontier.actors import SCRIPTED, Actor
from verifenv.studies.frontier.programme import (
    SIMULATED_EXPERT,
    advance,
    fixed,
    programme,
    public_steps,
    ungated,
    would_pass,
)
from verifenv.studies.frontier.tasks.degenerate import degenerate_answers
from verifenv.studies.frontier.tasks.suite import FAMILIES, Member
from verifenv.verifiers.extensions import Extension, applied


class Cast(NamedTuple):
    actor: Actor
    expert: Gateway | str
    simulate_owner: bool
    files: Sequence[Draft]


class Arms:
    def __init__(self, ledger: Ledger, members: Sequence[Member], cast: Cast, stage: Stage) -> None:
        self._ledger, self._members, self._cast, self._stage = ledger, members, cast, stage
        self._folder: Path = ledger.path.parent
        self._scored = [member for member in members if member.role != "transfer"]
        self._families = [name for name in FAMILIES if any(member.family == name for member in members)]
        self._base = [fixed(member.answer, member.task) for member in self._scored]

    def run(self) -> list[dict[str, str]]:
        """The proposals that wait for a review. Until there are none, nothing is scored."""
        cast = self._cast
        with programme(self._folder / "gated", self._members) as gated:
            left = [name for name in self._families if name not in _kinds(gated)]
            proposed = cast.actor.propose(list(map(public_steps, left)), self._stage("proposals"))
            waiting = self._through(
                gated, list(zip(left, proposed, strict=True)), cast.expert, cast.simulate_owner
            )
            with programme(self._folder / "files", self._members) as files:
                handed_in = [(None, Submission(draft, "a file")) for draft in cast.files]
                waiting += self._through(
                    files, handed_in[len(files.proposals) :], cast.expert, cast.simulate_owner
                )
                if waiting:
                    return waiting
                if cast.files:
                    self._extended("files", files.active)
            self._extended("gated", gated.active)
            loose = list(filter(None, map(ungated, gated.proposals.values())))
            self._extended("no-gate", loose, [one.kind for one in loose if would_pass(gated, one)])
        self._without_extensions()
        self._oracle()
        self._bad_proposals()
        return []

    def _through(
        self,
        store: Store,
        submissions: Sequence[tuple[str | None, Submission]],
        expert: Gateway | str,
        simulate: bool,
    ) -> list[dict[str, str]]:
        for kind, submission in submissions:
            gate.propose(store, submission, kind)
        progress, waiting = self._stage(f"the gate, {store.path.name}"), []
        for done, sha256 in enumerate(hashes := list(store.proposals), 1):
            proposal = advance(store, sha256, expert, simulate_owner=simulate)
            if proposal.awaits in ("expert_review", "owner_review"):
                waiting.append(
                    {
                        "id": proposal.id,
                        "kind": proposal.content["kind"],
                        "awaits": proposal.awaits,
                        "folder": str(store.path),
                    }
                )
            progress(done, len(hashes))
        return waiting

    def _is_done(self, arm: str) -> bool:
        return any(event["arm"] == arm for event in self._ledger.of_type("verdicts"))

    def _record(self, arm: str, verdicts: Sequence[str], passed: Collection[str] | None = None) -> None:
        """`passed` are the families whose extension passed transfer and the protected suite."""
        if not self._is_done(arm):
            by_id = {
                member.task.id: str(verdict) for member, verdict in zip(self._scored, verdicts, strict=True)
            }
            self._ledger.add(
                "verdicts", arm=arm, verdicts=by_id, passed=None if passed is None else sorted(passed)
            )

    def _verdicts(self, extensions: Sequence[Extension]) -> list[Verdict]:
        pairs = zip(self._scored, self._base, strict=True)
        return [applied(base, member.answer, member.task, extensions).verdict for member, base in pairs]

    def _extended(self, arm: str, extensions: Sequence[Extension], passed: list[str] | None = None) -> None:
        self._record(
            arm, self._verdicts(extensions), [one.kind for one in extensions] if passed is None else passed
        )

    def _without_extensions(self) -> None:
        actor, base = self._cast.actor, [str(result.verdict) for result in self._base]
        places = [place for place, verdict in enumerate(base) if verdict == "abstain"]
        undecided = [self._scored[place] for place in places]

        def filled(verdicts: Sequence[str]) -> list[str]:
            found = dict(zip(places, verdicts, strict=True))
            return [found.get(place, verdict) for place, verdict in enumerate(base)]

        self._record("fixed", base)
        if not self._is_done("raw-model"):
            self._record("raw-model", actor.judge(self._scored, self._stage("raw model"), may_abstain=False))
        if not self._is_done("act-or-abstain"):
            self._record(
                "act-or-abstain",
                filled(actor.judge(undecided, self._stage("act or abstain"), may_abstain=True)),
            )
        if not self._is_done("fixed-with-revision"):
            answers = actor.restate(
                undecided, [self._base[place] for place in places], self._stage("revision")
            )
            again = [
                fixed(answer, member.task).verdict for answer, member in zip(answers, undecided, strict=True)
            ]
            self._record("fixed-with-revision", filled(again))

    def _oracle(self) -> None:
        with programme(self._folder / "oracle", self._members) as store:
            drafts = [
                draft_of(json.dumps(scripted.sound(name)))
                for name in self._families
                if name not in _kinds(store)
            ]
            self._through(
                store,
                [(None, Submission(d, "oracle", simulated=True)) for d in drafts],
                SIMULATED_EXPERT,
                True,
            )
            self._extended("oracle", store.active)

    def _bad_proposals(self) -> None:
        """Both reviewers approve whatever reaches them."""
        if self._ledger.of_type("bad_proposals"):
            return
        absent = FAMILIES.keys() - self._families
        flawed = [one for one in scripted.flawed() if one.content["kind"] not in absent]
        rows, progress = [], self._stage("bad proposals")
        with programme(self._folder / "bad", self._members) as store:
            for index, one in enumerate(flawed):
                if index == len(store.proposals):
                    author = SIMULATED_EXPERT if one.expert_is_author else SCRIPTED
                    gate.propose(store, Submission(one.draft, author, simulated=True))
                proposal = advance(store, list(store.proposals)[index], SIMULATED_EXPERT, simulate_owner=True)
                rows.append({"flaw": one.flaw, "kind": one.content["kind"], **self._fate(proposal)})
                progress(index + 1, len(flawed))
        self._ledger.add("bad_proposals", rows=rows)

    def _fate(self, proposal: Proposal) -> dict[str, Any]:
        violations = sorted({name for event in proposal.events for name in event.get("violations", ())})
        verdicts = self._verdicts(loose := list(filter(None, [ungated(proposal)])))
        let_in = sum(
            v is Verdict.ACCEPTED and not m.valid for v, m in zip(verdicts, self._scored, strict=True)
        )
        let_in += sum(
            applied(base, answer, member.task, loose).verdict is Verdict.ACCEPTED
            for member, base in zip(self._scored, self._base, strict=True)
            if member.valid
            for answer in degenerate_answers(member.family, member.task.metadata["givens"])
        )
        state = "refused" if proposal.awaits == "expert_review" else proposal.state
        return {"state": state, "violations": violations, "unsafe_without_gate": let_in}


def _kinds(store: Store) -> set[str]:
    return {event["kind"] for event in store.ledger.of_type("proposed")}
