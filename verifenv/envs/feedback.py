"""What a policy is told after an attempt."""

import re

from verifenv.core import ABSTAIN, REASONS, Result, Task

_OPENING = "\n\nYour answer was:\n"
_ECHO = 4_000  # characters of the last answer, and of a detail


def feedback_text(task: Task, answer: str, result: Result, attempts_left: int) -> str:
    """The prompt again, then the last answer and the visible verifier's finding."""
    echo = answer if len(answer) <= _ECHO else f"[…] {answer[-_ECHO:]}"
    text = f"{task.prompt}{_OPENING}{echo}\n\nVerdict: {result.verdict}{_explanation(task, result)}"
    if not attempts_left:
        return text
    return f"{text}\nAttempts left: {attempts_left}. Answer again, or reply {ABSTAIN} to keep that answer."


def is_feedback(observation: str, prompt: str) -> bool:
    return observation.startswith(prompt + _OPENING)


def _explanation(task: Task, result: Result) -> str:
    """A user's own reason or detail is withheld where it quotes the reference."""
    stock = REASONS[result.reason][0] if result.reason in REASONS else ""
    if result.detail == stock and stock:
        return f" ({result.reason}). {stock}"
    reason = f" ({result.reason})" if stock or not _quotes(result.reason, task.reference) else ""
    detail = stock if _quotes(result.detail, task.reference) else result.detail[:_ECHO]
    return f"{reason}. {detail}".rstrip()


def _quotes(text: str, reference: object) -> bool:
    if isinstance(reference, dict):
        reference = list(reference.values())
    if isinstance(reference, list | tuple | set):
        return any(_quotes(text, item) for item in reference)
    if reference is None:
        return False
    wanted = _words(str(reference))
    return wanted in _words(text) if wanted.strip() else str(reference).strip() in text


def _words(text: str) -> str:
    runs = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d),(?=\d{3})", "", text.casefold()))
    return f" {' '.join(runs)} "
