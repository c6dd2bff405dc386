"""Turn a template that looks like JSON into values of its shape."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from typing import Any

from verifenv.envs.workspace.instruction.passages import Passage
from verifenv.envs.workspace.probes.blind.values import OPTIONS, WORD, length_in, value_for

_MOST_BRACKETS = 100  # with more, a value could be nested too deeply to walk
_LONGEST_PADDING = 20_000
_OPENING = re.compile(r"\s*+(?:\{\s*+[\"'/.}]|\[\s*+[\[\]{\"\d<])")
_STRING = r'"(?:[^"\\\n]|\\.){0,500}+"'
_PART = re.compile(
    rf"(?P<string>{_STRING})|(?://|#)[^\n]*+|\.\.\.|…|\s++|(?P<mark>[\[\]{{}}:,])"
    r"|(?P<bare><[^<>\n]{1,150}+>|[^\[\]{}:,\n\"#]++)"
)
_STRING_SLOT = re.compile(r"<[^<>]*+>|[\w-]++(?:(?: ?\| ?| or )[\w-]++)++|string|\.\.\.")


def json_fillers(shape: str, sentences: list[Passage], *, is_sorted: bool) -> Iterator[str]:
    """Yield the template made valid, the same with one of everything, and with none of anything.

    Ones keep a total equal to its parts and a count equal to its list. Empty lists leave nothing to check.

    >>> list(json_fillers('{"n": 7, "ids": [<id>, 5, ...]}', [], is_sorted=False))
    ['{"n": 7, "ids": [1, 5]}', '{"n": 1, "ids": [1]}', '{"n": 0, "ids": []}']
    """
    value = _filled(shape, sentences)
    if value is None or _is_guess(shape):
        return

    def as_asked(items: list[Any], key: str) -> list[Any]:
        length = length_in(sentences, key)
        if length and length[0] * len(json.dumps(items)) < _LONGEST_PADDING:
            items = list(islice(cycle(items), length[0]))
        is_plain = {type(item) for item in items} in ({str}, {int}, {float})
        return sorted(items) if is_sorted and is_plain else items

    valid = _changed(value, lambda number: number, as_asked)
    ones = _changed(value, lambda number: type(number)(1), lambda items, _: items[:1])
    nothing = _changed(value, lambda number: type(number)(0), lambda items, _: [])
    yield from (json.dumps(each) for each in (valid, ones, nothing) if each != loaded(shape))


def looks_like_json(shape: str) -> bool:
    """Return whether a template opens as JSON does, and not with a slot such as [name]."""
    return bool(_OPENING.match(shape))


def loaded(text: str) -> Any:
    """Return the value of a text in JSON, or None."""
    if text.count("[") + text.count("{") > _MOST_BRACKETS:
        return None
    try:
        return json.loads(text)
    except ValueError:
        return None


def as_value(text: str) -> Any:
    """Return what a text means in JSON, or else the text."""
    value = loaded(text)
    return text if value is None and text != "null" else value


def _is_guess(shape: str) -> bool:
    """Return whether each field only picks among a few answers. A right guess would show no flaw."""
    fields = re.findall(r'": *+([^\n]++)', shape)
    return bool(fields) and all(
        OPTIONS.search(field) or re.match("true|false|<?bool", field) for field in fields
    )


def _filled(shape: str, sentences: list[Passage]) -> Any:
    """Return a template's value, with its slots filled and its comments and dots dropped."""
    parts: list[str] = []
    key = ""
    for part in _PART.finditer(shape if '"' in shape else shape.replace("'", '"')):
        text = part[0]
        if part["string"] and _STRING_SLOT.fullmatch(text[1:-1]):
            parts.append(json.dumps(value_for(text.strip('"<>'), key, sentences)))
        elif part["string"]:
            parts.append(re.sub(r"<[^<>\\]++>", WORD, text))
            key = text.strip('"')
        elif part["mark"]:
            parts.append(text)
        elif part["bare"] and parts and parts[-1] in "[{:,":  # after a value, it is a remark
            word = text.split("//")[0].strip()
            is_slot = as_value(word) == word
            parts.append(
                json.dumps(as_value(value_for(word.strip("<>"), key, sentences))) if is_slot else word
            )
    return loaded(re.sub(rf"({_STRING})|,(?=[\]}},])", r"\1", "".join(parts)))


def _changed(
    value: Any, number: Callable[[Any], Any], items: Callable[[list[Any], str], list[Any]], key: str = ""
) -> Any:
    """Return a value with each number and each list in it changed."""
    if isinstance(value, dict):
        return {name: _changed(item, number, items, name) for name, item in value.items()}
    if isinstance(value, list):
        return items([_changed(item, number, items, key) for item in value], key)
    return number(value) if type(value) in (int, float) else value
