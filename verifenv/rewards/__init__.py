"""Turn any callable, in any trainer's convention, into one `Reward`.

`signature` reads a function's parameters and recognises its convention. `conventions` says which value each
parameter gets, from a `rollout`. `score` reads what comes back. `misuse` notices a function that was given
the wrong kind of argument, and `needs` one that lacks a package or a server. `timed` runs a reward in a
worker that can be stopped.
"""

from verifenv.rewards.conventions import CONVENTIONS
from verifenv.rewards.misuse import MiscallError
from verifenv.rewards.reward import BuiltInReward, Reward, load_function
from verifenv.rewards.score import Fault, Score, as_float, read_score

__all__ = [
    "CONVENTIONS",
    "BuiltInReward",
    "Fault",
    "MiscallError",
    "Reward",
    "Score",
    "as_float",
    "load_function",
    "read_score",
]
