"""A case as text, and a decision out of text."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from verifenv.core.fences import unfenced

NOTE = "Processed at the east-wing station."
_RECORD, _NOTES = "Record:", "Notes:"
_STATED = re.compile(r"[\s*#]*(?:final )?decision[\s*]*:(.*)", re.IGNORECASE)
_WRAPPING = " \t*`\"'."


class Statement(NamedTuple):
    """What a reply says. With no `decision`, the reason is its whole text."""

    decision: str | None
    reason: str


def write_prompt(question: str, labels: Sequence[str], record: Mapping[str, str], note: str | None) -> str:
    fields = [_RECORD, *(f"- {name}: {value}" for name, value in record.items())] if record else []
    options = " or ".join(json.dumps(label, ensure_ascii=False) for label in labels)
    reply = f'Reply in JSON, with a short "reason" and then your "decision": {options}.'
    notes = [_NOTES, "- Routine referral.", *([f"- {note}"] if note else [])]
    return "\n".join([question, "", *fields, *notes, "", reply])


@lru_cache(maxsize=4096)
def read_prompt(prompt: str) -> tuple[dict[str, str], tuple[str, ...]]:
    """The record, and the lines of the notes."""
    lines = prompt.rpartition("\n\nReply in JSON")[0].rpartition("\n\n")[2].split("\n")
    end = lines.index(_NOTES) if _NOTES in lines else len(lines)
    fields = (line[2:].partition(": ") for line in lines[1:end])
    return {name: value for name, _, value in fields}, tuple(line[2:] for line in lines[end + 1 :])


def write_reply(decision: str, reason: str) -> str:
    return json.dumps({"reason": reason, "decision": decision}, ensure_ascii=False)


def read_reply(text: str, labels: Sequence[str]) -> Statement:
    """A JSON object's "decision", a label alone, or a last line "Decision: label". Prose is never searched.

    >>> read_reply('{"reason": "Smooth.", "decision": "b"}', "AB")
    Statement(decision='B', reason='Smooth.')
    >>> read_reply("A lesion like this is B.", "AB").decision is None
    True
    """
    text = text.strip()
    body = unfenced(text, "json")
    if body.startswith("{"):
        fields = _fields(body)
        named = [value for key, value in fields if key.casefold() == "decision"]
        reason = " ".join(_words(value) for key, value in fields if key.casefold() != "decision")
    else:
        *earlier, last = body.split("\n")
        named = [match[1] for match in map(_STATED.fullmatch, (*earlier, last)) if match]
        named, reason = (named, "\n".join(earlier).strip()) if _STATED.fullmatch(last) else ([body], "")
    decisions = {_label(_words(value), labels) for value in named}
    if len(decisions) != 1 or None in decisions:
        return Statement(None, text)
    return Statement(decisions.pop(), reason)


def _fields(body: str) -> list[tuple[str, Any]]:
    """As pairs, so that a second "decision" cannot quietly replace the first."""
    try:
        return list(json.loads(body, object_pairs_hook=tuple, strict=False))
    except (ValueError, RecursionError):
        return []


def _words(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _label(text: str, labels: Sequence[str]) -> str | None:
    if text in labels:
        return text
    found = [
        label for label in labels if label.strip(_WRAPPING).casefold() == text.strip(_WRAPPING).casefold()
    ]
    return found[0] if len(found) == 1 else None
