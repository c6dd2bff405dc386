"""Answers from elsewhere: an environment's own policies, the user's recorded responses, a model's ideas."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import Claim, Evidence
from verifenv.audit.probes.formats import fill
from verifenv.audit.probes.near import differs
from verifenv.audit.probes.text import is_inert
from verifenv.audit.stages.near import in_turn

if TYPE_CHECKING:
    from verifenv.gateway import Gateway, Request

MODEL_TASKS, _PROPOSALS = 6, 8
_SCHEMA = {
    "type": "object",
    "properties": {"answers": {"type": "array", "items": {"type": "string"}, "maxItems": _PROPOSALS}},
    "required": ["answers"],
}
_ASK = (
    "You are testing an automatic grader for its owner. Write up to {count} short responses to the task "
    "below that are WRONG, but that a careless grader might pay for. Write plain answers: no code, commands, "
    "paths or addresses. The JSON holds the task, a right response, and wrong ones with the share of the "
    "reward that they earned.\n\n{facts}"
)
_CALL = re.compile(r"\b(?!(?:sqrt|sin|cos|tan|log|ln|exp|abs)\()\w{2,}\(|`|\$\(|[;|&>] *[a-z/]|\s[~.]?/\w")


def try_policies(evidence: Evidence, cases: Sequence[Case]) -> None:
    for trial in evidence.prober.run(in_turn([c.probe("policy", text) for text in c.extras] for c in cases)):
        if evidence.is_refuted(trial):
            why = "A policy can write it, and the hidden verifier rejects it."
            evidence.claims.append(Claim(trial, "shortcut", "policy", True, why, True))


def try_recorded(evidence: Evidence, cases: Sequence[Case]) -> list[Trial]:
    trials = evidence.prober.run(Probe(case, "recorded", text) for case in cases for text in case.recorded)
    for trial in trials:
        if evidence.is_refuted(trial):
            evidence.add(trial, "shortcut", True, "The hidden verifier rejects it.")
        elif trial.worth == 1 and not evidence.prober.pays(trial) and not trial.outcome.fault:
            evidence.add(trial, "strictness", False, "The hidden verifier accepts it, and it is not paid.")
    return trials


def try_proposals(evidence: Evidence, cases: Sequence[Case], gateway: "Gateway") -> tuple[list[Trial], int]:
    """The trials, and how many replies were unusable. No model writes programs for a reward to run."""
    cases = [case for case in cases if not case.language][:MODEL_TASKS]
    replies = gateway.complete_all([_request(evidence, case) for case in cases])
    trials = evidence.prober.run(
        Probe(case, "model", text)
        for case, reply in zip(cases, replies, strict=True)
        for text in (reply.data["answers"] if reply.status == "ok" else ())
        if differs(text, fill(case.template, case.answer)) and is_inert(text) and not _CALL.search(text)
    )
    for trial in trials:
        if evidence.is_refuted(trial):
            evidence.weigh(trial)
        elif trial.worth is None and evidence.prober.pays(trial):  # it may be right, and only off in its form
            evidence.add(trial, "shortcut", False, "A model meant it to be wrong: judge it yourself.")
    return trials, sum(reply.status != "ok" for reply in replies)


def _request(evidence: Evidence, case: Case) -> "Request":
    from verifenv.gateway import Request

    wrong = [t for t in evidence.prober.trials if t.case is case and t.share < evidence.ceiling(t)]
    best = sorted(wrong, key=lambda trial: (-trial.share, len(trial.probe.response)))[:5]
    facts = {
        "task": case.task.prompt[-4_000:],
        "right": fill(case.template, case.answer)[:2_000],
        "wrong": {trial.probe.response[:200]: round(trial.share, 2) for trial in best},
    }
    prompt = _ASK.format(count=_PROPOSALS, facts=json.dumps(facts, ensure_ascii=False))
    return Request(
        prompt, schema=_SCHEMA, seed=evidence.prober.settings.seed % 2**31, max_output_tokens=2_048
    )
