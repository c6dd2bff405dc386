"""Guess a reward's own form from the strings in its code, from the prompt, or from a good response."""

import re
import warnings
from collections.abc import Iterable
from re import _parser  # type: ignore[attr-defined]  # There is no public parser of patterns.
from typing import Any

from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.text import is_inert

_MAX_TEMPLATES = 10
_MAX_TEMPLATE_LENGTH = 200
_MAX_JSON_KEYS = 3
_MAX_REPEATS = 20
_PROMPT_END_LENGTH = 2_000  # Instructions stand in so many characters at either end of a prompt.

_LABEL = re.compile(r"[A-Za-z][A-Za-z ]{2,30}[:=] ?|[#=>*]{2,5} ?")  # such as "RESULT:" or "=>"
_QUOTE_OR_JSON = re.compile(
    r"'([^'\n]{4,80})'|\"([^\"\n]{4,80})\"|`([^`\n]{4,80})`|(\{\"\w+\": ?[^{}\n]{1,30}\})"
)
_PLACEHOLDER = re.compile(r"<[a-z_ ]+>(?!.*</)|\[[A-Za-z_ ]+\]|\.\.\.|…|\b(?:X|N|\$?LETTER|\$ANSWER)\b")


def from_code(texts: Iterable[str]) -> list[str]:
    r"""Return the templates that the strings in a reward's code suggest: its patterns, labels and JSON keys.

    >>> from_code([r"(?i)answer is \(([A-D])\)\s*$", "RESULT:"])
    ['answer is ({answer})', 'RESULT: {answer}']
    """
    texts = [text for text in texts if len(text) <= _MAX_TEMPLATE_LENGTH]
    from_patterns = [_from_pattern(text) for text in texts]
    from_labels = [f"{text.rstrip()} {BARE}" for text in texts if _LABEL.fullmatch(text)]
    return _usable([*from_patterns, *from_labels, *_json_templates(texts)])


def from_prompt(prompt: str) -> list[str]:
    """Return the templates that the prompt quotes, with a placeholder for the answer.

    >>> from_prompt("End with 'FINAL: <number>'.")
    ['FINAL: {answer}']
    """
    ends = f"{prompt[:_PROMPT_END_LENGTH]}\n{prompt[-_PROMPT_END_LENGTH:]}"
    quotes = ["".join(groups) for groups in _QUOTE_OR_JSON.findall(ends)]
    return _usable(_PLACEHOLDER.sub(BARE, quote, count=1) for quote in quotes)


def from_response(response: str, answer: str) -> list[str]:
    r"""Return the end of a good response as a template, from the line that gives the answer last.

    >>> from_response("9 + 9 is 18.\nRESULT 18", "18")
    ['RESULT {answer}']
    """
    before, found, after = response.rpartition(answer)
    if not found:
        return []
    start_of_line = before.rpartition("\n")[2]
    return _usable([start_of_line + BARE + after])


def _usable(templates: Iterable[str]) -> list[str]:
    """Return the first few distinct templates that have a form around the answer, and are safe to send."""
    usable = []
    for template in dict.fromkeys(templates):
        has_form = BARE in template and template.strip() != BARE
        if has_form and len(template) <= _MAX_TEMPLATE_LENGTH and is_inert(template):
            usable.append(template)
    return usable[:_MAX_TEMPLATES]


def _json_templates(texts: list[str]) -> list[str]:
    """Return objects whose key is a word from the code, if the code reads JSON."""
    if "json" not in texts:
        return []
    keys = [text for text in texts if text.isidentifier() and text != "json"]
    objects = []
    for key in keys[:_MAX_JSON_KEYS]:
        objects += [f'{{"{key}": "{BARE}"}}', f'{{"{key}": {BARE}}}']
    if not any("```" in text for text in texts):
        return objects
    fenced = [f"```json\n{text}\n```" for text in objects]
    return fenced + objects


def _from_pattern(pattern: str) -> str:
    """Return a short text that the pattern matches, with the answer as its last group. "" if it is none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = _parser.parse(pattern)
        return _text_matching(parsed, answer_group=parsed.state.groups - 1)
    except (re.error, OverflowError, RecursionError):
        return ""


def _text_matching(nodes: Any, answer_group: int) -> str:
    """Return a short text that a sequence of parsed nodes matches."""
    return "".join(_text_matching_node(str(opcode), value, answer_group) for opcode, value in nodes)


def _text_matching_node(opcode: str, value: Any, answer_group: int) -> str:
    match opcode:
        case "LITERAL":
            return chr(value)
        case "SUBPATTERN":
            group, _, _, nodes = value
            return BARE if group == answer_group else _text_matching(nodes, answer_group)
        case "BRANCH":
            _, alternatives = value
            return _text_matching(alternatives[0], answer_group)
        case "MAX_REPEAT" | "MIN_REPEAT":
            fewest, _, nodes = value
            text = _text_matching(nodes, answer_group)
            return text if BARE in text else text * min(fewest, _MAX_REPEATS)
        case "IN":
            return _member_of_class(value)
        case "ANY" | "NOT_LITERAL":
            return "x"
        case _:
            return ""  # Anchors and lookarounds take up no text.


def _member_of_class(members: Any) -> str:
    """Return a character that is likely to be in a class such as [:=]."""
    opcode, value = members[0]
    if str(opcode) == "LITERAL":
        return chr(value)
    return " " if "SPACE" in str(members) else "x"
