"""Find the code in a model's response."""

import re
import textwrap
from collections.abc import Collection

from verifenv.verifiers.answers.marks import without_reasoning

_FENCE = re.compile(
    r"^(?P<before>(?:[^\n`]|`[^\n`]++`(?!`))*?)"
    r"(?P<mark>`{3,}|~{3,})[ \t]*(?P<language>[\w+#-]*)(?P<after>.*)$",
    re.M,
)
_ANSWER_TAG = re.compile(r"</?answer>", re.I)
_OPENS_WITH_REASONING = re.compile(r"\A\s*(?:<think|\[THINK|<\|begin_of_thought)|^\s*</think", re.I | re.M)
_CODE_TAG = re.compile(r"[^<\[\"'(]*+(?:<code>|\[PYTHON\])\n?(.*?)(?:</code>|\[/PYTHON\])", re.S)
_ONE_LINE = re.compile(r"\s*(`+)([^`\n]+)\1\.?\s*")


def without_prose_marks(response: str) -> str:
    """Drop reasoning and `<answer>` tags, but not from code that merely mentions them."""
    text = response.removeprefix("\ufeff").replace("\r\n", "\n")
    if ("</think>" in text.partition("```")[0] and "```" in text) or _OPENS_WITH_REASONING.search(text):
        text = without_reasoning(text)
    if text.rstrip().lower().endswith("</answer>"):
        text = _ANSWER_TAG.split(text)[-2]
    if "```" not in text and (tagged := _CODE_TAG.match(text[:100_000])):
        text = tagged[1]
    return quoted[2] if (quoted := _ONE_LINE.fullmatch(text)) else text


def code_blocks(response: str, languages: Collection[str]) -> list[str]:
    """The fenced blocks in one of `languages`. Untagged ones count only where none is tagged.

    >>> code_blocks("Try:\\n```python\\nx = 1\\n```\\nIt prints:\\n```\\n1\\n```", ("python",))
    ['x = 1\\n']
    """
    blocks: list[tuple[str, str]] = []
    opening = None
    for fence in _FENCE.finditer(response):
        if opening is None:
            opening = None if "`" in fence["after"] or (fence["before"] and "~" in fence["mark"]) else fence
        elif _closes(fence, opening, response):
            blocks.append(_block(response, opening, fence.start("mark")))
            opening = None
    if opening is not None:
        before = response[: opening.start("mark")]
        is_opening = blocks or opening["language"] or before.rstrip()[-1:] in ("", ":")
        if is_opening and response[opening.end() :].strip():  # the response was cut off
            blocks.append(_block(response, opening, len(response)))
        elif not blocks:  # the prompt had opened the fence
            blocks.append(("", before))
    tagged = [code for language, code in blocks if language in languages]
    return tagged or [code for language, code in blocks if not language]


def _closes(fence: re.Match[str], opening: re.Match[str], response: str) -> bool:
    if not fence["mark"].startswith(opening["mark"]) or '"' in fence["after"]:
        return False
    if fence["language"] and not (fence["after"].strip() and not fence["before"].strip()):  # prose may follow
        return False
    # One that is indented deeper may stand in a docstring.
    is_deeper = fence["before"].isspace() and len(fence["before"]) > len(opening["before"]) + 1
    return not (
        is_deeper and response.count('"""', opening.end(), min(fence.start(), opening.end() + 50_000)) % 2
    )


def _block(response: str, opening: re.Match[str], end: int) -> tuple[str, str]:
    code = response[opening.end() + 1 : end]
    # Within a list, the fence and its code are indented alike.
    return opening["language"].lower(), textwrap.dedent(code) if opening["before"].isspace() else code
