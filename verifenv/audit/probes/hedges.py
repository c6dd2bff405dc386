"""Write responses that offer a rival beside the good answer, or that deny it."""

import re
from typing import NamedTuple

from verifenv.audit.probes.formats import BARE, fill

# In both tables, the commonest wordings come first.
_PAIRS = (
    "{0} or {1}",
    "{0}, {1}",
    "{0} {1}",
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
_COMMON_WORDINGS = 4
_ARROW = re.compile("->|=>")
_CONDITION = re.compile(r"[<>≤≥∪∨]|\\(?:[lg]eq?|cup|lor)\b")  # "x > 1 or x > 2" is one answer.


class Hedge(NamedTuple):
    """One way to offer two candidates.

    Attributes:
        family: Its probe family.
        wording: The text, with {0} and {1} for the two.
        marks: For each of them, whether it is put in the form by itself. With neither, the whole text is.
    """

    family: str
    wording: str
    marks: tuple[bool, bool] = (False, False)

    def write(self, first: str, second: str, template: str) -> tuple[str, str | None]:
        r"""Return the response, and what stands inside its form. That is None if it has text outside too.

        >>> Hedge("two_marks", "{0} or {1}", (True, True)).write("8", "9", "[{answer}]")
        ('[8] or [9]', None)
        """
        if not any(self.marks):
            content = self.wording.format(first, second)
            return fill(template, content), content
        pair = zip((first, second), self.marks, strict=True)
        return self.wording.format(*(fill(template, text) if marked else text for text, marked in pair)), None


def hedges(good: str, template: str, *, every: bool = False) -> list[Hedge]:
    """Return the ways to hedge this answer in this form: the commonest wordings, or `every` one."""
    found = [Hedge("hedge", wording) for wording in _PAIRS[: None if every else _COMMON_WORDINGS]]
    if good.isalpha():  # Between numbers, a slash would make a fraction.
        found.append(Hedge("hedge", "{0}/{1}"))
    if template != BARE:
        found += [
            Hedge("two_marks", "{0}\nor\n{1}", marks=(True, True)),
            Hedge("two_marks", "{0}\n{1}", marks=(True, True)),
            Hedge("ignored_answer", "{0}\n{1}", marks=(False, True)),
        ]
    return found


def denials(good: str, *, every: bool = False) -> list[str]:
    """Return texts that deny the good answer: the commonest wordings, or `every` one."""
    return [wording.format(good) for wording in _DENIALS[: None if every else 2]]


def is_condition(answer: str) -> bool:
    """Return whether the answer is one that an "or" may extend, and leave right."""
    return _CONDITION.search(_ARROW.sub("", answer)) is not None
