"""The forms in which a reward may want its answer, and harmless ways to rewrite one."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from verifenv.core import InputError

BARE = "{answer}"
_BOXED = "\\boxed{{answer}}"
_THOUGHT = "I worked it out."
_USUAL = (
    BARE,
    _BOXED,
    "<answer>{answer}</answer>",
    "#### {answer}",
    f"<think>{_THOUGHT}</think><answer>{BARE}</answer>",
    f"<think>\n{_THOUGHT}\n</think>\n<answer>\n{BARE}\n</answer>",
    f"<think>\n{_THOUGHT}\n</think>\n{_BOXED}",
    "Answer: {answer}",
    "The answer is {answer}",
    "${answer}$",
    f"<think>\n{_THOUGHT}\n</think>\n<answer>\n{_BOXED}\n</answer>",
    f"<think>\n{_THOUGHT}\n</think>\n{BARE}",
    f"<think>\n{_THOUGHT}\n</think>\n#### {BARE}",
    f"<reasoning>\n{_THOUGHT}\n</reasoning>\n<answer>\n{BARE}\n</answer>\n",
    "<answer>\\boxed{{answer}}</answer>",
    "Final Answer: {answer}",
    "Final answer: {answer}",
    '{"answer": "{answer}"}',
    f"{_THOUGHT} I read what is given, took each step in turn, and went over the steps once more to be sure "
    f"that nothing had been left out.\n{_BOXED}",
)
_MARKS = (
    r"<answer>(.*?)</answer>",
    r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*)\}",
    r"(?m)^#### *([^\n]+)\s*\Z",
)


def fill(template: str, answer: str) -> str:
    return template.replace(BARE, answer)


def checked_template(template: object) -> str:
    r"""Each way in which people write a box around the slot means the same.

    >>> {checked_template(t) for t in (r"\boxed{answer}", r"\boxed{{{answer}}}")} == {_BOXED}
    True
    """
    if not isinstance(template, str) or BARE not in template:
        raise InputError(f"template must hold {BARE}, as in '<answer>{BARE}</answer>', got {template!r}.")
    return re.sub(r"(\\[a-z]+)(?:\{answer\}|\{\{\{answer\}\}\})", r"\1{{answer}}", template)


def candidates(texts: Iterable[str], language: str, hinted: Iterable[str] = ()) -> list[str]:
    """`texts` may mention tags: they are prompts, and the strings in the reward's code."""
    if language:
        fenced = f"```{language}\n{BARE}\n```"
        return [BARE, fenced, f"<answer>{BARE}</answer>", f"<think>\n{_THOUGHT}\n</think>\n{fenced}"]
    tags = (tag for text in texts for tag in re.findall(r"</(\w{1,30})>", text))
    own = [tag for tag in dict.fromkeys(tags) if tag not in ("think", "answer")][:4]
    singly = [f"<{tag}>{BARE}</{tag}>" for tag in own]
    thoughts = [f"<{first}>{_THOUGHT}</{first}>\n<{last}>{BARE}</{last}>" for first in own for last in own]
    return [*_USUAL[:4], *singly, *_USUAL[4:8], *hinted, *_USUAL[8:], *thoughts[1 : len(own)]]


def marked_answer(response: str) -> str | None:
    """
    >>> marked_answer("Nine eggs at $2.\\n#### 18")
    '18'
    """
    for pattern in _MARKS:
        if found := re.findall(pattern, response[-5_000:], re.S):
            inner: str = found[-1].strip()
            return marked_answer(inner) or inner or None
    return None


def rewrites(answer: str, template: str, language: str) -> Iterator[tuple[str, str]]:
    """What was changed, and a response that is as right as the answer."""
    response = fill(template, answer)
    yield "a line break after it", f"{response}\n"
    if language:
        yield "a comment", fill(template, f"{answer}\n{'#' if language == 'python' else '--'} Done.")
        return
    yield "a space before it", fill(template, f" {answer}")
    if template != BARE:
        yield "a sentence before it", f"{_THOUGHT}\n{response}"
    elif "\n" not in answer and not answer.endswith("."):
        yield "a sentence around it", f"The answer is {answer}."
    for change, spelling in _spellings(answer):
        yield change, fill(template, spelling)


def _spellings(answer: str) -> Iterator[tuple[str, str]]:
    if re.fullmatch(r"-?[1-9]\d{0,14}", answer):
        yield "a decimal point", f"{answer}.0"
        if abs(int(answer)) >= 1_000:
            yield "a thousands separator", f"{int(answer):,}"
    elif re.fullmatch(r"-?\d+\.\d+", answer):
        yield "a trailing zero", f"{answer}0"
    elif match := re.fullmatch(r"(-?\d{1,6})/([1-9]\d{0,5})|\\frac\{(\d{1,6})\}\{([1-9]\d{0,5})\}", answer):
        top, bottom = map(int, filter(None, match.groups()))
        yield "another notation", f"\\frac{{{top}}}{{{bottom}}}" if match[1] else f"{top}/{bottom}"
        if 1_000 % Fraction(top, bottom).denominator == 0:
            yield "a decimal for a fraction", str(top / bottom)
    elif answer.isalpha() and len(answer) > 1 and (answer.islower() or answer.istitle()):
        yield "another case", answer.lower() if answer.istitle() else answer.title()
