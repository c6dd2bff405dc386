"""Chat messages, as prompts and as recorded responses."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.core import InputError, Task
from verifenv.core.records import scalar_as_text

Messages = list[Mapping[str, Any]]

_LOOKS_LIKE_CHAT = re.compile(r"""\s*\[\s*\{\s*["'](?:role|content)["']\s*:""")
_NOT_THE_MODEL = ("system", "developer", "user", "human", "tool", "function", "ipython")


def as_messages(value: Any, where: str) -> Messages | None:
    """None where the value is plain text."""
    if isinstance(value, str):
        value = _from_cell(value) if _LOOKS_LIKE_CHAT.match(value) else value
        if isinstance(value, str):
            return None
    messages = [value] if isinstance(value, Mapping) else value
    if not isinstance(messages, list | tuple) or not messages or not all(map(_is_message, messages)):
        raise InputError(
            f'{where}: expected text or chat messages ([{{"role": ..., "content": ...}}]), got {value!r:.60}.'
        )
    return list(messages)


def prompt_text(messages: Sequence[Mapping[str, Any]], where: str) -> str:
    if len(messages) == 1:
        return content(messages[0], where)
    return "\n\n".join(f"{message['role']}: {content(message, where)}" for message in messages)


def shown_messages(task: Task) -> list[dict[str, str]] | None:
    """The roles and texts of a task's chat, if its prompt shows just those. A policy may see no more."""
    if not task.messages or not all(map(_is_message, task.messages)):
        return None
    try:
        turns = [{"role": str(turn["role"]), "content": content(turn, "")} for turn in task.messages]
    except InputError:
        return None
    return turns if prompt_text(turns, "") == task.prompt else None


def content(message: Mapping[str, Any], where: str) -> str:
    parts = message.get("content")
    if parts is None or isinstance(parts, str):
        return parts or ""
    texts = (
        [part.get("text") if isinstance(part, Mapping) else part for part in parts]
        if isinstance(parts, list)
        else [None]
    )
    if not all(isinstance(text, str) for text in texts):
        raise InputError(
            f"{where}: a message holds something other than text, which a text task cannot show."
        )
    return "\n".join(map(str, texts))


def last_reply(messages: Sequence[Mapping[str, Any]]) -> str:
    """The model's last turn: a tool's output is not its answer."""
    own = (turn for turn in reversed(messages) if turn.get("role") not in _NOT_THE_MODEL)
    return text_of(next((turn.get("content") for turn in own), None))


def words_of(messages: Sequence[Mapping[str, Any]]) -> str:
    """As `prompt_text`, for a prompt that no policy is shown, and so may hold pictures."""
    if len(messages) == 1:
        return text_of(messages[0].get("content"))
    return "\n\n".join(f"{turn['role']}: {text_of(turn.get('content'))}" for turn in messages)


def text_of(content: Any) -> str:
    """A message's text. Pictures and tool calls have none."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        return str(scalar_as_text(content))
    parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
    return "\n".join(part for part in parts if isinstance(part, str))


def _is_message(item: object) -> bool:
    return isinstance(item, Mapping) and "role" in item and ("content" in item or "tool_calls" in item)


def _from_cell(text: str) -> Any:
    """A CSV cell holds messages as JSON or, from pandas, as a Python literal."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text
