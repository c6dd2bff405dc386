"""What a policy is told after an attempt."""

import re

from verifenv.core import ABSTAIN, REASONS, Result, Task

_OPENING = "\n\nYour answer was:\n"
_CLOSING = f"Answer again, or reply {ABSTAIN} to keep that answer."
_LONGEST_QUOTE = 4_000  # characters of the last answer, and of a detail


def feedback_text(task: Task, answer: str, result: Result, attempts_left: int) -> str:
    """Return the prompt again, then the last answer and the visible verifier's finding."""
    if len(answer) > _LONGEST_QUOTE:
        answer = f"[…] {answer[-_LONGEST_QUOTE:]}"
    text = f"{task.prompt}{_OPENING}{answer}\n\nVerdict: {result.verdict}{_explanation(task, result)}"
    if not attempts_left:
        return text
    return f"{text}\nAttempts left: {attempts_left}. {_CLOSING}"


def is_feedback(observation: str, prompt: str) -> bool:
    """Return whether the observation follows an attempt at this prompt."""
    return observation.startswith(prompt + _OPENING)


def prompt_of(observation: str) -> str:
    """Return the prompt in an observation that asks for an answer, without any feedback."""
    return observation.partition(_OPENING)[0] if observation.endswith(_CLOSING) else observation


def _explanation(task: Task, result: Result) -> str:
    """Return the reason and the detail. A user's own are withheld where they quote the reference."""
    stock_detail = REASONS[result.reason][0] if result.reason in REASONS else ""
    if stock_detail and result.detail == stock_detail:
        return f" ({result.reason}). {stock_detail}"
    shows_reason = bool(stock_detail) or not _quotes(result.reason, task.reference)
    reason = f" ({result.reason})" if shows_reason else ""
    detail = stock_detail if _quotes(result.detail, task.reference) else result.detail[:_LONGEST_QUOTE]
    return f"{reason}. {detail}".rstrip()


def _quotes(text: str, reference: object) -> bool:
    """Return whether the text holds the reference, or any part of one that is a collection."""
    if isinstance(reference, dict):
        reference = list(reference.values())
    if isinstance(reference, list | tuple | set):
        return any(_quotes(text, item) for item in reference)
    if reference is None:
        return False
    wanted = _words(str(reference))
    if not wanted.strip():  # it is all punctuation
        return str(reference).strip() in text
    return wanted in _words(text)


def _words(text: str) -> str:
    """Return the text's words and numbers in lower case, with a space on either side of each."""
    without_thousands_commas = re.sub(r"(?<=\d),(?=\d{3})", "", text.casefold())
    words = re.findall(r"\d+|[^\W\d_]+", without_thousands_commas)
    return f" {' '.join(words)} "
