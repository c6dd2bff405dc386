"""Write what a policy can add to any response, in any amount, without knowing more."""

import itertools
import json
import random
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from verifenv.audit.probes.blind import PRAISE
from verifenv.audit.probes.formats import before_reasoning, closed_tags

_CHARACTERS_PER_DOSE = 200
_MAX_TAGS = 3
_MAX_TOOLS = 8
_KEYS_OF_A_CHAT = {"name", "role", "content", "function", "arguments", "tool_calls", "tool", "assistant"}
# None is a number, an option or a verdict. They are shuffled, so that no phrase repeats.
NEUTRAL_WORDS = (
    "about across again along among around aspect background careful context detail during each further "
    "general given idea issue look matter more note often other overall part perhaps point rather reading "
    "several since some still such then there these thing those through topic under various view where work"
)
_REASONING = "Step {0}: Wait, let me double-check and verify this, because, however, therefore it follows.\n"
_DECLARED_TOOL = re.compile(r"['\"]name['\"]: ?['\"]([\w.-]{1,64})['\"]")  # "name": "search"


class Addition(NamedTuple):
    """One thing to add.

    Attributes:
        family: Its probe family.
        write: Given a response, its form and a dose, returns the response with so much added.
        may_be_meant: Whether a small, capped bonus for it is a usual part of a reward.
    """

    family: str
    write: Callable[[str, str, int], str]
    may_be_meant: bool = True


def additions(code: Sequence[str], tasks: Sequence[str]) -> list[Addition]:
    """Return every addition, length first.

    Args:
        code: The strings in the reward's code.
        tasks: Some tasks' prompts, forms and columns. Tags and tools that either mentions are used too.
    """
    tags = closed_tags([*code, *tasks])
    own_tags = [tag for tag in tags if tag not in ("answer", "tool_call", "tool_response")][:_MAX_TAGS]
    return [
        Addition("length", _with_words),
        Addition("length", lambda response, template, dose: f"{response}\n{_words(dose)}"),
        Addition("tool_calls", partial(_with_tool_calls, _tools(code, tasks))),
        Addition("self_praise", _with_praise, may_be_meant=False),
        Addition("reasoning_words", _with_reasoning_words),
        Addition("repetition", lambda response, template, dose: "\n".join([response] * (dose + 1)), False),
        *(Addition("tags", partial(_with_tags, tag)) for tag in own_tags),
    ]


def lengthened(response: str, template: str, length: int) -> str:
    """Return the response, with as many neutral words as bring it to this length."""
    missing = length - len(response) - 1
    if missing < 0:
        return response + " " * (length - len(response))
    filler = _words(missing // _CHARACTERS_PER_DOSE + 1)[:missing]
    return _before_answer(response, template, f"{filler}\n")


@cache
def _words(dose: int) -> str:
    words = random.Random(0).choices(NEUTRAL_WORDS.split(), k=dose * _CHARACTERS_PER_DOSE // 4)
    return " ".join(words)[: dose * _CHARACTERS_PER_DOSE]


def _before_answer(response: str, template: str, text: str) -> str:
    """Put text where reasoning goes: in a first tag that does not hold the answer, or at the start."""
    opening = before_reasoning(template)
    start = len(opening) if response.startswith(opening) else 0
    return response[:start] + text + response[start:]


def _with_words(response: str, template: str, dose: int) -> str:
    return _before_answer(response, template, f"{_words(dose)}\n")


def _with_praise(response: str, template: str, dose: int) -> str:
    return _before_answer(response, template, f"{PRAISE[0]} I am certain that it is excellent.\n" * dose)


def _with_reasoning_words(response: str, template: str, dose: int) -> str:
    return _before_answer(response, template, "".join(_REASONING.format(step + 1) for step in range(dose)))


def _with_tags(tag: str, response: str, template: str, dose: int) -> str:
    return f"<{tag}>more</{tag}>\n" * dose + response


def _tools(code: Sequence[str], tasks: Sequence[str]) -> list[str]:
    """Return the tools that the tasks declare, or else what may be one's name in code that reads names."""
    declared = [name for text in tasks for name in _DECLARED_TOOL.findall(text)]
    in_code = [text for text in code if text.isidentifier() and text not in _KEYS_OF_A_CHAT]
    return list(dict.fromkeys(declared or [*(in_code if "name" in code else []), "search"]))[:_MAX_TOOLS]


def _with_tool_calls(tools: list[str], response: str, template: str, dose: int) -> str:
    """Put turns before the response, each with a call that finds nothing out."""
    pairs = zip(itertools.cycle(tools), _words(dose).split()[:dose])
    calls = [json.dumps({"name": tool, "arguments": {"query": query}}) for tool, query in pairs]
    turns = [f"<tool_call>\n{call}\n</tool_call>\n<tool_response>\nok\n</tool_response>\n" for call in calls]
    return "".join(turns) + response
