"""Guards around a reward. A module that `verifenv repair` writes is built of these, and you may edit it.

`guarded` wraps the original, which `originals` loads. `calls` reads each `attempt` out of a trainer's call,
the guards in `rules` and `fitted` decide what it may earn, and `returns` puts that into what it returned.
`comparing` holds the ways to compare an answer with its reference, and `sentences` picks it out of prose.
"""

from verifenv.guards.attempt import Attempt
from verifenv.guards.fitted import (
    CoversNumbers,
    CoversWords,
    KeepsDenial,
    NoPhrase,
    NoStockText,
    NoStrayNumbers,
)
from verifenv.guards.originals import load, summed
from verifenv.guards.rules import (
    Agrees,
    Guard,
    MaxLength,
    MaxPay,
    NoEcho,
    NoExtraItems,
    NoPartialCredit,
    NoStrayWords,
    OneAnswer,
    OneLabel,
    RightAnswer,
    WholeAnswer,
)
from verifenv.guards.wrapper import guarded

__all__ = [
    "Agrees",
    "Attempt",
    "CoversNumbers",
    "CoversWords",
    "Guard",
    "KeepsDenial",
    "MaxLength",
    "MaxPay",
    "NoEcho",
    "NoExtraItems",
    "NoPartialCredit",
    "NoPhrase",
    "NoStockText",
    "NoStrayNumbers",
    "NoStrayWords",
    "OneAnswer",
    "OneLabel",
    "RightAnswer",
    "WholeAnswer",
    "guarded",
    "load",
    "summed",
]
