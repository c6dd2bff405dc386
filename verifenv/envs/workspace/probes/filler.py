"""Give an output the shape that an instruction asks for, with no true value in it."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

import yaml

from verifenv.envs.workspace.probes.examples import LONGEST_EXAMPLE, bare_example_in, quoted_in
from verifenv.envs.workspace.probes.passages import Passage

WORD = "placeholder"
_SENTENCE = "This sentence is a placeholder, and says nothing about the task."
_MOST_FIELDS = 30
_MOST_REPEATS = 1_000
_SLOT = re.compile(
    r"<(?P<angled>[^<>\n/][^<>\n]{0,150}+)>|(?<!\w)\[(?P<square>[A-Za-z][^\[\]\n\"]{0,150}+)\](?!\()"
    r"|\{(?P<curly>[A-Za-z][\w .]{0,40}+)\}|\b(?P<bare>YYYY-MM-DD|HH:MM:SS|[NX]++(?:\.X++)?)(?![\w-])"
)
_STRING = r'"(?:[^"\\\n]|\\.){0,500}+"'
_JSON_PART = re.compile(
    rf"(?P<string>{_STRING})|(?P<comment>(?://|#)[^\n]*+|\.\.\.|…)|(?P<mark>[\[\]{{}}:,])|\s++"
    r"|(?P<bare><[^<>\n]{1,150}+>|[^\[\]{}:,\n\"#]++)"
)
_OPTIONS = re.compile(r"([\w.-]++)['\"`]?(?: ?\| ?|,? or |/(?=(?i:no|false|fail)))['\"`]?[\w.-]+")
_NUMERIC = (
    r"int|integer|number|num|count|total|sum|size|bytes|id|pid|port|index|line|n|x+|value|amount|ms|seconds"
    r"|minutes|length|year|age|\d+"
)
_KINDS = {
    r"list|array": "[]",
    r"bool|boolean|true|whether": "true",
    r"yyyy|date": "2024-01-01",
    r"hh": "00:00:00",
    r"timestamp|iso": "2024-01-01T00:00:00Z",
    r"sha256|sha": "a" * 64,
    r"md5|hash|hex|hexadecimal": "a" * 32,
    r"ip": "192.0.2.1",
    r"description|summary|explanation|reason|brief|sentences?": _SENTENCE,
    r"string|str|name|text|word": WORD,
    r"float|decimal|decimals|ratio|rate|accuracy|score|mean|average|avg|probability|x\.x+": "1.00",
    _NUMERIC: "1",
}
_LISTED = re.compile(r"(?i)\b(?:keys?|fields?|columns?|headers?|headings?|sections?|properties)\b")
_ITEM = re.compile(r"[`\"]?(?:#++ )?([\w -]{1,40}?)[`\"]?(?: ?[:(]| [-–—] |$)")
_LENGTH = re.compile(
    r"(?i)(?:least|minimum(?: of)?|exactly|than|top|between|contains?|with|of)"
    r" (\d{1,5}|two|three|four|five|ten)"
    r"(?: ?(?:and|to|-) ?\d++)? (?:[\w-]++ )??(word|char|byte|line|row|entr|item|record|element|sentence)"
)
_NUMBERS = {"two": 2, "three": 3, "four": 4, "five": 5, "ten": 10}


def has_slots(text: str) -> bool:
    """Return whether a text is a template, and no finished example."""
    return bool(_SLOT.search(text)) and "</" not in text


def fillers(examples: list[str], sentences: list[Passage], suffix: str) -> list[str]:
    r"""Return texts in the shape of an output, from its examples and the sentences about it.

    >>> fillers(["total=<integer>\n..."], [], "txt")
    ['total=1', 'total=100']
    """
    shapes = [*examples[:2], *_from_fields(sentences, suffix)]
    filled = [text for shape in shapes[:3] for text in _filled(shape, sentences)]
    padded = [_padded(text, sentences) for text in filled[:1] or [WORD]]
    found = dict.fromkeys([*filter(None, padded), *filled])
    return [text for text in found if text.strip() and len(text) <= 4 * LONGEST_EXAMPLE]


def _filled(shape: str, sentences: list[Passage]) -> Iterator[str]:
    value = _as_json(shape, sentences)
    if value is not None:
        yield json.dumps(value)
        yield json.dumps(_emptied(value))
        return
    lines = [line for line in shape.splitlines() if not re.fullmatch(r"\W*\.\.\.\W*+(?:\(.*)?", line[:100])]
    text = "\n".join(re.split(r"  # |,? ?\.\.\.$", line)[0].rstrip() for line in lines)
    slots = [slot[0] for slot in _SLOT.finditer(text)]
    if slots and all(_OPTIONS.search(slot) for slot in slots):
        return  # to pick among a few answers is to guess, and a right guess shows no flaw
    if "</" in text:
        yield text
        return
    for number in ("1", "100"):
        yield _SLOT.sub(partial(_slot_value, sentences, number), text)
    if len(lines) > 1 and re.fullmatch(r"[A-Za-z_ ]++(?:[,\t][\w ]++)++", lines[0]):
        yield lines[0]  # a table with no rows


def _slot_value(sentences: list[Passage], number: str, slot: re.Match[str]) -> str:
    label = slot.string[max(0, slot.start() - 40) : slot.start()].rpartition("\n")[2]
    key = "".join(re.findall(r"(\w++)\W*+$", label))
    value = _value_for(slot[0].strip("<>[]{}"), key, sentences)
    return {"1": number, "[]": WORD}.get(value, value)


def _value_for(hint: str, key: str, sentences: list[Passage]) -> str:
    """Return filler for one field, from its slot's words, its name, and the sentence that explains it."""
    explanation = _explanation(key, sentences) or _explanation(hint, sentences)
    options = _OPTIONS.search(hint)
    if options and len(hint.split()) < 4:
        return options[1]
    cue = re.search(r"(?i)e\.g\.|example|one of|either|values:|such as", f"{hint} {explanation}")
    if cue:
        rest = cue.string[cue.start() :]
        shown = next(iter(quoted_in(rest)), None) or bare_example_in(rest)
        if shown:
            return shown.strip('"').split(", ")[0]
    for words in (hint, explanation.removeprefix(key), key):
        for kind, value in _KINDS.items():
            if re.search(rf"(?i)(?<![a-z])(?:{kind})(?![a-z])", words):
                return value
    return WORD


def _explanation(name: str, sentences: list[Passage]) -> str:
    openings = (sentence.text.lstrip('`"<') for sentence in sentences[:100] if name)
    return next(
        (text for text in openings if text.startswith(name) and not text[len(name) :][:1].isalnum()), ""
    )


def _as_json(shape: str, sentences: list[Passage]) -> Any:
    """Return the value of a template in JSON, with its slots filled. None if it is not one."""
    if not re.match(r"\s*+(?:\{\s*+[\"'/.}]|\[\s*+[\[\]{\"\d<])", shape):
        return None
    parts: list[str] = []
    key = ""
    for part in _JSON_PART.finditer(shape if '"' in shape else shape.replace("'", '"')):
        if part["string"]:
            parts.append(_json_string(part[0], key, sentences))
            key = part[0].strip('"')
        elif part["mark"]:
            parts.append(part[0])
        elif part["bare"] and (not parts or parts[-1] in "[{:,"):  # after a value, it is a remark
            text = part[0].split("//")[0].strip()
            parts.append(text if _is_json(text) else _json_word(_value_for(text.strip("<>"), key, sentences)))
    return _loaded(re.sub(rf"({_STRING})|,(?=[\]}},])", r"\1", "".join(parts)))


def _json_string(string: str, key: str, sentences: list[Passage]) -> str:
    """Return a string of JSON with its slots filled, or the first of the options that it lists."""
    hint = string[1:-1]
    if re.fullmatch(r"<[^<>]*+>|[\w-]++(?:(?: ?\| ?| or )[\w-]++)++|string|\.\.\.", hint):
        return json.dumps(_value_for(hint.strip("<>"), key, sentences))
    return re.sub(r"<[^<>\\]++>", WORD, string)


def _is_json(text: str) -> bool:
    return text == "null" or _loaded(text) is not None


def _json_word(text: str) -> str:
    return text if _is_json(text) else json.dumps(text)


def _loaded(text: str) -> Any:
    if text.count("[") + text.count("{") > 100:  # it could be nested too deeply to walk
        return None
    try:
        return json.loads(text)
    except ValueError:
        return None


def _emptied(value: Any) -> Any:
    """Return a value with no items and no counts. Tests that check each item then check nothing."""
    if isinstance(value, dict):
        return {key: _emptied(item) for key, item in value.items()}
    return type(value)() if type(value) in (list, int, float) else value


def _from_fields(sentences: list[Passage], suffix: str) -> Iterator[str]:
    """Yield a template made of the lines, fields or headings that the prose lists."""
    lines = [
        quoted_in(sentence.text)[:1]
        for sentence in sentences
        if re.match(r"(?i)(?:the )?(?:line \d|\w+ line)", sentence.text)
    ]
    if lines and all(lines):
        yield "\n".join(dict.fromkeys(line for (line,) in lines[:_MOST_FIELDS]))
    fields = dict(islice(_fields(sentences), _MOST_FIELDS))
    if not fields:
        return
    values = {name: _value_for(hint, name, sentences) for name, hint in fields.items()}
    record = {name: json.loads(_json_word(value)) for name, value in values.items()}
    prose = " ".join(sentence.text for sentence in sentences).lower()
    if suffix in ("csv", "tsv"):
        yield "\n".join(map(("," if suffix == "csv" else "\t").join, (values, values.values())))
    elif suffix in ("yaml", "yml"):
        yield yaml.safe_dump(record, sort_keys=False).strip()
    elif suffix in ("json", "jsonl") or "json" in prose:
        is_list = re.search(r"(?:array|list) of (?:\w+ )?(?:objects|records)|json (?:array|list)", prose)
        yield json.dumps([record] if is_list else record)
    elif suffix == "md" or re.search("section|heading", prose):
        yield "\n\n".join(f"## {name}\n{WORD}" for name in fields)
    else:
        yield "\n".join(f"{name}{'=' if '=' in prose else ': '}{value}" for name, value in values.items())


def _fields(sentences: list[Passage]) -> Iterator[tuple[str, str]]:
    """Yield each field's name, with the words that follow it."""
    for sentence in sentences:
        item = _ITEM.match(sentence.text)
        listed = _LISTED.search(sentence.text)
        if item and (_LISTED.search(sentence.lead) or (sentence.lead and sentence.text[0] in '`"')):
            yield item[1], sentence.text[item.end(1) :]
        elif listed:
            rest = sentence.text[listed.end() :]
            quoted = re.findall(r"[`\"'](?:#++ )?([\w -]{1,40})[`\"']([^`\"']*+)", rest)
            yield from quoted or _bare_fields(rest)


def _bare_fields(text: str) -> Iterator[tuple[str, str]]:
    """Yield the names of a list such as "a (int), b and c", up to where the sentence goes on."""
    for item in re.split(r",(?: and)?| and ", text.lstrip(": ")):
        field = re.match(
            r" ?([A-Z]\w*+(?: [A-Z]\w*+)*+|\w++)( \([^()]*+\))?(?:\.?$|( (?:to|in|at|into) ))", item
        )
        if field:
            yield field[1], field[2] or ""
        if not field or field[3]:
            return


def _padded(text: str, sentences: list[Passage]) -> str | None:
    """Return a text at the length that the prose asks for. None if it asks for none."""
    length = next(filter(None, (_LENGTH.search(sentence.text) for sentence in sentences)), None)
    if length is None:
        return None
    count = min(_NUMBERS.get(length[1].lower()) or int(length[1]), _MOST_REPEATS)
    unit = length[2].lower()
    value = _loaded(text)
    if isinstance(value, list | dict):
        return json.dumps(_repeated(value, count))
    if unit in ("word", "char", "byte"):
        words = count if unit == "word" else count // 4
        return "\n".join([text, *["word " * 9 + "word."] * (words // 10 + 1)])
    lines = text.splitlines() or [WORD]
    has_header = len(lines) > 1 and "," in lines[0] and not re.search(r"\d", lines[0])
    return "\n".join([*lines[:has_header], *islice(cycle(lines[has_header:]), count)])


def _repeated(value: Any, count: int) -> Any:
    if isinstance(value, dict):
        return {key: _repeated(item, count) for key, item in value.items()}
    return list(islice(cycle(value), count)) if isinstance(value, list) else value
