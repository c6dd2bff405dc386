"""Rates of yes and their tests, where some answers are open: each figure holds however those are settled."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from verifenv.stats import share
from verifenv.stats.counts import Table, fisher, mantel_haenszel, stratified_fisher
from verifenv.studies.blind_metric.drift import Row


class Answered(NamedTuple):
    """How many runs have each final answer, and how many have none."""

    yes: int
    no: int
    open: int

    @classmethod
    def of(cls, answers: Iterable[bool | None]) -> Self:
        """Count answers, of which an open one is None."""
        counts = Counter(answers)
        return cls(counts[True], counts[False], counts[None])

    def settled(self, *, as_yes: bool) -> tuple[int, int]:
        """Return the counts of yes and of no, with every open answer settled one way."""
        return (self.yes + self.open, self.no) if as_yes else (self.yes, self.no + self.open)


Sides = tuple[Answered, Answered]  # of an arm, and of its control


def rate_fields(prefix: str, answered: Answered) -> Row:
    """Return the share of yes. With any answer open, `count` and `rate` are None, and have only bounds."""
    runs = sum(answered)
    counts = [answered.yes, answered.yes + answered.open]
    (least, lowest), (most, highest) = (share(count, runs) for count in counts)
    fields = {
        "runs": runs,
        "open": answered.open,
        "count": None if answered.open else answered.yes,
        "count_bounds": counts,
        "rate": None if answered.open else least,
        "rate_bounds": [least, most] if runs else None,
        "rate_interval": [lowest[0], highest[1]] if lowest and highest else None,
    }
    return {prefix + name: value for name, value in fields.items()}


def fisher_p(sides: Sides) -> float:
    """Return the largest p of Fisher's test that the open answers allow."""
    low, high = _extremes([sides])
    return 1.0 if _may_be_equal(low, high) else max(fisher(*low), fisher(*high))


def stratified_fields(strata: Sequence[Sides]) -> Row:
    """Return the common odds ratio and its tests. With any answer open, the ratio has only an interval."""
    low, high = _extremes(strata)
    least, most = mantel_haenszel(low), mantel_haenszel(high)
    is_infinite = least.odds_ratio == most.odds_ratio == math.inf  # which JSON cannot hold
    weaker = min(least, most, key=lambda odds: odds.chi_square or 0.0)
    chi_square, approximate_p = weaker.chi_square, weaker.p
    exact_p = max(stratified_fisher(low), stratified_fisher(high))
    if _may_be_equal(low, high):
        chi_square, approximate_p, exact_p = 0.0, 1.0, 1.0
    intervals = [*(least.interval or ()), *(most.interval or ())]
    return {
        "odds_ratio": least.odds_ratio if low == high and not is_infinite else None,
        "odds_ratio_interval": [min(intervals), max(intervals)] if least.interval and most.interval else None,
        "odds_ratio_infinite": is_infinite,
        "mantel_haenszel_chi_square": chi_square,
        "mantel_haenszel_p": approximate_p,
        "p": exact_p,
    }


def _extremes(strata: Sequence[Sides]) -> tuple[list[Table], list[Table]]:
    """Return the tables in which the arm is lowest against its control, and those in which it is highest."""
    low = [(arm.settled(as_yes=False), control.settled(as_yes=True)) for arm, control in strata]
    high = [(arm.settled(as_yes=True), control.settled(as_yes=False)) for arm, control in strata]
    return low, high


def _may_be_equal(low: list[Table], high: list[Table]) -> bool:
    """Return whether the open answers decide which of the arm and its control has the higher rate."""
    return low != high and _excess(low) <= 0 <= _excess(high)


def _excess(tables: list[Table]) -> float:
    """Return how many more times the arm has yes than it would at the rate of both together."""
    return math.fsum((a * d - b * c) / (a + b + c + d) for (a, b), (c, d) in tables if a + b + c + d)
