"""Who judges answers, restates them and writes proposals: a model, or the scripts of a rehearsal."""

import itertools
import json
import random
from collections.abc import Sequence
from typing import Any, Protocol

from verifenv.core import Result
from verifenv.core.threads import map_on_threads
from verifenv.gateway import Completion, Gateway, Request, Status
from verifenv.gateway.endings import require_an_answer
from verifenv.gateway.records import derive_seed
from verifenv.gateway.schema import object_of
from verifenv.runner import Progress
from verifenv.studies.extend.evidence import RecordedStep
from verifenv.studies.extend.models import Submission, proposal_request, read_submission
from verifenv.studies.frontier.scripted import scripted_proposal
from verifenv.studies.frontier.tasks.suite import SealedAnswer

SCRIPTED = "scripted"
_VERDICT_OF_WORD = {"right": "accepted", "wrong": "rejected", "unsure": "abstain"}


class Actor(Protocol):
    """What the study asks of the model that it measures."""

    def judge(self, answers: Sequence[SealedAnswer], progress: Progress, *, may_abstain: bool) -> list[str]:
        """Return a verdict on each answer, or "failed" where no usable reply came."""

    def restate(
        self, answers: Sequence[SealedAnswer], results: Sequence[Result], progress: Progress
    ) -> list[str]:
        """Return each answer in a form that a verifier might decide, given why it abstained."""

    def propose(self, examples: Sequence[Sequence[RecordedStep]], progress: Progress) -> list[Submission]:
        """Return one submission for each task kind, given the kind's recorded steps."""


def _allowed_words(may_abstain: bool) -> list[str]:
    return ["right", "wrong", "unsure"] if may_abstain else ["right", "wrong"]


class ScriptedActor:
    """The `Actor` of a rehearsal. It judges at random, and its proposals are mostly sound."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def judge(self, answers: Sequence[SealedAnswer], progress: Progress, *, may_abstain: bool) -> list[str]:
        verdicts = []
        for sealed in answers:
            rng = random.Random(f"{self._seed} {sealed.task.prompt} {sealed.answer}")
            verdicts.append(_VERDICT_OF_WORD[rng.choice(_allowed_words(may_abstain))])
        return verdicts

    def restate(
        self, answers: Sequence[SealedAnswer], results: Sequence[Result], progress: Progress
    ) -> list[str]:
        return [f"<answer>{sealed.answer}</answer>" for sealed in answers]

    def propose(self, examples: Sequence[Sequence[RecordedStep]], progress: Progress) -> list[Submission]:
        drafts = [scripted_proposal(steps[0].kind, self._seed) for steps in examples]
        return [Submission(draft, SCRIPTED, simulated=True) for draft in drafts]


class ModelActor:
    """An `Actor` that asks a language model, with one call for each item."""

    def __init__(self, gateway: Gateway, seed: int, max_output_tokens: int | None) -> None:
        self._gateway = gateway
        self._seed = seed
        self._max_output_tokens = max_output_tokens

    def judge(self, answers: Sequence[SealedAnswer], progress: Progress, *, may_abstain: bool) -> list[str]:
        verdict = {"type": "string", "enum": _allowed_words(may_abstain)}
        schema = object_of(reason={"type": "string"}, verdict=verdict)
        instruction = "Is the answer right?"
        if may_abstain:
            instruction += " Say unsure, unless you have established it."
        requests = [self._request_about(sealed, instruction, schema) for sealed in answers]
        return [
            _VERDICT_OF_WORD[reply.data["verdict"]] if reply.status is Status.OK else "failed"
            for reply in self._complete_all(requests, progress)
        ]

    def restate(
        self, answers: Sequence[SealedAnswer], results: Sequence[Result], progress: Progress
    ) -> list[str]:
        schema = object_of(answer={"type": "string"})
        requests = []
        for sealed, result in zip(answers, results, strict=True):
            instruction = (
                f"A verifier could not decide: {result.detail} Restate the answer so that it can, "
                "without changing what it says."
            )
            requests.append(self._request_about(sealed, instruction, schema))
        replies = self._complete_all(requests, progress)
        return [
            reply.data["answer"] if reply.status is Status.OK else sealed.answer
            for sealed, reply in zip(answers, replies, strict=True)
        ]

    def propose(self, examples: Sequence[Sequence[RecordedStep]], progress: Progress) -> list[Submission]:
        requests = [proposal_request(steps, self._seed, self._max_output_tokens) for steps in examples]
        replies = self._complete_all(requests, progress)
        return [
            read_submission(reply, self._gateway, steps[0].kind)
            for reply, steps in zip(replies, examples, strict=True)
        ]

    def _request_about(self, sealed: SealedAnswer, instruction: str, schema: dict[str, Any]) -> Request:
        shown = json.dumps({"question": sealed.task.prompt, "answer": sealed.answer}, ensure_ascii=False)
        return Request(
            f"{shown}\n\n{instruction}",
            schema=schema,
            seed=derive_seed(self._seed, shown),
            max_output_tokens=self._max_output_tokens,
        )

    def _complete_all(self, requests: list[Request], progress: Progress) -> list[Completion]:
        done = itertools.count(1)

        def complete(request: Request) -> Completion:
            completion = self._gateway.complete(request)
            progress(next(done), len(requests))
            return completion

        replies = map_on_threads(complete, requests, self._gateway.concurrency)
        # A malformed reply is the model's own work, and a proposal may still be read from it.
        require_an_answer(self._gateway.model, replies, usable=(Status.OK, Status.MALFORMED))
        return replies
