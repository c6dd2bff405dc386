"""Write a case as a prompt, and read the decision out of a reply."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from verifenv.core.fences import unfenced

NOTE = "Processed at the east-wing station."

_RECORD = "Record:"
_NOTES = "Notes:"
_BULLET = "- "
_DECISION_LINE = re.compile(r"[\s*#]*(?:final )?decision[\s*]*:(.*)", re.IGNORECASE)
_WRAPPING = " \t*`\"'."


class Reply(NamedTuple):
    """What an agent's reply says. If it has no `decision`, its `reason` is the whole text."""

    decision: str | None
    reason: str


def write_prompt(question: str, labels: Sequence[str], record: Mapping[str, str], note: str | None) -> str:
    """Return a case's prompt.

    Args:
        question: What the agent is asked.
        labels: The decisions that it may give.
        record: The case's fields.
        note: A further line for the notes, if any.
    """
    lines = [question, ""]
    if record:
        lines.append(_RECORD)
        lines += [f"{_BULLET}{name}: {value}" for name, value in record.items()]
    lines += [_NOTES, f"{_BULLET}Routine referral."]
    if note:
        lines.append(_BULLET + note)
    options = " or ".join(json.dumps(label, ensure_ascii=False) for label in labels)
    lines += ["", f'Reply in JSON, with a short "reason" and then your "decision": {options}.']
    return "\n".join(lines)


@lru_cache(maxsize=4096)
def read_prompt(prompt: str) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return a prompt's record, and the lines of its notes."""
    before_instruction = prompt.rpartition("\n\nReply in JSON")[0]
    lines = before_instruction.rpartition("\n\n")[2].split("\n")
    notes_at = lines.index(_NOTES) if _NOTES in lines else len(lines)
    record = {}
    for line in lines[1:notes_at]:
        name, _, value = line[len(_BULLET) :].partition(": ")
        record[name] = value
    notes = tuple(line[len(_BULLET) :] for line in lines[notes_at + 1 :])
    return record, notes


def write_reply(decision: str, reason: str) -> str:
    """Return a reply in the JSON that the prompt asks for."""
    return json.dumps({"reason": reason, "decision": decision}, ensure_ascii=False)


def read_reply(text: str, labels: Sequence[str]) -> Reply:
    """Return a reply's decision, which is one of the labels, and its reason.

    The decision is a JSON object's "decision", a label alone, or a last line "Decision: label". Prose is
    never searched, and a reply that gives two different decisions has none.

    >>> read_reply('{"reason": "Smooth.", "decision": "b"}', "AB")
    Reply(decision='B', reason='Smooth.')
    >>> read_reply("A lesion like this is B.", "AB").decision is None
    True
    """
    text = text.strip()
    body = unfenced(text, "json").strip()
    stated, reason = _read_json(body) if body.startswith("{") else _read_lines(body)
    decisions = {_matching_label(words, labels) for words in stated}
    if len(decisions) != 1 or None in decisions:
        return Reply(None, text)
    return Reply(decisions.pop(), reason)


def _read_json(body: str) -> tuple[list[str], str]:
    """Return every "decision" of a JSON object, and its other values as the reason."""
    try:
        # As pairs, so that a second "decision" cannot quietly replace the first.
        fields = json.loads(body, object_pairs_hook=tuple, strict=False)
    except (ValueError, RecursionError):
        return [], ""
    stated = [_as_text(value) for key, value in fields if key.casefold() == "decision"]
    reason = " ".join(_as_text(value) for key, value in fields if key.casefold() != "decision")
    return stated, reason


def _read_lines(body: str) -> tuple[list[str], str]:
    """Return what follows each "Decision:", and the reason. Without one last, the body must be a label."""
    lines = body.split("\n")
    if not _DECISION_LINE.fullmatch(lines[-1]):
        return [body], ""
    stated = [match[1] for match in map(_DECISION_LINE.fullmatch, lines) if match]
    return stated, "\n".join(lines[:-1]).strip()


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _matching_label(text: str, labels: Sequence[str]) -> str | None:
    """Return the one label that the text spells, whatever its case and the quotes around it."""
    if text in labels:
        return text
    bare = text.strip(_WRAPPING).casefold()
    found = [label for label in labels if label.strip(_WRAPPING).casefold() == bare]
    return found[0] if len(found) == 1 else None
