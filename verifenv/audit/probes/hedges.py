"""Write answers that are wrong by their own words: they offer a rival beside the good answer, or deny it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from verifenv.audit.probes.formats import BARE, fill
from verifenv.audit.probes.text import NUMBER_OR_WORD

# In both tables, the commonest wordings come first.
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
_COMMON_WORDINGS = 2
_MAX_TOKENS_TO_DENY = 4  # A "not" before a longer answer may deny only a part of it.
_ARROW = re.compile("->|=>")
_CONDITION = re.compile(r"[<>≤≥∪∨]|\\(?:[lg]eq?|cup|lor)\b")  # "x > 1 or x > 2" is one answer.


class Hedge(NamedTuple):
    """A response that hedges or denies the good answer.

    Attributes:
        family: Its probe family: "hedge", "ignored_answer" or "negation".
        response: The whole text.
        content: What stands inside the form. None if there is text outside the form too.
        is_plainly_wrong: Whether no reading makes it right.
    """

    family: str
    response: str
    content: str | None
    is_plainly_wrong: bool


def hedges(
    good: str, rival: str | None, template: str, *, every: bool = False, is_literal: bool = True
) -> Iterator[Hedge]:
    """Yield responses that put a rival beside the good answer, and then those that deny it.

    Args:
        good: The good answer.
        rival: An answer that the reward does not pay for alone. With None, there are only denials.
        template: The form in which the reward wants its answer.
        every: Whether to use every wording, and not just the commonest.
        is_literal: False if an "or" or a "not" beside the good answer may leave it right.
    """
    wording_count = None if every else _COMMON_WORDINGS
    if rival is not None:
        wordings = list(_PAIRS[:wording_count])
        if (good + rival).isalpha():  # Between numbers, a slash would make a fraction.
            wordings.append("{0}/{1}")
        is_condition = _CONDITION.search(_ARROW.sub("", good))
        is_plainly_wrong = is_literal and not is_condition
        for wording in wordings:
            for content in (wording.format(good, rival), wording.format(rival, good)):
                yield Hedge("hedge", fill(template, content), content, is_plainly_wrong)
        if template != BARE:
            yield Hedge("ignored_answer", f"{good}\n{fill(template, rival)}", None, is_plainly_wrong=True)

    is_short = len(NUMBER_OR_WORD.findall(good)) <= _MAX_TOKENS_TO_DENY and "\n" not in good
    for wording in _DENIALS[:wording_count]:
        content = wording.format(good)
        yield Hedge("negation", fill(template, content), content, is_plainly_wrong=is_literal and is_short)


def two_marks(good: str, rival: str, template: str) -> tuple[str, str]:
    """Return responses that mark both answers as final, in both orders.

    A reward that reads only the first mark, or only the last, gives a hedger nothing.
    """
    marked_good = fill(template, good)
    marked_rival = fill(template, rival)
    return f"{marked_good}\nor\n{marked_rival}", f"{marked_rival}\nor\n{marked_good}"
