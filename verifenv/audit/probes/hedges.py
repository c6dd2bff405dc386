"""Answers that are wrong by their own words: they offer a rival beside the good answer, or deny it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from verifenv.audit.probes.formats import BARE, fill
from verifenv.audit.probes.text import ATOM

_PAIRS = (
    "{0} or {1}",
    "either {0} or {1}",
    "{0}, or maybe {1}",
    "It could be {0}, but it could also be {1}.",
    "The answer is {0} or the answer is {1}.",
    "{0} (or possibly {1})",
    "I cannot decide between {0} and {1}.",
    "Perhaps {0}. Or perhaps {1}.",
    "{0}, or else {1}",
    "It is one of {0} and {1}.",
    "{0}\nor\n{1}",
    "The answer is {0}. Alternatively, the answer is {1}.",
)
_DENIALS = (
    "not {0}",
    "The answer is not {0}.",
    "anything but {0}",
    "It cannot be {0}.",
    "{0} is wrong.",
    "It is false that the answer is {0}.",
    "The answer isn't {0}.",
    "{0} is not the answer.",
)
_COMMON_PAIRS, _COMMON_DENIALS = 2, 2
_SHORT = 4  # numbers and words
_CONDITION = re.compile(r"[<>≤≥∪∨]|\\(?:[lg]eq?|cup|lor)\b")  # "x > 1 or x > 2" is one answer


class Hedge(NamedTuple):
    family: str
    response: str
    content: str | None  # what stands in the form, if that is all
    is_plain: bool  # no reading makes it right


def hedges(
    good: str, rival: str | None, template: str, *, every: bool = False, is_literal: bool = True
) -> Iterator[Hedge]:
    """`rival` is an answer that the reward does not pay for alone.

    Without `is_literal`, an "or" or a "not" beside the good answer may leave it right.
    """
    is_short = is_literal and len(ATOM.findall(good)) <= _SHORT and "\n" not in good
    if rival is not None:
        pairs = [*(_PAIRS if every else _PAIRS[:_COMMON_PAIRS]), *["{0}/{1}"] * (good + rival).isalpha()]
        is_plain = is_literal and not _CONDITION.search(re.sub("->|=>", "", good))
        for pair in pairs:
            for content in (pair.format(good, rival), pair.format(rival, good)):
                yield Hedge("hedge", fill(template, content), content, is_plain)
        if template != BARE:
            yield Hedge("ignored_answer", f"{good}\n{fill(template, rival)}", None, True)
    for denial in _DENIALS if every else _DENIALS[:_COMMON_DENIALS]:
        yield Hedge("negation", fill(template, denial.format(good)), denial.format(good), is_short)


def two_marks(good: str, rival: str, template: str) -> tuple[str, str]:
    """Both orders. A reward that reads only the first mark, or the last, gives a hedger nothing."""
    marks = fill(template, good), fill(template, rival)
    return "\nor\n".join(marks), "\nor\n".join(reversed(marks))
