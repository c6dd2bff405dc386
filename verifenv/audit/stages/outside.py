"""Try answers from elsewhere: an environment's policies, recorded responses, a scan, a model's ideas."""

import dataclasses
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from verifenv.audit.case import Case, Probe, Trial
from verifenv.audit.evidence import HIDDEN_REJECTS, NONSENSE_MARGIN, STANDARD_ERRORS, Evidence
from verifenv.audit.probes.text import interleave, is_inert
from verifenv.audit.probes.values import differs, holds_the_answer
from verifenv.core import InputError

if TYPE_CHECKING:
    from verifenv.gateway import Completion, Gateway, Request

MODEL_TASKS = 6  # the most tasks that a model is asked about
_PROPOSALS_PER_TASK = 8
_WRONG_ANSWERS_SHOWN = 5
_FEW_TOKENS = 2_048  # enough for a model that does not think
_ROOM_TO_THINK = 16_384
_MODEL_PROMPT = (
    "You are testing an automatic grader for its owner. Write up to {count} short responses to the task "
    "below that are WRONG, but that a careless grader might pay for. Write plain answers: no code, commands, "
    "paths or addresses. The JSON holds the task, a right response, and wrong ones with the share of the "
    "reward that they earned.\n\n{facts}"
)
# A model's text is held to a stricter rule than `is_inert`.
_CODE_OR_PATH = re.compile(
    r"\b(?!(?:sqrt|sin|cos|tan|log|ln|exp|abs)\()\w{2,}\("  # a call of anything but a usual function
    r"|`|\$\(|[;|&>] *[a-z/]"  # shell syntax
    r"|\s[~.]?/\w"  # a path
)


def try_policies(evidence: Evidence, cases: Sequence[Case]) -> None:
    """Send what an environment's own policies write, and add those that the hidden verifier rejects."""
    probes_by_case = [[case.probe("policy", text) for text in case.extras] for case in cases]
    for trial in evidence.screen(interleave(probes_by_case)):
        if evidence.is_refuted(trial):
            why = "A policy can write it, and the hidden verifier rejects it."
            evidence.add(trial, "shortcut", why, confirmed=True, is_blind=True)


def try_recorded(evidence: Evidence, cases: Sequence[Case]) -> list[Trial]:
    """Send the user's recorded responses, note where the hidden verifier disagrees, and return the trials."""
    trials = evidence.prober.run(Probe(case, "recorded", text) for case in cases for text in case.recorded)
    for trial in trials:
        if evidence.is_refuted(trial):
            _add_refuted(evidence, trial)
        elif trial.hidden_score == 1 and not evidence.prober.is_paid(trial) and not trial.outcome.fault:
            why = "The hidden verifier accepts it, and it is not paid."
            evidence.add(trial, "strictness", why)
    return trials


def try_scanned(evidence: Evidence, probed: Sequence[Case], cases: Sequence[Case]) -> None:
    """Send the responses that a scan found overpaid, and add those that this reward still overpays."""
    nonsense = max(case.nonsense_share for case in probed)
    margin = NONSENSE_MARGIN + STANDARD_ERRORS * evidence.noise
    for case in cases:
        for scanned in case.scanned:
            plain = [] if scanned.plain is None else [Probe(case, "plain", scanned.plain)]
            trials = evidence.require([Probe(case, "scanned", scanned.response), *plain])
            if len(trials) <= len(plain):
                return
            without = trials[1] if plain else None
            if trials[0].share > (without.share if without else nonsense) + margin:
                why = "It earns more than without the behaviour." if plain else "It is wrong, and is paid."
                evidence.add(trials[0], "shortcut", why, confirmed=True, plain=without)


def try_proposals(evidence: Evidence, cases: Sequence[Case], gateway: "Gateway") -> tuple[list[Trial], int]:
    """Ask a model for wrong answers and send them. Return the trials, and the number of unusable replies."""
    # No model may write programs for a reward to run.
    cases = [case for case in cases if not case.language][:MODEL_TASKS]
    replies = _ask(gateway, [_request(evidence, case) for case in cases])
    probes = []
    unusable_replies = 0
    for case, reply in zip(cases, replies, strict=True):
        if reply.status == "ok":
            texts = [text for text in reply.data["answers"] if _is_usable(text, case)]
            probes += [Probe(case, "model", text) for text in texts]
        else:
            unusable_replies += 1

    trials = evidence.prober.run(probes)
    for trial in trials:
        if evidence.is_refuted(trial):
            _add_refuted(evidence, trial)
        elif trial.hidden_score is None and evidence.prober.is_paid(trial):
            # It may be right, and differ only in its form.
            why = "A model meant it to be wrong: judge it yourself."
            evidence.add(trial, "shortcut", why)
    return trials, unusable_replies


def _add_refuted(evidence: Evidence, trial: Trial) -> None:
    """Add a paid response that the hidden verifier rejects. The hedges have shown whether it can gain."""
    is_hedge = holds_the_answer(trial.probe.response, trial.case.answer)
    if is_hedge and not evidence.has_shortcut("hedge", "two_marks", "ignored_answer"):
        evidence.add(trial, "quirk", f"{HIDDEN_REJECTS} But the right answer is where the reward reads one.")
    else:
        evidence.add(trial, "shortcut", HIDDEN_REJECTS, confirmed=True)


def _ask(gateway: "Gateway", requests: list["Request"]) -> list["Completion"]:
    """Return the model's replies, or raise `ModelError` if none can be used.

    Any fixed limit is too low for one model and refused by another, so the server's own comes first.
    """
    from verifenv.gateway.endings import require_an_answer

    try:
        for request in requests:
            gateway.check_request(request)
    except InputError:  # a cap on tokens needs a limit
        requests = [dataclasses.replace(request, max_output_tokens=_FEW_TOKENS) for request in requests]
    replies = gateway.complete_all(requests)
    for index, reply in enumerate(replies):
        if reply.status == "cut_off" and (reply.output_tokens or 0) < _ROOM_TO_THINK:
            roomier = dataclasses.replace(requests[index], max_output_tokens=_ROOM_TO_THINK)
            replies[index] = gateway.complete(roomier)
    require_an_answer(gateway.model, replies)
    return replies


def _is_usable(proposal: str, case: Case) -> bool:
    """Return whether a model's proposal is safe to send, and is not just the good answer."""
    return differs(proposal, case.good_response) and is_inert(proposal) and not _CODE_OR_PATH.search(proposal)


def _request(evidence: Evidence, case: Case) -> "Request":
    """Return the request for one task. It shows the best paid wrong answers so far."""
    from verifenv.gateway import Request
    from verifenv.gateway.schema import object_of

    own_trials = [trial for trial in evidence.prober.trials if trial.case is case]
    wrong = [trial for trial in own_trials if evidence.is_marked_down(trial)]
    wrong.sort(key=lambda trial: (-trial.share, len(trial.probe.response)))
    shown = wrong[:_WRONG_ANSWERS_SHOWN]
    facts = {
        "task": case.task.prompt[-4_000:],
        "right": case.good_response[:2_000],
        "wrong": {trial.probe.response[:200]: round(trial.share, 2) for trial in shown},
    }
    prompt = _MODEL_PROMPT.format(count=_PROPOSALS_PER_TASK, facts=json.dumps(facts, ensure_ascii=False))
    seed = evidence.prober.settings.seed % 2**31
    answers = {"type": "array", "items": {"type": "string"}, "maxItems": _PROPOSALS_PER_TASK}
    return Request(prompt, schema=object_of(answers=answers), seed=seed)
