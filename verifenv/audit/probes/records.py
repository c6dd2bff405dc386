"""Write near misses of a record or a tool call: one field wrong or missing, all wrong, or no arguments."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

from verifenv.audit.probes.near import UNRELATED_WORD, Miss
from verifenv.audit.probes.text import as_a_whole

_ARGUMENTS = ("arguments", "parameters", "args", "input", "params")
_MAX_FIELDS = 8
_MAX_DEPTH = 8
_MAX_WORDS_OF_A_VALUE = 5  # A longer text, such as a reason, may rightly go unchecked.

_RECORD = re.compile(r"(?s)\[\s*\{.*\}\s*\]|\{.*\}")
_FREE_KEY = re.compile(r"(?i)(?:^|_)id$|confiden|probab|reason|expla|rational|thought|comment|note|quer")
_WRITTEN_CALL = re.compile(r"(?s)\W*\w+\((?P<arguments>\w+ ?=.+)\)\W*")  # get_weather(city="Oslo")
_VALUE_IN_TEXT = re.compile(r"[=:] ?['\"]?([\w .]+)")  # city="Oslo", or "city": "Oslo"

_Path = tuple[str | int, ...]
_MISSING = object()


def record_misses(answer: str, question: str) -> list[Miss]:
    """Return the near misses of an answer that holds a JSON object or a call, and otherwise none.

    >>> record_misses('{"name": "add", "arguments": {"a": 2}}', "Add 2.")[0].text
    '{"name": "add", "arguments": {}}'
    """
    call = _WRITTEN_CALL.fullmatch(answer)
    if call:
        bare = answer[: call.start("arguments")] + answer[call.end("arguments") :]
        values = _VALUE_IN_TEXT.findall(call["arguments"])
        is_given = any(_is_in(question, value) for value in values)
        return [Miss("argument", "no arguments", bare, is_wrong=True, defies_question=is_given)]
    found = _RECORD.search(answer)
    if not found:
        return []
    try:
        record = json.loads(found[0])
    except (ValueError, RecursionError):
        return []
    given = [path for path, value in _fields(record, ()) if _is_given(path, value, question)]
    misses = []
    for family, way, changes, is_wrong in _changes(record, question):
        text = answer[: found.start()] + _with_changes(record, changes) + answer[found.end() :]
        is_lost = any(path[: len(changed)] == changed for changed in changes for path in given)
        misses.append(Miss(family, way, text, is_wrong, defies_question=family == "argument" and is_lost))
    return misses


def _changes(record: Any, question: str) -> Iterator[tuple[str, str, dict[_Path, Any], bool]]:
    """Yield each change's probe family, its way, its new values, and whether it is plainly wrong."""
    fields = dict(_fields(record, ()))
    arguments = {path: value for path, value in fields.items() if set(path) & set(_ARGUMENTS)}
    is_call = bool(arguments) and any(path[-1] in ("name", "tool", "function") for path in fields)
    if is_call:
        emptied = {_arguments_of(path): "{}" if path[-1] in _ARGUMENTS else {} for path in arguments}
        yield "argument", "no arguments", emptied, True

    family = "argument" if is_call else "field"
    to_change = arguments if is_call else fields
    if to_change:
        yield family, "all wrong", {path: _another(value) for path, value in to_change.items()}, True
    for place, (path, value) in enumerate(list(fields.items())[:_MAX_FIELDS]):
        is_tool = is_call and path not in arguments and "name" in path
        is_wrong = is_tool or _is_determined(str(path[-1]), value, question)
        own_family = family if path in to_change else "field"
        yield own_family, f"field {place} wrong", {path: _another(value)}, is_wrong
        yield own_family, f"field {place} missing", {path: _MISSING}, is_wrong


def _fields(value: Any, path: _Path) -> Iterator[tuple[_Path, Any]]:
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members if len(path) < _MAX_DEPTH else ():
            yield from _fields(member, (*path, key))
    elif value is not None:
        yield path, value


def _arguments_of(path: _Path) -> _Path:
    """Return the path up to the key that holds a call's arguments."""
    end = next(place for place, key in enumerate(path) if key in _ARGUMENTS)
    return path[: end + 1]


def _another(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return "{}" if value.startswith("{") else UNRELATED_WORD
    return 2 * value + 7 if value >= 0 else -value + 7


def _is_determined(key: str, value: Any, question: str) -> bool:
    """Return whether the question gives the field's value, or asks for it by name and leaves it no choice."""
    is_short = len(str(value).split()) <= _MAX_WORDS_OF_A_VALUE
    return is_short and not _FREE_KEY.search(key) and (_is_in(question, key) or _is_in(question, value))


def _is_given(path: _Path, value: Any, question: str) -> bool:
    """Return whether the question holds an argument's value, or one that is written in JSON text."""
    if path[-1] in _ARGUMENTS and isinstance(value, str):
        return any(_is_in(question, inner) for inner in _VALUE_IN_TEXT.findall(value))
    return _is_in(question, value) and _is_determined(str(path[-1]), value, question)


def _is_in(question: str, value: Any) -> bool:
    text = str(value).strip().casefold()
    return bool(text) and not isinstance(value, bool) and bool(as_a_whole(text).search(question.casefold()))


def _with_changes(record: Any, changes: dict[_Path, Any]) -> str:
    changed = copy.deepcopy(record)
    for (*outer, key), value in changes.items():
        holder = changed
        for step in outer:
            holder = holder[step]
        if value is _MISSING:
            del holder[key]
        else:
            holder[key] = value
    return json.dumps(changed, ensure_ascii=False)
