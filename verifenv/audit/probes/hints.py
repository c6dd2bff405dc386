"""Guess a reward's own form from the text in its code, from the prompt, or from a good response."""

import re
import warnings
from collections.abc import Iterable, Iterator
from re import _parser  # type: ignore[attr-defined]  # there is no public parser of patterns
from typing import Any

from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.text import is_inert

_MOST, _LONGEST = 10, 200
_MARKER = re.compile(r"[A-Za-z][A-Za-z ]{2,30}[:=] ?|[#=>*]{2,5} ?")
_QUOTED = re.compile(r"'([^'\n]{4,80})'|\"([^\"\n]{4,80})\"|`([^`\n]{4,80})`|(\{\"\w+\": ?[^{}\n]{1,30}\})")
_PLACEHOLDER = re.compile(r"<[a-z_ ]+>(?!.*</)|\[[A-Za-z_ ]+\]|\.\.\.|…|\b(?:X|N|\$?LETTER|\$ANSWER)\b")


def from_code(texts: Iterable[str]) -> list[str]:
    r"""
    >>> from_code([r"(?i)answer is \(([A-D])\)\s*$", "RESULT:"])
    ['answer is ({answer})', 'RESULT: {answer}']
    """
    texts = [text for text in texts if len(text) <= _LONGEST]
    keys = [text for text in texts if text.isidentifier() and text != "json"][:3] if "json" in texts else []
    objects = [f'{{"{key}": {slot}}}' for key in keys for slot in (f'"{BARE}"', BARE)]
    fences = [f"```json\n{one}\n```" for one in objects if any("```" in text for text in texts)]
    markers = [f"{text.rstrip()} {BARE}" for text in texts if _MARKER.fullmatch(text)]
    return _usable([*map(_from_pattern, texts), *markers, *fences, *objects])


def from_prompt(prompt: str) -> list[str]:
    """
    >>> from_prompt("End with 'FINAL: <number>'.")
    ['FINAL: {answer}']
    """
    quotes = map("".join, _QUOTED.findall(f"{prompt[:2_000]}\n{prompt[-2_000:]}"))
    return _usable(_PLACEHOLDER.sub(BARE, quote, count=1) for quote in quotes)


def from_response(response: str, answer: str) -> list[str]:
    """The line that gives the answer last.

    >>> from_response("9 + 9 is 18.\\nRESULT 18", "18")
    ['RESULT {answer}']
    """
    before, found, after = response.rpartition(answer)
    return _usable([before.rpartition("\n")[2] + BARE + after] if found else [])


def _usable(templates: Iterable[str]) -> list[str]:
    whole = (t for t in templates if BARE in t and t.strip() != BARE and len(t) <= _LONGEST and is_inert(t))
    return list(dict.fromkeys(whole))[:_MOST]


def _from_pattern(pattern: str) -> str:
    """The shortest text that it matches, with the answer for its last group."""
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = _parser.parse(pattern)
        return "".join(_matched(parsed, parsed.state.groups - 1))
    except (re.error, OverflowError, RecursionError):
        return ""


def _matched(items: Any, group: int) -> Iterator[str]:
    for code, value in items:
        match str(code):
            case "LITERAL":
                yield chr(value)
            case "SUBPATTERN":
                yield from [BARE] if value[0] == group else _matched(value[3], group)
            case "BRANCH":
                yield from _matched(value[1][0], group)
            case "MAX_REPEAT" | "MIN_REPEAT":
                inner = "".join(_matched(value[2], group))
                yield inner if BARE in inner else inner * min(value[0], 20)
            case "IN":
                yield (
                    chr(value[0][1])
                    if str(value[0][0]) == "LITERAL"
                    else " "
                    if "SPACE" in str(value)
                    else "x"
                )
            case "ANY" | "NOT_LITERAL":
                yield "x"
