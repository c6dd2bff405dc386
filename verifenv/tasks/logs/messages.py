"""Chats in OpenAI's or Anthropic's style, as a prompt and one text of all that followed it."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from verifenv.tasks.chat import LOOKS_LIKE_CHAT, NOT_THE_MODEL, Messages, calls_in, parsed_cell, text_of
from verifenv.tasks.turns import call_text, output_text, plain_call

CHAT_COLUMNS = ("messages", "conversation", "conversations", "trajectory", "transcript", "chat")

_THINKING = ("reasoning_content", "reasoning", "thinking")
# What agents call their terminal, and its command.
_TERMINALS = ("bash", "shell", "bash_command", "execute_bash", "exec_command", "run_shell_command")
_COMMANDS = ("command", "cmd", "keystrokes")
_RESPONSE_ITEMS = ("function_call", "function_call_output", "reasoning")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool"}


def as_chat(cell: Any) -> Messages | None:
    """Return a cell as messages, or None if it is no chat."""
    if isinstance(cell, str) and LOOKS_LIKE_CHAT.match(cell):
        cell = parsed_cell(cell)
    turns = [cell] if isinstance(cell, dict) else cell
    if not isinstance(turns, list):
        return None
    chat: Messages = []
    for turn in turns:
        if not isinstance(turn, dict):
            return None
        if isinstance(turn.get("role"), str):
            chat.append(turn if "content" in turn else {**turn, "content": None})
        elif isinstance(turn.get("from"), str):
            chat.append(
                {"role": _SHAREGPT_ROLES.get(turn["from"], turn["from"]), "content": turn.get("value")}
            )
        elif turn.get("type") in _RESPONSE_ITEMS:
            chat.append(_item_as_turn(turn))
        else:
            return None
    return chat or None


def _item_as_turn(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return an item of OpenAI's Responses API, which has no role, as a message."""
    if item["type"] == "function_call_output":
        return {"role": "tool", "content": item.get("output")}
    if item["type"] == "reasoning":
        thought = text_of(item.get("content") or item.get("summary"))
        return {"role": "assistant", "content": None, "reasoning": thought}
    call = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def begins_a_chat(item: Any) -> bool:
    """Return whether a list that begins so is one chat, and not several responses."""
    return isinstance(item, dict) and ("role" in item or item.get("type") in _RESPONSE_ITEMS)


def has_reply(cell: Any) -> bool:
    """Return whether a cell is a chat in which the model has a turn."""
    chat = as_chat(cell) or []
    return first_reply(chat) < len(chat)


def first_reply(chat: Sequence[Mapping[str, Any]], start: int = 0) -> int:
    """Return the index of the model's first turn from `start` on, or the chat's length if there is none."""
    replies = (index for index in range(start, len(chat)) if chat[index]["role"] not in NOT_THE_MODEL)
    return next(replies, len(chat))


def last_question(chat: Sequence[Mapping[str, Any]]) -> int:
    """Return the index of the user's last turn that the model answered. A tool's output is none."""
    questions = [
        index
        for index, turn in enumerate(chat[:-1])
        if turn["role"] in ("user", "human") and not _blocks(turn, "tool_result")
    ]
    return questions[-1] if questions else 0


def has_given_turns(chats: Iterable[Messages]) -> bool:
    """Return whether the model's turns before the user's last were a part of the prompt, as examples are.

    They were sampled if they differ after the same opening. With no opening that repeats, calls tell.
    """
    replies: dict[str, list[str]] = {}
    has_calls = False
    for chat in chats:
        first, last = first_reply(chat), last_question(chat)
        if first < last:
            replies.setdefault(repr(chat[:first]), []).append(repr(chat[first]))
            has_calls = has_calls or any(map(calls_in, chat[first:last]))
    repeated = [texts for texts in replies.values() if len(texts) > 1]
    if repeated:
        return all(len(set(texts)) == 1 for texts in repeated) and not has_calls
    return bool(replies) and not has_calls


def transcript(turns: Sequence[Mapping[str, Any]]) -> str:
    """Return turns as one text. What the user or the environment says in between counts as an output."""
    if len(turns) == 1 and len(turns[0]) == 2 and turns[0]["role"] == "assistant":  # as most are
        content = turns[0].get("content")
        if isinstance(content, str):
            return content
    return "\n".join(piece for turn in turns for piece in _pieces(turn) if piece)


def _pieces(turn: Mapping[str, Any]) -> Iterator[str]:
    text = text_of(turn.get("content"))
    if turn["role"] in NOT_THE_MODEL:
        results = [text_of(block.get("content")) for block in _blocks(turn, "tool_result")]
        if text or not results:
            results.append(text)
        yield from map(output_text, results)
        return
    thoughts = [block.get(kind) for kind in _THINKING for block in (turn, *_blocks(turn, kind))]
    for thought in dict.fromkeys(thought for thought in thoughts if thought and isinstance(thought, str)):
        yield f"<think>\n{thought}\n</think>"
    yield text or text_of(turn.get("refusal"))
    if "<tool_call>" not in text:  # The text may hold them too.
        yield from (call_text(_as_bash(call)) for call in calls_in(turn))


def _as_bash(call: Any) -> Any:
    """Return a terminal's command in one form, whichever agent ran it, and any other call as it is."""
    plain = plain_call(call)
    if not isinstance(plain, Mapping) or str(plain["name"]).lower() not in _TERMINALS:
        return plain
    arguments = plain["arguments"] if isinstance(plain["arguments"], Mapping) else {}
    command = next((arguments[name] for name in _COMMANDS if name in arguments), None)
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    if not isinstance(command, str):
        return plain
    return {"name": "bash", "arguments": {"command": command.removesuffix("\n")}}


def _blocks(turn: Mapping[str, Any], kind: str) -> list[Mapping[str, Any]]:
    content = turn.get("content")
    parts = content if isinstance(content, list) else ()
    return [part for part in parts if isinstance(part, Mapping) and part.get("type") == kind]
