"""Chat messages, as prompts and as recorded responses."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.core import InputError, Task
from verifenv.core.records import scalar_as_text

Messages = list[Mapping[str, Any]]

LOOKS_LIKE_CHAT = re.compile(r"""\s*\[\s*\{\s*["'](?:role|content)["']\s*:""")
_BODIES = {"content", "tool_calls", "function_call"}
NOT_THE_MODEL = ("system", "developer", "user", "human", "tool", "function", "ipython")


def as_messages(value: Any, where: str) -> Messages | None:
    """Return a cell as chat messages, or None if it is plain text. Anything else is an error at `where`."""
    if isinstance(value, str) and LOOKS_LIKE_CHAT.match(value):
        value = parsed_cell(value)
    if isinstance(value, str):
        return None
    messages = [value] if isinstance(value, Mapping) else value
    if not isinstance(messages, list | tuple) or not messages or not all(map(_is_message, messages)):
        raise InputError(
            f'{where}: expected text or chat messages ([{{"role": ..., "content": ...}}]), got {value!r:.60}.'
        )
    return list(messages)


def prompt_text(messages: Sequence[Mapping[str, Any]], where: str) -> str:
    """Return the text of the one message, or "role: text" for each of several."""
    if len(messages) == 1:
        return content(messages[0], where)
    return "\n\n".join(f"{message['role']}: {content(message, where)}" for message in messages)


def shown_messages(task: Task) -> list[dict[str, str]] | None:
    """Return the roles and texts of a task's chat, if its prompt shows just those and no more."""
    if not task.messages or not all(map(_is_message, task.messages)):
        return None
    try:
        turns = [{"role": str(turn["role"]), "content": content(turn, "")} for turn in task.messages]
    except InputError:
        return None
    return turns if prompt_text(turns, "") == task.prompt else None


def content(message: Mapping[str, Any], where: str) -> str:
    """Return a message's text, and refuse one that holds anything else, such as a picture."""
    parts = message.get("content")
    if parts is None or isinstance(parts, str):
        return parts or ""
    texts: list[Any] = [None]
    if isinstance(parts, list):
        texts = [_part_text(part) for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(
            f"{where}: a message holds something other than text, which a text task cannot show."
        )
    return "\n".join(map(str, texts))


def last_reply(messages: Sequence[Mapping[str, Any]]) -> str:
    """Return the text of the model's last turn. A tool's output is not its answer."""
    for turn in reversed(messages):
        if turn.get("role") not in NOT_THE_MODEL:
            return text_of(turn.get("content"))
    return ""


def answer_text(response: Any, where: str, *, with_calls: bool) -> str:
    """Return a response that is a message, or a chat, as the text that a verifier gets.

    Args:
        response: Text, a message or a list of messages.
        where: Its place, for an error.
        with_calls: Whether the verifier reads JSON. The calls of tools since the user's last turn are then
            written before the text, and a dict or a list that is no chat is written as JSON.
    """
    if isinstance(response, str):
        return response
    turns = response if isinstance(response, list | tuple) else [response]
    if with_calls and isinstance(response, Mapping | list | tuple) and not any(map(_is_message, turns)):
        return as_json(response)
    messages = as_messages(response, where) or []
    calls: list[str] = []
    for turn in messages if with_calls else ():
        if turn["role"] in ("user", "human"):
            calls.clear()
        elif turn["role"] not in NOT_THE_MODEL:
            calls += [f"<tool_call>{as_json(call)}</tool_call>" for call in calls_in(turn)]
    return "\n".join([*calls, last_reply(messages)])


def calls_in(message: Mapping[str, Any]) -> list[Any]:
    """Return a message's calls: OpenAI's `tool_calls` and `function_call`, or Anthropic's `tool_use`."""
    calls = message.get("tool_calls")
    if isinstance(calls, str):
        calls = parsed_cell(calls or "[]")
    parts = message.get("content")
    uses = [
        part
        for part in (parts if isinstance(parts, list) else ())
        if isinstance(part, Mapping) and part.get("type") == "tool_use"
    ]
    listed = [calls] if isinstance(calls, Mapping | str | None) else list(calls)
    return [call for call in (*listed, message.get("function_call"), *uses) if call]


def as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_as_plain)
    return text.replace("<", "\\u003c")  # so that no string can close a tag


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def words_of(messages: Sequence[Mapping[str, Any]]) -> str:
    """Return what `prompt_text` does, but skip pictures: this is for a prompt that no policy is shown."""
    if len(messages) == 1:
        return text_of(messages[0].get("content"))
    return "\n\n".join(f"{turn['role']}: {text_of(turn.get('content'))}" for turn in messages)


def prompt_words(cell: Any, where: str) -> str:
    """Return the words in a cell that holds a prompt as text or as a chat, and "" for an empty one."""
    text = scalar_as_text(cell)
    if text is None:
        return ""
    messages = as_messages(text, where)
    return words_of(messages) if messages else str(text)


def text_of(content: Any) -> str:
    """Return the text in a message's content. Pictures and tool calls have none."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        return str(scalar_as_text(content))
    return "\n".join(text for text in map(_part_text, content) if isinstance(text, str))


def _part_text(part: Any) -> Any:
    return part.get("text") if isinstance(part, Mapping) else part


def _is_message(item: object) -> bool:
    return isinstance(item, Mapping) and "role" in item and not _BODIES.isdisjoint(item)


def parsed_cell(text: str) -> Any:
    """Return what a CSV cell holds as JSON or, from pandas, as a Python literal, or else its text."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text
