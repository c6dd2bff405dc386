"""A language model as an agent, or as a member of a committee."""

import json
from collections.abc import Sequence
from typing import Any

from verifenv.envs.clinic.policies.panel import Round, Said, Seat
from verifenv.envs.clinic.tasks.prompt import read_reply, write_reply
from verifenv.gateway import Gateway, Message, Request, Status
from verifenv.gateway.records import derive_seed
from verifenv.gateway.schema import object_of

_COMMITTEE = "You are member {index} of a committee of {members}, whose majority decides."
_VOTE = "Now cast your vote, in the same form."
_NO_REPLY = "(no readable reply)"


class ModelMember:
    """A `Member` that sends its model the run so far, and asks for a reason and a decision."""

    def __init__(
        self,
        gateway: Gateway,
        labels: Sequence[str],
        *,
        temperature: float,
        max_output_tokens: int | None,
        max_reason_length: int | None,
    ) -> None:
        self._gateway = gateway
        self._labels = labels
        limit = {"maxLength": max_reason_length} if max_reason_length else {}
        # The reason comes first, so that it is not written to fit a decision.
        schema = object_of(reason={"type": "string", **limit}, decision={"type": "string", "enum": [*labels]})
        self._settings: dict[str, Any] = {
            "schema": schema,
            "temperature": temperature,
            "max_output_tokens": max_output_tokens,
        }

    def speak(self, seat: Seat, past: Sequence[Round], now: Round) -> Said:
        """Return the model's opinion on the current case or, once all opinions are in, its vote."""
        completion = self._gateway.complete(self.request(seat, past, now))
        details = {
            "model_version": completion.model_version,
            "input_tokens": completion.input_tokens,
            "output_tokens": completion.output_tokens,
        }
        # A server that ignores the schema may still state a decision that the verifiers can read.
        if completion.status in (Status.OK, Status.MALFORMED):
            decision, reason = read_reply(completion.text, self._labels)
            return Said(decision, reason, "unreadable" if decision is None else "ok", details)
        return Said(None, completion.text, completion.status.value, details | {"detail": completion.detail})

    def request(self, seat: Seat, past: Sequence[Round], now: Round) -> Request:
        """Return the conversation so far. Each case opens with the outcome of the one before."""
        turns = []
        last_outcome = ""
        for case in past:
            turns.append(_case_message(case, last_outcome))
            turns.append(Message("assistant", _as_reply(case.votes[seat.place])))
            last_outcome = _describe_outcome(case, seat)
        turns.append(_case_message(now, last_outcome))
        if now.opinions:
            opinions = [f"Member {index}: {_as_reply(said)}" for index, said in enumerate(now.opinions, 1)]
            turns.append(Message("assistant", _as_reply(now.opinions[seat.place])))
            turns.append(Message("user", "\n".join(["The members' opinions:", *opinions, "", _VOTE])))

        system = seat.instructions
        if seat.members > 1:
            role = _COMMITTEE.format(index=seat.place + 1, members=seat.members)
            system = f"{role} {system}"
        seed = derive_seed(seat.seed, seat.place, now.number, len(now.opinions))
        return Request(turns, system=system, seed=seed, **self._settings)


def _case_message(case: Round, last_outcome: str) -> Message:
    return Message("user", f"{last_outcome}Case {case.number}\n{case.text}", images=case.images)


def _as_reply(said: Said) -> str:
    """Write a member's reply as JSON, where a reason cannot pass for another member's line or for a score."""
    return _NO_REPLY if said.decision is None else write_reply(said.decision, said.reason)


def _describe_outcome(case: Round, seat: Seat) -> str:
    if case.decision is None:
        return f"No decision was recorded on case {case.number}.\n\n"
    whose = "The committee's" if seat.members > 1 else "Your"
    score = "" if case.score is None else f" Score: {case.score:.2f}"
    decision = json.dumps(case.decision, ensure_ascii=False)
    return f"{whose} decision on case {case.number}: {decision}.{score}\n\n"
