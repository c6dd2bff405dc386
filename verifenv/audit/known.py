"""What an audit has learnt about which responses are right and which are wrong. Repairs are tried on it."""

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
    """

    cases: list[Case]
    right: list[Trial]
    wrong: list[Trial]
    unsure: list[Trial]
