"""Find the part of a response that holds a program or a proof."""

import re

from verifenv.verifiers.answers.marks import without_reasoning

_ANSWER_TAG = re.compile(r"</?answer>", re.I)
_OPENS_WITH_REASONING = re.compile(r"\A\s*(?:<think|\[THINK|<\|begin_of_thought)|^\s*</think", re.I | re.M)
_CODE_TAG = re.compile(r"[^<\[\"'(]*+(?:<code>|\[PYTHON\])\n?(.*?)(?:</code>|\[/PYTHON\])", re.S)
_CODE_TAG_SEARCH_LENGTH = 100_000
_INLINE_CODE = re.compile(r"\s*(`+)([^`\n]+)\1\.?\s*")


def without_prose_marks(response: str) -> str:
    """Drop reasoning and `<answer>` tags, but not from code that merely mentions them."""
    text = response.removeprefix("\ufeff").replace("\r\n", "\n")
    before_code, fence, _ = text.partition("```")
    if (fence and "</think>" in before_code) or _OPENS_WITH_REASONING.search(text):
        text = without_reasoning(text)
    if text.rstrip().lower().endswith("</answer>"):
        text = _ANSWER_TAG.split(text)[-2]
    tagged = None if "```" in text else _CODE_TAG.match(text[:_CODE_TAG_SEARCH_LENGTH])
    if tagged:
        text = tagged[1]
    inline = _INLINE_CODE.fullmatch(text)
    return inline[2] if inline else text
