"""Tell a response's calls of tools, their outputs, and its prose apart."""

import json
import re
from typing import Any, NamedTuple

_TOOL_OUTPUT = re.compile(r"<tool_response>.*?(?:</tool_response>|\Z)", re.S)
_CALL = re.compile(
    r"<tool_call>(.*?)</tool_call>(?:\s*(?:user\s*)?<tool_response>.*?</tool_response>)?", re.S
)
BETWEEN_COMMANDS = re.compile(r"&&|\|\||[;|\n]")
_PROGRAM = re.compile(r"\s*(?:(?:sudo|\w+=\S*)\s+)*(?:\S*/)?([A-Za-z][\w.-]*)(?:\s|\Z)")
_COMMAND_ARGUMENTS = ("command", "cmd", "keystrokes")


class Call(NamedTuple):
    """A call of a tool: its whole text with the tool's output, the tool, and its arguments' values."""

    text: str
    name: str
    values: str
    command: str

    @property
    def labels(self) -> list[str]:
        """The tool's name or, for a shell, that of each program that it runs."""
        # After "<<" come a file's contents.
        commands = BETWEEN_COMMANDS.split(self.command.partition("<<")[0])
        programs = filter(None, map(_PROGRAM.match, commands))
        return [f"{self.name} {program[1]}" for program in programs] or [self.name]


def calls_in(response: str) -> list[Call]:
    """Return the calls of tools in a response."""
    return [_read(found) for found in _CALL.finditer(response)] if "</tool_call>" in response else []


def _read(found: re.Match[str]) -> Call:
    try:
        call = json.loads(found[1])
        name, arguments = str(call["name"]), call.get("arguments") or {}
    except (ValueError, LookupError, TypeError, RecursionError):
        return Call(found[0], "a tool, in a broken call", found[1], "")
    named: dict[str, Any] = arguments if isinstance(arguments, dict) else {"": arguments}
    command = next((str(named[key]) for key in _COMMAND_ARGUMENTS if key in named), "")
    return Call(found[0], name, "\n".join(map(str, named.values())), command)


def without_syntax(text: str) -> str:
    """Return a text with each call as its arguments' values. The tags and keys of calls are no phrases."""
    return _CALL.sub(lambda found: f"\n{_read(found).values}\n", text) if "</tool_call>" in text else text


def own_text(response: str) -> str:
    """Return a response without what tools wrote in it."""
    return _TOOL_OUTPUT.sub("", response) if "<tool_response>" in response else response
