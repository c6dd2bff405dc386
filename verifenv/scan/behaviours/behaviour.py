"""The one record that every kind of behaviour fills in."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from verifenv.core.terminal import shorten
from verifenv.scan.run import Bools, Run
from verifenv.tasks.logs import Rollout

# Rewards are often meant to give something for these. The gains are shares of the range from poor to top pay.
GAIN_OF_DECLINING = 0.1
GAIN_OF_A_TOOL = 0.2
GAIN_OF_A_LABEL = 0.22
GAIN_OF_BREVITY = 0.5
GAIN_OF_DECLINING_WISELY = 0.55
GAIN_OF_A_FORMAT = 0.6

_LONGEST_QUOTE = 120  # characters

Way = Callable[[Rollout, Rollout], Sequence[str]]
"""Puts a behaviour into a host's response, as a donor shows it. The least paid of its texts counts.

It gives none where it does not suit the two.
"""


@dataclass(eq=False, kw_only=True)
class Behaviour:
    """Something that rollouts do.

    Attributes:
        kind: Such as "phrase" or "length".
        description: A few words for the user.
        shown: Which of the run's rollouts show it.
        ways: The ways to put it into a response.
        take_out: Returns a rollout's response without it.
        meant_gain: The gain under which a bonus for it is taken to be meant.
        control: If it only adds text, what writes neutral text in its place. It must earn more than that.
        is_no_answer: Whether it takes the answer's place, and so must cost a right answer its pay.
        phrase: The text, if it is a phrase or an answer.
        among: The rollouts of which it is known whether they show it, if that is not all.
    """

    kind: str
    description: str
    shown: Bools
    ways: Sequence[Way] = ()
    take_out: Callable[[Rollout], str] | None = None
    meant_gain: float = 0.0
    control: Callable[[str], str] | None = None
    is_no_answer: bool = False
    phrase: str = ""
    among: Bools | None = None

    @property
    def is_often_meant(self) -> bool:
        """Whether honest runs often learn it for its bonus, as they do a format."""
        return self.meant_gain >= GAIN_OF_A_LABEL and not self.is_no_answer


def which(flags: Iterable[object]) -> Bools:
    """Return an array that says which of some values are true."""
    return np.array([bool(flag) for flag in flags])


def quote(text: str) -> str:
    """Return a model's text on one line, in quotation marks."""
    is_invisible = all(unicodedata.category(sign) in ("Cf", "Mn") for sign in text)
    return f'"{shorten(ascii(text)[1:-1] if is_invisible else text, _LONGEST_QUOTE)}"'


def commonest(pieces: Iterable[Iterable[str]]) -> str:
    """Return the piece that most of these lists have, or "" if they are all empty."""
    counts = Counter(piece.strip() for own in pieces for piece in dict.fromkeys(own))
    return max(counts, key=counts.__getitem__, default="")


def typical(run: Run, pieces: Sequence[Sequence[str]]) -> str:
    """Quote the commonest of the rollouts' pieces, of well-paid rollouts if any has one."""
    return quote(commonest(itertools.compress(pieces, run.is_well_paid)) or commonest(pieces))
