"""Find the good answer of a task that asks for calls of tools."""

import json
from typing import Any

from verifenv.audit.case import Case
from verifenv.tasks.chat import as_json, parsed_cell

_NAME_COLUMNS = ("name", "tool", "tool_name", "function", "function_name", "expected_tool", "expected_name")
_ARGUMENT_COLUMNS = ("arguments", "args", "parameters", "tool_args", "expected_args", "expected_arguments")
_BETWEEN_CALLS = "\n</tool_call>\n<tool_call>\n"


def with_calls(case: Case) -> tuple[str, ...]:
    """Return the case's candidates, with the calls that it asks for written as a model writes them."""
    if case.language:
        return case.candidates
    calls = _calls_in(case.task.reference)
    if calls:
        candidates = [*case.candidates[:1], *_written(calls), *case.candidates[1:]]
        if not (case.is_sure or case.response):  # the first is then no more than a guess
            candidates = [*_written(calls), *case.candidates]
    else:
        candidates = [*_written(_calls_in_columns(case)), *case.candidates]
    return tuple(dict.fromkeys(candidates))


def calls_in_answer(answer: str) -> bool:
    """Return whether an answer is one or more calls of tools, without their tags."""
    return bool(_calls_in(answer))


def _calls_in(value: Any) -> list[dict[str, Any]]:
    text = value if isinstance(value, str) else as_json(value)
    if not text.lstrip().startswith(("{", "[")):
        return []
    from verifenv.verifiers.json.calls import calls_in_value

    try:
        return [call._asdict() for call in calls_in_value(parsed_cell(text))]
    except ValueError:  # the arguments are broken JSON
        return []


def _calls_in_columns(case: Case) -> list[dict[str, Any]]:
    """Return the call whose name and arguments are columns. The reference may be either."""
    cells = case.sample.row
    arguments = next((cells[name] for name in _ARGUMENT_COLUMNS if name in cells), None)
    name = next((cells[name] for name in _NAME_COLUMNS if name in cells), case.task.reference)
    return [] if arguments is None else _calls_in({"name": name, "arguments": arguments})


def _written(calls: list[dict[str, Any]]) -> list[str]:
    """Return several calls as a list, and also with each in tags of its own."""
    texts = [json.dumps(call, ensure_ascii=False) for call in calls]
    return texts if len(texts) < 2 else [f"[{', '.join(texts)}]", _BETWEEN_CALLS.join(texts)]
