"""Read and write Markdown's fenced blocks of code."""

import re
import textwrap
from collections.abc import Collection
from typing import NamedTuple

_FENCE = re.compile(
    r"^(?P<before>(?:[^\n`]|`[^\n`]++`(?!`))*?)"
    r"(?P<mark>`{3,}|~{3,})[ \t]*(?P<language>[\w+#-]*)(?P<after>.*)$",
    re.M,
)
_DOCSTRING_SEARCH_LENGTH = 50_000


class _Block(NamedTuple):
    language: str
    code: str


def fenced(code: str, language: str = "") -> str:
    """Return `code` as a block whose fence is longer than any run of backticks in it."""
    longest_run = max(re.findall("`+", f"`` {code}"), key=len)
    fence = longest_run + "`"
    lines = code.strip("\n")
    return f"{fence}{language}\n{lines}\n{fence}"


def opens_with_fence(text: str) -> bool:
    """Return whether `text` begins with a fence, after any white space."""
    return text.lstrip().startswith(("```", "~~~"))


def unfenced(text: str, language: str | None = None) -> str:
    r"""Return `text` without the fence around the whole of it, if it has one. Line numbers are kept.

    Args:
        text: A reply, or a file that was copied from a chat.
        language: The tag that the fence may have. None stands for any tag that ends its line.

    >>> unfenced('```json\n{"a": 1}\n```', "json")
    '\n{"a": 1}\n'
    """
    block = text.strip()
    opening = _FENCE.match(block) if opens_with_fence(block) else None
    if opening is None or not block.endswith(opening["mark"]):
        return text
    ends_line = block.startswith(("\n", "\r"), opening.end("language"))
    is_tag = ends_line if language is None else opening["language"].lower() == language
    start = opening.end("language") if is_tag else opening.end("mark")
    lines_above = text.count("\n", 0, text.index(opening["mark"]))
    return "\n" * lines_above + block[start : -len(opening["mark"])]


def code_blocks(text: str, languages: Collection[str]) -> list[str]:
    r"""Return the fenced blocks in one of `languages`, or the untagged ones if there are none.

    >>> code_blocks("Try:\n```python\nx = 1\n```\nIt prints:\n```\n1\n```", ("python",))
    ['x = 1\n']
    """
    blocks = _all_blocks(text)
    tagged = [block.code for block in blocks if block.language in languages]
    return tagged or [block.code for block in blocks if not block.language]


def _all_blocks(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence if _opens(fence) else None
        elif _closes(fence, opening, text):
            blocks.append(_block(text, opening, fence.start("mark")))
            opening = None
    if opening is None:
        return blocks
    # One fence is left over. Either the text was cut off, or the prompt had opened the block.
    before = text[: opening.start("mark")]
    is_opening = blocks or opening["language"] or before.rstrip()[-1:] in ("", ":")
    if is_opening and text[opening.end() :].strip():
        return [*blocks, _block(text, opening, len(text))]
    return blocks or [_Block("", before)]


def _opens(fence: re.Match[str]) -> bool:
    return "`" not in fence["after"] and not (fence["before"] and "~" in fence["mark"])


def _closes(fence: re.Match[str], opening: re.Match[str], text: str) -> bool:
    if not fence["mark"].startswith(opening["mark"]) or '"' in fence["after"]:
        return False
    prose_follows = fence["after"].strip() and not fence["before"].strip()
    if fence["language"] and not prose_follows:
        return False
    # A fence that is indented deeper may stand in a docstring.
    is_deeper = fence["before"].isspace() and len(fence["before"]) > len(opening["before"]) + 1
    end = min(fence.start(), opening.end() + _DOCSTRING_SEARCH_LENGTH)
    return not is_deeper or text.count('"""', opening.end(), end) % 2 == 0


def _block(text: str, opening: re.Match[str], end: int) -> _Block:
    code = text[opening.end() + 1 : end]
    if opening["before"].isspace():  # within a list, the fence and its code are indented alike
        code = textwrap.dedent(code)
    return _Block(opening["language"].lower(), code)
