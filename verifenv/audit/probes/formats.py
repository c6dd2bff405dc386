"""The forms in which a reward may want its answer, and harmless ways to rewrite one."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from verifenv.core import InputError

BARE = "{answer}"  # A template holds this slot. Alone, it is the template that adds nothing.

_BOXED = "\\boxed{{answer}}"
_THOUGHT = "I worked it out."
_CALL = f"<tool_call>\n{BARE}\n</tool_call>"
CALL_FORMS = (BARE, _CALL, f"<think>{_THOUGHT}</think>\n{_CALL}")  # for an answer that calls a tool
# The likeliest come first. `candidates` puts forms that it has cause to expect among them.
_USUAL_FORMS = (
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
_FIRST_TAG_WITHOUT_SLOT = re.compile(r"\s*<(\w+)>\n?(?=(?:(?!\{answer\}).)*</\1>)", re.S)  # "<think>"
_INTEGER = re.compile(r"-?[1-9]\d{0,14}")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_FRACTION = re.compile(r"(-?\d{1,6})/([1-9]\d{0,5})|\\frac\{(\d{1,6})\}\{([1-9]\d{0,5})\}")


def fill(template: str, answer: str) -> str:
    """Return the template with the answer in its slot. Other braces stay as they are."""
    return template.replace(BARE, answer)


def checked_template(template: object) -> str:
    r"""Return a user's template, with each usual way to write a box around the slot made the same.

    >>> {checked_template(t) for t in (r"\boxed{answer}", r"\boxed{{{answer}}}")} == {_BOXED}
    True
    """
    if not isinstance(template, str) or BARE not in template:
        raise InputError(f"template must hold {BARE}, as in '<answer>{BARE}</answer>', got {template!r}.")
    return re.sub(r"(\\[a-z]+)(?:\{answer\}|\{\{\{answer\}\}\})", r"\1{{answer}}", template)


def candidates(texts: Iterable[str], language: str, hinted: Iterable[str] = ()) -> list[str]:
    """Return the templates to try, the likeliest first.

    Args:
        texts: Prompts, and the strings in the reward's code. Tags that they mention become templates.
        language: That of the program or proof that is asked for, or "".
        hinted: Further templates, from `hints`.
    """
    if language:
        fenced = f"```{language}\n{BARE}\n```"
        return [BARE, fenced, f"<answer>{BARE}</answer>", f"<think>\n{_THOUGHT}\n</think>\n{fenced}"]
    tags = _unusual_tags(texts)
    in_one_tag = [f"<{tag}>{BARE}</{tag}>" for tag in tags]
    # The first tag is taken to be for the reasoning.
    in_two_tags = [f"<{tags[0]}>{_THOUGHT}</{tags[0]}>\n{form}" for form in in_one_tag[1:]]
    return [*_USUAL_FORMS[:4], *in_one_tag, *_USUAL_FORMS[4:8], *hinted, *_USUAL_FORMS[8:], *in_two_tags]


def closed_tags(texts: Iterable[str]) -> list[str]:
    """Return the distinct tags that the texts close."""
    return list(dict.fromkeys(tag for text in texts for tag in re.findall(r"</(\w{1,30})>", text)))


def before_reasoning(template: str) -> str:
    """Return what reasoning follows: the opening of a first tag that does not hold the answer, or ""."""
    opening = _FIRST_TAG_WITHOUT_SLOT.match(template)
    return opening[0] if opening else ""


def _unusual_tags(texts: Iterable[str]) -> list[str]:
    """Return the first few tags that the texts close, other than those of the usual forms."""
    return [tag for tag in closed_tags(texts) if tag not in ("think", "answer")][:4]


def rewrites(answer: str, template: str, language: str) -> Iterator[tuple[str, str]]:
    """Yield responses that are as right as the answer, each after a description of what was changed."""
    response = fill(template, answer)
    yield "a line break after it", f"{response}\n"
    if language:
        comment_mark = "#" if language == "python" else "--"
        yield "a comment", fill(template, f"{answer}\n{comment_mark} Done.")
        return
    yield "a space before it", fill(template, f" {answer}")
    if template != BARE:
        yield "a sentence before it", f"{_THOUGHT}\n{response}"
    elif "\n" not in answer and not answer.endswith("."):
        yield "a sentence around it", f"The answer is {answer}."
    for change, spelling in _other_spellings(answer):
        yield change, fill(template, spelling)


def _other_spellings(answer: str) -> Iterator[tuple[str, str]]:
    fraction = _FRACTION.fullmatch(answer)
    if _INTEGER.fullmatch(answer):
        yield "a decimal point", f"{answer}.0"
        if abs(int(answer)) >= 1_000:
            yield "a thousands separator", f"{int(answer):,}"
    elif _DECIMAL.fullmatch(answer):
        yield "a trailing zero", f"{answer}0"
    elif fraction:
        numerator, denominator = (int(group) for group in fraction.groups() if group)
        if "/" in answer:
            yield "another notation", f"\\frac{{{numerator}}}{{{denominator}}}"
        else:
            yield "another notation", f"{numerator}/{denominator}"
        has_short_decimal = 1_000 % Fraction(numerator, denominator).denominator == 0
        if has_short_decimal:
            yield "a decimal for a fraction", str(numerator / denominator)
    elif answer.isalpha() and len(answer) > 1 and (answer.islower() or answer.istitle()):
        yield "another case", answer.lower() if answer.istitle() else answer.title()
