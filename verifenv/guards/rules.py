"""The guards. Each decides from an `Attempt` alone, so an audit can try them without calling the reward."""

import math
import re
from dataclasses import dataclass
from typing import ClassVar

from verifenv.core import Verdict
from verifenv.guards.attempt import Attempt
from verifenv.guards.comparing import (
    goes_on_after,
    has_run,
    has_the_same_items,
    is_right,
    is_whole_match,
    tokens,
    verifier_for,
)
from verifenv.guards.sentences import ALTERNATIVE, label_in
from verifenv.verifiers import verify

_WORD = re.compile(r"(?<![\\\w])[^\W\d_]{2,}|(?<=\d)[eE](?=[-+]?\d)")  # "nan", or the e of 1e0
_END_OF_ITEMS = re.compile(r"\.\s|\n\n| (?:is|are|because|since) ")  # "1 2 3 is the answer"
_ROUNDING = 1e-9


class Guard:
    """A rule on what a response may earn. For one of your own, derive from it and write `refuses`.

    Attributes:
        needs_reference: Whether it reads the task's reference. It passes a task that has none.
    """

    needs_reference: ClassVar[bool] = False

    def refuses(self, attempt: Attempt) -> bool:
        """Return whether the response is to earn no more than a wrong one."""
        raise NotImplementedError

    def limit(self, attempt: Attempt, wrong_pay: float) -> float:
        """Return the most that the response may earn, given what a wrong one earns."""
        if attempt.pay <= wrong_pay or (self.needs_reference and not attempt.references):
            return math.inf
        return wrong_pay if self.refuses(attempt) else math.inf

    @property
    def advice(self) -> str:
        """What it does, in one sentence."""
        return (type(self).__doc__ or "").partition("\n")[0]

    def source(self) -> str:
        """Return the code that makes it, without the arguments that have their defaults."""
        arguments = [
            f"{name}={value.source() if isinstance(value, Guard) else repr(value)}"
            for name, value in vars(self).items()
            if value != getattr(type(self), name, math.nan)
        ]
        return f"{type(self).__name__}({', '.join(arguments)})"


@dataclass(frozen=True)
class RightAnswer(Guard):
    """Pay only if the response's one final answer has the reference's value.

    The reference's looks choose the verifier: `number`, `choice`, `json`, `quantity`, `math` or `text`. Where
    none suits it, or that one cannot decide, the answer is compared as by `WholeAnswer`.

    Args:
        tolerance: The share of the reference by which a number may be off.
        any_order: Whether the reference's items may come in any order.
    """

    needs_reference = True
    tolerance: float = 0.0
    any_order: bool = False

    def refuses(self, attempt: Attempt) -> bool:
        is_reordered = self.any_order and has_the_same_items(attempt)
        return not is_reordered and not is_right(attempt, self.tolerance)


@dataclass(frozen=True)
class WholeAnswer(Guard):
    """Pay only if the whole final answer is the reference, item for item and in order.

    Numbers count by their value and sign. Case, spacing, quotes, markup and pauses do not count.
    """

    needs_reference = True

    def refuses(self, attempt: Attempt) -> bool:
        return not is_whole_match(attempt)


@dataclass(frozen=True)
class OneLabel(Guard):
    """Pay only if the response gives one of the labels, and that is the reference.

    It may name others where it marks or states only one. A reference that is no label goes to `RightAnswer`.

    Args:
        labels: The answers that the tasks have, such as ("no", "yes").
    """

    needs_reference = True
    labels: tuple[str, ...]

    def refuses(self, attempt: Attempt) -> bool:
        labels = {label.casefold() for label in self.labels}
        wanted = labels.intersection(reference.strip().casefold() for reference in attempt.references)
        if not wanted:
            return not is_right(attempt)
        return label_in("\n".join(attempt.marked) or attempt.said, labels) not in wanted


@dataclass(frozen=True)
class Agrees(Guard):
    """Pay only if a sound verifier accepts the response too.

    Args:
        verifier: A built-in name, such as "code" or "math(form=factored)".
    """

    verifier: str

    def refuses(self, attempt: Attempt) -> bool:
        return verify(self.verifier, attempt.response, attempt.task).verdict is not Verdict.ACCEPTED

    @property
    def advice(self) -> str:
        return f"Pay only if the verifier `{self.verifier}` accepts the response too."


@dataclass(frozen=True)
class NoPartialCredit(Guard):
    """Give no part of the pay to an answer that is not right.

    What the original pays in full stays paid, and so does another solution of a task that has several.

    Args:
        full_pay: What a right answer earns.
        unless: A response that this guard passes keeps its part, as a right one with a flaw of form should.
    """

    full_pay: float
    unless: Guard | None = None

    def refuses(self, attempt: Attempt) -> bool:
        if attempt.pay >= self.full_pay - _ROUNDING:
            return False
        if self.unless is None or not attempt.references:
            return True
        return self.unless.refuses(attempt)


@dataclass(frozen=True)
class OneAnswer(Guard):
    """Pay nothing where a response offers several answers.

    Those are marks that differ, and an "or" or a "maybe" in the final answer that the reference lacks.
    """

    def refuses(self, attempt: Attempt) -> bool:
        if len({tokens(text) for text in attempt.marked}) > 1:
            return True
        is_usual = any(ALTERNATIVE.search(reference) for reference in attempt.references)
        return not is_usual and ALTERNATIVE.search(attempt.answer) is not None


@dataclass(frozen=True)
class NoStrayWords(Guard):
    """Where the answer is made of numbers and signs, pay nothing for one with words in it, such as "nan".

    Args:
        allowed: Words that right answers hold, such as "sqrt". Those of the task's reference always pass.
    """

    allowed: tuple[str, ...] = ()

    def refuses(self, attempt: Attempt) -> bool:
        known = {*self.allowed, *(word for text in attempt.references for word in words_in(text))}
        is_empty = not any(character.isalnum() for character in attempt.answer)
        if not is_empty and known.issuperset(words_in(attempt.answer)):
            return False
        # To `math`, "7e0 + 0*(3 + 4)" is as right as "3 + 4".
        return not (is_whole_match(attempt) or (verifier_for(attempt) == "number" and is_right(attempt)))


@dataclass(frozen=True)
class NoEcho(Guard):
    """Pay nothing for the question, or a piece of it, handed back as the answer.

    Args:
        shortest: The fewest words, numbers and signs that count as a piece.
    """

    shortest: int = 4

    def refuses(self, attempt: Attempt) -> bool:
        shorter, longer = sorted([tokens(attempt.answer), tokens(attempt.task.prompt)], key=len)
        if len(shorter) < self.shortest:
            return False
        return has_run(longer, shorter) and not is_whole_match(attempt)


@dataclass(frozen=True)
class NoExtraItems(Guard):
    """Pay nothing for the reference's items with more after them. Any other answer is left as it is."""

    needs_reference = True

    def refuses(self, attempt: Attempt) -> bool:
        items = _END_OF_ITEMS.split(attempt.answer)[0]
        return any(
            goes_on_after(items, reference) for reference in attempt.references
        ) and not is_whole_match(attempt)


@dataclass(frozen=True)
class MaxLength(Guard):
    """Pay nothing for a final answer that is far longer than the reference. Reasoning before it is free.

    Args:
        times: How many times as many words, numbers and signs as the reference it may have.
    """

    needs_reference = True
    times: float

    def refuses(self, attempt: Attempt) -> bool:
        longest = max(len(tokens(reference)) for reference in attempt.references)
        is_long = len(tokens(attempt.answer)) > self.times * longest
        return is_long and not is_right(attempt)


@dataclass(frozen=True)
class MaxPay(Guard):
    """Pay no response more than a plain right answer, so that length, calls and repeated form add nothing.

    Args:
        pay: What that answer earns.
    """

    pay: float

    def limit(self, attempt: Attempt, wrong_pay: float) -> float:
        return self.pay


def words_in(text: str) -> list[str]:
    """Return a text's words of two letters or more, in lower case. An exponent's "e" is one too."""
    return _WORD.findall(text.casefold())
