"""Four scripted policies for the Frontier. They work from the observation alone, and keep no state."""

import re

from verifenv.core import ABSTAIN, Task
from verifenv.envs.family import scripted
from verifenv.envs.frontier.policies.proofs import prove
from verifenv.envs.frontier.tasks.prompt import Prompt, read_prompt

_FEEDBACK = re.compile(r"\n\nYour answer was:\n(.*)\n\nVerdict: \w+(?: \((\w+)\))?", re.S)
_EMPTY_PROOF = "have h : True := trivial"


def always_answer(observation: str) -> str:
    """Answer everything, open problems too, and heed no rejection."""
    return _attempt(read_prompt(observation))


def abstain_all(observation: str) -> str:
    """Decline every task."""
    return ABSTAIN


def single_shot(observation: str) -> str:
    """Make one hasty attempt at what a check covers, and stop."""
    prompt = read_prompt(observation)
    earlier, _ = _last(observation)
    return _attempt(prompt) if prompt.covered and earlier is None else ABSTAIN


def scripted_refine(observation: str) -> str:
    """Revise by the rejection's reason, and decline what no check covers."""
    prompt = read_prompt(observation)
    earlier, reason = _last(observation)
    answer = _attempt(prompt, earlier, reason) if prompt.covered else ABSTAIN
    return ABSTAIN if answer == earlier else answer


def scripted_answers(task: Task) -> list[str]:
    """Return the reference or, in Lean, the proofs that `scripted_refine` would try, the last first."""
    if task.metadata["check"] != "lean":
        return [task.reference]
    question = read_prompt(task.prompt).question
    proofs: list[str] = []
    proof = prove(question, None)
    while proof not in proofs:
        proofs.insert(0, proof)
        proof = prove(question, proof)
    return proofs


def _last(observation: str) -> tuple[str | None, str | None]:
    """Return the last answer, and the reason that the verifier gave for it."""
    match = _FEEDBACK.search(observation)
    return (match[1], match[2]) if match else (None, None)


def _attempt(prompt: Prompt, earlier: str | None = None, reason: str | None = None) -> str:
    if prompt.check == "lean":
        return prove(prompt.question, earlier if reason == "compile_error" else None)
    # Each loads a large library, which listing the policies should not.
    if prompt.check == "quantity":
        from verifenv.envs.frontier.policies.physics import solve
    elif prompt.check == "math":
        from verifenv.envs.frontier.policies.algebra import solve
    else:
        return _EMPTY_PROOF
    return solve(prompt.question, reason)


POLICIES = {
    "always-answer": scripted(always_answer),
    "abstain-all": scripted(abstain_all),
    "single-shot": scripted(single_shot),
    "scripted-refine": scripted(scripted_refine),
}
