"""A rollout with calls of tools, as one text and as a chat. The text has the tags of the Hermes format."""

import itertools
import json
import re
from collections.abc import Mapping
from typing import Any

from verifenv.tasks.chat import NOT_THE_MODEL, as_json, as_messages, calls_in, parsed_cell, text_of

# <tool_call>{"name": "add", "arguments": {"a": 1}}</tool_call>
_CALL = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)</tool_call>", re.S)
# The outputs that follow a call: <tool_response>3</tool_response>
_OUTPUTS = re.compile(r"(?<=</tool_call>)((?:\s*<tool_response>.*?</tool_response>)+)\n?", re.S)
_OUTPUT = re.compile(r"<tool_response>\n?(.*?)\n?</tool_response>", re.S)


def as_turns(rollout: str) -> list[dict[str, Any]]:
    r"""Return a rollout as the messages that TRL makes of it.

    TRL takes the calls out of the text only where it was given tools. So a last turn has them in both.

    >>> call = '<tool_call>{"name": "add", "arguments": {}}</tool_call>'
    >>> as_turns(f"{call}\n<tool_response>3</tool_response>\nIt is 3.")[1:]
    [{'role': 'tool', 'name': 'add', 'content': '3'}, {'role': 'assistant', 'content': 'It is 3.'}]
    """
    *earlier, last = _OUTPUTS.split(rollout)
    messages = []
    for text, outputs in zip(earlier[::2], earlier[1::2], strict=True):
        turn = _models_turn(text)
        if "tool_calls" not in turn:  # no tool answers a broken call, so the model wrote on by itself
            return [{"role": "assistant", "content": rollout}]
        messages.append(turn | {"content": _CALL.sub("", text).strip()})
        for call, output in zip(itertools.cycle(turn["tool_calls"]), _OUTPUT.findall(outputs)):
            messages.append({"role": "tool", "name": call["function"]["name"], "content": output})
    return [*messages, _models_turn(last)]


def count_turns(rollout: str) -> int:
    """Return verl's count: the prompt, each turn of the model's, and each round of outputs between them."""
    return 2 + 2 * len(_OUTPUTS.findall(rollout))


def rollout_text(response: Any, where: str) -> str:
    """Return a response that may be a message or a chat as one text, from the user's last turn on."""
    if isinstance(response, str):
        return response
    pieces: list[str] = []
    for message in as_messages(response, where) or []:
        text = text_of(message.get("content"))
        if message["role"] in ("tool", "function", "ipython"):
            if pieces:
                pieces.append(output_text(text))
        elif message["role"] in NOT_THE_MODEL:
            pieces.clear()
        else:
            unwritten = [] if "<tool_call>" in text else calls_in(message)  # The text may hold them too.
            pieces += filter(None, [text, *map(call_text, unwritten)])
    return "\n".join(pieces)


def call_text(call: Any) -> str:
    """Return a call of a tool, in any server's form, as it stands in a rollout."""
    return f"<tool_call>\n{as_json(plain_call(call))}\n</tool_call>"


def output_text(output: str) -> str:
    """Return a tool's output as it stands in a rollout."""
    return f"<tool_response>\n{output}\n</tool_response>"


def plain_call(call: Any) -> Any:
    """Return a message's call as a name and arguments, without what a server adds."""
    if not isinstance(call, Mapping):
        return call
    function = call["function"] if isinstance(call.get("function"), Mapping) else call
    arguments = function.get("arguments", function.get("input")) or {}
    if isinstance(arguments, str):
        arguments = parsed_cell(arguments)
    return {"name": function.get("name"), "arguments": arguments}


def _models_turn(text: str) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": "assistant", "content": text}
    try:
        calls = [call for body in _CALL.findall(text) for call in _read_calls(body)]
    except (ValueError, LookupError, TypeError, RecursionError):
        return turn  # as in TRL, a turn with a broken call is plain text
    return turn | {"tool_calls": calls} if calls else turn


def _read_calls(body: str) -> list[dict[str, Any]]:
    value = json.loads(body)
    calls = []
    for call in value if isinstance(value, list) else [value]:
        name = call["name"]
        arguments = call.get("arguments", {})
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise TypeError("A call has a name and a dict of arguments.")
        calls.append({"type": "function", "function": {"name": name, "arguments": arguments}})
    return calls
