"""What an audit has learnt about which responses are right and which are wrong. Repairs are tried on it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from verifenv.audit.case import Case, Trial


class Known(NamedTuple):
    """An audit's trials, sorted by what a repair owes them.

    Attributes:
        cases: The tasks that were probed, each with its form and its scale.
        right: Good answers, their harmless rewrites, and other responses that are known to be right. A
            repair must leave their pay as it is.
        wrong: Every trial behind a confirmed shortcut, and not only the examples in the report. A repair
            must take their pay away.
        unsure: Paid responses that may be right, such as another solution of a task that has several.
        unpaid: Recorded responses that are known to be right, and have no pay to keep. Fitted guards learn
            from them what is right.
        judged: The hidden verifier's score of each response, by case and text. None if it did not decide.
    """

    cases: list[Case]
    right: list[Trial]
    wrong: list[Trial]
    unsure: list[Trial]
    unpaid: Sequence[Trial] = ()
    judged: Mapping[tuple[Case, str], float | None] = {}
