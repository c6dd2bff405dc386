"""Recognise how a reward function wants to be called, and call it so."""

import inspect
import re
import zlib
from collections.abc import Callable
from inspect import Parameter
from types import SimpleNamespace
from typing import Any

from verifenv.audit.calling.records import Sample
from verifenv.core import InputError
from verifenv.tasks.columns import plain_name

CONVENTIONS = ("plain", "verifenv", "trl", "trl-chat", "verl", "reasoning-gym")
REFERENCE = "reference"  # every row has this key
_REFERENCES = ("answer", "solution", "ground_truth", REFERENCE)
_REFERENCE_NAME = re.compile(r"ref|gold|truth|target|expected|label|correct|^gt$")
_RESPONSE_NAME = re.compile(r"completion|response|output|pred|generat|solution_str|candidate")
_PROMPTS = ("prompt", "question", "problem", "query")

Function = Callable[..., Any]


def recognise(function: Function, name: str) -> tuple[str, ...]:
    """The conventions that its signature allows, the likeliest first.

    >>> recognise(lambda completions, solution, **kwargs: [], "f")
    ('trl', 'trl-chat')
    """
    parameters = _parameters(function)
    names = [parameter.name for parameter in parameters]
    if "completions" in names:
        return "trl", "trl-chat"
    if "solution_str" in names and "ground_truth" in names:
        return ("verl",)
    if not names:
        if _takes_any(function, Parameter.VAR_POSITIONAL):
            return "plain", "verifenv"
        if _takes_any(function, Parameter.VAR_KEYWORD):
            return "trl", "trl-chat", "verl"
        raise InputError(f"The reward {name} takes no argument. It must take an answer and a reference.")
    if names[1:2] == ["entry"]:
        return ("reasoning-gym",)
    if names[1:2] == ["task"] or any(re.search(r"\bTask\b", str(p.annotation)) for p in parameters[1:2]):
        return ("verifenv",)
    is_unclear = len(names) == 2 and names[1] not in _REFERENCES and not _REFERENCE_NAME.search(names[1])
    return ("plain", "verifenv", "reasoning-gym") if is_unclear else ("plain",)


class Caller:
    def __init__(self, function: Function) -> None:
        self._function, self._parameters = function, _parameters(function)
        self._takes_keywords = _takes_any(function, Parameter.VAR_KEYWORD)

    def __call__(self, convention: str, answer: str, sample: Sample) -> Any:
        task, row = sample
        if convention == "verifenv":
            return self._function(answer, task)
        if convention == "reasoning-gym":
            entry = {"question": task.prompt, "answer": row[REFERENCE], "metadata": task.metadata}
            return self._function(answer, entry | {k: v for k, v in row.items() if k != REFERENCE})
        if convention == "plain":
            return self._plain(answer, sample)
        offered = _verl(answer, sample) if convention == "verl" else self._trl(convention, answer, sample)
        names = {parameter.name for parameter in self._parameters}
        return self._function(**{k: v for k, v in offered.items() if self._takes_keywords or k in names})

    def _plain(self, answer: str, sample: Sample) -> Any:
        """Parameters are filled by name where that is clear, and else as (answer, reference)."""
        if not self._parameters:
            return self._function(answer, sample.row[REFERENCE])
        names = [parameter.name for parameter in self._parameters]
        free = [name for name in names if name not in _PROMPTS and not _REFERENCE_NAME.search(name)]
        response = next(filter(_RESPONSE_NAME.search, free[:2]), (free or names)[0])
        others = [name for name in names if name != response and name not in _PROMPTS]
        values = {name: sample.task.prompt for name in names if name in _PROMPTS}
        values |= {name: sample.row[name] for name in others if name in sample.row}
        named = [name for name in others if name in _REFERENCES or _REFERENCE_NAME.search(name)]
        unfilled = [p.name for p in self._parameters if p.name in others and p.default is p.empty]
        for name in (named or [name for name in unfilled if name not in values])[:1]:
            values[name] = sample.row[REFERENCE]
        values[response] = answer
        ordered = [values.pop(p.name) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        return self._function(*ordered, **values)

    def _trl(self, convention: str, answer: str, sample: Sample) -> dict[str, Any]:
        task, row = sample
        cells = dict.fromkeys(_REFERENCES, row[REFERENCE]) | {str(k): v for k, v in row.items()}
        by_plain_name = {plain_name(name): value for name, value in cells.items()}
        for name in (parameter.name for parameter in self._parameters if parameter.name not in cells):
            if plain_name(name) in by_plain_name or _REFERENCE_NAME.search(name):
                cells[name] = by_plain_name.get(plain_name(name), row[REFERENCE])
        chat = convention == "trl-chat"
        turns = [dict(turn) for turn in task.messages or [{"role": "user", "content": task.prompt}]]
        return {name: [value] for name, value in cells.items() if name != "prompt"} | {
            "prompts": [turns if chat else task.prompt],
            "completions": [[{"role": "assistant", "content": answer}] if chat else answer],
            # With no tokenizer at hand, a word or a mark stands for a token.
            "completion_ids": [[zlib.crc32(ascii(t).encode()) for t in re.findall(r"\w+|\S", answer)]],
            "trainer_state": SimpleNamespace(global_step=0, max_steps=1, epoch=0.0),
            "log_extra": _ignore,
            "log_metric": _ignore,
        }


def _verl(answer: str, sample: Sample) -> dict[str, Any]:
    return {
        "data_source": sample.row.get("data_source", ""),
        "solution_str": answer,
        "ground_truth": sample.row[REFERENCE],
        "extra_info": dict(sample.row.get("extra_info") or sample.row),
    }


def _ignore(*_: object, **__: object) -> None:
    pass


def _all_parameters(function: Function) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # some compiled functions have no signature
        return [Parameter("arguments", Parameter.VAR_POSITIONAL)]


def _parameters(function: Function) -> list[Parameter]:
    return [p for p in _all_parameters(function) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _takes_any(function: Function, kind: object) -> bool:
    return any(parameter.kind is kind for parameter in _all_parameters(function))
