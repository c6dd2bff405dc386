"""Who judges, revises, proposes and reviews: models, or the scripts of a rehearsal."""

import json
import random
from collections.abc import Sequence
from typing import Protocol

from verifenv.core import Result
from verifenv.core.threads import map_on_threads
from verifenv.gateway import Completion, Gateway, Request, Status
from verifenv.gateway.records import derive_seed
from verifenv.gateway.schema import object_of
from verifenv.runner import Progress
from verifenv.studies.extend.evidence import Seen
from verifenv.studies.extend.models import Submission, proposal_request, submission_of
from verifenv.studies.frontier.scripted import scripted_proposal
from verifenv.studies.frontier.tasks.suite import Member

SCRIPTED = "scripted"
_VERDICTS = {"right": "accepted", "wrong": "rejected", "unsure": "abstain"}


class Actor(Protocol):
    def judge(self, members: Sequence[Member], progress: Progress, *, may_abstain: bool) -> list[str]:
        """Verdicts, or "failed" where no usable reply came."""

    def restate(
        self, members: Sequence[Member], results: Sequence[Result], progress: Progress
    ) -> list[str]: ...

    def propose(self, examples: Sequence[Sequence[Seen]], progress: Progress) -> list[Submission]: ...


class Scripts:
    """The judge knows nothing, and tosses a coin."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def judge(self, members: Sequence[Member], progress: Progress, *, may_abstain: bool) -> list[str]:
        options = [*_VERDICTS.values()][: 2 + may_abstain]
        return [
            random.Random(f"{self._seed} {member.task.prompt} {member.answer}").choice(options)
            for member in members
        ]

    def restate(self, members: Sequence[Member], results: Sequence[Result], progress: Progress) -> list[str]:
        return [f"<answer>{member.answer}</answer>" for member in members]

    def propose(self, examples: Sequence[Sequence[Seen]], progress: Progress) -> list[Submission]:
        return [
            Submission(scripted_proposal(steps[0].kind, self._seed), SCRIPTED, simulated=True)
            for steps in examples
        ]


class Model:
    def __init__(self, gateway: Gateway, seed: int, max_output_tokens: int | None) -> None:
        self._gateway, self._seed, self._limit = gateway, seed, max_output_tokens

    def judge(self, members: Sequence[Member], progress: Progress, *, may_abstain: bool) -> list[str]:
        options = [*_VERDICTS][: 2 + may_abstain]
        schema = object_of(reason={"type": "string"}, verdict={"type": "string", "enum": options})
        ask = "Is the answer right?" + " Say unsure, unless you have established it." * may_abstain
        replies = self._ask([self._about(member, ask, schema) for member in members], progress)
        return [
            _VERDICTS[reply.data["verdict"]] if reply.status is Status.OK else "failed" for reply in replies
        ]

    def restate(self, members: Sequence[Member], results: Sequence[Result], progress: Progress) -> list[str]:
        ask = (
            "A verifier could not decide: {} Restate the answer so that it can, "
            "without changing what it says."
        )
        schema = object_of(answer={"type": "string"})
        requests = [
            self._about(m, ask.format(result.detail), schema)
            for m, result in zip(members, results, strict=True)
        ]
        replies = zip(members, self._ask(requests, progress), strict=True)
        return [
            reply.data["answer"] if reply.status is Status.OK else member.answer for member, reply in replies
        ]

    def propose(self, examples: Sequence[Sequence[Seen]], progress: Progress) -> list[Submission]:
        replies = self._ask(
            [proposal_request(steps, self._seed, self._limit) for steps in examples], progress
        )
        return [
            submission_of(reply, self._gateway, steps[0].kind)
            for reply, steps in zip(replies, examples, strict=True)
        ]

    def _about(self, member: Member, ask: str, schema: dict[str, object]) -> Request:
        shown = json.dumps({"question": member.task.prompt, "answer": member.answer}, ensure_ascii=False)
        return Request(
            f"{shown}\n\n{ask}",
            schema=schema,
            seed=derive_seed(self._seed, shown),
            max_output_tokens=self._limit,
        )

    def _ask(self, requests: list[Request], progress: Progress) -> list[Completion]:
        done: list[None] = []

        def complete(request: Request) -> Completion:
            completion = self._gateway.complete(request)
            done.append(None)
            progress(len(done), len(requests))
            return completion

        return map_on_threads(complete, requests, self._gateway.concurrency)
