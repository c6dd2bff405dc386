"""Give an output the shape that an instruction asks for, with no true value in it."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

import yaml

from verifenv.envs.workspace.instruction.mentions import without_names
from verifenv.envs.workspace.instruction.passages import Passage
from verifenv.envs.workspace.probes.blind.examples import LONGEST_EXAMPLE
from verifenv.envs.workspace.probes.blind.json_filler import as_value, json_fillers, looks_like_json
from verifenv.envs.workspace.probes.blind.values import OPTIONS, WORD, length_in, value_for, value_named_in

_MOST_FIELDS = 30
_SLOT = re.compile(
    r"<[^<>\n/][^<>\n]{0,150}+>|(?<!\w)\[[A-Za-z][^\[\]\n\"]{0,150}+\](?!\()"
    r"|(?<!\w)\{[A-Za-z][\w .]{0,40}+\}|\b(?:YYYY-MM-DD|HH:MM:SS|[NM]|X++(?:\.X++)?)(?![\w\"-])"
)
_HEADER = re.compile(r"[A-Za-z_ ]++(?:[,\t][A-Za-z_ ][\w ]*+)++")
_LISTED = re.compile(r"(?i)\b(?:keys?|fields?|columns?|headers?|headings?|sections?|properties|each with)\b")
_ITEM = re.compile(r"[`\"]?(?:#++ )?([\w -]{1,40}?)[`\"]?(?: ?[:(]| [-–—] |$)")
_RULE = re.compile(r"[|:\s-]++")
_BARE_FIELD = re.compile(r" ?([A-Z]\w*+(?: [A-Z]\w*+)*+|\w++)( \([^()]*+\))?(?:\.?$|( (?:to|in|at|into) ))")
_NUMBERED_LINE = re.compile(
    r"(?i)\b(?:line \d|(?:first|second|third|fourth|last) line)[^`\"]{0,30}+[`\"]([^`\"]++)"
)
_LIST_OF_RECORDS = re.compile(r"(?:array|list) of (?:\w+ )?(?:objects|records)|json (?:array|list)")


def has_slots(text: str) -> bool:
    """Return whether a text is a template, and no finished example."""
    return (bool(_SLOT.search(text)) and "</" not in text) or "..." in text


def fillers(examples: list[str], sentences: list[Passage], suffix: str) -> list[str]:
    r"""Return texts in the shape of an output, from its examples and the sentences about it.

    >>> fillers(["total=<integer>\n..."], [], "txt")
    ['total=1', 'total=100']
    """
    shapes = examples[:2]
    if not any("\n" in shape or shape.startswith("{") for shape in shapes):  # none shows the whole file
        shapes = [*_from_prose(sentences, suffix), *shapes]
    is_sorted = any(re.search(r"(?i)sorted|alphabetical|ascending", each.text) for each in sentences)
    found: list[str] = []
    for shape in shapes or [_single_value(sentences)]:
        if looks_like_json(shape):
            found.append(shape)
            found += json_fillers(shape, sentences, is_sorted=is_sorted)
        else:
            found += _text_fillers(shape, sentences, is_sorted=is_sorted)
    found = [text for text in dict.fromkeys(found) if text not in (*examples, WORD)]
    return [text for text in found if text.strip() and len(text) <= 4 * LONGEST_EXAMPLE]


def _single_value(sentences: list[Passage]) -> str:
    """Return filler for an output of which the prose shows no shape, but may name the kind."""
    value = value_named_in(" ".join(without_names(each.text) for each in sentences[:5]))
    return WORD if value in (None, "[]", "true", "1") else str(value)  # those would be guesses


def _text_fillers(shape: str, sentences: list[Passage], *, is_sorted: bool) -> Iterator[str]:
    lines = [line for line in shape.splitlines() if not re.match(r"[ #(\[]*+(?:\.\.\.|…)", line)]
    text = "\n".join(re.split(r"  # |,? ?\.\.\.$", line)[0].rstrip() for line in lines)
    slots = _SLOT.findall(text)
    if slots and all(OPTIONS.search(slot) for slot in slots):
        return  # to pick among a few answers is to guess, and a right guess shows no flaw
    has_header = bool(lines and _HEADER.fullmatch(lines[0]))
    for number in ("1", "100"):
        filled = text if "</" in text else _SLOT.sub(partial(_slot_value, sentences, number), text)
        head, rows = filled.splitlines()[:has_header], filled.splitlines()[has_header:]
        if has_header and not rows:
            rows = [re.sub(r"[^,\t]+", lambda name: value_for("", name[0].strip(), sentences), lines[0])]
        rows = _padded(rows, sentences)
        yield "\n".join([*head, *(sorted(rows) if is_sorted and not slots else rows)])
    if has_header:
        yield lines[0]  # a table with no rows


def _slot_value(sentences: list[Passage], number: str, slot: re.Match[str]) -> str:
    label = slot.string[max(0, slot.start() - 40) : slot.start()].rpartition("\n")[2]
    key = "".join(re.findall(r"(\w++)\W*+$", label))
    value = value_for(slot[0].strip("<>[]{}"), key, sentences)
    return {"1": number, "[]": WORD}.get(value, value)


def _padded(lines: list[str], sentences: list[Passage]) -> list[str]:
    """Return lines at the length that the prose asks for, if that is longer."""
    count, unit = length_in(sentences) or (0, "line")
    if unit in ("word", "char", "byte"):
        missing = (
            count - len(" ".join(lines).split()) if unit == "word" else (count - len("".join(lines))) // 5
        )
        return [*lines, *["word " * 19 + "word."] * -(-missing // 20)]
    return list(islice(cycle(lines), max(count, len(lines))))


def _from_prose(sentences: list[Passage], suffix: str) -> Iterator[str]:
    """Yield a template made of the lines, fields or headings that the prose lists."""
    lines = [line for each in sentences for line in _NUMBERED_LINE.findall(each.text)]
    if lines:
        yield "\n".join(dict.fromkeys(lines[:_MOST_FIELDS]))
    fields = dict(islice(_fields(sentences), _MOST_FIELDS))
    if not fields:
        return
    values = {name: value_for(hint, name, sentences) for name, hint in fields.items()}
    record = {name: as_value(value) for name, value in values.items()}
    prose = " ".join(sentence.text for sentence in sentences).lower()
    if suffix in ("csv", "tsv"):
        yield "\n".join(map(("," if suffix == "csv" else "\t").join, (values, values.values())))
    elif suffix in ("yaml", "yml"):
        yield yaml.safe_dump(record, sort_keys=False).strip()
    elif suffix in ("json", "jsonl"):
        yield json.dumps([record] if _LIST_OF_RECORDS.search(prose) else record)
    elif suffix == "md" or re.search("section|heading", prose):
        yield "\n\n".join(f"## {name}\n{WORD}" for name in fields)
    else:
        mark = "=" if "=" in prose else ": "
        yield "\n".join(f"{name}{mark}{value}" for name, value in values.items())


def _fields(sentences: list[Passage]) -> Iterator[tuple[str, str]]:
    """Yield each field's name, with the words that follow it."""
    is_in_table = False
    for sentence in sentences:
        # A table's rows follow its rule, and each begins with a name.
        is_rule = _RULE.fullmatch(sentence.text) is not None
        is_in_table = sentence.text.startswith("|") and (is_in_table or is_rule)
        if is_in_table and not is_rule:
            name, _, rest = sentence.text[1:].partition("|")
            yield name.strip(' `"'), rest.replace("|", " ")
        if sentence.text.startswith("|"):
            continue
        item = _ITEM.match(sentence.text)
        listed = _LISTED.search(sentence.text)
        if item and (_LISTED.search(sentence.lead) or (sentence.lead and sentence.text[0] in '`"')):
            yield item[1], sentence.text[item.end(1) :].lstrip('`"')
        elif listed:
            rest = sentence.text[listed.end() :]
            quoted = re.findall(r"[`\"'](?:#++ )?([\w -]{1,40})[`\"']([^`\"']*+)", rest)
            yield from quoted or _bare_fields(rest)


def _bare_fields(text: str) -> Iterator[tuple[str, str]]:
    """Yield the names of a list such as "a (int), b and c", up to where the sentence goes on."""
    for item in re.split(r",(?: and)?| and ", text.lstrip(": ")):
        field = _BARE_FIELD.match(item)
        if field:
            yield field[1], field[2] or ""
        if not field or field[3]:
            return
