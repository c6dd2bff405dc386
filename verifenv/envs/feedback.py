"""What a policy is told after an attempt."""

from verifenv.core import ABSTAIN, REASONS, Result, Task
from verifenv.core.quoting import quotes_reference
from verifenv.tasks.columns import role_of_column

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
    shows_reason = bool(stock_detail) or not _gives_away(result.reason, task)
    reason = f" ({result.reason})" if shows_reason else ""
    detail = stock_detail if _gives_away(result.detail, task) else result.detail[:_LONGEST_QUOTE]
    return f"{reason}. {detail}".rstrip()


def _gives_away(text: str, task: Task) -> bool:
    """Return whether the text quotes the reference, or another column that holds one."""
    cells = [cell for name, cell in task.metadata.items() if role_of_column(str(name)) == "reference"]
    return any(quotes_reference(text, held) for held in (task, *(Task("", "", cell) for cell in cells)))
